//! CEL's variant functions, against those of Confluent's Python client.

use kafka_contracts::{Contract, Format, PlainJson, Rule, RuleMode, registry::EmbeddedRegistry};
use serde_json::{Value as Json, json};

use crate::support::PYTHON;

/// The result of an expression, or `"error"`.
fn ours(expr: &str) -> Json {
    let rule =
        Rule::transform("r", "CEL", RuleMode::Write).with_expr(format!("; {{'result': {expr}}}"));
    let registry = EmbeddedRegistry::new();
    registry.add("t-value", Contract::new(Format::Json, "{}").with_rule(rule)).unwrap();
    let serializer = kafka_contracts::builder().registry(registry).build().unwrap().serializer("t");
    match serializer.serialize_blocking(&PlainJson("{}")) {
        Ok(record) => {
            serde_json::from_slice::<Json>(&record.bytes().unwrap()[5..]).unwrap()["result"].take()
        }
        Err(_) => "error".into(),
    }
}

#[test]
fn each_function_gives_what_pythons_does() {
    let document = r#"variants.parseJson('{"b": [1, 2.5, "é", null], "a": {"x y": true}, "big": 123456789012345678901234567890, "b2": {}}')"#;
    let mut variants: Vec<String> =
        serde_json::from_value(PYTHON.call("variants", json!({})).unwrap()).unwrap();
    assert!(variants.len() >= 14);
    variants.extend(
        [
            document,
            "null",
            "variants.parseJson('null')",
            "variants.tryParseJson('{')",
            "variant({'a': 1})",
        ]
        .map(String::from),
    );
    let paths = [
        "$",
        "$.b[2]",
        "$.b[3]",
        "$.b[4]",
        r#"$.a["x y"]"#,
        "$.big",
        "$.no.b",
        "$.b[-1]",
        "b",
        "$.no.",
        "$.1a",
    ];
    variants.extend(paths.map(|path| format!("variants.path({document}, '{path}')")));
    variants.extend(
        [-1, 0, 1].map(|at| format!("variants.index(variants.field({document}, 'b'), {at})")),
    );
    let uses = [
        "variants.toJson(V)",
        "variants.type(V)",
        "variants.as(V, 'int')",
        "variants.tryAs(V, 'string')",
        "variants.tryAs(V, 'double')",
        "variants.tryAs(V, 'boolean')",
        "variants.tryAs(V, 'decimal') == null",
        "variants.tryAs(V, 'array')",
    ];
    let all: Vec<_> =
        variants.iter().flat_map(|variant| uses.map(|it| it.replace('V', variant))).collect();
    let theirs = PYTHON.call("cel", json!({"expressions": all})).unwrap();
    let differing =
        all.iter().zip(theirs.as_array().unwrap()).filter(|(expr, theirs)| ours(expr) != **theirs);
    let differing: Vec<_> = differing
        .map(|(expr, theirs)| format!("{expr}: {} and not {theirs}", ours(expr)))
        .collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

#[test]
fn python_reads_the_variants_that_we_encode_and_a_part_takes_nothing_else_along() {
    let part = ours(
        r#"variants.field(variants.parseJson('{"open": {"k": [1, "x"]}, "secret": "078-05-1120"}'), 'open')"#,
    );
    let [value, metadata] = ["value", "metadata"]
        .map(|it| base64_simd::STANDARD.decode_to_vec(part[it].as_str().unwrap()).unwrap());
    let [value, metadata] = [value, metadata].map(|it| it.escape_ascii().to_string());
    assert!(!value.contains("078") && !metadata.contains("secret"));
    let read = PYTHON.call(
        "cel",
        json!({"expressions": [format!("variants.toJson(variant(b'{value}', b'{metadata}'))")]}),
    );
    assert_eq!(read.unwrap()[0], r#"{"k":[1,"x"]}"#);
}
