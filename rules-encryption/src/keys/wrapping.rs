//! Routes a wrap or an unwrap to its KMS, through the KEK's key id and its alternates.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use kafka_contracts_serdes::{
    Error, ErrorKind, Kek, Result, Secret,
    internal::{ErrorExt, support::did_you_mean},
};

use crate::{Kms, KmsKey, config::ALTERNATES};

/// For a provider that has no timeout of its own.
const LONGEST_CALL: Duration = Duration::from_secs(120);
const FEATURES: [(&str, &str); 4] = [
    ("aws-kms", "kms-aws"),
    ("azure-kms", "kms-azure"),
    ("gcp-kms", "kms-gcp"),
    ("hcvault", "kms-vault"),
];

/// The providers by KMS type.
pub struct Providers(BTreeMap<String, Arc<dyn Kms>>);

impl Providers {
    pub fn new(providers: Vec<Arc<dyn Kms>>) -> Self {
        let mut by_type = BTreeMap::new();
        by_type.extend(providers.into_iter().map(|kms| (kms.kms_type().to_owned(), kms)));
        Self(by_type)
    }

    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, kms_type: &str) -> Result<&dyn Kms> {
        self.0.get(kms_type).map(Arc::as_ref).ok_or_else(|| {
            let advice = match FEATURES.iter().find(|(known, _)| *known == kms_type) {
                Some((_, feature)) => format!("build kafka-contracts with the `{feature}` feature"),
                None => {
                    let known = self.types().chain(FEATURES.map(|(known, _)| known));
                    format!("give the client a `Kms` of that type{}", did_you_mean(kms_type, known))
                }
            };
            let message = format!("there is no provider for the KMS type `{kms_type}`: {advice}");
            Error::new(ErrorKind::Config, message)
        })
    }

    pub async fn wrap(&self, kek: &Kek, alternates: &str, dek: &Secret) -> Result<Vec<u8>> {
        let (kms, keys) = (self.get(&kek.kms_type)?, keys_of(kek, alternates));
        first_success(kek, "wrap", &keys, |key| kms.wrap(key, dek)).await
    }

    pub async fn unwrap(&self, kek: &Kek, alternates: &str, wrapped: &[u8]) -> Result<Secret> {
        let (kms, keys) = (self.get(&kek.kms_type)?, keys_of(kek, alternates));
        first_success(kek, "unwrap", &keys, |key| kms.unwrap(key, wrapped)).await
    }
}

/// The KEK's own key, then the alternates of its `kmsProps` or else of the client.
fn keys_of(kek: &Kek, alternates: &str) -> Vec<KmsKey> {
    const MOST_KEYS: usize = 32;
    let alternates = kek.kms_props.get(ALTERNATES).map_or(alternates, String::as_str);
    let alternates = alternates.split(',').map(str::trim).filter(|id| !id.is_empty());
    let with_properties = |id| {
        (kek.kms_props.iter())
            .fold(KmsKey::new(id), |key, (name, value)| key.with_property(name, value))
    };
    let ids = std::iter::once(kek.kms_key_id.as_str()).chain(alternates);
    ids.take(MOST_KEYS).map(with_properties).collect()
}

async fn first_success<'a, T>(
    kek: &Kek,
    operation: &'static str,
    keys: &'a [KmsKey],
    call: impl Fn(&'a KmsKey) -> BoxFuture<'a, Result<T>>,
) -> Result<T> {
    let mut errors = Vec::new();
    for key in keys {
        let started = Instant::now();
        let result = tokio::time::timeout(LONGEST_CALL, call(key)).await.unwrap_or_else(|_| {
            Err(Error::new(ErrorKind::Kms, "the KMS did not answer in time").retriable())
        });
        let outcome = result.as_ref().map_or_else(|error| error.kind().as_str(), |_| "ok");
        metrics::histogram!(
            "kafka_contracts_kms_seconds",
            "kms" => kek.kms_type.clone(), "operation" => operation, "outcome" => outcome
        )
        .record(started.elapsed());
        match result {
            Ok(done) => return Ok(done),
            Err(error) => errors.push(error),
        }
    }
    // While one key is out of reach, the refusals of the others prove nothing.
    let telling = errors.iter().position(Error::is_retriable).unwrap_or(0);
    // `keys_of` always gives the KEK's own key, so there is an error.
    Err(errors
        .swap_remove(telling)
        .context(format!("cannot {operation} a key with `{}`", kek.name)))
}
