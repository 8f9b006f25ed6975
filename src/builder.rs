//! Wires a client from settings and parts.

use std::{fmt, sync::Arc, time::Duration};

use kafka_contracts_rules_encryption::Stores;
use kafka_contracts_serdes::{
    internal::{ContractsExt, Parts, PropertiesExt},
    rules::{Action, DeadLetterSink, Executor},
};

use crate::{
    Contracts, Lifecycle, Limits, Properties, Result, TagReach, key_stores,
    kms::{KeyStore, Keyring, Kms, PersonKeyStore},
    property_check,
    registry::Registry,
    service_levels::ServiceLevelMonitor,
};

/// Builds a [`Contracts`] client. Of two settings for one thing, the later counts.
#[must_use]
pub struct Builder {
    parts: Parts,
    registry: Option<Arc<dyn Registry>>,
    stores: Stores,
    providers: Vec<Arc<dyn Kms>>,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self {
            parts: Parts::default(),
            registry: None,
            stores: Stores::default(),
            providers: Vec::new(),
        }
    }

    /// Sets one setting by its Confluent name, such as `schema.registry.url`.
    pub fn property(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.parts.properties.set(key, value);
        self
    }

    /// Adds settings by their Confluent names. Kafka's own may be among them.
    pub fn properties(mut self, properties: &Properties) -> Self {
        self.parts.properties.extend(properties);
        self
    }

    /// Names this program and its release in dead letters, logs and a metric: `application.name`
    /// and `application.version`.
    pub fn application(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.property("application.name", name).property("application.version", version)
    }

    /// Takes contracts from `registry`, instead of from `schema.registry.url`.
    pub fn registry(mut self, registry: impl Registry) -> Self {
        self.registry = Some(Arc::new(registry));
        self
    }

    /// Also reads the records of a registry with another framing, such as Glue beside Confluent.
    pub fn also_read_from(mut self, registry: impl Registry) -> Self {
        self.parts.registries.push(Arc::new(registry));
        self
    }

    /// Keeps wrapped keys in `store`, instead of in the registry.
    pub fn key_store(mut self, store: impl KeyStore) -> Self {
        self.stores.keys = Some(Arc::new(store));
        self
    }

    /// Keeps the keys of persons in `store`, instead of where the settings say.
    pub fn person_key_store(mut self, store: impl PersonKeyStore) -> Self {
        self.stores.persons = Some(Arc::new(store));
        self
    }

    /// Wraps keys of this provider's type with it, instead of with one made from the settings.
    pub fn kms(mut self, kms: impl Kms) -> Self {
        self.providers.push(Arc::new(kms));
        self
    }

    /// Adds a rule type, or replaces a built-in one.
    pub fn executor(mut self, executor: impl Executor) -> Self {
        self.parts.executors.push(Arc::new(executor));
        self
    }

    /// Adds an action that rules can name.
    pub fn action(mut self, action: impl Action) -> Self {
        self.parts.actions.push(Arc::new(action));
        self
    }

    /// Sets where the `DLQ` action sends its letters.
    pub fn dead_letter_sink(mut self, sink: impl DeadLetterSink) -> Self {
        self.parts.sink = Some(Arc::new(sink));
        self
    }

    /// Measures the service levels that contracts declare, on every record written or read.
    pub fn service_levels(mut self, monitor: ServiceLevelMonitor) -> Self {
        self.parts.monitor = Some(Arc::new(monitor));
        self
    }

    /// Sets the bounds on records, schemas and expressions: `limits.*`.
    pub fn limits(self, limits: Limits) -> Self {
        self.property("limits.record.bytes", limits.record_bytes.to_string())
            .property("limits.record.values", limits.record_values.to_string())
            .property("limits.depth", limits.depth.to_string())
            .property("limits.schema.bytes", limits.schema_bytes.to_string())
            .property("limits.reference.depth", limits.reference_depth.to_string())
            .property("limits.expression.cost", limits.expression_cost.to_string())
    }

    /// Sets how often the latest version is asked for again: `latest.cache.ttl.sec`, 60 s.
    pub fn refresh_interval(self, interval: Duration) -> Self {
        self.property("latest.cache.ttl.sec", interval.as_secs_f64().to_string())
    }

    /// Sets which values a tag covers: `tags.reach`, everywhere.
    pub fn tag_reach(self, reach: TagReach) -> Self {
        self.property("tags.reach", if reach == TagReach::Java { "java" } else { "everywhere" })
    }

    /// Allows writes under a contract that is in this state: `lifecycle.allow`.
    pub fn allow_lifecycle(self, state: Lifecycle) -> Self {
        let allowed = self.parts.properties.get("lifecycle.allow").filter(|it| !it.is_empty());
        let all: Vec<_> = allowed.into_iter().chain([state.as_str()]).collect();
        let all = all.join(",");
        self.property("lifecycle.allow", all)
    }

    /// Checks the settings and makes the client. It sends nothing.
    pub fn build(mut self) -> Result<Contracts> {
        let keyring = self.wire(true)?;
        let mut executors = keyring.executors();
        #[cfg(feature = "cel")]
        executors.extend([
            Arc::new(kafka_contracts_rules_cel::CelExecutor::new()) as Arc<dyn Executor>,
            Arc::new(kafka_contracts_rules_cel::CelFieldExecutor::new()),
        ]);
        #[cfg(feature = "jsonata")]
        executors.push(Arc::new(kafka_contracts_rules_migration::JsonataExecutor::new()));
        executors.append(&mut self.parts.executors);
        Contracts::assemble(Parts { executors, ..self.parts })
    }

    /// Checks the settings, and makes only what manages keys. With a key store, that needs no registry.
    pub fn build_keyring(mut self) -> Result<Keyring> {
        let has = |name| self.parts.properties.get(name).is_some();
        let has_store = self.stores.keys.is_some() || has(key_stores::KEYS);
        let needs_registry =
            !has_store || self.registry.is_some() || has("schema.registry.url") || has("url");
        self.wire(needs_registry)
    }

    /// Puts the registry first among the parts, and makes the keyring.
    fn wire(&mut self, needs_registry: bool) -> Result<Keyring> {
        let Parts { properties, registries, .. } = &mut self.parts;
        property_check::check(properties)?;
        if needs_registry {
            registries
                .insert(0, self.registry.take().map_or_else(|| http_registry(properties), Ok)?);
        }
        let mut stores = key_stores::complete(std::mem::take(&mut self.stores), properties)?;
        stores.registry = registries.iter().find_map(|it| it.key_store());
        let mut providers =
            kafka_contracts_kms_providers::from_properties(&kms_settings(properties))?;
        providers.append(&mut self.providers);
        Keyring::with_stores(stores, providers, properties)
    }
}

#[cfg(feature = "http")]
fn http_registry(properties: &Properties) -> Result<Arc<dyn Registry>> {
    Ok(Arc::new(crate::registry::HttpRegistry::from_properties(properties)?))
}

#[cfg(not(feature = "http"))]
fn http_registry(_: &Properties) -> Result<Arc<dyn Registry>> {
    let message = "no registry is given, and `schema.registry.url` needs the `http` feature";
    Err(crate::Error::new(crate::ErrorKind::Config, message))
}

/// All encryption rules share one set of providers, so a setting counts under any executor's name.
fn kms_settings(properties: &Properties) -> Properties {
    let scoped = properties.iter().filter_map(|(key, value)| {
        let (scope, key) = key.strip_prefix("rule.executors.")?.split_once(".param.")?;
        (!matches!(scope, "_default_" | "_ENCRYPT_")).then_some((key, value))
    });
    let mut settings = properties.for_executor("_ENCRYPT_", "ENCRYPT");
    settings.extend(scoped);
    settings
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("properties", &self.parts.properties)
            .finish_non_exhaustive()
    }
}
