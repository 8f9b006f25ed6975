//! What a rule only moves stays as it was, or the read fails.

use kafka_contracts::ErrorKind;

use super::*;

/// The native idiom, and two spellings that need the expression engine.
fn moves() -> [Rule; 3] {
    [rename("a", "b"), "($x := a; {'b': $x})".into(), "{'b': $lookup($, 'a')}".into()]
        .map(|expr| upgrade(&expr))
}

fn moved(versions: &[Contract; 2], value: &Json) -> [Result<Json>; 3] {
    moves().map(|rule| {
        let history = History::new([versions[0].clone(), versions[1].clone().with_rule(rule)]);
        Ok(history.try_migrate((1, 2), &json!({"a": value}))?["b"].take())
    })
}

fn in_avro(from: &Json, to: &Json) -> [Contract; 2] {
    [("a", from), ("b", to)].map(|(name, kind)| avro(json!([{"name": name, "type": kind}])))
}

fn in_protobuf(from: &str, to: &str) -> [Contract; 2] {
    [format!("{from} a = 1;"), format!("{to} b = 2;")].map(|field| protobuf(&field))
}

fn decimal(scale: u32) -> Json {
    json!({"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": scale})
}

#[test]
fn moved_values_are_exact() {
    let bytes = base64_simd::STANDARD.encode_to_string(Vec::from_iter(0..=255));
    let avro = [
        (json!("long"), json!(i64::MAX)),
        (json!(["null", "long"]), json!(-9_007_199_254_740_993_i64)),
        (json!({"type": "array", "items": "long"}), json!([i64::MIN])),
        (json!({"type": "long", "logicalType": "timestamp-millis"}), json!(1_766_640_000_000_i64)),
        (decimal(9), json!("-12345678901234567890123456789.123456789")),
        (json!("bytes"), json!(bytes)),
        (json!("float"), json!(0.1)),
        (json!("double"), json!(0.1 + 0.2)),
        (json!("double"), json!("NaN")),
    ];
    let protobuf = [
        ("int64", json!(i64::MIN.to_string())),
        ("fixed64", json!(u64::MAX.to_string())),
        ("google.protobuf.Int64Value", json!("9007199254740993")),
        ("bytes", json!(bytes)),
        ("float", json!(0.1)),
        ("double", json!(1e300)),
        ("double", json!("-Infinity")),
    ];
    let avro = avro.map(|(kind, value)| (in_avro(&kind, &kind), value));
    let protobuf = protobuf.map(|(kind, value)| (in_protobuf(kind, kind), value));
    for (versions, value) in avro.into_iter().chain(protobuf) {
        for result in moved(&versions, &value) {
            assert_eq!(result.unwrap(), value, "{}", versions[0].schema);
        }
    }
}

#[test]
fn moved_json_numbers_keep_their_digits() {
    let numbers =
        "[9007199254740993,18446744073709551616,1.50,0.1000000000000000055511151231257827]";
    for rule in moves() {
        let open = Contract::new(Format::Json, r#"{"type": "object"}"#);
        let history = History::new([open.clone(), open.with_rule(rule)]);
        for client in &history.clients {
            let serializer = client.serializer(TOPIC).with_selection(Selection::Version(1));
            let record = serializer.serialize_blocking(&PlainJson(format!(r#"{{"a":{numbers}}}"#)));
            let deserializer = client.deserializer(TOPIC).with_selection(Selection::Latest);
            let read: Option<PlainJson> =
                deserializer.deserialize_blocking(&record.unwrap()).unwrap();
            assert_eq!(read.unwrap().0, format!(r#"{{"b":{numbers}}}"#));
        }
    }
}

#[test]
fn a_number_moves_to_another_type_only_if_it_stays_the_same() {
    let (odd, long) = (9_007_199_254_740_993_i64, json!("long"));
    let cases = [
        (in_avro(&long, &json!("int")), json!(7), json!(1_i64 << 31)),
        (in_avro(&long, &json!("double")), json!(7), json!(odd)),
        (in_avro(&json!("int"), &json!("float")), json!(7), json!(16_777_217)),
        (in_avro(&json!("double"), &long), json!(7), json!(7.5)),
        (in_avro(&decimal(2), &decimal(3)), json!("0.00"), json!("12.34")),
        (in_protobuf("int64", "int32"), json!("7"), json!("2147483648")),
        (in_protobuf("int32", "uint32"), json!(7), json!(-7)),
        (in_protobuf("int64", "double"), json!("7"), json!(odd.to_string())),
        (in_protobuf("int64", "google.protobuf.DoubleValue"), json!("7"), json!(odd.to_string())),
        (in_protobuf("int32", "float"), json!(7), json!(16_777_217)),
        (in_protobuf("double", "int64"), json!(7), json!(7.5)),
        (in_protobuf("double", "float"), json!(7), json!(1e300)),
    ];
    let number = |value: &Json| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    for (versions, fits, does_not) in cases {
        let schema = &versions[1].schema;
        for result in moved(&versions, &fits) {
            assert_eq!(number(&result.unwrap()), number(&fits), "{schema}");
        }
        for result in moved(&versions, &does_not) {
            let error = result.map_err(|error| error.kind());
            assert_eq!(error, Err(ErrorKind::Migration), "{schema}");
        }
    }
}

#[test]
fn a_constant_is_not_rounded_either() {
    for [first, second] in [in_avro(&json!("int"), &json!("float")), in_protobuf("int32", "float")]
    {
        let history = History::new([first, second.with_rule(upgrade("{'b': 16777217}"))]);
        assert_eq!(history.refusal((1, 2), &json!({"a": 1})).kind(), ErrorKind::Migration);
    }
}

#[test]
fn arithmetic_on_64_bit_integers_is_exact() {
    let long = json!("long");
    let cases = [
        (
            in_avro(&long, &long),
            "a",
            json!(9_007_199_254_740_993_i64),
            json!(900_719_925_474_099_301_i64),
        ),
        (
            in_protobuf("int64", "int64"),
            "$number(a)",
            json!("9007199254740993"),
            json!("900719925474099301"),
        ),
    ];
    for ([first, second], a, value, expected) in cases {
        let compute = |expr: String| {
            let history = History::new([first.clone(), second.clone().with_rule(upgrade(&expr))]);
            history.try_migrate((1, 2), &json!({"a": value})).map_err(|error| error.kind())
        };
        assert_eq!(compute(format!("{{'b': {a} * 100 + 1}}")), Ok(json!({"b": expected})));
        for inexact in ["+ 0.5", "/ 7", "* 10000"] {
            assert_eq!(compute(format!("{{'b': {a} {inexact}}}")), Err(ErrorKind::Migration));
        }
    }
}
