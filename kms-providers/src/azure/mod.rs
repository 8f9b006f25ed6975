//! Azure Key Vault and Managed HSM.

mod builder;
mod connection;
mod key;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use azure_core::{error::ErrorKind as SdkErrorKind, http::headers::RETRY_AFTER};
use azure_security_keyvault_keys::{
    KeyClient,
    models::{EncryptionAlgorithm, KeyClientEncryptOptions, KeyOperationParameters},
};
pub use builder::AzureKmsBuilder;
use connection::Connection;
use futures_util::TryStreamExt;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{
    ErrorKind, Properties, Result, Secret,
    internal::{ErrorExt, PropertiesExt, support::Loader},
};
use key::KeyId;

use crate::{
    KmsRetry,
    common::fault::{Fault, causes, describe},
};

const SAVE_VERSION: &str = "encrypt.azure.key.version.save";

/// The KMS type `azure-kms`. A key id is `https://VAULT.vault.azure.net/keys/NAME[/VERSION]`, of
/// an RSA key.
#[derive(Clone)]
pub struct AzureKms {
    connection: Arc<Connection>,
    clients: Loader<String, Arc<KeyClient>>,
    save_key_version: bool,
    retry: KmsRetry,
}

impl AzureKms {
    pub(crate) const TYPE: &str = "azure-kms";

    /// Starts from the identity that the environment gives.
    pub fn builder() -> AzureKmsBuilder {
        AzureKmsBuilder::default()
    }

    async fn client(&self, id: &KeyId) -> Result<Arc<KeyClient>> {
        let (connection, vault) = (Arc::clone(&self.connection), id.vault.clone());
        self.clients.get(vault.clone(), || async move { connection.client(&vault) }).await
    }

    /// An empty `version` is the current one.
    async fn decrypt(
        &self,
        client: &Arc<KeyClient>,
        id: &KeyId,
        version: &str,
        ciphertext: &[u8],
    ) -> Result<Secret> {
        let call =
            (Arc::clone(client), id.name.clone(), version.to_owned(), parameters(ciphertext));
        let attempt = move || {
            let (client, name, version, body) = call.clone();
            async move {
                let reply = client.decrypt(&name, &version, body.try_into()?, None).await?;
                reply.into_model()?.result.map(Secret::from).ok_or_else(Fault::bad_reply)
            }
        };
        self.retry.run("Azure Key Vault cannot unwrap the key", attempt).await
    }

    async fn versions(&self, client: &Arc<KeyClient>, id: &KeyId) -> Result<Vec<String>> {
        let call = (Arc::clone(client), id.name.clone());
        let attempt = move || {
            let (client, name) = call.clone();
            async move {
                let all: Vec<_> =
                    client.list_key_properties_versions(&name, None)?.try_collect().await?;
                Ok(all
                    .iter()
                    .filter_map(|it| Some(key::version_in(it.kid.as_ref()?)?.to_owned()))
                    .collect())
            }
        };
        self.retry.run("Azure Key Vault cannot list the key's versions", attempt).await
    }
}

#[async_trait]
impl Kms for AzureKms {
    fn kms_type(&self) -> &str {
        Self::TYPE
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        let id = KeyId::parse(key.id())?;
        let of_key = Properties::from_iter(key.property(SAVE_VERSION).map(|on| (SAVE_VERSION, on)));
        let save_version = of_key.flag(SAVE_VERSION)?.unwrap_or(self.save_key_version);
        let client = self.client(&id).await?;
        let dek = dek.clone();
        let attempt = move || {
            let (client, id, body) = (Arc::clone(&client), id.clone(), parameters(dek.expose()));
            async move {
                let options = KeyClientEncryptOptions { key_version: id.version, ..<_>::default() };
                let reply = client.encrypt(&id.name, body.try_into()?, Some(options)).await?;
                let reply = reply.into_model()?;
                let ciphertext = reply.result.ok_or_else(Fault::bad_reply)?;
                if !save_version {
                    return Ok(ciphertext);
                }
                // The reply names the version that encrypted, so a rotation cannot come between.
                (reply.kid.and_then(|used| key::with_version(&used, &ciphertext)))
                    .ok_or_else(|| Fault::refused("the reply names no key version to save"))
            }
        };
        self.retry.run("Azure Key Vault cannot wrap the key", attempt).await
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        let id = KeyId::parse(key.id())?;
        let (saved, ciphertext) = key::split_version(wrapped)?;
        let client = self.client(&id).await?;
        if let Some(version) = saved.or(id.version.as_deref()) {
            return self.decrypt(&client, &id, version, ciphertext).await;
        }
        let refusal = match self.decrypt(&client, &id, "", ciphertext).await {
            Err(error) if error.kind() == ErrorKind::Kms && !error.is_retriable() => error,
            answer => return answer,
        };
        // An RSA ciphertext does not say which version made it, and the key may have been rotated.
        let versions =
            self.versions(&client, &id).await.map_err(|error| match error.is_retriable() {
                true => error,
                false => refusal
                    .clone()
                    .remark("trying the key's earlier versions needs the permission `list`"),
            })?;
        for version in versions {
            match self.decrypt(&client, &id, &version, ciphertext).await {
                // A disabled version is denied.
                Err(error) if !error.is_retriable() => {}
                answer => return answer,
            }
        }
        Err(refusal)
    }
}

impl fmt::Debug for AzureKms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("AzureKms").field("save_key_version", &self.save_key_version))
            .field("retry", &self.retry)
            .finish_non_exhaustive()
    }
}

fn parameters(value: &[u8]) -> KeyOperationParameters {
    KeyOperationParameters {
        algorithm: Some(EncryptionAlgorithm::RsaOaep256),
        value: Some(value.to_vec()),
        ..<_>::default()
    }
}

impl From<azure_core::Error> for Fault {
    fn from(error: azure_core::Error) -> Self {
        let kinds = || {
            causes(&error)
                .filter_map(|cause| Some(cause.downcast_ref::<azure_core::Error>()?.kind()))
        };
        let signing_in = kinds().any(|kind| *kind == SdkErrorKind::Credential);
        let fault = kinds().find_map(|kind| match kind {
            SdkErrorKind::HttpResponse { status, error_code, raw_response } => {
                let (status, name) = (u16::from(*status), error_code.as_deref());
                let fault = match status {
                    400 if signing_in => Self::denied(describe(status, name)),
                    _ => Self::of_status(status, name),
                };
                let headers = raw_response.as_ref().map(|reply| reply.headers());
                Some(fault.after(headers.and_then(|all| all.get_optional_str(&RETRY_AFTER))))
            }
            SdkErrorKind::Connection | SdkErrorKind::Io => Some(Self::unreachable(&error)),
            SdkErrorKind::DataConversion => Some(Self::bad_reply()),
            SdkErrorKind::Credential | SdkErrorKind::Other => None,
        });
        match (fault, signing_in) {
            (Some(fault), true) => fault.context("signing in"),
            (Some(fault), false) => fault,
            (None, true) => Self::denied("the credential gave no token"),
            (None, false) => Self::refused("the SDK refused the request or the vault's challenge"),
        }
    }
}
