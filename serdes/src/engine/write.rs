//! The plan of a write: the user's value, domain rules, encoding, encoding rules, framing.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{
    Attempt, Content, Stop, Wiring,
    redaction::{Redacted, redact},
    scratch::{Draft, Scratch},
    steps::{Compiler, Stages},
};
use crate::{
    Direction, Error, ErrorKind, Format, Framing, Header, Lifecycle, Limits, Phase, RecordPart,
    Result, Subject,
    coverage::{Coverage, Disclosure},
    formats::{
        avro::{Dialect, Form},
        codec::Decoder,
        generated,
    },
    record::{Cell, Slot, Tape},
    schema::RecordType,
};

pub(crate) struct WritePlan {
    pub record: RecordType,
    pub envelope: Envelope,
    limits: Limits,
    domain: Stages,
    encoding: Stages,
    /// Reads back a Protobuf message, which comes as bytes.
    decoder: Option<Decoder>,
    coverage: Arc<Coverage>,
    pub disclosure: Disclosure,
    /// No rule runs, and the payload follows [`Envelope::lead`] as it is.
    pub is_bare: bool,
}

/// What surrounds a payload.
#[derive(Default)]
pub(crate) struct Envelope {
    /// The bytes before it: Confluent's prefix, or another registry's message selector.
    pub lead: Vec<u8>,
    pub header: Option<Arc<Header>>,
    pub foreign: Option<Arc<dyn Framing>>,
}

/// Where a value puts itself: a Protobuf message into `message`, any other onto `tape`.
pub struct Sink<'s> {
    pub(crate) record: &'s RecordType,
    pub(crate) tape: &'s mut Tape<'static>,
    pub(crate) message: &'s mut Vec<u8>,
    /// The schema of a generated type, unless the type can fill the tape of `record` by position.
    pub(crate) own: Option<&'s RecordType>,
}

/// Puts the user's value into a sink. On the tape, it is the first cell.
pub(crate) type Fill<'a> = &'a dyn Fn(Sink<'_>) -> Result<()>;

impl WritePlan {
    pub fn new(
        wiring: &Wiring,
        (subject, part): (&Subject, RecordPart),
        record: RecordType,
        envelope: Envelope,
    ) -> Result<Self> {
        check_lifecycle(wiring, subject, &record)
            .map_err(|error| error.with_owner(record.contract().owner()))?;
        let mut compiler = Compiler::new(wiring, subject, [&record])?;
        compiler.part = part;
        let coverage = compiler.coverage(&record)?;
        coverage.refuse_slips(record.node, Direction::Write)?;
        let domain = compiler.write_stages(&record)?;
        let encoding = compiler.own_rules(&record, Phase::Encoding, Direction::Write)?;
        Ok(Self {
            limits: wiring.settings.limits,
            decoder: (record.format() == Format::Protobuf)
                .then(|| Decoder::new(&record, &record, None).map(|it| it.with(&wiring.settings)))
                .transpose()?,
            coverage,
            disclosure: compiler.disclosure,
            is_bare: domain.is_empty()
                && encoding.is_empty()
                && envelope.foreign.is_none()
                && wiring.settings.fast_paths,
            record,
            envelope,
            domain,
            encoding,
        })
    }

    /// Appends a record whose payload `append` writes, if the plan [is bare](Self::is_bare). It may
    /// decline, and then `out` is as it was.
    #[inline(always)]
    pub fn write_bare(&self, out: &mut Vec<u8>, append: impl FnOnce(&mut Vec<u8>) -> bool) -> bool {
        let start = out.len();
        out.extend_from_slice(&self.envelope.lead);
        let is_written = append(out) && out.len() - start <= self.limits.record_bytes;
        if !is_written {
            out.truncate(start);
        }
        is_written
    }

    /// Appends the framed record, or leaves `out` as it was.
    pub fn write(
        &self,
        fill: Fill<'_>,
        out: &mut Vec<u8>,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        let start = out.len();
        let mut scratch = Scratch::take(self.limits);
        let mut result = self.attempt(fill, &mut scratch, out, run);
        scratch.put_back();
        if result.is_ok() && out.len() - start > self.limits.record_bytes {
            result = Err(self.limits.record_too_large().into());
        }
        result.map_err(|mut stop| {
            out.truncate(start);
            if let Stop::Refused(refusal) = &mut stop {
                let withheld = Redacted { content: Content::Withheld, is_safe_encrypted: false };
                let Redacted { content, is_safe_encrypted } =
                    self.redacted(fill).unwrap_or(withheld);
                refusal.content = content;
                refusal.destination.keeps_data &= is_safe_encrypted;
                refusal.message = self.decoder.as_ref().and(self.record.name()).map(str::to_owned);
            }
            stop.reported(self.record.contract(), &self.disclosure)
        })
    }

    #[inline]
    fn attempt(
        &self,
        fill: Fill<'_>,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        let is_direct = self.encoding.is_empty() && self.envelope.foreign.is_none();
        let Scratch { draft, incoming: message, outgoing, tools, .. } = scratch;
        fill(Sink { record: &self.record, tape: &mut draft.tape, message, own: None })?;
        let payload = if is_direct {
            out.extend_from_slice(&self.envelope.lead);
            &mut *out
        } else {
            outgoing
        };
        let mut run_and_encode = |draft: &mut Draft<'_>, payload| {
            self.domain.run(&self.record, draft, tools, run)?;
            Result::<_, Stop>::Ok(self.record.encode(&draft.tape, draft.root, payload)?)
        };
        match self.decoder_for(&draft.tape) {
            None => run_and_encode(draft, payload)?,
            Some(_) if message.len() > self.limits.record_bytes => {
                return Err(self.limits.record_too_large().into());
            }
            Some(_) if self.domain.is_empty() => payload.extend_from_slice(message),
            Some(decoder) => {
                let mut draft = Draft { tape: std::mem::take(&mut draft.tape), root: 0 };
                let decoded = decoder.decode(&mut draft.tape, message).map_err(does_not_fit);
                let result = decoded.map_err(Stop::from).and_then(|root| {
                    draft.root = draft.tape.push(root);
                    run_and_encode(&mut draft, payload)
                });
                (scratch.lent, scratch.draft.tape) = (draft.tape.footprint(), draft.tape.recycle());
                result?;
            }
        }
        if is_direct { Ok(()) } else { self.wrap(scratch, out, run) }
    }

    /// A generated type puts even a Protobuf message on the tape.
    #[inline(always)]
    fn decoder_for(&self, filled: &Tape<'_>) -> Option<&Decoder> {
        let is_on_tape =
            || matches!(filled.cells.first(), Some(Cell { slot: Slot::Record(_), .. }));
        self.decoder.as_ref().filter(|_| !is_on_tape())
    }

    /// Runs the encoding rules on the payload in `scratch`, and frames it.
    fn wrap(
        &self,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        let Scratch { outgoing: payload, tools, .. } = scratch;
        self.encoding.run_on_payload(None, payload, tools, run)?;
        let Envelope { lead, foreign, .. } = &self.envelope;
        let Some(framing) = foreign else {
            out.extend_from_slice(lead);
            out.extend_from_slice(payload);
            return Ok(());
        };
        if payload.len() > self.limits.record_bytes {
            return Err(self.limits.record_too_large().into());
        }
        payload.splice(..0, lead.iter().copied());
        Ok(framing.frame(&self.record.loaded.version, payload, out)?)
    }

    /// The value as it was given, before any rule changed it, made safe for a dead letter.
    #[cold]
    fn redacted(&self, fill: Fill<'_>) -> Option<Redacted> {
        let (mut tape, mut message) = (Tape { limits: self.limits, ..Tape::default() }, Vec::new());
        fill(Sink { record: &self.record, tape: &mut tape, message: &mut message, own: None })
            .ok()?;
        let root = match self.decoder_for(&tape) {
            Some(decoder) => decoder.decode_copied(&mut tape, &message).ok()?,
            None => 0,
        };
        redact(&self.coverage, &self.record, &mut tape, root).ok()
    }

    pub fn warm_ups(&self) -> Vec<BoxFuture<'static, Result<()>>> {
        let refusal = Box::pin(std::future::ready(self.check_required_values())) as _;
        [refusal]
            .into_iter()
            .chain(self.domain.warm_ups())
            .chain(self.encoding.warm_ups())
            .collect()
    }

    /// Fails if a rule cannot take a value that every record has.
    fn check_required_values(&self) -> Result<()> {
        let coverage = &self.coverage;
        for branches in coverage.required_values(self.record.node)? {
            for step in self.domain.steps() {
                let Some(rule) = coverage.rules().iter().position(|it| it.rule == step.rule) else {
                    continue;
                };
                let refusals = branches.iter().flat_map(|place| {
                    let types = coverage.value_types(place).into_iter();
                    types.map(move |it| {
                        step.check_type(it).err().filter(|_| coverage.covers(rule, place))
                    })
                });
                if let Some(error) =
                    refusals.collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
                {
                    return Err(error.with_rule(&step.rule.name).with_path(branches[0].path()));
                }
            }
        }
        Ok(())
    }
}

impl Sink<'_> {
    /// Makes room for the root, which [`put`](Self::put) or a format fills.
    #[inline]
    pub(crate) fn begin(&mut self) -> usize {
        self.tape.push(Cell::ABSENT)
    }

    /// Takes a generated Avro or Protobuf type as the record.
    #[inline]
    pub(crate) fn put_generated<T: serde::Serialize + ?Sized>(mut self, value: &T) -> Result<()> {
        let fill = |tape: &mut Tape<'static>, record: &RecordType, at| {
            generated::to_tape(tape, record.shape(), (record.node, at), value)
        };
        let Some(own) = self.own else {
            let root = self.begin();
            return fill(self.tape, self.record, root);
        };
        if own.format() == Format::Protobuf {
            let [_, root] = [self.begin(), self.begin()];
            fill(self.tape, own, root)?;
            return own.encode(self.tape, root, self.message);
        }
        self.put(Dialect::SERDE, |tape| {
            let root = tape.push(Cell::ABSENT);
            fill(tape, own, root)?;
            own.untyped(tape, root, Form::Dynamic)
        })
    }

    /// Takes the untyped values that `build` makes as the record.
    #[inline]
    pub(crate) fn put(
        mut self,
        dialect: Dialect,
        build: impl FnOnce(&mut Tape<'static>) -> Result<Cell<'static>>,
    ) -> Result<()> {
        let root = self.begin();
        let cell = match self.record.format() {
            Format::Protobuf => self.tape.while_untyped(build),
            _ => build(self.tape),
        };
        let cell = cell.map_err(|error| self.record.rooted(error))?;
        self.tape.cells[root] = match self.record.format() {
            Format::Json => cell,
            Format::Avro => {
                let bound = self.record.typed(self.tape, cell, dialect)?;
                self.tape.cells[bound]
            }
            Format::Protobuf => {
                return self.record.append_message(self.tape, cell, dialect, self.message);
            }
        };
        Ok(())
    }
}

/// A generated type's bytes that the registered schema cannot read are a wrong value, not damage.
#[cold]
fn does_not_fit(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Malformed => error.with_kind(ErrorKind::InvalidValue),
        _ => error,
    }
}

fn check_lifecycle(wiring: &Wiring, subject: &Subject, record: &RecordType) -> Result<()> {
    match record.contract().lifecycle()? {
        Lifecycle::Active => Ok(()),
        Lifecycle::Deprecated => {
            let owner = record.contract().owner();
            tracing::warn!(%subject, owner, "writing under a deprecated contract");
            Ok(())
        }
        state if wiring.settings.allowed_lifecycles.contains(&state) => Ok(()),
        state => {
            let state = state.as_str();
            let message = format!(
                "the contract of `{subject}` is {state} and refuses writes, unless \
                 `lifecycle.allow` has `{state}`"
            );
            Err(Error::new(ErrorKind::Lifecycle, message))
        }
    }
}
