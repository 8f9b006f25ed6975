//! The serializers on Glue, against moto.

#[path = "../support/mod.rs"]
mod support;

use kafka_contracts::{
    Contract, Contracts, ErrorKind, Format, PlainJson, Rule, RuleMode, Selection, Version,
    registry::{EmbeddedRegistry, Registry},
};
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_catalogs::{Export, GlueCompression, GlueRegistry, GlueRegistryBuilder};
use serde_json::{Value as Json, json};
use support::{SSN, assert_error, client, order, person, person_contract, read, shows, write};

const FORMATS: [Format; 3] = [Format::Avro, Format::Protobuf, Format::Json];

fn glue() -> GlueRegistryBuilder {
    let url = std::env::var("MOTO_URL").expect("run `scripts/services start`, and take its `env`");
    GlueRegistry::builder().endpoint(url).region("us-east-1").access_key("test", "test")
}

/// A topic that moto has not seen, however often the tests have run.
fn new_topic() -> String {
    let folder = tempfile::tempdir().unwrap();
    format!("orders{}", folder.path().file_name().unwrap().display())
}

async fn published(topic: &str, contract: Contract) -> ContractFile {
    let file = ContractFile::new(format!("{topic}-value"), contract);
    assert!(glue().build().unwrap().publish(&Export::new(file.clone())).await.unwrap().changed());
    file
}

fn with_files(files: &[&ContractFile], keys: &EmbeddedRegistry) -> Contracts {
    let builder = files.iter().fold(glue(), |builder, &file| builder.contract(file.clone()));
    client(builder.build().unwrap()).key_store(keys.clone()).build().unwrap()
}

#[tokio::test]
async fn records_round_trip_under_their_rules_in_every_format() {
    for format in FORMATS {
        let (topic, keys) = (new_topic(), EmbeddedRegistry::new());
        let file = published(&topic, person_contract(format)).await;
        let with_file = glue().contract(file.clone()).build().unwrap();
        let stored = with_file.version(&topic.as_str().into(), Version::Latest).await;
        let id = stored.unwrap().guid.unwrap().to_string().replace('-', "");
        for (compression, header) in
            [(GlueCompression::None, "0300"), (GlueCompression::Zlib, "0305")]
        {
            let registry = glue().contract(file.clone()).compression(compression).build().unwrap();
            assert!(!registry.publish(&Export::new(file.clone())).await.unwrap().changed());
            let writer = client(registry).key_store(keys.clone()).build().unwrap();
            let record = write(&writer, &topic, &person()).unwrap();
            let hex: String = record[..18].iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(hex, format!("{header}{id}"));
            assert_eq!(read(&with_files(&[&file], &keys), &topic, &record).unwrap(), person());
            let without_rules = read(&with_files(&[], &keys), &topic, &record);
            assert_error(without_rules, ErrorKind::Config, "give the contract file");

            let refused = write(&writer, &topic, &json!({"id": -1, "ssn": SSN}));
            assert_error(refused, ErrorKind::Violation, "positive");
        }
        let keyless = client(glue().contract(file).build().unwrap()).build().unwrap();
        assert!(write(&keyless, &topic, &person()).is_err());
    }
}

#[tokio::test]
async fn a_large_record_and_an_encrypted_payload_survive_compression() {
    let (topic, keys) = (new_topic(), EmbeddedRegistry::new());
    let mut whole = person_contract(Format::Avro).rule_set.unwrap().domain_rules.remove(1);
    (whole.rule_type, whole.tags) = ("ENCRYPT_PAYLOAD".into(), Default::default());
    let file = published(&topic, Contract::new(Format::Avro, "\"string\"").with_rule(whole)).await;
    let registry = glue().contract(file).compression(GlueCompression::Zlib).build().unwrap();
    let contracts = client(registry).key_store(keys).build().unwrap();
    let large = Json::from(SSN.repeat(20_000));
    let record = write(&contracts, &topic, &large).unwrap();
    assert!(record.len() > 200_000 && !shows(&record, SSN));
    assert_eq!(read(&contracts, &topic, &record).unwrap(), large);
}

#[tokio::test]
async fn one_consumer_reads_glue_and_confluent_side_by_side() {
    for format in FORMATS {
        let (topic, confluent) = (new_topic(), EmbeddedRegistry::new());
        let file = published(&topic, person_contract(format)).await;
        confluent.add(file.subject(), file.contract().clone()).unwrap();
        let from_glue = write(&with_files(&[&file], &confluent), &topic, &person()).unwrap();
        let from_confluent =
            write(&client(confluent.clone()).build().unwrap(), &topic, &person()).unwrap();
        assert_eq!((from_glue[0], from_confluent[0]), (3, 0));

        let glue = glue().contract(file).build().unwrap();
        for builder in [
            client(confluent.clone()).also_read_from(glue.clone()),
            client(glue).also_read_from(confluent),
        ] {
            let reader = builder.build().unwrap().deserializer(&topic);
            for record in [&from_glue, &from_confluent, &from_glue] {
                assert!(!shows(record, SSN));
                assert_eq!(reader.deserialize(&record[..]).await.unwrap(), Some(person()));
            }
        }
    }
}

/// AWS's serializer sorts the full names of all messages, with the entry types of maps.
#[tokio::test]
async fn protobuf_messages_are_numbered_as_aws_numbers_them() {
    let schema = "syntax = \"proto3\"; package p;
        message B { message C { int32 n = 1; } message A { message D { int32 n = 1; } int32 n = 1; }
                    int32 n = 1; map<string, int32> by_name = 2; }
        message A { int32 n = 1; }";
    let topic = new_topic();
    published(&topic, Contract::new(Format::Protobuf, schema)).await;
    let contracts = client(glue().build().unwrap()).build().unwrap();
    let reader = contracts.deserializer(&topic);
    for (name, index) in [("p.A", 0), ("p.B", 1), ("p.B.A", 2), ("p.B.A.D", 3), ("p.B.C", 5)] {
        let writer = contracts.serializer(&topic).with_record_name(name);
        let record = writer.serialize(&PlainJson(r#"{"n": 7}"#)).await.unwrap();
        let mut bytes = record.bytes().unwrap().to_vec();
        assert_eq!(bytes[18..], [index, 8, 7]);
        let received = reader.read::<Json>(&record).await.unwrap().unwrap();
        assert_eq!(received.record_name(), Some(name));
        for not_a_message in [4, 6, 0xff] {
            bytes[18] = not_a_message;
            assert_error(read(&contracts, &topic, &bytes), ErrorKind::Malformed, "no message");
        }
    }
}

#[tokio::test]
async fn versions_migrate_and_one_without_a_file_is_never_guessed_at() {
    let (topic, keys) = (new_topic(), EmbeddedRegistry::new());
    let first = published(&topic, person_contract(Format::Avro)).await;
    let mut renamed = person_contract(Format::Avro);
    renamed.schema = renamed.schema.replace("\"ssn\"", "\"tax_id\"");
    let rename = Rule::transform("rename", "JSONATA", RuleMode::Upgrade);
    let renamed = renamed
        .with_rule(rename.with_expr("{'id': id, 'tax_id': ssn}"))
        .with_property("major", "2");
    let second = published(&topic, renamed).await;

    let (behind, ahead) = (with_files(&[&first], &keys), with_files(&[&first, &second], &keys));
    let old = write(&behind, &topic, &person()).unwrap();
    let upgraded = json!({"id": 7, "tax_id": SSN});
    for selection in [Selection::Latest, Selection::group("major", "2")] {
        let reader = ahead.deserializer(&topic).with_selection(selection);
        assert_eq!(reader.deserialize(&old[..]).await.unwrap(), Some(upgraded.clone()));
    }
    let new = write(&ahead, &topic, &upgraded).unwrap();
    assert!(!shows(&old, SSN) && !shows(&new, SSN));
    assert_error(read(&behind, &topic, &new), ErrorKind::InvalidContract, "rules are unknown");

    let unpublished = ContractFile::new(&*topic, Contract::new(Format::Avro, "\"int\""));
    let early = write(&with_files(&[&unpublished], &keys), &topic, &json!(1));
    assert_error(early, ErrorKind::NotFound, "publish the file");
    let mut relaxed = first.contract().clone();
    relaxed.rule_set = None;
    let twins =
        glue().contract(first.clone()).contract(ContractFile::new(first.subject(), relaxed));
    assert_error(twins.build(), ErrorKind::InvalidContract, "has the same schema");
}

#[tokio::test]
async fn references_are_written_in_and_their_tags_still_count() {
    let folder = tempfile::tempdir().unwrap();
    for (format, name, outer) in [
        (
            Format::Avro,
            "shop.Order",
            json!({"type": "record", "name": "Box", "fields": [{"name": "in", "type": "shop.Order"}]}),
        ),
        (Format::Json, "person.json", json!({"properties": {"in": {"$ref": "person.json"}}})),
    ] {
        let (topic, keys, mut inner) =
            (new_topic(), EmbeddedRegistry::new(), person_contract(format));
        let encrypt = inner.rule_set.take().unwrap().domain_rules.remove(1);
        ContractFile::new("person", inner).save(folder.path().join("person.yaml")).unwrap();
        let text = json!({
            "subject": topic, "schemaType": format, "schema": outer.to_string(),
            "references": [{"name": name, "subject": "person", "file": "person.yaml"}],
            "ruleSet": {"domainRules": [encrypt]},
        });
        let file = ContractFile::parse(&text.to_string(), folder.path().join("box.json")).unwrap();
        glue().build().unwrap().publish(&Export::new(file.clone())).await.unwrap();

        let (contracts, value) = (with_files(&[&file], &keys), json!({"in": person()}));
        let record = write(&contracts, &topic, &value).unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(read(&contracts, &topic, &record).unwrap(), value);
        let without_rules = read(&with_files(&[], &keys), &topic, &record);
        assert_error(without_rules, ErrorKind::Config, "give the contract file");
    }
}

#[tokio::test]
async fn registering_on_request_and_its_refusals() {
    let topic = new_topic();
    let plain = Contract::new(Format::Avro, order(json!([{"name": "id", "type": "int"}])));
    let write = async |registry: GlueRegistryBuilder, contract: &Contract| {
        let serializer = client(registry.build()?).build()?.serializer(&topic).for_keys();
        let serializer =
            serializer.with_selection(Selection::AutoRegister).with_schema(contract.clone());
        serializer.serialize(&PlainJson(r#"{"id": 7}"#)).await
    };
    let first = write(glue(), &plain).await.unwrap();
    let spaced = Contract::new(Format::Avro, plain.schema.replace(',', ",\n"));
    assert_eq!(write(glue(), &spaced).await.unwrap().bytes(), first.bytes());
    let stored =
        glue().build().unwrap().version(&format!("{topic}-key").into(), Version::Latest).await;
    assert_eq!(stored.unwrap().version, Some(1));

    assert_error(
        write(glue(), &person_contract(Format::Avro)).await,
        ErrorKind::InvalidContract,
        "only schemas",
    );
    assert_error(
        write(glue(), &Contract::new(Format::Json, "{}")).await,
        ErrorKind::Conflict,
        "is AVRO",
    );
    assert_error(
        write(glue().registry_name("absent"), &plain).await,
        ErrorKind::NotFound,
        "absent",
    );
}

#[tokio::test]
async fn embedded_rules_need_no_file_and_a_change_of_them_is_a_new_version() {
    for format in FORMATS {
        let (topic, keys, registry) =
            (new_topic(), EmbeddedRegistry::new(), glue().build().unwrap());
        let export = |contract| Export::new(ContractFile::new(format!("{topic}-value"), contract));
        let small = Rule::condition("small", "CEL", RuleMode::Write).with_expr("message.id < 0");
        let [first, second] = [person_contract(format), person_contract(format).with_rule(small)];
        for changed in [true, false] {
            let published = registry.publish(&export(first.clone()).embed_rules(true)).await;
            assert_eq!(published.unwrap().changed(), changed);
        }
        let record = write(&with_files(&[], &keys), &topic, &person()).unwrap();
        assert!(!shows(&record, SSN));
        assert_error(
            registry.publish(&export(second.clone())).await,
            ErrorKind::Unsupported,
            "--embed-rules",
        );
        assert!(registry.publish(&export(second).embed_rules(true)).await.unwrap().changed());
        assert_error(
            write(&with_files(&[], &keys), &topic, &person()),
            ErrorKind::Violation,
            "small",
        );
        assert_eq!(read(&with_files(&[], &keys), &topic, &record).unwrap(), person());
    }
}
