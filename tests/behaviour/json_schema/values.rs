use std::{borrow::Cow, collections::BTreeMap};

use kafka_contracts::{ErrorKind, PlainJson};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{
    SSN, Topic, encrypt,
    schemas::{framed, json_schema, object, on_both_paths, payload, pii, secret},
    shows,
};

#[test]
fn a_serde_type_is_the_text_that_serde_json_writes() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Point,
        Circle(f32),
        Line(i8, i8),
        Square { side: u128 },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Only { at: chrono::NaiveDate, id: uuid::Uuid },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct All<'a> {
        borrowed: &'a str,
        escaped: Cow<'a, str>,
        shapes: Vec<Shape>,
        tagged: Tagged,
        by_number: BTreeMap<i128, Option<char>>,
        bytes: Vec<u8>,
        price: Decimal,
    }
    let all = All {
        borrowed: "żółć",
        escaped: "\"\n\u{1}".into(),
        shapes: vec![
            Shape::Point,
            Shape::Circle(0.1),
            Shape::Line(-1, 1),
            Shape::Square { side: u128::MAX },
        ],
        tagged: Tagged::Only { at: chrono::NaiveDate::MIN, id: uuid::Uuid::max() },
        by_number: [(-1, None), (i128::MAX, Some('x'))].into(),
        bytes: vec![1, 2],
        price: Decimal::new(1050, 2),
    };
    for topic in on_both_paths(&json_schema(json!({"type": "object"}))) {
        let record = topic.serializer.serialize_blocking(&all).unwrap();
        assert_eq!(str::from_utf8(payload(&record)).unwrap(), serde_json::to_string(&all).unwrap());
        assert_eq!(
            topic.deserializer.deserialize_blocking::<All>(&record).unwrap().as_ref(),
            Some(&all)
        );
    }
}

#[test]
fn numbers_keep_their_digits_through_the_rules() {
    let text = format!(
        r#"{{"ssn":"{SSN}","n":[9007199254740993,123456789012345678901234567890,0.10,1E+400,-0]}}"#
    );
    for topic in on_both_paths(&json_schema(object(json!({"ssn": secret()}))).with_rule(encrypt()))
    {
        let record = topic.serializer.serialize_blocking(&PlainJson(&text)).unwrap();
        let back: PlainJson = topic.deserializer.deserialize_blocking(&record).unwrap().unwrap();
        assert_eq!((back.0, shows(&record, SSN)), (text.clone(), false));
    }
}

#[test]
fn a_number_is_read_exactly_as_a_decimal_and_a_whole_one_as_an_integer() {
    let reader = Topic::new(json_schema(json!({}))).deserializer;
    let digits = "1234567890.1234567890123456";
    let decimal: Decimal =
        reader.deserialize_blocking(&framed(digits.as_bytes())).unwrap().unwrap();
    assert_eq!(decimal.to_string(), digits);
    assert_eq!(reader.deserialize_blocking::<i32>(&framed(b"1.0e2")).unwrap(), Some(100));
    assert!(reader.deserialize_blocking::<i32>(&framed(b"1.5")).is_err());
}

#[test]
fn nan_is_refused_rather_than_written_as_null() {
    let topic = Topic::new(json_schema(json!({})));
    let error =
        topic.serializer.serialize_blocking(&BTreeMap::from([("a", [f64::NAN])])).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidValue, Some("$.a[0]")));
}

#[test]
fn a_violation_names_its_place_and_its_keyword_and_never_the_value() {
    for (schema, value, path, said) in [
        (json!({"type": "integer"}), json!("SECRET"), "$.a[0]", "integer"),
        (json!({"pattern": "^x"}), json!("SECRET"), "$.a[0]", "^x"),
        (json!({"enum": ["x"]}), json!("SECRET"), "$.a[0]", "\"x\""),
        (json!({"const": "x"}), json!("SECRET"), "$.a[0]", "const"),
        (json!({"maxLength": 2}), json!("SECRET"), "$.a[0]", "2 characters"),
        (json!({"format": "email"}), json!("SECRET"), "$.a[0]", "email"),
        (json!({"oneOf": [{}, {}]}), json!("SECRET"), "$.a[0]", "oneOf"),
        (json!({"uniqueItems": true}), json!(["SECRET", "SECRET"]), "$.a[0]", "uniqueItems"),
        (json!({"required": ["b"]}), json!({"c": "SECRET"}), "$.a[0].b", "required"),
        (
            json!({"properties": {}, "additionalProperties": false}),
            json!({"c": "SECRET"}),
            "$.a[0].c",
            "no such",
        ),
    ] {
        let topic = Topic::new(json_schema(object(json!({"a": {"items": schema}}))));
        let error = topic.write(&json!({"a": [value]})).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidValue, Some(path)), "{error}");
        assert!(error.message().contains(said) && !error.to_string().contains("SECRET"), "{error}");
    }
}

#[test]
fn validation_sees_plaintext_and_reads_are_validated_only_on_request() {
    let contract = json_schema(object(json!({"ssn": pii(json!({"pattern": "^[0-9-]+$"}))})))
        .with_rule(encrypt());
    let strict =
        Topic::with(contract.clone(), |it| it.property("json.fail.invalid.schema", "true"));
    assert_eq!(strict.round_trip(&json!({"ssn": SSN})).unwrap(), json!({"ssn": SSN}));
    assert_eq!(strict.write(&json!({"ssn": "x"})).unwrap_err().path(), Some("$.ssn"));
    assert_eq!(strict.read(&framed(b"[]")).unwrap_err().kind(), ErrorKind::InvalidValue);
    assert_eq!(Topic::new(contract).read(&framed(b"[]")).unwrap(), json!([]));
}
