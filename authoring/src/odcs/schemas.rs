//! ODCS properties as a JSON Schema or an Avro schema.

use serde_json::{Value as Json, json};

use super::{Notes, columns::Column, shared_options};
use crate::wording::{TypeNames, is_identifier};

pub(super) fn json_schema(object: &Column, notes: &mut Notes) -> Json {
    let mut schema =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": object.name});
    if let (Some(all), Json::Object(rest)) =
        (schema.as_object_mut(), json_type(object, false, notes))
    {
        all.extend(rest);
    }
    schema
}

fn json_type(column: &Column, nullable: bool, notes: &mut Notes) -> Json {
    let mut schema = json!({});
    let (name, format) = match column.logical_type {
        "date" => ("string", Some("date")),
        "time" => ("string", Some("time")),
        "timestamp" => ("string", Some("date-time")),
        other => (other, None),
    };
    if !name.is_empty() {
        schema["type"] = if nullable { json!([name, "null"]) } else { json!(name) };
    }
    // A pattern of its own means that the text is not in the form that `format` would demand.
    let format = format.filter(|_| !column.options.contains_key("format"));
    format.into_iter().for_each(|format| schema["format"] = format.into());
    column.description.iter().for_each(|text| schema["description"] = text.as_str().into());
    if !column.tags.is_empty() {
        schema["confluent:tags"] = json!(column.tags);
    }
    let mut required: Vec<Json> = column
        .properties
        .iter()
        .filter(|it| it.required)
        .map(|it| it.name.as_str().into())
        .collect();
    for (key, value) in &column.options {
        let bound =
            key.strip_prefix("exclusive").map(str::to_lowercase).filter(|_| value.is_boolean());
        match (key.as_str(), value, bound) {
            ("required", Json::Array(names), _) => {
                required.extend(
                    names.iter().filter(|it| !required.contains(it)).cloned().collect::<Vec<_>>(),
                );
            }
            ("format", Json::String(width), _) if width == "i64" || width == "f64" => {}
            // Before 3.1 an exclusive bound was a flag on the inclusive one.
            (_, _, Some(bound)) if name != "string" => {
                let limit = column.options.get(&bound).filter(|_| *value == true);
                limit.into_iter().for_each(|limit| schema[key] = limit.clone());
            }
            _ if shared_options(column.logical_type).contains(&key.as_str()) => {
                schema[key] = value.clone()
            }
            _ => notes
                .add(option_path(column, key), "JSON Schema has no such constraint for this type"),
        }
    }
    if let Some(values) = &column.valid_values {
        let null = (nullable && !values.contains(&Json::Null)).then_some(Json::Null);
        schema["enum"] = values.iter().cloned().chain(null).collect();
    }
    if let Some(items) = &column.items {
        schema["items"] = json_type(items, false, notes);
    }
    for property in &column.properties {
        schema["properties"][&property.name] = json_type(property, !property.required, notes);
    }
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// The error says why Avro cannot describe the object.
pub(super) fn avro_schema(object: &Column, notes: &mut Notes) -> Result<Json, String> {
    avro_type(object, &object.name, &mut TypeNames::default(), notes)
}

fn avro_type(
    column: &Column,
    name: &str,
    names: &mut TypeNames,
    notes: &mut Notes,
) -> Result<Json, String> {
    let format = column.options.get("format").and_then(Json::as_str).unwrap_or_default();
    let is_carried = |key: &str| match key {
        "format" => ["i32", "i64", "f32", "f64", "uuid", "binary"].contains(&format),
        _ => key == "required" && !column.properties.is_empty(),
    };
    for key in column.options.keys().filter(|key| !is_carried(key)) {
        notes.add(option_path(column, key), "Avro has no such constraint; JSON Schema may");
    }
    if let Some(values) = &column.valid_values {
        if values.iter().all(|value| value.as_str().is_some_and(is_identifier))
            && column.tags.is_empty()
        {
            return Ok(json!({"type": "enum", "name": names.fresh(name), "symbols": values}));
        }
        notes.add(format!("{}.quality", column.path), "its valid values do not make an Avro enum");
    }
    let logical = |base: &str, logical: &str| json!({"type": base, "logicalType": logical});
    Ok(match (column.logical_type, format, &column.items) {
        ("string", "uuid", _) => logical("string", "uuid"),
        ("string", "binary", _) => "bytes".into(),
        ("string" | "boolean", ..) => column.logical_type.into(),
        ("integer", "i8" | "i16" | "i32" | "u8" | "u16", _) => "int".into(),
        ("integer", ..) => "long".into(),
        ("number", "f32", _) => "float".into(),
        ("number", ..) => "double".into(),
        ("date", ..) => logical("int", "date"),
        ("time", ..) => logical("int", "time-millis"),
        ("timestamp", ..) => logical("long", "timestamp-millis"),
        ("array", _, Some(items)) => {
            json!({"type": "array", "items": avro_type(items, name, names, notes)?})
        }
        ("object", ..) if !column.properties.is_empty() => {
            let mut record = json!({"type": "record", "name": names.fresh(name)});
            column.description.iter().for_each(|text| record["doc"] = text.as_str().into());
            let fields = column.properties.iter().map(|field| avro_field(field, names, notes));
            record["fields"] = fields.collect::<Result<_, _>>()?;
            record
        }
        _ => return Err(format!("`{}` does not say what it holds, as Avro needs", column.path)),
    })
}

fn avro_field(column: &Column, names: &mut TypeNames, notes: &mut Notes) -> Result<Json, String> {
    if !is_identifier(&column.name) {
        return Err(format!("`{}` is no valid field name in Avro", column.name));
    }
    let inner = avro_type(column, &column.name, names, notes)?;
    let mut field = match column.required {
        true => json!({"name": column.name, "type": inner}),
        false => json!({"name": column.name, "type": ["null", inner], "default": null}),
    };
    column.description.iter().for_each(|text| field["doc"] = text.as_str().into());
    let nested = std::iter::successors(Some(column), |column| column.items.as_deref());
    let tags: Vec<_> = nested.flat_map(|column| &column.tags).collect();
    if !tags.is_empty() {
        field["confluent:tags"] = json!(tags);
    }
    Ok(field)
}

fn option_path(column: &Column, key: &str) -> String {
    format!("{}.logicalTypeOptions.{key}", column.path)
}
