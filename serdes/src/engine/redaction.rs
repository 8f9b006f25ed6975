//! Makes a record safe for a dead letter, by erasing all that the coverage cannot show harmless.

use super::Content;
use crate::{
    Error, ErrorKind, Format, Result,
    coverage::{Coverage, Place, Position, field_type},
    formats::avro::Form,
    record::{
        Cell, Slot, Span, Tape,
        json::{self, NonFinite},
    },
    rules::{DeadLetterPayload, FieldType},
    schema::{RecordType, protobuf::ANY},
    shape::{Kind, NodeId, Shape},
};

const REDACTED: &str = "<REDACTED>";

/// What a dead letter may hold of a record.
pub(super) struct Redacted {
    pub content: Content,
    /// Whether the whole record would be safe too, once its protecting rules had run.
    pub is_safe_encrypted: bool,
}

/// The record at `root` as JSON, without its secrets.
pub(super) fn redact(
    coverage: &Coverage,
    record: &RecordType,
    tape: &mut Tape<'_>,
    root: usize,
) -> Result<Redacted> {
    let roots = coverage.roots(record.node)?;
    let is_safe_encrypted = !coverage.hides_everything() || coverage.encrypts_payload();
    let mut redactor =
        Redactor { coverage, shape: record.shape(), tape, has_erased: false, is_safe_encrypted };
    if coverage.holds_secrets(roots.clone())? {
        redactor.value(root, roots)?;
    }
    let Redactor { has_erased, is_safe_encrypted, .. } = redactor;
    if coverage.hides_everything() {
        return Ok(Redacted { content: Content::Withheld, is_safe_encrypted });
    }
    let (mut text, form) = (Vec::new(), record.untyped(tape, root, Form::Json));
    let payload = if has_erased { DeadLetterPayload::Redacted } else { DeadLetterPayload::Json };
    let printed = form.and_then(|cell| json::print(tape, &cell, NonFinite::Quote, &mut text));
    Ok(Redacted {
        content: printed.map_or(Content::Withheld, |()| Content::Prepared(payload, text)),
        is_safe_encrypted,
    })
}

struct Redactor<'s, 'a> {
    coverage: &'s Coverage,
    shape: &'s Shape,
    tape: &'s mut Tape<'a>,
    has_erased: bool,
    is_safe_encrypted: bool,
}

impl Redactor<'_, '_> {
    /// `places` are all those that the value might be in, since a record that failed may fit no
    /// branch of its schema, or the wrong one.
    fn value(&mut self, at: usize, mut places: Vec<Place>) -> Result<()> {
        let (coverage, cell) = (self.coverage, self.tape.cells[at]);

        places.retain(|it| it.node().is_none_or(|node| node == cell.node));
        let fits = |place: &Place| match &place.position {
            Position::Json(json) => place.is_described() && json.admits(cell.slot),
            Position::Typed(_) => true,
        };
        match cell.slot {
            Slot::Null | Slot::Absent => Ok(()),
            _ if !places.iter().any(fits) => {
                self.erase(at, FieldType::String, coverage.encrypts_payload());
                Ok(())
            }
            Slot::Record(span) => self.record(span, cell.node, &places),
            Slot::List(span) => span.range().enumerate().try_for_each(|(index, at)| {
                self.value(at, coverage.inside(&places, |it| coverage.item(it, index))?)
            }),
            Slot::Map(span) => self.entries(at, span, &places),
            slot => {
                let field_type = field_type(&self.shape[cell.node].kind).unwrap_or(match slot {
                    Slot::Str(_) | Slot::Text(_) => FieldType::String,
                    Slot::Bool(_) => FieldType::Boolean,
                    Slot::Int(_) | Slot::UInt(_) => FieldType::Int,
                    _ => FieldType::Double,
                });
                // JSON Schema calls an integer a number where the schema does.
                let types =
                    |it: &Place| {
                        [field_type].into_iter().chain(coverage.value_types(it).into_iter().filter(
                            move |it| (field_type, *it) == (FieldType::Int, FieldType::Double),
                        ))
                    };
                for place in &places {
                    if types(place).try_fold(false, |is, it| {
                        Ok::<_, Error>(is || coverage.hides(place, it)?)
                    })? {
                        self.erase(
                            at,
                            field_type,
                            places.iter().all(|it| coverage.is_safe_in_encrypted_letter(it)),
                        );
                        break;
                    }
                }
                Ok(())
            }
        }
    }

    fn record(&mut self, span: Span, node: NodeId, places: &[Place]) -> Result<()> {
        let (coverage, Some(record)) = (self.coverage, self.shape.record(node)) else {
            return Ok(());
        };
        if record.name.full == ANY {
            let url = self.tape.str(&self.tape.cells[span.start as usize].slot).unwrap_or_default();
            let name = url.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
            let held = self
                .shape
                .nodes
                .iter()
                .position(|it| matches!(&it.kind, Kind::Record(it) if it.name.full == name));
            if let Some(held) = held
                && coverage.holds_secrets(coverage.roots(NodeId(held as u32))?)?
            {
                return Err(Error::new(
                    ErrorKind::Encryption,
                    "a `google.protobuf.Any` holds a secret",
                ));
            }
        }
        span.range().zip(record.names()).try_for_each(|(at, name)| {
            self.value(at, coverage.inside(places, |it| coverage.member(it, name))?)
        })
    }

    /// Keeps the entries whose keys are harmless, and puts one marker in place of the others.
    fn entries(&mut self, at: usize, span: Span, places: &[Place]) -> Result<()> {
        let (coverage, mut kept) = (self.coverage, Vec::new());
        let hides_keys = places.iter().any(|it| coverage.hides_keys(it));
        for key in span.range().step_by(2) {
            let name = self.tape.str(&self.tape.cells[key].slot).unwrap_or_default();
            let members = coverage.inside(places, |it| coverage.member(it, name))?;
            if !hides_keys && members.iter().any(Place::is_described)
                || coverage.is_schemas_name(places, name)
            {
                self.value(key + 1, members)?;
                kept.extend([self.tape.cells[key], self.tape.cells[key + 1]]);
            }
        }
        if kept.len() < span.len as usize {
            let marker = Cell::untyped(Slot::Str(REDACTED));
            // A Protobuf map could not hold the marker unless it were one of strings.
            kept.extend(
                [marker, marker].into_iter().filter(|_| self.shape.format != Format::Protobuf),
            );
            let entries = self.tape.reserve(kept.len())?;
            self.tape.cells[entries.range()].copy_from_slice(&kept);
            self.tape.cells[at].slot = Slot::Map(entries);
            self.has_erased = true;
            self.is_safe_encrypted &= coverage.encrypts_payload();
        }
        Ok(())
    }

    fn erase(&mut self, at: usize, field_type: FieldType, is_safe_encrypted: bool) {
        self.has_erased = true;
        self.is_safe_encrypted &= is_safe_encrypted;
        self.tape.cells[at].slot = match (field_type, self.shape.format) {
            (FieldType::String, _) => Slot::Str(REDACTED),
            (FieldType::Bytes, _) => Slot::Bytes(REDACTED.as_bytes()),
            // Protobuf has no null, and this is every other type's zero.
            (_, Format::Protobuf) => Slot::Int(0),
            _ => Slot::Null,
        };
    }
}
