//! The plan of a read: encoding rules, decoding or migration, domain rules, the user's type.

use std::{borrow::Cow, sync::OnceLock};

use futures_util::future::BoxFuture;

use super::{
    Hop, Run, Stop, Wiring,
    migration::Chain,
    scratch::{Draft, Scratch},
    steps::{Compiler, Stages},
};
use crate::{
    Direction, Format, Limits, Phase, Result, Subject,
    formats::{avro::Form, codec::Decoder, unfit},
    record::{Cell, Tape},
    schema::RecordType,
};

pub(crate) struct ReadPlan {
    pub writer: RecordType,
    reader: RecordType,
    /// The type that the user gets: the reader's, or one of their own.
    delivered: RecordType,
    limits: Limits,
    encoding: Stages,
    chain: Chain,
    domain: Stages,
    /// From the reader's type to the user's own, after the rules.
    projection: Option<Decoder>,
    /// No rule needs the record decoded.
    skips_tape: bool,
    /// The payload goes straight to the user's type.
    is_bare: bool,
    /// A generated type that is known not to stand for another message.
    accepted_type: OnceLock<&'static str>,
}

/// A record on its way to the user's type.
pub struct Source<'s, 'de> {
    plan: &'s ReadPlan,
    body: Body<'s, 'de>,
}

enum Body<'s, 'de> {
    /// A Protobuf payload.
    Message(&'s [u8]),
    Tape {
        tape: &'s mut Tape<'de>,
        root: usize,
        spare: &'s mut Vec<u8>,
    },
}

impl ReadPlan {
    /// `hops` lead from the writer's version to the reader's.
    pub fn new(
        wiring: &Wiring,
        subject: &Subject,
        (writer, reader): (RecordType, RecordType),
        hops: &[Hop],
        own: Option<RecordType>,
    ) -> Result<Self> {
        let settings = &wiring.settings;
        let mut compiler = Compiler::new(wiring, subject);
        let encoding = compiler.own_rules(&writer, Phase::Encoding, Direction::Read)?;
        let chain = Chain::new(&mut compiler, (&writer, &reader), hops)?;
        let domain = compiler.read_stages(&reader, chain.migrates)?;
        let projection = own.as_ref().map(|own| Decoder::new(&reader, own, None)).transpose()?;
        let skips_tape = chain.last.migration.is_none()
            && chain.last.decoder.guards.is_none()
            && domain.is_empty()
            && projection.is_none()
            && settings.fast_paths;
        Ok(Self {
            delivered: own.unwrap_or_else(|| reader.clone()),
            limits: settings.limits,
            is_bare: skips_tape
                && encoding.is_empty()
                && chain.earlier.is_empty()
                && chain.last.renumbering.is_none(),
            skips_tape: skips_tape && reader.format() == Format::Protobuf,
            accepted_type: OnceLock::new(),
            writer,
            reader,
            encoding,
            chain,
            domain,
            projection,
        })
    }

    #[inline(always)]
    pub fn read<'de, T>(
        &self,
        payload: Cow<'de, [u8]>,
        run: &mut Run<'_>,
        deliver: impl FnOnce(Source<'_, 'de>) -> Result<T>,
    ) -> Result<T, Stop> {
        let result = if self.is_bare && self.skips_tape {
            deliver(Source { plan: self, body: Body::Message(&payload) }).map_err(Stop::from)
        } else {
            let mut scratch = Scratch::take(self.limits);
            let mut draft = Draft { tape: std::mem::take(&mut scratch.tape), root: 0 };
            let result = self.prepare(payload, &mut draft, &mut scratch, run).and_then(|()| {
                let body = match self.skips_tape {
                    true => Body::Message(&scratch.incoming),
                    false => {
                        let (tape, root) = (&mut draft.tape, draft.root);
                        Body::Tape { tape, root, spare: &mut scratch.outgoing }
                    }
                };
                Ok(deliver(Source { plan: self, body })?)
            });
            scratch.keep(draft.tape);
            scratch.put_back();
            result
        };
        result.map_err(|stop| stop.owned_by(self.reader.contract()))
    }

    /// Leaves the record in `draft`, or if the plan skips the tape in [`Scratch::incoming`].
    fn prepare<'de>(
        &self,
        payload: Cow<'de, [u8]>,
        draft: &mut Draft<'de>,
        Scratch { incoming, outgoing, tools, .. }: &mut Scratch,
        run: &mut Run<'_>,
    ) -> Result<(), Stop> {
        let mut borrowed = match payload {
            Cow::Borrowed(bytes) => Some(bytes),
            Cow::Owned(bytes) => {
                *incoming = bytes;
                None
            }
        };
        if !self.encoding.is_empty()
            && self.encoding.run_on_payload(borrowed, incoming, tools, run)?
        {
            borrowed = None;
        }
        let Chain { earlier, last, .. } = &self.chain;
        if !earlier.is_empty() {
            self.chain.approach(borrowed.take(), (incoming, outgoing), draft, tools, run)?;
        }
        if let Some(renumbering) = &last.renumbering {
            renumbering.apply(borrowed.take().unwrap_or(incoming), outgoing, &self.limits)?;
            std::mem::swap(incoming, outgoing);
            outgoing.clear();
        }
        draft.root = match (borrowed, self.skips_tape) {
            (unchanged, true) => {
                incoming.extend_from_slice(unchanged.unwrap_or_default());
                return Ok(());
            }
            (Some(payload), false) => {
                let root = last.decoder.decode(&mut draft.tape, payload)?;
                draft.tape.push(root)
            }
            (None, false) => last.decoder.decode_copied(&mut draft.tape, incoming)?,
        };
        self.chain.arrive(&self.reader, draft, tools, run)?;
        let result = self.domain.run(&self.reader, draft, tools, run);
        match &last.migration {
            Some(migration) => result.map_err(|stop| migration.blame_misfit(stop))?,
            None => result?,
        }
        if let Some(projection) = &self.projection {
            self.reader.encode(&draft.tape, draft.root, outgoing)?;
            draft.root = projection.decode_copied(&mut draft.tape, outgoing)?;
            outgoing.clear();
        }
        Ok(())
    }

    pub fn warm_ups(&self) -> Vec<BoxFuture<'static, Result<()>>> {
        self.encoding.warm_ups().chain(self.domain.warm_ups()).collect()
    }

    /// Protobuf bytes decode as almost any message, so a wrong type would silently give nonsense.
    #[inline]
    fn check_message_type(&self, type_name: &'static str) -> Result<()> {
        if self.accepted_type.get().is_some_and(|known| std::ptr::eq(*known, type_name)) {
            return Ok(());
        }
        let record = &self.delivered;
        let schema = record.loaded.protobuf().ok_or_else(|| record.not_protobuf())?;
        let name = record.name().unwrap_or_default();
        let is_namesake = type_name.rsplit(':').next() == name.rsplit('.').next();
        if !is_namesake && schema.message_for_type(type_name).is_ok_and(|it| it != record.node) {
            return Err(unfit(format!("the record is a `{name}`, not a `{type_name}`")));
        }
        let _ = self.accepted_type.set(type_name);
        Ok(())
    }
}

impl<'s, 'de> Source<'s, 'de> {
    #[inline]
    pub(crate) fn record(&self) -> &'s RecordType {
        &self.plan.delivered
    }

    /// The payload of a Protobuf record, for the Rust type called `type_name`.
    #[inline]
    pub(crate) fn into_message(self, type_name: &'static str) -> Result<&'s [u8]> {
        self.plan.check_message_type(type_name)?;
        match self.body {
            Body::Message(payload) => Ok(payload),
            Body::Tape { tape, root, spare } => {
                self.plan.delivered.encode(tape, root, spare)?;
                Ok(spare)
            }
        }
    }

    /// Shows `look` the record: Avro with its types unless `form` is given, the others untyped.
    #[inline]
    pub(crate) fn look<T>(
        self,
        form: Option<Form>,
        look: impl FnOnce(&Tape<'de>, &Cell<'de>) -> Result<T>,
    ) -> Result<T> {
        let record = self.record();
        let mut own_tape;
        let (tape, cell) = match self.body {
            Body::Tape { tape, root, .. }
                if form.is_none() && record.format() != Format::Protobuf =>
            {
                let cell = tape.cells[root];
                (tape, cell)
            }
            Body::Tape { tape, root, .. } => {
                let cell = record.untyped(tape, root, form.unwrap_or(Form::Dynamic))?;
                (tape, cell)
            }
            Body::Message(payload) => {
                own_tape = Tape { limits: self.plan.limits, ..Tape::default() };
                let root = self.plan.chain.last.decoder.decode_copied(&mut own_tape, payload)?;
                let cell = record.untyped(&mut own_tape, root, form.unwrap_or(Form::Dynamic))?;
                (&mut own_tape, cell)
            }
        };
        look(tape, &cell).map_err(|error| record.rooted(error))
    }
}
