//! AWS Key Management Service.

mod builder;
mod connection;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use aws_sdk_kms::{Client, primitives::Blob};
pub use builder::AwsKmsBuilder;
use connection::{Connection, classify};
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{Result, Secret, internal::support::Loader};

use crate::{
    KmsRetry,
    aws_account::{is_region, unlogged},
    common::{fault::Fault, settings::misconfigured},
};

/// The KMS type `aws-kms`. A key id is a key's or an alias's ARN, which also gives the region.
#[derive(Clone)]
pub struct AwsKms {
    connection: Arc<Connection>,
    /// For key ids that are not ARNs.
    region: Option<String>,
    clients: Loader<String, Client>,
    retry: KmsRetry,
}

impl AwsKms {
    pub(crate) const TYPE: &str = "aws-kms";

    /// Starts from the SDK's default credential chain.
    pub fn builder() -> AwsKmsBuilder {
        AwsKmsBuilder::default()
    }

    async fn client(&self, key: &KmsKey) -> Result<Client> {
        let region = match key.id().split(':').collect::<Vec<_>>()[..] {
            ["arn", _, "kms", region, _, _] => Some(region),
            [id] if !id.is_empty() => self.region.as_deref(),
            _ => None,
        };
        let region = (region.filter(|region| is_region(region)))
            .ok_or_else(|| {
                misconfigured(
                    "an AWS key id must be arn:aws:kms:REGION:ACCOUNT:key/ID or an alias's ARN; \
                     a bare id or alias needs `aws.region`",
                )
            })?
            .to_owned();
        let connection = Arc::clone(&self.connection);
        let connect = |region| async move { Ok(connection.client(region).await) };
        self.clients.get(region.clone(), || unlogged(connect(region))).await
    }
}

#[async_trait]
impl Kms for AwsKms {
    fn kms_type(&self) -> &str {
        Self::TYPE
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        let request = self.client(key).await?.encrypt().key_id(key.id());
        let dek = dek.clone();
        let attempt = move || {
            let sent = unlogged(request.clone().plaintext(Blob::new(dek.expose())).send());
            async move {
                let reply = sent.await.map_err(classify)?;
                reply.ciphertext_blob.map(Blob::into_inner).ok_or_else(Fault::bad_reply)
            }
        };
        self.retry.run("AWS KMS cannot wrap the key", attempt).await
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        // With a key id, AWS refuses a ciphertext that another key made.
        let request = self.client(key).await?.decrypt().key_id(key.id());
        let request = request.ciphertext_blob(Blob::new(wrapped));
        let attempt = move || {
            let sent = unlogged(request.clone().send());
            async move {
                let reply = sent.await.map_err(classify)?;
                reply.plaintext.map(|dek| dek.into_inner().into()).ok_or_else(Fault::bad_reply)
            }
        };
        self.retry.run("AWS KMS cannot unwrap the key", attempt).await
    }
}

impl fmt::Debug for AwsKms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwsKms").field("retry", &self.retry).finish_non_exhaustive()
    }
}
