//! HashiCorp Vault's transit engine.

mod builder;
mod server;
mod session;
mod transport;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use base64_simd::STANDARD;
pub use builder::VaultKmsBuilder;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{Error, ErrorKind, Result, Secret, internal::ErrorExt};
use serde::{Deserialize, Serialize};
use session::Session;
use zeroize::Zeroizing;

use crate::{
    KmsRetry,
    common::{address::KeyUrl, fault::Fault, settings::misconfigured},
};

const ALLOWED: &str = "vault.allowed.addresses";

/// Vault's own paths, under which no transit engine can be mounted.
const RESERVED_MOUNTS: &[&str] = &["auth", "cubbyhole", "identity", "sys"];

/// The KMS type `hcvault`. A key id is `https://HOST:8200/MOUNT/keys/NAME`, at an address that
/// the settings allow.
#[derive(Clone)]
pub struct VaultKms {
    /// One for each allowed address.
    sessions: Arc<[Arc<Session>]>,
    retry: KmsRetry,
}

impl VaultKms {
    pub(crate) const TYPE: &str = "hcvault";

    /// Starts from `VAULT_ADDR`, `VAULT_TOKEN` and Vault's other variables.
    pub fn builder() -> VaultKmsBuilder {
        VaultKmsBuilder::default()
    }

    /// The server that holds `key`, and the path of `operation` on it.
    fn locate(&self, key: &KmsKey, operation: &str) -> Result<(Arc<Session>, String)> {
        let malformed =
            || misconfigured("a Vault key id must be https://HOST:PORT/MOUNT/keys/NAME");
        let url = KeyUrl::parse(key.id()).ok_or_else(malformed)?;
        let path = match url.segments.as_slice() {
            [mount @ .., keys, name]
                if keys == "keys"
                    && mount
                        .first()
                        .is_some_and(|top| !RESERVED_MOUNTS.contains(&top.as_str())) =>
            {
                format!("{}/{operation}/{name}", mount.join("/"))
            }
            _ => return Err(malformed()),
        };
        match self.sessions.iter().find(|session| session.server.origin == url.origin) {
            Some(session) => Ok((Arc::clone(session), path)),
            None => Err(misconfigured(format!(
                "the key id names {}, which is not in `{ALLOWED}` (by default `VAULT_ADDR`)",
                url.origin
            ))),
        }
    }

    async fn call(
        &self,
        call: &'static str,
        (session, path): (Arc<Session>, String),
        request: Text,
    ) -> Result<Text> {
        let request = Arc::new((path, request));
        let attempt = move || {
            let (session, request) = (Arc::clone(&session), Arc::clone(&request));
            async move { Ok(session.post::<Reply>(&request.0, &request.1).await?.data) }
        };
        self.retry.run(call, attempt).await
    }
}

#[async_trait]
impl Kms for VaultKms {
    fn kms_type(&self) -> &str {
        Self::TYPE
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        const CALL: &str = "Vault cannot wrap the key";
        let plaintext = Some(STANDARD.encode_to_string(dek.expose()));
        let request = Text { plaintext, ciphertext: None };
        let reply = self.call(CALL, self.locate(key, "encrypt")?, request).await?;
        (reply.ciphertext.clone().map(String::into_bytes))
            .ok_or_else(|| Fault::bad_reply().error.context(CALL))
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        const CALL: &str = "Vault cannot unwrap the key";
        let ciphertext = String::from_utf8(wrapped.to_vec())
            .map_err(|_| Error::new(ErrorKind::Kms, "Vault did not wrap it").context(CALL))?;
        let request = Text { plaintext: None, ciphertext: Some(ciphertext) };
        let reply = self.call(CALL, self.locate(key, "decrypt")?, request).await?;
        (reply.plaintext.as_ref().and_then(|text| STANDARD.decode_to_vec(text).ok()))
            .map(Secret::from)
            .ok_or_else(|| Fault::bad_reply().error.context(CALL))
    }
}

impl fmt::Debug for VaultKms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let addresses: Vec<_> =
            self.sessions.iter().map(|session| &session.server.origin).collect();
        (f.debug_struct("VaultKms").field("addresses", &addresses))
            .field("retry", &self.retry)
            .finish_non_exhaustive()
    }
}

#[derive(Deserialize)]
struct Reply {
    data: Text,
}

/// What goes to the transit engine, and what comes back.
#[derive(Serialize, Deserialize)]
struct Text {
    #[serde(skip_serializing_if = "Option::is_none")]
    plaintext: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ciphertext: Option<String>,
}

impl Drop for Text {
    fn drop(&mut self) {
        drop(self.plaintext.take().map(Zeroizing::new));
    }
}
