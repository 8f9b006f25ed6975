//! The documents themselves: their shape, names and versions, and what they leave out.

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_catalogs::{Document, Export};
use kafka_contracts_serdes::{Contract, ErrorKind, Format, Rule, RuleMode};
use serde_json::{Value as Json, json};

use crate::support::{assert_error, export, order, order_with, parsed};

fn notes(document: &Document) -> Vec<String> {
    document.unenforced().iter().map(ToString::to_string).collect()
}

#[test]
fn each_service_gets_its_own_shape() {
    let export = export(
        Format::Avro,
        json!({"type": "record", "name": "shop.Order", "doc": "A purchase", "fields": [
            {"name": "id", "type": "string", "doc": "Unique", "confluent:tags": ["PII"]},
            {"name": "note", "type": ["null", "string"], "default": null},
        ]}),
    );
    let payload = json!({
        "type": "object",
        "description": "A purchase",
        "properties": {
            "id": {"type": "string", "description": "Unique"},
            "note": {"type": ["null", "string"]},
        },
        "required": ["id"],
        "additionalProperties": false,
    });
    let mut iglu = payload.clone();
    iglu["$schema"] =
        "http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#"
            .into();
    iglu["self"] = json!({"vendor": "org.example", "name": "orders", "format": "jsonschema", "version": "1-0-0"});
    assert_eq!(parsed(&export.to_iglu("org.example", None).unwrap()), iglu);

    let draft_7 = "http://json-schema.org/draft-07/schema#";
    assert_eq!(
        parsed(&export.to_segment().unwrap()),
        json!({"type": "TRACK", "key": "Order", "version": 1, "jsonSchema": {
            "$schema": draft_7, "type": "object", "description": "A purchase", "required": ["properties"],
            "properties": {"context": {}, "traits": {}, "properties": payload},
        }})
    );
    assert_eq!(
        parsed(&export.with_name("Order Placed").to_rudderstack().unwrap()),
        json!({
            "name": "Order Placed", "description": "A purchase", "eventType": "track",
            "identitySection": "properties",
            "rules": {"$schema": draft_7, "type": "object", "properties": {"properties": payload}},
        })
    );
}

#[test]
fn every_rule_is_listed_and_no_metadata_is_exported() {
    let checked = json!([{"name": "id", "type": "int", "confluent:rules": [{"name": "positive", "expr": "this > 0"}]}]);
    let mut disabled = Rule::condition("off", "CEL", RuleMode::Write);
    disabled.disabled = true;
    let contract = Contract::new(Format::Avro, order(checked))
        .with_property("pager", "555-0100")
        .with_rule(Rule::condition("hasId", "CEL", RuleMode::Write).with_expr("message.id > 0"))
        .with_rule(disabled)
        .with_rule(Rule::transform("hide", "ENCRYPT", RuleMode::WriteRead).with_tag("PII"))
        .with_rule(Rule::transform("up", "JSONATA", RuleMode::Upgrade).with_expr("$"));
    let export = Export::new(ContractFile::new("orders-value", contract));
    for document in [export.to_iglu("v", None), export.to_segment(), export.to_rudderstack()] {
        let document = document.unwrap();
        assert_eq!(
            notes(&document),
            [
                "rule `hasId`: the CEL condition is not checked",
                "rule `hide`: ENCRYPT is not applied, so what others send there is in clear",
                "rule `up`: the JSONATA migration is not run",
                "rule `positive` at `id`: the inline condition is not checked",
            ]
        );
        assert!(!document.to_string().contains("555-0100"));
    }
}

#[test]
fn keywords_that_a_service_lacks_are_listed_with_their_field() {
    let nested = (0..4).fold(json!({"type": "string"}), |it, _| json!({"properties": {"in": it}}));
    let export = export(
        Format::Json,
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "properties": {
            "keys": {"propertyNames": {"maxLength": 3}},
            "lines": {"items": {"properties": {"sku": {"pattern": "^(?!test)"}}}},
            "twice": {"contains": {}, "minContains": 2},
            "deep": nested,
        }}),
    );
    let places = |document: Document| -> Vec<String> {
        document.unenforced().iter().map(|it| it.path().unwrap().to_owned()).collect()
    };
    assert_eq!(places(export.to_iglu("v", None).unwrap()), ["twice", "keys"]);
    let segment = export.to_segment().unwrap();
    assert!(!segment.to_string().contains("(?!"));
    assert_eq!(places(segment), ["twice", "lines[].sku"]);
    assert_eq!(
        places(export.to_rudderstack().unwrap()),
        ["twice", "keys", "twice", "deep.in.in.in"]
    );
}

fn version_after(before: &Export, after: &Export) -> Json {
    let previous = before.to_iglu("v", None).unwrap().to_string().replace("\"1-0-0\"", "\"2-3-4\"");
    parsed(&after.to_iglu("v", Some(&previous)).unwrap())["self"]["version"].take()
}

#[test]
fn an_iglu_version_follows_from_the_change() {
    let suit = |symbols| json!(["null", {"type": "enum", "name": "Suit", "symbols": symbols}]);
    let avro = |id: &str, symbols: Json, more: Json| {
        let mut fields = vec![
            json!({"name": "id", "type": id}),
            json!({"name": "suit", "type": suit(symbols), "default": null}),
            json!({"name": "next", "type": ["null", "Order"], "default": null}),
        ];
        fields.extend(more.as_array().unwrap().clone());
        export(Format::Avro, order(fields.into()))
    };
    let (two, none) = (|| json!(["A", "B"]), || json!([]));
    let before = avro("int", two(), none());
    for (after, expected) in [
        (avro("int", two(), none()), "2-3-4"),
        (avro("long", two(), none()), "2-3-5"),
        (avro("int", json!(["A", "B", "C"]), none()), "2-3-5"),
        (avro("int", two(), json!([{"name": "n", "type": "int", "default": 0}])), "2-3-5"),
        (avro("int", two(), json!([{"name": "n", "type": "int"}])), "3-0-0"),
        (avro("string", two(), none()), "3-0-0"),
        (avro("int", json!(["A"]), none()), "3-0-0"),
    ] {
        assert_eq!(version_after(&before, &after), expected, "{after:?}");
    }
    assert_eq!(version_after(&order_with(&["note"]), &order_with(&[])), "2-4-0");

    let open =
        |properties| export(Format::Json, json!({"type": "object", "properties": properties}));
    let (id, with_cost) = (json!({"id": {}}), json!({"id": {}, "cost": {"type": "number"}}));
    assert_eq!(version_after(&open(id.clone()), &open(with_cost)), "2-4-0");
    assert_eq!(version_after(&open(id), &open(json!({"id": {"description": "Unique"}}))), "2-3-5");

    let proto = |more: &str| {
        let choice = "oneof pay { string card = 1; int64 account = 2; } map<int32, Suit> m = 3;";
        let suit = "enum Suit { A = 0; }";
        export(
            Format::Protobuf,
            format!("syntax = \"proto3\"; message O {{ {choice} {more} }} {suit}"),
        )
    };
    assert_eq!(version_after(&proto(""), &proto("string note = 4;")), "2-3-5");
    assert_eq!(version_after(&proto("string note = 4;"), &proto("bool note = 4;")), "3-0-0");
}

#[test]
fn names_that_a_service_would_refuse_are_refused() {
    let order = || order_with(&[]);
    for vendor in ["", "..", "a/b", "é"] {
        assert_error(order().to_iglu(vendor, None), ErrorKind::Config, "not an Iglu vendor");
    }
    assert_error(order().with_name("a b").to_iglu("v", None), ErrorKind::Config, "Iglu name");
    for name in ["ab", "1st order", "order/placed"] {
        assert_error(order().with_name(name).to_rudderstack(), ErrorKind::Config, "event name");
    }
    assert_error(order().with_event_version(0).to_segment(), ErrorKind::Config, "from 1");
    assert_error(export(Format::Avro, "\"int\"").to_segment(), ErrorKind::Unsupported, "object");
    let other = order().with_name("refunds").to_iglu("v", None).unwrap().to_string();
    assert_error(order().to_iglu("v", Some(&other)), ErrorKind::InvalidContract, "v/refunds");
    assert_error(order().to_iglu("v", Some("{}")), ErrorKind::InvalidContract, "`self`");
}

#[test]
fn a_protobuf_message_can_be_chosen() {
    let schema = "syntax = \"proto3\"; package p; message A {} message B { bool on = 1; }";
    let export = || export(Format::Protobuf, schema);
    assert_eq!(parsed(&export().to_segment().unwrap())["key"], "A");
    let rule = parsed(&export().with_message("p.B").to_segment().unwrap());
    assert_eq!(rule["key"], "B");
    assert!(rule.pointer("/jsonSchema/properties/properties/properties/on").is_some());
    assert_error(export().with_message("C").to_segment(), ErrorKind::Config, "no message `C`");
}

#[test]
fn types_that_double_at_each_level_or_chain_far_give_a_small_shallow_document() {
    for (levels, fields) in [(60, "M{n} a = 1; M{n} b = 2;"), (600, "M{n} a = 1;")] {
        let message = |at: usize| {
            format!("message M{at} {{ {} }}", fields.replace("{n}", &(at + 1).to_string()))
        };
        let messages: String = (0..levels).map(message).collect();
        let schema = format!("syntax = \"proto3\"; {messages} message M{levels} {{}}");
        let document = parsed(&export(Format::Protobuf, schema).to_iglu("v", None).unwrap());
        assert!(document.to_string().len() < 4 << 20);
        assert!(document["properties"]["a"].is_object());
    }
}
