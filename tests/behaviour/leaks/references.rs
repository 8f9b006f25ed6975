//! A tag and a protecting rule mean the same wherever they are written.

use kafka_contracts::{Contract, Format, Reference, Rule, RuleMode, registry::EmbeddedRegistry};
use serde_json::{Value as Json, json};

use super::{assert_hidden, assert_hidden_in, assert_refused};
use crate::support::{SUBJECT, TOPIC, Topic, builder, encrypt, with_kek};

/// A customer with an untagged `ssn` and the path to it, and an order that has an `ssn` of its own.
fn orders() -> [(Contract, &'static str, Contract); 3] {
    let order = |format, schema: &str, name| {
        Contract::new(format, schema).with_reference(Reference::new(name, "customer", 1))
    };
    [
        (
            Contract::new(
                Format::Avro,
                r#"{"type": "record", "name": "Customer", "fields": [{"name": "ssn", "type": "string"}]}"#,
            ),
            "Customer.ssn",
            order(
                Format::Avro,
                r#"{"type": "record", "name": "Order", "fields": [{"name": "ssn", "type": "string"}, {"name": "buyer", "type": "Customer"}]}"#,
                "Customer",
            ),
        ),
        (
            Contract::new(
                Format::Protobuf,
                "syntax = 'proto3'; message Customer { string ssn = 1; }",
            ),
            "**.ssn",
            order(
                Format::Protobuf,
                "syntax = 'proto3'; import 'c.proto'; message Order { string ssn = 1; Customer buyer = 2; }",
                "c.proto",
            ),
        ),
        (
            Contract::new(Format::Json, r#"{"properties": {"ssn": {"type": "string"}}}"#),
            "$.ssn",
            order(
                Format::Json,
                r#"{"properties": {"ssn": {"type": "string"}, "buyer": {"$ref": "c.json"}}}"#,
                "c.json",
            ),
        ),
    ]
}

fn topic(customer: Contract, order: Contract) -> Topic {
    let registry = EmbeddedRegistry::new();
    registry.add("customer", customer).unwrap();
    registry.add(SUBJECT, order).unwrap();
    let contracts = builder(&registry).build().unwrap();
    Topic {
        serializer: contracts.serializer(TOPIC),
        deserializer: contracts.deserializer(TOPIC),
        registry,
        contracts,
    }
}

fn order() -> Json {
    json!({"ssn": "public", "buyer": {"ssn": "SECRET"}})
}

#[test]
fn a_references_tags_and_rules_cover_its_own_values_once() {
    let all = with_kek(Rule::transform("all", "ENCRYPT", RuleMode::WriteRead));
    for (customer, path, contract) in orders() {
        let tagged = customer.clone().with_tag(path, "PII");
        let topics = [
            topic(tagged.clone(), contract.clone().with_rule(encrypt())),
            topic(tagged.clone().with_rule(encrypt()), contract.clone()),
            topic(tagged.with_rule(encrypt()), contract.clone().with_rule(encrypt())),
            topic(customer.with_rule(all.clone()), contract),
        ];
        topics.iter().for_each(|topic| assert_hidden_in(topic, order()));
        let lengths = topics.map(|topic| topic.write(&order()).unwrap().bytes().unwrap().len());
        assert_eq!(lengths, [lengths[0]; 4]);
    }
}

#[test]
fn a_references_mask_runs_and_its_payload_encryption_must_be_repeated() {
    let mask = Rule::transform("mask", "CEL_FIELD", RuleMode::Write)
        .with_expr("fullName in ['$.ssn', 'Customer.ssn'] ; '***'");
    let seal = with_kek(Rule::transform("seal", "ENCRYPT_PAYLOAD", RuleMode::WriteRead));
    for (customer, _, contract) in orders() {
        let masked =
            topic(customer.clone().with_rule(mask.clone()), contract.clone()).round_trip(&order());
        assert_eq!(masked.unwrap(), json!({"ssn": "public", "buyer": {"ssn": "***"}}));
        let customer = customer.with_rule(seal.clone());
        assert_eq!(
            topic(customer.clone(), contract.clone()).write(&order()).unwrap_err().rule(),
            Some("seal")
        );
        assert_eq!(
            topic(customer, contract.with_rule(seal.clone())).round_trip(&order()).unwrap(),
            order()
        );
    }
}

#[test]
fn protobuf_files_enums_and_extensions_carry_tags() {
    let file = |body: &str| {
        Contract::new(
            Format::Protobuf,
            format!("syntax = 'proto2'; import 'confluent/meta.proto'; {body}"),
        )
    };
    assert_hidden(
        file("option (confluent.file_meta).tags = 'PII'; message M { optional string a = 1; }"),
        json!({"a": "SECRET"}),
    );
    let symbols = file(
        "message M { optional E e = 1; } enum E { option (confluent.enum_meta).tags = 'PII'; A = 0; }",
    );
    assert_refused(symbols, json!({"e": "A"}), "e");
    let extended = file(
        "message M { extensions 5 to 9; } message N { extend M { optional string ssn = 5; } }",
    );
    assert_hidden(extended.with_tag("**.ssn", "PII"), json!({"[N.ssn]": "SECRET"}));
}

#[test]
fn json_tags_follow_dynamic_references_and_refuse_names_and_contents() {
    let contract = |mut schema: Json| {
        schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
        Contract::new(Format::Json, schema.to_string())
    };
    let list_of = |id, tags| json!({"$id": id, "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item", "confluent:tags": tags}}});
    let generic = json!({"$id": "https://example.com/r", "properties": {"a": {"$ref": "a"}, "b": {"$ref": "b"}, "c": {"$ref": "c"}}, "$defs": {
        "list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}},
        "a": list_of("a", json!(["PII"])), "b": list_of("b", json!([])), "c": list_of("c", json!(["PII"]))}});
    assert_hidden(contract(generic), json!({"a": ["SECRET"], "b": ["public"], "c": ["SECRET"]}));
    let tagged = json!({"confluent:tags": ["PII"]});
    assert_refused(
        contract(json!({"properties": {"m": {"propertyNames": tagged}}})),
        json!({"m": {"SECRET": 1}}),
        "$.m",
    );
    let form = json!({"properties": {"s": {"contentSchema": {"properties": {"ssn": tagged}}}}});
    assert_refused(contract(form), json!({"s": "{\"ssn\": \"SECRET\"}"}), "$.s");
    assert_hidden(
        contract(json!({})).with_tag("$.m.*", "PII"),
        json!({"m": {"a.b": "SECRET"}, "n": "public"}),
    );
}

#[test]
fn a_rule_with_no_tags_covers_every_value() {
    let all = with_kek(Rule::transform("all", "ENCRYPT", RuleMode::WriteRead));
    for (format, schema, value) in [
        (Format::Avro, r#""string""#, json!("SECRET")),
        (
            Format::Json,
            r#"{"properties": {"a": {}}}"#,
            json!({"a": "SECRET", "b": [{"c": "SECRET"}]}),
        ),
    ] {
        assert_hidden_in(&Topic::new(Contract::new(format, schema).with_rule(all.clone())), value);
    }
}

#[test]
fn a_path_holds_for_a_ref_to_the_very_value_that_it_names() {
    let customer = json!({
        "$defs": {"ssn": {"type": "string"}, "text": {"type": "string"}},
        "properties": {"ssn": {"$ref": "#/$defs/ssn"}, "iban": {"$ref": "#/$defs/text"}, "city": {"$ref": "#/$defs/text"}},
    });
    let customer = Contract::new(Format::Json, customer.to_string())
        .with_tag("$.ssn", "PII")
        .with_tag("$.iban", "PII");
    let to = |pointer: &str| json!({"$ref": format!("c.json#{pointer}")});
    let order = json!({"properties": {"a": to("/$defs/ssn"), "b": to("/properties/iban"), "c": to("/$defs/text")}});
    let order = Contract::new(Format::Json, order.to_string())
        .with_reference(Reference::new("c.json", "customer", 1));
    let secret = crate::generated::SECRET;
    assert_hidden_in(
        &topic(customer.with_rule(encrypt()), order),
        json!({"a": secret, "b": secret, "c": "public"}),
    );
}
