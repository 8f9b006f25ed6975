//! Records read as another version with no migration rule: the value that was written, or an error.

use kafka_contracts::{
    Contract, ErrorKind, Limits, Result, Rule, RuleMode, Selection,
    registry::{Compatibility, CompatibilityPolicy, RegistryConfig},
};
use kafka_contracts_registry::compatibility::{problems, read_problems};
use kafka_contracts_serdes::internal::schema::Schema;
use serde_json::{Value as Json, json};

use crate::{
    generated::{Dice, seeds},
    support::{
        SUBJECT, Topic,
        protobuf::proto3,
        read_json,
        schemas::{avro, json_schema, object, record},
    },
};

fn versions(old: Contract, new: Contract) -> Topic {
    let mut topic = Topic::new(old);
    let unchecked = RegistryConfig::new().with_compatibility(Compatibility::None);
    topic.registry.configure(&unchecked).unwrap();
    topic.registry.add(SUBJECT, new).unwrap();
    topic.serializer = topic.serializer.with_selection(Selection::Version(1));
    topic.deserializer = topic.deserializer.with_selection(Selection::Latest);
    topic
}

fn upgrade(old: Contract, new: Contract, value: Json) -> Result<Json> {
    let topic = versions(old, new);
    topic.read(&topic.write(&value).unwrap())
}

/// Whether a registry accepts the reader, and whether `diff` does.
fn verdicts(writer: &Contract, reader: &Contract) -> [bool; 2] {
    let [writer, reader] =
        [writer, reader].map(|it| Schema::parse(it, &[], &Limits::default()).unwrap());
    [problems, read_problems].map(|it| it(&reader, &writer, CompatibilityPolicy::Strict).is_empty())
}

fn logical(kind: &str, name: &str) -> Json {
    json!({"type": kind, "logicalType": name})
}

fn decimal(scale: u32) -> Json {
    json!({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale})
}

#[test]
fn an_avro_type_that_a_registry_lets_change_is_converted_exactly_or_refused() {
    let (date, millis) = (logical("int", "date"), logical("long", "timestamp-millis"));
    for (from, to, value, expected) in [
        (date.clone(), millis.clone(), json!(19_000), Some(json!(1_641_600_000_000_i64))),
        (date.clone(), logical("long", "timestamp-nanos"), json!(200_000), None),
        (date, logical("int", "time-millis"), json!(19_000), None),
        (logical("int", "time-millis"), millis.clone(), json!(5), None),
        (millis, logical("long", "local-timestamp-millis"), json!(5), None),
        (decimal(2), json!("string"), json!("0.65"), Some(json!("0.65"))),
        (json!("string"), decimal(2), json!("19.99"), Some(json!("19.99"))),
        (json!("string"), decimal(2), json!("19.999"), None),
        (json!("bytes"), decimal(2), json!("MTkuOTk="), None),
        (json!("long"), json!("double"), json!(1_i64 << 53), Some(json!(9_007_199_254_740_992.0))),
        (json!("long"), json!("double"), json!(i64::MAX), None),
        (json!("int"), json!("float"), json!(16_777_217), None),
    ] {
        // A top-level `bytes` is written without its length, and so takes another way.
        let nested = [&from, &to].map(|kind| avro(record("R", json!({"a": kind}))));
        for ([old, new], is_nested) in [(nested, true), ([from, to].map(avro), false)] {
            let wrap = |value: &Json| if is_nested { json!({"a": value}) } else { value.clone() };
            assert_eq!(verdicts(&old, &new), [true, false], "{}", new.schema);
            let read = upgrade(old, new.clone(), wrap(&value)).ok();
            assert_eq!(read, expected.as_ref().map(wrap), "{}", new.schema);
        }
    }
}

#[test]
fn the_check_takes_the_union_branch_that_the_decoder_takes() {
    let branch = |name, kind| record(name, json!({"n": kind}));
    let old = avro(json!(["null", branch("x.R", "string")]));
    let new = avro(json!(["null", branch("x.R", "int"), branch("y.R", "string")]));
    assert_eq!(verdicts(&old, &new), [false, false]);
}

#[test]
fn one_event_of_a_union_is_not_read_as_another() {
    let [opened, closed] = ["Opened", "Closed"].map(|name| record(name, json!({"id": "int"})));
    let topic = versions(avro(json!([opened, closed])), avro(opened));
    let read = |name| {
        let serializer = topic.serializer.clone().with_record_name(name);
        topic.read(&serializer.serialize_blocking(&json!({"id": 1})).unwrap())
    };
    assert_eq!(read("Opened").unwrap(), json!({"id": 1}));
    assert_eq!(read("Closed").unwrap_err().kind(), ErrorKind::InvalidValue);
}

#[test]
fn a_protobuf_field_that_the_wire_format_would_misread_fails_the_records_that_set_it() {
    let enums = ["enum E { X = 0; Y = 1; } E a = 1;", "enum E { Y = 0; X = 1; } E a = 1;"];
    for (from, to, value) in [
        ("int32 a = 1;", "int32 a = 2;", json!({"a": 40})),
        ("int32 a = 1; int32 b = 2;", "int32 a = 2; int32 b = 1;", json!({"a": 40})),
        ("int32 a = 1;", "sint32 a = 1;", json!({"a": 5})),
        ("fixed32 a = 1;", "float a = 1;", json!({"a": 5})),
        ("repeated string a = 1;", "string a = 1;", json!({"a": ["x", "y"]})),
        (
            "int32 a = 1; int32 b = 2;",
            "oneof o { int32 a = 1; int32 b = 2; }",
            json!({"a": 1, "b": 2}),
        ),
        ("enum E { X = 0; Y = 2; } E a = 1;", "bool a = 1;", json!({"a": "Y"})),
        (enums[0], enums[1], json!({"a": "X"})),
    ] {
        let [old, new] = [from, to]
            .map(|it| proto3(&format!("message M {{ repeated N n = 1; }} message N {{ {it} }}")));
        assert!(!verdicts(&old, &new)[1], "{to}");
        let topic = versions(old, new);
        assert_eq!(topic.round_trip(&json!({})).unwrap(), json!({}));
        let error = topic.round_trip(&json!({"n": [value]})).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidValue, Some("n[0].a")), "{to}");
    }
}

#[test]
fn a_protobuf_message_is_read_as_no_other() {
    let (refund, order) =
        ("message Refund { string reason = 1; }", "message Order { string id = 1; }");
    let read = |old: &str, new: &str| upgrade(proto3(old), proto3(new), json!({"reason": "x"}));
    for old in [format!("{refund} {order}"), refund.to_owned()] {
        assert_eq!(read(&old, order).unwrap_err().kind(), ErrorKind::Migration);
    }
    for new in [format!("{order} {refund}"), refund.replace("Refund", "Repayment")] {
        assert_eq!(read(refund, &new).unwrap(), json!({"reason": "x"}));
    }
}

#[test]
fn a_nested_rename_with_no_rule_for_the_way_back_is_refused() {
    let rule = Rule::transform("rename", "JSONATA", RuleMode::Upgrade)
        .with_expr("{'address': {'postcode': address.zip}}");
    let formats: [fn(&str, u32) -> Contract; 3] = [
        |name, _| {
            let fields = json!([{"name": name, "type": "string", "default": ""}]);
            avro(record("C", json!({"address": {"type": "record", "name": "A", "fields": fields}})))
        },
        |name, at| {
            proto3(&format!("message C {{ A address = 1; }} message A {{ string {name} = {at}; }}"))
        },
        |name, _| {
            json_schema(object(json!({"address": object(json!({name: {"type": "string"}}))})))
        },
    ];
    for format in formats {
        let topic = versions(format("zip", 1), format("postcode", 2).with_rule(rule.clone()));
        let serializer = topic.serializer.with_selection(Selection::Version(2));
        let record = serializer.serialize_blocking(&json!({"address": {"postcode": "69001"}}));
        let reader = topic.deserializer.with_selection(Selection::Version(1));
        let error = read_json(&reader, &record.unwrap()).unwrap_err();
        assert!(error.message().contains("`address.postcode` would be lost"), "{error}");
    }
}

/// A field's type, with values as plain JSON gives them and what each of them means.
struct Type {
    text: Json,
    values: Vec<Json>,
    meaning: fn(&Json) -> String,
}

fn number(value: &Json) -> String {
    match value {
        Json::String(digits) if digits.contains('.') => digits.trim_end_matches('0').to_owned(),
        Json::String(digits) => digits.clone(),
        Json::Bool(flag) => u8::from(*flag).to_string(),
        Json::Number(it) if it.is_f64() && it.as_f64().unwrap().fract() == 0.0 => {
            (it.as_f64().unwrap() as i128).to_string()
        }
        other => other.to_string(),
    }
}

fn base64(value: &Json) -> String {
    let bytes = base64_simd::STANDARD.decode_to_vec(value.as_str().unwrap()).unwrap();
    String::from_utf8(bytes).unwrap_or_else(|cause| format!("{:?}", cause.as_bytes()))
}

type Meaning = fn(&Json) -> String;

fn types<const N: usize>(all: [(Json, Json, Meaning); N]) -> Vec<Type> {
    let values = |list: Json| list.as_array().unwrap().clone();
    all.map(|(text, list, meaning)| Type { text, values: values(list), meaning }).into()
}

/// Families of types, most of whose members a registry lets read one another.
fn avro_families() -> Vec<Vec<Type>> {
    let symbols = |list: Json| json!({"type": "enum", "name": "E", "symbols": list});
    vec![
        types([
            (json!("int"), json!([1, -7, i32::MAX]), number),
            (json!("long"), json!([1, i64::MAX, (1_i64 << 53) + 1]), number),
            (json!("float"), json!([0.5, 3.0]), number),
            (json!("double"), json!([0.1, 3.0]), number),
        ]),
        types([
            (logical("int", "date"), json!([1, 19_000]), |it| format!("{it} days")),
            (logical("int", "time-millis"), json!([1, 5_000]), |it| format!("{it} ms into a day")),
            (logical("long", "timestamp-millis"), json!([86_400_000, 5]), |it| {
                format!("{} days", it.as_f64().unwrap() / 864e5)
            }),
            (logical("long", "timestamp-micros"), json!([86_400_000, 5]), |it| {
                format!("{} days", it.as_f64().unwrap() / 864e8)
            }),
        ]),
        types([
            (json!("string"), json!(["19.99", "é"]), number),
            (json!("bytes"), json!(["MTkuOTk=", "/w=="]), base64),
            (decimal(2), json!(["0.65", "-1.00"]), number),
            (decimal(3), json!(["0.650"]), number),
        ]),
        types([
            (symbols(json!(["A", "B"])), json!(["A", "B"]), number),
            (symbols(json!(["C", "B", "A"])), json!(["A", "C"]), number),
        ]),
    ]
}

fn protobuf_families() -> Vec<Vec<Type>> {
    let (small, large) = (json!([1, -1, i32::MAX]), json!(["1", "-1", "4294967296"]));
    vec![
        types([
            (json!("int32"), small.clone(), number),
            (json!("int64"), large.clone(), number),
            (json!("uint32"), json!([1, u32::MAX]), number),
            (json!("bool"), json!([true]), number),
        ]),
        types([
            (json!("sint32"), small.clone(), number),
            (json!("sint64"), large, number),
            (json!("int32"), small.clone(), number),
        ]),
        types([
            (json!("fixed32"), json!([1, u32::MAX]), number),
            (json!("sfixed32"), small, number),
            (json!("float"), json!([0.5]), number),
        ]),
        types([
            (json!("string"), json!(["é"]), number),
            (json!("bytes"), json!(["YQ==", "/w=="]), base64),
        ]),
    ]
}

/// A schema in which the field `a` has the type `leaf`, at the end of `way`.
fn avro_around(leaf: &Json, way: &[usize], dice: &mut Dice) -> Contract {
    let inner =
        way.iter().enumerate().rev().fold(leaf.clone(), |inner, (level, step)| match step {
            0 => json!({"type": "array", "items": inner}),
            1 => json!({"type": "map", "values": inner}),
            _ => {
                let name = format!("R{level}");
                let kind =
                    [json!(["null", inner]), json!([inner, "null"]), inner][dice.below(3)].clone();
                let mut fields = vec![json!({"name": "a", "type": kind})];
                if dice.below(2) == 0 {
                    let next = json!({"name": "next", "type": ["null", name], "default": null});
                    fields.insert(dice.below(2), next);
                }
                json!({"type": "record", "name": name, "fields": fields})
            }
        });
    avro(record("Top", json!({"a": inner})))
}

fn protobuf_around(leaf: &Json, way: &[usize], dice: &mut Dice) -> Contract {
    let mut text = String::new();
    for (level, step) in way.iter().enumerate() {
        let inner = format!("M{}", level + 1);
        let kind =
            [format!("repeated {inner}"), format!("map<string, {inner}>"), inner][*step].clone();
        let next = ["".to_owned(), format!("M{level} next = 9;")][dice.below(2)].clone();
        text += &format!("message M{level} {{ {kind} a = {}; {next} }}", 1 + dice.below(12) / 11);
    }
    let (label, leaf) = (["", "optional"][dice.below(2)], leaf.as_str().unwrap());
    proto3(&format!("{text} message M{} {{ {label} {leaf} a = 1; }}", way.len()))
}

fn wrapped(leaf: &Json, way: &[usize], is_avro: bool) -> Json {
    let contain = |inner: Json, step: &usize| match (step, is_avro) {
        (0, _) => json!([inner]),
        (1, _) => json!({"a": inner}),
        (_, true) => json!({"a": inner}),
        (_, false) => inner,
    };
    match is_avro {
        true => json!({"a": way.iter().rev().fold(leaf.clone(), contain)}),
        false => {
            way.iter().rev().fold(json!({"a": leaf}), |it, step| json!({"a": contain(it, step)}))
        }
    }
}

fn innermost(value: &Json) -> &Json {
    match value {
        Json::Array(items) => innermost(&items[0]),
        Json::Object(_) => innermost(&value["a"]),
        leaf => leaf,
    }
}

#[test]
fn a_version_that_the_check_accepts_is_read_and_no_read_changes_a_value() {
    let (families, mut outcomes) = ([protobuf_families(), avro_families()], [[0; 3]; 2]);
    for seed in seeds(160) {
        let (mut dice, format) = (Dice::new(seed), seed as usize % 2);
        let family = &families[format][dice.below(4)];
        let [from, to] = [(); 2].map(|()| &family[dice.below(family.len())]);
        let way: Vec<_> = (0..dice.below(4)).map(|_| dice.below(3)).collect();
        let around = [protobuf_around, avro_around][format];
        let [old, new] = [from, to].map(|it| around(&it.text, &way, &mut dice));
        let ([registry_accepts, diff_accepts], about) =
            (verdicts(&old, &new), format!("seed {seed}: {} as {}", old.schema, new.schema));
        assert!(registry_accepts || !diff_accepts, "{about}");
        let topic = versions(old, new);
        for value in &from.values {
            match topic.read(&topic.write(&wrapped(value, &way, format == 1)).unwrap()) {
                Ok(read) => {
                    assert_eq!((to.meaning)(innermost(&read)), (from.meaning)(value), "{about}");
                    outcomes[format][usize::from(diff_accepts)] += 1;
                }
                Err(error) => {
                    assert!(!diff_accepts, "{about}: {error}");
                    outcomes[format][2] += 1;
                }
            }
        }
    }
    assert!(outcomes.as_flattened().iter().all(|&count| count > 5), "{outcomes:?}");
}
