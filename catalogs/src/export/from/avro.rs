//! Avro, with bare unions, bytes in base64, and decimals and UUIDs as strings.

use kafka_contracts_serdes::internal::{
    Logical,
    shape::{Kind, Node, NodeId, Shape},
};
use serde_json::{Value as Json, json};

use super::{
    Bundle, Types, described, note_checks,
    scalars::{base64, scalar, symbols, text},
};

const BASE64_DIGIT: &str = "[A-Za-z0-9+/]";

pub fn avro(shape: &Shape, root: NodeId, bundle: &mut Bundle) -> Json {
    let mut types = Types::new(shape, bundle);
    let root = use_of(&mut types, root, "");
    types.define_all(definition);
    root
}

fn use_of(types: &mut Types<'_>, id: NodeId, path: &str) -> Json {
    let node = &types.shape[id];
    if node.kind.name().is_some() {
        return types.named(id, path);
    }
    note_checks(types.bundle, &node.checks, path);
    described(definition(types, id, path), &node.doc)
}

fn definition(types: &mut Types<'_>, id: NodeId, path: &str) -> Json {
    let node = &types.shape[id];
    match &node.kind {
        Kind::Record(record) => types
            .object(record, path, |types, at, path| use_of(types, record.fields[at].node, path)),
        Kind::Array(item) => {
            json!({"type": "array", "items": use_of(types, *item, &format!("{path}[]"))})
        }
        Kind::Map { value, .. } => {
            let values = use_of(types, *value, &format!("{path}.*"));
            json!({"type": "object", "additionalProperties": values})
        }
        Kind::Union(branches) if branches.is_empty() => json!({"not": {}}),
        Kind::Union(branches) => {
            let branches: Vec<_> = branches.iter().map(|&it| use_of(types, it, path)).collect();
            json!({"anyOf": branches})
        }
        Kind::Enum(declared) if declared.symbols.is_empty() => json!({"not": {}}),
        Kind::Enum(declared) => symbols(declared),
        Kind::Bytes | Kind::Fixed { .. } => bytes(node),
        other => scalar(other),
    }
}

fn bytes(node: &Node) -> Json {
    match (node.logical, &node.kind) {
        (Some(Logical::Decimal { precision, scale }), _) => {
            let whole = match precision.saturating_sub(scale) {
                0 => "0".to_owned(),
                digits => format!("[0-9]{{1,{digits}}}"),
            };
            let fraction = if scale == 0 { "0+".into() } else { format!("[0-9]{{1,{scale}}}0*") };
            text(&format!(r"-?{whole}(?:\.{fraction})?"))
        }
        (Some(Logical::Uuid), _) => text("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
        (_, Kind::Fixed { size, .. }) => {
            let (digits, padding) = (size.saturating_mul(4).div_ceil(3), ["", "(?:==)?", "=?"]);
            text(&format!("{BASE64_DIGIT}{{{digits}}}{}", padding[size % 3]))
        }
        _ => base64(BASE64_DIGIT),
    }
}
