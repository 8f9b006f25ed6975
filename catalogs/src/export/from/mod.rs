//! Each format to draft 7 of JSON Schema.

mod avro;
mod json_schema;
mod protobuf;
mod scalars;

pub(super) use avro::avro;
pub(super) use json_schema::json_schema;
use kafka_contracts_serdes::internal::shape::{InlineRule, NodeId, Record, Shape};
pub(super) use protobuf::protobuf;
use serde_json::{Map, Value as Json, json};

use super::{Unenforced, schema::Bundle};

/// The walk over an exact [`Shape`] that Avro and Protobuf share. Named types wait in a queue, so
/// a long chain of them costs no stack.
struct Types<'a> {
    shape: &'a Shape,
    bundle: &'a mut Bundle,
    definitions: std::collections::HashMap<NodeId, usize>,
    waiting: std::collections::VecDeque<(usize, NodeId)>,
}

impl<'a> Types<'a> {
    fn new(shape: &'a Shape, bundle: &'a mut Bundle) -> Self {
        Self { shape, bundle, definitions: Default::default(), waiting: Default::default() }
    }

    /// A reference to the named type `id`.
    fn named(&mut self, id: NodeId, path: &str) -> Json {
        let index = *self.definitions.entry(id).or_insert_with(|| {
            let index = self.bundle.declare(self.shape[id].kind.label(), path);
            self.waiting.push_back((index, id));
            index
        });
        Bundle::reference(index)
    }

    /// Defines every named type that has been referred to, and those that they refer to.
    fn define_all(&mut self, define: impl Fn(&mut Self, NodeId, &str) -> Json) {
        while let Some((index, id)) = self.waiting.pop_front() {
            let path = self.bundle.definitions[index].path.clone();
            note_checks(self.bundle, &self.shape[id].checks, &path);
            let schema = described(define(self, id, &path), &self.shape[id].doc);
            self.bundle.definitions[index].schema = schema;
        }
    }

    /// An object with the fields of `record` and no others.
    fn object(
        &mut self,
        record: &Record,
        path: &str,
        mut field_type: impl FnMut(&mut Self, usize, &str) -> Json,
    ) -> Json {
        let mut properties = Map::new();
        for (position, field) in record.fields.iter().enumerate() {
            let path = format!("{path}.{}", field.name);
            note_checks(self.bundle, &field.checks, &path);
            let schema = described(field_type(self, position, &path), &field.doc);
            properties.insert(field.name.clone(), schema);
        }
        let mut object = json!({"type": "object", "properties": properties});
        let required = record.fields.iter().filter(|field| field.required);
        let required: Vec<_> = required.map(|field| field.name.as_str()).collect();
        if !required.is_empty() {
            object["required"] = required.into();
        }
        object["additionalProperties"] = false.into();
        object
    }
}

fn described(mut schema: Json, doc: &Option<String>) -> Json {
    if let (Some(members), Some(doc)) = (schema.as_object_mut(), doc) {
        members.insert("description".into(), doc.as_str().into());
    }
    schema
}

fn note_checks(bundle: &mut Bundle, checks: &[InlineRule], path: &str) {
    bundle.unenforced.extend(checks.iter().map(|check| {
        Unenforced::of_rule(check.name(), path, "the inline condition is not checked")
    }));
}
