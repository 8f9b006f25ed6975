//! `SEAL`, the keys of persons, and `PSEUDONYMIZE`.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use kafka_contracts::{
    Builder, Contract, Contracts, Error, ErrorKind, Format, PlainJson, Result, Rule, RuleMode,
    Selection, Serialized, async_trait,
    dlq::MemorySink,
    kms::{MemoryPersonKeyStore, PersonHash, PersonKey, PersonKeyStore},
    registry::{Compatibility, EmbeddedRegistry, RegistryConfig},
};
use serde_json::{Value as Json, json};

use crate::{
    generated::{self, SECRET, seeds},
    support::{
        SUBJECT, TOPIC, Topic, builder, condition, encrypt, protobuf::proto3, read_json, shows,
        with_kek,
    },
};

fn seal() -> Rule {
    with_kek(Rule::transform("seal", "SEAL", RuleMode::WriteRead).with_tag("PII"))
        .with_param("seal.into", "sealed")
}

fn by_person() -> Rule {
    seal().with_param("seal.person", "message.id")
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

/// Three topics, one in each format, and the store that their clients share.
struct World {
    registry: EmbeddedRegistry,
    persons: MemoryPersonKeyStore,
}

const TOPICS: [&str; 3] = ["avro", "protobuf", "json"];

impl World {
    fn new(rules: &[Rule]) -> Self {
        let registry = EmbeddedRegistry::new();
        for (topic, contract) in TOPICS.iter().zip(schemas()) {
            registry
                .add(
                    format!("{topic}-value"),
                    rules.iter().cloned().fold(contract, Contract::with_rule),
                )
                .unwrap();
        }
        Self { registry, persons: MemoryPersonKeyStore::new() }
    }

    fn builder(&self) -> Builder {
        builder(&self.registry).person_key_store(self.persons.clone())
    }

    fn client(&self) -> Contracts {
        self.builder().build().unwrap()
    }

    fn erased(client: &Contracts, topic: &str, record: &Serialized) -> Vec<String> {
        let read = client.deserializer(topic).read_blocking::<PlainJson>(record).unwrap().unwrap();
        assert_eq!(read.value().0.contains(SECRET), read.erased_fields().is_empty());
        read.erased_fields().to_vec()
    }
}

#[tokio::test]
async fn a_forgotten_person_is_erased_from_every_topic_until_readmitted() {
    let world = World::new(&[by_person().with_on_failure("NONE")]);
    let (keyring, producer) = (world.builder().build_keyring().unwrap(), world.client());
    assert_eq!(keyring.forget("other", ["gone"]).await.unwrap_err().kind(), ErrorKind::NotFound);
    let records = TOPICS
        .map(|topic| ["gone", "kept"].map(|id| write(&producer, topic, &person(id)).unwrap()));
    assert_eq!(keyring.forget("kek", ["gone", "unknown"]).await.unwrap(), [true, false]);

    let client = world.client();
    for (topic, [gone, kept]) in TOPICS.iter().zip(&records) {
        assert_eq!(
            World::erased(&client, topic, gone),
            ["contacts", "salary", "visits[0].card"]
                .map(|it| format!("{}{it}", if *topic == "json" { "$." } else { "" }))
        );
        assert!(World::erased(&client, topic, kept).is_empty());
        for id in ["gone", "unknown"] {
            let error = write(&client, topic, &person(id)).unwrap_err().to_string();
            assert!(error.contains("keys readmit") && !error.contains(id), "{error}");
        }
    }
    assert_eq!(keyring.readmit("kek", ["gone", "kept"]).await.unwrap(), [true, false]);
    let later = write(&world.client(), "avro", &person("gone")).unwrap();
    assert!(World::erased(&client, "avro", &later).is_empty());
    assert!(!World::erased(&client, "avro", &records[0][0]).is_empty());
}

#[tokio::test]
async fn a_running_client_follows_an_erasure() {
    let world = World::new(&[by_person()]);
    let client = world.builder().property("cache.expiry.secs", "1").build().unwrap();
    let record = write(&client, "json", &person("p")).unwrap();
    world.builder().build_keyring().unwrap().forget("kek", ["p"]).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(1_050)).await;
    assert!(!World::erased(&client, "json", &record).is_empty());
    assert!(write(&client, "json", &person("p")).is_err());
}

#[tokio::test]
async fn the_person_is_who_the_writer_named_before_any_rule_hid_the_id() {
    let hide = |rule_type, mode| with_kek(Rule::transform("hide", rule_type, mode).with_tag("KEY"));
    for rule in [hide("ENCRYPT", RuleMode::WriteRead), hide("PSEUDONYMIZE", RuleMode::Write)] {
        let (world, [.., contract]) = (World::new(&[]), schemas());
        world
            .registry
            .add(SUBJECT, contract.with_tag("$.id", "KEY").with_rule(rule).with_rule(by_person()))
            .unwrap();
        let record = write(&world.client(), TOPIC, &person("the id")).unwrap();
        assert!(
            !shows(&record, "the id") && World::erased(&world.client(), TOPIC, &record).is_empty()
        );
        assert_eq!(
            world.builder().build_keyring().unwrap().forget("kek", ["the id"]).await.unwrap(),
            [true]
        );
    }
}

/// Writes `value`, forgets its person, and reads it: the value and the erased fields.
async fn after_erasure(contract: Contract, value: &Json) -> (Json, Vec<String>) {
    let world = World::new(&[]);
    world.registry.add(SUBJECT, contract.with_rule(by_person())).unwrap();
    let record = write(&world.client(), TOPIC, value).unwrap();
    world.builder().build_keyring().unwrap().forget("kek", ["p"]).await.unwrap();
    let read =
        world.client().deserializer(TOPIC).read::<PlainJson>(&record).await.unwrap().unwrap();
    (read.value().0.parse().unwrap(), read.erased_fields().to_vec())
}

#[tokio::test]
async fn every_use_of_a_type_is_named_as_erased() {
    let schema = "message P { string id = 1; bytes sealed = 2; X home = 3; X work = 4; X none = 5; } message X { string s = 1 [PII]; }";
    let value = json!({"id": "p", "home": {"s": "a"}, "work": {"s": "b"}});
    assert_eq!(after_erasure(proto3(schema), &value).await.1, ["home.s", "work.s"]);
}

#[tokio::test]
async fn undeclared_members_are_sealed_only_where_they_are_tagged() {
    let (tagged, plain) =
        (json!({"type": "string", "confluent:tags": ["PII"]}), json!({"type": "string"}));
    let value = json!({"id": "p", "pii_x": "a", "pub_x": "b", "pub_pii_x": "c", "other": "d"});
    for (others, left) in [
        (&plain, json!({"id": "p", "pub_x": "b", "other": "d"})),
        (&tagged, json!({"id": "p", "pub_x": "b"})),
    ] {
        let schema = json!({"type": "object", "properties": {"id": plain, "sealed": plain},
            "patternProperties": {"pii_": tagged, "^pub_": plain}, "additionalProperties": others});
        assert_eq!(
            after_erasure(Contract::new(Format::Json, schema.to_string()), &value).await.0,
            left
        );
    }
}

#[tokio::test]
async fn rules_on_read_let_an_erased_record_through() {
    let mask = Rule::transform("mask", "CEL_FIELD", RuleMode::Read)
        .with_expr("name == 'card' ; value.substring(0, 2) + '***'");
    let check = Rule::condition("paid", "CEL", RuleMode::WriteRead).with_expr("message.salary > 0");
    for contract in schemas() {
        let contract = contract.with_rule(mask.clone()).with_rule(check.clone());
        assert_eq!(after_erasure(contract, &person("p")).await.0["visits"][0]["shop"], "a");
    }
}

#[test]
fn the_pseudonym_of_a_uuid_is_a_uuid() {
    let schema = r#"{"type": "string", "logicalType": "uuid", "confluent:tags": ["PII"]}"#;
    let schema = format!(
        r#"{{"type": "record", "name": "R", "fields": [{{"name": "id", "type": {schema}}}]}}"#
    );
    let rule = with_kek(Rule::transform("hash", "PSEUDONYMIZE", RuleMode::Write).with_tag("PII"));
    let topic = Topic::new(Contract::new(Format::Avro, schema).with_rule(rule));
    let read = topic.round_trip(&json!({"id": uuid::Uuid::nil()})).unwrap();
    assert_eq!(uuid::Uuid::parse_str(read["id"].as_str().unwrap()).unwrap().get_version_num(), 8);
}

/// Counts the lookups, which are slow enough for others to gather, or fails them.
#[derive(Clone, Default)]
struct Watched {
    inner: MemoryPersonKeyStore,
    lookups: Arc<AtomicUsize>,
    is_down: bool,
}

#[async_trait]
impl PersonKeyStore for Watched {
    async fn person_keys(&self, kek: &str, persons: &[PersonHash]) -> Result<Vec<PersonKey>> {
        if self.is_down {
            return Err(Error::new(ErrorKind::Registry, "it is down").retriable());
        }
        self.lookups.fetch_add(1, Relaxed);
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        self.inner.person_keys(kek, persons).await
    }

    async fn has_persons(&self, kek: &str) -> Result<bool> {
        self.inner.has_persons(kek).await
    }

    async fn add_person_keys(&self, kek: &str, keys: &[PersonKey]) -> Result<()> {
        self.inner.add_person_keys(kek, keys).await
    }

    async fn forget_persons(&self, kek: &str, persons: &[PersonHash], at_ms: i64) -> Result<()> {
        self.inner.forget_persons(kek, persons, at_ms).await
    }
}

#[test]
fn only_the_marker_means_erased() {
    let world = World::new(&[by_person().with_on_failure("NONE")]);
    let record = write(&world.client(), "avro", &person("p")).unwrap();
    let down = Watched { is_down: true, ..Watched::default() };
    for (builder, kind) in [
        (builder(&world.registry), ErrorKind::Config),
        (world.builder().person_key_store(MemoryPersonKeyStore::new()), ErrorKind::NotFound),
        (world.builder().person_key_store(down), ErrorKind::Registry),
    ] {
        let error = builder
            .build()
            .unwrap()
            .deserializer("avro")
            .read_blocking::<PlainJson>(&record)
            .unwrap_err();
        assert_eq!((error.kind(), error.is_retriable()), (kind, kind == ErrorKind::Registry));
    }
}

#[tokio::test]
async fn lookups_that_miss_together_share_a_call() {
    let (world, store) = (World::new(&[by_person()]), Watched::default());
    let serializer =
        world.builder().person_key_store(store.clone()).build().unwrap().serializer("avro");
    let values: Vec<_> =
        (0..200).map(|id| PlainJson(person(&id.to_string()).to_string())).collect();
    futures_util::future::try_join_all(values.iter().map(|it| serializer.serialize(it)))
        .await
        .unwrap();
    assert!(store.lookups.load(Relaxed) < 50, "{:?}", store.lookups);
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

#[test]
fn a_pseudonym_is_the_same_on_every_topic_under_one_kek() {
    let rule = with_kek(Rule::transform("hash", "PSEUDONYMIZE", RuleMode::Write).with_tag("KEY"));
    let pseudonyms = |id: &str| {
        let registry = EmbeddedRegistry::new();
        let client = builder(&registry).build().unwrap();
        let each = TOPICS.iter().zip(schemas()).map(|(topic, contract)| {
            registry
                .add(
                    format!("{topic}-value"),
                    contract.with_tag("**.id", "KEY").with_rule(rule.clone()).with_rule(seal()),
                )
                .unwrap();
            [id, "another"].map(|id| {
                read_json(&client.deserializer(topic), &write(&client, topic, &person(id)).unwrap())
                    .unwrap()["id"]
                    .take()
            })
        });
        each.collect::<Vec<_>>()
    };
    let all = pseudonyms("a@example.com");
    assert!(
        all.iter().all(|it| *it == all[0] && it[0] != it[1] && it[0].as_str().unwrap().len() == 43)
    );
    assert_ne!(pseudonyms("a@example.com")[0], all[0]);
}
