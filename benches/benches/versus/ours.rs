//! Our side: the blocking calls, into a reused buffer.

use std::hint::black_box;

use benches::{
    generated::{avro, protobuf},
    timing::{Side, repeat},
    workload::{Scenario, client, order_json, secrets, typed, v1, v2},
};
use kafka_contracts::{
    Decode, Deserializer, Format, Protobuf, Selection, Serializer, registry::EmbeddedRegistry,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Case, Way};

/// The side, and a record that it wrote.
pub fn side(case: &Case, registry: &EmbeddedRegistry) -> (Side<'static>, Vec<u8>) {
    let contracts = client(registry);
    let mut serializer = contracts.serializer(&case.topic);
    if case.scenario == Scenario::Migrate {
        serializer = serializer.with_selection(Selection::Version(1));
    }
    match (case.is_generated, case.format) {
        (true, Format::Avro) => return generated::<avro::Order>(case, registry, serializer),
        (true, _) => return generated::<protobuf::Order>(case, registry, serializer),
        _ => {}
    }
    let (order, message): (v1::Order, v1::proto::Order) =
        (typed(order_json()), typed(order_json()));
    let record = match case.format {
        Format::Protobuf => serializer.serialize_blocking(&Protobuf(&message)),
        _ => serializer.serialize_blocking(&order),
    };
    let record = record.unwrap().into_bytes().unwrap();
    check(case, registry, &record).unwrap();

    let (deserializer, mut out) = (deserializer(case, registry), Vec::new());
    let side = match (case.way, case.format, case.scenario) {
        (Way::Write, Format::Protobuf, _) => repeat(move || {
            out.clear();
            serializer.serialize_into_blocking(&Protobuf(black_box(&message)), &mut out).unwrap();
            black_box(&out);
        }),
        (Way::Write, ..) => repeat(move || {
            out.clear();
            serializer.serialize_into_blocking(black_box(&order), &mut out).unwrap();
            black_box(&out);
        }),
        (_, Format::Protobuf, Scenario::Migrate) => {
            reading::<Protobuf<v2::proto::Order>>(deserializer, &record)
        }
        (_, Format::Protobuf, _) => reading::<Protobuf<v1::proto::Order>>(deserializer, &record),
        (.., Scenario::Migrate) => reading::<v2::Order>(deserializer, &record),
        _ => reading::<v1::Order>(deserializer, &record),
    };
    (side, record)
}

fn generated<T: Serialize + DeserializeOwned + PartialEq + 'static>(
    case: &Case,
    registry: &EmbeddedRegistry,
    serializer: Serializer,
) -> (Side<'static>, Vec<u8>) {
    let (order, deserializer): (T, _) = (typed(order_json()), deserializer(case, registry));
    let record = serializer.serialize_blocking(&order).unwrap().into_bytes().unwrap();
    check(case, registry, &record).unwrap();
    assert!(reads_as::<T>(&deserializer, &record, typed(case.scenario.expected())).unwrap());
    let mut out = Vec::new();
    let side = match case.way {
        Way::Read => reading::<T>(deserializer, &record),
        Way::Write => repeat(move || {
            out.clear();
            serializer.serialize_into_blocking(black_box(&order), &mut out).unwrap();
            black_box(&out);
        }),
    };
    (side, record)
}

/// Whether a record hides what it should, and reads as the scenario's order.
pub fn check(case: &Case, registry: &EmbeddedRegistry, record: &[u8]) -> Result<(), String> {
    let shown = secrets().map(|it| record.windows(it.len()).any(|bytes| bytes == it.as_bytes()));
    if shown != [!case.scenario.encrypts(); 3] {
        return Err("the wrong fields are encrypted".into());
    }
    let (deserializer, expected) = (deserializer(case, registry), case.scenario.expected());
    let is_right = match (case.format, case.scenario) {
        (Format::Protobuf, Scenario::Migrate) => {
            reads_as(&deserializer, record, Protobuf::<v2::proto::Order>(typed(expected)))
        }
        (Format::Protobuf, _) => {
            reads_as(&deserializer, record, Protobuf::<v1::proto::Order>(typed(expected)))
        }
        (_, Scenario::Migrate) => reads_as::<v2::Order>(&deserializer, record, typed(expected)),
        _ => reads_as::<v1::Order>(&deserializer, record, typed(expected)),
    };
    is_right?.then_some(()).ok_or_else(|| "the record reads as another order".into())
}

fn reads_as<T: for<'de> Decode<'de> + PartialEq>(
    deserializer: &Deserializer,
    record: &[u8],
    expected: T,
) -> Result<bool, String> {
    Ok(deserializer.deserialize_blocking(record).map_err(|error| error.to_string())?
        == Some(expected))
}

fn deserializer(case: &Case, registry: &EmbeddedRegistry) -> Deserializer {
    let deserializer = client(registry).deserializer(&case.topic);
    match case.scenario {
        Scenario::Migrate => deserializer.with_selection(Selection::Latest),
        _ => deserializer,
    }
}

fn reading<T: for<'de> Decode<'de>>(deserializer: Deserializer, record: &[u8]) -> Side<'static> {
    let record = record.to_vec();
    repeat(move || {
        black_box(deserializer.deserialize_blocking::<T>(black_box(&record)).unwrap());
    })
}
