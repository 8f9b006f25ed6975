//! Guards, conditions, transforms and inline rules.

use kafka_contracts_serdes::{
    ErrorKind, Value,
    internal::InlineVerdict,
    rules::{CompiledRule, FieldSite, FieldType},
};
use serde_json::json;

use crate::support::{Trial, record};

#[test]
fn the_body_runs_only_if_the_guard_is_true() {
    let message = record(json!({"count": 1, "leaf": "a"}));
    for (guard, runs) in [
        ("message.count == 1", true),
        (" ", true),
        ("message.count == 2", false),
        ("message.missing == 1 && message.count == 2", false),
    ] {
        let (condition, transform) = (format!("{guard} ; false"), format!("{guard} ; 'new'"));
        let (verdict, result) = if runs { ("fail", "'new'") } else { ("pass", "pass") };
        Trial::condition(&condition).gives(&message, verdict);
        Trial::condition(&condition).on_fields().gives(&message, verdict);
        Trial::transform(&transform).gives(&message, result);
        Trial::transform(&transform).on_fields().gives(&message, result);
    }
}

#[test]
fn a_guard_that_cannot_be_evaluated_fails_the_rule() {
    let message = record(json!({"count": 1, "leaf": "a"}));
    for guard in ["message.count", "'true'", "message.missing == 1", "1 / (message.count - 1) == 1"]
    {
        let expr = format!("{guard} ; true");
        for trial in [Trial::condition(&expr), Trial::transform(&expr)] {
            assert_eq!(trial.error(&message).kind(), ErrorKind::RuleFailed, "{guard}");
            assert_eq!(trial.on_fields().error(&message).kind(), ErrorKind::RuleFailed, "{guard}");
        }
    }
    Trial::condition("value > 0 && name == 'count' ; false").on_fields().gives(&message, "pass");
}

#[test]
fn the_first_semicolon_ends_the_guard_even_in_a_string() {
    let error = Trial::transform("'a;b'").error(&Value::Null);
    assert!(error.message().contains("start with `;`"), "{error}");
    Trial::transform("; 'a;b'").gives(&Value::Null, "'a;b'");
    Trial::transform("true ; 'a;b'").gives(&Value::Null, "'a;b'");
    Trial::transform("'a;b'")
        .param("cel.ignore.guard.separator", "true")
        .gives(&Value::Null, "'a;b'");
}

#[test]
fn a_condition_that_is_not_boolean_is_an_error() {
    let message = record(json!({"leaf": "true"}));
    for expr in ["message.leaf", "1", "null", "[true]"] {
        for trial in [Trial::condition(expr), Trial::condition(expr).on_fields()] {
            let error = trial.error(&message);
            assert_eq!(error.kind(), ErrorKind::RuleFailed);
            assert!(error.message().contains("where a bool is needed"), "{error}");
        }
    }
}

#[test]
fn a_transform_moves_values_exactly() {
    let fields = [
        ("big", Value::Int(9_007_199_254_740_993)),
        ("price", Value::Number("0.12345678901234567890123".into())),
        ("raw", Value::Bytes(vec![0xff])),
    ];
    let message = Value::Map(fields.map(|(name, value)| (name.to_owned(), value)).into());
    Trial::transform("{'a': message.big, 'b': [message.price], 'c': message.raw}")
        .gives(&message, r"{a: 9007199254740993, b: [0.12345678901234567890123n], c: b'\xff'}");
    Trial::transform("message").gives(&message, "pass");
    let error = Trial::transform("{1: 'a', '1': 'b'}").error(&message);
    assert!(error.message().contains("a map key is repeated"), "{error}");
}

#[test]
fn a_rule_runs_on_a_message_that_is_a_list() {
    Trial::condition("message.all(n, n > 0)").gives(&record(json!([1, -2])), "fail");
    Trial::transform("message.map(n, -n)").gives(&record(json!([1, -2])), "[-1, 2]");
}

#[test]
fn a_field_rule_sees_the_field_and_its_record() {
    let message = record(json!({"leaf": "ab", "times": 2}));
    for (expr, expected) in [
        ("[value, name, typeName, tags, message.times]", "['ab', 'leaf', 'STRING', [], 2]"),
        ("'<' + value + '>' + string(message.times)", "'<ab>2'"),
        ("bytes(value)", "b'ab'"),
        ("null", "null"),
    ] {
        Trial::transform(expr).on_fields().gives(&message, expected);
    }
    let error = Trial::transform("'<' + value").on_fields().error(&record(json!({"leaf": 1})));
    assert_eq!(error.message(), "line 1, column 5: `+` is not defined for (string, int)");
}

#[test]
fn a_guard_rules_fields_out_before_any_record() {
    let tags = ["PII".to_owned()];
    let mut site = FieldSite::default();
    (site.name, site.tags, site.field_type) =
        (Some("note"), Some(&tags[..]), Some(FieldType::String));
    for (guard, selected) in [
        ("name == 'note'", true),
        ("name == 'other'", false),
        ("'PII' in tags && typeName == 'INT'", false),
        ("name == 'other' && value != ''", false),
        ("name == 'other' || value != ''", true),
        ("!(name == 'note' || value == '')", false),
        ("name == 'note' ? value != '' : false", true),
        ("name == 'other' ? value != '' : false", false),
        ("fullName == 'unknown.until.then'", true),
        ("now < timestamp(0)", true),
    ] {
        let trial = Trial::condition(&format!("{guard} ; true")).on_fields();
        let Ok(CompiledRule::Field(rule)) = trial.compile(true) else { panic!("{guard}") };
        assert_eq!(rule.selects(&site), selected, "{guard}");
    }
}

#[test]
fn an_inline_rule_gives_a_bool_or_a_complaint() {
    let this = Value::String("abc".into());
    for (expr, expected) in [
        ("size(this) == 3", "valid"),
        ("size(this) == 4", "invalid"),
        ("this == 'abc' ? '' : 'other'", "valid"),
        ("size(this) > 3 ? '' : 'short; add more'", "explained: short; add more"),
        ("'bad: ' + this", "computed: bad: abc"),
        ("this.matches('b')", "valid"),
        ("size(this)", "line 1, column 1: `size` is int where a bool or a string is needed"),
    ] {
        let trial = Trial::condition(expr).param("cel.regex.engine", "pcre");
        for fast_paths in [true, false] {
            let verdict = match trial.check_inline(fast_paths, &this) {
                Ok(InlineVerdict::Valid) => "valid".to_owned(),
                Ok(InlineVerdict::Invalid) => "invalid".to_owned(),
                Ok(InlineVerdict::Explained(text)) => format!("explained: {text}"),
                Ok(InlineVerdict::Computed(text)) => format!("computed: {text}"),
                Err(error) => error.to_string(),
            };
            assert_eq!(verdict, expected, "{expr}");
        }
    }
}

#[test]
fn an_error_never_holds_a_value_from_the_record() {
    let message = record(json!({
        "leaf": "hunter2(", "pin": 8_675_309_000_000_000_001_i64, "map": {"hunter2": 1}, "list": [1],
    }));
    for expr in [
        "message.leaf + 1",
        "int(message.leaf)",
        "double(message.leaf)",
        "bool(message.leaf)",
        "decimal(message.leaf)",
        "duration(message.leaf)",
        "timestamp(message.leaf)",
        "timestamp(message.pin)",
        "timestamp.of(1, message.leaf)",
        "now.getHours(message.leaf)",
        "base64.decode(message.leaf)",
        "'a'.matches(message.leaf)",
        "('%' + message.leaf).format([1])",
        "message.leaf.substring(message.pin)",
        "message.leaf.size",
        "message.leaf ? 1 : 2",
        "message.pin * message.pin",
        "message.pin / 0",
        "message.map[message.leaf]",
        "message.map.all(key, key > 1)",
        "message.list[message.pin]",
        "{message.leaf: 1, message.leaf: 2}",
        "{message.map: 1}",
        "{message.leaf: int}",
    ] {
        for trial in [Trial::transform(expr), Trial::transform(expr).on_fields()] {
            let error = trial.error(&message);
            let text = format!("{error} {error:?}");
            assert_eq!(error.kind(), ErrorKind::RuleFailed, "{expr}: {error}");
            assert!(!text.contains("hunter") && !text.contains("8675"), "{expr}: {text}");
        }
    }
}
