//! Where a record names its contract: in a prefix, in a header, or nowhere.

use kafka_contracts::{ErrorKind, Format, Header, IdLocation, Incoming, Selection};
use serde_json::json;

use crate::support::{
    SSN, SUBJECT, Topic, encrypt, people, person,
    protobuf::proto3,
    read_json,
    schemas::{avro, framed, payload},
};

const ID_HEADER: &str = "__value_schema_id";

#[test]
fn the_header_holds_the_guid_and_the_indexes_and_the_same_bytes_may_be_a_prefix() {
    for contract in people() {
        let topic = Topic::new(contract.clone());
        let guid = topic.registry.add(SUBJECT, contract.clone()).unwrap().guid.unwrap();
        let indexes: &[u8] = if contract.format == Format::Protobuf { &[0] } else { &[] };
        let id = [&[1], &guid.as_bytes()[..], indexes].concat();
        let serializer = topic.serializer.clone().with_id_location(IdLocation::Header);
        let record = serializer.serialize_blocking(&person()).unwrap();
        assert_eq!(record.header(), Some(&Header::new(ID_HEADER, id.clone())));
        assert_eq!(
            record.bytes().unwrap(),
            &payload(&topic.write(&person()).unwrap())[indexes.len()..]
        );
        assert_eq!(topic.read(&record).unwrap(), person());
        assert_eq!(topic.read(&[&id[..], record.bytes().unwrap()].concat()).unwrap(), person());
    }
}

#[test]
fn a_key_has_a_header_of_its_own() {
    let topic =
        Topic::with(avro(json!("int")), |it| it.property("key.schema.id.serializer", "header"));
    topic.registry.add("orders-key", avro(json!("string"))).unwrap();
    assert_eq!(topic.write(&json!(1)).unwrap().header(), None);
    let key = topic.serializer.for_keys().serialize_blocking("a").unwrap();
    assert_eq!(key.header().unwrap().name(), "__key_schema_id");
    assert_eq!(topic.deserializer.for_keys().deserialize_blocking(&key).unwrap(), Some("a"));
}

#[test]
fn the_last_id_header_counts_a_null_one_is_absent_and_a_damaged_one_is_an_error() {
    let topic = Topic::new(avro(json!("int")));
    let [good, damaged] = [framed(&[]), vec![9, 9]].map(|id| Header::new(ID_HEADER, id));
    let read =
        |bytes: &[u8], headers: &[Header]| topic.read(Incoming::from(bytes).with_headers(headers));
    assert_eq!(read(&[2], &[damaged.clone(), good.clone()]).unwrap(), 1);
    assert_eq!(read(&framed(&[2]), &[damaged.clone(), Header::null(ID_HEADER)]).unwrap(), 1);
    assert_eq!(
        read(&framed(&[2]), &[good, damaged.clone()]).unwrap_err().kind(),
        ErrorKind::Malformed
    );

    let by_prefix =
        Topic::with(avro(json!("int")), |it| it.property("value.schema.id.deserializer", "prefix"));
    assert_eq!(by_prefix.read(Incoming::from(&framed(&[2])).with_headers(&[damaged])).unwrap(), 1);
}

#[test]
fn empty_data_is_a_record_under_a_header_and_never_a_tombstone() {
    let topic = Topic::new(proto3("message R { int32 n = 1; }"));
    let serializer = topic.serializer.clone().with_id_location(IdLocation::Header);
    let record = serializer.serialize_blocking(&json!({})).unwrap();
    assert_eq!((record.bytes(), topic.read(&record).unwrap()), (Some(&[][..]), json!({})));
    assert_eq!(topic.read(&Vec::new()).unwrap_err().kind(), ErrorKind::Unframed);
    assert_eq!(serializer.serialize_blocking(&json!(null)).unwrap().header(), None);
}

#[test]
fn a_cut_or_unknown_id_is_told_apart_from_no_id() {
    let topic = Topic::new(avro(json!("int")));
    let cases: [(&[u8], _); 4] = [
        (&[0, 0, 0], ErrorKind::Malformed),
        (&[1, 0, 0, 0, 1, 2], ErrorKind::Malformed),
        (&[0, 0, 0, 0, 99, 2], ErrorKind::NotFound),
        (b"{}", ErrorKind::Unframed),
    ];
    for (bytes, kind) in cases {
        assert_eq!(topic.read(bytes).unwrap_err().kind(), kind);
    }
}

#[test]
fn a_reader_that_opts_in_takes_framed_and_unframed_records_under_the_rules() {
    for contract in people() {
        let topic = Topic::new(contract.with_rule(encrypt()));
        let reader = topic.deserializer.clone().with_unframed(Selection::Latest);
        let in_header = topic.serializer.clone().with_id_location(IdLocation::Header);
        // In Avro an id of 0 is the byte that a prefix begins with.
        for value in [person(), json!({"id": 0, "ssn": SSN, "note": "a"})] {
            let framed = topic.write(&value).unwrap();
            let bare = in_header.serialize_blocking(&value).unwrap().into_bytes().unwrap();
            assert!(topic.read(&bare).is_err());
            assert_eq!(read_json(&reader, &bare).unwrap(), read_json(&reader, &framed).unwrap());
            assert_eq!(read_json(&reader, &bare).unwrap()["ssn"], SSN);
        }
    }
}

#[test]
fn settings_can_say_that_no_record_is_framed() {
    let topic = Topic::with(proto3("message A {} message B { int32 n = 1; }"), |it| {
        it.property("value.schema.id.deserializer", "config")
            .property("use.schema.id", "1")
            .property("use.message.indexes", "1")
    });
    assert_eq!(topic.read(&vec![8, 5]).unwrap(), json!({"n": 5}));
}

#[test]
fn under_those_settings_a_framed_record_is_still_not_misread() {
    let numbers = json!({"a": "int", "b": "int", "c": "int", "d": "int", "e": "int"});
    // Bare, these numbers are the bytes of the prefix.
    let like_a_prefix = json!({"a": 0, "b": 0, "c": 0, "d": 0, "e": -1});
    let [avro, protobuf, json] = people().map(|it| (it.with_rule(encrypt()), person()));
    let more = [
        (crate::support::schemas::record("R", numbers), like_a_prefix),
        (json!("bytes"), json!("YWJj")),
    ];
    let more = more.map(|(schema, value)| (crate::support::schemas::avro(schema), value));
    for (contract, value) in [avro, protobuf, json].into_iter().chain(more) {
        let topic = Topic::with(contract, |it| {
            it.property("value.schema.id.deserializer", "config").property("use.schema.id", "1")
        });
        let in_header = topic.serializer.clone().with_id_location(IdLocation::Header);
        let in_header =
            in_header.serialize_blocking(&kafka_contracts::PlainJson(value.to_string())).unwrap();
        for _ in 0..2 {
            assert_eq!(topic.round_trip(&value).unwrap(), value);
            assert_eq!(topic.read(&in_header).unwrap(), value);
            assert_eq!(topic.read(&in_header.bytes().unwrap().to_vec()).unwrap(), value);
        }
    }
}
