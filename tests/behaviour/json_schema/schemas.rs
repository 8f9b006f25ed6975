//! Drafts and references.

use std::net::TcpListener;

use kafka_contracts::{ErrorKind, Reference, registry::EmbeddedRegistry};
use serde_json::json;

use crate::support::{
    self, SSN, SUBJECT, TOPIC, Topic, encrypt, read_json,
    schemas::{json_schema, object, secret},
    shows,
    stored::write_under,
};

#[test]
fn each_draft_has_its_own_keywords_and_the_default_is_draft_7() {
    let old = |draft| format!("http://json-schema.org/draft-0{draft}/schema#");
    let new = |draft| format!("https://json-schema.org/draft/{draft}/schema");
    let tuple = json!({"items": [{"type": "string"}], "prefixItems": [false]});
    for (draft, mut schema, valid, invalid) in [
        (old(4), json!({"maximum": 3, "exclusiveMaximum": true}), json!(2), json!(3)),
        (old(6), json!({"exclusiveMaximum": 3, "if": true, "then": false}), json!(2), json!(3)),
        (old(7), json!({"if": {"minimum": 3}, "then": false}), json!(2), json!(3)),
        (new("2019-09"), json!({"dependentRequired": {"a": ["b"]}}), json!({}), json!({"a": 1})),
        (new("2020-12"), json!({"prefixItems": [{}], "items": false}), json!([1]), json!([1, 2])),
        ("https://example.com/unknown".into(), tuple, json!(["a"]), json!([1])),
    ] {
        schema["$schema"] = json!(draft);
        let topic = Topic::new(json_schema(schema));
        assert_eq!(topic.round_trip(&valid).unwrap(), valid, "{draft}");
        assert_eq!(topic.write(&invalid).unwrap_err().kind(), ErrorKind::InvalidValue, "{draft}");
    }
}

#[test]
fn references_resolve_through_the_registry_whatever_was_loaded_earlier() {
    let registry = EmbeddedRegistry::new();
    let reference = |name: &str| Reference::new(format!("{name}.json"), name, 1);
    registry.add("ssn", json_schema(json!({"definitions": {"ssn": secret()}}))).unwrap();
    let person = json_schema(object(json!({"ssn": {"$ref": "ssn.json#/definitions/ssn"}})));
    registry.add("person", person.clone().with_reference(reference("ssn"))).unwrap();
    registry.add("earlier-value", person.with_reference(reference("ssn"))).unwrap();
    let mut root = object(
        json!({"own": {"$ref": "ssn.json#/definitions/ssn"}, "person": {"$ref": "person.json"}}),
    );
    root["$id"] = json!("https://example.com/schemas/root.json");
    let root =
        json_schema(root).with_reference(reference("ssn")).with_reference(reference("person"));
    registry.add(SUBJECT, root.with_rule(encrypt())).unwrap();

    let contracts = support::builder(&registry).build().unwrap();
    contracts.serializer("earlier").warm_up_blocking().unwrap();
    let (serializer, value) =
        (contracts.serializer(TOPIC), json!({"own": SSN, "person": {"ssn": SSN}}));
    let record = serializer.serialize_blocking(&value).unwrap();
    assert!(!shows(&record, SSN));
    assert_eq!(read_json(&contracts.deserializer(TOPIC), &record).unwrap(), value);
    let error = serializer.serialize_blocking(&json!({"person": {"ssn": 1}})).unwrap_err();
    assert_eq!(error.path(), Some("$.person.ssn"));
}

#[test]
fn anchors_and_dynamic_references_lead_to_their_tags() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": "https://example.com/people", "$dynamicAnchor": "node", "$ref": "tree",
        "properties": {"ssn": {"$ref": "#ssn"}},
        "$defs": {
            "ssn": {"$anchor": "ssn", "confluent:tags": ["PII"]},
            "tree": {"$id": "tree", "$dynamicAnchor": "node", "properties": {"child": {"$dynamicRef": "#node"}}},
        },
    });
    let topic = Topic::new(json_schema(schema).with_rule(encrypt()));
    let value = json!({"ssn": SSN, "child": {"child": {"ssn": SSN}}});
    let record = topic.write(&value).unwrap();
    assert_eq!((shows(&record, SSN), topic.read(&record).unwrap()), (false, value));
}

#[test]
fn a_reference_is_never_fetched_from_the_network_or_the_disk() {
    let (listener, folder) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let file = folder.path().join("schema.json");
    std::fs::write(&file, "{}").unwrap();
    for uri in [
        format!("http://{}/a.json", listener.local_addr().unwrap()),
        format!("file://{}", file.display()),
    ] {
        let error = write_under(json_schema(json!({"$ref": uri})), &json!(1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContract);
        assert!(error.message().contains(&uri), "{error}");
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_schema_that_cannot_be_used_names_the_cause_and_the_place() {
    for (schema, said) in [
        (object(json!({"a": {"type": "strng"}})), "#/properties/a/type"),
        (json!({"$ref": "#/definitions/absent"}), "/definitions/absent"),
        (
            json!({"definitions": {"a": {"allOf": [{"$ref": "#"}]}}, "$ref": "#/definitions/a"}),
            "cycle",
        ),
        (json!({"pattern": "("}), "not valid"),
        (json!([]), "an object or a boolean"),
    ] {
        let error = write_under(json_schema(schema), &json!(1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContract);
        assert!(error.message().contains(said), "{error}");
    }
}

#[test]
fn a_reference_keeps_its_own_draft() {
    let old = json!({"$schema": "http://json-schema.org/draft-04/schema#",
        "type": "array", "items": [{"maximum": 3, "exclusiveMaximum": true}]});
    let new = json!({"$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "array", "prefixItems": [{"exclusiveMaximum": 3}]});
    for (outer, inner) in [(&new, &old), (&old, &new)] {
        let registry = EmbeddedRegistry::new();
        registry.add("inner", json_schema(inner.clone())).unwrap();
        let root =
            json!({"$schema": outer["$schema"], "properties": {"a": {"$ref": "inner.json"}}});
        let reference = Reference::new("inner.json", "inner", 1);
        registry.add(SUBJECT, json_schema(root).with_reference(reference)).unwrap();
        let serializer = support::builder(&registry).build().unwrap().serializer(TOPIC);
        serializer.serialize_blocking(&json!({"a": [2, 9]})).unwrap();
        let refused = serializer.serialize_blocking(&json!({"a": [3]})).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::InvalidValue, "{refused}");
    }
}
