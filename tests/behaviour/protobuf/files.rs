//! Message indexes, imports and descriptors.

use kafka_contracts::{
    Contract, ErrorKind, Format, PlainJson, Reference, Selection, Version,
    registry::{EmbeddedRegistry, Registry},
};
use serde_json::json;

use crate::{
    generated::base64,
    support::{
        self, SSN, SUBJECT, TOPIC, Topic, encrypt,
        protobuf::{compile, proto3},
        read_json,
        schemas::{framed, payload},
        shows,
        stored::{Unchecked, write_under},
    },
};

fn nested() -> Contract {
    proto3(
        "enum NotCounted { ZERO = 0; }
        message First { map<string, string> map = 1; message A {} message B { message C {} } }
        message Second { message A {} }",
    )
}

#[test]
fn the_indexes_are_the_message_s_place_in_the_registered_file() {
    let contracts = Unchecked::new(nested()).client().build().unwrap();
    let cases: [(&str, &[u8]); 5] = [
        ("test.First", &[0]),
        ("test.Second", &[2, 2]),
        ("test.First.A", &[4, 0, 0]),
        ("test.Second.A", &[4, 2, 0]),
        ("test.First.B.C", &[6, 0, 2, 0]),
    ];
    for (name, indexes) in cases {
        let record = contracts
            .serializer(TOPIC)
            .with_record_name(name)
            .serialize_blocking(&json!({}))
            .unwrap();
        assert_eq!(payload(&record), indexes);
        let read =
            contracts.deserializer(TOPIC).read_blocking::<PlainJson>(&record).unwrap().unwrap();
        assert_eq!(read.record_name(), Some(name));
    }
}

#[test]
fn a_bad_index_or_name_is_an_error_that_shows_it() {
    let topic = Topic::new(nested());
    assert_eq!(topic.read(&framed(&[2, 0])).unwrap(), json!({}));
    let cases: [(&[u8], _); 4] =
        [(&[2, 4], "[2]"), (&[4, 0, 1], "[0, -1]"), (&[4, 0], "cut"), (&[], "cut")];
    for (indexes, said) in cases {
        let error = topic.read(&framed(indexes)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Malformed);
        assert!(error.message().contains(said), "{error}");
    }
    let error = topic.serializer.with_record_name("test.Secnd").serialize_blocking(&json!({}));
    assert!(error.unwrap_err().message().contains("did you mean `test.Second`"));
}

const ROOT: &str =
    "syntax = 'proto3'; import 'shop/customer.proto'; message Order { Customer customer = 1; }";
const CUSTOMER: &str =
    "syntax = 'proto3'; import 'shop/card.proto'; message Customer { Card card = 1; }";
const CARD: &str = "syntax = 'proto3'; import 'confluent/meta.proto'; import 'google/protobuf/timestamp.proto';
    message Card { string number = 1 [(confluent.field_meta).tags = 'PII']; google.protobuf.Timestamp expiry = 2; }";

#[tokio::test]
async fn imports_are_registered_bottom_up_and_keep_their_tags_and_built_in_imports() {
    for (strategy, customer, card) in [
        ("default", "shop/customer.proto", "shop/card.proto"),
        ("qualified", "shop.customer", "shop.card"),
    ] {
        let registry = EmbeddedRegistry::new();
        let client =
            || support::builder(&registry).property("reference.subject.name.strategy", strategy);
        let serializer = (client().build().unwrap().serializer(TOPIC))
            .with_schema(Contract::new(Format::Protobuf, ROOT).with_rule(encrypt()))
            .with_import("shop/card.proto", CARD)
            .with_import("shop/customer.proto", CUSTOMER)
            .with_selection(Selection::AutoRegister);
        let value =
            json!({"customer": {"card": {"number": SSN, "expiry": "2030-01-01T00:00:00Z"}}});
        let record = serializer.serialize(&value).await.unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(
            read_json(&client().build().unwrap().deserializer(TOPIC), &record).unwrap(),
            value
        );

        for (subject, references) in [
            (SUBJECT, vec![Reference::new("shop/customer.proto", customer, 1)]),
            (customer, vec![Reference::new("shop/card.proto", card, 1)]),
            (card, vec![]),
        ] {
            let stored = registry.version(&subject.into(), Version::Latest).await.unwrap();
            assert_eq!(stored.contract.references, references);
        }
    }
}

#[test]
fn a_file_of_one_public_import_stands_for_that_file() {
    let root = Contract::new(Format::Protobuf, "syntax = 'proto3'; import public 'other.proto';");
    let registry = Unchecked::new(root.with_reference(Reference::new("other.proto", "other", 1)));
    let serializer = registry.with("other", nested()).client().build().unwrap().serializer(TOPIC);
    let record = serializer.with_record_name("test.Second").serialize_blocking(&json!({})).unwrap();
    assert_eq!(payload(&record), [2, 2]);
}

#[test]
fn a_serialized_descriptor_keeps_its_tags_and_counts_its_map_entries() {
    let text = proto3(
        "message R { map<string, string> map = 1; message Inner { string ssn = 1 [PII]; } }",
    )
    .schema;
    let descriptor = base64(compile(&text).get_file_by_name("main.proto").unwrap().encode_to_vec());
    let contract = Contract::new(Format::Protobuf, descriptor).with_rule(encrypt());
    let contracts = (Unchecked::new(contract).client())
        .key_store(EmbeddedRegistry::new())
        .kms(kafka_contracts::kms::LocalKms::new("secret"))
        .build()
        .unwrap();
    let value = json!({"ssn": SSN});
    let record = contracts
        .serializer(TOPIC)
        .with_record_name("test.R.Inner")
        .serialize_blocking(&value)
        .unwrap();
    assert_eq!((&payload(&record)[..3], shows(&record, SSN)), (&[4, 0, 2][..], false));
    assert_eq!(read_json(&contracts.deserializer(TOPIC), &record).unwrap(), value);
}

#[test]
fn a_file_that_does_not_compile_names_the_cause_and_the_place() {
    for (text, said) in [
        ("syntax = 'proto3';\nmessage R { string a = ; }", "schema:2:24"),
        ("syntax = 'proto3';\nmessage R { Missing a = 1; }", "'Missing'"),
        ("syntax = 'proto3'; import 'absent.proto';", "'absent.proto'"),
        ("syntax = 'proto3';", "no message"),
        ("AAAA", "descriptor"),
    ] {
        let error = write_under(Contract::new(Format::Protobuf, text), &json!({})).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContract);
        assert!(error.message().contains(said), "{error}");
    }
}
