//! Kafka serializers that enforce data contracts, wire-compatible with Confluent's clients.
//!
//! A [`Serializer`] fetches a topic's contract from the registry. It validates each record,
//! transforms it and encrypts its tagged fields. A [`Deserializer`] decrypts records and migrates
//! them between versions. Avro, Protobuf and JSON Schema all go through the same calls.
//!
//! ```no_run
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Order { id: i64, card_number: String }
//!
//! # async fn run() -> kafka_contracts::Result<()> {
//! let contracts = kafka_contracts::connect("http://localhost:8081")?;
//! let order = Order { id: 7, card_number: "4111111111111111".into() };
//! let record = contracts.serializer("orders").serialize(&order).await?;
//! let back: Option<Order> = contracts.deserializer("orders").deserialize(&record).await?;
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | give settings, a KMS or a registry of your own | [`builder`] |
//! | write and read `prost` messages, JSON text or untyped values | [`Protobuf`], [`PlainJson`], [`Value`] |
//! | pin a consumer to a version | [`Selection`] |
//! | test without a server | [`registry::EmbeddedRegistry`], [`kms::LocalKms`] |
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
    service_levels_page: "../docs/service-levels.md",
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
