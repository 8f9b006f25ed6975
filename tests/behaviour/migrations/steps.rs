//! A rule meets a record of its own version, whichever version wrote it.

use kafka_contracts::ErrorKind;
use serde_json::json;

use super::{History, avro, protobuf, upgrade};

#[test]
fn the_next_rule_sees_defaults_unions_and_json_names() {
    let text = |name: &str| json!({"name": name, "type": "string"});
    let second = json!([{"name": "b", "type": ["null", "string"]}, {"name": "u", "type": "string", "default": "cm"}]);
    let history = History::new([
        avro(json!([text("a")])),
        avro(second).with_rule(upgrade("{'b': a}")),
        avro(json!([text("c")])).with_rule(upgrade("{'c': b.string & u}")),
    ]);
    assert_eq!(history.migrate((1, 3), &json!({"a": "x"})), json!({"c": "xcm"}));
    let history = History::new([
        protobuf("string a = 1;"),
        protobuf("string first_name = 2; int32 n = 3;").with_rule(upgrade("{'first_name': a}")),
        protobuf("string c = 4;").with_rule(upgrade("{'c': firstName & n}")),
    ]);
    assert_eq!(history.migrate((1, 3), &json!({"a": "x"})), json!({"c": "x0"}));
}

#[test]
fn text_that_is_no_number_is_no_decimal_and_bytes_stay_bytes() {
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 2});
    let to_decimal = |from: &str, expr: &str| {
        let newer = avro(json!([{"name": "amount", "type": decimal}])).with_rule(upgrade(expr));
        History::new([avro(json!([{"name": "old", "type": from}])), newer])
    };
    let history = to_decimal("string", "{'amount': old}");
    for text in ["19,99", "N/A", "", "£5"] {
        assert_eq!(
            history.refusal((1, 2), &json!({"old": text})).kind(),
            ErrorKind::Migration,
            "{text}"
        );
    }
    let history = to_decimal("bytes", "{'amount': old}");
    assert_eq!(history.migrate((1, 2), &json!({"old": "QQ=="})), json!({"amount": "0.65"}));
    let history = to_decimal("string", r"{'amount': '\u0001'}");
    assert_eq!(history.migrate((1, 2), &json!({"old": ""})), json!({"amount": "0.01"}));
}
