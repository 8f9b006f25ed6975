//! The text under which a schema is stored and served, so that layout makes no new version.

mod avro;
mod json;
mod map_entries;
mod proto_options;
mod protobuf;

use kafka_contracts_serdes::{
    Contract, Format, Limits, Result, schema::Schema, support::with_deep_stack,
};
use prost::Message;
use prost_reflect::{DynamicMessage, FileDescriptor, ReflectMessage};

use self::{json::Json, map_entries::Implied};
use super::code::Code;

/// The contracts that one refers to, by name, dependencies first.
pub(crate) type Dependencies = Vec<(String, Contract)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Stored,
    /// Also free of the order of keys, fields and imports.
    Normalized,
    /// With the Avro types of its references written in.
    Resolved,
}

/// The schema's text, free of layout and of any order that means nothing.
pub fn normalized_schema(contract: &Contract, dependencies: &Dependencies) -> Result<String> {
    print(contract, dependencies, Style::Normalized)
}

pub(crate) fn print(
    contract: &Contract,
    dependencies: &Dependencies,
    style: Style,
) -> Result<String> {
    let schema = parse(contract, dependencies)?;
    let size = dependencies.iter().map(|(_, used)| used.schema.len()).sum::<usize>();
    with_deep_stack(size + contract.schema.len(), || {
        if let Some(file) = schema.protobuf_file() {
            return print_protobuf(contract, dependencies, file, style == Style::Normalized);
        }
        if contract.format == Format::Avro {
            return avro::print(&contract.schema, dependencies, style);
        }
        let mut json = Json::parse(&contract.schema)?;
        if style == Style::Normalized {
            json.sort_keys();
        }
        Ok(json.to_string())
    })
}

/// An Avro schema with the types of its references written in.
pub fn resolved_schema(contract: &Contract, dependencies: &Dependencies) -> Result<String> {
    print(contract, dependencies, Style::Resolved)
}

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
    Implied::new(file, is_text(contract)).move_last(
        &mut proto,
        "message_type",
        &mut file.messages(),
    );
    Ok(base64_simd::STANDARD.encode_to_string(proto.encode_to_vec()))
}

pub(super) fn parse(contract: &Contract, dependencies: &Dependencies) -> Result<Schema> {
    let limits = Limits::default();
    if contract.schema.len() > limits.schema_bytes {
        let message = format!("the schema is larger than {} bytes", limits.schema_bytes);
        return Err(Code::SchemaTooLarge.error(message));
    }
    Schema::parse(contract, dependencies, &limits)
        .map_err(|cause| Code::InvalidSchema.error(format!("invalid schema: {cause}")))
}

pub(super) fn top_level_fields(schema: &Schema) -> Vec<String> {
    if let Some(file) = schema.protobuf_file() {
        let messages = &file.file_descriptor_proto().message_type;
        return messages.iter().flat_map(|m| &m.field).map(|field| field.name().into()).collect();
    }
    let fields = schema.shape.record(schema.root).into_iter().flat_map(|record| &record.fields);
    fields.map(|field| field.name.to_string()).collect()
}

/// The printed text is used only if it parses back to the same thing.
fn print_protobuf(
    contract: &Contract,
    dependencies: &Dependencies,
    file: &FileDescriptor,
    normalize: bool,
) -> Result<String> {
    let print = |file: &FileDescriptor, is_text| {
        protobuf::print(file, &Implied::new(file, is_text), normalize)
    };
    let faithful = |text: &String| {
        let again = parse(&Contract::new(Format::Protobuf, text), dependencies).ok();
        again.and_then(|schema| print(schema.protobuf_file()?, true)).as_ref() == Some(text)
    };
    match print(file, is_text(contract)).filter(faithful) {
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
