//! Takes a record from its writer's version to the reader's.
//!
//! The way is cut into legs, each of which ends in a record of one version. So each rule meets a
//! record of the version that it was written for.

mod hop;
mod native;
mod numbers;
mod renumber;
pub(super) mod reshape;
mod rules;

pub(crate) use hop::Hop;
pub(super) use numbers::{fit_protobuf, type_result};
use renumber::Renumbering;
use rules::Migration;

use super::{
    Attempt, Stop,
    scratch::{Draft, Tools},
    steps::{Compiler, Stages},
};
use crate::{
    Format, Phase, Result,
    config::Settings,
    formats::{avro::Origin, codec::Decoder},
    schema::RecordType,
};

/// The whole way from the writer's version to the reader's.
pub(super) struct Chain {
    /// Each makes a payload for the next.
    pub earlier: Vec<Leg>,
    pub last: Leg,
    /// Whether any version on the way has a rule for this direction.
    pub migrates: bool,
}

/// Reads one version's payload as another's: renumbered, decoded, then migrated.
pub(super) struct Leg {
    pub renumbering: Option<Renumbering>,
    pub decoder: Decoder,
    pub migration: Option<Migration>,
}

enum Route {
    /// The format's own evolution applies.
    Resolve,
    /// The rules only pair Avro fields anew.
    Paired(Vec<Origin>),
    /// The rules only pair Protobuf fields anew.
    Renumbered(Renumbering),
    Rules(Box<Migration>),
}

/// The hops of one leg.
struct Stretch<'a> {
    source: &'a RecordType,
    target: &'a RecordType,
    /// `None` if the format resolves it.
    stages: Option<Stages>,
    each_hop_transforms: bool,
}

impl Chain {
    pub fn new(
        compiler: &mut Compiler<'_>,
        (writer, reader): (&RecordType, &RecordType),
        hops: &[Hop],
    ) -> Result<Self> {
        hops.iter().try_for_each(Hop::refuse_missing_step)?;
        let settings = &compiler.wiring.settings;
        let leg = |ends, route| Leg::new(ends, route, settings);
        let migrates = hops.iter().any(|hop| hop.rules().next().is_some());
        let stretches = if migrates { stretches(compiler, hops)? } else { Vec::new() };
        let is_secret = migrates
            && (!writer.contract().rules(Phase::Encoding).is_empty()
                || !compiler.disclosure.hides_nothing());
        let mut earlier = Vec::new();
        for Stretch { source, target, stages, each_hop_transforms } in stretches {
            let route = stages.map_or(Route::Resolve, |stages| {
                let native = settings.fast_paths.then(|| native::route(&stages, source, target));
                native.flatten().unwrap_or_else(|| {
                    let mut rules = Migration::new(stages, (source, target), settings);
                    rules.is_secret = is_secret;
                    // A version without rules may drop fields, as compatible changes do.
                    rules.dialect.ignore_unknown_fields |= !each_hop_transforms;
                    Route::Rules(Box::new(rules))
                })
            });
            earlier.push(leg((source, target), route)?);
        }
        let last = earlier.pop().map_or_else(|| leg((writer, reader), Route::Resolve), Ok)?;
        Ok(Self { earlier, last, migrates })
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
        for leg in &self.earlier {
            let payload = original.take().unwrap_or(current);
            if let Some(renumbering) = &leg.renumbering {
                renumbering.apply(payload, spare, &draft.tape.limits)?;
            } else {
                draft.root = leg.decoder.decode_copied(&mut draft.tape, payload)?;
                let mut target = &leg.decoder.reader;
                if let Some(migration) = &leg.migration {
                    migration.run(draft, tools, run)?;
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

impl Leg {
    fn new(
        (source, target): (&RecordType, &RecordType),
        route: Route,
        settings: &Settings,
    ) -> Result<Self> {
        let (decoder, renumbering, migration) = match route {
            Route::Resolve => (Decoder::new(source, target, None), None, None),
            Route::Paired(origins) => (Decoder::new(source, target, Some(origins)), None, None),
            Route::Renumbered(fields) => (Decoder::new(target, target, None), Some(fields), None),
            Route::Rules(rules) => (Decoder::new(source, source, None), None, Some(*rules)),
        };
        Ok(Self { renumbering, decoder: decoder?.with(settings), migration })
    }
}

fn stretches<'a>(compiler: &mut Compiler<'_>, hops: &'a [Hop]) -> Result<Vec<Stretch<'a>>> {
    let mut all = Vec::<Stretch<'_>>::new();
    let mut must_end = false;
    for hop in hops {
        let (source, target, transforms) = (&hop.source, &hop.target, hop.transforms());
        // The end of a leg fills in defaults, spells names and unions as the next rule expects, and
        // converts dates and times. JSON Schema does none of that.
        let changes_units = numbers::changes_units(source.shape(), target.shape());
        let ends_leg = changes_units || transforms && target.format() != Format::Json;
        let joins = !std::mem::replace(&mut must_end, ends_leg) && !changes_units;
        let rules = compiler.migration_rules(source, target, hop.direction)?;
        let resolves = !transforms && hop::resolves(source, target);
        if !resolves || !rules.is_empty() {
            // Conditions see the record before the format resolves it.
            let (target, each_hop_transforms) =
                if resolves { (source, true) } else { (target, transforms) };
            match all.last_mut() {
                Some(Stretch {
                    stages: Some(stages),
                    target: end,
                    each_hop_transforms: each,
                    ..
                }) if joins => {
                    stages.0.extend(rules.0);
                    (*end, *each) = (target, *each && each_hop_transforms);
                }
                _ => all.push(Stretch { source, target, stages: Some(rules), each_hop_transforms }),
            }
        }
        match all.last_mut() {
            _ if !resolves => {}
            Some(last) if last.stages.is_none() && hop::resolves(last.source, target) => {
                last.target = target;
            }
            _ => all.push(Stretch { source, target, stages: None, each_hop_transforms: false }),
        }
    }
    Ok(all)
}
