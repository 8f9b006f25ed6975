//! Takes a record from its writer's version to the reader's.
//!
//! The way is cut into legs, each of which ends in a record of one version. So each rule meets a
//! record of the version that it was written for.

mod hop;
mod leg;
mod native;
mod numbers;
mod renumber;
pub(super) mod reshape;
mod rules;

use std::sync::Arc;

pub(crate) use hop::Hop;
pub(crate) use leg::Compiled;
use leg::Leg;
pub(super) use numbers::{fit_protobuf, type_result};
use rules::Migration;

use super::{
    Attempt, Stop,
    scratch::{Draft, Tools},
    steps::Compiler,
};
use crate::{Format, Phase, Result, schema::RecordType};

/// The whole way from the writer's version to the reader's.
pub(super) struct Chain {
    /// Each makes a payload for the next. It comes with the position of its first rule.
    pub earlier: Vec<(u32, Arc<Leg>)>,
    pub last: Arc<Leg>,
    pub last_position: u32,
    /// Whether any version on the way has a rule for this direction.
    pub migrates: bool,
}

/// The hops of one leg.
struct Stretch<'a> {
    source: &'a RecordType,
    target: &'a RecordType,
    /// Empty if the format resolves it.
    hops: Vec<&'a Hop>,
    each_hop_transforms: bool,
}

impl Chain {
    pub fn new(
        compiler: &mut Compiler<'_>,
        (writer, reader): (&RecordType, &RecordType),
        hops: &[Hop],
    ) -> Result<Self> {
        hops.iter().try_for_each(Hop::refuse_missing_step)?;
        let migrates = hops.iter().any(|hop| hop.rules().next().is_some());
        let stretches = if migrates { stretches(compiler, hops)? } else { Vec::new() };
        let is_secret = migrates
            && (!writer.contract().rules(Phase::Encoding).is_empty()
                || !compiler.disclosure.hides_nothing());
        let mut place = |stretch| {
            let leg = Leg::of(compiler, stretch, is_secret)?;
            let count = leg.migration.as_ref().map_or(0, Migration::positions);
            Ok((compiler.next_positions(count), leg))
        };
        let mut earlier = stretches.into_iter().map(&mut place).collect::<Result<Vec<_>>>()?;
        let (last_position, last) =
            earlier.pop().map_or_else(|| place(Stretch::resolved(writer, reader)), Ok)?;
        Ok(Self { earlier, last, last_position, migrates })
    }

    /// Takes `original`, or `current` if there is none, through the earlier legs into `current`.
    #[inline(never)]
    pub fn approach(
        &self,
        mut original: Option<&[u8]>,
        (current, spare): (&mut Vec<u8>, &mut Vec<u8>),
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        for (position, leg) in &self.earlier {
            let payload = original.take().unwrap_or(current);
            if let Some(renumbering) = &leg.renumbering {
                renumbering.apply(payload, spare, &draft.tape.limits)?;
            } else {
                draft.root = leg.decoder.decode_copied(&mut draft.tape, payload)?;
                let mut target = &leg.decoder.reader;
                if let Some(migration) = &leg.migration {
                    migration.run(draft, tools, run, *position)?;
                    target = &migration.target;
                }
                target.encode(&draft.tape, draft.root, spare)?;
            }
            std::mem::swap(current, spare);
            spare.clear();
        }
        Ok(())
    }
}

impl<'a> Stretch<'a> {
    fn resolved(source: &'a RecordType, target: &'a RecordType) -> Self {
        Self { source, target, hops: Vec::new(), each_hop_transforms: false }
    }
}

fn stretches<'a>(compiler: &Compiler<'_>, hops: &'a [Hop]) -> Result<Vec<Stretch<'a>>> {
    let mut all = Vec::<Stretch<'_>>::new();
    let mut must_end = false;
    for hop in hops {
        let (source, target, transforms) = (&hop.source, &hop.target, hop.transforms());
        // The end of a leg fills in defaults, spells names and unions as the next rule expects, and
        // converts dates and times. JSON Schema does none of that.
        let changes_units = numbers::changes_units(source.shape(), target.shape());
        let ends_leg = changes_units || transforms && target.format() != Format::Json;
        let joins = !std::mem::replace(&mut must_end, ends_leg) && !changes_units;
        let (_, rules) = compiler.rules_between(source, target, hop.direction)?;
        let resolves = !transforms && hop::resolves(source, target);
        if !resolves || !rules.is_empty() {
            // Conditions see the record before the format resolves it.
            let (target, each_hop_transforms) =
                if resolves { (source, true) } else { (target, transforms) };
            match all.last_mut() {
                Some(last) if joins && !last.hops.is_empty() => {
                    last.hops.push(hop);
                    last.target = target;
                    last.each_hop_transforms &= each_hop_transforms;
                }
                _ => all.push(Stretch { source, target, hops: vec![hop], each_hop_transforms }),
            }
        }
        match all.last_mut() {
            _ if !resolves => {}
            Some(last) if last.hops.is_empty() && hop::resolves(last.source, target) => {
                last.target = target;
            }
            _ => all.push(Stretch::resolved(source, target)),
        }
    }
    Ok(all)
}
