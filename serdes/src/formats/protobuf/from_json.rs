//! Untyped values in Protobuf's standard JSON mapping to a payload.
//!
//! `prost-reflect` has this mapping too, but it reads every number through an `f64`, drops a
//! negative zero, and tells its errors apart only by a text that quotes the value.

use std::borrow::Cow;

use bigdecimal::ToPrimitive;
use prost_reflect::{Cardinality, DescriptorPool, EnumDescriptor, Kind, MessageDescriptor, Syntax};

use super::well_known::{self, EMPTY, NULL_VALUE};
use crate::{
    Error, Result,
    error::unfit,
    formats::{avro::Dialect, varint},
    record::{Cell, Document, Slot, Tape, logical::parse_decimal},
    schema::protobuf::{ANY, Encoding, ProtobufSchema, declared_name},
    shape::{NodeId, Shape},
};

/// Appends the message that the untyped `cell` describes.
pub(crate) fn from_untyped(
    tape: &Tape<'_>,
    (schema, shape, node): (&ProtobufSchema, &Shape, NodeId),
    cell: &Cell<'_>,
    dialect: Dialect,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (descriptor, pool) = (&schema.layout(node)?.descriptor, schema.file.parent_pool());
    Writer { tape, shape, pool, dialect, depth: 0 }.descend()?.message(descriptor, cell.slot, out)
}

#[derive(Clone, Copy)]
struct Writer<'s> {
    tape: &'s Tape<'s>,
    shape: &'s Shape,
    pool: &'s DescriptorPool,
    dialect: Dialect,
    /// The depth of the message in hand. As in the decoder, a map's entry is a message too.
    depth: usize,
}

/// A field or an extension, which have the same methods and no common trait.
struct Field {
    name: String,
    number: u32,
    kind: Kind,
    is_list: bool,
    is_map: bool,
    is_packed: bool,
    is_group: bool,
    has_presence: bool,
}

macro_rules! field {
    ($field:ident) => {
        Field {
            name: declared_name($field.name()).to_owned(),
            number: $field.number(),
            kind: $field.kind(),
            is_list: $field.is_list(),
            is_map: $field.is_map(),
            is_packed: $field.is_packed(),
            is_group: $field.is_group(),
            has_presence: $field.supports_presence(),
        }
    };
}

impl<'s> Writer<'s> {
    fn descend(&self) -> Result<Self> {
        Ok(Self { depth: self.tape.descend(self.depth)?, ..*self })
    }

    fn message(
        &self,
        message: &MessageDescriptor,
        slot: Slot<'s>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let as_field = |number, out: &mut Vec<u8>| {
            let field =
                message.get_field(number).ok_or_else(|| self.expected("a message", slot))?;
            self.field(&field!(field), slot, out)
        };
        match (well_known::name_of(message), slot) {
            (Some("Any"), _) => self.any(slot, out),
            (Some("Value"), Slot::Null) => as_field(1, out),
            (Some("Value"), Slot::Str(_) | Slot::Text(_)) => as_field(3, out),
            (Some("Value"), Slot::Bool(_)) => as_field(4, out),
            (Some("Value"), Slot::Map(_)) => as_field(5, out),
            (Some("Value"), Slot::List(_)) => as_field(6, out),
            (Some("Value"), Slot::Int(_) | Slot::UInt(_))
                if self.integer::<i128>(slot).is_ok_and(|it| it as f64 as i128 != it) =>
            {
                Err(unfit("the integer does not fit the `double` that a `Value` holds"))
            }
            (Some("Value"), _) => as_field(2, out),
            (Some(name @ ("Timestamp" | "Duration" | "FieldMask")), _) => {
                well_known::append(name, self.text(slot)?, out)
            }
            (Some(_), _) => as_field(1, out),
            (None, _) => self.fields(message, self.members(slot)?, out),
        }
    }

    fn fields(
        &self,
        message: &MessageDescriptor,
        members: impl Iterator<Item = (&'s str, Slot<'s>)>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut given = Vec::new();
        for (name, slot) in members {
            let by_name = || {
                message
                    .get_field_by_name(name)
                    .or_else(|| message.fields().find(|it| declared_name(it.name()) == name))
            };
            // One field's JSON name may be another's own name.
            let own = match self.dialect.is_json_form() {
                true => message.get_field_by_json_name(name).or_else(by_name),
                false => by_name().or_else(|| message.get_field_by_json_name(name)),
            };
            let extension = || message.get_extension_by_json_name(name).map(|it| field!(it));
            match own.map(|it| field!(it)).or_else(extension) {
                Some(field) if matches!(slot, Slot::Null) && !takes_null(&field) => {}
                Some(field) => given.push((field, slot)),
                None if self.dialect.ignore_unknown_fields => {}
                None => return Err(unfit("the message has no such field").in_member(name)),
            }
        }
        given.sort_by_key(|(field, _)| field.number);
        let has = |number| given.binary_search_by_key(&number, |(field, _)| field.number).is_ok();
        if let Some(pair) = given.windows(2).find(|pair| pair[0].0.number == pair[1].0.number) {
            return Err(unfit("the field is given under two names").in_field(&pair[0].0.name));
        }
        if let Some(oneof) =
            message.oneofs().find(|it| it.fields().filter(|it| has(it.number())).count() > 1)
        {
            return Err(unfit(format!("several fields of the oneof `{}` are given", oneof.name())));
        }
        // Java's parser refuses a message that lacks a proto2 `required` field.
        let mut required = message.fields().filter(|it| it.cardinality() == Cardinality::Required);
        if let Some(field) = required.find(|it| !has(it.number())) {
            return Err(unfit("the field is required").in_field(field.name()));
        }
        given.iter().try_for_each(|(field, slot)| {
            self.field(field, *slot, out).map_err(|error| error.in_field(&field.name))
        })
    }

    fn field(&self, field: &Field, slot: Slot<'s>, out: &mut Vec<u8>) -> Result<()> {
        match (&field.kind, slot) {
            (Kind::Message(entry), _) if field.is_map => {
                self.members(slot)?.try_for_each(|(key, slot)| {
                    self.descend()?
                        .entry((field.number, entry), (key, slot), out)
                        .map_err(|error| error.in_entry(key))
                })
            }
            (_, Slot::List(span)) if field.is_list => {
                let mut packed = Vec::new();
                for (index, item) in self.tape.cells[span.range()].iter().enumerate() {
                    let written = match field.is_packed {
                        true => self.value(&field.kind, item.slot, &mut packed),
                        false => self.keyed(field, item.slot, out).map(drop),
                    };
                    written.map_err(|error| error.in_item(index))?;
                }
                if !packed.is_empty() {
                    delimited(field.number, &packed, out);
                }
                Ok(())
            }
            _ if field.is_list => Err(self.expected("a list", slot)),
            _ => {
                let start = out.len();
                if self.keyed(field, slot, out)? && !field.has_presence {
                    out.truncate(start);
                }
                Ok(())
            }
        }
    }

    fn entry(
        &self,
        (number, entry): (u32, &MessageDescriptor),
        (key, value): (&'s str, Slot<'s>),
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (keys, values) = (entry.map_entry_key_field(), entry.map_entry_value_field());
        let flag = key.parse().ok().filter(|_| keys.kind() == Kind::Bool);
        let mut body = Vec::new();
        self.field(&field!(keys), flag.map_or(Slot::Str(key), Slot::Bool), &mut body)?;
        self.field(&field!(values), value, &mut body)?;
        delimited(number, &body, out);
        Ok(())
    }

    /// Appends one value with its key, and tells whether it is its type's zero.
    fn keyed(&self, field: &Field, slot: Slot<'s>, out: &mut Vec<u8>) -> Result<bool> {
        let mut body = Vec::new();
        self.value(&field.kind, slot, &mut body)?;
        let wire_type =
            if field.is_group { Encoding::GROUP_START } else { field.kind.wire_type() as u8 };
        if wire_type == Encoding::DELIMITED {
            delimited(field.number, &body, out);
            return Ok(body.is_empty());
        }
        key(field.number, wire_type, out);
        out.extend_from_slice(&body);
        if field.is_group {
            key(field.number, Encoding::GROUP_END, out);
        }
        Ok(body.iter().all(|byte| *byte == 0))
    }

    /// Appends one value, without a key or a length.
    fn value(&self, kind: &Kind, slot: Slot<'s>, out: &mut Vec<u8>) -> Result<()> {
        match (kind, slot) {
            (Kind::Message(message), _) => self.descend()?.message(message, slot, out)?,
            (Kind::String, _) => out.extend_from_slice(self.text(slot)?.as_bytes()),
            (Kind::Bytes, _) => {
                let standard = self.text(slot)?.replace('-', "+").replace('_', "/");
                let bytes = base64_simd::forgiving_decode_to_vec(standard.as_bytes());
                out.extend(bytes.map_err(|_| unfit("expected bytes in base64"))?);
            }
            (Kind::Bool, Slot::Bool(flag)) => out.push(flag.into()),
            (Kind::Bool, _) => return Err(self.expected("a boolean", slot)),
            (Kind::Enum(symbols), Slot::Null) if symbols.full_name() == NULL_VALUE => out.push(0),
            (Kind::Enum(symbols), _) => {
                varint::write(i64::from(self.symbol(symbols, slot)?) as u64, out)
            }
            (Kind::Int32, _) => varint::write(i64::from(self.integer::<i32>(slot)?) as u64, out),
            (Kind::Int64, _) => varint::write(self.integer::<i64>(slot)? as u64, out),
            (Kind::Uint32, _) => varint::write(self.integer::<u32>(slot)?.into(), out),
            (Kind::Uint64, _) => varint::write(self.integer(slot)?, out),
            (Kind::Sint32, _) => varint::write_signed(self.integer::<i32>(slot)?.into(), out),
            (Kind::Sint64, _) => varint::write_signed(self.integer(slot)?, out),
            (Kind::Fixed32, _) => out.extend(self.integer::<u32>(slot)?.to_le_bytes()),
            (Kind::Fixed64, _) => out.extend(self.integer::<u64>(slot)?.to_le_bytes()),
            (Kind::Sfixed32, _) => out.extend(self.integer::<i32>(slot)?.to_le_bytes()),
            (Kind::Sfixed64, _) => out.extend(self.integer::<i64>(slot)?.to_le_bytes()),
            (Kind::Float, Slot::Float(number)) => out.extend(number.to_le_bytes()),
            (Kind::Float, _) => out.extend(self.floating::<f32>(slot, "float")?.to_le_bytes()),
            (Kind::Double, Slot::Float(number)) => out.extend(f64::from(number).to_le_bytes()),
            (Kind::Double, _) => out.extend(self.floating::<f64>(slot, "double")?.to_le_bytes()),
        }
        Ok(())
    }

    /// An `Any` is its message's own object with the type beside the fields.
    fn any(&self, slot: Slot<'s>, out: &mut Vec<u8>) -> Result<()> {
        let member =
            |name| Result::<_>::Ok(self.members(slot)?.find(|it| it.0 == name).map(|it| it.1));
        let Some(url) = member("@type")? else {
            let needs_a_type = |_| Err(unfit(format!("a `{ANY}` needs an `@type`")));
            return self.members(slot)?.next().map_or(Ok(()), needs_a_type);
        };
        let (url, mut body) = (self.text(url)?, Vec::new());
        let Some(message) = well_known::type_at(self.pool, url) else {
            let unknown = || {
                unfit(
                    "the type of the `Any` is not in the schema, so give only its bytes, as `value`",
                )
            };
            let bytes =
                member("value")?.filter(|_| self.members(slot).is_ok_and(|it| it.count() == 2));
            self.value(&Kind::Bytes, bytes.ok_or_else(unknown)?, &mut body)
                .map_err(|_| unknown())?;
            pack(url, &body, out);
            return Ok(());
        };
        match member("value")? {
            Some(value)
                if well_known::name_of(&message).is_some() || message.full_name() == EMPTY =>
            {
                self.message(&message, value, &mut body)?;
            }
            None if well_known::name_of(&message).is_some() => {
                return Err(unfit(format!("this `{ANY}` needs a `value`")));
            }
            _ => {
                self.fields(&message, self.members(slot)?.filter(|it| it.0 != "@type"), &mut body)?
            }
        }
        pack(url, &body, out);
        Ok(())
    }

    /// A proto2 reader takes a number that its enum does not declare for an unknown field.
    fn symbol(&self, symbols: &EnumDescriptor, slot: Slot<'s>) -> Result<i32> {
        let unknown = || unfit("not a value of the field's enum");
        let number = match self.tape.str(&slot) {
            Some(name) => (symbols.get_value_by_name(name).map(|it| it.number()))
                .or_else(|| name.parse().ok())
                .ok_or_else(unknown)?,
            None => self.integer(slot)?,
        };
        let is_closed = symbols.parent_file().syntax() == Syntax::Proto2;
        if is_closed && symbols.get_value(number).is_none() { Err(unknown()) } else { Ok(number) }
    }

    fn integer<T: TryFrom<i128>>(&self, slot: Slot<'s>) -> Result<T> {
        let number = match slot {
            Slot::Int(number) => number.into(),
            Slot::Double(number) if number.fract() == 0.0 => number as i128,
            _ => (self.digits(slot).and_then(|digits| parse_decimal(&digits)))
                .filter(|number| number.is_integer())
                .map(|number| number.to_i128().unwrap_or(i128::MAX))
                .ok_or_else(|| unfit("expected an integer"))?,
        };
        T::try_from(number).map_err(|_| unfit("the number does not fit the field's type"))
    }

    fn floating<T: std::str::FromStr + Into<f64> + Copy>(
        &self,
        slot: Slot<'s>,
        name: &str,
    ) -> Result<T> {
        let digits = self.digits(slot).unwrap_or_default();
        let number: T = digits.parse().map_err(|_| self.expected("a number", slot))?;
        let overflows =
            !number.into().is_finite() && digits.contains(|it: char| it.is_ascii_digit());
        if overflows { Err(unfit(format!("the number does not fit `{name}`"))) } else { Ok(number) }
    }

    /// The mapping lets any number be a string.
    fn digits(&self, slot: Slot<'s>) -> Option<Cow<'s, str>> {
        Some(match slot {
            Slot::Int(number) => number.to_string().into(),
            Slot::UInt(number) => number.to_string().into(),
            Slot::Float(number) => format!("{number:e}").into(),
            Slot::Double(number) => format!("{number:e}").into(),
            Slot::Number(span) => self.tape.text[span.range()].into(),
            _ => self.tape.str(&slot)?.into(),
        })
    }

    fn text(&self, slot: Slot<'s>) -> Result<&'s str> {
        self.tape.str(&slot).ok_or_else(|| self.expected("a string", slot))
    }

    fn members(&self, slot: Slot<'s>) -> Result<impl Iterator<Item = (&'s str, Slot<'s>)>> {
        let (Slot::Map(span), tape) = (slot, self.tape) else {
            return Err(self.expected("a map", slot));
        };
        let pairs = tape.cells[span.range()].chunks_exact(2);
        Ok(pairs.map(move |pair| (tape.str(&pair[0].slot).unwrap_or_default(), pair[1].slot)))
    }

    #[cold]
    fn expected(&self, what: &str, slot: Slot<'s>) -> Error {
        let (document, cell) =
            (Document { tape: self.tape, shape: self.shape }, Cell::untyped(slot));
        unfit(format!("expected {what}, found {}", document.view(&cell).data().describe()))
    }
}

/// For any other field, null means that it is not set.
fn takes_null(field: &Field) -> bool {
    match &field.kind {
        _ if field.is_list => false,
        Kind::Message(message) => well_known::name_of(message) == Some("Value"),
        kind => kind.as_enum().is_some_and(|symbols| symbols.full_name() == NULL_VALUE),
    }
}

/// Appends the fields of an `Any`.
fn pack(url: &str, message: &[u8], out: &mut Vec<u8>) {
    for (number, field) in [(1, url.as_bytes()), (2, message)] {
        if !field.is_empty() {
            delimited(number, field, out);
        }
    }
}

fn key(number: u32, wire_type: u8, out: &mut Vec<u8>) {
    varint::write(u64::from(number) << 3 | u64::from(wire_type), out);
}

fn delimited(number: u32, body: &[u8], out: &mut Vec<u8>) {
    key(number, Encoding::DELIMITED, out);
    varint::write(body.len() as u64, out);
    out.extend_from_slice(body);
}
