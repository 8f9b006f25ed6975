//! Text from a registry or a file.

use kafka_contracts::{
    Contract, Format, Limits, Properties, authoring::ContractFile, registry::EmbeddedRegistry,
};
use kafka_contracts_serdes::internal::{
    EmbeddedRules, PropertiesExt, coverage::TagPatterns, schema::Schema,
};

pub fn schemas(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for format in [Format::Avro, Format::Protobuf, Format::Json] {
        let _ = Schema::parse(&Contract::new(format, &*text), &[], &Limits::default());
    }
}

/// Rules that are found in a schema can be put back, and are then found again.
pub fn embedded_rules(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for format in [Format::Avro, Format::Protobuf, Format::Json] {
        let Ok(Some((rules, schema))) = EmbeddedRules::find_in(&Contract::new(format, &*text))
        else {
            continue;
        };
        let Ok(embedded) = rules.embed_in(&Contract::new(format, &schema)) else { continue };
        let again = EmbeddedRules::find_in(&Contract::new(format, &embedded)).unwrap();
        let is_empty = rules.metadata.is_none() && rules.rule_set.is_none();
        assert!(again.map_or(is_empty, |(again, _)| again == rules), "{text} became {embedded}");
    }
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
    if let Ok(properties) = <Properties as PropertiesExt>::parse(&String::from_utf8_lossy(bytes)) {
        let _ = kafka_contracts::builder()
            .registry(EmbeddedRegistry::new())
            .properties(&properties)
            .build();
    }
}
