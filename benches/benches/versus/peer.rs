//! `schema-registry-client`, from and to the cheapest types that its API takes.

use std::{collections::HashMap, fmt::Display, hint::black_box, panic, sync::Once, time::Instant};

use benches::{
    timing::Side,
    workload::{SECRET, Scenario, order_json, schema, typed, v1, v2},
};
use kafka_contracts::{Contract, Format, Limits, registry::RegistryServer};
use peer_prost::{
    DecodeError,
    bytes::{Buf, BufMut},
    encoding::{DecodeContext, WireType},
};
use schema_registry_client::{
    rest::{
        client_config::ClientConfig,
        dek_registry_client::DekRegistryClient,
        schema_registry_client::{Client, SchemaRegistryClient},
    },
    rules::{
        cel::{cel_executor::CelExecutor, cel_field_executor::CelFieldExecutor},
        encryption::{
            encrypt_executor::FieldEncryptionExecutor, localkms::local_driver::LocalKmsDriver,
        },
        jsonata::jsonata_executor::JsonataExecutor,
    },
    serdes::{
        avro::{AvroDeserializer, AvroSerializer},
        config::{DeserializerConfig, SchemaSelector, SerializerConfig},
        json::{JsonDeserializer, JsonSerializer},
        protobuf::{ProtobufDeserializer, ProtobufSerializer},
        rule_registry::RuleRegistry,
        serde::{SerdeFormat, SerdeType, SerializationContext},
    },
};
use serde_json::Value as Json;
use tokio::runtime::Runtime;

use crate::{Case, Way, ours};

/// The side, or why the peer gives no right result. It reads `record`, which we wrote.
pub fn side<'a>(
    case: &Case,
    server: &RegistryServer,
    runtime: &'a Runtime,
    record: &[u8],
) -> Result<Side<'a>, String> {
    let build = panic::AssertUnwindSafe(|| build(case, server, runtime, record));
    panic::catch_unwind(build).unwrap_or_else(|_| Err("it panics".into()))
}

fn build<'a>(
    case: &Case,
    server: &RegistryServer,
    runtime: &'a Runtime,
    record: &[u8],
) -> Result<Side<'a>, String> {
    let _inside = runtime.enter();
    // Its serializers borrow their client and context.
    let client = &*Box::leak(Box::new(SchemaRegistryClient::new(ClientConfig::new(vec![
        server.url().to_owned(),
    ]))));
    let serde_format = match case.format {
        Format::Avro => SerdeFormat::Avro,
        Format::Protobuf => SerdeFormat::Protobuf,
        _ => SerdeFormat::Json,
    };
    let (topic, serde_type) = (case.topic.clone(), SerdeType::Value);
    let context = &*Box::leak(Box::new(SerializationContext {
        topic,
        serde_type,
        serde_format,
        headers: None,
    }));
    let (record, rules) = (&*record.to_vec().leak(), Some(rules()));
    let secret = HashMap::from([("secret".to_owned(), SECRET.to_owned())]);
    let latest = Some(SchemaSelector::LatestVersion);
    let writing = SerializerConfig::new(false, latest.clone(), false, true, secret.clone());
    let reading = DeserializerConfig::new(
        latest.filter(|_| case.scenario == Scenario::Migrate),
        true,
        secret,
    );
    let written = |bytes: Vec<u8>| ours::check(case, server.registry(), &bytes);
    let expected = case.scenario.expected();
    let is = |is_right: bool| is_right.then_some(()).ok_or("it reads another order".to_owned());
    match (case.format, case.way) {
        (Format::Avro, Way::Write) => {
            let serializer = AvroSerializer::new(client, None, rules, writing).map_err(text)?;
            let order = peer_avro::to_value(typed::<v1::Order>(order_json())).map_err(text)?;
            timed(runtime, order, async move |it| serializer.serialize(context, it).await, written)
        }
        (Format::Avro, Way::Read) => {
            let deserializer = AvroDeserializer::new(client, rules, reading).map_err(text)?;
            let read = async move |()| deserializer.deserialize(context, record).await;
            timed(runtime, (), read, |it| is(Json::try_from(it.value).ok() == Some(expected)))
        }
        (Format::Protobuf, Way::Write) => {
            let serializer = ProtobufSerializer::new(client, rules, writing).map_err(text)?;
            let (order, descriptor) =
                (Message::<v1::proto::Order>(typed(order_json())), descriptor());
            let write = async move |()| {
                serializer.serialize_with_message_desc(context, &order, &descriptor).await
            };
            timed(runtime, (), write, written)
        }
        (Format::Protobuf, Way::Read) => {
            let deserializer = ProtobufDeserializer::new(client, rules, reading).map_err(text)?;
            if case.scenario == Scenario::Migrate {
                let read = async move |()| {
                    deserializer.deserialize::<Message<v2::proto::Order>>(context, record).await
                };
                return timed(runtime, (), read, |it| is(it.0 == typed(expected)));
            }
            let read = async move |()| {
                deserializer.deserialize::<Message<v1::proto::Order>>(context, record).await
            };
            timed(runtime, (), read, |it| is(it.0 == typed(expected)))
        }
        (_, Way::Write) => {
            let serializer = JsonSerializer::new(client, None, rules, writing).map_err(text)?;
            timed(
                runtime,
                order_json(),
                async move |it| serializer.serialize(context, it).await,
                written,
            )
        }
        (_, Way::Read) => {
            let deserializer = JsonDeserializer::new(client, rules, reading).map_err(text)?;
            let read = async move |()| deserializer.deserialize(context, record).await;
            timed(runtime, (), read, |it| is(it == expected))
        }
    }
}

/// Checks one call, then gives a side whose clock does not count copying the input.
pub fn timed<'a, I: Clone + 'a, O, E: Display>(
    runtime: &'a Runtime,
    input: I,
    call: impl AsyncFn(I) -> Result<O, E> + 'a,
    check: impl FnOnce(O) -> Result<(), String>,
) -> Result<Side<'a>, String> {
    check(runtime.block_on(call(input.clone())).map_err(text)?)?;
    Ok(Box::new(move |calls| {
        let inputs = vec![input.clone(); calls as usize];
        runtime.block_on(async {
            let started = Instant::now();
            for input in inputs {
                assert!(black_box(call(input).await).is_ok());
            }
            started.elapsed()
        })
    }))
}

fn text(error: impl Display) -> String {
    error.to_string().chars().take(120).collect()
}

fn rules() -> RuleRegistry {
    static DRIVER: Once = Once::new();
    DRIVER.call_once(LocalKmsDriver::register);
    let rules = RuleRegistry::new();
    rules.register_executor(CelExecutor::new());
    rules.register_executor(CelFieldExecutor::new());
    rules.register_executor(JsonataExecutor::new());
    let clock = schema_registry_client::rules::encryption::encrypt_executor::SystemClock::new();
    rules.register_executor(FieldEncryptionExecutor::<DekRegistryClient>::new(clock));
    rules
}

fn descriptor() -> peer_reflect::MessageDescriptor {
    let contract = Contract::new(Format::Protobuf, schema(Format::Protobuf, 1));
    let schema =
        kafka_contracts_serdes::internal::schema::Schema::parse(&contract, &[], &Limits::default())
            .unwrap();
    let files = schema.protobuf_file().unwrap().parent_pool().encode_to_vec();
    peer_reflect::DescriptorPool::decode(&files[..])
        .unwrap()
        .get_message_by_name("shop.Order")
        .unwrap()
}

/// A generated message under the `Message` trait of the peer's older `prost`.
#[derive(Debug, Default)]
struct Message<M>(M);

impl<M: prost::Message + std::fmt::Debug> peer_prost::Message for Message<M> {
    fn encode_raw(&self, out: &mut impl BufMut) {
        self.0.encode_raw(out);
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        bytes: &mut impl Buf,
        _: DecodeContext,
    ) -> Result<(), DecodeError> {
        prost::encoding::WireType::try_from(wire_type as u64)
            .and_then(|wire_type| self.0.merge_field(tag, wire_type, bytes, Default::default()))
            .map_err(|error| DecodeError::new(error.to_string()))
    }

    fn encoded_len(&self) -> usize {
        self.0.encoded_len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}
