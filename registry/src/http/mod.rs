//! The client for registries that speak Confluent's REST API.

mod api;
mod auth;
mod builder;
mod call;
mod connection;
mod endpoint;
mod oauth;
mod properties;
mod reply;
mod retry;
mod service;
mod transport;

use std::{fmt, sync::Arc};

use kafka_contracts_serdes::{Properties, Result};

pub use builder::HttpRegistryBuilder;
pub use oauth::OAuthClient;
pub use service::{JsonService, ReadRefusal};
use transport::Transport;

/// A client for Confluent Schema Registry and the registries that share its REST API.
///
/// It is a [`Registry`](kafka_contracts_serdes::Registry), a
/// [`KeyStore`](kafka_contracts_serdes::KeyStore) and a [`RegistryAdmin`](crate::RegistryAdmin).
/// It connects on first use, needs no runtime of the caller's, and caches nothing: the serializers
/// do. Clones share their connections and their access token.
#[derive(Clone)]
pub struct HttpRegistry {
    transport: Arc<Transport>,
    normalize: bool,
    keeps_rules: Option<bool>,
}

impl HttpRegistry {
    /// A client with the default settings for one URL, or for several separated by commas.
    pub fn new(urls: &str) -> Result<Self> {
        Self::builder().url(urls).build()
    }

    /// A client configured by Confluent's property names, such as `schema.registry.url`.
    pub fn from_properties(properties: &Properties) -> Result<Self> {
        Self::builder().properties(properties).build()
    }

    /// A builder for credentials, TLS, proxies, timeouts and retries.
    pub fn builder() -> HttpRegistryBuilder {
        HttpRegistryBuilder::default()
    }
}

impl fmt::Debug for HttpRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let urls: Vec<_> = self.transport.endpoints.iter().map(ToString::to_string).collect();
        f.debug_struct("HttpRegistry").field("urls", &urls).finish_non_exhaustive()
    }
}
