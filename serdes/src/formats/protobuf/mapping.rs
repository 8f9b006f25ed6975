//! Protobuf's standard JSON mapping, by way of `prost-reflect`.

use prost::Message;
use prost_reflect::{
    Cardinality, DeserializeOptions, DynamicMessage, FieldDescriptor, ReflectMessage,
    SerializeOptions, Value,
};
use serde::{Serialize, Serializer};

use super::{negative_zero, reflect::reflect};
use crate::{
    ErrorKind, Format, Result,
    error::unfit,
    record::{Cell, Names, Release, Tape, capture},
    schema::protobuf::ProtobufSchema,
    shape::{NodeId, Shape},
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
    (schema, shape, node): (&ProtobufSchema, &Shape, NodeId),
    cell: &Cell<'_>,
    ignores_unknown_fields: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    let untyped = Shape::new(Format::Json);
    let json = Release::new(tape, &untyped, cell, NodeId::UNTYPED);
    let declared = &schema.layout(node)?.descriptor;
    let keeps_zeros = negative_zero::may_be_on(tape, &untyped);
    let descriptor = if keeps_zeros { schema.keeping_zeros(declared) } else { declared.clone() };
    let options = DeserializeOptions::new().deny_unknown_fields(!ignores_unknown_fields);
    let message = DynamicMessage::deserialize_with_options(descriptor, json, &options).map_err(
        // The type that refuses the value is the contract's here, and not the program's.
        |error| match error.0.kind() {
            ErrorKind::TypeMismatch => error.0.with_kind(ErrorKind::InvalidValue),
            _ => error.0,
        },
    )?;
    check_required(&message)?;
    if !keeps_zeros {
        message.encode_raw(out);
        return Ok(());
    }
    // That has kept the positive zeros too, and a pass through the codec drops them.
    let payload = message.encode_to_vec();
    let mut typed = Tape { limits: tape.limits, ..Tape::default() };
    let root = super::decode(&mut typed, schema, shape, node, &payload)?;
    super::encode(&typed, schema, &root, out)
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
    (schema, shape): (&ProtobufSchema, &Shape),
    root: &Cell<'_>,
    mapping: Mapping,
) -> Result<Cell<'a>> {
    struct Mapped(DynamicMessage, SerializeOptions);
    impl Serialize for Mapped {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.0.serialize_with_options(serializer, &self.1)
        }
    }

    // The other mappings give every field without presence, whatever its value.
    let keeps_zeros =
        matches!(mapping, Mapping::PlainJson) && negative_zero::may_be_on(tape, shape);
    let message = reflect(tape, schema, root, keeps_zeros)?;
    let options = SerializeOptions::new()
        .use_proto_field_name(!matches!(mapping, Mapping::JsonForm))
        .skip_default_fields(matches!(mapping, Mapping::PlainJson))
        .stringify_64_bit_integers(!matches!(mapping, Mapping::Native));
    capture(tape, &Mapped(message, options), Names::AsJson, 0)
}
