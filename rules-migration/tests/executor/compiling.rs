//! Mistakes are reported when the contract is compiled.

use kafka_contracts_serdes::{ErrorKind, Format, Rule, RuleMode};

use crate::support::{Setup, schema, upgrade};

const AVRO: &str = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
    {"name": "total_cents", "type": "long"},
    {"name": "customer", "type": {"type": "record", "name": "Customer", "fields": [
        {"name": "email", "type": "string"}]}},
    {"name": "payer", "type": ["null", "Customer"]},
    {"name": "labels", "type": {"type": "map", "values": "string"}},
    {"name": "items", "type": {"type": "array", "items": {"type": "record", "name": "Item",
        "fields": [{"name": "quantity", "type": "int"}]}}}]}"#;
const PROTOBUF: &str = r#"syntax = "proto3"; import "google/protobuf/struct.proto";
    message Order { int64 total_cents = 1; google.protobuf.Struct extra = 2; }"#;

#[track_caller]
fn refusal(setup: &Setup<'_>, source: &str) -> String {
    let error =
        setup.compile(&upgrade(source)).err().unwrap_or_else(|| panic!("{source} compiles"));
    assert_eq!(error.kind(), ErrorKind::InvalidRule, "{source}");
    error.message().to_owned()
}

#[test]
fn a_syntax_error_has_its_position() {
    let cases = [
        ("{'a' 1}", "position 6"),
        ("a + , b", "position 5"),
        ("$merge([a, b)", "position 13"),
        ("'é' & 'open", "position 7"),
        ("a +", "position 4"),
        ("$contains(a, /(/)", "position 14"),
        (
            "a & $uppercas(b)",
            "position 5: T1006: there is no function `$uppercas`; did you mean `uppercase`?",
        ),
        (" ", "needs an `expr`"),
    ];
    for (source, expected) in cases {
        let found = refusal(&Setup::default(), source);
        assert!(found.contains(expected), "{source}: {found}");
    }
}

#[test]
fn a_missing_field_has_its_position_and_the_nearest_name() {
    let (avro, protobuf) = (schema(Format::Avro, AVRO), schema(Format::Protobuf, PROTOBUF));
    let closed =
        r#"{"type": "object", "properties": {"total": {}}, "additionalProperties": false}"#;
    let closed = schema(Format::Json, closed);
    let cases = [
        (
            &avro,
            "{'a': $.total_cent}",
            "9: the message has no field `total_cent`; did you mean `total_cents`?",
        ),
        (
            &avro,
            "customer.emial",
            "10: `shop.Customer` has no field `emial`; did you mean `email`?",
        ),
        (
            &avro,
            "items.{'n': quantty}",
            "13: `shop.Item` has no field `quantty`; did you mean `quantity`?",
        ),
        (&avro, "items[quantty > 0]", "7: `shop.Item` has no field `quantty`"),
        (&avro, "items.($$.quantity)", "11: the message has no field `quantity`"),
        (
            &avro,
            "customer.email & payer.email",
            "24: a union has no field `email`; its value is under `shop.Customer`",
        ),
        (
            &protobuf,
            "total_cents",
            "1: the message has no field `total_cents`; did you mean `totalCents`?",
        ),
        (&closed, "$abs(totl)", "6: the message has no field `totl`; did you mean `total`?"),
    ];
    for (schema, source, expected) in cases {
        let found = refusal(&Setup::typed(schema), source);
        assert!(found.contains(&format!("at position {expected}")), "{source}: {found}");
    }
}

#[test]
fn a_field_that_may_be_there_or_is_asked_about_is_accepted() {
    let (avro, protobuf) = (schema(Format::Avro, AVRO), schema(Format::Protobuf, PROTOBUF));
    let open = schema(Format::Json, r#"{"type": "object", "properties": {"total": {}}}"#);
    let cases = [
        (&avro, "payer.`shop.Customer`.email"),
        (&avro, "labels.anything"),
        (&avro, "items[quantity > 0].{'n': quantity, 'of': $$.total_cents, 'up': %.total_cents}"),
        (&avro, "items@$item.{'n': $item.quantity, 'of': total_cents}"),
        (&avro, "items.{'n': quantity}.n"),
        (&avro, "$map(items, function($item) {$item.quantity})"),
        (&avro, "$exists(legacy) ? legacy : total_cents"),
        (&avro, "customer.phone ?? 'none'"),
        (&protobuf, "extra.anything"),
        (&open, "anything"),
    ];
    for (schema, source) in cases {
        let error = Setup::typed(schema).compile(&upgrade(source)).err();
        assert!(error.is_none(), "{source}: {error:?}");
    }
    let both_ways = Rule::transform("rule", "JSONATA", RuleMode::UpDown);
    let both_ways = both_ways.with_expr("{'amount': total_cents, 'total_cents': amount}");
    assert!(Setup::typed(&avro).compile(&both_ways).is_ok());
}
