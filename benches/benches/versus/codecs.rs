//! The fastest bare codec of each format, as a reference.

use std::hint::black_box;

use benches::{
    timing::{Side, repeat},
    workload::{order_json, schema, typed, v1},
};
use kafka_contracts::Format;
use prost::Message;
use serde_avro_fast::{Schema, from_datum_slice, ser::SerializerConfig, to_datum};

use crate::Way;

pub fn name(format: Format) -> &'static str {
    match format {
        Format::Avro => "serde_avro_fast, the bare record",
        Format::Protobuf => "prost, the bare record",
        _ => "serde_json, and jsonschema on a ready value",
    }
}

pub fn side(format: Format, way: Way) -> Side<'static> {
    let (order, mut out): (v1::Order, _) = (typed(order_json()), Vec::new());
    match format {
        Format::Avro => {
            let schema: &Schema = Box::leak(Box::new(schema(format, 1).parse().unwrap()));
            let mut config = SerializerConfig::new(schema);
            let bytes = to_datum(&order, Vec::new(), &mut config).unwrap();
            assert_eq!(from_datum_slice::<v1::Order>(&bytes, schema).unwrap(), order);
            match way {
                Way::Write => repeat(move || {
                    out.clear();
                    black_box(to_datum(black_box(&order), &mut out, &mut config).unwrap());
                }),
                Way::Read => repeat(move || {
                    black_box(from_datum_slice::<v1::Order>(black_box(&bytes), schema).unwrap());
                }),
            }
        }
        Format::Protobuf => {
            let message: v1::proto::Order = typed(order_json());
            let bytes = message.encode_to_vec();
            match way {
                Way::Write => repeat(move || {
                    out.clear();
                    black_box(&message).encode(&mut out).unwrap();
                    black_box(&out);
                }),
                Way::Read => repeat(move || {
                    black_box(v1::proto::Order::decode(black_box(&bytes[..])).unwrap());
                }),
            }
        }
        _ => {
            let document = serde_json::from_str(schema(format, 1)).unwrap();
            let (validator, ready) = (jsonschema::validator_for(&document).unwrap(), order_json());
            let validate = move || assert!(validator.is_valid(black_box(&ready)));
            let bytes = serde_json::to_vec(&order).unwrap();
            match way {
                Way::Write => repeat(move || {
                    out.clear();
                    validate();
                    serde_json::to_writer(&mut out, black_box(&order)).unwrap();
                    black_box(&out);
                }),
                Way::Read => repeat(move || {
                    validate();
                    black_box(serde_json::from_slice::<v1::Order>(black_box(&bytes)).unwrap());
                }),
            }
        }
    }
}
