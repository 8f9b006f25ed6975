//! Generated schemas, values and text, against `serde_json` and `jsonschema`'s own value type.

use kafka_contracts::{ErrorKind, PlainJson, Value};
use serde_json::{Value as Json, json};

use crate::{
    generated::{Dice, json::generate, seeds},
    support::{
        Topic,
        schemas::{framed, json_schema, on_both_paths, payload},
    },
};

#[test]
fn each_reads_what_the_other_writes() {
    for seed in seeds(40) {
        let case = generate(Dice::new(seed));
        for topic in on_both_paths(&case.contract) {
            for value in case.samples.iter().map(|sample| &sample.plain) {
                let theirs = framed(&serde_json::to_vec_pretty(value).unwrap());
                assert_eq!(topic.read(&theirs).unwrap(), *value, "seed {seed}");
                let json: Json = topic.deserializer.deserialize_blocking(&theirs).unwrap().unwrap();
                let dynamic: Value =
                    topic.deserializer.deserialize_blocking(&theirs).unwrap().unwrap();
                for ours in [
                    topic.write(value),
                    topic.serializer.serialize_blocking(&json),
                    topic.serializer.serialize_blocking(&dynamic),
                ] {
                    assert_eq!(
                        String::from_utf8_lossy(payload(&ours.unwrap())),
                        value.to_string(),
                        "seed {seed}"
                    );
                }
            }
        }
    }
}

#[test]
fn both_find_the_same_changed_values_valid() {
    let mut verdicts = [0, 0];
    for seed in seeds(40) {
        let (case, mut dice) = (generate(Dice::new(seed)), Dice::new(seed));
        let oracle =
            jsonschema::validator_for(&serde_json::from_str(&case.contract.schema).unwrap())
                .unwrap();
        let topic = Topic::new(case.contract);
        for sample in case.samples.iter().cycle().take(30) {
            let mut value = sample.plain.clone();
            change_one_place(&mut value, &mut dice);
            let is_valid = oracle.is_valid(&value);
            assert_eq!(topic.write(&value).is_ok(), is_valid, "seed {seed}: {value}");
            verdicts[usize::from(is_valid)] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 100), "{verdicts:?}");
}

fn change_one_place(value: &mut Json, dice: &mut Dice) {
    let mut children: Vec<_> = match value {
        Json::Object(members) => members.values_mut().collect(),
        Json::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() {
        let child = children.swap_remove(dice.below(children.len()));
        return change_one_place(child, dice);
    }
    let others = [json!(null), json!(1), json!(1.0), json!(1.5), json!("a"), json!([0]), json!({})];
    *value = others[dice.below(others.len())].clone();
}

#[test]
fn both_accept_the_same_changed_text() {
    const TEXT: &str = r#"{"a": [0, -12, 3.25, 1e2, true, null], "\u00e9\ud83e\udd80\n": {"b": "é\\"}, "c": 18446744073709551615}"#;
    const BYTES: &[u8] = b"\"\\{}[],:.-+eE019 \n\tud/\x00\x7f\xc3";
    let (topic, mut dice, mut verdicts) =
        (Topic::new(json_schema(json!({}))), Dice::new(1), [0, 0]);
    for _ in 0..5_000 {
        let mut text = TEXT.as_bytes().to_vec();
        let (at, byte) = (dice.below(text.len()), BYTES[dice.below(BYTES.len())]);
        text.splice(at..at + dice.below(2), (dice.below(4) > 0).then_some(byte));
        let (record, shown) = (framed(&text), String::from_utf8_lossy(&text));
        let ours = topic.deserializer.deserialize_blocking::<Json>(&record);
        match serde_json::from_slice::<Json>(&text) {
            // `serde_json` may be a last bit off in a number of many digits.
            Ok(theirs) => assert_eq!(
                rounded(ours.as_ref().unwrap().as_ref().unwrap()),
                rounded(&theirs),
                "{shown}"
            ),
            Err(_) => assert!(ours.is_err(), "{shown}"),
        }
        verdicts[usize::from(ours.is_ok())] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 500), "{verdicts:?}");
    let error = topic.serializer.serialize_blocking(&PlainJson("{\n  \"a\": SECRET}")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
    assert_eq!(error.message(), "invalid JSON: expected a value at line 2, column 8");
}

fn rounded(value: &Json) -> Json {
    match value {
        Json::Number(number) if number.is_f64() => {
            json!(format!("{:.9e}", number.as_f64().unwrap()))
        }
        Json::Array(items) => items.iter().map(rounded).collect(),
        Json::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), rounded(it))).collect()
        }
        other => other.clone(),
    }
}
