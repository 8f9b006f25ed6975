//! The HTTP client against scripted servers on loopback. No test has a runtime of its own.

mod authentication;
mod calls;
mod outages;
mod scripted;
mod settings;
mod tls;

use std::time::Duration;

use kafka_contracts_registry::{HttpRegistry, HttpRegistryBuilder};
use kafka_contracts_serdes::{
    ContractVersion, Properties, Registry, Result, SchemaId, internal::support::runtime::block_on,
};

/// A client that hardly waits between attempts.
fn quick(urls: &str) -> HttpRegistryBuilder {
    HttpRegistry::builder().url(urls).retry_wait(Duration::from_millis(1), Duration::from_millis(4))
}

fn configured(urls: &str, settings: &[(&str, &str)]) -> Result<HttpRegistry> {
    quick(urls).properties(&Properties::from_iter(settings.iter().copied())).build()
}

fn fetch(registry: &HttpRegistry) -> Result<ContractVersion> {
    block_on(registry.by_id(&SchemaId::Number(1), None))
}
