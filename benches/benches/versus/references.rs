//! Libraries that run no rules: `schema_registry_converter`, and `apache-avro`'s own encoder.

use std::hint::black_box;

use apache_avro::{Schema, writer::datum::GenericDatumWriter};
use benches::{
    timing::{Side, repeat},
    workload::{Scenario, order_json, schema, typed, v1},
};
use kafka_contracts::{Format, registry::RegistryServer};
use prost::Message;
use schema_registry_converter::{
    async_impl::{
        avro::{AvroDecoder, AvroEncoder},
        json::{JsonDecoder, JsonEncoder},
        proto_raw::{ProtoRawDecoder, ProtoRawEncoder},
        schema_registry::SrSettings,
    },
    error::SRCError,
    schema_registry_common::SubjectNameStrategy,
};
use serde_json::Value as Json;
use tokio::runtime::Runtime;

use crate::{Case, Way, codecs, ours, peer::timed};

pub fn sides<'a>(
    case: &Case,
    server: &RegistryServer,
    runtime: &'a Runtime,
    record: &[u8],
) -> Vec<(&'static str, Side<'a>)> {
    let mut sides = Vec::new();
    if case.scenario == Scenario::Plain {
        sides.push((codecs::name(case.format), codecs::side(case.format, case.way)));
        match converter(case, server, runtime, record.to_vec()) {
            Ok(side) => sides.push(("schema_registry_converter", side)),
            Err(why) => eprintln!("schema_registry_converter fails on {}: {why}", case.topic),
        }
    }
    let is_compared = matches!(case.scenario, Scenario::Plain | Scenario::Full);
    if is_compared && (case.format, case.way) == (Format::Avro, Way::Write) {
        sides.push(("apache-avro, the bare record", apache_avro_encoder()));
    }
    sides
}

fn apache_avro_encoder() -> Side<'static> {
    let schema = Box::leak(Box::new(Schema::parse_str(schema(Format::Avro, 1)).unwrap()));
    let writer = GenericDatumWriter::builder(schema).build().unwrap();
    let (order, mut out): (v1::Order, _) = (typed(order_json()), Vec::new());
    assert_eq!(writer.write_ser_to_vec(&order).unwrap().len(), 178);
    repeat(move || {
        out.clear();
        writer.write_ser(&mut out, black_box(&order)).unwrap();
        black_box(&out);
    })
}

fn converter<'a>(
    case: &Case,
    server: &RegistryServer,
    runtime: &'a Runtime,
    record: Vec<u8>,
) -> Result<Side<'a>, String> {
    let settings = SrSettings::new(server.url().to_owned());
    let subject = SubjectNameStrategy::TopicNameStrategy(case.topic.clone(), false);
    let written = |bytes: Vec<u8>| ours::check(case, server.registry(), &bytes);
    let is = |is_right: bool| is_right.then_some(()).ok_or("it reads another order".to_owned());
    let message: v1::proto::Order = typed(order_json());
    match (case.format, case.way) {
        (Format::Avro, Way::Write) => {
            let (encoder, order) = (AvroEncoder::new(settings), typed::<v1::Order>(order_json()));
            timed(
                runtime,
                (),
                async move |()| encoder.encode_struct(&order, &subject).await,
                written,
            )
        }
        (Format::Avro, Way::Read) => {
            let decoder = AvroDecoder::new(settings);
            let read = async move |()| decoder.decode(Some(&record)).await;
            timed(runtime, (), read, |it| is(Json::try_from(it.value).ok() == Some(order_json())))
        }
        (Format::Protobuf, Way::Write) => {
            let encoder = ProtoRawEncoder::new(settings);
            let write = async move |subject| {
                encoder.encode(&message.encode_to_vec(), "shop.Order", subject).await
            };
            timed(runtime, subject, write, written)
        }
        (Format::Protobuf, Way::Read) => {
            let decoder = ProtoRawDecoder::new(settings);
            let read = async move |()| {
                let raw = decoder.decode(Some(&record)).await?;
                Ok::<_, SRCError>(raw.and_then(|raw| v1::proto::Order::decode(&raw.bytes[..]).ok()))
            };
            timed(runtime, (), read, |it| is(it == Some(message)))
        }
        (_, Way::Write) => {
            let (encoder, order) = (JsonEncoder::new(settings), order_json());
            timed(
                runtime,
                subject,
                async move |subject| encoder.encode(&order, subject).await,
                written,
            )
        }
        (_, Way::Read) => {
            let decoder = JsonDecoder::new(settings);
            let read = async move |()| {
                let read = decoder.decode(Some(&record)).await?;
                read.map(|it| decoder.validate(&it.schema, &it.value).map(|()| it.value))
                    .transpose()
            };
            timed(runtime, (), read, |it| is(it == Some(order_json())))
        }
    }
}
