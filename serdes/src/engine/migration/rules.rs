//! Runs migration rules on a record's JSON form, and gives the result its new type.

use std::sync::Arc;

use super::numbers::type_result;
use crate::{
    Error, ErrorKind, Format, Result, RuleKind,
    config::Settings,
    engine::{
        Attempt, Content, Stop,
        scratch::{Draft, Tools},
        steps::{Stages, Step},
    },
    formats::avro::{Dialect, Form},
    record::json::{self, NonFinite},
    rules::DeadLetterPayload,
    schema::RecordType,
};

pub(in crate::engine) struct Migration {
    source: RecordType,
    pub target: RecordType,
    /// The rules of each hop on the way.
    pub hops: Vec<Arc<Stages>>,
    form: Form,
    pub dialect: Dialect,
    /// The JSON form may hold in clear what a contract protects.
    pub is_secret: bool,
}

impl Migration {
    pub fn new(
        hops: Vec<Arc<Stages>>,
        (source, target): (&RecordType, &RecordType),
        settings: &Settings,
    ) -> Self {
        Self {
            source: source.clone(),
            target: target.clone(),
            hops,
            form: if settings.bare_unions { Form::BareJson } else { Form::Json },
            dialect: Dialect::RULE_JSON_FORM,
            is_secret: false,
        }
    }

    /// How many positions its rules take in a plan.
    pub fn positions(&self) -> u32 {
        self.hops.iter().map(|it| it.0.len() as u32).sum()
    }

    pub fn run(
        &self,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
        first_position: u32,
    ) -> Result<(), Stop> {
        let json_form = self.source.untyped(&mut draft.tape, draft.root, self.form)?;
        draft.root = draft.tape.push(json_form);
        // A migration is never left out: the record would not be the reader's.
        let journal = &mut *run.journal;
        let mut run = Attempt {
            topic: run.topic,
            skipped: None,
            only_protecting: false,
            disclosure: run.disclosure,
            first_position,
            journal,
        };
        let result = self.hops.iter().try_for_each(|stages| {
            stages.run(&self.target, draft, tools, &mut run)?;
            run.first_position += stages.0.len() as u32;
            Ok(())
        });
        if let Err(mut stop) = result {
            if let Stop::Refused(refusal) = &mut stop
                && !(self.is_secret || refusal.destination.keeps_data)
            {
                let (mut text, root) = (Vec::new(), &draft.tape.cells[draft.root]);
                json::print(&draft.tape, root, NonFinite::Quote, &mut text)?;
                refusal.content = Content::Prepared(DeadLetterPayload::Json, text);
            }
            return Err(stop);
        }
        self.give_type(draft).map_err(|error| self.blame_misfit(error.into()))
    }

    /// A record that does not fit the reader's schema is a failure of the last transform.
    #[cold]
    pub fn blame_misfit(&self, stop: Stop) -> Stop {
        let is_misfit = |it: &Error| it.kind() == ErrorKind::InvalidValue && it.rule().is_none();
        match stop {
            Stop::Failed(error) if is_misfit(&error) => {
                let error = error.context("the migrated record does not fit its new schema");
                match last_transform(&self.hops) {
                    Some(step) => step.refuse(true, step.blame(error)),
                    None => error.with_kind(ErrorKind::Migration).into(),
                }
            }
            other => other,
        }
    }

    fn give_type(&self, draft: &mut Draft<'_>) -> Result<()> {
        // A JSON record is validated after the reader's own rules.
        if (self.source.format(), self.target.format()) != (Format::Json, Format::Json) {
            let result = draft.tape.cells[draft.root];
            draft.root = type_result(&self.target, &mut draft.tape, result, self.dialect)?;
        }
        Ok(())
    }
}

fn last_transform(hops: &[Arc<Stages>]) -> Option<&Step> {
    hops.iter()
        .flat_map(|it| it.steps())
        .filter(|step| step.rule.kind == RuleKind::Transform)
        .last()
}
