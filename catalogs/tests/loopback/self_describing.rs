//! Iglu's self-describing JSON through the serializers.

use std::{fs, path::Path};

use kafka_contracts::{
    Contract, ErrorKind, Format, PlainJson, Rule, RuleMode, Selection, registry::EmbeddedRegistry,
};
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_catalogs::{Export, IgluRegistry, IgluRegistryBuilder};
use serde_json::{Value as Json, json};

use crate::{
    iglu::on_server,
    support::{SSN, assert_error, client, order_with, person, person_contract, read, shows, write},
};

const CLICK: &str = "iglu:com.other/ad_click/jsonschema/1-0-0";

/// A folder with a schema as Snowplow's users write them.
fn folder_with_click(root: &Path) -> IgluRegistryBuilder {
    let schema = json!({
        "$schema": "http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#",
        "self": {"vendor": "com.other", "name": "ad_click", "format": "jsonschema", "version": "1-0-0"},
        "type": "object",
        "properties": {"cost": {"type": "number", "minimum": 0, "exclusiveMinimum": true}},
    });
    let folder = root.join("schemas/com.other/ad_click/jsonschema");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("1-0-0"), format!("\u{feff}{schema:#}\r\n")).unwrap();
    fs::write(folder.join(".DS_Store"), "").unwrap();
    IgluRegistry::builder("com.other").folder(root)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_names_the_latest_version_and_any_version_is_read() {
    let (_server, registry) = on_server().await;
    registry.publish(&order_with(&[])).await.unwrap();
    registry.publish(&order_with(&["note"])).await.unwrap();
    let contracts = client(registry).build().unwrap();
    let record = write(&contracts, "orders", &json!({"id": 7, "note": "x"})).unwrap();
    let expected =
        r#"{"schema":"iglu:org.example/orders/jsonschema/1-0-1","data":{"id":7,"note":"x"}}"#;
    assert_eq!(str::from_utf8(&record).unwrap(), expected);
    assert_eq!(read(&contracts, "orders", &record).unwrap(), json!({"id": 7, "note": "x"}));
    assert_error(write(&contracts, "orders", &json!({"id": "7"})), ErrorKind::InvalidValue, "$.id");

    let older =
        br#" { "data": {"id": 1}, "schema": "iglu:org.example\/orders\/jsonschema\/1-0-0" } "#;
    assert_eq!(read(&contracts, "orders", older).unwrap(), json!({"id": 1}));
    let pinned = contracts.deserializer("orders").with_selection(Selection::Latest);
    assert_eq!(pinned.deserialize(&older[..]).await.unwrap(), Some(json!({"id": 1})));
}

#[test]
fn a_static_folder_serves_draft_4_and_a_topics_dots_become_underscores() {
    let root = tempfile::tempdir().unwrap();
    let contracts = client(folder_with_click(root.path()).build().unwrap()).build().unwrap();
    let record = write(&contracts, "ad.click", &json!({"cost": 1})).unwrap();
    let envelope: Json = serde_json::from_slice(&record).unwrap();
    assert_eq!(envelope, json!({"schema": CLICK, "data": {"cost": 1}}));
    assert_error(
        write(&contracts, "ad.click", &json!({"cost": 0})),
        ErrorKind::InvalidValue,
        "cost",
    );

    let of_another = IgluRegistry::builder("org.example").folder(root.path().join("schemas"));
    let contracts = client(of_another.build().unwrap()).build().unwrap();
    assert_eq!(read(&contracts, "events", &record).unwrap(), json!({"cost": 1}));
}

#[test]
fn bad_envelopes_are_refused_without_being_quoted() {
    let root = tempfile::tempdir().unwrap();
    let contracts = client(folder_with_click(root.path()).build().unwrap()).build().unwrap();
    let named = |uri: &str| json!({"schema": uri, "data": {"ssn": SSN}}).to_string();
    for (record, kind) in [
        (named("iglu:../schemas/jsonschema/1-0-0"), ErrorKind::Malformed),
        (named("iglu:com.other/ad_click/jsonschema/1-0-0/.."), ErrorKind::Malformed),
        (named("iglu:com.other/ad_click/jsonschema/1-0-00"), ErrorKind::Malformed),
        (named("iglu:com.other/ad_click/avro/1-0-0"), ErrorKind::Malformed),
        (named(&format!("iglu:{SSN}")), ErrorKind::Malformed),
        (named(CLICK).trim_end_matches('}').to_owned(), ErrorKind::Malformed),
        (named("iglu:com.other/ad_click/jsonschema/9-0-0"), ErrorKind::NotFound),
        (named(SSN), ErrorKind::Unframed),
        (json!({"schema": CLICK}).to_string(), ErrorKind::Unframed),
        (json!({"schema": CLICK, "data": {}, SSN: 1}).to_string(), ErrorKind::Unframed),
        (json!([CLICK, {}]).to_string(), ErrorKind::Unframed),
    ] {
        let error = assert_error(read(&contracts, "ad_click", record.as_bytes()), kind, "");
        assert!(!error.to_string().contains(SSN), "{error}");
    }
    let deep =
        format!(r#"{{"schema":"{CLICK}","data":{}{}}}"#, "[".repeat(99_999), "]".repeat(99_999));
    assert_error(read(&contracts, "ad_click", deep.as_bytes()), ErrorKind::Limit, "limits.depth");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_contract_file_gives_a_version_its_rules() {
    let root = tempfile::tempdir().unwrap();
    let file = ContractFile::new("people-value", person_contract(Format::Json));
    let handwritten = || folder_with_click(root.path());
    let registry = handwritten().contract(file.clone()).build().unwrap();
    assert_eq!(registry.publish(&Export::new(file)).await.unwrap().unenforced().len(), 2);
    let contracts = client(registry).key_store(EmbeddedRegistry::new()).build().unwrap();
    let record = write(&contracts, "people", &person()).unwrap();
    assert!(!shows(&record, SSN) && shows(&record, "iglu:com.other/people/jsonschema/1-0-0"));
    assert_eq!(read(&contracts, "people", &record).unwrap(), person());
    assert_error(write(&contracts, "people", &json!({"id": 0})), ErrorKind::Violation, "positive");
    assert_error(write(&contracts, "ad_click", &json!({})), ErrorKind::Config, "no contract file");

    let text = fs::read_to_string(root.path().join("schemas/com.other/ad_click/jsonschema/1-0-0"));
    let cheap = Rule::condition("cheap", "CEL", RuleMode::Write).with_expr("message.cost < 5");
    let click = Contract::new(Format::Json, text.unwrap()).with_rule(cheap);
    let registry =
        handwritten().contract(ContractFile::new("ad.click-value", click)).build().unwrap();
    let contracts = client(registry).build().unwrap();
    assert_error(write(&contracts, "ad.click", &json!({"cost": 9})), ErrorKind::Violation, "cheap");
}

#[test]
fn what_cannot_be_self_describing_json_is_refused_at_once() {
    let root = tempfile::tempdir().unwrap();
    let json = || person_contract(Format::Json);
    for (contract, words) in [
        (person_contract(Format::Avro), "`schemaType` is JSON"),
        (
            json().with_rule(Rule::transform("all", "ENCRYPT_PAYLOAD", RuleMode::WriteRead)),
            "stay JSON",
        ),
        (json().with_rule(Rule::transform("up", "JSONATA", RuleMode::Upgrade)), "migration rules"),
    ] {
        let builder =
            folder_with_click(root.path()).contract(ContractFile::new("people", contract));
        assert_error(builder.build(), ErrorKind::Unsupported, words);
    }
}

#[test]
fn a_schema_is_registered_on_request_but_never_without_its_rules() {
    let root = tempfile::tempdir().unwrap();
    let contracts = client(folder_with_click(root.path()).build().unwrap()).build().unwrap();
    let write = |contract| {
        let serializer = contracts.serializer("people").with_selection(Selection::AutoRegister);
        serializer.with_schema(contract).serialize_blocking(&PlainJson(person().to_string()))
    };
    let with_rules = person_contract(Format::Json);
    assert_error(write(with_rules.clone()), ErrorKind::InvalidContract, "keeps only schemas");
    assert!(!root.path().join("schemas/com.other/people").exists());
    let record = write(Contract::new(Format::Json, with_rules.schema)).unwrap();
    assert!(shows(record.bytes().unwrap(), "iglu:com.other/people/jsonschema/1-0-0"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_encrypted_record_is_neither_read_nor_written_without_its_contract_file() {
    let root = tempfile::tempdir().unwrap();
    let file = ContractFile::new("people-value", person_contract(Format::Json));
    let without_file = || folder_with_click(root.path()).build().unwrap();
    let bare =
        ContractFile::new("people-value", Contract::new(Format::Json, &file.contract().schema));
    for (file, is_new) in [(&bare, true), (&file, true), (&file, false)] {
        let published = without_file().publish(&Export::new(file.clone())).await.unwrap();
        assert_eq!(published.changed(), is_new);
    }
    let with_file = folder_with_click(root.path()).contract(file).build().unwrap();
    let writer = client(with_file).key_store(EmbeddedRegistry::new()).build().unwrap();
    let record = write(&writer, "people", &person()).unwrap();
    let contracts = client(without_file()).build().unwrap();
    assert_error(read(&contracts, "people", &record), ErrorKind::Config, "contract file");
    assert_error(write(&contracts, "people", &person()), ErrorKind::Config, "contract file");
}
