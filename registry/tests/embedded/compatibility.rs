//! The verdict on one pair of schemas.

use apache_avro::schema_compatibility::SchemaCompatibility;
use kafka_contracts_registry::{CompatibilityPolicy, compatibility};
use kafka_contracts_serdes::{Contract, Format, Limits, internal::schema::Schema};
use serde_json::{Value, json};

fn parse(format: Format, text: impl ToString) -> Schema {
    Schema::parse(&Contract::new(format, text.to_string()), &[], &Limits::default()).unwrap()
}

fn problems(reader: &Schema, writer: &Schema) -> Vec<String> {
    compatibility::problems(reader, writer, CompatibilityPolicy::Strict)
}

fn record(name: &str, fields: Value) -> Value {
    json!({ "type": "record", "name": name, "fields": fields })
}

#[test]
fn avro_verdicts_are_those_of_the_apache_crate() {
    let mut schemas = Vec::from(
        ["null", "boolean", "int", "long", "float", "double", "bytes", "string"].map(Value::from),
    );
    schemas.extend([
        json!(["null", "int"]),
        json!(["long", "null", "string"]),
        json!({ "type": "array", "items": "int" }),
        json!({ "type": "array", "items": ["null", "long"] }),
        json!({ "type": "map", "values": "int" }),
        json!({ "type": "map", "values": "float" }),
        json!({ "type": "fixed", "name": "F", "size": 1 }),
        json!({ "type": "fixed", "name": "F", "size": 2 }),
        json!({ "type": "fixed", "name": "G", "size": 1 }),
        json!({ "type": "enum", "name": "E", "symbols": ["A"] }),
        json!({ "type": "enum", "name": "E", "symbols": ["B", "A"] }),
        json!({ "type": "enum", "name": "E", "symbols": ["C"], "default": "C" }),
        record("R", json!([])),
        record("S", json!([])),
        record("R", json!([{ "name": "a", "type": "int" }])),
        record("R", json!([{ "name": "a", "type": "long", "default": 0 }])),
        record("R", json!([{ "name": "b", "type": "int", "aliases": ["a"] }])),
    ]);
    let parsed =
        Vec::from_iter(schemas.iter().map(|it| {
            (it, parse(Format::Avro, it), apache_avro::Schema::parse(it.clone()).unwrap())
        }));
    for (read, reader, their_reader) in &parsed {
        for (written, writer, their_writer) in &parsed {
            let theirs = SchemaCompatibility::can_read(their_writer, their_reader);
            let expected =
                matches!(theirs, Ok(apache_avro::schema_compatibility::Compatibility::Full));
            assert_eq!(problems(reader, writer).is_empty(), expected, "{read} reading {written}");
        }
    }
}

#[test]
fn avro_names_follow_aliases_and_numbers_keep_their_meaning() {
    let decimal = |scale| json!({ "type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale });
    let time = |unit| json!({ "type": "long", "logicalType": format!("timestamp-{unit}") });
    let renamed = json!({ "type": "record", "name": "New", "aliases": ["Old"], "fields": [] });
    for (reader, writer, expected) in [
        (renamed.clone(), record("Old", json!([])), true),
        (record("Old", json!([])), renamed, false),
        (decimal(2), decimal(3), false),
        (time("millis"), time("micros"), false),
        (time("millis"), json!("long"), true),
    ] {
        let found = problems(&parse(Format::Avro, &reader), &parse(Format::Avro, &writer));
        assert_eq!(found.is_empty(), expected, "{reader} reading {writer}");
    }
}

#[test]
fn protobuf_changes_are_judged_as_confluent_does() {
    let file =
        |body: &str| parse(Format::Protobuf, format!("syntax = 'proto2'; message M {{ {body} }}"));
    for (writer, reader, expected) in [
        ("optional int32 a = 1;", "optional bool renamed = 1; optional float b = 2;", true),
        ("optional int32 a = 1;", "", true),
        ("optional int32 a = 1;", "optional sint32 a = 1;", false),
        ("optional int32 a = 1;", "repeated int32 a = 1;", false),
        ("optional string a = 1;", "repeated bytes a = 1;", true),
        ("optional fixed32 a = 1;", "optional sfixed32 a = 1;", true),
        ("optional fixed32 a = 1;", "optional fixed64 a = 1;", false),
        ("enum E { A = 0; } optional E a = 1;", "optional uint64 a = 1;", true),
        ("", "required int32 a = 1;", false),
        ("required int32 a = 1;", "", false),
        ("message N {}", "", false),
        ("map<string, int32> a = 1;", "map<string, int64> b = 1;", true),
        ("map<string, int32> a = 1;", "map<string, string> a = 1;", false),
        ("optional int32 a = 1;", "oneof o { int32 a = 1; int32 b = 2; }", true),
        (
            "optional int32 a = 1; optional int32 b = 2;",
            "oneof o { int32 a = 1; int32 b = 2; }",
            false,
        ),
        (
            "oneof o { int32 a = 1; } optional int32 b = 2;",
            "oneof o { int32 a = 1; int32 b = 2; }",
            false,
        ),
        ("oneof o { int32 a = 1; int32 b = 2; }", "oneof o { int32 a = 1; }", false),
    ] {
        assert_eq!(
            problems(&file(reader), &file(writer)).is_empty(),
            expected,
            "{writer} to {reader}"
        );
    }
    let [a, b] =
        ["a", "b"].map(|name| parse(Format::Protobuf, format!("package {name}; message M {{}}")));
    assert_eq!(problems(&a, &b).len(), 1);
}

/// The values tell every two of these schemas apart, so a validator knows each verdict.
#[test]
fn a_json_schema_reads_another_if_it_allows_all_its_values() {
    let closed = |properties, required| json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    let schemas = [
        json!({}),
        json!({ "type": "integer" }),
        json!({ "type": "integer", "minimum": 2 }),
        json!({ "type": "integer", "multipleOf": 2 }),
        json!({ "type": "number" }),
        json!({ "type": "number", "maximum": 2 }),
        json!({ "type": "string" }),
        json!({ "type": "string", "maxLength": 1 }),
        json!({ "type": ["string", "null"] }),
        json!({ "anyOf": [{ "type": "string" }, { "type": "null" }, { "type": "number" }] }),
        json!({ "type": "string", "enum": ["a", "bb"] }),
        json!({ "type": "string", "enum": ["bb"] }),
        json!({ "type": "array" }),
        json!({ "type": "array", "items": { "type": "integer" } }),
        json!({ "type": "array", "items": { "type": "number" }, "minItems": 1 }),
        json!({ "type": "object" }),
        json!({ "type": "object", "properties": { "a": {} }, "required": ["a"] }),
        json!({ "type": "object", "properties": { "a": { "type": "integer" } } }),
        json!({ "type": "object", "additionalProperties": { "type": "number" } }),
        closed(json!({}), json!([])),
        closed(json!({ "a": { "type": "integer" } }), json!([])),
        closed(json!({ "a": { "type": "integer" } }), json!(["a"])),
        closed(json!({ "a": { "type": "number" }, "b": { "type": "string" } }), json!([])),
    ];
    let values = json!([
        null, true, 0, 1, 3, 4, 0.5, 2.5, "a", "c", "bb", "cc", [], [1], [0.5], ["a"], {},
        { "a": 1 }, { "a": 0.5 }, { "a": "a" }, { "b": "a" }, { "c": 1 }, { "c": "a" }, { "a": 1, "c": "a" },
    ]);
    let parsed = schemas.map(|schema| {
        let allowed =
            values.as_array().unwrap().iter().map(|value| jsonschema::is_valid(&schema, value));
        (Vec::from_iter(allowed), parse(Format::Json, &schema), schema)
    });
    for (reads, reader, read) in &parsed {
        for (writes, writer, written) in &parsed {
            let expected = writes.iter().zip(reads).all(|(writes, reads)| *reads || !writes);
            assert_eq!(problems(reader, writer).is_empty(), expected, "{read} reading {written}");
        }
    }
}

#[test]
fn the_keywords_of_later_drafts_count() {
    let (integer, number) = (json!({ "type": "integer" }), json!({ "type": "number" }));
    // The first of each pair is the looser.
    let pairs = [
        [&number, &integer].map(|it| json!({ "prefixItems": [it], "items": false })),
        [true, false].map(|it| json!({ "prefixItems": [{}], "items": it })),
        [true, false].map(|it| json!({ "type": "object", "unevaluatedProperties": it })),
        [&["a"][..], &["a", "b"]].map(|it| json!({ "dependentRequired": { "c": it } })),
        [&number, &integer]
            .map(|it| json!({ "dependentSchemas": { "c": { "properties": { "a": it } } } })),
        [1, 2].map(|it| json!({ "contains": integer, "minContains": it })),
        [&number, &integer].map(|it| json!({ "$ref": "#/$defs/d", "$defs": { "d": it } })),
        [1, 2].map(|it| json!({ "$ref": "#/$defs/d", "$defs": { "d": number }, "minimum": it })),
    ];
    for pair in pairs {
        let [looser, stricter] = pair.clone().map(|mut schema| {
            schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
            parse(Format::Json, schema)
        });
        assert!(problems(&looser, &stricter).is_empty(), "{pair:?}");
        assert!(!problems(&stricter, &looser).is_empty(), "{pair:?}");
    }
}

#[test]
fn a_problem_inside_a_recursive_type_is_found_and_placed() {
    let avro = |kind: &str| {
        let fields =
            json!([{ "name": "next", "type": ["null", "L"] }, { "name": "n", "type": kind }]);
        parse(Format::Avro, record("L", fields))
    };
    let json = |kind: &str| {
        parse(
            Format::Json,
            json!({ "properties": { "next": { "$ref": "#" }, "n": { "type": kind } } }),
        )
    };
    let proto = |kind: &str| {
        parse(
            Format::Protobuf,
            format!("syntax = 'proto3'; message L {{ L next = 1; {kind} n = 2; }}"),
        )
    };
    for ([old, wider, other], place) in [
        (["int", "long", "string"].map(avro), "at `n`"),
        (["integer", "number", "string"].map(json), "at `$.n`"),
        (["int32", "int64", "string"].map(proto), "at `L.n`"),
    ] {
        assert_eq!(problems(&wider, &old), [""; 0]);
        let found = problems(&other, &old);
        assert!(found[0].starts_with(place), "{found:?}");
    }
}

/// There are 2^60 paths through it, so this ends only if each pair is examined once.
#[test]
fn shared_types_do_not_multiply_the_work() {
    let doubling = |leaf: &str| {
        let next = |n: u32| json!({ "$ref": format!("#/definitions/d{}", n + 1) });
        let mut definitions: Value = (0..60)
            .map(|n| (format!("d{n}"), json!({ "properties": { "a": next(n), "b": next(n) } })))
            .collect();
        definitions["d60"] = json!({ "type": leaf });
        parse(Format::Json, json!({ "$ref": "#/definitions/d0", "definitions": definitions }))
    };
    let (integers, numbers) = (doubling("integer"), doubling("number"));
    assert!(problems(&numbers, &integers).is_empty());
    assert_eq!(problems(&integers, &numbers).len(), 2);
}
