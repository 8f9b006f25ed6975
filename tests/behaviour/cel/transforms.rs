//! Transforms that return a whole message.

use kafka_contracts::{Contract, ErrorKind, Format, Value};
use serde_json::json;

use super::{avro_row, order, order_with, orders, transform};
use crate::support::{SSN, Topic, encrypt, people, person, shows};

const REBUILD: &str = "{'id': message.id + 1, 'paid': message.paid, 'mail': message.mail,
    'labels': message.labels + ['new'],
    'items': message.items.filter(i, i.count > 1).map(i, {'sku': i.sku, 'count': i.count * 2})}";

#[test]
fn the_result_replaces_the_record() {
    for contract in orders() {
        let with = |expr| Topic::new(contract.clone().with_rule(transform(expr)));
        let changes = json!({"id": 8, "labels": ["gift", "rush", "new"], "items": [{"sku": "b", "count": 4}]});
        assert_eq!(with(REBUILD).round_trip(&order()).unwrap(), order_with(changes));
        assert_eq!(with("message").round_trip(&order()).unwrap(), order());
        let back = with("{'id': 1, 'paid': true, 'labels': [], 'items': []}").round_trip(&order());
        assert_eq!(back.unwrap()["mail"], json!(null));
    }
}

#[test]
fn a_result_that_does_not_fit_is_an_error() {
    for contract in orders() {
        for expr in
            ["null", "1", "[message]", "{'id': [], 'paid': true, 'labels': [], 'items': []}"]
        {
            let topic = Topic::new(contract.clone().with_rule(transform(expr)));
            let error = topic.write(&order()).expect_err(expr);
            assert!(
                matches!(error.kind(), ErrorKind::RuleFailed | ErrorKind::InvalidValue),
                "{error:?}"
            );
        }
    }
}

#[test]
fn a_tolerated_failure_leaves_the_record_as_it_was() {
    let [avro, protobuf, _] = orders();
    for contract in [avro, protobuf] {
        let rule = transform("{'id': 1, 'paid': 'maybe'}").with_on_failure("NONE");
        assert_eq!(Topic::new(contract.with_rule(rule)).round_trip(&order()).unwrap(), order());
    }
}

#[test]
fn what_a_transform_puts_in_a_tagged_field_is_encrypted() {
    for contract in people() {
        let rule = transform("{'id': 1, 'ssn': 'id ' + message.ssn, 'note': 'n'}");
        let topic = Topic::new(contract.with_rule(rule).with_rule(encrypt()));
        let record = topic.write(&person()).unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(topic.read(&record).unwrap()["ssn"], format!("id {SSN}"));
    }
}

#[test]
fn avro_fills_defaults_and_checks_the_rest() {
    let row = avro_row(json!([
        {"name": "n", "type": "int"},
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["A"]}, "default": "A"},
        {"name": "raw", "type": "bytes", "default": ""},
        {"name": "ratio", "type": "double", "default": 0.5},
    ]));
    let run =
        |expr| Topic::new(row.clone().with_rule(transform(expr))).round_trip(&json!({"n": 1}));
    let expected = json!({"n": 2, "kind": "A", "raw": "", "ratio": 3.0});
    assert_eq!(run("{'n': 2, 'ratio': 3}").unwrap(), expected);
    for (expr, path) in [
        ("{}", "n"),
        ("{'n': 2147483648}", "n"),
        ("{'n': 1, 'kind': 'B'}", "kind"),
        ("{'n': 1, 'raw': 'text'}", "raw"),
        ("{'n': 1, 'ratio': 9007199254740993}", "ratio"),
        ("{'n': 1, 'ratio': decimal('0.12345678901234567890')}", "ratio"),
    ] {
        let error = run(expr).unwrap_err();
        assert_eq!((error.rule(), error.path()), (Some("rebuild"), Some(path)), "{error}");
    }
}

#[test]
fn a_key_that_the_schema_lacks_fails_the_write() {
    let [avro, protobuf, _] = people();
    for contract in [avro, protobuf] {
        let rule = transform("{'id': 1, 'ssn': '', 'note': '', 'ntoe': 'n'}");
        let error = Topic::new(contract.with_rule(rule)).write(&person()).unwrap_err();
        assert_eq!(error.rule(), Some("rebuild"));
    }
}

#[test]
fn protobuf_takes_a_decimal_and_rounds_no_integer() {
    let schema = r#"syntax = "proto3"; import "confluent/type/decimal.proto";
        message Row { confluent.type.Decimal fee = 1; int64 count = 2; double total = 3; }"#;
    let run = |expr, count: i64| {
        let row = json!({"fee": {"value": "AQA=", "scale": 2}, "count": count});
        Topic::new(Contract::new(Format::Protobuf, schema).with_rule(transform(expr)))
            .round_trip(&row)
    };
    let fee = json!({"value": "AWQ=", "precision": 3, "scale": 2});
    let sum = run("{'fee': decimals.add(decimal(message.fee), decimal('1.00'))}", 0);
    assert_eq!(sum.unwrap(), json!({"fee": fee}));
    assert_eq!(run("{'total': message.count}", 7).unwrap(), json!({"total": 7.0}));
    let error = run("{'total': message.count}", 9_007_199_254_740_993).unwrap_err();
    assert_eq!(error.rule(), Some("rebuild"));
}

#[test]
fn a_time_that_is_moved_to_another_unit_stays_the_same_instant() {
    let time = |unit| json!({"type": "long", "logicalType": format!("timestamp-{unit}")});
    let row = avro_row(
        json!([{"name": "ms", "type": time("millis")}, {"name": "us", "type": time("micros")}]),
    );
    for converts in ["false", "true"] {
        let run = |expr, us: i64| {
            let contract = row.clone().with_rule(transform(expr));
            let topic = Topic::with(contract, |it| {
                it.property("avro.use.logical.type.converters", converts)
            });
            topic.round_trip(&json!({"ms": 5, "us": us}))
        };
        let swap =
            "message.ms < message.us ; {'ms': [message.us][0], 'us': cel.bind(t, message.ms, t)}";
        assert_eq!(run(swap, 7000).unwrap(), json!({"ms": 7, "us": 5000}));
        assert_eq!(run(swap, 7001).unwrap_err().path(), Some("ms"));
        if converts == "false" {
            let computed = run("{'ms': message.us / 1000, 'us': message.ms * 1000}", 7001);
            assert_eq!(computed.unwrap(), json!({"ms": 7, "us": 5000}));
        }
    }
}

#[test]
fn bytes_become_base64_in_json() {
    let contract =
        Contract::new(Format::Json, "{}").with_rule(transform("{'raw': bytes(message.text)}"));
    let back = Topic::new(contract).round_trip(&json!({"text": "hi"}));
    assert_eq!(back.unwrap(), json!({"raw": "aGk="}));
}

#[test]
fn a_moved_avro_value_keeps_its_union_branch() {
    let twin =
        |name| json!({"type": "record", "name": name, "fields": [{"name": "n", "type": "int"}]});
    let kind = json!({"type": "enum", "name": "Kind", "symbols": ["A"]});
    let row = avro_row(json!([
        {"name": "one", "type": [twin("Card"), twin("Cash")]},
        {"name": "many", "type": {"type": "array", "items": ["string", "Card", "Cash", kind]}},
    ]));
    let branch = |name: &str, value| Value::Branch(name.into(), Box::new(value));
    let cash = branch("test.Cash", Value::Map(vec![("n".into(), Value::Int(1))]));
    let many = Value::List(vec![cash.clone(), branch("test.Kind", Value::String("A".into()))]);
    let value = Value::Map(vec![("one".into(), cash), ("many".into(), many)]);
    let topic = Topic::new(row.with_rule(transform("{'one': message.one, 'many': message.many}")));
    let record = topic.serializer.serialize_blocking(&value).unwrap();
    // Zigzag: branch 1, n; two items, branch 2, n, branch 3, symbol 0; the end of the list.
    assert_eq!(record.bytes().unwrap()[5..], [2, 2, 4, 4, 2, 6, 0, 0]);
}
