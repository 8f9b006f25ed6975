//! How each format's types look to CEL, and that moving them through it changes nothing.

use kafka_contracts::{Contract, Format};
use serde_json::{Value as Json, json};

use super::{avro_row, changed, field_transform, transform};
use crate::support::{Topic, condition};

const CONVERTERS: &str = "avro.use.logical.type.converters";

fn with_conditions(contract: Contract, exprs: &[&str]) -> Contract {
    let rules = exprs.iter().enumerate().map(|(n, expr)| condition(&format!("holds{n}"), expr));
    rules.fold(contract, Contract::with_rule)
}

/// A transform that copies each field of `value` into a new map.
fn copying(contract: Contract, value: &Json) -> Contract {
    let names = value.as_object().unwrap().keys();
    let entries: Vec<_> = names.map(|name| format!("'{name}': message.{name}")).collect();
    contract.with_rule(transform(&format!("{{{}}}", entries.join(", "))))
}

fn avro() -> (Contract, Json) {
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2});
    let contract = avro_row(json!([
        {"name": "big", "type": "long"},
        {"name": "ratio", "type": "float"},
        {"name": "raw", "type": "bytes"},
        {"name": "code", "type": {"type": "fixed", "name": "Code", "size": 2}},
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["NEW", "OLD"]}},
        {"name": "none", "type": ["null", "string"]},
        {"name": "either", "type": {"type": "array", "items": ["null", "string", "long"]}},
        {"name": "stock", "type": {"type": "map", "values": "int"}},
        {"name": "price", "type": ["null", decimal]},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
        {"name": "day", "type": {"type": "int", "logicalType": "date"}},
        {"name": "id", "type": {"type": "string", "logicalType": "uuid"}},
    ]));
    let value = json!({
        "big": 9_007_199_254_740_993_i64, "ratio": 0.5, "raw": "/w==", "code": "YWI=", "kind": "OLD",
        "none": null, "either": [null, "a", 2], "stock": {"a": 1},
        "price": "-12345678901234567890.10", "at": 1_700_000_000_000_001_i64, "day": 19_000,
        "id": "123e4567-e89b-12d3-a456-426614174000",
    });
    (contract, value)
}

fn protobuf() -> (Contract, Json) {
    let schema = r#"syntax = "proto3"; package test;
        import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
        import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
        import "confluent/type/decimal.proto";
        message Row {
            int32 line_count = 1; uint64 big = 2; sint64 delta = 3; float ratio = 4; bytes raw = 5;
            Kind kind = 6; optional string mail = 7; Row next = 8; map<int32, string> names = 9;
            repeated fixed32 codes = 10; oneof choice { string left = 11; string right = 12; }
            google.protobuf.Timestamp at = 13; google.protobuf.Duration took = 14;
            google.protobuf.Int64Value limit = 15; google.protobuf.Struct extra = 16;
            confluent.type.Decimal price = 17; google.protobuf.BytesValue seal = 18;
        }
        enum Kind { NEW = 0; OLD = 5; }"#;
    let value = json!({
        "line_count": 3, "big": u64::MAX.to_string(), "delta": "-9007199254740993", "ratio": 0.5,
        "raw": "/w==", "kind": "OLD", "mail": "", "next": {"line_count": 1, "left": ""},
        "names": {"-2": "b"}, "codes": [4_294_967_295_u32], "right": "r",
        "at": "2024-02-29T12:00:00.500Z", "took": "-1.500s", "limit": "0",
        "extra": {"list": [1.5, "a", null, {"ok": true}]},
        "price": {"value": "BNI=", "scale": 2}, "seal": "AAE=",
    });
    (Contract::new(Format::Protobuf, schema), value)
}

#[test]
fn avro_unions_are_bare_and_logical_types_are_their_underlying_values() {
    let (contract, value) = avro();
    let exprs = [
        "message.big == 9007199254740993 && type(message.ratio) == double && message.ratio == 0.5",
        r"message.raw == b'\xff' && message.code == b'ab' && message.kind == 'OLD'",
        "message.none == null && has(message.none) && message.either == [null, 'a', 2]",
        "message.stock == {'a': 1} && !('b' in message.stock) && size(message) == 12",
        "type(message.price) == bytes && string(decimal(message.price)) == '-12345678901234567890.10'",
        "timestamp.of(message.at, 'micros') == timestamp('2023-11-14T22:13:20.000001Z')",
        "message.day == 19000 && message.id.isUuid()",
    ];
    Topic::new(with_conditions(contract, &exprs)).write(&value).unwrap();
}

#[test]
fn avro_timestamps_and_decimals_are_converted_on_request() {
    let (contract, value) = avro();
    let exprs = ["message.at.getFullYear() == 2023 && decimals.sign(message.price) == -1"];
    let change =
        "name in ['at', 'price'] ; name == 'at' ? value + duration('1s') : decimals.neg(value)";
    let contract =
        copying(with_conditions(contract, &exprs), &value).with_rule(field_transform(change));
    let topic = Topic::with(contract, |builder| builder.property(CONVERTERS, "true"));
    let changes = json!({"at": 1_700_000_001_000_001_i64, "price": "12345678901234567890.10"});
    assert_eq!(topic.round_trip(&value).unwrap(), changed(value, changes));
}

#[test]
fn protobuf_follows_cels_mapping() {
    let (contract, value) = protobuf();
    let exprs = [
        "message.line_count == 3 && message.big == 18446744073709551615u && type(message.big) == uint",
        r"message.delta == -9007199254740993 && message.ratio == 0.5 && message.raw == b'\xff'",
        "message.kind == 5 && message.kind == test.Kind.OLD && type(message.next) == test.Row",
        "has(message.mail) && has(message.right) && !has(message.left) && has(message.next.left)",
        "message.names[-2] == 'b' && message.codes == [4294967295u]",
        "message.at == timestamp('2024-02-29T12:00:00.5Z') && message.took == duration('-1.5s')",
        "message.limit == 0 && message.extra.list == [1.5, 'a', null, {'ok': true}]",
        "string(decimal(message.price)) == '12.34' && message.next != message.next.next",
    ];
    Topic::new(with_conditions(contract, &exprs)).write(&value).unwrap();
}

#[test]
fn an_unset_protobuf_field_is_its_default() {
    let exprs = [
        "message.line_count == 0 && !has(message.line_count) && message.big == 0u",
        "message.raw == b'' && message.kind == 0 && message.mail == '' && !has(message.mail)",
        "message.next.next.line_count == 0 && !has(message.next)",
        "message.names == {} && message.codes == [] && !has(message.codes)",
        "message.at == timestamp(0) && message.limit == null && message.extra == {}",
    ];
    let topic = Topic::new(with_conditions(protobuf().0, &exprs));
    topic.write(&json!({})).unwrap();
    topic.write(&json!({"line_count": 0, "codes": []})).unwrap();

    let schema = r#"syntax = "proto2"; message Row { optional int32 tries = 1 [default = 3]; }"#;
    let exprs = ["message.tries == 3 && !has(message.tries)"];
    let contract = with_conditions(Contract::new(Format::Protobuf, schema), &exprs);
    Topic::new(contract).write(&json!({})).unwrap();
}

#[test]
fn json_numbers_are_ints_or_doubles_and_a_missing_key_is_an_error() {
    let open = Contract::new(Format::Json, r#"{"type": "object"}"#);
    let value = json!({"whole": i64::MAX, "huge": u64::MAX, "part": 1.5, "none": null});
    let exprs = [
        "[message.whole, message.huge, message.part].map(n, type(n)) == [int, uint, double]",
        "has(message.none) && message.none == null && !has(message.other)",
    ];
    Topic::new(with_conditions(open.clone(), &exprs)).write(&value).unwrap();
    let error = Topic::new(with_conditions(open, &["message.other == null"])).write(&value);
    assert!(error.unwrap_err().message().contains("no such key in `other`"));
}

#[test]
fn values_of_every_type_pass_through_a_transform_unchanged() {
    let json = json!({"whole": i64::MIN, "huge": u64::MAX, "part": 0.1, "all": [null, {"a": []}]});
    for (contract, value) in [avro(), protobuf(), (Contract::new(Format::Json, "{}"), json)] {
        let plain = Topic::new(contract.clone()).round_trip(&value).unwrap();
        assert_eq!(Topic::new(copying(contract, &value)).round_trip(&value).unwrap(), plain);
    }
}

#[test]
fn a_moved_protobuf_message_keeps_all_of_its_types() {
    let (contract, inner) = protobuf();
    let plain = Topic::new(contract.clone()).round_trip(&inner).unwrap();
    let topic = Topic::new(contract.with_rule(transform("message.next")));
    assert_eq!(topic.round_trip(&json!({"next": inner})).unwrap(), plain);
}
