//! The text under which a schema is stored and served, so that layout makes no new version.

mod avro;
mod json;
#[cfg(feature = "protobuf")]
mod protobuf;

use self::json::Json;
#[cfg(feature = "protobuf")]
pub(crate) use self::protobuf::descriptor;
use super::code::Code;
use kafka_contracts_serdes::{
    Contract, Error, Format, Limits, Result,
    internal::{schema::Schema, support::with_deep_stack},
};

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
    print_parsed(contract, dependencies, &parse(contract, dependencies)?, style)
}

pub(super) fn print_parsed(
    contract: &Contract,
    dependencies: &Dependencies,
    schema: &Schema,
    style: Style,
) -> Result<String> {
    let size = dependencies.iter().map(|(_, used)| used.schema.len()).sum::<usize>();
    with_deep_stack(size + contract.schema.len(), || {
        // Printing it would lose what the repair left out.
        if schema.is_repaired() {
            return Ok(contract.schema.clone());
        }
        #[cfg(feature = "protobuf")]
        if contract.format == Format::Protobuf {
            return protobuf::print(contract, dependencies, schema, style == Style::Normalized);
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

/// Only a Protobuf schema has a descriptor.
#[cfg(not(feature = "protobuf"))]
pub(crate) fn descriptor(contract: &Contract, _: &Dependencies) -> Result<String> {
    Ok(contract.schema.clone())
}

pub(super) fn parse(contract: &Contract, dependencies: &Dependencies) -> Result<Schema> {
    let limits = Limits::default();
    if contract.schema.len() > limits.schema_bytes {
        let message = format!("the schema is larger than {} bytes", limits.schema_bytes);
        return Err(Code::SchemaTooLarge.error(message));
    }
    Schema::parse(contract, dependencies, &limits).map_err(invalid_schema)
}

pub(super) fn invalid_schema(cause: Error) -> Error {
    Code::InvalidSchema.error(format!("invalid schema: {cause}"))
}

pub(super) fn top_level_fields(schema: &Schema) -> Vec<String> {
    #[cfg(feature = "protobuf")]
    if let Some(file) = schema.protobuf_file() {
        let messages = &file.file_descriptor_proto().message_type;
        return messages.iter().flat_map(|m| &m.field).map(|field| field.name().into()).collect();
    }
    let fields = schema.shape.record(schema.root).into_iter().flat_map(|record| &record.fields);
    fields.map(|field| field.name.to_string()).collect()
}
