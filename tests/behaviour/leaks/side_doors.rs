//! Ways past a tag that lead through another rule or another schema.

use kafka_contracts::{
    Contract, ErrorKind, Format, Reference, Rule, RuleMode, registry::EmbeddedRegistry,
};
use serde_json::json;

use crate::{
    generated::SECRET,
    support::{SUBJECT, TOPIC, Topic, builder, encrypt, people, shows},
};

#[test]
fn an_avro_type_keeps_its_tags_whichever_reference_defines_it_last() {
    let card = |tags| json!({"type": "record", "name": "Card", "fields": [{"name": "pan", "type": "string", "confluent:tags": tags}]});
    let holder = |name, card| json!({"type": "record", "name": name, "fields": [{"name": "card", "type": card}]});
    for [first, second] in [[vec!["PII"], vec![]], [vec![], vec!["PII"]]] {
        let registry = EmbeddedRegistry::new();
        let root = json!({"type": "record", "name": "Root", "fields": [{"name": "a", "type": "A"}, {"name": "b", "type": "B"}]});
        let mut root = Contract::new(Format::Avro, root.to_string()).with_rule(encrypt());
        for (name, tags) in [("A", first), ("B", second)] {
            registry
                .add(name, Contract::new(Format::Avro, holder(name, card(tags)).to_string()))
                .unwrap();
            root = root.with_reference(Reference::new(name, name, 1));
        }
        registry.add(SUBJECT, root).unwrap();
        let value = json!({"a": {"card": {"pan": SECRET}}, "b": {"card": {"pan": SECRET}}});
        let record =
            builder(&registry).build().unwrap().serializer(TOPIC).serialize_blocking(&value);
        assert!(!shows(&record.unwrap(), SECRET));
    }
}

#[test]
fn encryption_sees_the_branch_that_a_later_transform_moves_a_record_to() {
    let schema = json!({"properties": {"kind": {"type": "string"}},
        "if": {"properties": {"kind": {"const": "CARD"}}},
        "then": {"properties": {"number": {"confluent:tags": ["PII"]}}}});
    let upper = Rule::transform("upper", "CEL_FIELD", RuleMode::Write)
        .with_expr("name == 'kind' ; value.upperAscii()");
    let topic = Topic::new(
        Contract::new(Format::Json, schema.to_string()).with_rule(encrypt()).with_rule(upper),
    );
    assert!(!shows(&topic.write(&json!({"kind": "card", "number": SECRET})).unwrap(), SECRET));
    assert!(!shows(&topic.write(&json!({"kind": "CARD", "number": SECRET})).unwrap(), SECRET));
}

#[test]
fn a_key_that_an_expression_makes_of_a_tagged_value_is_in_no_error() {
    let [avro, protobuf, _] = people();
    for contract in [avro, protobuf] {
        for (expr, shown) in [("{'id': id, ssn: 1}", ""), ("{'id': id, 'snn': 1}", "snn")] {
            let rule = Rule::transform("keyed", "JSONATA", RuleMode::Write).with_expr(expr);
            let topic = Topic::new(contract.clone().with_rule(rule).with_rule(encrypt()));
            let error = topic.write(&json!({"id": 1, "ssn": SECRET, "note": ""})).unwrap_err();
            let text = format!("{error:?}");
            assert!(
                error.rule() == Some("keyed") && !text.contains(SECRET) && text.contains(shown),
                "{text}"
            );
        }
    }
}
