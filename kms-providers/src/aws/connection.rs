//! From settings to an SDK client, and from its errors to faults.

use std::error::Error;

use aws_config::{Region, retry::RetryConfig};
use aws_sdk_kms::{
    Client,
    config::Builder,
    error::{ProvideErrorMetadata, SdkError},
};

use crate::{
    aws_account::{Account, fault},
    common::fault::Fault,
};

pub enum Connection {
    Given(Client),
    Configured(Account),
}

impl Connection {
    pub async fn client(&self, region: String) -> Client {
        let config = match self {
            Self::Given(client) => client.config().to_builder().region(Region::new(region)),
            Self::Configured(account) => Builder::from(&account.config(region).await),
        };
        Client::from_conf(config.retry_config(RetryConfig::disabled()).build())
    }
}

pub fn classify<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E>) -> Fault {
    if let SdkError::ConstructionFailure(_) = error {
        return Fault::refused("the SDK cannot build the request");
    }
    let reply = error.raw_response();
    fault::classify(&error, reply.map(|reply| (reply.status().as_u16(), error.code())))
        .after(reply.and_then(|reply| reply.headers().get("retry-after")))
}
