//! The client's transport, for the JSON APIs of other services.

use std::{sync::Arc, time::Duration};

use kafka_contracts_serdes::Result;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{HttpRegistryBuilder, call::Call, transport::Transport};

/// Finds the explanation in a service's error body, and the wait that it asks for.
pub type ReadRefusal = fn(&Value) -> (Option<String>, Option<Duration>);

/// A JSON API, reached with the registry client's retries, limits and care for secrets.
#[derive(Clone)]
pub struct JsonService(Arc<Transport>);

impl JsonService {
    /// The service at the URL of `settings`.
    pub fn new(settings: HttpRegistryBuilder, read_refusal: ReadRefusal) -> Result<Self> {
        let json = "application/json";
        let settings = settings.header("accept", json).header("content-type", json);
        let mut transport = settings.transport()?;
        let confluent = transport.headers.keys().filter(|name| name.as_str().starts_with("conflu"));
        for name in confluent.cloned().collect::<Vec<_>>() {
            transport.headers.remove(name);
        }
        transport.secrets.retain(|secret| secret != json);
        transport.read_refusal = Some(read_refusal);
        Ok(Self(Arc::new(transport)))
    }

    /// Makes one call, which must be safe to repeat. Each part of `path` is one segment.
    pub async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<T> {
        let call = Call::new("catalog", method, path)?;
        let call = query.iter().fold(call, |call, (name, value)| call.query(name, value));
        self.0.send(body.into_iter().try_fold(call, Call::body)?).await
    }
}
