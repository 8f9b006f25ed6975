//! The keys of persons, and what follows when one is destroyed.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use kafka_contracts::{
    Builder, Contract, Contracts, Error, ErrorKind, Format, PlainJson, Result, Rule, RuleMode,
    Serialized, async_trait,
    kms::{MemoryPersonKeyStore, PersonHash, PersonKey, PersonKeyStore},
    registry::EmbeddedRegistry,
};
use serde_json::{Value as Json, json};

use crate::{
    generated::SECRET,
    support::{SUBJECT, TOPIC, builder, protobuf::proto3, shows, with_kek},
};

use super::{TOPICS, person, schemas, seal, write};

fn by_person() -> Rule {
    seal().with_param("seal.person", "message.id")
}

/// Three topics, one in each format, and the store that their clients share.
struct World {
    registry: EmbeddedRegistry,
    persons: MemoryPersonKeyStore,
}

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
