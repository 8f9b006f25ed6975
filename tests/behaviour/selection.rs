//! Which version of a subject writes, and which one a record is read as.

use std::time::{Duration, Instant};

use kafka_contracts::{
    Contract, ErrorKind, Result, SchemaId, Selection, Serialized, Serializer,
    registry::{Compatibility, Deleted, RegistryAdmin, RegistryConfig},
};
use serde_json::{Value as Json, json};

use crate::support::{
    self, SSN, SUBJECT, TOPIC, Topic, encrypt, people, person,
    protobuf::proto3,
    read_json,
    schemas::{avro, json_schema, object, record, secret},
    shows,
};

/// Its one field has its number as default, so a read shows which version it was read as.
fn version(number: u32) -> Contract {
    let field = json!({"name": format!("v{number}"), "type": "int", "default": number});
    avro(json!({"type": "record", "name": "R", "fields": [field]}))
        .with_property("major", (number / 3).to_string())
}

fn three_versions() -> Topic {
    let topic = Topic::new(version(1));
    (2..=3).for_each(|number| drop(topic.registry.add(SUBJECT, version(number)).unwrap()));
    topic
}

fn id_written_by(serializer: &Serializer) -> Result<u8> {
    Ok(serializer.serialize_blocking(&json!({}))?.bytes().unwrap()[4])
}

#[test]
fn each_selection_names_the_same_version_to_a_writer_and_a_reader() {
    let topic = three_versions();
    let guid = topic.registry.add(SUBJECT, version(2)).unwrap().guid.unwrap();
    let first = topic
        .serializer
        .clone()
        .with_selection(Selection::Version(1))
        .serialize_blocking(&json!({}))
        .unwrap();
    assert_eq!(id_written_by(&topic.serializer).unwrap(), 3);
    assert_eq!(topic.read(&first).unwrap(), json!({"v1": 1}));
    for (selection, number) in [
        (Selection::Latest, 3),
        (Selection::group("major", "0"), 2),
        (Selection::Version(1), 1),
        (Selection::Id(SchemaId::Number(2)), 2),
        (Selection::Id(SchemaId::Guid(guid)), 2),
    ] {
        assert_eq!(
            id_written_by(&topic.serializer.clone().with_selection(selection.clone())).unwrap(),
            number
        );
        let reader = topic.deserializer.clone().with_selection(selection);
        assert_eq!(read_json(&reader, &first).unwrap(), json!({format!("v{number}"): number}));
    }
}

#[test]
fn confluent_s_settings_choose_the_version_and_exclude_one_another() {
    let topic = three_versions();
    let guid = topic.registry.add(SUBJECT, version(2)).unwrap().guid.unwrap().to_string();
    for (key, value, id) in [
        ("use.latest.version", "true", 3),
        ("use.latest.version", "false", 1),
        ("use.latest.with.metadata", "major=0", 2),
        ("use.schema.id", "2", 2),
        ("use.schema.guid", &guid, 2),
        ("auto.register.schemas", "true", 1),
    ] {
        let contracts = support::builder(&topic.registry).property(key, value).build().unwrap();
        assert_eq!(
            id_written_by(&contracts.serializer(TOPIC).with_schema(version(1))).unwrap(),
            id,
            "{key}"
        );
    }
    let both = support::builder(&topic.registry)
        .property("auto.register.schemas", "true")
        .property("use.schema.id", "1");
    assert_eq!(both.build().unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn a_selection_that_names_nothing_is_not_found() {
    let topic = three_versions();
    let absent = [
        Selection::Version(9),
        Selection::Id(SchemaId::Number(9)),
        Selection::group("major", "9"),
        Selection::LookUp,
    ];
    for selection in absent {
        let serializer = topic.serializer.clone().with_schema(version(4)).with_selection(selection);
        assert_eq!(id_written_by(&serializer).unwrap_err().kind(), ErrorKind::NotFound);
    }
    let schemaless = topic.serializer.with_selection(Selection::LookUp);
    assert!(id_written_by(&schemaless).unwrap_err().message().contains("with_schema"));
}

#[test]
fn nothing_is_registered_unless_asked() {
    let topic = three_versions();
    let own = topic.serializer.with_schema(version(4));
    assert_eq!(id_written_by(&own).unwrap(), 3);
    assert_eq!(id_written_by(&own.with_selection(Selection::AutoRegister)).unwrap(), 4);
}

#[test]
fn a_running_serializer_moves_to_a_new_latest_version() {
    let [contract, ..] = people();
    let topic = Topic::with(contract.clone(), |it| it.refresh_interval(Duration::from_millis(10)));
    assert!(shows(&topic.write(&person()).unwrap(), SSN));
    topic.registry.add(SUBJECT, contract.with_rule(encrypt())).unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while shows(&topic.write(&person()).unwrap(), SSN) {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Writes with `own` where `latest` is the subject's second version and `first` its first.
fn write_with(
    own: &Contract,
    selection: Selection,
    [first, latest]: [&Contract; 2],
    value: &Json,
) -> Result<Serialized> {
    let topic = Topic::new(first.clone());
    let unchecked = RegistryConfig::new().with_compatibility(Compatibility::None);
    topic.registry.configure(&unchecked).unwrap();
    topic.registry.add(SUBJECT, latest.clone()).unwrap();
    topic.serializer.with_schema(own.clone()).with_selection(selection).serialize_blocking(value)
}

#[test]
fn looking_up_or_registering_a_version_without_the_latest_one_s_encryption_is_refused() {
    for bare in people() {
        let latest = bare.clone().with_rule(encrypt());
        for selection in [Selection::LookUp, Selection::AutoRegister] {
            let error = write_with(&bare, selection, [&bare, &latest], &person()).unwrap_err();
            assert_eq!((error.kind(), error.rule()), (ErrorKind::InvalidContract, Some("encrypt")));
        }
    }
}

#[test]
fn so_is_a_version_that_has_the_rule_and_lacks_a_tag() {
    let mut aliased = record("R", json!({"tax_id!": "string"}));
    aliased["fields"][0]["aliases"] = json!(["ssn"]);
    let [clear, hidden] =
        [json!({"type": "string"}), secret()].map(|ssn| object(json!({"ssn": ssn})));
    let untagged = avro(record("R", json!({"ssn": "string"})));
    for (own, latest) in [
        (untagged.clone(), avro(record("R", json!({"ssn!": "string"})))),
        (untagged.clone(), untagged.clone().with_tag("**.ssn", "PII")),
        (untagged.clone(), avro(record("moved.R", json!({"ssn!": "string"})))),
        (untagged, avro(aliased)),
        (
            proto3("message R { string ssn = 1; }"),
            proto3("message R { string renamed = 1 [PII]; }"),
        ),
        (json_schema(clear.clone()), json_schema(hidden.clone())),
        (
            json_schema(object(json!({"a": hidden, "b": clear}))),
            json_schema(object(json!({"a": hidden, "b": hidden}))),
        ),
    ] {
        let (own, latest) = (own.with_rule(encrypt()), latest.with_rule(encrypt()));
        let error =
            write_with(&own, Selection::LookUp, [&own, &latest], &json!({"ssn": SSN})).unwrap_err();
        assert!(
            error.message().contains("ssn` would not be encrypted"),
            "{}: {error}",
            latest.schema
        );
    }
}

#[tokio::test]
async fn a_schema_that_would_drop_a_tag_is_not_registered_and_one_that_keeps_it_is() {
    let topic =
        Topic::new(avro(record("R", json!({"ssn!": "string", "old": "int"}))).with_rule(encrypt()));
    let (value, subject) = (json!({"ssn": SSN}), SUBJECT.into());
    let registering = topic.serializer.with_selection(Selection::AutoRegister);
    let untagged = registering.clone().with_schema(avro(record("R", json!({"ssn": "string"}))));
    assert_eq!(untagged.serialize(&value).await.unwrap_err().kind(), ErrorKind::InvalidContract);
    assert_eq!(topic.registry.versions(&subject, Deleted::Include).await.unwrap(), [1]);
    let tagged = registering.with_schema(avro(record("R", json!({"ssn!": "string"}))));
    assert!(!shows(&tagged.serialize(&value).await.unwrap(), SSN));
    assert_eq!(topic.registry.versions(&subject, Deleted::Include).await.unwrap(), [1, 2]);
}

#[test]
fn a_reader_s_own_schema_does_not_lose_the_read_rules() {
    let [contract, ..] = people();
    let topic = Topic::new(contract.with_rule(encrypt()));
    let reader = topic
        .deserializer
        .clone()
        .with_schema(avro(record("test.Person", json!({"ssn": "string"}))));
    assert_eq!(read_json(&reader, &topic.write(&person()).unwrap()).unwrap(), json!({"ssn": SSN}));
}

#[test]
fn an_older_schema_is_refused_if_a_pattern_of_the_latest_tags_more() {
    let [avro, _, json] = people().map(|it| it.with_rule(encrypt()));
    for (contract, narrow, wide) in [(avro, "**.s*", "test.Person.*e"), (json, "$.s*", "$.n*")] {
        let (older, latest) =
            (contract.clone().with_tag(narrow, "PII"), contract.with_tag(wide, "PII"));
        let topic = Topic::new(older.clone());
        topic.registry.add(SUBJECT, latest).unwrap();
        for selection in [Selection::LookUp, Selection::AutoRegister] {
            let serializer =
                topic.serializer.clone().with_schema(older.clone()).with_selection(selection);
            let error = serializer.serialize_blocking(&person()).unwrap_err();
            assert!(error.message().contains("`note` would not be encrypted"), "{error}");
        }
    }
}
