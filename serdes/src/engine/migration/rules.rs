//! Runs migration rules on a record's JSON form, and gives the result its new type.

use super::numbers::{self, Decimals};
use crate::{
    Error, ErrorKind, Format, Result, RuleKind,
    config::Settings,
    engine::{
        Content, Run, Stop,
        scratch::{Draft, Tools},
        steps::{Stages, Step, Work},
    },
    formats::{
        avro::{Dialect, Form},
        json::{self, NonFinite},
    },
    rules::DeadLetterPayload,
    schema::RecordType,
};

pub(in crate::engine) struct Migration {
    source: RecordType,
    pub target: RecordType,
    pub stages: Stages,
    form: Form,
    pub dialect: Dialect,
    /// The JSON form may hold in clear what a contract protects.
    pub is_secret: bool,
    scales_at_risk: Vec<u32>,
}

impl Migration {
    pub fn new(
        stages: Stages,
        (source, target): (&RecordType, &RecordType),
        settings: &Settings,
    ) -> Self {
        let mut dialect = Dialect::JSON_FORM;
        // As for a CEL transform on an Avro record anywhere.
        let is_cel = |step: &Step| matches!(&step.work, Work::Message(it) if !it.reads_json_form());
        dialect.ignore_unknown_fields =
            target.format() == Format::Avro && last_transform(&stages).is_some_and(is_cel);
        Self {
            source: source.clone(),
            target: target.clone(),
            stages,
            form: if settings.bare_unions { Form::BareJson } else { Form::Json },
            dialect,
            is_secret: false,
            scales_at_risk: Decimals::scales_at_risk(source.shape(), target.shape()),
        }
    }

    pub fn run(
        &self,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Run<'_>,
    ) -> Result<(), Stop> {
        let decimals = (!self.scales_at_risk.is_empty())
            .then(|| Decimals::of(&draft.tape, self.source.shape(), draft.root))
            .transpose()?;
        let json_form = self.source.untyped(&mut draft.tape, draft.root, self.form)?;
        draft.root = draft.tape.push(json_form);
        // A migration is never left out: the record would not be the reader's.
        let journal = &mut *run.journal;
        let mut run = Run { topic: run.topic, skipped: None, only_protecting: false, journal };
        if let Err(mut stop) = self.stages.run(&self.target, draft, tools, &mut run) {
            if let Stop::Refused(refusal) = &mut stop
                && !(self.is_secret || refusal.destination.keeps_data)
            {
                let (mut text, root) = (Vec::new(), &draft.tape.cells[draft.root]);
                json::print(&draft.tape, root, NonFinite::Quote, &mut text)?;
                refusal.content = Content::Prepared(DeadLetterPayload::Json, text);
            }
            return Err(stop);
        }
        self.give_type(draft, decimals).map_err(|error| self.blame_misfit(error.into()))
    }

    /// A record that does not fit the reader's schema is a failure of the last transform.
    #[cold]
    pub fn blame_misfit(&self, stop: Stop) -> Stop {
        let is_misfit = |it: &Error| it.kind() == ErrorKind::InvalidValue && it.rule().is_none();
        match stop {
            Stop::Failed(error) if is_misfit(&error) => {
                let error = error.context("the migrated record does not fit its new schema");
                match last_transform(&self.stages) {
                    Some(step) => step.refuse(true, step.blame(error)),
                    None => error.with_kind(ErrorKind::Migration).into(),
                }
            }
            other => other,
        }
    }

    fn give_type(&self, draft: &mut Draft<'_>, decimals: Option<Decimals>) -> Result<()> {
        let (tape, shape) = (&mut draft.tape, self.target.shape());
        let result = tape.cells[draft.root];
        match self.target.format() {
            // It is validated after the reader's own rules.
            Format::Json => return Ok(()),
            Format::Protobuf => numbers::check_protobuf(tape, shape, result, self.target.node)?,
            Format::Avro => {}
        }
        draft.root = self.target.typed(tape, result, self.dialect)?;
        decimals.map_or(Ok(()), |it| it.check(&self.scales_at_risk, tape, shape, draft.root))
    }
}

fn last_transform(stages: &Stages) -> Option<&Step> {
    stages.steps().filter(|step| step.rule.kind == RuleKind::Transform).last()
}
