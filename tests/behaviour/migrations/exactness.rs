//! What a rule only moves stays as it was, or the read fails.

use kafka_contracts::ErrorKind;

use super::*;

/// The native idiom, two spellings that need the expression engine, and CEL.
fn moves() -> [Rule; 4] {
    let [bound, looked_up] = ["($x := a; {'b': $x})", "{'b': $lookup($, 'a')}"].map(upgrade);
    [upgrade(&rename("a", "b")), bound, looked_up, cel_upgrade("{'b': message.a}")]
}

fn cel_upgrade(expr: &str) -> Rule {
    Rule::transform("up", "CEL", RuleMode::Upgrade).with_expr(expr)
}

fn time(logical: &str) -> Json {
    let is_int = matches!(logical, "date" | "time-millis");
    json!({"type": if is_int { "int" } else { "long" }, "logicalType": logical})
}

fn moved(versions: &[Contract; 2], value: &Json) -> [Result<Json>; 4] {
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
        (in_avro(&decimal(3), &decimal(2)), json!("12.340"), json!("12.345")),
        (in_avro(&decimal(2), &long), json!("12.00"), json!("12.34")),
        (in_avro(&decimal(20), &json!("double")), json!("0.25"), json!("0.12345678901234567891")),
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

#[test]
fn a_moved_time_or_decimal_is_converted_to_its_new_unit() {
    let optional = |kind| json!(["null", kind]);
    let list = |kind| json!({"type": "array", "items": kind});
    let fixed = json!({"type": "fixed", "name": "D", "size": 8, "logicalType": "decimal", "precision": 12, "scale": 2});
    let (millis, micros) = (time("timestamp-millis"), time("timestamp-micros"));
    for (from, to, value, expected) in [
        (
            millis.clone(),
            micros.clone(),
            json!(1_700_000_000_001_i64),
            Some(json!(1_700_000_000_001_000_i64)),
        ),
        (optional(&micros), optional(&millis), json!(-7000), Some(json!(-7))),
        (list(&millis), list(&micros), json!([1, 2]), Some(json!([1000, 2000]))),
        (time("date"), millis.clone(), json!(2), Some(json!(172_800_000))),
        (time("time-millis"), time("time-micros"), json!(5), Some(json!(5000))),
        (millis.clone(), json!("long"), json!(5), Some(json!(5))),
        (micros.clone(), millis.clone(), json!(7001), None),
        (millis.clone(), time("date"), json!(1), None),
        (time("time-millis"), millis.clone(), json!(5), None),
        (millis.clone(), time("timestamp-nanos"), json!(i64::MAX / 1000), None),
        (optional(&decimal(2)), optional(&decimal(3)), json!("-12.34"), Some(json!("-12.340"))),
        (decimal(2), fixed, json!("-12.34"), Some(json!("-12.34"))),
        (decimal(2), json!("string"), json!("0.65"), Some(json!("0.65"))),
        (json!("string"), decimal(2), json!("19.99"), Some(json!("19.99"))),
        // The one byte of 0.53 is the character `5`.
        (decimal(2), decimal(2), json!("0.53"), Some(json!("0.53"))),
        (json!("bytes"), decimal(2), json!("NQ=="), Some(json!("0.53"))),
    ] {
        for result in moved(&in_avro(&from, &to), &value) {
            let expected = expected.clone().ok_or(ErrorKind::Migration);
            assert_eq!(result.map_err(|error| error.kind()), expected, "{from} to {to}");
        }
    }
}

#[test]
fn each_rule_of_a_chain_meets_the_units_of_its_own_version() {
    let version = |name: &str, kind: Json| avro(json!([{"name": name, "type": kind}]));
    let history = History::new([
        version("a", time("timestamp-millis")),
        version("b", time("timestamp-micros")).with_rule(upgrade("{'b': a}")),
        version("c", json!("long")).with_rule(upgrade("{'c': b + 1}")),
    ]);
    assert_eq!(history.migrate((1, 3), &json!({"a": 5})), json!({"c": 5001}));
    let history = History::new([
        version("a", decimal(2)),
        version("b", decimal(2)).with_rule(cel_upgrade("{'b': message.a}")),
        version("c", decimal(2)).with_rule(upgrade("($b := b; {'c': $b})")),
        version("d", json!("string")).with_rule(cel_upgrade("{'d': string(message.c)}")),
    ]);
    assert_eq!(history.migrate((1, 4), &json!({"a": "0.53"})), json!({"d": "0.53"}));
}

#[test]
fn an_amount_is_migrated_to_whole_cents_and_back() {
    let in_json = |name: &str, kind: &str| {
        let schema = json!({"type": "object", "properties": {name: {"type": kind}}});
        Contract::new(Format::Json, schema.to_string())
    };
    let message = "syntax = 'proto3'; package test; import 'confluent/type/decimal.proto';
        message Box { confluent.type.Decimal a = 1; }";
    let long = 9_007_199_254_740_991_i64;
    let formats = [
        (
            in_avro(&decimal(2), &json!("long")),
            vec![
                (json!("19.99"), json!(1999)),
                (json!("-0.07"), json!(-7)),
                (json!("90071992547409.91"), json!(long)),
                (json!("92233720368547758.07"), json!(i64::MAX)),
            ],
        ),
        (
            [Contract::new(Format::Protobuf, message), protobuf("int64 b = 2;")],
            vec![(json!({"value": "B88=", "precision": 4, "scale": 2}), json!("1999"))],
        ),
        ([in_json("a", "number"), in_json("b", "integer")], vec![(json!(19.99), json!(1999))]),
    ];
    let languages = [
        ("JSONATA", "{'b': $number(a) * 100}", "{'a': $number(b) / 100}"),
        (
            "CEL",
            "{'b': int(decimals.mul(decimal(message.a), decimal(100)))}",
            "{'a': decimals.div(decimal(message.b), decimal(100))}",
        ),
    ];
    for ([old, new], amounts) in formats {
        for (language, up, down) in languages {
            let up = Rule::transform("up", language, RuleMode::Upgrade).with_expr(up);
            let down = Rule::transform("down", language, RuleMode::Downgrade).with_expr(down);
            let history = History::new([old.clone(), new.clone().with_rule(up).with_rule(down)]);
            for (amount, cents) in &amounts {
                let (amount, cents) = (json!({"a": amount}), json!({"b": cents}));
                assert_eq!(history.migrate((1, 2), &amount), cents, "{language}");
                assert_eq!(history.migrate((2, 1), &cents), amount, "{language}");
            }
        }
    }
}

#[test]
fn a_decimal_takes_a_computed_number_or_its_text() {
    let [old, new] = in_avro(&decimal(2), &decimal(2));
    for (expr, expected) in [
        ("{'b': $number(a) + 0.2}", Ok("0.30")),
        ("{'b': $round($number(a) / 3, 2)}", Ok("0.03")),
        ("{'b': $string(1999 / 100)}", Ok("19.99")),
        ("{'b': '1' & a}", Ok("10.10")),
        ("{'b': '19.99'}", Ok("19.99")),
        (r"{'b': '\u0001'}", Ok("0.01")),
        ("{'b': $number(a) / 3}", Err(ErrorKind::Migration)),
    ] {
        let history = History::new([old.clone(), new.clone().with_rule(upgrade(expr))]);
        let result =
            history.try_migrate((1, 2), &json!({"a": "0.10"})).map_err(|error| error.kind());
        assert_eq!(result, expected.map(|amount| json!({"b": amount})), "{expr}");
    }
}
