//! A Protobuf message to untyped values in the standard JSON mapping.
//!
//! `prost-reflect` has this mapping too, and still maps the well-known types. It drops a negative
//! zero, and fails on an `Any` that is empty or holds a message which the schema does not import.

use prost_reflect::{DynamicMessage, Kind, MapKey, ReflectMessage, Value};
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap},
};

use super::{Mapping, reflect::reflect, well_known};
use crate::{
    Result,
    record::{Cell, Names, Tape, to_tape},
    schema::{declared_name, protobuf::ProtobufSchema},
};

pub(crate) fn to_untyped<'a>(
    tape: &mut Tape<'a>,
    schema: &ProtobufSchema,
    root: &Cell<'_>,
    mapping: Mapping,
) -> Result<Cell<'a>> {
    let message = reflect(tape, schema, root)?;
    to_tape(tape, &Message(&message, mapping), Names::AsJson, 0)
}

struct Message<'a>(&'a DynamicMessage, Mapping);

/// The value of a field, or an item or entry of one.
struct Field<'a>(&'a Value, &'a Kind, Mapping);

impl Serialize for Message<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(message, mapping) = *self;
        match well_known::name_of(&message.descriptor()) {
            Some("Any") => self.any(serializer),
            Some(_) => {
                let options = prost_reflect::SerializeOptions::new();
                let options =
                    options.stringify_64_bit_integers(!matches!(mapping, Mapping::Native));
                message.serialize_with_options(serializer, &options)
            }
            None => {
                let mut members = serializer.serialize_map(None)?;
                self.fields(&mut members)?;
                members.end()
            }
        }
    }
}

impl Message<'_> {
    fn fields<M: SerializeMap>(&self, members: &mut M) -> Result<(), M::Error> {
        let Self(message, mapping) = *self;
        let gives_defaults = !matches!(mapping, Mapping::PlainJson);
        for field in message.descriptor().fields() {
            let value = message.get_field(&field);
            // It equals the default, and is not the default.
            let number = value.as_f64().or(value.as_f32().map(f64::from));
            let is_negative_zero = number.is_some_and(|it| it == 0.0 && it.is_sign_negative());
            if message.has_field(&field)
                || !field.supports_presence() && (gives_defaults || is_negative_zero)
            {
                let name = match mapping {
                    Mapping::JsonForm => field.json_name(),
                    _ => declared_name(field.name()),
                };
                members.serialize_entry(name, &Field(&value, &field.kind(), mapping))?;
            }
        }
        for extension in message.descriptor().extensions() {
            if message.has_extension(&extension) || gives_defaults && !extension.supports_presence()
            {
                let value = message.get_extension(&extension);
                members.serialize_entry(
                    extension.json_name(),
                    &Field(&value, &extension.kind(), mapping),
                )?;
            }
        }
        Ok(())
    }

    /// A message that the schema does not know stays bytes, under `value`.
    fn any<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (any, mapping) =
            (self.0.transcode_to::<prost_types::Any>().map_err(S::Error::custom)?, self.1);
        let mut members = serializer.serialize_map(None)?;
        if any == prost_types::Any::default() {
            return members.end();
        }
        members.serialize_entry("@type", &any.type_url)?;
        let Some(descriptor) =
            well_known::type_at(self.0.descriptor().parent_pool(), &any.type_url)
        else {
            members
                .serialize_entry("value", &base64_simd::STANDARD.encode_to_string(&any.value))?;
            return members.end();
        };
        let has_own_form = well_known::name_of(&descriptor).is_some()
            || descriptor.full_name() == well_known::EMPTY;
        let inner = DynamicMessage::decode(descriptor, &any.value[..]).map_err(S::Error::custom)?;
        match has_own_form {
            true => members.serialize_entry("value", &Message(&inner, mapping))?,
            false => Message(&inner, mapping).fields(&mut members)?,
        }
        members.end()
    }
}

impl Serialize for Field<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, kind, mapping) = *self;
        let quotes_integers = !matches!(mapping, Mapping::Native);
        match value {
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::I32(number) => serializer.serialize_i32(*number),
            Value::U32(number) => serializer.serialize_u32(*number),
            Value::I64(number) if quotes_integers => serializer.collect_str(number),
            Value::U64(number) if quotes_integers => serializer.collect_str(number),
            Value::I64(number) => serializer.serialize_i64(*number),
            Value::U64(number) => serializer.serialize_u64(*number),
            Value::F32(number) if number.is_finite() => serializer.serialize_f32(*number),
            Value::F64(number) if number.is_finite() => serializer.serialize_f64(*number),
            Value::F32(number) => serializer.serialize_str(word_for((*number).into())),
            Value::F64(number) => serializer.serialize_str(word_for(*number)),
            Value::String(text) => serializer.serialize_str(text),
            Value::Bytes(bytes) => {
                serializer.serialize_str(&base64_simd::STANDARD.encode_to_string(bytes))
            }
            Value::EnumNumber(number) => match kind.as_enum() {
                Some(symbols) if symbols.full_name() == well_known::NULL_VALUE => {
                    serializer.serialize_none()
                }
                symbols => match symbols.and_then(|symbols| symbols.get_value(*number)) {
                    Some(symbol) => serializer.serialize_str(symbol.name()),
                    None => serializer.serialize_i32(*number),
                },
            },
            Value::Message(message) => Message(message, mapping).serialize(serializer),
            Value::List(items) => {
                serializer.collect_seq(items.iter().map(|it| Field(it, kind, mapping)))
            }
            Value::Map(entries) => {
                let kind =
                    kind.as_message().map_or(kind.clone(), |it| it.map_entry_value_field().kind());
                let mut entries = Vec::from_iter(entries);
                entries.sort_by_key(|(key, _)| *key);
                serializer.collect_map(
                    entries.iter().map(|(key, it)| (key_text(key), Field(it, &kind, mapping))),
                )
            }
        }
    }
}

fn word_for(not_finite: f64) -> &'static str {
    match not_finite {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

fn key_text(key: &MapKey) -> String {
    match key {
        MapKey::Bool(flag) => flag.to_string(),
        MapKey::I32(number) => number.to_string(),
        MapKey::I64(number) => number.to_string(),
        MapKey::U32(number) => number.to_string(),
        MapKey::U64(number) => number.to_string(),
        MapKey::String(text) => text.clone(),
    }
}
