//! The settings of [`AzureKms`].

use std::{fmt, sync::Arc};

use azure_core::{credentials::TokenCredential, http::ClientOptions};
use azure_security_keyvault_keys::KeyClient;
use kafka_contracts_serdes::{Properties, Result, internal::PropertiesExt};

use super::{
    AzureKms, SAVE_VERSION,
    connection::{ALLOWED, Connection},
};
use crate::{
    KmsRetry,
    common::{client_cache, settings::append},
};

/// Builds an [`AzureKms`].
///
/// Without credentials it takes the first that the environment has of a client secret, a workload
/// identity and a managed identity.
#[derive(Clone, Default)]
#[must_use]
pub struct AzureKmsBuilder {
    properties: Properties,
    credential: Option<Arc<dyn TokenCredential>>,
    options: ClientOptions,
    clients: Vec<Arc<KeyClient>>,
    retry: Option<KmsRetry>,
}

impl AzureKmsBuilder {
    /// Takes settings by their property names, and ignores those of other services.
    pub fn properties(mut self, properties: &Properties) -> Self {
        self.properties.extend(properties);
        self
    }

    /// An application's credentials: `tenant.id`, `client.id` and `client.secret`.
    pub fn client_secret(
        mut self,
        tenant_id: impl Into<String>,
        client_id: impl Into<String>,
        secret: impl Into<String>,
    ) -> Self {
        (self.properties.set("tenant.id", tenant_id))
            .set("client.id", client_id)
            .set("client.secret", secret);
        self
    }

    /// Any credential of `azure_identity`, in place of a client secret.
    pub fn credential(mut self, credential: Arc<dyn TokenCredential>) -> Self {
        self.credential = Some(credential);
        self
    }

    /// Lets key ids name an address outside Key Vault's domains: `azure.allowed.addresses`.
    pub fn allow_address(mut self, address: impl AsRef<str>) -> Self {
        append(&mut self.properties, ALLOWED, address.as_ref());
        self
    }

    /// Whether to store the key's version with each wrapped key, so that the key can be rotated:
    /// `encrypt.azure.key.version.save`. The same name in a KEK's `kmsProps` wins.
    pub fn save_key_version(mut self, save: bool) -> Self {
        self.properties.set(SAVE_VERSION, save.to_string());
        self
    }

    /// The SDK's transport and cloud, for the vaults and for signing in. Its retry options are
    /// replaced by [`retry`](Self::retry).
    pub fn client_options(mut self, options: ClientOptions) -> Self {
        self.options = options;
        self
    }

    /// Adds the client of one vault. Keys in vaults without a client are then refused. A client's
    /// own retries run inside each attempt of [`retry`](Self::retry).
    pub fn client(mut self, client: KeyClient) -> Self {
        self.clients.push(Arc::new(client));
        self
    }

    /// Timeouts and retries, in place of the `kms.*` settings.
    pub fn retry(mut self, retry: KmsRetry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Checks the settings. A token is fetched when a key is first used.
    pub fn build(self) -> Result<AzureKms> {
        let connection = if self.clients.is_empty() {
            Connection::from_properties(&self.properties, self.credential, self.options)?
        } else {
            Connection::Given(self.clients)
        };
        Ok(AzureKms {
            connection: Arc::new(connection),
            clients: client_cache(),
            save_key_version: self.properties.flag(SAVE_VERSION)?.unwrap_or(false),
            retry: self.retry.map_or_else(|| KmsRetry::from_properties(&self.properties), Ok)?,
        })
    }
}

impl fmt::Debug for AzureKmsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AzureKmsBuilder")
            .field("properties", &self.properties)
            .finish_non_exhaustive()
    }
}
