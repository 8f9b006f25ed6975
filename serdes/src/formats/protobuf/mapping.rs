//! Protobuf's standard JSON mapping, by way of `prost-reflect`.

use prost::Message;
use prost_reflect::{
    Cardinality, DeserializeOptions, DynamicMessage, FieldDescriptor, MessageDescriptor,
    ReflectMessage, SerializeOptions, Value,
};
use serde::{Serialize, Serializer};

use super::{ProtobufSchema, reflect::reflect};
use crate::{
    Format, Result,
    formats::unfit,
    record::{Cell, Names, Release, Tape, capture},
    schema::{NodeId, Shape},
};

/// The options of the mapping that suit where the value goes.
#[derive(Clone, Copy)]
pub(crate) enum Mapping {
    /// `.proto` names; defaults are left out.
    PlainJson,
    /// What Java gives to migrations: lowerCamelCase names, with the defaults.
    JsonForm,
    /// For Rust types: `.proto` names, with the defaults, and 64-bit integers as numbers.
    Native,
}

/// Appends the message that the untyped `cell` describes.
pub(crate) fn from_untyped(
    tape: &Tape<'_>,
    descriptor: &MessageDescriptor,
    cell: &Cell<'_>,
    ignores_unknown_fields: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    let shape = Shape::new(Format::Json);
    let json = Release::new(tape, &shape, cell, NodeId::UNTYPED);
    let options = DeserializeOptions::new().deny_unknown_fields(!ignores_unknown_fields);
    let message = DynamicMessage::deserialize_with_options(descriptor.clone(), json, &options)
        .map_err(|error| error.0)?;
    check_required(&message)?;
    message.encode_raw(out);
    Ok(())
}

/// Java's parser refuses a message that lacks a proto2 `required` field.
fn check_required(message: &DynamicMessage) -> Result<()> {
    fn inside(value: &Value) -> Result<()> {
        match value {
            Value::Message(message) => check_required(message),
            Value::List(items) => (items.iter().enumerate())
                .try_for_each(|(index, item)| inside(item).map_err(|error| error.in_item(index))),
            Value::Map(entries) => entries.values().try_for_each(inside),
            _ => Ok(()),
        }
    }
    let is_missing = |field: &FieldDescriptor| {
        field.cardinality() == Cardinality::Required && !message.has_field(field)
    };
    if let Some(field) = message.descriptor().fields().find(is_missing) {
        return Err(unfit("the field is required").in_field(field.name()));
    }
    (message.fields())
        .try_for_each(|(field, value)| inside(value).map_err(|error| error.in_field(field.name())))
}

pub(crate) fn to_untyped<'a>(
    tape: &mut Tape<'a>,
    schema: &ProtobufSchema,
    root: &Cell<'_>,
    mapping: Mapping,
) -> Result<Cell<'a>> {
    struct Mapped(DynamicMessage, SerializeOptions);
    impl Serialize for Mapped {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.0.serialize_with_options(serializer, &self.1)
        }
    }

    let message = reflect(tape, schema, root)?;
    let options = SerializeOptions::new()
        .use_proto_field_name(!matches!(mapping, Mapping::JsonForm))
        .skip_default_fields(matches!(mapping, Mapping::PlainJson))
        .stringify_64_bit_integers(!matches!(mapping, Mapping::Native));
    capture(tape, &Mapped(message, options), Names::AsJson, 0)
}
