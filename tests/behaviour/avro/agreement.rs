//! Generated schemas and values, against `apache-avro`.

use apache_avro::{
    Schema, reader::datum::GenericDatumReader, types::Value as Avro,
    writer::datum::GenericDatumWriter,
};
use kafka_contracts::Value;
use serde_json::Value as Json;

use crate::{
    generated::{Dice, avro::generate, seeds},
    support::{
        Topic, read_json,
        schemas::{framed, on_both_paths, payload},
    },
};

fn decode(schema: &Schema, mut bytes: &[u8]) -> Avro {
    let value =
        GenericDatumReader::builder(schema).build().unwrap().read_value(&mut bytes).unwrap();
    assert!(bytes.is_empty());
    value
}

fn encode(schema: &Schema, value: &Avro) -> Vec<u8> {
    let writer = GenericDatumWriter::builder(schema).build().unwrap();
    framed(&writer.write_value_to_vec(value.clone()).unwrap())
}

#[test]
fn each_reads_what_the_other_writes() {
    for seed in seeds(80) {
        let made = generate(Dice::new(seed));
        let contract = &made.case.contract;
        let schema = Schema::parse_str(&contract.schema).unwrap();
        for topic in on_both_paths(contract) {
            for (sample, expected) in made.case.samples.iter().zip(&made.values) {
                let context = format!("seed {seed}: {}\n{}", contract.schema, sample.plain);
                let theirs = encode(&schema, expected);
                assert_eq!(topic.read(&theirs).unwrap(), sample.plain, "{context}");
                let json: Json = topic.deserializer.deserialize_blocking(&theirs).unwrap().unwrap();
                assert_eq!(json, sample.plain, "{context}");
                let dynamic: Value =
                    topic.deserializer.deserialize_blocking(&theirs).unwrap().unwrap();
                for ours in [
                    topic.write(&sample.plain),
                    topic.serializer.serialize_blocking(&json),
                    topic.serializer.serialize_blocking(&dynamic),
                ] {
                    assert_eq!(decode(&schema, payload(&ours.unwrap())), *expected, "{context}");
                }
            }
        }
    }
}

#[test]
fn both_resolve_a_record_to_the_same_value_of_a_later_schema() {
    let mut compared = 0;
    for seed in seeds(80) {
        let made = generate(Dice::new(seed));
        let [writer, reader] =
            [&made.case.contract, &made.evolved].map(|it| Schema::parse_str(&it.schema).unwrap());
        let later = Topic::new(made.evolved.clone());
        let resolving =
            Topic::new(made.case.contract).deserializer.with_schema(made.evolved.clone());
        for value in &made.values {
            let ours = read_json(&resolving, &encode(&writer, value)).unwrap();
            // It picks a union's record by the value's fields, and at times finds none.
            let Ok(theirs) = value.clone().resolve(&reader) else { continue };
            let theirs = later.read(&encode(&reader, &theirs)).unwrap();
            assert_eq!(ours, theirs, "seed {seed}: {}", made.evolved.schema);
            compared += 1;
        }
    }
    assert!(compared > 300, "{compared}");
}
