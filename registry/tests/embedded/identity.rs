//! What makes two contracts the same, and the shape of the answers.

use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::api::{Api, With, avro, json_schema, proto3, record, rule};

fn text(format: &str, schema: &str) -> Value {
    json!({ "schemaType": format, "schema": schema })
}

#[test]
fn equal_content_has_one_id_under_every_subject() {
    let api = Api::new();
    assert_eq!(api.register("a", &record(&["x"])), Ok((1, 1)));
    assert_eq!(api.register("a", &record(&["y"])), Ok((2, 2)));
    assert_eq!(api.register("b", &record(&["y"])), Ok((2, 1)));
    assert_eq!(api.register("a", &record(&["x"])), Ok((1, 1)));
    let uses = json!([{ "subject": "a", "version": 2 }, { "subject": "b", "version": 1 }]);
    assert_eq!(api.get("/schemas/ids/2/versions"), Ok(uses));
    assert_eq!(api.get("/subjects"), Ok(json!(["a", "b"])));
    assert_eq!(api.get("/subjects/a/versions"), Ok(json!([1, 2])));
    assert_eq!(api.get("/subjects?offset=1&limit=1"), Ok(json!(["b"])));
}

#[test]
fn layout_makes_no_version_and_a_doc_does() {
    let cases = [
        (
            "AVRO",
            r#"{"type":"enum","name":"E","symbols":["A"]}"#,
            r#""doc":"d","symbols""#,
            r#""symbols""#,
        ),
        ("JSON", r#"{"type":"string","title":"T"}"#, r#""description":"d","title""#, r#""title""#),
        ("PROTOBUF", "syntax=\"proto3\";message M{int32 a=1;}", "1 [deprecated=true];", "1;"),
    ];
    for (format, schema, annotated, plain) in cases {
        let api = Api::new();
        let spaced = schema.replace('{', " {\n  ").replace('}', "\n}\n");
        assert_eq!(api.register("s", &text(format, schema)), Ok((1, 1)));
        assert_eq!(api.register("s", &text(format, &spaced)), Ok((1, 1)), "{format}");
        let changed = schema.replace(plain, annotated);
        assert_eq!(api.register("s", &text(format, &changed)), Ok((2, 2)), "{format}");
    }
}

#[test]
fn normalizing_ignores_the_order_of_keys_and_fields() {
    let cases = [
        (
            "AVRO",
            r#"{"type":"fixed","name":"F","namespace":"n","size":1,"b":1,"a":2}"#,
            r#"{"a":2,"b":1,"size":1,"type":"fixed","name":"n.F"}"#,
        ),
        ("JSON", r#"{"type":"string","title":"T"}"#, r#"{"title":"T","type":"string"}"#),
        (
            "PROTOBUF",
            "syntax='proto3'; message M { int32 a = 1; int32 b = 2; }",
            "syntax='proto3'; message M { int32 b = 2; int32 a = 1; }",
        ),
    ];
    for (format, one, other) in cases {
        let api = Api::new();
        let [one, other] = [one, other].map(|schema| text(format, schema));
        api.register("plain", &one).unwrap();
        assert_eq!(api.post("/subjects/plain", &other), Err(40403), "{format}");

        let id = api.post("/subjects/asked/versions?normalize=True", &one).unwrap()["id"].clone();
        assert_eq!(api.post("/subjects/asked?normalize=true", &other).unwrap()["id"], id);
        api.put("/config", &json!({ "normalize": true })).unwrap();
        assert_eq!(api.register("asked", &other), Ok((id.as_u64().unwrap(), 1)), "{format}");
    }
}

#[test]
fn a_rule_or_a_property_alone_makes_a_new_version() {
    let api = Api::new();
    let ruled = |expr| record(&[]).with_rules([rule("r", expr)]);
    assert_eq!(api.register("s", &ruled("true")), Ok((1, 1)));
    assert_eq!(api.register("s", &ruled("false")), Ok((2, 2)));
    assert_eq!(api.register("s", &ruled("false").with_properties(json!({ "a": "b" }))), Ok((3, 3)));
    assert_eq!(api.latest("s")["ruleSet"]["domainRules"][0]["expr"], "false");
}

#[test]
fn the_guid_is_the_digest_of_the_content() {
    let api = Api::new();
    let digest = |bytes: &[u8]| uuid::Uuid::from_bytes(Md5::digest(bytes).into()).to_string();
    api.register("bare", &avro(json!("int"))).unwrap();
    assert_eq!(api.latest("bare")["guid"], digest(b"\"int\""));

    let metadata =
        json!({ "tags": { "p": ["U", "T"] }, "properties": { "k": "v" }, "sensitive": ["k"] });
    let full = avro(json!("int")).with("metadata", metadata).with_rules([rule("r", "true")]);
    api.register("full", &full).unwrap();
    let guid = digest(b"\"int\"\x01pTUkvk\x01rCONDITIONWRITECELtrue");
    assert_eq!(api.latest("full")["guid"], guid);
    assert_eq!(
        api.get(&format!("/schemas/guids/{guid}")).unwrap()["metadata"]["properties"]["k"],
        "v"
    );
}

#[test]
fn contracts_whose_digests_collide_keep_their_own_guids() {
    let api = Api::new();
    for (subject, properties) in [("a", json!({ "ab": "c" })), ("b", json!({ "a": "bc" }))] {
        api.register(subject, &record(&[]).with_properties(properties.clone())).unwrap();
        let path = format!("/schemas/guids/{}", api.latest(subject)["guid"].as_str().unwrap());
        assert_eq!(api.get(&path).unwrap()["metadata"]["properties"], properties);
    }
}

#[test]
fn each_answer_has_the_members_that_confluents_has() {
    let api = Api::new();
    let members = |answer: Result<Value, u64>| {
        let mut names = Vec::from_iter(answer.unwrap().as_object().unwrap().keys().cloned());
        names
            .retain(|name| ["subject", "version", "id", "guid", "schema"].contains(&name.as_str()));
        names.sort();
        names.join(" ")
    };
    let contract = json_schema(json!({}));
    assert_eq!(members(api.post("/subjects/s/versions", &contract)), "guid id schema version");
    assert_eq!(members(api.post("/subjects/s", &contract)), "guid id schema subject version");
    assert_eq!(members(api.get("/subjects/s/versions/-1")), "guid id schema subject version");
    assert_eq!(members(api.get("/schemas/ids/1")), "guid schema");
    assert_eq!(members(api.get("/schemas/ids/1?subject=s")), "guid schema subject version");
    let latest = api.latest("s");
    let by_guid = format!("/schemas/guids/{}", latest["guid"].as_str().unwrap());
    assert_eq!(members(api.get(&by_guid)), "guid schema");
    assert_eq!(latest["schemaType"], "JSON");
    assert!(latest.as_object().unwrap().values().all(|value| !value.is_null()));
    assert_eq!(api.get("/schemas/ids/1?fetchMaxId=true").unwrap()["maxId"], 1);
}

#[test]
fn a_subject_may_hold_slashes_and_spaces() {
    let api = Api::new();
    api.register("acme%2Fmy%20file+1.proto", &proto3("message M {}")).unwrap();
    assert_eq!(api.get("/subjects"), Ok(json!(["acme/my file+1.proto"])));
    assert_eq!(api.latest("acme%2Fmy%20file%2B1%2Eproto")["id"], 1);
}

#[test]
fn concurrent_registrations_get_distinct_numbers() {
    let api = &Api::new();
    let mut numbers: Vec<_> = std::thread::scope(|scope| {
        let spawn =
            |n| scope.spawn(move || api.register("s", &record(&[&format!("f{n}")])).unwrap());
        Vec::from_iter((0..8).map(spawn)).into_iter().map(|t| t.join().unwrap()).collect()
    });
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter((1..=8).map(|n| (n, n))));
}
