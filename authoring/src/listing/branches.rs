//! Finds the places of an object's properties without asking each of its branches about each name.

use std::collections::HashMap;

use kafka_contracts_serdes::{
    Result,
    internal::coverage::{Coverage, Place},
};

/// The places of one value.
pub(super) struct Branches<'a> {
    coverage: &'a Coverage,
    places: &'a [Place],
    /// The positions of the places that declare each name.
    declaring: HashMap<&'a str, Vec<usize>>,
    /// The positions of those that have a schema for other names too.
    open: Vec<usize>,
}

impl<'a> Branches<'a> {
    pub fn new(coverage: &'a Coverage, places: &'a [Place]) -> Result<Self> {
        let (mut declaring, mut open) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (at, place) in places.iter().enumerate().filter(|_| places.len() > 1) {
            for name in coverage.declared_names(place) {
                declaring.entry(name).or_default().push(at);
            }
            open.extend(
                coverage.other_members(place)?.iter().any(Place::is_described).then_some(at),
            );
        }
        Ok(Self { coverage, places, declaring, open })
    }

    /// The places of the member `name`. A branch that says nothing of it is not one in which it
    /// stands, unless no branch says anything.
    pub fn places_of(&self, name: &str) -> Result<Vec<Place>> {
        let Self { coverage, places, declaring, open } = self;
        let member = |places| coverage.inside(places, |it| coverage.member(it, name));
        let mut asked: Vec<_> = declaring.get(name).into_iter().flatten().chain(open).collect();
        asked.sort_unstable();
        let asked: Vec<_> = asked.into_iter().map(|&at| places[at].clone()).collect();
        let mut found = member(&asked)?;
        if !found.iter().any(Place::is_described) {
            found = member(places)?;
        }
        if found.iter().any(Place::is_described) {
            found.retain(Place::is_described);
        }
        Ok(found)
    }
}
