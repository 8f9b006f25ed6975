//! Keeps `-0.0` in a proto3 `float` or `double`. It is not the default and belongs on the wire, but
//! `prost-reflect` compares it equal to `0.0` and leaves it out. A record that has one is therefore
//! mapped with a copy of the descriptors in which those fields have presence.

use prost_reflect::{DescriptorPool, MessageDescriptor};
use prost_types::{
    DescriptorProto,
    field_descriptor_proto::{Label, Type},
};

use crate::{
    record::{Slot, Tape},
    schema::protobuf::{ANY, ProtobufSchema},
    shape::Shape,
};

/// Whether any value on the tape may be a negative zero, or hide one in an `Any`.
pub(super) fn may_be_on(tape: &Tape<'_>, shape: &Shape) -> bool {
    let is_it = |number: f64| number == 0.0 && number.is_sign_negative();
    tape.cells.iter().any(|cell| match cell.slot {
        Slot::Float(number) => is_it(number.into()),
        Slot::Double(number) => is_it(number),
        Slot::Record(_) => shape[cell.node].kind.label() == ANY,
        _ => false,
    })
}

impl ProtobufSchema {
    /// The copy of `message` whose floating-point fields have presence.
    pub(super) fn keeping_zeros(&self, message: &MessageDescriptor) -> MessageDescriptor {
        let pool = self.pool_keeping_zeros.get_or_init(|| {
            let mut files: Vec<_> =
                self.file.parent_pool().file_descriptor_protos().cloned().collect();
            files.iter_mut().flat_map(|file| &mut file.message_type).for_each(add_presence);
            DescriptorPool::from_file_descriptor_set(prost_types::FileDescriptorSet { file: files })
                .unwrap_or_default()
        });
        pool.get_message_by_name(message.full_name()).unwrap_or_else(|| message.clone())
    }
}

fn add_presence(message: &mut DescriptorProto) {
    for field in &mut message.field {
        if matches!(field.r#type(), Type::Float | Type::Double) && field.label() == Label::Optional
        {
            field.proto3_optional = Some(true);
        }
    }
    message.nested_type.iter_mut().for_each(add_presence);
}
