//! What each call sends, and what it makes of the reply.

use std::{collections::BTreeMap, time::Duration};

use kafka_contracts_registry::{
    Compatibility, Deletion, HttpRegistry, RegistryAdmin, RegistryConfig,
};
use kafka_contracts_serdes::{
    Algorithm, Contract, DekId, Deleted, ErrorKind, Format, Kek, KeyStore, RecordPart, Registry,
    SchemaId, Version, internal::support::runtime::block_on,
};
use metrics_util::debugging::DebuggingRecorder;
use serde_json::json;

use crate::{
    fetch, quick,
    scripted::{Server, Step, refusal, reply, schema},
};

fn playing(steps: impl Into<Vec<Step>>) -> (Server, HttpRegistry) {
    let server = Server::playing(steps);
    let registry = quick(&server.url).build().unwrap();
    (server, registry)
}

fn int() -> Contract {
    Contract::new(Format::Avro, "\"int\"")
}

#[test]
fn a_subject_is_one_path_segment_behind_the_base_path() {
    let server = Server::playing([schema()]);
    let registry = HttpRegistry::new(&format!(" {}/apis/ccompat/ ", server.url)).unwrap();
    let subject = ":.eu:a/b c+é%?#.proto".into();
    block_on(registry.version(&subject, Version::Latest)).unwrap();
    block_on(registry.by_id(&SchemaId::Number(7), Some(&subject))).unwrap();
    let escaped = "%3A.eu%3Aa%2Fb%20c%2B%C3%A9%25%3F%23.proto";
    let expected = [
        format!("GET /apis/ccompat/subjects/{escaped}/versions/latest"),
        format!("GET /apis/ccompat/schemas/ids/7?subject={escaped}"),
    ];
    assert_eq!(server.lines(), expected);
}

#[test]
fn a_name_that_would_point_elsewhere_is_never_sent() {
    let (server, registry) = playing([reply(200, "[]")]);
    for name in ["", ".", ".."] {
        let error = block_on(registry.delete_subject(&name.into(), Deletion::Soft)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
    }
    assert!(server.lines().is_empty());
}

#[test]
fn absent_members_are_left_out_and_a_bare_id_stays_bare() {
    let (server, registry) = playing([reply(200, r#"{"id":9}"#)]);
    let stored = block_on(registry.register(&"s".into(), &int())).unwrap();
    assert_eq!((stored.id, stored.contract.schema.as_str()), (Some(9), ""));
    assert_eq!(server.bodies(), [json!({"schemaType": "AVRO", "schema": "\"int\""})]);
    assert_eq!(server.header("content-type"), ["application/vnd.schemaregistry.v1+json"]);
    assert_eq!(server.header("confluent-accept-unknown-properties"), ["true"]);
}

#[test]
fn look_ups_carry_their_flags() {
    let server = Server::playing([schema()]);
    let registry = quick(&server.url).normalize_schemas(true).build().unwrap();
    let subject = "s".into();
    let wanted = BTreeMap::from([("a".into(), "1 &".into()), ("b".into(), "2".into())]);
    let guid = "00000000-0000-0000-0000-000000000001";
    block_on(registry.version(&subject, 2.into())).unwrap();
    block_on(registry.latest_with_metadata(&subject, &wanted)).unwrap();
    block_on(registry.look_up(&subject, &int(), Deleted::Include)).unwrap();
    block_on(registry.register(&subject, &int())).unwrap();
    let found = block_on(registry.by_id(&SchemaId::Guid(guid.parse().unwrap()), None)).unwrap();
    assert_eq!(found.guid.unwrap().to_string(), guid);
    let expected = [
        "GET /subjects/s/versions/2?deleted=true",
        "GET /subjects/s/metadata?key=a&value=1%20%26&key=b&value=2",
        "POST /subjects/s?normalize=true&deleted=true",
        "POST /subjects/s/versions?normalize=true",
        &format!("GET /schemas/guids/{guid}"),
    ];
    assert_eq!(server.lines(), expected);
}

#[test]
fn a_refusal_has_its_kind_and_code_and_is_not_retried() {
    for (code, kind) in [
        (40101, ErrorKind::Denied),
        (40301, ErrorKind::Denied),
        (40403, ErrorKind::NotFound),
        (409, ErrorKind::Conflict),
        (42201, ErrorKind::InvalidContract),
        (42210, ErrorKind::InvalidContract),
        (42206, ErrorKind::Registry),
    ] {
        let (server, registry) = playing([refusal(code, "the\nreason")]);
        let error = fetch(&registry).unwrap_err();
        assert_eq!((error.kind(), error.code(), error.is_retriable()), (kind, Some(code), false));
        assert!(error.message().contains("/schemas/ids/1: the reason"), "{error}");
        assert_eq!(server.lines().len(), 1);
    }
}

#[test]
fn a_gateways_page_is_an_outage_and_not_a_missing_id() {
    for status in [200, 404] {
        let error = fetch(&playing([reply(status, "<html>no back end</html>")]).1).unwrap_err();
        assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Registry, true));
    }
}

#[test]
fn karapaces_answer_to_a_call_that_it_lacks_is_no_outage() {
    let (_server, registry) = playing([reply(404, r#""Not Found""#)]);
    assert!(!block_on(registry.keeps_rules()).unwrap());
}

#[test]
fn a_refusal_of_a_request_with_rules_names_them() {
    let plain = Contract::new(Format::Avro, r#""int""#);
    let with_rules = plain.clone().with_rule(kafka_contracts_serdes::Rule::transform(
        "a",
        "CEL",
        Default::default(),
    ));
    for (contract, names_them) in [(plain, false), (with_rules, true)] {
        let (_server, registry) = playing([refusal(422, "parse error at offset 42")]);
        let error = block_on(registry.register(&"s".into(), &contract)).unwrap_err();
        assert_eq!(
            error.message().contains("`ruleSet`") && error.message().contains("Redpanda"),
            names_them
        );
    }
}

#[test]
fn a_reply_without_a_schema_is_an_error() {
    for body in ["{}", "[]", "", r#"{"schema": 1}"#, r#"{"schema":"x","schemaType":"XML"}"#] {
        let error = fetch(&playing([reply(200, body)]).1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Registry, "{body}");
    }
}

#[test]
fn replies_are_bounded_whether_or_not_they_declare_a_length() {
    for header in ["", "content-length: 999999999999\r\n"] {
        let head = format!("HTTP/1.1 200 OK\r\n{header}\r\n");
        let server = Server::playing([Step::Endless(head, " ".repeat(4096), Duration::ZERO)]);
        let registry = quick(&server.url).max_response_bytes(100_000).build().unwrap();
        let error = fetch(&registry).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.message().contains("http.max.response.bytes"));
    }
}

#[test]
fn a_registry_without_associations_has_none() {
    let ask = |step| {
        let (server, registry) = playing([step]);
        let answer = block_on(registry.associated_subject(None, "t", RecordPart::Key));
        let line = "GET /associations/resources/-/t?resourceType=topic&associationType=key";
        assert_eq!(server.lines()[0], line);
        answer
    };
    for step in [reply(200, "[]"), refusal(40410, ""), reply(404, "<html>"), reply(405, "")] {
        assert_eq!(ask(step).unwrap(), None);
    }
    assert_eq!(ask(reply(200, r#"[{"subject":"a"}]"#)).unwrap(), Some("a".into()));
    assert!(ask(reply(200, r#"[{"subject":"a"},{"subject":"b"}]"#)).is_err());
    assert!(ask(reply(503, "")).unwrap_err().is_retriable());
}

#[test]
fn config_falls_back_on_the_global_one() {
    let global = json!({"compatibility": "FULL", "compatibilityLevel": "FULL", "normalize": true});
    let (server, registry) = playing([refusal(40408, ""), reply(200, global)]);
    let config = block_on(registry.config(Some(&"s".into()))).unwrap();
    assert_eq!((config.compatibility, config.normalize), (Some(Compatibility::Full), Some(true)));
    let change = RegistryConfig::new().with_compatibility(Compatibility::ForwardTransitive);
    block_on(registry.set_config(None, &change)).unwrap();
    assert_eq!(
        server.lines(),
        ["GET /config/s?defaultToGlobal=true", "GET /config", "PUT /config"]
    );
    assert_eq!(server.bodies()[2], json!({"compatibility": "FORWARD_TRANSITIVE"}));
}

#[test]
fn only_a_verdict_or_a_new_subject_counts_as_compatible() {
    let check = |step| block_on(playing([step]).1.incompatibilities(&"s".into(), &int()));
    assert!(check(reply(200, r#"{"is_compatible":true,"messages":["x"]}"#)).unwrap().is_empty());
    assert!(check(refusal(40401, "")).unwrap().is_empty());
    assert_eq!(check(reply(200, r#"{"is_compatible":false,"messages":["x"]}"#)).unwrap(), ["x"]);
    assert_eq!(check(reply(200, r#"{"is_compatible":false}"#)).unwrap().len(), 1);
    assert!(check(refusal(404, "no such path")).is_err());
}

#[test]
fn a_retried_deletion_of_the_latest_version_deletes_only_that_one() {
    let latest = reply(200, json!({"version": 3, "schema": "\"int\""}));
    let (server, registry) = playing([latest, reply(503, ""), reply(200, 3)]);
    let deleted = block_on(registry.delete_version(&"s".into(), Version::Latest, Deletion::Soft));
    assert_eq!(deleted.unwrap(), 3);
    assert_eq!(server.lines()[1..], ["DELETE /subjects/s/versions/3"; 2]);
}

#[test]
fn keys_are_told_apart_by_context_and_algorithm() {
    let kek = json!({"name": "k/1", "kmsType": "local-kms", "kmsKeyId": "x"});
    let dek = json!({"kekName": "k/1", "subject": "s", "version": 2, "algorithm": "AES256_SIV",
        "encryptedKeyMaterial": "AQI="});
    let (server, registry) =
        playing([reply(200, &kek), reply(200, kek), reply(405, ""), reply(200, dek)]);
    let id = DekId::new("k/1", "s", Algorithm::Aes256Siv);
    block_on(registry.kek("k/1", Some(".eu"), Deleted::Include)).unwrap();
    block_on(registry.create_kek(&Kek::new("k/1", "local-kms", "x"), Some(".eu"))).unwrap();
    block_on(registry.create_dek(&id, 2, Some(&[1, 2]))).unwrap();
    block_on(registry.rewrap_dek(&id, 2, None)).unwrap();
    let found = block_on(registry.dek(&id, Version::Latest, Deleted::Exclude)).unwrap();
    assert_eq!(found.wrapped, Some(vec![1, 2]));
    let expected = [
        "GET /k%2F1?deleted=true&context=.eu",
        "POST ?context=.eu",
        "POST /k%2F1/deks/s",
        "POST /k%2F1/deks",
        "POST /k%2F1/deks/s?rewrap=true",
        "GET /k%2F1/deks/s/versions/latest?algorithm=AES256_SIV",
    ];
    assert_eq!(server.lines(), expected.map(|line| line.replace(' ', " /dek-registry/v1/keks")));
    let body = json!({"subject": "s", "version": 2, "algorithm": "AES256_SIV", "encryptedKeyMaterial": "AQI="});
    assert_eq!(server.bodies()[2..4], [body.clone(), body]);
}

#[test]
fn key_material_stays_out_of_errors() {
    let id = DekId::new("k", "s", Algorithm::Aes256Gcm);
    for step in [
        reply(200, r#""c2VjcmV0""#),
        reply(200, json!({"kekName": "k", "subject": "s", "version": 1, "algorithm": "c2VjcmV0"})),
        reply(500, json!({"keyMaterial": "c2VjcmV0"})),
        refusal(42271, "bad material c2VjcmV0"),
    ] {
        let error = block_on(playing([step]).1.create_dek(&id, 1, Some(b"secret"))).unwrap_err();
        assert!(!format!("{error:?}").contains("c2VjcmV0"), "{error}");
    }
}

#[test]
fn latency_and_retries_are_measured() {
    let recorder = DebuggingRecorder::new();
    let snapshots = recorder.snapshotter();
    recorder.install().unwrap();
    block_on(playing([reply(503, ""), refusal(40470, "")]).1.dek_subjects("k")).unwrap_err();
    let mut seen: Vec<_> = (snapshots.snapshot().into_vec().iter())
        .map(|(key, ..)| {
            let labels: Vec<_> = key.key().labels().map(|label| label.value()).collect();
            format!("{} {}", key.key().name(), labels.join(" "))
        })
        .filter(|line| line.contains("dek_subjects"))
        .collect();
    seen.sort();
    let expected = [
        "kafka_contracts_registry_request_seconds dek_subjects not_found",
        "kafka_contracts_registry_retries_total dek_subjects",
    ];
    assert_eq!(seen, expected);
}
