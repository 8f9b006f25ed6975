//! Takes a record from its writer's version to the reader's.

mod native;
mod renumber;
pub(super) mod reshape;

pub(super) use renumber::Renumbering;

use super::{
    Content, Run, Stop,
    scratch::{Draft, Tools},
    steps::{Compiler, Stages, Step, Work},
};
use crate::{
    Direction, Error, ErrorKind, Format, Phase, Result, RuleKind,
    formats::{
        avro::{Dialect, Form, Origin},
        json::{self, NonFinite},
    },
    rules::DeadLetterPayload,
    schema::RecordType,
};

/// The way between two neighbouring versions.
pub(crate) struct Hop {
    pub source: RecordType,
    pub target: RecordType,
    pub direction: Direction,
}

pub(super) enum Route {
    /// No version on the way has a rule: the format's own evolution applies.
    Resolve,
    /// The rules only pair Avro fields anew.
    Paired(Vec<Origin>),
    /// The rules only pair Protobuf fields anew.
    Renumbered(Renumbering),
    Rules(Migration),
}

/// Migration rules, which run on the record's JSON form.
pub(super) struct Migration {
    stages: Stages,
    form: Form,
    dialect: Dialect,
    /// The JSON form holds in clear what the topic holds encrypted.
    is_payload_secret: bool,
}

impl Route {
    pub fn new(
        compiler: &mut Compiler<'_>,
        writer: &RecordType,
        reader: &RecordType,
        hops: &[Hop],
    ) -> Result<Self> {
        let (mut stages, mut each_hop_transforms) = (Stages::default(), true);
        for hop in hops {
            let rules = compiler.migration_rules(&hop.source, &hop.target, hop.direction)?;
            each_hop_transforms &= rules.steps().any(|it| it.rule.kind == RuleKind::Transform);
            stages.0.extend(rules.0);
        }
        if stages.is_empty() {
            return Ok(Self::Resolve);
        }
        let wiring = compiler.wiring;
        if wiring.settings.fast_paths
            && let Some(route) = native::route(&stages, writer, reader)
        {
            return Ok(route);
        }
        let mut dialect = Dialect::JSON_FORM;
        // A version without rules may drop fields, as compatible changes do; so may CEL in Avro.
        let is_cel = |step: &Step| matches!(&step.work, Work::Message(it) if !it.reads_json_form());
        dialect.ignore_unknown_fields = !each_hop_transforms
            || reader.format() == Format::Avro && last_transform(&stages).is_some_and(is_cel);
        Ok(Self::Rules(Migration {
            stages,
            form: if wiring.settings.bare_unions { Form::BareJson } else { Form::Json },
            dialect,
            is_payload_secret: !writer.contract().rules(Phase::Encoding).is_empty(),
        }))
    }
}

impl Migration {
    pub fn run(
        &self,
        (writer, reader): (&RecordType, &RecordType),
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Run<'_>,
    ) -> Result<(), Stop> {
        let json_form = writer.untyped(&mut draft.tape, draft.root, self.form)?;
        draft.root = draft.tape.push(json_form);
        // A migration is never left out: the record would not be the reader's.
        let journal = &mut *run.journal;
        let mut run = Run { topic: run.topic, skipped: None, only_protecting: false, journal };
        if let Err(mut stop) = self.stages.run(reader, draft, tools, &mut run) {
            if let Stop::Refused(refusal) = &mut stop
                && !(self.is_payload_secret || refusal.destination.keeps_data)
            {
                let mut text = Vec::new();
                json::print(
                    &draft.tape,
                    &draft.tape.cells[draft.root],
                    NonFinite::Quote,
                    &mut text,
                )?;
                refusal.content = Content::Prepared(DeadLetterPayload::Json, text);
            }
            return Err(stop);
        }
        if reader.format() != Format::Json {
            let result = draft.tape.cells[draft.root];
            draft.root = (reader.typed(&mut draft.tape, result, self.dialect))
                .map_err(|error| self.blame_misfit(error.into()))?;
        }
        Ok(())
    }

    /// A record that does not fit the reader's schema is a failure of the last transform.
    #[cold]
    pub fn blame_misfit(&self, stop: Stop) -> Stop {
        let is_misfit = |it: &Error| it.kind() == ErrorKind::InvalidValue && it.rule().is_none();
        match stop {
            Stop::Failed(error) if is_misfit(&error) => {
                let error = error.context("the migrated record does not fit the reader's schema");
                match last_transform(&self.stages) {
                    Some(step) => step.refuse(true, step.blame(error)),
                    None => error.with_kind(ErrorKind::Migration).into(),
                }
            }
            other => other,
        }
    }
}

fn last_transform(stages: &Stages) -> Option<&Step> {
    stages.steps().filter(|step| step.rule.kind == RuleKind::Transform).last()
}
