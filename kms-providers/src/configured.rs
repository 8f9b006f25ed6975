//! Every compiled-in provider, set up from properties when a key first needs it.

use std::sync::Arc;

use async_trait::async_trait;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{Properties, Result, Secret, internal::support::PerProcess};

use crate::{KmsRetry, LocalKms};

/// The settings of all five providers, whichever are compiled in.
pub const PROPERTY_NAMES: &[&str] = &[
    // All that call a service
    "kms.timeout.ms",
    "kms.deadline.ms",
    "kms.max.retries",
    "kms.retries.wait.ms",
    // Local
    "secret",
    // AWS
    "access.key.id",
    "secret.access.key",
    "profile",
    "role.arn",
    "role.session.name",
    "role.external.id",
    "aws.region",
    "aws.endpoint",
    // GCP and Azure
    "client.id",
    // GCP
    "account.type",
    "client.email",
    "private.key.id",
    "private.key",
    "token.uri",
    "gcp.endpoint",
    // Azure
    "tenant.id",
    "client.secret",
    "encrypt.azure.key.version.save",
    "azure.allowed.addresses",
    "azure.managed.identity.client.id",
    // Vault
    "token.id",
    "namespace",
    "approle.role.id",
    "approle.secret.id",
    "vault.approle.mount",
    "vault.kubernetes.role",
    "vault.kubernetes.mount",
    "vault.kubernetes.token.file",
    "vault.allowed.addresses",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.truststore.location",
];

/// One provider for each compiled-in KMS type, from settings already scoped to the executor.
///
/// A provider reads its settings, files and environment variables when a key of its type is first
/// used, so those of a service that no contract names can be missing.
pub fn from_properties(properties: &Properties) -> Result<Vec<Arc<dyn Kms>>> {
    let properties: Properties =
        properties.iter().filter(|(name, _)| PROPERTY_NAMES.contains(name)).collect();
    KmsRetry::from_properties(&properties)?;
    Ok(vec![
        deferred(LocalKms::TYPE, &properties, LocalKms::from_properties),
        #[cfg(feature = "aws")]
        deferred(crate::AwsKms::TYPE, &properties, |properties| {
            crate::AwsKms::builder().properties(properties).build()
        }),
        #[cfg(feature = "azure")]
        deferred(crate::AzureKms::TYPE, &properties, |properties| {
            crate::AzureKms::builder().properties(properties).build()
        }),
        #[cfg(feature = "gcp")]
        deferred(crate::GcpKms::TYPE, &properties, |properties| {
            crate::GcpKms::builder().properties(properties).build()
        }),
        #[cfg(feature = "vault")]
        deferred(crate::VaultKms::TYPE, &properties, |properties| {
            crate::VaultKms::builder().properties(properties).build()
        }),
    ])
}

fn deferred<K: Kms>(
    kms_type: &'static str,
    properties: &Properties,
    build: fn(&Properties) -> Result<K>,
) -> Arc<dyn Kms> {
    Arc::new(Deferred {
        kms_type,
        properties: properties.clone(),
        build,
        built: PerProcess::default(),
    })
}

struct Deferred<K> {
    kms_type: &'static str,
    properties: Properties,
    build: fn(&Properties) -> Result<K>,
    built: PerProcess<K>,
}

impl<K> Deferred<K> {
    /// A failure is not kept: a certificate file may yet appear.
    fn provider(&self) -> Result<Arc<K>> {
        self.built.get_or_make(|| (self.build)(&self.properties))
    }
}

#[async_trait]
impl<K: Kms> Kms for Deferred<K> {
    fn kms_type(&self) -> &str {
        self.kms_type
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        self.provider()?.wrap(key, dek).await
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        self.provider()?.unwrap(key, wrapped).await
    }
}
