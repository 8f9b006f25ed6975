//! What the generated types look like to the code that uses them.

use kafka_contracts::{
    Contract, Format,
    typed::{DateTime, Decimal, NaiveDate, NaiveTime, TimeDelta},
};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::{
    cases::read,
    support::Topic,
    types::{avro_corners, protobuf_corners},
};

fn value<T: DeserializeOwned>(format: Format, ending: &str, index: usize) -> T {
    let topic =
        Topic::new(Contract::new(format, read(format!("tests/typed/corners/corners.{ending}"))));
    let values: Json = read("tests/typed/corners/values.json").parse().unwrap();
    topic
        .deserializer
        .deserialize_blocking(&topic.write(&values[ending][index]).unwrap())
        .unwrap()
        .unwrap()
}

#[test]
fn avros_logical_types_and_defaults_have_their_values() {
    let all: avro_corners::Corners = value(Format::Avro, "avsc", 0);
    assert_eq!((all.self_, all.user_id, all.user_id_2), (1, 2, 0.25));
    assert_eq!(all.price, Decimal::new(-1999, 2));
    assert_eq!(all.wide.to_string(), "123456789012345678901234567890123456.7891");
    assert_eq!(Some(all.day), NaiveDate::from_ymd_opt(1969, 12, 31));
    assert_eq!(Some(all.clock), NaiveTime::from_hms_milli_opt(23, 59, 59, 999));
    assert_eq!(all.at, DateTime::from_timestamp_micros(-1));

    let read = *all.next.unwrap();
    let made = avro_corners::Corners::new(
        read.price,
        read.wide.clone(),
        read.id,
        read.clock,
        read.text.clone(),
        None,
    );
    assert_eq!(made, read);
}

#[test]
fn protobufs_times_decimals_and_oneofs_have_their_values() {
    use protobuf_corners::{Corners, CornersSelf, Kind};

    let all: Corners = value(Format::Protobuf, "proto", 1);
    assert_eq!(all.at, DateTime::from_timestamp_millis(-500));
    assert_eq!(all.span, Some(TimeDelta::milliseconds(-250)));
    assert_eq!(all.price.unwrap().to_string(), "19.99");
    let self_ = Some(CornersSelf::Card("SECRET".into()));
    let next = Corners { self_, kind: Kind::Unrecognized(9), ..Corners::default() };
    assert!(!format!("{:?} {:?}", next.self_, all.nickname).contains("SECRET"));
    assert_eq!(all.self_, Some(CornersSelf::Next(Box::new(next))));
}

#[test]
fn a_null_that_differs_from_absence_is_kept() {
    let text = r#"{"type":"1","id":"00000000-0000-0000-0000-000000000000","anything":null,"unless_null":null}"#;
    let all: crate::types::json_corners::Corners = serde_json::from_str(text).unwrap();
    assert_eq!(serde_json::to_value(&all).unwrap(), text.parse::<Json>().unwrap());
}

#[test]
fn debug_does_not_name_a_protected_variant() {
    let status: crate::types::json_corners::CornersStatus =
        serde_json::from_str(r#"{"kind": "ill"}"#).unwrap();
    assert_eq!(
        format!("{status:?} {:?}", crate::types::symbol::BloodGroup::A),
        "<REDACTED> <REDACTED>"
    );
}

#[test]
fn docs_and_deprecations_are_in_the_code() {
    let code = include_str!(concat!(env!("CARGO_TARGET_TMPDIR"), "/types.rs"));
    let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "/// What sort it is. pub kind: Kind",
        "#[deprecated] pub r#type: String",
        "/// `<script>` pub r#type",
    ] {
        assert!(code.contains(expected), "{expected}");
    }
}

#[test]
fn a_write_allocates_nothing() {
    fn count(format: Format, ending: &str, order: &impl serde::Serialize) -> u64 {
        let contract = Contract::new(format, read(format!("benches/workload/order-v1.{ending}")));
        let encrypt = crate::support::encrypt();
        let fast = |it: kafka_contracts::Builder| it.property("fast.paths.enable", "true");
        let (topic, mut out) = (Topic::with(contract.with_rule(encrypt), fast), Vec::new());
        let mut write = || {
            out.clear();
            topic.serializer.serialize_into_blocking(order, &mut out).unwrap();
        };
        (0..3).for_each(|_| write());
        allocation_counter::measure(write).count_total
    }
    let order = read("benches/workload/order.json");
    let avro: crate::types::avro_workload_1::Order = serde_json::from_str(&order).unwrap();
    let protobuf: crate::types::protobuf_workload_1::Order = serde_json::from_str(&order).unwrap();
    assert_eq!(
        [count(Format::Avro, "avsc", &avro), count(Format::Protobuf, "proto", &protobuf)],
        [0, 0]
    );
}
