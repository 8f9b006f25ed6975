//! The cluster's id, by which a registry tells its topics from those of other clusters.

use std::time::Duration;

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use rdkafka::{ClientContext, client::Client};

/// `None` stands for a client that is gone.
pub(crate) fn cluster_id<C: ClientContext>(client: Option<&Client<C>>) -> Result<String> {
    client.and_then(|client| client.fetch_cluster_id(Duration::from_secs(5))).ok_or_else(|| {
        Error::new(ErrorKind::Kafka, "the brokers have not told their cluster's id").retriable()
    })
}
