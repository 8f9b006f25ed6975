//! Compiles one leg of the way between two versions, once for all the plans that take it.

use std::sync::Arc;

use super::{Hop, Migration, Stretch, native, renumber::Renumbering};
use crate::{
    Result, Subject,
    config::Settings,
    engine::steps::{Compiler, Stages},
    formats::{avro::Origin, codec::Decoder},
    schema::RecordType,
    shape::NodeId,
    support::WeakCache,
};

/// Reads one version's payload as another's: renumbered, decoded, then migrated.
pub(in crate::engine) struct Leg {
    pub renumbering: Option<Renumbering>,
    pub decoder: Decoder,
    pub migration: Option<Migration>,
}

pub(super) enum Route {
    /// The format's own evolution applies.
    Resolve,
    /// The rules only pair Avro fields anew.
    Paired(Vec<Origin>),
    /// The rules only pair Protobuf fields anew.
    Renumbered(Renumbering),
    Rules(Box<Migration>),
}

/// What the plans of a client have compiled. The ways from many versions to one reader overlap, so
/// each hop and each leg is compiled once.
#[derive(Default)]
pub(crate) struct Compiled {
    hops: WeakCache<(Subject, Ends), Stages>,
    legs: WeakCache<LegKey, Leg>,
}

/// The keys of a source type and a target type.
type Ends = [(u64, NodeId); 2];

#[derive(PartialEq, Eq, Hash)]
struct LegKey {
    subject: Subject,
    ends: Ends,
    hops: Vec<Ends>,
    each_hop_transforms: bool,
    is_secret: bool,
}

impl Leg {
    pub(super) fn of(
        compiler: &mut Compiler<'_>,
        stretch: Stretch<'_>,
        is_secret: bool,
    ) -> Result<Arc<Self>> {
        let Stretch { source, target, hops, each_hop_transforms } = stretch;
        let (wiring, subject, settings) =
            (compiler.wiring, compiler.subject, &compiler.wiring.settings);
        let ends_of = |hop: &&Hop| [hop.source.key(), hop.target.key()];
        let key = LegKey {
            subject: subject.clone(),
            ends: [source.key(), target.key()],
            hops: hops.iter().map(ends_of).collect(),
            each_hop_transforms,
            is_secret,
        };
        wiring.migrations.legs.get(key, || {
            if hops.is_empty() {
                return Self::new((source, target), Route::Resolve, settings);
            }
            let compile = |hop: &&Hop| {
                wiring.migrations.hops.get((subject.clone(), ends_of(hop)), || {
                    compiler.migration_rules(&hop.source, &hop.target, hop.direction)
                })
            };
            let hops = hops.iter().map(compile).collect::<Result<Vec<_>>>()?;
            let native = settings.fast_paths.then(|| native::route(&hops, source, target));
            let route = native.flatten().unwrap_or_else(|| {
                let mut rules = Migration::new(hops, (source, target), settings);
                rules.is_secret = is_secret;
                // A version without rules may drop fields, as compatible changes do.
                rules.dialect.ignore_unknown_fields |= !each_hop_transforms;
                Route::Rules(Box::new(rules))
            });
            Self::new((source, target), route, settings)
        })
    }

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
