//! The REST calls behind each trait.

mod admin;
mod contracts;
mod keys;

use kafka_contracts_serdes::{ErrorKind, Result};
use serde::de::DeserializeOwned;

use super::{HttpRegistry, call::Call};

/// `None` for what the registry does not have.
fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl HttpRegistry {
    async fn sorted<T: DeserializeOwned + Ord + Send + 'static>(
        &self,
        call: Call,
    ) -> Result<Vec<T>> {
        let mut list: Vec<T> = self.transport.send(call).await?;
        list.sort();
        Ok(list)
    }
}
