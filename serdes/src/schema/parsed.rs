//! A contract's schema with its references resolved.

use serde::Deserialize;

use super::{
    RustTypes, Subschema, avro, json::JsonSchema, protobuf::ProtobufSchema, repeated_keys,
};
use crate::{
    Contract, Format, Limits, Result,
    error::invalid,
    shape::{NodeId, Shape},
};

/// A schema that is ready for use.
pub struct Schema {
    /// Its types.
    pub shape: Shape,
    /// The top-level type; for Protobuf the first message.
    pub root: NodeId,
    pub(crate) detail: Detail,
    pub(crate) rust_types: RustTypes,
    repeated_key: Option<String>,
}

/// What a format needs beyond the [`Shape`].
pub(crate) enum Detail {
    Avro,
    Protobuf(ProtobufSchema),
    Json(Box<JsonSchema>),
}

impl Schema {
    pub(crate) fn new(shape: Shape, root: NodeId, detail: Detail) -> Self {
        Self { shape, root, detail, rust_types: RustTypes::default(), repeated_key: None }
    }

    /// Parses the schema of `contract`. `references` has everything that it refers to, directly or
    /// not, by reference name, with dependencies before their dependants.
    pub fn parse(
        contract: &Contract,
        references: &[(String, Contract)],
        limits: &Limits,
    ) -> Result<Self> {
        let mut size = 0;
        for (name, part) in references.iter().map(|(n, c)| (n.as_str(), c)).chain([("", contract)])
        {
            if part.schema.len() > limits.schema_bytes {
                return Err(limits.schema_too_large());
            }
            if part.format != contract.format {
                let (found, wanted) = (part.format, contract.format);
                return Err(invalid(format!("the reference `{name}` is {found}, not {wanted}")));
            }
            size += part.schema.len();
        }
        crate::support::with_deep_stack(size, || {
            let schema = match contract.format {
                Format::Avro if !cfg!(feature = "avro") => Err(Format::Avro.disabled()),
                Format::Avro => avro::parse(&contract.schema, references, limits),
                Format::Protobuf => ProtobufSchema::parse(&contract.schema, references, limits),
                Format::Json => JsonSchema::parse(&contract.schema, references, limits),
            }?;
            let parts = references.iter().map(|(_, reference)| reference).chain([contract]);
            Ok(Self { repeated_key: repeated_keys::find(parts), ..schema })
        })
    }

    /// Refuses a schema with tags in which an object has one key twice, since the value that parsers
    /// drop may hold a tag. Parsing lets it pass, so that the records under it can still be read.
    pub fn refuse_repeated_keys(&self) -> Result<()> {
        self.repeated_key.as_ref().map_or(Ok(()), |key| {
            Err(invalid(format!(
                "an object of the schema has the key {key:?} twice, and a tag in the first would be \
                 ignored; keep one of the two"
            )))
        })
    }

    /// Refuses an Avro schema with a name that a registry takes only with `validateNewSchemas` off.
    pub fn refuse_invalid_names(&self) -> Result<()> {
        match self.detail {
            Detail::Avro => avro::refuse_invalid_names(&self.shape),
            _ => Ok(()),
        }
    }

    /// Whether it is a Protobuf schema that `protoc` would refuse, so that
    /// [`protobuf_file`](Self::protobuf_file) is not all that its text says.
    pub fn is_repaired(&self) -> bool {
        matches!(&self.detail, Detail::Protobuf(schema) if schema.is_repaired)
    }

    /// The file of a Protobuf schema.
    #[cfg(feature = "protobuf")]
    pub fn protobuf_file(&self) -> Option<&prost_reflect::FileDescriptor> {
        if let Detail::Protobuf(schema) = &self.detail { Some(&schema.file) } else { None }
    }

    /// The declarations in the text of a Protobuf schema's file or of one that it imports.
    #[cfg(feature = "protobuf")]
    pub fn protobuf_places(&self, file: &str) -> Option<&super::protobuf::Places> {
        if let Detail::Protobuf(schema) = &self.detail { schema.places.get(file) } else { None }
    }

    /// The documents of a JSON Schema with the URIs that `$ref`s know them by; the root is first.
    pub fn json_documents(&self) -> &[(String, serde_json::Value)] {
        if let Detail::Json(schema) = &self.detail { &schema.documents } else { &[] }
    }

    /// The subschemas of a JSON Schema, with the branches that `shape` merges; the root is first.
    pub fn json_subschemas(&self) -> &[Subschema] {
        if let Detail::Json(schema) = &self.detail { &schema.graph.subschemas } else { &[] }
    }

    /// What resolves the `$ref`s of a JSON Schema.
    #[cfg(feature = "json-schema")]
    pub fn json_registry(&self) -> Option<&jsonschema::Registry<'static>> {
        if let Detail::Json(schema) = &self.detail { Some(&schema.registry) } else { None }
    }

    /// The type that records called `name` have: a Protobuf message of this file by its full or
    /// simple name, or the top-level type of another format. Without a name, [`root`](Self::root).
    pub fn message(&self, name: Option<&str>) -> Result<NodeId> {
        match (&self.detail, name) {
            (Detail::Protobuf(schema), name) => schema.message(name),
            _ => Ok(self.root),
        }
    }

    /// The Avro full name, Protobuf full name or JSON Schema title of a type.
    pub fn record_name(&self, node: NodeId) -> Option<&str> {
        match &self.detail {
            Detail::Json(schema) => schema.title.as_deref(),
            _ => self.shape.record(node).map(|record| record.name.full.as_str()),
        }
    }
}

/// Parses a schema that is written in JSON. One level of data takes up to four levels of schema.
pub(crate) fn json_document(text: &str, limits: &Limits) -> Result<serde_json::Value> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth / 4 > limits.depth {
            return Err(limits.too_deep());
        }
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    serde_json::Value::deserialize(&mut parser)
        .and_then(|document| parser.end().map(|()| document))
        .map_err(|cause| invalid(format!("the schema is not JSON: {cause}")))
}
