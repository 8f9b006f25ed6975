//! Key ids, and the key version saved in front of a wrapped key.

use kafka_contracts_serdes::{Error, ErrorKind, Result};

use crate::common::{address::KeyUrl, settings::misconfigured};

const HEADER: &[u8] = b"azure:v1:";
const VERSION_LEN: usize = 32;

#[derive(Clone)]
pub struct KeyId {
    pub vault: String,
    pub name: String,
    pub version: Option<String>,
}

impl KeyId {
    pub fn parse(id: &str) -> Result<Self> {
        let url = KeyUrl::parse(id).filter(|url| url.origin.starts_with("https://"));
        match url.as_ref().map(|url| (&url.origin, url.segments.as_slice())) {
            Some((vault, [keys, name, version @ ..])) if keys == "keys" && version.len() <= 1 => {
                Ok(Self {
                    vault: vault.clone(),
                    name: name.clone(),
                    version: version.first().cloned(),
                })
            }
            _ => Err(misconfigured("an Azure key id must be https://HOST/keys/NAME[/VERSION]")),
        }
    }
}

/// `azure:v1:VERSION:` and the ciphertext, where `key_id` ends in a version.
pub fn with_version(key_id: &str, ciphertext: &[u8]) -> Option<Vec<u8>> {
    Some([HEADER, version_in(key_id)?.as_bytes(), b":", ciphertext].concat())
}

pub fn version_in(key_id: &str) -> Option<&str> {
    as_version(key_id.rsplit('/').next()?.as_bytes())
}

/// The saved version, if there is one, and the ciphertext.
pub fn split_version(wrapped: &[u8]) -> Result<(Option<&str>, &[u8])> {
    let Some(rest) = wrapped.strip_prefix(HEADER) else { return Ok((None, wrapped)) };
    (rest.split_at_checked(VERSION_LEN))
        .and_then(|(version, rest)| Some((Some(as_version(version)?), rest.strip_prefix(b":")?)))
        .ok_or_else(|| Error::new(ErrorKind::Kms, "the saved Azure key version is damaged"))
}

fn as_version(bytes: &[u8]) -> Option<&str> {
    let is_version = bytes.len() == VERSION_LEN && bytes.iter().all(u8::is_ascii_hexdigit);
    str::from_utf8(bytes).ok().filter(|_| is_version)
}
