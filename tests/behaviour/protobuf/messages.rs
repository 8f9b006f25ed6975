use std::collections::BTreeMap;

use kafka_contracts::{Contract, ErrorKind, Protobuf, Rule, RuleMode};
use prost::{Message, Oneof};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::with_a_rule;
use crate::support::{
    SSN, Topic, encrypt, people,
    protobuf::{proto, proto3},
    schemas::{framed, on_both_paths, payload},
    shows,
};

#[derive(Clone, PartialEq, Message)]
struct Order {
    #[prost(sint64, tag = "1")]
    id: i64,
    #[prost(int32, repeated, tag = "2")]
    counts: Vec<i32>,
    #[prost(btree_map = "string, message", tag = "3")]
    items: BTreeMap<String, Item>,
    #[prost(uint32, optional, tag = "4")]
    discount: Option<u32>,
    #[prost(oneof = "Payment", tags = "5, 6")]
    payment: Option<Payment>,
}

#[derive(Clone, PartialEq, Message)]
struct Item {
    #[prost(bytes, tag = "1")]
    serial: Vec<u8>,
}

#[derive(Clone, PartialEq, Oneof)]
enum Payment {
    #[prost(string, tag = "5")]
    Card(String),
    #[prost(bool, tag = "6")]
    Cash(bool),
}

fn orders() -> Contract {
    proto3(
        "message Order {
          sint64 id = 1; repeated int32 counts = 2; map<string, Item> items = 3;
          optional uint32 discount = 4; oneof payment { string card = 5 [PII]; bool cash = 6; }
        }
        message Item { bytes serial = 1 [PII]; }",
    )
}

fn order(payment: Payment) -> Order {
    let items = [("a".into(), Item { serial: SSN.into() })].into();
    Order { id: -1, counts: vec![-1, 0, 300], items, discount: Some(0), payment: Some(payment) }
}

#[test]
fn a_prost_type_keeps_its_own_bytes_through_rules_that_change_nothing() {
    for contract in [orders(), with_a_rule(orders())] {
        for topic in on_both_paths(&contract) {
            let order = order(Payment::Cash(false));
            let record = topic.serializer.serialize_blocking(&Protobuf(&order)).unwrap();
            assert_eq!(payload(&record)[1..], order.encode_to_vec());
            assert_eq!(
                topic.deserializer.deserialize_blocking(&record).unwrap(),
                Some(Protobuf(order))
            );
        }
    }
}

#[test]
fn a_prost_type_is_encrypted_and_comes_back() {
    for topic in on_both_paths(&orders().with_rule(encrypt())) {
        let order = order(Payment::Card(SSN.into()));
        let record = topic.serializer.serialize_blocking(&Protobuf(&order)).unwrap();
        assert!(!shows(&record, SSN) && Order::decode(&payload(&record)[1..]).is_ok());
        assert_eq!(
            topic.deserializer.deserialize_blocking(&record).unwrap(),
            Some(Protobuf(order))
        );
    }
}

#[test]
fn a_type_is_written_as_the_message_of_its_name_and_never_read_from_another() {
    let topic = Topic::new(orders());
    let record = topic.serializer.serialize_blocking(&Protobuf(&Item::default())).unwrap();
    assert_eq!(payload(&record), [2, 2]);
    let error = topic.deserializer.deserialize_blocking::<Protobuf<Order>>(&record).unwrap_err();
    assert!(error.message().contains("is a `test.Item`"), "{error}");
    let nameless =
        topic.serializer.serialize_blocking(&Protobuf(&prost_types::Duration::default()));
    assert!(nameless.unwrap_err().message().contains("with_record_name"));
}

#[test]
fn a_prost_type_does_not_fit_a_contract_of_another_format() {
    let [avro, ..] = people();
    let error = Topic::new(avro).serializer.serialize_blocking(&Protobuf(&Item::default()));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidValue);
}

#[test]
fn packed_and_unpacked_items_are_both_read() {
    for topic in on_both_paths(&with_a_rule(orders())) {
        let record = framed(b"\0\x10\x01\x12\x02\x02\x03\x10\x04");
        assert_eq!(topic.read(&record).unwrap(), json!({"counts": [1, 2, 3, 4]}));
    }
}

#[test]
fn of_two_entries_with_one_key_a_rule_sees_the_last_as_a_reader_does() {
    let last =
        Rule::condition("last", "CEL", RuleMode::Read).with_expr("message.n == {0: 3, 1: 2}");
    let topic = Topic::new(proto3("message R { map<int32, int32> n = 1; }").with_rule(last));
    let record = framed(b"\0\x0a\x04\x08\0\x10\x01\x0a\x04\x08\x01\x10\x02\x0a\x02\x10\x03");
    assert_eq!(topic.read(&record).unwrap(), json!({"n": {"0": 3, "1": 2}}));
}

#[test]
fn a_serde_type_follows_the_json_mapping_with_numbers_as_numbers() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Reading {
        sensor_id: u64,
        #[serde(with = "serde_bytes")]
        raw: Vec<u8>,
        level: String,
        at: Option<chrono::DateTime<chrono::Utc>>,
        by_channel: BTreeMap<i32, f64>,
        note: Option<String>,
        unset: i32,
    }
    let topic = Topic::new(proto3(
        "import 'google/protobuf/timestamp.proto';
        message Reading {
          uint64 sensor_id = 1; bytes raw = 2; Level level = 3; google.protobuf.Timestamp at = 4;
          map<int32, double> by_channel = 5; optional string note = 6; int32 unset = 7;
          enum Level { LOW = 0; HIGH = 1; }
        }",
    ));
    let reading = Reading {
        sensor_id: u64::MAX,
        raw: vec![0, 255],
        level: "HIGH".into(),
        at: "2020-01-02T03:04:05.678Z".parse().ok(),
        by_channel: [(-1, 0.1), (2, f64::INFINITY)].into(),
        note: None,
        unset: 0,
    };
    let record = topic.serializer.serialize_blocking(&reading).unwrap();
    assert_eq!(topic.read(&record).unwrap()["sensor_id"], u64::MAX.to_string());
    assert_eq!(topic.deserializer.deserialize_blocking(&record).unwrap(), Some(reading));
}

#[test]
fn proto2_has_defaults_groups_and_extensions() {
    let contract = proto(
        "proto2",
        "message R {
          optional int32 size = 1 [default = 7];
          repeated group Line = 2 { optional string ssn = 3 [PII]; }
          extensions 100 to 199;
        }
        extend R { optional string tax_id = 100 [PII]; }",
    );
    let contract = contract.with_rule(crate::support::condition("usual", "message.size == 7"));
    let topic = Topic::new(contract.with_rule(encrypt()));
    let value = json!({"line": [{"ssn": SSN}, {}], "[test.tax_id]": SSN});
    let record = topic.write(&value).unwrap();
    assert!(!shows(&record, SSN));
    assert_eq!(topic.read(&record).unwrap(), value);
}

#[test]
fn a_value_without_a_required_field_is_refused() {
    let contract = proto(
        "proto2",
        "message R { repeated Line lines = 1; } message Line { required int32 n = 1; }",
    );
    let error = Topic::new(contract).write(&json!({"lines": [{"n": 0}, {}]})).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidValue, Some("lines[1].n")));
}

#[test]
fn a_confluent_decimal_whose_top_bit_is_set_stays_positive() {
    let contract = proto3(
        "import 'confluent/type/decimal.proto'; message R { confluent.type.Decimal pay = 1; }",
    );
    let same = "string(decimal(message.pay)) == '792281625142643375935439503.35'";
    let topic = Topic::new(contract.with_rule(crate::support::condition("same", same)));
    let unscaled = crate::generated::base64([&[0][..], &[0xff; 12]].concat());
    let value = json!({"pay": {"value": unscaled, "scale": 2}});
    assert_eq!(topic.round_trip(&value).unwrap(), value);
}

#[test]
fn a_value_that_does_not_fit_names_its_field_and_not_itself() {
    let topic = Topic::new(orders());
    for (value, said) in [
        (json!({"counts": [1, "SECRET"]}), "counts[1]"),
        (json!({"items": {"a": {"serial": "SECRET!"}}}), r#"items["a"].serial"#),
        (json!({"discount": -1}), "discount"),
        (json!({"cards": "SECRET"}), "cards"),
        (json!({"card": "SECRET", "cash": true}), "oneof `payment`"),
    ] {
        let error = topic.write(&value).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidValue);
        assert!(
            error.to_string().contains(said) && !error.to_string().contains("SECRET"),
            "{error}"
        );
    }
}

#[test]
fn damaged_bytes_name_the_field() {
    let topic = Topic::new(orders());
    let cases: [(&[u8], _, _); 3] = [
        (b"\0\x2a\x05a", "card", "too early"),
        (b"\0\x2a\x01\xff", "card", "UTF-8"),
        (b"\0\x28\x01", "card", "wire type"),
    ];
    for (bytes, path, cause) in cases {
        let error = topic.read(&framed(bytes)).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Malformed, Some(path)));
        assert!(error.message().contains(cause), "{error}");
    }
}
