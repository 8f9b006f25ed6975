//! Kafka serializers that enforce data contracts, wire-compatible with Confluent's clients.
//!
//! A [`Contract`] is a schema with rules, which a registry keeps for a topic. A [`Serializer`]
//! fetches it, validates each record, transforms it and encrypts its tagged fields. A
//! [`Deserializer`] decrypts records and migrates them between versions. Avro, Protobuf and JSON
//! Schema all go through the same calls.
//!
//! This page is a tour by task. The repository's `docs` folder has a tutorial, how-to guides and
//! the reference for rules and settings.
//!
//! # Write and read records
//!
//! Make one [`Contracts`] client for the process, with [`connect`] or [`builder()`], and keep a
//! serializer or a deserializer for each topic. Each call here has a `_blocking` twin.
//!
//! ```no_run
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Order { id: i64, card_number: String }
//!
//! # async fn run() -> kafka_contracts::Result<()> {
//! let contracts = kafka_contracts::connect("http://localhost:8081")?;
//! let (serializer, deserializer) = (contracts.serializer("orders"), contracts.deserializer("orders"));
//! serializer.warm_up_for::<Order>().await?; // fails now if the type does not match the contract
//!
//! let order = Order { id: 7, card_number: "4111111111111111".into() };
//! let record = serializer.serialize(&order).await?;
//! let back: Option<Order> = deserializer.deserialize(&record).await?; // `None` is a tombstone
//! # Ok(()) }
//! ```
//!
//! Besides `serde` types, they take `prost` messages as [`Protobuf`], JSON text as [`PlainJson`],
//! and untyped data as [`Value`].
//!
//! # Send them through Kafka
//!
//! [`Serialized::bytes`] is the payload for any Kafka client. With the feature `kafka`,
//! `kafka::Producer` and `kafka::Consumer` wrap `rdkafka`'s clients, wait out outages, and commit
//! an offset only once its record is handled.
//!
//! # Test a rule and an encrypted field
//!
//! [`registry::EmbeddedRegistry`] and [`kms::LocalKms`] run the real rules with no server.
//!
//! ```
//! use kafka_contracts::{Contract, ErrorKind, Format, PlainJson, Rule, RuleMode};
//! use kafka_contracts::{kms::LocalKms, registry::EmbeddedRegistry};
//!
//! let schema = r#"{"type": "record", "name": "Order", "fields": [
//!     {"name": "id", "type": "long"},
//!     {"name": "card", "type": "string", "confluent:tags": ["PCI"]}]}"#;
//! let positive = Rule::condition("positive", "CEL", RuleMode::Write).with_expr("message.id > 0");
//! let encrypt = Rule::transform("encryptCard", "ENCRYPT", RuleMode::WriteRead)
//!     .with_tag("PCI")
//!     .with_param("encrypt.kek.name", "orders")
//!     .with_param("encrypt.kms.type", "local-kms")
//!     .with_param("encrypt.kms.key.id", "test");
//! let registry = EmbeddedRegistry::new();
//! let contract = Contract::new(Format::Avro, schema).with_rule(positive).with_rule(encrypt);
//! registry.add("orders-value", contract)?;
//! let contracts = kafka_contracts::builder().registry(registry).kms(LocalKms::new("secret")).build()?;
//! let orders = contracts.serializer("orders");
//!
//! let record = orders.serialize_blocking(&PlainJson(r#"{"id": 7, "card": "4111-1111"}"#))?;
//! assert!(!String::from_utf8_lossy(record.bytes().unwrap()).contains("4111-1111"));
//!
//! let error = orders.serialize_blocking(&PlainJson(r#"{"id": 0, "card": ""}"#)).unwrap_err();
//! assert_eq!((error.kind(), error.rule()), (ErrorKind::Violation, Some("positive")));
//! # Ok::<(), kafka_contracts::Error>(())
//! ```
//!
//! # Handle a failure
//!
//! There is one [`Error`]. If it [is retriable](Error::is_retriable), a service was out of reach, so
//! try the same record again. Otherwise its [`ErrorKind`] says what is at fault. A rule with the
//! action `DLQ` first sends the record to the [sink](Builder::dead_letter_sink), and
//! [`Error::dead_letter`] says whether it was stored.
//!
//! # Stay on one version while the schema changes
//!
//! A deserializer with a [`Selection`] reads older and newer records as that version, through the
//! contract's migration rules.
//!
//! ```
//! # use kafka_contracts::{Contracts, Deserializer, Selection};
//! # fn pin(contracts: &Contracts) -> Deserializer {
//! contracts.deserializer("orders").with_selection(Selection::group("application.major.version", "1"))
//! # }
//! ```
//!
//! # Go further
//!
//! | To | Use |
//! | --- | --- |
//! | give settings by Confluent's names | [`Properties`], [`Builder::properties`] |
//! | log in to a registry, or use one of your own | [`registry`] |
//! | wrap keys with AWS, GCP, Azure or Vault | [`kms`], and a `kms-*` feature |
//! | rotate keys, or erase a person | [`kms::Keyring`] |
//! | see who wrote a record, and which fields are erased | [`Deserializer::read`], [`Received`] |
//! | read dead letters | [`dlq::DeadLetter`], [`Contracts::letter_reader`] |
//! | lint, compare and publish contract files, or generate types | the features `authoring` and `generate` |
//! | use AWS Glue or Iglu | the features `glue` and `catalogs` |
//! | measure freshness, volume and null rates | [`service_levels`] |
//! | add a rule type or an action | [`rules`] |

mod builder;
mod key_stores;
mod property_check;
#[cfg(feature = "typed")]
pub mod typed;

pub use builder::Builder;
#[cfg(feature = "authoring")]
#[doc(inline)]
pub use kafka_contracts_authoring as authoring;
#[cfg(feature = "catalogs")]
#[doc(inline)]
pub use kafka_contracts_catalogs as catalogs;
#[cfg(feature = "kafka")]
#[doc(inline)]
pub use kafka_contracts_kafka as kafka;
pub use kafka_contracts_serdes::{
    Contract, ContractVersion, Contracts, Decode, Deserializer, Direction, EnableAt, Encode, Error,
    ErrorKind, Format, FromProtobuf, Guid, Header, IdLocation, Incoming, Lifecycle, Limits,
    Metadata, Outgoing, Phase, PlainJson, Properties, Protobuf, Received, RecordPart, Reference,
    Result, Rule, RuleKind, RuleMode, RuleSet, SchemaId, Selection, Serialized, Serializer,
    Subject, SubjectStrategy, TagReach, Value, Version, Written, async_trait,
};

#[cfg(feature = "protobuf")]
pub use kafka_contracts_serdes::internal::schema::write_builtin_imports;

/// Starts a client with settings or parts of your own.
pub fn builder() -> Builder {
    Builder::new()
}

/// A client of the registry at `urls`, which are separated by commas, with the usual settings.
///
/// Nothing is sent until the first record, or a [warm-up](Serializer::warm_up).
#[cfg(feature = "http")]
pub fn connect(urls: &str) -> Result<Contracts> {
    builder().property("schema.registry.url", urls).build()
}

/// Where the `DLQ` action sends the records that rules refuse.
pub mod dlq {
    pub use kafka_contracts_serdes::rules::{
        DeadLetter, DeadLetterPayload, DeadLetterSink, DeadLetterStatus, MemorySink,
    };
}

/// Encryption keys, and the services that wrap them.
pub mod kms {
    #[cfg(feature = "kms-aws")]
    pub use kafka_contracts_kms_providers::{AwsKms, AwsKmsBuilder};
    #[cfg(feature = "kms-azure")]
    pub use kafka_contracts_kms_providers::{AzureKms, AzureKmsBuilder};
    #[cfg(feature = "kms-gcp")]
    pub use kafka_contracts_kms_providers::{GcpKms, GcpKmsBuilder};
    pub use kafka_contracts_kms_providers::{KmsRetry, LocalKms};
    #[cfg(feature = "kms-vault")]
    pub use kafka_contracts_kms_providers::{VaultKms, VaultKmsBuilder};
    pub use kafka_contracts_rules_encryption::{
        Keyring, Kms, KmsKey, MemoryPersonKeyStore, PersonHash, PersonKey, PersonKeyStore,
    };
    pub use kafka_contracts_serdes::{Algorithm, Dek, DekId, Kek, KeyStore, Secret};
}

/// Where contracts and wrapped keys are kept.
pub mod registry {
    #[cfg(feature = "embedded-registry")]
    pub use kafka_contracts_registry::EmbeddedRegistry;
    pub use kafka_contracts_registry::{
        Compatibility, CompatibilityPolicy, Deletion, RegistryAdmin, RegistryConfig,
    };
    #[cfg(feature = "registry-server")]
    pub use kafka_contracts_registry::{Fault, ReceivedRequest, RegistryServer};
    #[cfg(feature = "http")]
    pub use kafka_contracts_registry::{HttpRegistry, HttpRegistryBuilder, OAuthClient};
    pub use kafka_contracts_serdes::{Deleted, Registry};
}

/// Rule types and actions of your own.
pub mod rules {
    pub use kafka_contracts_serdes::{
        Data, ValueRef,
        rules::{
            Action, CompiledRule, Executor, FieldOutcome, FieldRef, FieldRule, FieldSite,
            FieldType, Halt, MessageRule, Outcome, Output, PayloadRule, Protection, RuleContext,
            RuleEvent,
        },
    };
}

/// Freshness, volume and null rates, measured against what contracts promise.
pub mod service_levels {
    pub use kafka_contracts_serdes::service_levels::{Measurement, Objective, ServiceLevelMonitor};
}

/// Compiles the code in the manual as documentation tests.
macro_rules! doc_pages {
    ($($(#[$needs:meta])* $name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        $(#[$needs])*
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

doc_pages! {
    #[cfg(feature = "http")]
    readme: "../README.md",
    cel: "../docs/cel.md",
    #[cfg(feature = "authoring")]
    contracts_as_code: "../docs/contracts-as-code.md",
    observability: "../docs/observability.md",
    #[cfg(feature = "kafka")]
    how_to: "../docs/how-to.md",
    formats: "../docs/formats.md",
    #[cfg(all(feature = "generate", feature = "typed"))]
    generated_types: "../docs/generated-types.md",
    configuration: "../docs/configuration.md",
    contracts: "../docs/contracts.md",
    encryption: "../docs/encryption.md",
    #[cfg(feature = "cel")]
    erasure: "../docs/erasure.md",
    #[cfg(all(feature = "cel", feature = "kafka"))]
    kafka_page: "../docs/kafka.md",
    #[cfg(feature = "jsonata")]
    migrations: "../docs/migrations.md",
    #[cfg(feature = "glue")]
    other_registries: "../docs/other-registries.md",
    #[cfg(all(feature = "http", feature = "registry-server"))]
    development_registry: "../docs/development-registry.md",
    #[cfg(feature = "http")]
    registries: "../docs/registries.md",
    rules_page: "../docs/rules.md",
}
