//! Random renames, drops and constants, in the plan and in the expression engine.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;

/// A type in Avro and in Protobuf, and a value of it. Neighbours often differ only on the wire.
fn types() -> Vec<(Json, &'static str, Json)> {
    let map = |values| json!({"type": "map", "values": values});
    let inner = |name: &str, kind| json!({"type": "record", "name": name, "fields": [{"name": "n", "type": kind}]});
    vec![
        (json!("int"), "int32", json!(-7)),
        (json!("long"), "sint32", json!(-7)),
        (json!(["null", "int"]), "optional int32", json!(0)),
        (json!(["int", "null"]), "optional int32", json!(null)),
        (json!("string"), "string", json!("QUJD")),
        (json!("bytes"), "bytes", json!("QUJD")),
        (json!({"type": "array", "items": "int"}), "repeated int32", json!([1])),
        (json!({"type": "array", "items": "long"}), "repeated sint32", json!([])),
        (map("int"), "map<int32, int32>", json!({"-1": 2})),
        (map("long"), "map<sint32, int32>", json!({"-1": 2})),
        (inner("Plain", "int"), "Plain", json!({"n": -3})),
        (inner("Zigzag", "long"), "Zigzag", json!({"n": -3})),
    ]
}

/// A name, a Protobuf number and a position in [`types`].
type Fields = Vec<(String, u32, usize)>;

fn contract(format: Format, fields: &Fields) -> Contract {
    let types = types();
    match format {
        Format::Avro => {
            let mut defined = std::collections::HashSet::new();
            avro(Json::from_iter(fields.iter().map(|(name, _, kind)| {
                let whole = &types[*kind].0;
                let kind = whole.get("name").filter(|_| !defined.insert(kind)).unwrap_or(whole);
                json!({"name": name, "type": kind})
            })))
        }
        Format::Protobuf => {
            let fields =
                fields.iter().map(|(name, at, kind)| format!("{} {name} = {at};", types[*kind].1));
            let messages = "message Plain { int32 n = 1; } message Zigzag { sint32 n = 1; }";
            protobuf(&(String::from_iter(fields) + messages))
        }
        _ => Contract::new(format, json!({"description": format!("{fields:?}")}).to_string()),
    }
}

/// Changes the fields and gives the rule for that, if it needs one. Some changes do not fit.
fn change(random: &mut StdRng, fields: &mut Fields, version: u32) -> Option<String> {
    let (at, new) = (random.random_range(0..fields.len()), format!("new{version}"));
    let (old, _, kind) = fields[at].clone();
    let number = if random.random() { fields[at].1 } else { 10 + version };
    Some(match random.random_range(0..8) {
        0 => {
            fields.remove(at);
            format!("$sift($, function($v, $k) {{$k != '{old}'}})")
        }
        1 => {
            let (constant, kind) = *[("5", 0), ("'x'", 4), ("[1]", 6), ("5", 4)].choose(random)?;
            fields.push((new.clone(), 10 + version, kind));
            format!("$merge([$, {{'{new}': {constant}}}])")
        }
        2 => {
            fields.push((new.clone(), 10 + version, kind));
            format!("$merge([$, {{'{new}': {old}}}])")
        }
        3 => {
            let sources = fields.clone();
            fields.iter_mut().zip(sources.iter().rev()).for_each(|(it, from)| it.2 = from.2);
            let pairs = fields.iter().zip(sources.iter().rev());
            let members = pairs.map(|(to, from)| format!("'{}': {}", to.0, from.0));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        4 => {
            fields.remove(at);
            return None;
        }
        _ => {
            fields[at] = (new.clone(), number, if random.random() { kind } else { kind ^ 1 });
            rename(&old, &new)
        }
    })
}

#[test]
fn native_migrations_agree_with_the_expression_engine() {
    let (mut random, types) = (StdRng::seed_from_u64(4), types());
    for format in FORMATS {
        let mut migrated = 0;
        for _ in 0..60 {
            let mut fields: Fields = (1..=5)
                .map(|at| (format!("f{at}"), at, random.random_range(0..types.len())))
                .collect();
            let value = Json::from_iter(fields.iter().map(|it| (&it.0, types[it.2].2.clone())));
            let mut versions = vec![contract(format, &fields)];
            for version in 2..=random.random_range(2..=4) {
                let rule = change(&mut random, &mut fields, version).map(|expr| upgrade(&expr));
                versions
                    .push(rule.into_iter().fold(contract(format, &fields), Contract::with_rule));
            }
            let history = History::new(versions);
            migrated +=
                usize::from(history.read(&Selection::Latest, &history.write(1, &value)).is_ok());
        }
        assert!(migrated > 40, "{format}: only {migrated} fit");
    }
}
