//! Encryption keys as the DEK registry holds them.

use std::{collections::BTreeMap, fmt, str::FromStr};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{
    Deleted, Subject, Version,
    contract::{is_false, null_as_default},
    registry::unsupported,
};
use crate::{Error, ErrorKind, Result};

/// A store of wrapped keys: Confluent's DEK registry API. Implement it with [`macro@async_trait`].
///
/// A missing key is [`ErrorKind::NotFound`], and creating one that exists is
/// [`ErrorKind::Conflict`]. `context` is a [subject's context](Subject::context).
#[async_trait]
pub trait KeyStore: Send + Sync + 'static {
    /// The key encryption key called `name`.
    async fn kek(&self, name: &str, context: Option<&str>, deleted: Deleted) -> Result<Kek>;

    /// Stores a new key encryption key.
    async fn create_kek(&self, kek: &Kek, context: Option<&str>) -> Result<Kek>;

    /// One version of a data encryption key.
    async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek>;

    /// Stores a new version. Under a shared KEK there is no `wrapped` key: the store makes one.
    async fn create_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek>;

    /// Stores a version that comes from another store, if possible with its age and its deletion.
    async fn import_dek(&self, dek: &Dek) -> Result<Dek> {
        self.create_dek(&dek.id, dek.version, dek.wrapped.as_deref()).await
    }

    /// Replaces the wrapped form of a version, after its KEK was rotated in the KMS.
    async fn rewrap_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let _ = (id, version, wrapped);
        Err(unsupported("rewrap a key"))
    }

    /// The names of the live key encryption keys.
    async fn kek_names(&self) -> Result<Vec<String>> {
        Err(unsupported("list keys"))
    }

    /// The subjects that have a live data encryption key under a KEK.
    async fn dek_subjects(&self, kek_name: &str) -> Result<Vec<Subject>> {
        let _ = kek_name;
        Err(unsupported("list keys"))
    }

    /// The live versions of a data encryption key; none if there is no such key.
    async fn dek_versions(&self, id: &DekId) -> Result<Vec<u32>> {
        let _ = id;
        Err(unsupported("list keys"))
    }
}

/// A key encryption key: the registry's name for a key in a KMS.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Kek {
    /// The name that rules use.
    pub name: String,
    /// The KMS: `aws-kms`, `gcp-kms`, `azure-kms`, `hcvault`, `local-kms` or your own.
    pub kms_type: String,
    /// The key's id in that KMS.
    pub kms_key_id: String,
    /// Further settings, such as alternate key ids.
    #[serde(default, deserialize_with = "null_as_default")]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kms_props: BTreeMap<String, String>,
    /// A description.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
    /// Whether the registry calls the KMS itself and hands out unwrapped keys.
    #[serde(default, deserialize_with = "null_as_default")]
    pub shared: bool,
    /// When it was stored, in milliseconds since 1970.
    #[serde(rename = "ts", default, skip_serializing_if = "Option::is_none")]
    pub created_at_ms: Option<i64>,
    /// Whether it is soft-deleted.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub deleted: bool,
}

impl Kek {
    /// A key that is not shared with the registry.
    pub fn new(
        name: impl Into<String>,
        kms_type: impl Into<String>,
        kms_key_id: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            kms_type: kms_type.into(),
            kms_key_id: kms_key_id.into(),
            kms_props: BTreeMap::new(),
            doc: None,
            shared: false,
            created_at_ms: None,
            deleted: false,
        }
    }
}

/// Other clients keep credentials in `kmsProps`, so only their names are shown.
impl fmt::Debug for Kek {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Kek"))
            .field("name", &self.name)
            .field("kms_type", &self.kms_type)
            .field("kms_key_id", &self.kms_key_id)
            .field("kms_props", &self.kms_props.keys())
            .field("shared", &self.shared)
            .finish_non_exhaustive()
    }
}

/// What tells one line of data encryption key versions from another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DekId {
    /// The KEK that wraps it.
    pub kek_name: String,
    /// The subject whose records it encrypts.
    pub subject: Subject,
    /// Its cipher.
    #[serde(default, deserialize_with = "null_as_default")]
    pub algorithm: Algorithm,
}

impl DekId {
    /// The key of `subject` for `algorithm` under the KEK `kek_name`.
    pub fn new(
        kek_name: impl Into<String>,
        subject: impl Into<Subject>,
        algorithm: Algorithm,
    ) -> Self {
        Self { kek_name: kek_name.into(), subject: subject.into(), algorithm }
    }
}

/// One version of a data encryption key.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dek {
    /// Which key it is a version of.
    #[serde(flatten)]
    pub id: DekId,
    /// Its number, from 1.
    pub version: u32,
    /// The key as the KMS wrapped it.
    #[serde(rename = "encryptedKeyMaterial", default, with = "base64_member")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrapped: Option<Vec<u8>>,
    /// The key itself, which a store gives out only under a shared KEK. It is never serialized.
    #[serde(rename = "keyMaterial", default, skip_serializing)]
    #[serde(deserialize_with = "base64_member::deserialize")]
    pub unwrapped: Option<Secret>,
    /// When it was stored, in milliseconds since 1970.
    #[serde(rename = "ts", default, skip_serializing_if = "Option::is_none")]
    pub created_at_ms: Option<i64>,
    /// Whether it is soft-deleted.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub deleted: bool,
}

impl Dek {
    /// A live version in its wrapped form.
    pub fn new(id: DekId, version: u32, wrapped: Vec<u8>) -> Self {
        let wrapped = Some(wrapped);
        Self { id, version, wrapped, unwrapped: None, created_at_ms: None, deleted: false }
    }
}

impl fmt::Debug for Dek {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Dek").field("id", &self.id).field("version", &self.version))
            .finish_non_exhaustive()
    }
}

/// The cipher of a data encryption key.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum Algorithm {
    /// AES-GCM with a 128-bit key and random nonces.
    #[serde(rename = "AES128_GCM")]
    Aes128Gcm,
    /// AES-GCM with a 256-bit key and random nonces.
    #[default]
    #[serde(rename = "AES256_GCM")]
    Aes256Gcm,
    /// AES-SIV: equal values give equal ciphertexts.
    #[serde(rename = "AES256_SIV")]
    Aes256Siv,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: &[Self] = &[Self::Aes128Gcm, Self::Aes256Gcm, Self::Aes256Siv];

    /// The name that rules and the registry use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Aes128Gcm => "AES128_GCM",
            Self::Aes256Gcm => "AES256_GCM",
            Self::Aes256Siv => "AES256_SIV",
        }
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|algorithm| algorithm.as_str() == name).ok_or_else(|| {
            let message = format!("`{name}` is not AES128_GCM, AES256_GCM or AES256_SIV");
            Error::new(ErrorKind::InvalidRule, message)
        })
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Key bytes that are never printed and are wiped when dropped.
#[derive(Clone)]
pub struct Secret(Zeroizing<Vec<u8>>);

impl Secret {
    /// The bytes.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Secret {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Zeroizing::new(bytes))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(<REDACTED>)")
    }
}

mod base64_member {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
    use zeroize::Zeroizing;

    pub fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, to: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(|bytes| base64_simd::STANDARD.encode_to_string(bytes)).serialize(to)
    }

    pub fn deserialize<'de, D, T>(from: D) -> Result<Option<T>, D::Error>
    where
        D: Deserializer<'de>,
        T: From<Vec<u8>>,
    {
        let text = Option::<String>::deserialize(from)?.map(Zeroizing::new);
        (text.filter(|text| !text.is_empty()))
            .map(|text| base64_simd::forgiving_decode_to_vec(text.as_bytes()).map(T::from))
            .transpose()
            .map_err(|_| D::Error::custom("key material is not base64"))
    }
}
