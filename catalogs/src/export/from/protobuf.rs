//! Protobuf's standard JSON mapping, with the `.proto` field names.

use kafka_contracts_serdes::internal::schema::declared_name;
use kafka_contracts_serdes::internal::{
    schema::Schema,
    shape::{Kind, NodeId, Record},
};
use prost_reflect::MessageDescriptor;
use serde_json::{Value as Json, json};

use super::{
    Bundle, Types,
    scalars::{base64, scalar, symbols, text},
};

pub fn protobuf(schema: &Schema, root: NodeId, bundle: &mut Bundle) -> Json {
    let mut types = Types::new(&schema.shape, bundle);
    let root = types.named(root, "");
    types.define_all(|types, id, path| match &schema.shape[id].kind {
        Kind::Record(record) => {
            let pool = schema.protobuf_file().map(|file| file.parent_pool());
            let descriptor = pool.and_then(|pool| pool.get_message_by_name(&record.name.full));
            well_known(types, record, path)
                .unwrap_or_else(|| message(types, record, descriptor, path))
        }
        Kind::Enum(it) if it.name.full == "google.protobuf.NullValue" => scalar(&Kind::Null),
        Kind::Enum(declared) => symbols(declared),
        other => scalar(other),
    });
    root
}

fn message(
    types: &mut Types<'_>,
    record: &Record,
    descriptor: Option<MessageDescriptor>,
    path: &str,
) -> Json {
    let mut object = types.object(record, path, |types, position, path| {
        let field = &record.fields[position];
        let schema = use_of(types, field.node, path);
        // The mapping reads null as an unset field.
        if field.required { schema } else { json!({"anyOf": [schema, {"type": "null"}]}) }
    });
    let oneofs = descriptor.iter().flat_map(MessageDescriptor::oneofs);
    let exclusions: Vec<_> = (oneofs.filter(|oneof| oneof.fields().len() > 1))
        .map(|oneof| {
            at_most_one_of(oneof.fields().map(|field| declared_name(field.name()).to_owned()))
        })
        .collect();
    if !exclusions.is_empty() {
        object["allOf"] = exclusions.into();
    }
    object
}

fn at_most_one_of(members: impl Iterator<Item = String>) -> Json {
    let is_set = |name: String| json!({"required": [name], "properties": {&name: {"not": {"type": "null"}}}});
    let mut choices: Vec<_> = members.map(is_set).collect();
    choices.push(json!({"not": {"anyOf": choices}}));
    json!({"oneOf": choices})
}

fn use_of(types: &mut Types<'_>, id: NodeId, path: &str) -> Json {
    match &types.shape[id].kind {
        Kind::Record(_) | Kind::Enum(_) => types.named(id, path),
        Kind::Array(item) => {
            json!({"type": "array", "items": use_of(types, *item, &format!("{path}[]"))})
        }
        Kind::Map { key, value } => {
            let values = use_of(types, *value, &format!("{path}.*"));
            match as_text(&types.shape[*key].kind) {
                None => json!({"type": "object", "additionalProperties": values}),
                Some(keys) => json!({
                    "type": "object",
                    "patternProperties": {format!("^{keys}$"): values},
                    "additionalProperties": false,
                }),
            }
        }
        kind @ (Kind::Long | Kind::ULong) => {
            json!({"anyOf": [scalar(kind), text(as_text(kind).unwrap_or_default())]})
        }
        Kind::Bytes => base64("[A-Za-z0-9+/_-]"),
        other => scalar(other),
    }
}

/// The pattern of a value that the mapping puts in a string: a map's key, or a 64-bit integer.
fn as_text(kind: &Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Bool => "(?:true|false)",
        Kind::Int => "-?[0-9]{1,10}",
        Kind::UInt => "[0-9]{1,10}",
        Kind::Long => "-?[0-9]{1,19}",
        Kind::ULong => "[0-9]{1,20}",
        _ => return None,
    })
}

fn well_known(types: &mut Types<'_>, record: &Record, path: &str) -> Option<Json> {
    Some(match record.name.full.strip_prefix("google.protobuf.")? {
        "Timestamp" => json!({"type": "string", "format": "date-time"}),
        "Duration" => text(r"-?[0-9]{1,12}(?:\.[0-9]{1,9})?s"),
        "FieldMask" => json!({"type": "string"}),
        "Struct" => json!({"type": "object"}),
        "ListValue" => json!({"type": "array"}),
        "Value" => json!({}),
        "Any" => {
            let properties = json!({"@type": {"type": "string"}});
            json!({"type": "object", "properties": properties, "required": ["@type"]})
        }
        "BoolValue" | "BytesValue" | "DoubleValue" | "FloatValue" | "Int32Value" | "Int64Value"
        | "StringValue" | "UInt32Value" | "UInt64Value" => {
            use_of(types, record.field("value")?.node, path)
        }
        _ => return None,
    })
}
