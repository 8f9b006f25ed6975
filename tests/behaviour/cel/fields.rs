//! `CEL_FIELD`: which values it meets, what it knows of them, and what it may make of them.

use kafka_contracts::{Contract, ErrorKind, Format};
use serde_json::json;

use super::{avro_row, field_condition, field_transform, order, order_with, orders};
use crate::support::{SSN, Topic, encrypt, people, person, shows};

#[test]
fn the_variables_describe_the_field_and_its_record() {
    let expr =
        "name == 'sku' ; [value, fullName, typeName, tags[0], string(message.count)].join(' ')";
    for contract in orders() {
        let full_name =
            if contract.format == Format::Json { "$.items[1].sku" } else { "shop.Item.sku" };
        let back = Topic::new(contract.with_rule(field_transform(expr))).round_trip(&order());
        assert_eq!(back.unwrap()["items"][1]["sku"], format!("b {full_name} STRING TEXT 2"));
    }
}

#[test]
fn a_field_can_be_computed_from_its_siblings() {
    for contract in people() {
        let rule = field_transform("name == 'note' ; 'id ' + string(message.id)");
        let back = Topic::new(contract.with_rule(rule)).round_trip(&person());
        assert_eq!(back.unwrap()["note"], "id 7");
    }
}

#[test]
fn tags_and_guards_select_the_values() {
    let items = |first: (&str, i32), second: (&str, i32)| {
        [first, second].map(|(sku, count)| json!({"sku": sku, "count": count}))
    };
    for contract in orders() {
        for (rule, changes) in [
            (
                field_transform("value.upperAscii()").with_tag("TEXT"),
                json!({"labels": ["GIFT", "RUSH"], "items": items(("A", 1), ("B", 2))}),
            ),
            (
                field_transform("typeName == 'INT' ; value * 10"),
                json!({"id": 70, "items": items(("a", 10), ("b", 20))}),
            ),
            (field_transform("value == 'rush' ; 'slow'"), json!({"labels": ["gift", "slow"]})),
            // The guard is an error in every record but an item.
            (
                field_transform("message.count == 2 && name == 'sku' ; 'z'"),
                json!({"items": items(("a", 1), ("z", 2))}),
            ),
        ] {
            let topic = Topic::new(contract.clone().with_rule(rule));
            assert_eq!(topic.round_trip(&order()).unwrap(), order_with(changes));
        }
    }
}

#[test]
fn a_false_result_inside_a_list_fails_with_its_path() {
    for contract in orders() {
        let root = if contract.format == Format::Json { "$." } else { "" };
        let topic = Topic::new(contract.with_rule(field_condition("value != ''").with_tag("TEXT")));
        // A `false` that the rule does not select is not its result.
        topic.write(&order_with(json!({"paid": false}))).unwrap();
        for (changes, path) in [
            (json!({"labels": ["a", ""]}), "labels[1]"),
            (json!({"items": [{"sku": "", "count": 1}]}), "items[0].sku"),
        ] {
            let error = topic.write(&order_with(changes)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Violation);
            assert_eq!(error.path().unwrap(), format!("{root}{path}"));
        }
    }
}

#[test]
fn a_null_is_left_alone_and_a_value_can_become_one() {
    for contract in orders() {
        let with = |expr| Topic::new(contract.clone().with_rule(field_transform(expr)));
        let back = with("name == 'mail' ; 'x'").round_trip(&order_with(json!({"mail": null})));
        assert_eq!(back.unwrap()["mail"], json!(null));
        let back = with("name == 'mail' ; null").round_trip(&order()).unwrap();
        assert_eq!((&back["mail"], &back["id"]), (&json!(null), &json!(7)));
    }
}

#[test]
fn a_result_that_does_not_fit_the_field_is_an_error() {
    let [avro, protobuf, _] = orders();
    for contract in [avro, protobuf] {
        for expr in [
            "name == 'id' ; value + 2147483647",
            "name == 'id' ; 1.5",
            "name == 'paid' ; 'yes'",
            "name == 'labels' ; [value]",
            "name == 'labels' ; null",
        ] {
            let topic = Topic::new(contract.clone().with_rule(field_transform(expr)));
            let error = topic.write(&order()).expect_err(expr);
            assert_eq!(error.rule(), Some("change"), "{error}");
        }
    }
}

#[test]
fn a_transform_sees_the_value_before_it_is_encrypted() {
    for contract in people() {
        let strip = field_transform("value.replace('-', '')").with_tag("PII");
        let topic = Topic::new(contract.with_rule(strip).with_rule(encrypt()));
        let (record, digits) = (topic.write(&person()).unwrap(), SSN.replace('-', ""));
        assert!(!shows(&record, &digits));
        assert_eq!(topic.read(&record).unwrap()["ssn"], digits);
    }
}

#[test]
fn each_avro_primitive_has_its_type_name_and_enums_and_fixed_are_skipped() {
    let row = avro_row(json!([
        {"name": "LONG", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "FLOAT", "type": "float"},
        {"name": "DOUBLE", "type": ["string", "double"]},
        {"name": "BYTES", "type": "bytes"},
        {"name": "BOOLEAN", "type": {"type": "map", "values": "boolean"}},
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["A"]}},
        {"name": "code", "type": {"type": "fixed", "name": "Code", "size": 1}},
    ]));
    let value = json!({
        "LONG": 1, "FLOAT": 0.5, "DOUBLE": 1.5, "BYTES": "YQ==", "BOOLEAN": {"k": true},
        "kind": "A", "code": "YQ==",
    });
    let twice = field_transform("typeName == 'BOOLEAN' ? !value : value + value");
    let topic = Topic::new(row.with_rule(field_condition("name == typeName")).with_rule(twice));
    let expected = json!({
        "LONG": 2, "FLOAT": 1.0, "DOUBLE": 3.0, "BYTES": "YWE=", "BOOLEAN": {"k": false},
        "kind": "A", "code": "YQ==",
    });
    assert_eq!(topic.round_trip(&value).unwrap(), expected);
}

#[test]
fn an_unsigned_protobuf_value_is_never_negative() {
    let schema = r#"syntax = "proto3"; message Row { uint32 small = 1; fixed64 large = 2; }"#;
    let topic = |rule| Topic::new(Contract::new(Format::Protobuf, schema).with_rule(rule));
    let capped = topic(field_condition("value <= 1000"));
    assert!(capped.write(&json!({"small": 5, "large": "5"})).is_ok());
    for large in [json!({"small": u32::MAX}), json!({"large": u64::MAX.to_string()})] {
        assert_eq!(capped.write(&large).unwrap_err().kind(), ErrorKind::Violation);
    }
    let unsigned = field_transform("value - 1u").with_param("cel.unsigned.field.type", "uint");
    for (rule, large) in [(field_transform("value - 1"), 1 << 62), (unsigned, u64::MAX)] {
        let back = topic(rule).round_trip(&json!({"small": u32::MAX, "large": large.to_string()}));
        assert_eq!(back.unwrap(), json!({"small": u32::MAX - 1, "large": (large - 1).to_string()}));
    }
    assert!(topic(field_transform("value - 1")).write(&json!({})).is_err());
}

#[test]
fn a_mask_runs_on_an_enum_and_a_fixed_or_fails() {
    let row = avro_row(json!([
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["HIDDEN", "A"]}, "confluent:tags": ["KIND"]},
        {"name": "pin", "type": {"type": "fixed", "name": "Pin", "size": 2}, "confluent:tags": ["PIN"]},
    ]));
    let run = |expr, tag| {
        let topic = Topic::new(row.clone().with_rule(field_transform(expr).with_tag(tag)));
        topic.round_trip(&json!({"kind": "A", "pin": "MTI="}))
    };
    assert_eq!(run("'HIDDEN'", "KIND").unwrap()["kind"], "HIDDEN");
    assert_eq!(run("b'**'", "PIN").unwrap()["pin"], "Kio=");
    assert!(run("'***'", "KIND").is_err() && run("b'***'", "PIN").is_err());
}

#[test]
fn a_rule_that_mentions_null_can_fill_one_in() {
    let row = avro_row(
        json!([{"name": "first", "type": "string"}, {"name": "full", "type": ["null", "string"]}]),
    );
    let rule = field_transform("value == null ? message.first + '!' : value");
    let back = Topic::new(row.with_rule(rule)).round_trip(&json!({"first": "a", "full": null}));
    assert_eq!(back.unwrap(), json!({"first": "a", "full": "a!"}));
}

#[test]
fn a_tagged_decimal_timestamp_or_duration_is_one_value() {
    let schema = r#"syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
        import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
        message Row {
            confluent.type.Decimal fee = 1 [(confluent.field_meta).tags = "MONEY"];
            google.protobuf.Timestamp at = 2 [(confluent.field_meta).tags = "TIME"];
            google.protobuf.Duration span = 3 [(confluent.field_meta).tags = "TIME"];
        }"#;
    let row =
        json!({"fee": {"value": "AQA=", "scale": 2}, "at": "2024-01-01T00:00:00Z", "span": "1s"});
    let run = |expr, tag| {
        let rule = field_transform(expr).with_tag(tag);
        Topic::new(Contract::new(Format::Protobuf, schema).with_rule(rule))
            .round_trip(&row)
            .unwrap()
    };
    assert_eq!(run("value", "MONEY"), row);
    let sum = run("typeName == 'RECORD' ; decimals.add(decimal(value), decimal(1))", "MONEY");
    assert_eq!(sum["fee"], json!({"value": "AWQ=", "precision": 3, "scale": 2}));
    let earlier = run("value - duration('2.5s')", "TIME");
    assert_eq!(
        (&earlier["at"], &earlier["span"]),
        (&json!("2023-12-31T23:59:57.500Z"), &json!("-1.500s"))
    );
}

#[test]
fn a_protobuf_default_is_a_value_that_a_transform_can_fill() {
    let [_, protobuf, _] = people();
    let topic =
        Topic::new(protobuf.with_rule(field_transform("name == 'note' && value == '' ; 'none'")));
    assert_eq!(topic.round_trip(&json!({})).unwrap(), json!({"note": "none"}));
}
