//! From flags and settings to rdkafka's clients.

use std::time::Duration;

use kafka_contracts::{
    Builder, Contracts, Result,
    kafka::{
        KafkaSink,
        internal::{kafka_error, with_defaults},
        producer_config,
    },
};
use rdkafka::{
    ClientConfig, ClientContext,
    client::Client,
    error::KafkaError,
    producer::{FutureProducer, Producer},
    types::RDKafkaConfRes,
};

use super::events::Events;
use crate::{connection::ClientArgs, outcome::wrong_call};

#[derive(clap::Args)]
pub struct BrokerArgs {
    /// The Kafka cluster; `-X` and `--config` also take librdkafka's settings
    #[arg(long, value_name = "HOST:PORT[,…]")]
    pub brokers: Option<String>,
    /// How long to wait for a broker, the registry or the KMS
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: u32,
}

/// The settings of a cluster.
pub struct Brokers {
    pub config: ClientConfig,
    pub timeout: Duration,
}

impl BrokerArgs {
    pub fn brokers(&self, client: &ClientArgs) -> Result<Brokers> {
        let mut config = ClientConfig::new();
        for (key, value) in client.properties()?.iter() {
            if is_librdkafkas(key, value)? {
                config.set(key, value);
            }
        }
        if let Some(brokers) = &self.brokers {
            config.remove("metadata.broker.list").set("bootstrap.servers", brokers);
        }
        let named = config.get("bootstrap.servers").or(config.get("metadata.broker.list"));
        if named.is_none_or(|brokers| brokers.trim().is_empty()) {
            return Err(wrong_call("give `--brokers HOST:PORT`, or set `bootstrap.servers`"));
        }
        Ok(Brokers { config, timeout: Duration::from_secs(self.timeout.into()) })
    }
}

/// One file holds the settings of both the registry's client and Kafka's.
fn is_librdkafkas(key: &str, value: &str) -> Result<bool> {
    let Err(cause) = ClientConfig::new().set(key, value).create_native_config() else {
        return Ok(true);
    };
    let is_security = ["sasl.", "security."].iter().any(|prefix| key.starts_with(prefix));
    let needs_tls = key.starts_with("ssl.")
        || key.starts_with("enable.ssl.")
        || value.to_lowercase().ends_with("ssl");
    let supports = |feature| {
        ClientConfig::new().set("builtin.features", feature).create_native_config().is_ok()
    };
    match &cause {
        KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..) if !is_security => {
            Ok(false)
        }
        // Java's key stores may be meant for the registry.
        _ if key.starts_with("ssl.truststore.") => Ok(false),
        KafkaError::ClientConfig(..) if needs_tls && !supports("ssl") => Err(wrong_call(format!(
            "`{key}` needs TLS, which this build lacks: add the feature `kafka-tls`"
        ))),
        KafkaError::ClientConfig(..) if value == "zstd" && !supports("zstd") => {
            Err(wrong_call("this build lacks zstd: add the feature `kafka-zstd`"))
        }
        KafkaError::Nul(_) => Err(wrong_call("a setting holds a NUL")),
        _ => Err(kafka_error("use the settings", &cause)),
    }
}

impl Brokers {
    /// A client of the registry whose dead letters go to this cluster.
    pub fn contracts(&self, builder: Builder) -> Result<Contracts> {
        let sink = KafkaSink::new(&self.producer_config())?;
        self.beside(builder).dead_letter_sink(sink).build()
    }

    pub fn beside(&self, mut builder: Builder) -> Builder {
        // It tells the registry's client that a bare `ssl.` setting is about the brokers.
        if let Some(brokers) = self.config.get("bootstrap.servers") {
            builder = builder.property("bootstrap.servers", brokers);
        }
        builder
    }

    /// A producer that has reached the cluster.
    pub fn producer(&self) -> Result<FutureProducer<Events>> {
        if self.config.get("transactional.id").is_some() {
            return Err(wrong_call("the command line does not write in transactions"));
        }
        let events = Events::default();
        let producer: FutureProducer<_> = (self.producer_config())
            .create_with_context(events.clone())
            .map_err(|cause| kafka_error("make a producer", &cause))?;
        self.reach(producer.client(), None, &events, || ())?;
        Ok(producer)
    }

    /// The cluster's metadata. Without it, the error says what librdkafka last complained of.
    pub fn reach<C: ClientContext>(
        &self,
        client: &Client<C>,
        topic: Option<&str>,
        events: &Events,
        serve_events: impl Fn(),
    ) -> Result<rdkafka::metadata::Metadata> {
        client.fetch_metadata(topic, self.timeout).map_err(|cause| {
            serve_events();
            events.unreachable().unwrap_or_else(|| kafka_error("reach the brokers", &cause))
        })
    }

    fn producer_config(&self) -> ClientConfig {
        let mut config = self.config.clone();
        // Each line waits for its report.
        config.remove("delivery.report.only.error");
        let has = |keys: &[&str]| keys.iter().any(|key| self.config.get(key).is_some());
        if !has(&["message.timeout.ms", "delivery.timeout.ms"]) {
            config.set("message.timeout.ms", self.timeout.as_millis().to_string());
        }
        // librdkafka refuses idempotence with fewer acknowledgements than all.
        if has(&["acks", "request.required.acks"]) && !has(&["enable.idempotence"]) {
            config.set("enable.idempotence", "false");
        }
        // The brokers decide what is too large. They drop the connection at 100 MiB by default.
        if !has(&["message.max.bytes"]) {
            config.set("message.max.bytes", "100000000");
        }
        with_defaults(config, &producer_config())
    }
}
