//! The tags of one JSON value, branch by branch. A [`Place`] has those of all branches together.

use std::collections::{BTreeSet, HashMap};

use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Result,
    schema::{Schema, Subschema, TagPattern},
};
use serde_json::json;

use super::Place;

/// Past this many, cases are no longer told apart by their marks.
const MOST_CASES: usize = 256;

/// One step from a JSON value to a value inside it.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// `None` for a member that `properties` does not name.
    Member(Option<&'a str>),
    Item,
}

/// One choice of branches under which a string may stand at a path.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    /// What tells its branches from the others, such as `kind="card"`, whatever their order.
    pub marks: BTreeSet<String>,
    pub tags: BTreeSet<String>,
    /// Whether a subschema describes the string. If not, an open object lets it through.
    pub is_declared: bool,
    /// Whether the next step is out of the reach of `unevaluatedProperties` and `unevaluatedItems`.
    is_evaluated: bool,
}

type Cases = BTreeSet<Case>;

/// The way from the top of the record to `place`. `all` is the list that it is in.
pub fn steps_to<'a>(place: &Place<'a>, all: &[Place<'a>]) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for place in std::iter::successors(Some(place), |place| all.get(place.parent?)) {
        steps.push(Step::Member(place.field.map(|field| field.name.as_str())));
        steps.extend(place.via.matches("[]").map(|_| Step::Item));
    }
    steps.reverse();
    steps
}

/// The cases of a string at `steps`. There is none if the schema allows no string there.
pub fn cases(schema: &Schema, contract: &Contract, steps: &[Step<'_>]) -> Result<Vec<Case>> {
    let all = schema.json_subschemas();
    let mut search = Search { all, steps, known: HashMap::new() };
    // From the inside out, so that recursion is only as deep as the subschemas of one value.
    for (depth, level) in levels(all, steps).into_iter().enumerate().rev() {
        for at in level {
            search.cases(at, depth)?;
        }
    }
    let mut by_pattern = Case::default();
    let paths = json_paths(steps);
    for (pattern, tags) in contract.metadata.iter().flat_map(|metadata| &metadata.tags) {
        let pattern = TagPattern::new(pattern)?;
        if paths.iter().flatten().any(|path| pattern.matches(path)) {
            by_pattern.tags.extend(tags.iter().cloned());
        }
    }
    Ok(both(&search.cases(0, 0)?, &[by_pattern].into())?.into_iter().collect())
}

/// The path after each step, as Java spells it and as the other clients do.
pub fn json_paths(steps: &[Step<'_>]) -> Vec<[String; 2]> {
    let mut paths = ["$".to_owned(), "$".to_owned()];
    let after = |step: &Step<'_>| {
        match step {
            Step::Item => paths[0].push_str("[0]"),
            Step::Member(name) => {
                paths.iter_mut().for_each(|path| path.extend([".", name.unwrap_or("*")]));
            }
        }
        paths.clone()
    };
    steps.iter().map(after).collect()
}

/// The subschemas that may describe the record, and then the value after each step.
pub fn levels(all: &[Subschema], steps: &[Step<'_>]) -> Vec<BTreeSet<usize>> {
    let mut levels = vec![BTreeSet::from([0])];
    for (depth, step) in steps.iter().enumerate() {
        let mut next = BTreeSet::new();
        for at in reach(levels[depth].clone(), |at| all[at].in_place().collect()) {
            match step {
                Step::Item => next.extend(all[at].elements()),
                Step::Member(name) => {
                    next.extend(property(&all[at], *name).into_iter().chain(all[at].undeclared()));
                }
            }
        }
        levels.push(next);
    }
    levels
}

/// `found` and all that `follow` leads to from there.
pub fn reach(mut found: BTreeSet<usize>, follow: impl Fn(usize) -> Vec<usize>) -> BTreeSet<usize> {
    let mut queue: Vec<_> = found.iter().copied().collect();
    while let Some(at) = queue.pop() {
        queue.extend(follow(at).into_iter().filter(|&next| found.insert(next)));
    }
    found
}

struct Search<'a> {
    all: &'a [Subschema],
    steps: &'a [Step<'a>],
    known: HashMap<(usize, usize), Cases>,
}

impl Search<'_> {
    /// The cases under the subschema `at`, which describes the value after `depth` steps.
    fn cases(&mut self, at: usize, depth: usize) -> Result<Cases> {
        if let Some(known) = self.known.get(&(at, depth)) {
            return Ok(known.clone());
        }
        let (all, step) = (self.all, self.steps.get(depth).copied());
        let schema = &all[at];
        let (needed, unevaluated) = match step {
            Some(Step::Member(_)) => ("object", schema.unevaluated_properties),
            Some(Step::Item) => ("array", schema.unevaluated_items),
            None => ("string", None),
        };
        let has_type = schema.types.is_empty() || schema.types.iter().any(|it| it == needed);
        if schema.is_false || !has_type {
            return Ok(Cases::new());
        }
        let tags = schema.tags.iter().cloned().collect();
        let mut cases =
            Cases::from([Case { tags, is_declared: step.is_none(), ..Case::default() }]);
        let mut parts = self.in_place(schema, depth)?;
        match step {
            Some(Step::Member(name)) => parts.extend(self.member(schema, name, depth)?),
            Some(Step::Item) => parts.extend(self.item(schema, depth)?),
            None => {}
        }
        for part in parts {
            cases = both(&cases, &part)?;
        }
        if unevaluated.is_some() {
            let (done, left): (Cases, Cases) = cases.into_iter().partition(|it| it.is_evaluated);
            cases = &done | &both(&left, &self.inside(unevaluated, depth)?)?;
        }
        self.known.insert((at, depth), cases.clone());
        Ok(cases)
    }

    fn in_place(&mut self, schema: &Subschema, depth: usize) -> Result<Vec<Cases>> {
        let mut parts = Vec::new();
        for &at in schema.references.iter().chain(&schema.all_of) {
            parts.push(self.cases(at, depth)?);
        }
        for branches in [&schema.any_of, &schema.one_of].into_iter().filter(|it| !it.is_empty()) {
            let mut choices = Vec::new();
            for &at in branches {
                choices.push((self.marks(at), self.cases(at, depth)?));
            }
            parts.push(either(choices));
        }
        if let Some((test, then, otherwise)) = schema.condition {
            let mut arm = |at: Option<usize>| at.map_or(Ok(anything()), |at| self.cases(at, depth));
            let (met, unmet) = (both(&arm(Some(test))?, &arm(then)?)?, arm(otherwise)?);
            let marks = self.marks(test);
            let opposite = marks.iter().map(|mark| format!("not {mark}")).collect();
            parts.push(either(vec![(marks, met), (opposite, unmet)]));
        }
        for (name, at) in &schema.dependent {
            let mut choices = vec![(vec![name.clone()], self.cases(*at, depth)?)];
            if !matches!(self.steps.get(depth), Some(Step::Member(Some(it))) if *it == name.as_str())
            {
                choices.push((vec![format!("not {name}")], anything()));
            }
            parts.push(either(choices));
        }
        Ok(parts)
    }

    fn member(&mut self, of: &Subschema, name: Option<&str>, depth: usize) -> Result<Vec<Cases>> {
        let patterns = of.pattern_properties.iter();
        let Some(name) = name else {
            let named = patterns.map(|(pattern, at)| (pattern.clone(), *at));
            return Ok(vec![self.one_inside(named, of.additional_properties, depth)?]);
        };
        let matching = patterns.filter(|(pattern, _)| {
            let test = jsonschema::validator_for(&json!({ "pattern": pattern }));
            test.is_ok_and(|test| test.is_valid(&json!(name)))
        });
        let mut own: Vec<_> = matching.map(|(_, at)| *at).chain(property(of, Some(name))).collect();
        if own.is_empty() {
            own.extend(of.additional_properties);
        }
        own.into_iter().map(|at| self.inside(Some(at), depth)).collect()
    }

    fn item(&mut self, of: &Subschema, depth: usize) -> Result<[Cases; 2]> {
        let prefix = of.prefix_items.iter().enumerate().map(|(nth, at)| (format!("[{nth}]"), *at));
        let contained = of.contains.map(|at| ("contains".to_owned(), at));
        Ok([self.one_inside(prefix, of.items, depth)?, self.one_inside(contained, None, depth)?])
    }

    /// The next value is described by one of `named`, or else by `rest`.
    fn one_inside(
        &mut self,
        named: impl IntoIterator<Item = (String, usize)>,
        rest: Option<usize>,
        depth: usize,
    ) -> Result<Cases> {
        let mut choices = vec![(Vec::new(), self.inside(rest, depth)?)];
        for (mark, at) in named {
            choices.push((vec![mark], self.inside(Some(at), depth)?));
        }
        Ok(either(choices))
    }

    fn inside(&mut self, at: Option<usize>, depth: usize) -> Result<Cases> {
        let Some(at) = at else { return Ok(anything()) };
        let cases = self.cases(at, depth + 1)?.into_iter();
        Ok(cases.map(|case| Case { is_evaluated: true, ..case }).collect())
    }

    /// The members that a branch requires, and the constants that it allows for them.
    fn marks(&self, branch: usize) -> Vec<String> {
        let all = self.all;
        let certain = |at: usize| {
            let found =
                reach([at].into(), |at| [&all[at].references[..], &all[at].all_of].concat());
            found.into_iter().map(move |at| &all[at])
        };
        let mut marks = Vec::new();
        for schema in certain(branch) {
            marks.extend(schema.required.iter().cloned());
            for (name, at) in &schema.properties {
                let constants = certain(*at).flat_map(|it| &it.constants);
                marks.extend(constants.map(|constant| format!("{name}={constant}")));
            }
        }
        marks
    }
}

fn property(schema: &Subschema, name: Option<&str>) -> Option<usize> {
    schema.properties.iter().find(|(it, _)| Some(it.as_str()) == name).map(|(_, at)| *at)
}

fn anything() -> Cases {
    [Case::default()].into()
}

/// A choice that says nothing about the string leaves no marks.
fn either(choices: Vec<(Vec<String>, Cases)>) -> Cases {
    let matters = (choices.iter().flat_map(|(_, cases)| cases))
        .any(|case| case.is_declared || !case.tags.is_empty());
    let mut all = Cases::new();
    for (marks, cases) in choices {
        for mut case in cases {
            case.marks.extend(marks.iter().filter(|_| matters).cloned());
            all.insert(case);
        }
    }
    all
}

fn both(these: &Cases, those: &Cases) -> Result<Cases> {
    let keeps_marks = these.len().min(those.len()) <= 1 || these.len() * those.len() <= MOST_CASES;
    let mut all = Cases::new();
    for (this, that) in these.iter().flat_map(|this| those.iter().map(move |that| (this, that))) {
        all.insert(Case {
            marks: if keeps_marks { &this.marks | &that.marks } else { BTreeSet::new() },
            tags: &this.tags | &that.tags,
            is_declared: this.is_declared || that.is_declared,
            is_evaluated: this.is_evaluated || that.is_evaluated,
        });
        if all.len() > MOST_CASES * 16 {
            return Err(Error::new(ErrorKind::Limit, "the schema has too many branches to review"));
        }
    }
    Ok(all)
}
