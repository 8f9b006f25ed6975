//! A Protobuf message to untyped values in the standard JSON mapping, by way of `prost-reflect`.

use prost_reflect::{DynamicMessage, SerializeOptions};
use serde::{Serialize, Serializer};

use super::{Mapping, negative_zero, reflect::reflect};
use crate::{
    Result,
    record::{Cell, Names, Tape, to_tape},
    schema::protobuf::ProtobufSchema,
    shape::Shape,
};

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
    to_tape(tape, &Mapped(message, options), Names::AsJson, 0)
}
