//! Text from a registry or a file.

use kafka_contracts::{
    Contract, Format, Limits, PlainJson, Properties, Rule, RuleMode, authoring::ContractFile,
    registry::EmbeddedRegistry,
};
use kafka_contracts_serdes::internal::{coverage::TagPatterns, schema::Schema};

pub fn schemas(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for format in [Format::Avro, Format::Protobuf, Format::Json] {
        let _ = Schema::parse(&Contract::new(format, &*text), &[], &Limits::default());
    }
}

pub fn expression(rule_type: &str, bytes: &[u8]) {
    let rule = Rule::transform("rule", rule_type, RuleMode::Write)
        .with_expr(String::from_utf8_lossy(bytes));
    let registry = EmbeddedRegistry::new();
    registry.add("t-value", Contract::new(Format::Json, "{}").with_rule(rule)).unwrap();
    let builder =
        kafka_contracts::builder().registry(registry).property("limits.expression.cost", "20000");
    let record =
        PlainJson(r#"{"a": 1, "b": "text", "c": [1.5, null, {"d": true}], "e": 9007199254740993}"#);
    let _ = builder.build().unwrap().serializer("t").serialize_blocking(&record);
}

/// A pattern matches itself, and one without wildcards nothing else.
pub fn tag_patterns(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (pattern, name) = text.split_once('\n').unwrap_or((&text, ""));
    let mut patterns = TagPatterns::default();
    let number = patterns.add(pattern);
    assert!(patterns.matches(number, pattern));
    assert!(pattern.contains(['*', '?']) || patterns.matches(number, name) == (name == pattern));
}

/// A file that loads can be saved, and loads again as the same contract.
pub fn contract_files(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // A file may name others, which must not be the machine's.
    if text.contains("ile") || text.contains('\\') {
        return;
    }
    let Ok(file) = ContractFile::parse(&text, "contract.yaml") else { return };
    let again = ContractFile::parse(&file.to_yaml().unwrap(), "contract.yaml").unwrap();
    assert_eq!(again.contract(), file.contract());
}

pub fn properties(bytes: &[u8]) {
    if let Ok(properties) = Properties::parse(&String::from_utf8_lossy(bytes)) {
        let _ = kafka_contracts::builder()
            .registry(EmbeddedRegistry::new())
            .properties(&properties)
            .build();
    }
}
