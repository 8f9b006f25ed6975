//! Google Cloud Key Management Service.

mod builder;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use builder::Connection;
pub use builder::GcpKmsBuilder;
use google_cloud_gax::{
    error::{CredentialsError, rpc::Code},
    options::RequestOptionsBuilder,
    retry_policy::NeverRetry,
};
use google_cloud_kms_v1::client::KeyManagementService;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{Result, Secret, internal::support::Loader};

use crate::{
    KmsRetry,
    common::{
        fault::{Fault, causes, describe},
        is_plain_segment,
        settings::misconfigured,
    },
};

/// The KMS type `gcp-kms`. A key id is `projects/P/locations/L/keyRings/R/cryptoKeys/K`.
#[derive(Clone)]
pub struct GcpKms {
    connection: Arc<Connection>,
    client: Loader<String, KeyManagementService>,
    retry: KmsRetry,
}

impl GcpKms {
    pub(crate) const TYPE: &str = "gcp-kms";

    /// Starts from Application Default Credentials.
    pub fn builder() -> GcpKmsBuilder {
        GcpKmsBuilder::default()
    }

    async fn client(&self) -> Result<KeyManagementService> {
        let connection = Arc::clone(&self.connection);
        self.client.get(String::new(), || async move { connection.client().await }).await
    }
}

#[async_trait]
impl Kms for GcpKms {
    fn kms_type(&self) -> &str {
        Self::TYPE
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        crypto_key(key.id())?;
        let request = self.client().await?.encrypt().set_name(key.id());
        let request = request.set_plaintext_crc32c(checksum(dek.expose()));
        let dek = dek.clone();
        let attempt = move || {
            let request = request.clone().set_plaintext(dek.expose().to_vec());
            async move {
                let reply = request.with_retry_policy(NeverRetry).send().await.map_err(classify)?;
                if !reply.verified_plaintext_crc32c {
                    return Err(Fault::bad_reply());
                }
                intact(&reply.ciphertext, reply.ciphertext_crc32c)?;
                Ok(reply.ciphertext.into())
            }
        };
        self.retry.run("GCP KMS cannot wrap the key", attempt).await
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        let name = crypto_key(key.id())?;
        let request = (self.client().await?.decrypt().set_name(name))
            .set_ciphertext(wrapped.to_vec())
            .set_ciphertext_crc32c(checksum(wrapped));
        let attempt = move || {
            let request = request.clone().with_retry_policy(NeverRetry);
            async move {
                let reply = request.send().await.map_err(classify)?;
                let dek = Secret::from(Vec::from(reply.plaintext));
                intact(dek.expose(), reply.plaintext_crc32c)?;
                Ok(dek)
            }
        };
        self.retry.run("GCP KMS cannot unwrap the key", attempt).await
    }
}

impl fmt::Debug for GcpKms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GcpKms").field("retry", &self.retry).finish_non_exhaustive()
    }
}

/// The key's name without a version, which encryption accepts and decryption does not.
fn crypto_key(id: &str) -> Result<String> {
    let parts: Vec<_> = id.split('/').collect();
    match parts[..] {
        ["projects", _, "locations", _, "keyRings", _, "cryptoKeys", _, ref version @ ..]
            if matches!(version, [] | ["cryptoKeyVersions", _])
                && parts.iter().all(|part| is_plain_segment(part)) =>
        {
            Ok(parts[..8].join("/"))
        }
        _ => Err(misconfigured(
            "a GCP key id must be projects/P/locations/L/keyRings/R/cryptoKeys/K",
        )),
    }
}

fn checksum(bytes: &[u8]) -> i64 {
    crc32c::crc32c(bytes).into()
}

/// A wrapped key that was damaged on its way would lose every record under it.
fn intact(bytes: &[u8], claimed: Option<i64>) -> Result<(), Fault> {
    if claimed == Some(checksum(bytes)) {
        Ok(())
    } else {
        Err(Fault::outage("the reply fails its checksum"))
    }
}

fn classify(error: google_cloud_gax::error::Error) -> Fault {
    if let Some(cause) = causes(&error).find_map(|cause| cause.downcast_ref::<CredentialsError>()) {
        return if cause.is_transient() {
            Fault::outage("the source of credentials failed")
        } else {
            Fault::denied("the credentials are invalid")
        };
    }
    let code = error.status().map(|status| status.code).filter(|code| *code != Code::Unknown);
    let name = code.as_ref().map(Code::name);
    let fault = match (error.http_status_code(), code) {
        (Some(status), Some(Code::Aborted)) => Fault::outage(describe(status, name)),
        (Some(status), _) => Fault::of_status(status, name),
        _ if error.is_deserialization() => Fault::bad_reply(),
        _ => Fault::unreachable(&error),
    };
    fault.after(error.http_headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()))
}
