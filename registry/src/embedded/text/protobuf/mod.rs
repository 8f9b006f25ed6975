//! A Protobuf schema as text, and as a descriptor.

mod map_entries;
mod options;
mod printer;

use kafka_contracts_serdes::{
    Contract, Format, Result,
    internal::schema::{Schema, declared_name},
};
use prost::Message;
use prost_reflect::{DynamicMessage, ReflectMessage, Value};

use self::map_entries::Implied;
use super::{Dependencies, parse};
use crate::embedded::code::Code;

/// A Protobuf schema as a `FileDescriptorProto` in base64.
pub(crate) fn descriptor(contract: &Contract, dependencies: &Dependencies) -> Result<String> {
    let schema = parse(contract, dependencies)?;
    let Some(file) = schema.protobuf_file() else {
        return Ok(contract.schema.clone());
    };
    // Decoded dynamically, as `prost_types` would drop the options that hold tags.
    let layout = file.file_descriptor_proto().descriptor();
    let mut proto = DynamicMessage::decode(layout, file.encode_to_vec().as_slice())
        .map_err(|cause| Code::InvalidSchema.error(format!("invalid schema: {cause}")))?;
    proto.clear_field_by_name("source_code_info");
    Implied::new(&schema, is_text(contract)).move_last(
        &mut proto,
        "message_type",
        &mut file.messages(),
    );
    if schema.is_repaired() {
        restore_names(&mut proto);
    }
    Ok(base64_simd::STANDARD.encode_to_string(proto.encode_to_vec()))
}

/// Gives the fields that a repair has renamed, anywhere in a descriptor, their declared names.
fn restore_names(element: &mut DynamicMessage) {
    for (field, value) in element.fields_mut() {
        match (field.name(), value) {
            ("name", Value::String(name)) => *name = declared_name(name).to_owned(),
            (_, Value::List(items)) => {
                items.iter_mut().filter_map(Value::as_message_mut).for_each(restore_names)
            }
            _ => {}
        }
    }
}

/// The printed text is used only if it parses back to the same thing.
pub(super) fn print(
    contract: &Contract,
    dependencies: &Dependencies,
    schema: &Schema,
    normalize: bool,
) -> Result<String> {
    let print = |schema: &Schema, is_text| {
        printer::print(schema.protobuf_file()?, &Implied::new(schema, is_text), normalize)
    };
    let faithful = |text: &String| {
        let again = parse(&Contract::new(Format::Protobuf, text), dependencies).ok();
        again.and_then(|schema| print(&schema, true)).as_ref() == Some(text)
    };
    match print(schema, is_text(contract)).filter(faithful) {
        Some(text) => Ok(text),
        None if is_text(contract) => Ok(contract.schema.clone()),
        None => Err(Code::InvalidSchema.error(
            "the descriptor cannot be stored as text without loss: \
             import the files that declare its options, or send it as text",
        )),
    }
}

fn is_text(contract: &Contract) -> bool {
    base64_simd::forgiving_decode_to_vec(contract.schema.as_bytes()).is_err()
}
