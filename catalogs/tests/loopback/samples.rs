//! An exported schema accepts and refuses the same records as the contract.

use jsonschema::Draft;
use kafka_contracts::registry::EmbeddedRegistry;
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_catalogs::Export;
use kafka_contracts_serdes::Format;
use serde_json::{Value as Json, json};

use crate::support::{client, file, order, parsed, write};

/// Checks the records with the contract's serializer, and then with the `jsonschema` crate against
/// each of the three documents, under its service's draft.
#[track_caller]
fn agree(file: ContractFile, accepted: &[Json], refused: &[Json]) {
    let registry = EmbeddedRegistry::new();
    for (reference, (_, contract)) in
        file.contract().references.iter().zip(file.dependencies().unwrap())
    {
        registry.add(&reference.subject, contract).unwrap();
    }
    registry.add("orders-value", file.contract().clone()).unwrap();
    let contracts = client(registry).build().unwrap();
    for (records, verdict) in [(accepted, true), (refused, false)] {
        for record in records {
            let written = write(&contracts, "orders", record);
            assert_eq!(written.is_ok(), verdict, "{record}: {written:?} under {file:?}");
        }
    }

    let export = Export::new(file).with_name("Order");
    let mut iglu = parsed(&export.to_iglu("org.example", None).unwrap());
    iglu.as_object_mut().unwrap().remove("$schema");
    let segment = parsed(&export.to_segment().unwrap())["jsonSchema"].take();
    let rudderstack = parsed(&export.to_rudderstack().unwrap())["rules"].take();
    let targets = [("Iglu", iglu), ("Segment", segment), ("RudderStack", rudderstack)];
    for (target, schema) in targets {
        let draft = if target == "Iglu" { Draft::Draft4 } else { Draft::Draft7 };
        let validator = jsonschema::options().with_draft(draft).build(&schema);
        let validator = validator.unwrap_or_else(|cause| panic!("{target}: {cause}: {schema}"));
        for (records, verdict) in [(accepted, true), (refused, false)] {
            for record in records {
                let event = if target == "Iglu" { record } else { &json!({"properties": record}) };
                assert_eq!(validator.is_valid(event), verdict, "{target} on {record}: {schema}");
            }
        }
    }
}

fn in_field(values: Json) -> Vec<Json> {
    values.as_array().unwrap().iter().map(|value| json!({"a": value})).collect()
}

fn list(values: Json) -> Vec<Json> {
    values.as_array().unwrap().clone()
}

#[test]
fn avro_types() {
    let fixed = |size| json!({"type": "fixed", "name": "F", "size": size});
    let decimal =
        |p, s| json!({"type": "bytes", "logicalType": "decimal", "precision": p, "scale": s});
    let suit = json!({"type": "enum", "name": "Suit", "symbols": ["A", "B"]});
    let holder =
        |name, of| json!({"type": "record", "name": name, "fields": [{"name": "v", "type": of}]});
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    for (of, accepted, refused) in [
        (json!("int"), json!([0, i32::MIN, i32::MAX]), json!([1u64 << 31, 1.5, "1", null])),
        (json!("long"), json!([i64::MIN, i64::MAX]), json!([1u64 << 63, "1", true])),
        (json!("float"), json!([1, 0.1, f32::MAX]), json!([1e39, "x"])),
        (json!("double"), json!([1, 1e300]), json!(["1", null])),
        (json!("boolean"), json!([true]), json!([0, "true"])),
        (json!("string"), json!(["", "é"]), json!([1, null, []])),
        (json!("bytes"), json!(["", "AA==", "AAE=", "AA", "AAEC"]), json!(["A", "a b!", 1])),
        (fixed(1), json!(["AA==", "AA"]), json!(["", "AAE="])),
        (fixed(2), json!(["AAE="]), json!(["AA==", "AAEC"])),
        (fixed(3), json!(["AAEC"]), json!(["AAE=", "AAECAw=="])),
        (decimal(4, 2), json!(["0", "-12.34", "1.500"]), json!(["123", "1.234", "x", ""])),
        (decimal(2, 2), json!(["0.12"]), json!(["1.00"])),
        (decimal(2, 0), json!(["12", "12.0"]), json!(["1.5"])),
        (
            json!({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"}),
            json!([uuid]),
            json!(["123e4567"]),
        ),
        (json!({"type": "long", "logicalType": "timestamp-millis"}), json!([17]), json!(["soon"])),
        (suit.clone(), json!(["A", "B"]), json!(["C", 0, null])),
        (json!(["null", suit]), json!(["A", null]), json!(["C", 1])),
        (json!(["int", suit]), json!(["A", 1]), json!(["C", null])),
        (json!(["null", "int", "double", "string"]), json!([null, 1, 1.5, "x"]), json!([true])),
        (
            json!(["null", holder("X", "int"), holder("Y", "string")]),
            json!([null, {"v": 1}, {"v": "x"}]),
            json!([{"v": true}, {}, {"v": 1, "w": 1}]),
        ),
        (json!({"type": "array", "items": "int"}), json!([[], [1]]), json!([["x"], {}, null])),
        (json!({"type": "map", "values": "int"}), json!([{}, {"k": 1}]), json!([{"k": "x"}, []])),
    ] {
        let schema = order(json!([{"name": "a", "type": of}]));
        agree(file(Format::Avro, schema), &in_field(accepted), &in_field(refused));
    }
}

#[test]
fn avro_defaults_and_recursion() {
    let schema = order(json!([
        {"name": "id", "type": "int"},
        {"name": "next", "type": ["null", "Order"], "default": null},
    ]));
    agree(
        file(Format::Avro, schema),
        &list(json!([{"id": 1}, {"id": 1, "next": {"id": 2, "next": {"id": 3, "next": null}}}])),
        &list(json!([{}, {"id": 1, "x": 1}, {"id": 1, "next": {"id": 2, "next": {"id": "3"}}}])),
    );
}

#[test]
fn protobuf_types() {
    for (of, accepted, refused) in [
        ("int32", json!([0, i32::MIN, null]), json!([1u64 << 31, 1.5, "x", true])),
        ("uint32", json!([u32::MAX]), json!([-1, 1u64 << 32])),
        ("sint64", json!([1, "-9223372036854775808"]), json!(["1.5", "", 1u64 << 63])),
        ("fixed64", json!([u64::MAX, "18446744073709551615"]), json!([-1, "-1"])),
        ("double", json!([1.5]), json!(["x"])),
        ("optional string", json!(["x", null]), json!([1])),
        ("bytes", json!(["+/8=", "-_8"]), json!(["!", 1])),
        ("Suit", json!(["A", "B"]), json!(["C", true])),
        ("repeated Item", json!([[], [{"n": 1}, {}]]), json!([{}, [{"m": 1}], [1]])),
        ("map<string, Item>", json!([{"k": {"n": 1}}]), json!([{"k": 1}, []])),
        ("map<uint32, bool>", json!([{"7": true}]), json!([{"x": true}, {"-1": true}, {"7": 1}])),
        ("Order", json!([{"a": {"a": {}}}]), json!([{"a": {"b": 1}}])),
        ("google.protobuf.Timestamp", json!(["2024-01-02T03:04:05.6Z"]), json!(["today", 1, {}])),
        ("google.protobuf.Duration", json!(["-1.5s"]), json!(["1m", 1])),
        ("google.protobuf.Int64Value", json!([1, "1", null]), json!([{"value": 1}])),
        ("google.protobuf.Struct", json!([{"k": [1]}]), json!([[1], "x"])),
        ("google.protobuf.Value", json!([1, "x", null, {}]), json!([])),
    ] {
        let imports = ["timestamp", "duration", "wrappers", "struct"]
            .map(|name| format!("import \"google/protobuf/{name}.proto\";"))
            .concat();
        let schema = format!(
            "syntax = \"proto3\"; {imports} message Order {{ {of} a = 1; }}
             message Item {{ int32 n = 1; }} enum Suit {{ A = 0; B = 1; }}"
        );
        agree(file(Format::Protobuf, schema), &in_field(accepted), &in_field(refused));
    }
}

#[test]
fn protobuf_oneof() {
    let schema = "syntax = \"proto3\";
        message Order { oneof pay { string card = 1; string iban = 2; bool cash = 3; } }";
    agree(
        file(Format::Protobuf, schema),
        &list(json!([{}, {"card": "x"}, {"cash": false}])),
        &list(json!([{"card": "x", "iban": "y"}, {"card": "x", "iban": "y", "cash": true}])),
    );
}

/// Each schema sorts the same values, and the `jsonschema` crate says how.
#[test]
fn json_schema_keywords_of_every_draft() {
    let values = in_field(json!([
        null, true, -1, 0, 1, 2.5, 5, 6, "", "a", "ab", "a@b.example", [], [1], [1, "a"],
        ["a", 1], [1, 1, 1], [[1]], {}, {"x": 1}, {"y": 1}, {"x": 1, "y": "a"}, {"x": "a"},
        {"x": {"x": 1}}, {"x": 1, "z": 1}
    ]));
    let (int, text) = (json!({"type": "integer"}), json!({"type": "string"}));
    let old = |draft| format!("http://json-schema.org/draft-0{draft}/schema#");
    let new = |draft| format!("https://json-schema.org/draft/{draft}/schema");
    let named = json!({"$ref": "#/definitions/int"});
    let by_draft = [
        (
            old(4),
            json!([
                {"minimum": 0, "exclusiveMinimum": true, "maximum": 5, "exclusiveMaximum": false},
                {"type": "integer", "const": 1, "contains": text, "if": int, "then": {"minimum": 5}},
            ]),
        ),
        (old(6), json!([{"type": "integer", "if": int, "then": false}])),
        (
            old(7),
            json!([
                {"exclusiveMinimum": 0, "minimum": 2, "exclusiveMaximum": 6, "maximum": 9},
                {"const": 1}, {"const": 1, "enum": [1, 5]}, {"enum": [1, "a", null]},
                {"format": "email"}, {"pattern": "^a", "maxLength": 1}, {"multipleOf": 5},
                {"contains": text}, {"uniqueItems": true, "minItems": 1},
                {"items": [int], "additionalItems": false}, {"items": int, "additionalItems": false},
                {"items": false}, {"properties": {"x": false, "y": true}, "required": []},
                {"propertyNames": {"pattern": "^x"}}, {"propertyNames": {"enum": ["x", "y"]}},
                {"propertyNames": {"const": "y"}, "minProperties": 1},
                {"patternProperties": {"^x": int}, "additionalProperties": text},
                {"dependencies": {"x": ["y"], "y": {"required": ["x"]}, "z": []}},
                {"if": int, "then": {"minimum": 5}, "else": text}, {"if": int, "else": false},
                {"if": {"if": int, "then": {"minimum": 1}}, "then": {"not": {"const": 5}}, "else": false},
                {"oneOf": [int, {"minimum": 1}]}, {"not": named},
                {"anyOf": [{"type": "integer", "minLength": 2}, text]},
                {"anyOf": [{"type": "integer", "minimum": 5}, {"type": "number", "maximum": 0}]},
                {"anyOf": [{"type": "string", "enum": ["a", 1]}, {"type": "null"}]},
                {"$ref": "#/definitions/int", "minimum": 5, "description": "hidden"},
                {"$ref": "#/definitions/tree"}, {"$ref": "#anchor"}, {"$ref": "#/definitions/no"}
            ]),
        ),
        (
            new("2019-09"),
            json!([
                {"$ref": "#/definitions/int", "minimum": 5},
                {"type": "string", "format": "email"},
                {"dependentRequired": {"x": ["y"]}, "dependentSchemas": {"x": {"maxProperties": 1}}},
                {"type": "array", "contains": text, "minContains": 0},
                {"items": [int], "unevaluatedItems": text},
            ]),
        ),
        (
            new("2020-12"),
            json!([
                {"prefixItems": [int], "items": false}, {"prefixItems": [text]}, {"items": named},
                {"allOf": [{"prefixItems": [int]}], "unevaluatedItems": false},
                {"allOf": [{"properties": {"x": named}}], "properties": {"y": true}, "unevaluatedProperties": false},
                {"$ref": "#/definitions/tree", "unevaluatedProperties": text},
                {"additionalProperties": int, "unevaluatedProperties": false},
            ]),
        ),
    ];
    for (draft, schemas) in by_draft {
        for property in list(schemas) {
            let mut schema = json!({
                "$schema": draft,
                "properties": {"a": property},
                "definitions": {
                    "int": int,
                    "tree": {"properties": {"x": {"anyOf": [named, {"type": "object", "allOf": [{"$ref": "#/definitions/tree"}]}]}}},
                },
            });
            if draft == old(7) {
                schema["definitions"]["no"] = json!({"items": {"$ref": "#/definitions/false"}});
                schema["definitions"]["false"] = false.into();
                schema["definitions"]["anchored"] = json!({"$id": "#anchor", "type": "null"});
            }
            let oracle = jsonschema::validator_for(&schema).unwrap();
            let (accepted, refused): (Vec<_>, Vec<_>) =
                values.iter().cloned().partition(|value| oracle.is_valid(value));
            assert!(!accepted.is_empty() && !refused.is_empty(), "{property} tells nothing apart");
            agree(file(Format::Json, schema), &accepted, &refused);
        }
    }
}

#[test]
fn references_are_written_in() {
    let folder = tempfile::tempdir().unwrap();
    let money = r#"{"type": "record", "name": "Money", "fields": [{"name": "n", "type": "int"}]}"#;
    for (format, name, inner, outer) in [
        ("AVRO", "Money", money.to_owned(), order(json!([{"name": "a", "type": "Money"}]))),
        (
            "PROTOBUF",
            "money.proto",
            "syntax = \"proto3\"; message Money { int32 n = 1; }".into(),
            "syntax = \"proto3\"; import \"money.proto\"; message Order { Money a = 1; }".into(),
        ),
        (
            "JSON",
            "money.json",
            json!({"properties": {"n": {"$ref": "#/definitions/n"}}, "definitions": {"n": {"type": "integer"}}}).to_string(),
            json!({"properties": {"a": {"$ref": "money.json"}}, "definitions": {"n": {"type": "string"}}}).to_string(),
        ),
    ] {
        let referred = json!({"subject": "money", "schemaType": format, "schema": inner});
        std::fs::write(folder.path().join("money.yaml"), referred.to_string()).unwrap();
        let references = json!([{"name": name, "subject": "money", "file": "money.yaml"}]);
        let text = json!({"subject": "o", "schemaType": format, "schema": outer, "references": references});
        let file = ContractFile::parse(&text.to_string(), folder.path().join("o.json")).unwrap();
        agree(file, &in_field(json!([{"n": 1}])), &in_field(json!([{"n": "x"}])));
    }
}
