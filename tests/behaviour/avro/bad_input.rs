//! Errors name the cause and the place, and never the value.

use kafka_contracts::{Contract, ErrorKind, Format, Reference};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{
    Topic,
    schemas::{avro, framed, on_both_paths, record},
    stored::{Unchecked, write_under},
};

fn order() -> Contract {
    let size = json!({"type": "enum", "name": "Size", "symbols": ["S"]});
    let item = record("Item", json!({"count": "int", "size": size}));
    avro(record("Order", json!({"items": {"type": "array", "items": item}})))
}

#[test]
fn a_value_that_does_not_fit_names_its_field() {
    let topic = Topic::new(order());
    for (item, path, cause) in [
        (
            json!({"count": "SECRET", "size": "S"}),
            "items[1].count",
            "expected `int`, found a string",
        ),
        (json!({"count": 1i64 << 31, "size": "S"}), "items[1].count", "does not fit `int`"),
        (json!({"count": 1.5, "size": "S"}), "items[1].count", "expected `int`"),
        (json!({"count": 1, "size": "SECRET"}), "items[1].size", "not a symbol"),
        (json!({"count": 1}), "items[1].size", "missing"),
        (json!({"count": 1, "sise": "S"}), "items[1].sise", "did you mean `size`"),
    ] {
        let error = topic.write(&json!({"items": [{"count": 1, "size": "S"}, item]})).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidValue, Some(path)));
        assert!(
            error.message().contains(cause) && !error.to_string().contains("SECRET"),
            "{error}"
        );
    }
}

#[test]
fn a_rust_type_that_does_not_fit_names_the_field_both_ways() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Order<T> {
        items: Vec<Item<T>>,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Item<T> {
        count: T,
        size: String,
    }
    for topic in on_both_paths(&order()) {
        let wide = Order { items: vec![Item { count: u64::MAX, size: "S".into() }] };
        let written = topic.serializer.serialize_blocking(&wide).unwrap_err();
        let record = topic.write(&json!({"items": [{"count": 4321, "size": "S"}]})).unwrap();
        let read = topic.deserializer.deserialize_blocking::<Order<u8>>(&record).unwrap_err();
        for error in [written, read] {
            assert_eq!(
                (error.kind(), error.path()),
                (ErrorKind::InvalidValue, Some("items[0].count"))
            );
            assert!(!error.to_string().contains("4321"));
        }
    }
}

#[test]
fn damaged_bytes_name_the_field() {
    let fields = json!({"flag": "boolean", "text": "string", "maybe": ["null", "int"]});
    for topic in on_both_paths(&avro(record("R", fields))) {
        let cases: [(&[u8], _, _); 6] = [
            (b"", "flag", "too early"),
            (b"\x02", "flag", "neither 0 nor 1"),
            (b"\0\x01", "text", "too early"),
            (b"\0\x02\xff", "text", "UTF-8"),
            (b"\0\0\x04", "maybe", "no such branch"),
            (b"\0\0\x02\x80\x80\x80\x80\x10", "maybe", "32 bits"),
        ];
        for (bytes, path, cause) in cases {
            let error = topic
                .deserializer
                .deserialize_blocking::<serde_json::Value>(&framed(bytes))
                .unwrap_err();
            assert_eq!((error.kind(), error.path()), (ErrorKind::Malformed, Some(path)));
            assert!(error.message().contains(cause), "{error}");
        }
    }
}

#[test]
fn trailing_bytes_are_ignored_unless_a_setting_refuses_them() {
    let record = framed(&[2, 9]);
    assert_eq!(Topic::new(avro(json!("int"))).read(&record).unwrap(), 1);
    let strict =
        Topic::with(avro(json!("int")), |it| it.property("avro.fail.on.trailing.data", "true"));
    assert_eq!(
        strict.deserializer.deserialize_blocking::<i32>(&record).unwrap_err().kind(),
        ErrorKind::Malformed
    );
}

#[test]
fn a_schema_that_does_not_parse_says_why() {
    for (contract, cause) in [
        (Contract::new(Format::Avro, "{\n\"type\": }"), "line 2"),
        (avro(record("R", json!({"a": "strng"}))), "at `a`: the type `strng`"),
        (avro(json!(["int", "int"])), "twice"),
        (avro(record("R", json!({"a": record("R", json!({}))}))), "`R` is defined twice"),
        (avro(json!({"type": "fixed", "name": "F", "size": -1})), "`size`"),
    ] {
        let error = write_under(contract, &json!(1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContract);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_missing_or_cyclic_reference_is_named() {
    let using = |name: &str| avro(json!("int")).with_reference(Reference::new(name, name, 1));
    let missing = write_under(using("B"), &json!(1)).unwrap_err();
    assert!(missing.message().contains("the reference `B`"), "{missing}");
    let cyclic = Unchecked::new(using("B")).with("B", using("C")).with("C", using("B"));
    let error = cyclic.write(&json!(1)).unwrap_err();
    assert!(error.message().contains("cycle: `B` → `C` → `B`"), "{error}");
}
