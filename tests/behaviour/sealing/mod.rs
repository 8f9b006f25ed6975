//! `SEAL`: which values it takes, and what its ciphertext is bound to.

mod erasure;
mod pseudonyms;

use kafka_contracts::{
    Contract, Contracts, ErrorKind, Format, PlainJson, Result, Rule, RuleMode, Selection,
    Serialized,
    dlq::MemorySink,
    kms::MemoryPersonKeyStore,
    registry::{Compatibility, RegistryConfig},
};
use serde_json::{Value as Json, json};

use crate::{
    generated::{self, SECRET, seeds},
    support::{
        SUBJECT, TOPIC, Topic, builder, condition, encrypt, protobuf::proto3, read_json, shows,
        with_kek,
    },
};

const TOPICS: [&str; 3] = ["avro", "protobuf", "json"];

fn seal() -> Rule {
    with_kek(Rule::transform("seal", "SEAL", RuleMode::WriteRead).with_tag("PII"))
        .with_param("seal.into", "sealed")
}

/// A person with a sealed number, a map and a field of each item.
fn schemas() -> [Contract; 3] {
    let avro = r#"{"type": "record", "name": "Person", "fields": [
        {"name": "id", "type": "string"},
        {"name": "salary", "type": ["null", "int"], "confluent:tags": ["PII"]},
        {"name": "contacts", "type": {"type": "map", "values": "string"}, "confluent:tags": ["PII"]},
        {"name": "visits", "type": {"type": "array", "items": {"type": "record", "name": "Visit", "fields": [
            {"name": "shop", "type": "string"}, {"name": "card", "type": "string", "confluent:tags": ["PII"]}]}}},
        {"name": "sealed", "type": ["bytes", "null"]}]}"#;
    let protobuf = "message Person { string id = 1; int32 salary = 2 [PII]; map<string, string> contacts = 3 [PII];
        repeated Visit visits = 4; bytes sealed = 5; } message Visit { string shop = 1; string card = 2 [PII]; }";
    let json = r#"{"type": "object", "required": ["id", "contacts"], "properties": {
        "id": {"type": "string"},
        "salary": {"type": "integer", "confluent:tags": ["PII"]},
        "contacts": {"type": "object", "confluent:tags": ["PII"]},
        "visits": {"type": "array", "items": {"type": "object", "properties": {
            "shop": {"type": "string"}, "card": {"type": "string", "confluent:tags": ["PII"]}}}},
        "sealed": {"type": "string"}}}"#;
    [Contract::new(Format::Avro, avro), proto3(protobuf), Contract::new(Format::Json, json)]
}

fn person(id: &str) -> Json {
    json!({"id": id, "salary": 90_000, "contacts": {"SECRET key": "SECRET value"}, "visits": [{"shop": "a", "card": "SECRET card"}]})
}

/// Avro gives its empty `sealed` as a null.
fn without_target(mut value: Json) -> Json {
    assert!(value["sealed"].is_null(), "{value}");
    value.as_object_mut().unwrap().remove("sealed");
    value
}

fn write(contracts: &Contracts, topic: &str, value: &Json) -> Result<Serialized> {
    contracts.serializer(topic).serialize_blocking(&PlainJson(value.to_string()))
}

fn as_stored(topic: &Topic, record: &Serialized) -> Json {
    let keyless = builder(&topic.registry)
        .property("rule.executors._SEAL_.disabled", "true")
        .build()
        .unwrap();
    read_json(&keyless.deserializer(TOPIC), record).unwrap()
}

#[test]
fn values_of_any_type_leave_the_record_and_come_back() {
    for contract in schemas() {
        for algorithm in ["AES128_GCM", "AES256_GCM", "AES256_SIV"] {
            let rule = seal().with_param("encrypt.dek.algorithm", algorithm);
            let topic = Topic::new(contract.clone().with_rule(rule));
            let record = topic.write(&person("p")).unwrap();
            let stored = as_stored(&topic, &record);
            assert!(
                !shows(&record, SECRET)
                    && stored["salary"].is_null()
                    && stored["sealed"].is_string()
            );
            assert_eq!(stored["visits"][0]["shop"], "a");
            assert_eq!(without_target(topic.read(&record).unwrap()), person("p"));
        }
    }
}

#[test]
fn seeded_records_come_back_whole_or_their_contract_is_refused() {
    let (mut sealed, mut refused) = (0, 0);
    for case in seeds(60).flat_map(generated::tagged) {
        let mut contract = case.contract;
        let mut schema: Json = serde_json::from_str(&contract.schema).unwrap_or_default();
        contract.schema = match contract.format {
            Format::Protobuf if contract.schema.contains("proto2") => {
                contract.schema.replace("M0 {", "M0 { optional bytes sealed = 18000;")
            }
            Format::Protobuf => contract.schema.replace("M0 {", "M0 { bytes sealed = 18000;"),
            Format::Avro => {
                let field = json!({"name": "sealed", "type": ["null", "string"], "default": null});
                schema["fields"].as_array_mut().unwrap().push(field);
                schema.to_string()
            }
            _ => {
                schema["properties"]["sealed"] = json!({"type": "string"});
                schema.to_string()
            }
        };
        let (plain, topic) =
            (Topic::new(contract.clone()), Topic::new(contract.clone().with_rule(seal())));
        for sample in case.samples {
            match topic.write(&sample.plain) {
                Ok(record) => {
                    assert!(!shows(&record, SECRET), "{}", contract.schema);
                    assert!(!as_stored(&topic, &record).to_string().contains(SECRET));
                    assert_eq!(
                        topic.read(&record).unwrap(),
                        plain.round_trip(&sample.plain).unwrap(),
                        "{}",
                        contract.schema
                    );
                    sealed += sample.secrets;
                }
                Err(error) => {
                    let is_known = ["cannot be left null", "once it is sealed"]
                        .iter()
                        .any(|it| error.message().contains(it));
                    assert!(
                        is_known && !error.to_string().contains(SECRET),
                        "{error}\n{}",
                        contract.schema
                    );
                    refused += sample.secrets;
                }
            }
        }
    }
    assert!(sealed > refused, "{sealed} sealed, {refused} refused");
}

#[test]
fn a_contract_that_cannot_be_sealed_is_refused_by_name() {
    let [avro, protobuf, json] = schemas();
    for (contract, from, to, name) in [
        (&avro, r#"["null", "int"]"#, r#""int""#, "`salary`"),
        (&avro, r#"["bytes", "null"]"#, r#""bytes""#, "`sealed`"),
        (&protobuf, "bytes sealed", "int32 sealed", "`sealed`"),
        (&json, r#"["id", "#, r#"["id", "salary", "#, "`salary`"),
        (
            &json,
            r#""object", "confluent"#,
            r#""object", "minProperties": 1, "confluent"#,
            "contacts",
        ),
    ] {
        let contract = Contract::new(contract.format, contract.schema.replace(from, to));
        let topic = Topic::new(contract.with_rule(seal().with_on_failure("NONE")));
        let mut value = person("p");
        if to == r#""bytes""# {
            value["sealed"] = "".into();
        }
        let error = topic.write(&value).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
    for rule in [
        seal().with_param("seal.persn", "message.id"),
        seal().with_param("seal.person", ""),
        encrypt().with_param("seal.person", "message.id"),
    ] {
        let error = Topic::new(json.clone().with_rule(rule)).write(&person("p")).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidRule && error.message().contains("seal.person"),
            "{error}"
        );
    }
}

#[test]
fn a_writer_cannot_fill_the_field_for_the_ciphertext() {
    for contract in schemas() {
        let mut value = person("p");
        value["sealed"] = "AAAA".into();
        assert_eq!(
            Topic::new(contract.with_rule(seal()))
                .write(&value)
                .unwrap_err()
                .path()
                .map(|it| it.ends_with("sealed")),
            Some(true)
        );
    }
}

#[test]
fn a_ciphertext_opens_only_for_its_subject_and_places() {
    let [_, _, contract] = schemas();
    let rule = seal().with_on_failure("ERROR,NONE");
    let topic = Topic::with(
        contract.clone().with_rule(rule.clone().with_param("seal.person", "message.id")),
        |it| it.person_key_store(MemoryPersonKeyStore::new()),
    );
    let record = topic.write(&person("p")).unwrap();
    assert!(topic.contracts.deserializer("other").read_blocking::<PlainJson>(&record).is_err());

    let (frame, stored) = (&record.bytes().unwrap()[..5], as_stored(&topic, &record));
    let text = stored["sealed"].as_str().unwrap();
    let altered = format!("{}AAAA{}", &text[..60], &text[64..]);
    for (name, value) in [
        ("visits", json!([{}, {}])),
        ("sealed", altered.into()),
        ("sealed", "".into()),
        ("sealed", "AQE=".into()),
    ] {
        let mut changed = stored.clone();
        changed[name] = value;
        let error = topic.read(&[frame, changed.to_string().as_bytes()].concat()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Encryption, "{error}");
    }
}

#[test]
fn a_migration_computes_with_sealed_values_and_a_letter_holds_none() {
    let ([.., first], sink) = (schemas(), MemorySink::new());
    let refuse = condition("never", "message.id != 'bad'")
        .with_on_failure("DLQ")
        .with_param("dlq.topic", "letters");
    let topic = Topic::with(first.clone().with_rule(refuse).with_rule(seal()), |it| {
        it.dead_letter_sink(sink.clone())
    });
    topic.write(&person("bad")).unwrap_err();
    let letter = String::from_utf8(sink.take().remove(0).value.unwrap()).unwrap();
    assert!(
        letter.contains("bad") && !letter.contains(SECRET) && !letter.contains("90000"),
        "{letter}"
    );

    let record = topic.write(&person("p")).unwrap();
    topic
        .registry
        .configure(&RegistryConfig::new().with_compatibility(Compatibility::None))
        .unwrap();
    let to_cents = Rule::transform("cents", "JSONATA", RuleMode::Upgrade)
        .with_expr("$merge([$, {'salary': salary * 100}])");
    topic.registry.add(SUBJECT, first.with_rule(to_cents).with_rule(seal())).unwrap();
    let reader = builder(&topic.registry)
        .build()
        .unwrap()
        .deserializer(TOPIC)
        .with_selection(Selection::Latest);
    assert_eq!(read_json(&reader, &record).unwrap()["salary"], 9_000_000);
}
