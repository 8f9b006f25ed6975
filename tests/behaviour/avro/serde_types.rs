use std::{borrow::Cow, collections::BTreeMap};

use kafka_contracts::{ErrorKind, Value};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::round_trip;
use crate::support::{
    Topic, encrypt,
    schemas::{avro, framed, on_both_paths, record},
};

#[test]
fn scalars_containers_and_enums_take_the_bytes_of_the_specification() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "UPPERCASE")]
    enum Color {
        Green,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Id(u64);
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct All {
        small: i8,
        id: Id,
        letter: char,
        ratio: f32,
        color: Color,
        list: Vec<bool>,
        by_number: BTreeMap<u16, String>,
        bytes: Vec<u8>,
        buffer: serde_bytes::ByteBuf,
        fixed: [u8; 2],
        pair: (i32, String),
        nothing: (),
    }
    let schema = record(
        "All",
        json!({
            "small": "int", "id": "long", "letter": "string", "ratio": "float",
            "color": {"type": "enum", "name": "Color", "symbols": ["RED", "GREEN"]},
            "list": {"type": "array", "items": "boolean"},
            "by_number": {"type": "map", "values": "string"},
            "bytes": "bytes", "buffer": "bytes", "fixed": {"type": "fixed", "name": "Two", "size": 2},
            "pair": record("Pair", json!({"a": "int", "b": "string"})), "nothing": "null",
        }),
    );
    let all = All {
        small: -2,
        id: Id(64),
        letter: 'x',
        ratio: 1.0,
        color: Color::Green,
        list: vec![true, false],
        by_number: [(7, "a".into())].into(),
        bytes: vec![255],
        buffer: vec![254].into(),
        fixed: [1, 2],
        pair: (1, "b".into()),
        nothing: (),
    };
    let expected = b"\x03\x80\x01\x02x\0\0\x80\x3f\x02\x04\x01\0\0\x02\x027\x02a\0\x02\xff\x02\xfe\x01\x02\x02\x02b";
    assert_eq!(round_trip(&schema, &all), expected);
}

#[test]
fn an_option_is_a_union_with_null_in_either_order() {
    for (union, some, none) in [(json!(["null", "int"]), 2, 0), (json!(["int", "null"]), 0, 2)] {
        let list = json!({"type": "array", "items": union});
        assert_eq!(round_trip(&list, &vec![Some(1), None]), [4, some, 2, none, 0]);
    }
}

#[test]
fn fields_pair_by_name_and_serde_s_attributes_apply() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Inner {
        flat: i32,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Plain {
        last_name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flattened {
        #[serde(flatten)]
        plain: Plain,
        #[serde(flatten)]
        inner: Inner,
    }
    let mut schema =
        record("R", json!({"flat": "int", "note": ["null", "string"], "lastName": "string"}));
    schema["fields"][0]["default"] = json!(5);
    let plain = Plain { last_name: "a".into(), note: None };
    assert_eq!(round_trip(&schema, &plain), b"\x0a\0\x02a");
    assert_eq!(round_trip(&schema, &Flattened { plain, inner: Inner { flat: 1 } }), b"\x02\0\x02a");
}

#[test]
fn a_recursive_type_is_a_linked_list_of_a_hundred_links() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Link {
        next: Option<Box<Link>>,
    }
    let list = (0..99).fold(Link { next: None }, |next, _| Link { next: Some(Box::new(next)) });
    let bytes = round_trip(&record("Link", json!({"next": ["null", "Link"]})), &list);
    assert_eq!(bytes, [vec![2; 99], vec![0]].concat());
}

#[test]
fn strings_and_bytes_are_borrowed_unless_a_rule_replaced_them() {
    #[derive(Serialize, Deserialize)]
    struct Borrowed<'a> {
        name: &'a str,
        data: &'a [u8],
        #[serde(borrow)]
        ssn: Cow<'a, str>,
    }
    #[derive(Debug, Deserialize)]
    struct TooHopeful<'a> {
        #[serde(rename = "ssn")]
        _ssn: &'a str,
    }
    let schema = record("R", json!({"name": "string", "data": "bytes", "ssn!": "string"}));
    for topic in on_both_paths(&avro(schema).with_rule(encrypt())) {
        let value = Borrowed { name: "name", data: b"data", ssn: "secret".into() };
        let record = topic.serializer.serialize_blocking(&value).unwrap();
        let back: Borrowed = topic.deserializer.deserialize_blocking(&record).unwrap().unwrap();
        let bytes = record.bytes().unwrap().as_ptr_range();
        assert!(bytes.contains(&back.name.as_ptr()) && bytes.contains(&back.data.as_ptr()));
        assert_eq!((back.name, back.data, &*back.ssn), ("name", &b"data"[..], "secret"));
        let error = topic.deserializer.deserialize_blocking::<TooHopeful>(&record).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::TypeMismatch, Some("ssn")));
    }
}

#[test]
fn top_level_bytes_have_no_length_and_a_top_level_string_has() {
    assert_eq!(round_trip(&json!("bytes"), &serde_bytes::ByteBuf::from(*b"ab")), b"ab");
    assert_eq!(round_trip(&json!("bytes"), &Vec::<u8>::new()), b"");
    assert_eq!(round_trip(&json!("string"), &"ab".to_owned()), b"\x04ab");
}

#[test]
fn blocks_with_a_size_are_read() {
    let topic = Topic::new(avro(json!({"type": "array", "items": "int"})));
    assert_eq!(topic.read(&framed(&[3, 4, 2, 4, 2, 6, 0])).unwrap(), json!([1, 2, 3]));
}

#[test]
fn floats_keep_their_bits_and_plain_json_quotes_those_that_json_lacks() {
    let schema = json!({"type": "array", "items": "double"});
    round_trip(&schema, &vec![f64::MIN_POSITIVE, f64::MAX, 0.1, f64::NEG_INFINITY]);
    let special = json!(["NaN", "Infinity", "-Infinity", -0.0]);
    assert_eq!(
        Topic::new(avro(schema)).round_trip(&special).unwrap().to_string(),
        special.to_string()
    );
}

#[test]
fn a_dynamic_value_keeps_bytes_decimals_and_branches() {
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2});
    let fields = json!({"bytes": "bytes", "pay": decimal, "either": ["int", "long"], "maybe": ["null", "long"]});
    let topic = Topic::new(avro(record("R", fields)));
    let value = Value::Map(vec![
        ("bytes".into(), Value::Bytes(vec![0, 255])),
        ("pay".into(), Value::Number("1.50".into())),
        ("either".into(), Value::Branch("long".into(), Box::new(Value::Int(1)))),
        ("maybe".into(), Value::Int(1_766_640_000_000)),
    ]);
    let record = topic.serializer.serialize_blocking(&value).unwrap();
    assert_eq!(topic.deserializer.deserialize_blocking(&record).unwrap(), Some(value));
}
