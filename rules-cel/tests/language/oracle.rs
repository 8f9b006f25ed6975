//! Random expressions on random records give what the `cel` crate's interpreter gives.

use std::sync::Arc;

use cel::{Context, Env, objects::Key};
use kafka_contracts_serdes::Value;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{Trial, show};

const EXPRESSIONS: usize = 600;

/// For each type, its leaves and its compound forms. `$` and a type's letter stand for any
/// expression of that type. The variable `x` is always an int.
const GRAMMAR: [(char, &[&str], &[&str]); 7] = [
    (
        'B',
        &["true", "false", "message.flag", "has(message.map.a)", "has(message.map.z)"],
        &[
            "!($B)",
            "($B && $B)",
            "($B || $B)",
            "($B && $B || $B)",
            "($B ? $B : $B)",
            "($I < $I)",
            "($I <= 1)",
            "($I > 0)",
            "($I >= $I)",
            "($I == $I)",
            "($I != 2)",
            "($D < $D)",
            "($D >= 0.5)",
            "($D > 0)",
            "($U > $U)",
            "($S == 'a')",
            "($S != 'ab')",
            "($S < $S)",
            "($L == $L)",
            "($M == $M)",
            "($I in $L)",
            "($S in ['a', 'b', ''])",
            "($S in $M)",
            "$S.contains($S)",
            "$S.startsWith($S)",
            "$S.endsWith($S)",
            "$S.matches('^a+b?$')",
            "$S.matches('[^a]')",
            "$L.all(x, $B)",
            "$L.exists(x, $B)",
            "$L.exists_one(x, $B)",
        ],
    ),
    (
        'I',
        &["0", "1", "7", "x", "x", "message.int", "message.inner.int", "message.map.a"],
        &[
            "($I + $I)",
            "($I - $I)",
            "($I * $I)",
            "($I / $I)",
            "($I % $I)",
            "(-($I))",
            "size($L)",
            "size($S)",
            "$M.size()",
            "$L[$I]",
            "$M[$S]",
            "($B ? $I : $I)",
            "int($U)",
            "int($D)",
        ],
    ),
    ('U', &["0u", "3u", "message.uint"], &["($U + $U)", "($U - $U)", "($U / $U)", "uint($I)"]),
    (
        'D',
        &["0.5", "2.0", "message.double"],
        &["($D + $D)", "($D * $D)", "($D - $D)", "($D / 4.0)", "double($I)"],
    ),
    (
        'S',
        &["''", "'a'", "'b'", "message.text", "message['text']"],
        &["($S + $S)", "('a' + $S + $S)", "string($I)", "string($U)", "($B ? $S : $S)"],
    ),
    (
        'L',
        &["[]", "[1, 2]", "message.list"],
        &["[$I, $I]", "($L + $L)", "$L.map(x, $I)", "$L.filter(x, $B)", "$L.map(x, $B, $I)"],
    ),
    ('M', &["{'a': 1}", "message.map"], &["{'a': $I, 'b': $I}", "{$S: $I}", "($B ? $M : $M)"]),
];

#[test]
fn random_expressions_agree_with_the_interpreter() {
    let (mut random, env) = (StdRng::seed_from_u64(2), Arc::new(Env::stdlib()));
    let mut failures = 0;
    for _ in 0..EXPRESSIONS {
        let kind = *b"BBBBIIUDSLM".choose(&mut random).unwrap();
        let expr = format!("[message.int].map(x, {})[0]", expression(&mut random, kind.into(), 3));
        let message = message(&mut random);
        let mut context = Context::with_env(Arc::clone(&env));
        context.add_variable_from_value("message", to_cel(&message));
        let expected = env.compile(&expr).unwrap().execute(&context);
        let expected = expected.ok().map(|value| show(&from_cel(&value)));
        failures += usize::from(expected.is_none());
        let found = Trial::transform(&expr).run(&message).ok();
        assert_eq!(found, expected, "{expr} on {}", show(&message));
    }
    assert!((EXPRESSIONS / 20..EXPRESSIONS / 2).contains(&failures), "{failures} were errors");
}

fn expression(random: &mut StdRng, kind: char, depth: usize) -> String {
    let (_, leaves, forms) = GRAMMAR.iter().find(|(known, ..)| *known == kind).unwrap();
    if depth == 0 || depth < 3 && random.random_ratio(1, 4) {
        return (*leaves.choose(random).unwrap()).to_owned();
    }
    let mut parts = forms.choose(random).unwrap().split('$');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        match part.chars().next().filter(char::is_ascii_uppercase) {
            Some(kind) => text += &(expression(random, kind, depth - 1) + &part[1..]),
            None => text += &format!("${part}"),
        }
    }
    text
}

fn message(random: &mut StdRng) -> Value {
    let map = |entries: Vec<(&str, Value)>| {
        Value::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    };
    let (flag, length) = (random.random(), random.random_range(0..4));
    let text = *["", "a", "ab", "aab", "c"].choose(random).unwrap();
    let double = *[0.0, -1.5, 0.5, 1e30].choose(random).unwrap();
    let uint = *[0, 1, 5, u64::MAX].choose(random).unwrap();
    let mut int = || Value::Int(*[0, 1, 2, -1, -3, 9, i64::MAX, i64::MIN].choose(random).unwrap());
    map(vec![
        ("flag", Value::Bool(flag)),
        ("text", Value::String(text.into())),
        ("double", Value::Double(double)),
        ("uint", Value::UInt(uint)),
        ("int", int()),
        ("inner", map(vec![("int", int())])),
        ("list", Value::List((0..length).map(|_| int()).collect())),
        ("map", map(["b", "a", ""].into_iter().take(length + 1).map(|key| (key, int())).collect())),
    ])
}

fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::UInt(number) => (*number).into(),
        Value::Double(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| (key.clone(), to_cel(value)));
            entries.collect::<std::collections::HashMap<_, _>>().into()
        }
        other => panic!("no record here has {other:?}"),
    }
}

fn from_cel(value: &cel::Value) -> Value {
    match value {
        cel::Value::Bool(flag) => Value::Bool(*flag),
        cel::Value::Int(number) => Value::Int(*number),
        cel::Value::UInt(number) => Value::UInt(*number),
        cel::Value::Float(number) => Value::Double(*number),
        cel::Value::String(text) => Value::String(text.to_string()),
        cel::Value::List(items) => Value::List(items.iter().map(from_cel).collect()),
        cel::Value::Map(map) => {
            let entries = map.map.iter().map(|(key, value)| match key {
                Key::String(key) => (key.to_string(), from_cel(value)),
                other => panic!("no map here has the key {other:?}"),
            });
            Value::Map(entries.collect())
        }
        other => panic!("no expression here gives {other:?}"),
    }
}
