//! Key encryption keys. As on Confluent's open-source server, all contexts share them.

use kafka_contracts_serdes::{Deleted, Kek, Result};

use super::{
    code::Code,
    names::is_identifier,
    state::{Change, Row, State, is_visible, now_ms},
};
use crate::Deletion;

/// How many KEKs, and how many DEK versions, a registry takes.
pub(super) const MAX_KEYS: usize = 20_000;

/// How a type may begin, its canonical name, and how its key ids may begin.
const KNOWN_KMS: [(&str, &str, &[&str]); 4] = [
    ("aws", "aws-kms", &["arn:aws:kms:"]),
    ("azure", "azure-kms", &["https://"]),
    ("gcp", "gcp-kms", &["projects/"]),
    ("hcvault", "hcvault", &["http://", "https://"]),
];

impl State {
    pub fn kek_names(&self, deleted: Deleted) -> Vec<String> {
        let visible = self.keks.values().filter(|kek| is_visible(kek.deleted, deleted));
        visible.map(|kek| kek.name.clone()).collect()
    }

    pub fn kek(&self, name: &str, deleted: Deleted) -> Result<Kek> {
        let found = self.keks.get(name).filter(|kek| is_visible(kek.deleted, deleted));
        found.cloned().ok_or_else(|| Code::KeyNotFound.error(format!("KEK `{name}` not found")))
    }

    /// Creating a soft-deleted KEK again, with the same members, brings it back.
    pub fn create_kek(&mut self, mut kek: Kek) -> Result<Kek> {
        check(&mut kek)?;
        match self.keks.get(&kek.name) {
            Some(old) => {
                let mut revived = old.clone();
                (revived.deleted, revived.created_at_ms) = (kek.deleted, kek.created_at_ms);
                if !old.deleted || revived != kek {
                    return Err(Code::KeyExists.error(format!("KEK `{}` already exists", kek.name)));
                }
            }
            None if self.keks.len() >= MAX_KEYS => {
                return Err(Code::TooManyKeys.error(format!("there are already {MAX_KEYS} KEKs")));
            }
            None => {}
        }
        self.put_kek(kek)
    }

    pub fn put_kek(&mut self, mut kek: Kek) -> Result<Kek> {
        kek.created_at_ms = Some(now_ms());
        self.commit([Change::Put(Row::Kek(kek.clone()))])?;
        Ok(kek)
    }

    pub fn delete_kek(&mut self, name: &str, deletion: Deletion) -> Result<()> {
        let mut kek = self.kek(name, Deleted::Include)?;
        let in_the_way =
            if deletion == Deletion::Soft { Deleted::Exclude } else { Deleted::Include };
        if !self.dek_subjects(name, in_the_way)?.is_empty() {
            return Err(Code::KekHasDeks.error(format!("KEK `{name}` still has DEKs")));
        }
        if deletion == Deletion::Soft {
            kek.deleted = true;
            self.commit([Change::Put(Row::Kek(kek))])
        } else if kek.deleted {
            self.commit([Change::Remove(Row::Kek(kek))])
        } else {
            Err(Code::KeyNotSoftDeleted.error(format!("KEK `{name}` must be soft-deleted first")))
        }
    }

    pub fn undelete_kek(&mut self, name: &str) -> Result<()> {
        let mut kek = self.kek(name, Deleted::Include)?;
        kek.deleted = false;
        self.commit([Change::Put(Row::Kek(kek))])
    }
}

fn check(kek: &mut Kek) -> Result<()> {
    let invalid = |problem: &str| Err(Code::InvalidKey.error(format!("invalid KEK: {problem}")));
    if !is_identifier(&kek.name) {
        return invalid("a name is a letter or `_`, then up to 255 letters, digits, `_` or `-`");
    }
    if kek.kms_type.is_empty() || kek.kms_key_id.is_empty() {
        return invalid("it needs a `kmsType` and a `kmsKeyId`");
    }
    let spelled = kek.kms_type.to_ascii_lowercase();
    let known = KNOWN_KMS
        .iter()
        .find(|(start, name, _)| spelled == *name || (start != name && spelled.starts_with(start)));
    if let Some((_, name, prefixes)) = known {
        kek.kms_type = (*name).to_owned();
        if !prefixes.iter().any(|prefix| kek.kms_key_id.starts_with(prefix)) {
            return invalid(&format!("a key id of {name} begins with {}", prefixes.join(" or ")));
        }
    }
    Ok(())
}
