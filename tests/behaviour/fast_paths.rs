//! Each fast path gives what the general path gives, on the inputs that it was not made for too.

use std::{collections::BTreeMap, fmt};

use kafka_contracts::{Contract, Format, PlainJson, Protobuf, Result, Rule, RuleMode, Selection};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::{Value as Json, json};

use crate::support::{SUBJECT, TOPIC, Topic, builder, condition, encrypt, shows};

fn on_and_off(contract: &Contract) -> [Topic; 2] {
    ["true", "false"]
        .map(|flag| Topic::with(contract.clone(), |it| it.property("fast.paths.enable", flag)))
}

fn shown<T: fmt::Debug>(result: Result<T>) -> Result<String, String> {
    result.map(|it| format!("{it:?}")).map_err(|error| error.to_string())
}

/// The record, and copies of it with a byte changed or its end cut off.
fn damaged(record: &[u8], frame: usize) -> Vec<Vec<u8>> {
    let mut random = StdRng::seed_from_u64(16);
    let damage = |_| {
        let (mut copy, at) = (record.to_vec(), random.random_range(frame..record.len()));
        match random.random_range(0..4) {
            0 => copy.truncate(at),
            1 => copy[at] = random.random(),
            _ => copy[at] = random.random_range(0..8),
        }
        copy
    };
    [record.to_vec()].into_iter().chain((0..300).map(damage)).collect()
}

const AVRO: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "inner", "type": {"type": "record", "name": "Inner", "fields": [
        {"name": "a", "type": "int"}, {"name": "b", "type": "string"}]}},
    {"name": "list", "type": {"type": "array", "items": ["null", "Inner"]}},
    {"name": "map", "type": {"type": "map", "values": {"type": "array", "items": "long"}}},
    {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["Open", "Shut"]}},
    {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "last", "type": "string"}]}"#;

#[derive(Debug, Default, Deserialize)]
#[expect(dead_code, reason = "it is compared by its `Debug` form")]
struct Order<I, L> {
    inner: I,
    list: L,
    map: BTreeMap<String, Vec<i64>>,
    state: Option<State>,
    at: chrono::DateTime<chrono::Utc>,
    last: String,
}

#[derive(Debug, Deserialize)]
enum State {
    Open,
    Shut,
}

#[derive(Debug, Default, Deserialize)]
#[expect(dead_code, reason = "it is compared by its `Debug` form")]
struct Inner<A = i32> {
    a: A,
    b: String,
}

/// It takes its default in place of an error.
#[derive(Debug)]
struct Lenient<T>(T);

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(deserializer).unwrap_or_default()))
    }
}

/// It never looks at its value.
#[derive(Debug)]
struct Idle;

impl<'de> Deserialize<'de> for Idle {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Ok(Self)
    }
}

/// A struct whose visitor takes no sequence.
#[derive(Debug, Default)]
struct ByName(Vec<(String, Json)>);

impl<'de> Deserialize<'de> for ByName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Inner", &["a", "b"], Self::default())
    }
}

impl<'de> Visitor<'de> for ByName {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[test]
fn an_avro_record_reads_the_same_without_the_tape() {
    fn agree<T: DeserializeOwned + fmt::Debug>(topics: &[Topic; 2], records: &[Vec<u8>]) -> String {
        let mut results = records.iter().map(|record| {
            let [fast, general] = topics
                .each_ref()
                .map(|it| shown(it.deserializer.deserialize_blocking::<T>(record)));
            assert_eq!(fast, general, "{record:?}");
            fast
        });
        let whole = results.next().unwrap().unwrap();
        assert!(results.filter(Result::is_err).count() > 20);
        whole
    }
    #[derive(Debug, Deserialize)]
    #[expect(dead_code, reason = "it is compared by its `Debug` form")]
    struct Part {
        last: String,
        inner: Inner,
    }

    let mut topics = on_and_off(&Contract::new(Format::Avro, AVRO));
    let order = json!({"inner": {"a": 700, "b": "x"}, "list": [{"a": 1, "b": "é"}, null, {"a": 300, "b": ""}],
        "map": {"k": [1, 2], "l": []}, "state": "Shut", "at": 1_700_000_000_000u64, "last": "the end"});
    let records = damaged(topics[0].write(&order).unwrap().bytes().unwrap(), 5);
    type List<T> = Vec<Option<T>>;
    for whole in [
        agree::<Order<Inner, List<Inner>>>(&topics, &records),
        agree::<Order<Lenient<Inner<u8>>, Lenient<List<Inner<u8>>>>>(&topics, &records),
        agree::<Order<Idle, Vec<Idle>>>(&topics, &records),
        agree::<Order<(i32, String), Json>>(&topics, &records),
        agree::<Part>(&topics, &records),
        agree::<Json>(&topics, &records),
    ] {
        assert!(whole.contains("the end"), "{whole}");
    }
    assert!(agree::<Order<Lenient<ByName>, List<ByName>>>(&topics, &records).contains("700"));

    let fewer =
        r#"{"type": "record", "name": "Order", "fields": [{"name": "last", "type": "string"}]}"#;
    for topic in &mut topics {
        topic.registry.add(SUBJECT, Contract::new(Format::Avro, fewer)).unwrap();
        let reader = topic.contracts.deserializer(topic.deserializer.topic());
        topic.deserializer = reader.with_selection(Selection::Version(2));
    }
    assert_eq!(agree::<Json>(&topics, &records), format!("{:?}", Some(json!({"last": "the end"}))));
}

#[test]
fn a_protobuf_message_in_pieces_merges_the_same() {
    let schema = r#"syntax = "proto3"; message M { M one = 1; repeated M many = 2; int32 n = 3;
        string s = 4; oneof choice { M left = 5; M right = 6; } repeated int32 packed = 7; }"#;
    let rule = Rule::condition("any", "CEL", RuleMode::Read).with_expr("message.n != 99");
    let topics = on_and_off(&Contract::new(Format::Protobuf, schema).with_rule(rule));
    let parts = [
        json!({"one": {"n": 1, "many": [{"s": "a"}]}, "many": [{"n": 2}, {}], "left": {"n": 3}}),
        json!({"one": {"s": "b", "many": [{"n": 4}]}, "many": [{"packed": [5]}], "right": {}, "n": 6}),
    ];
    let [first, second] = parts.map(|it| topics[0].write(&it).unwrap().into_bytes().unwrap());
    let joined = [&first, &second[6..]].concat();
    let merged = json!({"one": {"n": 1, "s": "b", "many": [{"s": "a"}, {"n": 4}]},
        "many": [{"n": 2}, {}, {"packed": [5]}], "n": 6, "right": {}});
    assert_eq!(topics[0].read(&joined).unwrap(), merged);
    for record in [first, joined].iter().flat_map(|it| damaged(it, 6)) {
        let [fast, general] = topics.each_ref().map(|it| shown(it.read(&record)));
        assert_eq!(fast, general, "{record:?}");
    }
}

#[test]
fn json_validation_by_structure_agrees_with_the_validator() {
    let schema = json!({"type": "object", "required": ["a"], "additionalProperties": {"type": "boolean"},
        "properties": {
            "a": {"type": ["integer", "array"], "items": {"$ref": "#"}},
            "b": {"$ref": "#/definitions/short"},
            "c": {"properties": {"a": {"type": "number"}, "b": false}, "additionalProperties": false}},
        "definitions": {"short": {"type": "string", "maxLength": 1}}});
    fn value(random: &mut StdRng, depth: u32) -> Json {
        let scalars = [
            json!(1),
            json!(2),
            json!(1.0),
            json!(1.5),
            json!("x"),
            json!("xy"),
            json!(true),
            json!(null),
        ];
        match random.random_range(0..8) {
            0 if depth > 0 => json!([object(random, depth - 1)]),
            1 if depth > 0 => object(random, depth - 1),
            _ => scalars.choose(random).unwrap().clone(),
        }
    }
    fn object(random: &mut StdRng, depth: u32) -> Json {
        let names: Vec<_> =
            (0..3).map(|_| *["a", "a", "a", "b", "c", "d"].choose(random).unwrap()).collect();
        names.into_iter().map(|name| (name, value(random, depth))).collect()
    }
    let oracle = jsonschema::draft7::new(&schema).unwrap();
    let [topic, _] = on_and_off(&Contract::new(Format::Json, schema.to_string()));
    let (mut random, mut valid) = (StdRng::seed_from_u64(16), 0);
    for record in (0..3000).map(|_| object(&mut random, 2)) {
        valid += usize::from(oracle.is_valid(&record));
        assert_eq!(topic.write(&record).is_ok(), oracle.is_valid(&record), "{record}");
    }
    assert!((100..2900).contains(&valid), "{valid}");
}

#[test]
fn a_simple_condition_gives_what_the_evaluator_gives() {
    let avro = r#"{"type": "record", "name": "R", "fields": [
        {"name": "n", "type": ["null", "int"], "default": null},
        {"name": "s", "type": "string", "default": ""},
        {"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}, "default": "A"},
        {"name": "w", "type": ["null", {"type": "map", "values": "int"}], "default": null},
        {"name": "list", "type": {"type": "array", "items": "R"}, "default": []}]}"#;
    let protobuf = r#"syntax = "proto3"; import "google/protobuf/struct.proto";
        message R { int32 n = 1; string s = 2; E e = 3; google.protobuf.Struct w = 4; repeated R list = 5; }
        enum E { A = 0; B = 1; }"#;
    let records = [
        json!({}),
        json!({"n": 1, "s": "éé", "e": "B", "w": {"fields": 2, "value": 1}, "list": [{"n": 2}, {"n": 0, "s": "a"}]}),
        json!({"list": [{"s": "b"}, {"n": 5}], "s": "a", "n": -1, "w": {}}),
    ];
    let mut outcomes = std::collections::BTreeSet::new();
    for (format, schema) in
        [(Format::Avro, avro), (Format::Protobuf, protobuf), (Format::Json, "{}")]
    {
        for expr in [
            "message.n >= 0",
            "size(message.s) == 2 || message.n < 0",
            "!(message.s in ['a', 'b']) && message.s != ''",
            "message.e == 'B'",
            "message.e == 1",
            "message.w.value == 1",
            "size(message.w.fields) == 2",
            "size(message.w) > 0",
            "message.n > 0 ; message.s.matches('^é+$')",
            "message.list.all(it, it.n > 0)",
            "message.list.exists(it, it.n == 5 && size(it.list) == 0)",
        ] {
            let topics = on_and_off(&Contract::new(format, schema).with_rule(condition("c", expr)));
            for record in records.iter().chain(&records) {
                let text = PlainJson(record.to_string());
                let [fast, general] =
                    topics.each_ref().map(|it| it.serializer.serialize_blocking(&text).map(drop));
                outcomes.insert(general.as_ref().err().map(|it| it.kind().as_str()));
                assert_eq!(shown(fast), shown(general), "{format} {expr} on {record}");
            }
        }
    }
    assert!(
        outcomes.is_superset(&[None, Some("violation"), Some("rule_failed")].into()),
        "{outcomes:?}"
    );
}

#[test]
fn a_generated_type_gets_the_fields_that_decryption_passed_over() {
    #[derive(Clone, PartialEq, prost::Message)]
    struct M {
        #[prost(int32, tag = "1")]
        n: i32,
        #[prost(message, repeated, tag = "2")]
        many: Vec<M>,
        #[prost(string, optional, tag = "3")]
        secret: Option<String>,
        #[prost(string, repeated, tag = "4")]
        notes: Vec<String>,
        #[prost(btree_map = "string, message", tag = "5")]
        named: BTreeMap<String, M>,
    }
    let schema = r#"syntax = "proto3"; import "confluent/meta.proto"; message M { int32 n = 1; repeated M many = 2;
        optional string secret = 3 [(confluent.field_meta).tags = "PII"]; repeated string notes = 4; map<string, M> named = 5; }"#;
    let topic = Topic::new(Contract::new(Format::Protobuf, schema).with_rule(encrypt()));
    let general = builder(&topic.registry).property("fast.paths.enable", "false").build().unwrap();
    let readers = [topic.deserializer.clone(), general.deserializer(TOPIC)];
    let leaf = M {
        n: 1,
        secret: Some("hush".into()),
        notes: vec!["a".into(), "b".into()],
        ..M::default()
    };
    let message = M {
        many: vec![leaf.clone(), M::default()],
        named: [("k".into(), leaf.clone())].into(),
        ..leaf
    };
    let record = topic.serializer.serialize_blocking(&Protobuf(&message)).unwrap();
    assert!(!shows(&record, "hush"));
    for (index, record) in damaged(record.bytes().unwrap(), 6).iter().enumerate() {
        let [fast, general] = readers
            .each_ref()
            .map(|it| it.deserialize_blocking::<Protobuf<M>>(record).ok().flatten().map(|it| it.0));
        assert_eq!(fast, general, "{record:?}");
        assert!(index > 0 || fast.as_ref() == Some(&message));
    }
}
