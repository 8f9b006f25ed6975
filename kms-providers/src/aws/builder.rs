//! The settings of [`AwsKms`].

use std::{fmt, sync::Arc};

use aws_sdk_kms::Client;
use kafka_contracts_serdes::{Properties, Result};

use super::{AwsKms, connection::Connection};
use crate::{
    KmsRetry,
    aws_account::{self, Account},
    common::client_cache,
};

/// Builds an [`AwsKms`]. An access key wins over a profile, and that over the default chain.
#[derive(Clone, Default)]
#[must_use]
pub struct AwsKmsBuilder {
    properties: Properties,
    client: Option<Client>,
    retry: Option<KmsRetry>,
}

impl AwsKmsBuilder {
    /// Takes settings by their property names, and ignores those of other services.
    pub fn properties(mut self, properties: &Properties) -> Self {
        self.properties.extend(properties);
        self
    }

    /// Static credentials: `access.key.id` and `secret.access.key`.
    pub fn access_key(mut self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        self.properties.set("access.key.id", id).set("secret.access.key", secret);
        self
    }

    /// The credentials of a profile in the shared AWS files: `profile`.
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.properties.set("profile", name);
        self
    }

    /// A role to assume with those credentials: `role.arn`.
    pub fn role(mut self, arn: impl Into<String>) -> Self {
        self.properties.set("role.arn", arn);
        self
    }

    /// The name of the role's session: `role.session.name`.
    pub fn role_session_name(mut self, name: impl Into<String>) -> Self {
        self.properties.set("role.session.name", name);
        self
    }

    /// The external id that the role's trust policy asks for: `role.external.id`.
    pub fn role_external_id(mut self, id: impl Into<String>) -> Self {
        self.properties.set("role.external.id", id);
        self
    }

    /// The region of key ids that are not ARNs: `aws.region`.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.properties.set("aws.region", region);
        self
    }

    /// One address for both KMS and STS, such as an emulator's: `aws.endpoint`.
    pub fn endpoint(mut self, url: impl Into<String>) -> Self {
        self.properties.set("aws.endpoint", url);
        self
    }

    /// Uses this client's credentials, endpoint and transport, in place of the settings above.
    /// The region still comes from each key's ARN, and retries from [`retry`](Self::retry).
    pub fn client(mut self, client: Client) -> Self {
        self.client = Some(client);
        self
    }

    /// Timeouts and retries, in place of the `kms.*` settings.
    pub fn retry(mut self, retry: KmsRetry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Checks the settings. Credentials are loaded when a key is first used.
    pub fn build(self) -> Result<AwsKms> {
        let of_client = self.client.as_ref().and_then(|client| client.config().region());
        let region = aws_account::region(&self.properties, of_client);
        let connection = match self.client {
            Some(client) => Connection::Given(client),
            None => Connection::Configured(Account::from_properties(&self.properties)?),
        };
        let retry = self.retry.map_or_else(|| KmsRetry::from_properties(&self.properties), Ok)?;
        Ok(AwsKms { connection: Arc::new(connection), region, clients: client_cache(), retry })
    }
}

impl fmt::Debug for AwsKmsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwsKmsBuilder")
            .field("properties", &self.properties)
            .finish_non_exhaustive()
    }
}
