//! The one place that tells the formats apart for the engine.

use std::collections::HashSet;

use super::{
    avro::{self, Dialect, Form, Origin, Resolution},
    protobuf::{self, Guards, Mapping},
};
use crate::{
    Error, ErrorKind, Format, Limits, Provenance, Result,
    config::Settings,
    error::{malformed, unfit},
    record::{
        Cell, Slot, Tape,
        json::{self, NonFinite},
    },
    schema::{Detail, RecordType, protobuf::Layout},
    shape::{Kind, NodeId},
    support::did_you_mean,
};

/// Reads one writer's payloads as a reader's type.
pub(crate) struct Decoder {
    pub reader: RecordType,
    /// For Avro.
    pub resolution: Option<Resolution>,
    /// The payload is a top-level Avro `bytes`, which has no length.
    pub is_raw_bytes: bool,
    /// For Protobuf, if the reader would misread some of the writer's records.
    pub guards: Option<Guards>,
    /// For Protobuf, the layouts to decode by in place of the schema's.
    sparse_layouts: Option<Vec<Option<Layout>>>,
    refuses_trailing_data: bool,
    fast_paths: bool,
}

impl Decoder {
    pub fn new(
        writer: &RecordType,
        reader: &RecordType,
        origins: Option<Vec<Origin>>,
    ) -> Result<Self> {
        let (written, wanted) = (writer.format(), reader.format());
        if written != wanted {
            return Err(unfit(format!(
                "the record is {written}, and the reader's schema {wanted}"
            )));
        }
        let sides = ((writer.shape(), writer.node), (reader.shape(), reader.node));
        let resolution = (written == Format::Avro)
            .then(|| Resolution::new(sides.0, sides.1, origins))
            .transpose()?;
        let mut guards = None;
        if let Some((from, to)) = writer.loaded.schema.side().zip(reader.loaded.schema.side())
            && writer.key() != reader.key()
        {
            writer.refuse_other_message(reader)?;
            let (messages, _) = protobuf::resolve((from, writer.node), (to, reader.node))?;
            guards = Guards::new(writer, messages);
        }
        Ok(Self {
            reader: reader.clone(),
            resolution: resolution.map(|(resolution, _)| resolution),
            is_raw_bytes: writer.is_raw_bytes(),
            guards,
            sparse_layouts: None,
            refuses_trailing_data: false,
            fast_paths: false,
        })
    }

    /// A Protobuf decoder that leaves all but `fields` of their messages as bytes, as it leaves
    /// unknown fields. Encoding the tape again puts those bytes back.
    pub fn sparse(
        writer: &RecordType,
        reader: &RecordType,
        fields: &[(NodeId, usize)],
    ) -> Option<Self> {
        let schema = reader
            .loaded
            .protobuf()
            .filter(|_| writer.key() == reader.key() && !fields.is_empty())?;
        let (mut layouts, kept) = (schema.layouts.clone(), HashSet::<_>::from_iter(fields));
        for node in HashSet::<_>::from_iter(fields.iter().map(|(node, _)| *node)) {
            layouts[node.0 as usize].as_mut()?.retain(|position| kept.contains(&(node, position)));
        }
        Some(Self {
            sparse_layouts: Some(layouts),
            fast_paths: true,
            ..Self::new(writer, reader, None).ok()?
        })
    }

    /// The same under a client's settings.
    pub fn with(self, settings: &Settings) -> Self {
        let Settings { refuses_trailing_data, fast_paths, .. } = *settings;
        Self { refuses_trailing_data, fast_paths, ..self }
    }

    /// Whether [`deserialize`](Self::deserialize) can read its payloads.
    pub fn can_stream(&self) -> bool {
        self.fast_paths
            && !self.is_raw_bytes
            && self.resolution.as_ref().is_some_and(Resolution::can_stream)
    }

    /// Reads an Avro payload straight into `T`, or leaves it to [`decode`](Self::decode).
    #[inline]
    pub fn deserialize<'de, T: serde::Deserialize<'de>>(
        &self,
        payload: &'de [u8],
        limits: &Limits,
    ) -> Option<T> {
        let (value, trailing) =
            avro::deserialize(self.resolution.as_ref()?, self.reader.shape(), payload, limits)?;
        (trailing == 0 || !self.refuses_trailing_data).then_some(value)
    }

    #[inline]
    pub fn decode<'a>(&self, tape: &mut Tape<'a>, payload: &'a [u8]) -> Result<Cell<'a>> {
        let (shape, node) = (self.reader.shape(), self.reader.node);
        match (&self.reader.loaded.schema.detail, &self.resolution) {
            (_, Some(resolution)) if self.is_raw_bytes => {
                avro::decode_raw_bytes(tape, resolution, payload)
            }
            (_, Some(resolution)) => match avro::decode(tape, resolution, shape, payload)? {
                (_, 1..) if self.refuses_trailing_data => Err(malformed(
                    "bytes follow the record, which `avro.fail.on.trailing.data` and \
                             `schema.id.deserializer=config` refuse",
                )),
                (datum, _) => Ok(datum),
            },
            (Detail::Protobuf(schema), _) => {
                self.guards.iter().try_for_each(|it| it.check(payload, tape.limits))?;
                let decode =
                    if self.fast_paths { protobuf::decode_eagerly } else { protobuf::decode };
                decode(
                    tape,
                    self.sparse_layouts.as_ref().unwrap_or(&schema.layouts),
                    shape,
                    node,
                    payload,
                )
            }
            _ => {
                let text = smoothutf8::from_utf8(payload)
                    .map_or_else(|| str::from_utf8(payload), Ok)
                    .map_err(|cause| {
                        malformed(format!(
                            "invalid JSON: not UTF-8 at byte {}",
                            cause.valid_up_to()
                        ))
                    })?;
                json::parse(tape, text)
            }
        }
    }

    /// As [`decode`](Self::decode), replacing `tape`, for a payload that does not live as long.
    pub fn decode_copied<'a>(&self, tape: &mut Tape<'a>, payload: &[u8]) -> Result<usize> {
        refill(tape, |tape| self.decode(tape, payload))
    }
}

/// Empties `tape`, lets `fill` borrow from elsewhere, then copies that in. Gives the root.
fn refill<'a, 'b>(
    tape: &mut Tape<'a>,
    fill: impl FnOnce(&mut Tape<'b>) -> Result<Cell<'b>>,
) -> Result<usize> {
    let limits = tape.limits;
    let mut borrowing = std::mem::replace(tape, Tape { limits, ..Tape::default() }).recycle();
    let root = fill(&mut borrowing)?;
    let root = borrowing.push(root);
    *tape = borrowing.detach()?;
    Ok(root)
}

impl RecordType {
    #[inline]
    pub fn encode(&self, tape: &Tape<'_>, root: usize, out: &mut Vec<u8>) -> Result<()> {
        let cell = &tape.cells[root];
        match &self.loaded.schema.detail {
            Detail::Avro => match tape.bytes(&cell.slot).filter(|_| self.is_raw_bytes()) {
                Some(bytes) => {
                    out.extend_from_slice(bytes);
                    Ok(())
                }
                None => avro::encode(tape, self.shape(), cell, self.node, out),
            },
            Detail::Protobuf(schema) => protobuf::encode(tape, schema, cell, out),
            Detail::Json(_) => {
                json::print(tape, cell, NonFinite::Refuse, out).map_err(|error| self.rooted(error))
            }
        }
    }

    /// The record at `root` as untyped values. It stays on the tape beside them.
    pub fn untyped<'a>(&self, tape: &mut Tape<'a>, root: usize, form: Form) -> Result<Cell<'a>> {
        let cell = tape.cells[root];
        match &self.loaded.schema.detail {
            Detail::Avro => avro::unbind(tape, self.shape(), cell, self.node, form),
            Detail::Protobuf(schema) => {
                let mapping = match form {
                    Form::PlainJson => Mapping::PlainJson,
                    Form::Json | Form::BareJson => Mapping::JsonForm,
                    Form::Dynamic => Mapping::Native,
                };
                tape.while_untyped(|tape| protobuf::to_untyped(tape, schema, &cell, mapping))
            }
            Detail::Json(_) => Ok(cell),
        }
    }

    /// Gives untyped values this type, and returns the new root. Other cells may be gone after it.
    pub fn typed<'a>(
        &self,
        tape: &mut Tape<'a>,
        cell: Cell<'a>,
        dialect: Dialect,
    ) -> Result<usize> {
        match &self.loaded.schema.detail {
            Detail::Avro => {
                let bound = avro::bind(tape, self.shape(), cell, self.node, dialect, 0)?;
                Ok(tape.push(bound))
            }
            Detail::Protobuf(schema) => {
                let mut payload = Vec::new();
                self.append_message(tape, cell, dialect, &mut payload)?;
                refill(tape, |tape| {
                    protobuf::decode(tape, &schema.layouts, self.shape(), self.node, &payload)
                })
            }
            Detail::Json(_) => {
                let root = tape.push(cell);
                as_json(tape, root)?;
                Ok(root)
            }
        }
    }

    /// Appends untyped values as a Protobuf payload.
    pub fn append_message<'a>(
        &self,
        tape: &mut Tape<'a>,
        cell: Cell<'a>,
        dialect: Dialect,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let schema = self.loaded.protobuf().ok_or_else(|| self.not_protobuf())?;
        let root = tape.push(cell);
        as_json(tape, root)?;
        let tape = &*tape;
        protobuf::from_untyped(
            tape,
            (schema, self.shape(), self.node),
            &tape.cells[root],
            dialect,
            out,
        )
    }

    /// The branch called `name`, if this type is an Avro union.
    pub fn branch(&self, name: &str) -> Result<Option<Self>> {
        let shape = self.shape();
        let (Format::Avro, Kind::Union(branches)) = (self.format(), &shape[self.node].kind) else {
            return Ok(None);
        };
        let label = |branch: &NodeId| shape[*branch].kind.label();
        let exact = branches.iter().find(|branch| label(branch) == name);
        let mut simple = branches.iter().filter(|it| label(it).rsplit('.').next() == Some(name));
        let found = exact.or_else(|| simple.next().filter(|_| simple.next().is_none()));
        let found = found.ok_or_else(|| {
            let hint = did_you_mean(name, branches.iter().map(label));
            Error::new(ErrorKind::Config, format!("the schema's union has no `{name}`{hint}"))
        })?;
        Ok(Some(Self::new(&self.loaded, *found)))
    }

    pub fn layout(&self) -> Result<&Layout> {
        let schema = self.loaded.protobuf().ok_or_else(|| self.not_protobuf())?;
        schema.layout(self.node)
    }

    #[cold]
    pub fn not_protobuf(&self) -> Error {
        unfit(format!("the Rust type is a Protobuf message, and the contract is {}", self.format()))
    }

    /// Begins the path of an error with `$` if the record is JSON.
    #[cold]
    pub fn rooted(&self, error: Error) -> Error {
        let needs_root = self.format() == Format::Json && error.path().is_some();
        if needs_root { error.inside(crate::error::Segment::Root) } else { error }
    }

    #[inline]
    pub fn is_raw_bytes(&self) -> bool {
        matches!(self.shape()[self.node].kind, Kind::Bytes)
    }
}

/// Makes a dynamic value what its JSON text would be, so that rules see what a reader will.
pub(crate) fn as_json(tape: &mut Tape<'_>, at: usize) -> Result<()> {
    let mut cell = tape.unnamed(tape.cells[at]);
    match Provenance::from_id(cell.node) {
        Some(Provenance::Decimal { scale }) => {
            cell = Cell::untyped(avro::decimal_as_number(tape, cell.slot, scale)?)
        }
        Some(_) => cell = Cell::untyped(cell.slot),
        None => {}
    }
    tape.cells[at] = cell;
    if let Slot::List(span) | Slot::Map(span) = cell.slot {
        return span.range().try_for_each(|child| as_json(tape, child));
    }
    if let Some(bytes) = tape.bytes(&cell.slot) {
        let text = base64_simd::STANDARD.encode_to_string(bytes);
        tape.cells[at].slot = Slot::Text(tape.add_text(&text)?);
    }
    Ok(())
}
