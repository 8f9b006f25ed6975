//! The fields of a schema as ODCS properties.

use kafka_contracts_serdes::{
    Format, Result,
    internal::{
        Logical,
        schema::Schema,
        shape::{Kind, NodeId},
    },
    service_levels::ServiceLevels,
};
use serde_json::{Value as Json, json};

use super::{Notes, shared_options};
use crate::{
    ContractFile,
    listing::{ListedField, list_fields, roots, type_name},
    wording::listed,
};

/// JSON Schema keywords that are carried over as something else, or that constrain nothing.
const ACCOUNTED_FOR: &[&str] = &[
    "type",
    "properties",
    "items",
    "required",
    "enum",
    "description",
    "title",
    "default",
    "$ref",
    "$schema",
    "$id",
    "$defs",
    "definitions",
    "$comment",
    "confluent:tags",
    "confluent:rules",
];

pub(super) fn properties(file: &ContractFile, notes: &mut Notes) -> Result<Vec<Json>> {
    let schema = file.schema()?;
    let places = list_fields(file)?;
    let mut children = vec![Vec::new(); places.len()];
    let mut top = Vec::new();
    for (at, place) in places.iter().enumerate() {
        place.parent.map_or(&mut top, |parent| &mut children[parent]).push(at);
    }
    let roots = roots(schema);
    for name in roots.iter().skip(1).filter_map(|root| schema.record_name(*root)) {
        notes.add(name, "only the first message that no other uses is exported");
    }
    let root = schema.shape.unless_null(roots.first().copied().unwrap_or(schema.root));
    let Some(record) = schema.shape.record(root) else {
        notes.add("schema", "its top level is not one record, so it has no properties");
        return Ok(Vec::new());
    };
    top.retain(|at| schema.shape.format != Format::Protobuf || places[*at].via == record.name.full);
    let levels = ServiceLevels::of(&file.contract)?;
    let mut writer = Writer { schema, places: &places, children: &children, levels, notes };
    let source = writer.resolved(schema.json_documents().first().map(|(_, root)| root));
    writer.note_keywords("schema", source, &[]);
    Ok(writer.members(&top, source))
}

struct Writer<'a> {
    schema: &'a Schema,
    places: &'a [ListedField<'a>],
    children: &'a [Vec<usize>],
    levels: Option<ServiceLevels>,
    notes: &'a mut Notes,
}

impl<'a> Writer<'a> {
    /// `source` is the JSON Schema of their object, which has the constraints.
    fn members(&mut self, positions: &[usize], source: Option<&'a Json>) -> Vec<Json> {
        let mut members = Vec::new();
        for &at in positions {
            let place = &self.places[at];
            let Some(field) = place.field else {
                self.notes.add(&place.path, "ODCS cannot describe undeclared properties");
                continue;
            };
            let shape = &self.schema.shape;
            let is_optional = match &field.protobuf {
                Some(protobuf) => protobuf.has_presence && !field.required,
                None => shape.format == Format::Json && !field.required,
            };
            let is_nullable = shape.null_branch(field.node).is_some();
            let mut member = json!({"name": field.name});
            let source = source.and_then(|object| object["properties"].get(&field.name));
            self.describe(at, field.node, source, 0, &mut member);
            member["required"] = (!is_optional && !is_nullable).into();
            field.doc.iter().for_each(|doc| member["description"] = doc.as_str().into());
            if !place.tags.is_empty() {
                member["tags"] = json!(place.tags);
            }
            let rates = self.levels.iter().flat_map(|levels| &levels.null_rates);
            for (_, rate) in rates.filter(|(path, _)| *path == place.field_path(self.places)) {
                let percent = percent(*rate);
                let check = json!({"metric": "nullValues", "mustBeLessOrEqualTo": percent, "unit": "percent"});
                add_check(&mut member, check);
            }
            if field.default.as_ref().is_some_and(|it| *it != kafka_contracts_serdes::Value::Null) {
                self.notes.add(&place.path, "ODCS has no default values");
            }
            if !field.checks.is_empty() {
                self.notes.add(&place.path, "ODCS has no inline rules");
            }
            members.push(member);
        }
        members
    }

    fn describe(
        &mut self,
        at: usize,
        node: NodeId,
        source: Option<&'a Json>,
        depth: usize,
        out: &mut Json,
    ) {
        let (shape, path, source) =
            (&self.schema.shape, &self.places[at].path, self.resolved(source));
        let node = match shape.branches(&node) {
            [only] => shape.unless_null(*only),
            _ => shape.unless_null(node),
        };
        let (logical, format) = match (&shape[node].kind, shape[node].logical) {
            (_, Some(Logical::Decimal { .. })) => ("number", None),
            (_, Some(Logical::Uuid)) => ("string", Some("uuid")),
            (_, Some(Logical::Date)) => ("date", None),
            (_, Some(Logical::Time(_))) => ("time", None),
            (_, Some(_)) => ("timestamp", None),
            (Kind::Bool, _) => ("boolean", None),
            (Kind::Int, _) => ("integer", Some("i32")),
            (Kind::Long, _) => ("integer", Some("i64")),
            (Kind::UInt, _) => ("integer", Some("u32")),
            (Kind::ULong, _) => ("integer", Some("u64")),
            (Kind::Float, _) => ("number", Some("f32")),
            (Kind::Double, _) => ("number", Some("f64")),
            (Kind::String | Kind::Enum(_), _) => ("string", None),
            (Kind::Bytes | Kind::Fixed { .. }, _) => ("string", Some("binary")),
            (Kind::Array(_), _) => ("array", None),
            (Kind::Record(it), _) if it.name.full == "google.protobuf.Timestamp" => {
                ("timestamp", None)
            }
            (Kind::Record(_) | Kind::Map { .. }, _) => ("object", None),
            (Kind::Union(_) | Kind::Any | Kind::Null, _) => ("", None),
        };
        if !logical.is_empty() {
            out["logicalType"] = logical.into();
        }
        out["physicalType"] = type_name(shape, node).into();
        format.into_iter().for_each(|format| out["logicalTypeOptions"]["format"] = format.into());
        for key in shared_options(logical) {
            // Draft 4 has a boolean where ODCS has the bound itself.
            match source.and_then(|source| source.get(key)) {
                Some(Json::Bool(_)) if key.starts_with("exclusive") => {
                    self.notes.add(path, format!("ODCS has no boolean `{key}`"));
                }
                Some(value) => out["logicalTypeOptions"][key] = value.clone(),
                None => {}
            }
        }
        self.note_keywords(path, source, shared_options(logical));

        let mut values = source.and_then(|source| source.get("enum")).cloned();
        match &shape[node].kind {
            Kind::Enum(found) => values = Some(found.symbols.iter().map(|it| &*it.0).collect()),
            Kind::Array(item) if depth < 32 => {
                let mut items = json!({});
                let source = source.and_then(|source| source.get("items"));
                self.describe(at, *item, source, depth + 1, &mut items);
                out["items"] = items;
            }
            Kind::Record(record) if logical == "object" => match &self.children[at][..] {
                [] if record.fields.is_empty() => {}
                [] => self.notes.add(path, "ODCS cannot repeat a type inside itself"),
                children => out["properties"] = self.members(children, source).into(),
            },
            Kind::Array(_) => self.notes.add(path, "ODCS cannot repeat a type inside itself"),
            Kind::Map { .. } => {
                self.notes.add(path, "ODCS has no maps; it is an object without properties")
            }
            Kind::Union(_) => self.notes.add(path, "ODCS has no unions; it has no logical type"),
            _ => {}
        }
        if let Some(values) = values {
            let arguments = json!({"validValues": values});
            add_check(out, json!({"metric": "invalidValues", "arguments": arguments, "mustBe": 0}));
        }
    }

    /// Follows a `$ref` within the document, if that is all there is to follow.
    fn resolved(&self, mut source: Option<&'a Json>) -> Option<&'a Json> {
        let (_, root) = self.schema.json_documents().first()?;
        for _ in 0..32 {
            let pointer = source?.get("$ref").and_then(|it| it.as_str()?.strip_prefix('#'));
            match pointer.and_then(|pointer| root.pointer(pointer)) {
                Some(target) => source = Some(target),
                None => break,
            }
        }
        source
    }

    fn note_keywords(&mut self, path: &str, source: Option<&Json>, carried: &[&str]) {
        let keywords = source.and_then(Json::as_object).into_iter().flat_map(|it| it.keys());
        let is_lost =
            |key: &&String| !ACCOUNTED_FOR.contains(&&***key) && !carried.contains(&&***key);
        let lost = listed(keywords.filter(is_lost));
        if !lost.is_empty() {
            self.notes.add(path, format!("ODCS has no {lost}"));
        }
        if source.is_some_and(|source| source.get("$ref").is_some()) {
            self.notes.add(path, "the constraints behind its `$ref` are not followed");
        }
    }
}

/// A share in percent, without the noise of binary fractions.
pub(super) fn percent(rate: f64) -> f64 {
    (rate * 1e8).round() / 1e6
}

pub(super) fn add_check(member: &mut Json, check: Json) {
    match &mut member["quality"] {
        Json::Array(checks) => checks.push(check),
        absent => *absent = json!([check]),
    }
}
