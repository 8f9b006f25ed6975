//! Schemas that Confluent's registry holds and its clients accept, though a strict parser would not.

use kafka_contracts::{
    Contract, Format, Reference,
    registry::{EmbeddedRegistry, RegistryConfig},
};
use serde_json::{Value as Json, json};

use crate::support::{
    SSN, SUBJECT, TOPIC, Topic, builder, encrypt,
    protobuf::{proto, proto3},
    read_json, shows,
};

fn file(text: &str) -> Contract {
    Contract::new(Format::Protobuf, format!("syntax = 'proto3';\n{text}"))
}

fn refusal(contract: Contract) -> String {
    EmbeddedRegistry::new().add(SUBJECT, contract).unwrap_err().to_string()
}

#[track_caller]
fn assert_encrypts(topic: &Topic, value: &Json) {
    let record = topic.write(value).unwrap();
    assert!(!shows(&record, SSN));
    assert_eq!(&topic.read(&record).unwrap(), value);
}

#[test]
fn a_protobuf_tag_counts_however_the_registry_let_it_be_written() {
    for text in [
        "message M { string ssn = 1 [(confluent.field_meta).tags = 'PII']; }",
        "message M { string ssn = 1 [(confluent.field_meta) = { tags: ['A', 'PII'] }]; }",
        "message M { string ssn = 1 [(confluent.field_meta).doc = ',]', (confluent.field_meta).tags = ['A', /* ] */ 'PII',]]; }",
        "message M { option (confluent.message_meta).tags = ['A', 'PII']; string ssn = 1 [(confluent.field_meta).tags = []]; }",
        "package io.confluent.demo; import 'confluent/meta.proto'; import 'confluent/meta.proto';
         message M { string ssn = 1 [(confluent.field_meta).tags = 'PII']; }",
        "option (acme.owner) = { team: 'a' }; enum E { Z = 0 [(acme.label) = ['a', 'b']]; }
         message M { oneof id { option (acme.required) = true; optional string ssn = 1 [(acme.x).y = 1, (acme.field_data) = 1, foo = 'x', (confluent.field_meta).tags = 'PII']; int32 n = 2; } }",
        "import 'google/protobuf/descriptor.proto'; message Meta { repeated string labels = 3; }
         extend google.protobuf.FieldOptions { Meta privacy = 1088; }
         message M { string ssn = 1 [(privacy).labels = 'PII', (acme.column) = 'a']; }",
    ] {
        let contract = file(text).with_rule(encrypt());
        let mut topic = Topic::new(contract.clone());
        topic.serializer = topic.serializer.with_record_name("M");
        assert_encrypts(&topic, &json!({"ssn": SSN}));
        let stored = topic.registry.add(SUBJECT, contract).unwrap();
        assert_eq!(stored.contract.schema.contains("acme"), text.contains("acme"), "{text}");
    }
}

#[test]
fn an_option_that_is_nearly_a_tag_is_not_dropped_with_the_unknown_ones() {
    for option in [
        "(confluent.feild_meta).tags",
        "(confluent.fieldMeta).tags",
        "(confluent.field_meta).tag",
        "(confluant.field_meta).tags",
        "(field_meta).tags",
        "(acme.field_mta).tags",
        "tags",
        "(confluent.message_meta).tags",
        "confluent.field_meta.tags",
    ] {
        let said = refusal(file(&format!(
            "message M {{ string ssn = 1 [(acme.a) = 1, {option} = 'PII']; }}"
        )));
        assert!(said.contains("schema:2:"), "{option}: {said}");
    }
}

#[test]
fn a_file_that_cannot_be_taken_is_told_why() {
    let editions = Contract::new(Format::Protobuf, "// A comment.\nedition = '2023'; message M {}");
    assert!(refusal(editions).contains("editions are not supported"));
    assert!(refusal(file("message M { string a = 1; string a = 2; }")).contains("schema:2:"));
    assert!(refusal(file("import 'acme/a.proto'; message M {}")).contains("acme/a.proto"));
}

#[test]
fn fields_whose_names_differ_only_in_case_or_underscores_keep_their_own_values() {
    for (syntax, label) in [("proto3", ""), ("proto2", "optional")] {
        let fields = format!(
            "{label} string user_id = 1; {label} string userId = 2 [PII]; {label} string userid = 3;"
        );
        let topic =
            Topic::new(proto(syntax, &format!("message M {{ {fields} }}")).with_rule(encrypt()));
        assert_encrypts(&topic, &json!({"user_id": "a", "userId": SSN, "userid": "c"}));
    }
}

#[test]
fn the_packed_option_decides_the_bytes() {
    for (syntax, packed, bytes) in
        [("proto3", false, &[8, 1, 8, 2]), ("proto2", true, &[10, 2, 1, 2])]
    {
        let contract =
            proto(syntax, &format!("message M {{ repeated int32 n = 1 [packed = {packed}]; }}"));
        for contract in
            [contract.clone(), contract.with_rule(crate::support::condition("any", "true"))]
        {
            assert_eq!(
                &Topic::new(contract).write(&json!({"n": [1, 2]})).unwrap().bytes().unwrap()[6..],
                bytes
            );
        }
    }
}

#[test]
fn an_optional_field_printed_inside_its_oneof_keeps_its_presence() {
    let topic = Topic::new(proto3("message M { oneof _note { optional string note = 2; } }"));
    for value in [json!({"note": ""}), json!({})] {
        assert_eq!(topic.round_trip(&value).unwrap(), value);
    }
}

#[test]
fn an_any_may_be_empty_or_hold_a_message_that_the_schema_lacks() {
    let topic = Topic::new(proto3(
        "import 'google/protobuf/any.proto'; message M { repeated google.protobuf.Any all = 1; }",
    ));
    let value = json!({"all": [{}, {"@type": "x/other.Thing", "value": "CAM="},
        {"@type": "x/google.protobuf.Duration", "value": "1.500s"}, {"@type": "x/test.M", "all": [{}]}]});
    assert_eq!(topic.round_trip(&value).unwrap(), value);
    let error = topic.write(&json!({"all": [{"@type": "x/other.Thing", "n": 3}]})).unwrap_err();
    assert!(error.message().contains("not in the schema"), "{error}");
}

#[test]
fn glues_imports_are_built_in_and_all_can_be_written_out_for_protoc() {
    let imports = [
        "metadata/metadata.proto",
        "additionalTypes/decimal.proto",
        "google/type/localized_text.proto",
        "confluent/meta.proto",
    ];
    let text = imports.map(|path| format!("import '{path}';")).concat()
        + "message M { additionalTypes.Decimal price = 1 [(metadata.metadata_key) = 'k']; google.type.LocalizedText name = 2; }";
    let value = json!({"price": {"units": "3"}, "name": {"text": "tea"}});
    assert_eq!(Topic::new(file(&text)).round_trip(&value).unwrap(), value);

    let folder = tempfile::tempdir().unwrap();
    kafka_contracts::write_builtin_imports(folder.path()).unwrap();
    std::fs::write(folder.path().join("m.proto"), file(&text).schema).unwrap();
    assert_eq!(protox::compile(["m.proto"], [folder.path()]).unwrap().file.len(), 6);
}

#[test]
fn avro_may_have_comments_and_where_the_registry_allows_it_any_names() {
    let schema = r#"/* A licence. */ {"type": "record", "name": "order-line", "fields": [ // the "fields"
        {"name": "a-b", "type": "string", "confluent:tags": ["PII"], "doc": "http://a /* b */"},
        {"name": "class", "type": {"type": "enum", "name": "Class", "symbols": ["1ST", "2ND"]}}]}"#;
    let contract = Contract::new(Format::Avro, schema).with_rule(encrypt());
    assert!(refusal(contract.clone()).contains("`a-b` is not an Avro name"));

    let (registry, mut config) = (EmbeddedRegistry::new(), RegistryConfig::new());
    config.validate_new_schemas = Some(false);
    registry.configure(&config).unwrap();
    assert!(registry.add(SUBJECT, contract).unwrap().contract.schema.contains("http://a /* b */"));
    let (contracts, value) =
        (builder(&registry).build().unwrap(), json!({"a-b": SSN, "class": "2ND"}));
    let record = contracts.serializer(TOPIC).serialize_blocking(&value).unwrap();
    assert!(!shows(&record, SSN));
    assert_eq!(read_json(&contracts.deserializer(TOPIC), &record).unwrap(), value);
}

#[test]
fn a_json_schemas_identifiers_need_not_be_escaped_and_its_punctuation_may_be() {
    let schema = json!({"definitions": {"a b|é": {"type": "string", "confluent:tags": ["PII"]}}, "properties": {
        "first name": {"$id": "#/properties/first name", "$ref": "#/definitions/a b|é"},
        "id": {"const": {"$ref": "a b"}},
        "pattern": {"pattern": r"^\<[\w\_\'\/\-\<\>\é]+\\\>$"}},
        "patternProperties": {r"^x\_": {"type": "integer"}}});
    let topic = Topic::new(Contract::new(Format::Json, schema.to_string()).with_rule(encrypt()));
    assert_encrypts(
        &topic,
        &json!({"first name": SSN, "id": {"$ref": "a b"}, "pattern": r"<a'é>\>", "x_1": 1}),
    );
    for value in [json!({"pattern": r"a\"}), json!({"x_1": "text"})] {
        assert!(topic.write(&value).is_err(), "{value}");
    }
}

#[test]
fn a_reference_is_found_by_its_name_under_a_urn() {
    let mut topic = Topic::new(Contract::new(Format::Json, "{}"));
    let json = |schema: Json| Contract::new(Format::Json, schema.to_string());
    topic.registry.add("ssn", json(json!({"type": "string", "confluent:tags": ["PII"]}))).unwrap();
    let person =
        json(json!({"$id": "urn:shop:person", "properties": {"ssn": {"$ref": "the ssn.json"}}}));
    topic
        .registry
        .add("person", person.with_reference(Reference::new("the ssn.json", "ssn", 1)))
        .unwrap();
    let root = json(json!({"$id": "urn:shop:root", "allOf": [{"$ref": "person.json#"}]}));
    let root = root.with_reference(Reference::new("person.json", "person", 1)).with_rule(encrypt());
    topic.registry.add("people-value", root).unwrap();
    (topic.serializer, topic.deserializer) =
        (topic.contracts.serializer("people"), topic.contracts.deserializer("people"));
    assert_encrypts(&topic, &json!({"ssn": SSN}));
    assert!(topic.write(&json!({"ssn": 1})).is_err());
}

#[test]
fn a_fields_own_name_goes_before_anothers_json_name() {
    let text = "message M { string a = 1 [json_name = 'b']; string b = 2 [json_name = 'c', (confluent.field_meta).tags = 'PII']; }";
    assert_encrypts(&Topic::new(proto3(text).with_rule(encrypt())), &json!({"b": SSN}));
}

#[test]
fn patterns_that_only_javascript_or_java_take_mean_what_they_do_there() {
    for (pattern, good, bad) in [
        (r"^[\w-\.]+$", "a-b.c", "a,b"),
        (r"^[+-\d]+$", "+1-", ","),
        (r"^\w+\Z", "ab", "a b"),
        (r"^\Qa.b\E$", "a.b", "axb"),
    ] {
        let topic =
            Topic::new(Contract::new(Format::Json, json!({"pattern": pattern}).to_string()));
        assert!(
            topic.write(&json!(good)).is_ok() && topic.write(&json!(bad)).is_err(),
            "{pattern}"
        );
    }
}

#[test]
fn a_reference_that_has_the_roots_id_does_not_take_its_place() {
    for id in ["http://x/s", "urn:a", "my id"] {
        let mut topic = Topic::new(Contract::new(Format::Json, "{}"));
        let tagged = json!({"type": "string", "confluent:tags": ["PII"]});
        let schema = |properties: Json| {
            Contract::new(Format::Json, json!({"$id": id, "properties": properties}).to_string())
        };
        topic.registry.add("inner", schema(json!({"b": tagged}))).unwrap();
        let root = schema(json!({"a": {"$ref": "c.json"}, "own": tagged})).with_rule(encrypt());
        topic
            .registry
            .add("people-value", root.with_reference(Reference::new("c.json", "inner", 1)))
            .unwrap();
        (topic.serializer, topic.deserializer) =
            (topic.contracts.serializer("people"), topic.contracts.deserializer("people"));
        assert_encrypts(&topic, &json!({"a": {"b": SSN}, "own": SSN}));
    }
}
