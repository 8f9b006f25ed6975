//! The settings of [`GcpKms`].

use std::{fmt, sync::Arc};

use google_cloud_auth::credentials::service_account;
use google_cloud_kms_v1::client::KeyManagementService;
use kafka_contracts_serdes::{Error, ErrorKind, Properties, Result, internal::PropertiesExt};
use zeroize::Zeroizing;

use super::GcpKms;
use crate::{
    KmsRetry,
    common::{
        client_cache,
        settings::{endpoint, misconfigured, required, setting},
    },
};

/// Builds a [`GcpKms`]. Without a service account it uses Application Default Credentials.
#[derive(Clone, Default)]
#[must_use]
pub struct GcpKmsBuilder {
    properties: Properties,
    client: Option<KeyManagementService>,
    retry: Option<KmsRetry>,
}

impl GcpKmsBuilder {
    /// Takes settings by their property names, and ignores those of other services.
    pub fn properties(mut self, properties: &Properties) -> Self {
        self.properties.extend(properties);
        self
    }

    /// A service account's key: `client.email`, `private.key.id`, and `private.key` in PEM.
    pub fn service_account(
        mut self,
        email: impl Into<String>,
        private_key_id: impl Into<String>,
        private_key: impl Into<String>,
    ) -> Self {
        (self.properties.set("client.email", email))
            .set("private.key.id", private_key_id)
            .set("private.key", private_key);
        self
    }

    /// The service's address, such as a regional or private one: `gcp.endpoint`.
    pub fn endpoint(mut self, url: impl Into<String>) -> Self {
        self.properties.set("gcp.endpoint", url);
        self
    }

    /// Uses this client in place of the settings above. Retries follow [`retry`](Self::retry).
    pub fn client(mut self, client: KeyManagementService) -> Self {
        self.client = Some(client);
        self
    }

    /// Timeouts and retries, in place of the `kms.*` settings.
    pub fn retry(mut self, retry: KmsRetry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Checks the settings. Credentials are loaded when a key is first used.
    pub fn build(self) -> Result<GcpKms> {
        let connection = match self.client {
            Some(client) => Connection::Given(client),
            None => Connection::Configured {
                account: ServiceAccount::from_properties(&self.properties)?,
                endpoint: endpoint(&self.properties, "gcp.endpoint")?,
            },
        };
        let retry = self.retry.map_or_else(|| KmsRetry::from_properties(&self.properties), Ok)?;
        Ok(GcpKms { connection: Arc::new(connection), client: client_cache(), retry })
    }
}

impl fmt::Debug for GcpKmsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GcpKmsBuilder")
            .field("properties", &self.properties)
            .finish_non_exhaustive()
    }
}

pub enum Connection {
    Given(KeyManagementService),
    Configured { account: Option<ServiceAccount>, endpoint: Option<String> },
}

impl Connection {
    pub async fn client(&self) -> Result<KeyManagementService> {
        let (account, endpoint) = match self {
            Self::Given(client) => return Ok(client.clone()),
            Self::Configured { account, endpoint } => (account, endpoint),
        };
        let mut builder = KeyManagementService::builder();
        if let Some(account) = account {
            // The SDK signs its own tokens, so it needs neither a project nor a token URI.
            let key = serde_json::json!({
                "client_email": account.email,
                "private_key_id": account.key_id,
                "private_key": *account.key,
                "project_id": "",
            });
            let credentials = service_account::Builder::new(key).build();
            let invalid = |_| misconfigured("the GCP service account's key is invalid");
            builder = builder.with_credentials(credentials.map_err(invalid)?);
        }
        if let Some(endpoint) = endpoint {
            builder = builder.with_endpoint(endpoint);
        }
        builder.build().await.map_err(|error| {
            if error.is_default_credentials() {
                Error::new(ErrorKind::Denied, "GCP's Application Default Credentials are unusable")
            } else {
                misconfigured(
                    "the GCP client cannot start: check `gcp.endpoint` and the system's CAs",
                )
            }
        })
    }
}

pub struct ServiceAccount {
    email: String,
    key_id: String,
    key: Zeroizing<String>,
}

impl ServiceAccount {
    /// `client.id` plays no part: it is Kafka's and Azure's setting too.
    fn from_properties(properties: &Properties) -> Result<Option<Self>> {
        let names = ["client.email", "private.key.id", "private.key"];
        if names.iter().all(|name| setting(properties, name).is_none()) {
            return Ok(None);
        }
        if setting(properties, "account.type").is_some_and(|kind| kind != "service_account") {
            return Err(Properties::bad_value("account.type", "service_account"));
        }
        let [email, key_id, key] =
            names.map(|name| required(setting(properties, name), name, "GCP"));
        // A key copied from its JSON file still has escaped line ends.
        let key = Zeroizing::new(Zeroizing::new(key?).replace("\\n", "\n"));
        Ok(Some(Self { email: email?, key_id: key_id?, key }))
    }
}
