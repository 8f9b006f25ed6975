//! Data encryption keys, in their wrapped form.

use std::{collections::BTreeMap, time::Duration};

use kafka_contracts_serdes::{Dek, DekId, Deleted, Error, Result, Subject, Version};

use super::{
    code::Code,
    keks::MAX_KEYS,
    register::MAX_NUMBER,
    state::{Change, Row, State, is_visible, now_ms},
};
use crate::Deletion;

impl State {
    pub fn dek_subjects(&self, kek_name: &str, deleted: Deleted) -> Result<Vec<Subject>> {
        self.kek(kek_name, deleted)?;
        let mut subjects: Vec<_> = (self.deks.keys())
            .filter(|id| id.kek_name == kek_name && self.dek_history(id, deleted).next().is_some())
            .map(|id| id.subject.clone())
            .collect();
        subjects.dedup();
        Ok(subjects)
    }

    pub fn dek_versions(&self, id: &DekId, deleted: Deleted) -> Vec<u32> {
        self.dek_history(id, deleted).map(|dek| dek.version).collect()
    }

    pub fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek> {
        self.kek(&id.kek_name, deleted)?;
        let mut newest_first = self.dek_history(id, deleted).rev();
        let found =
            newest_first.find(|dek| [Version::Latest, dek.version.into()].contains(&version));
        found.cloned().ok_or_else(|| no_dek(id))
    }

    /// Creating a soft-deleted DEK again, with the same material, brings it back.
    pub(super) fn create_dek(&mut self, mut dek: Dek) -> Result<Dek> {
        let DekId { kek_name, subject, .. } = &dek.id;
        if subject.as_str().is_empty() || subject.as_str().chars().any(char::is_control) {
            return Err(Code::InvalidKey.error("invalid DEK: its subject is not valid"));
        }
        if !(1..=MAX_NUMBER).contains(&dek.version) {
            return Err(Code::InvalidVersion.error("a DEK's version is a number from 1"));
        }
        self.kek(kek_name, Deleted::Exclude)?;
        match self.dek(&dek.id, dek.version.into(), Deleted::Include) {
            Ok(old) if old.deleted && old.wrapped == dek.wrapped => {}
            Ok(_) => {
                let message = format!("version {} of the DEK of `{subject}` exists", dek.version);
                return Err(Code::KeyExists.error(message));
            }
            Err(_) if self.deks.values().map(BTreeMap::len).sum::<usize>() >= MAX_KEYS => {
                return Err(Code::TooManyKeys.error(format!("there are already {MAX_KEYS} DEKs")));
            }
            Err(_) => {}
        }
        dek.created_at_ms = Some(now_ms());
        self.commit([Change::Put(Row::Dek(dek.clone()))])?;
        Ok(dek)
    }

    /// The key is the same, so it keeps its age.
    pub(super) fn rewrap_dek(&mut self, id: &DekId, version: u32, wrapped: Vec<u8>) -> Result<Dek> {
        let mut dek = self.dek(id, version.into(), Deleted::Include)?;
        dek.wrapped = Some(wrapped);
        self.commit([Change::Put(Row::Dek(dek.clone()))])?;
        Ok(dek)
    }

    /// Deletes one version, or with `None` all of them.
    pub fn delete_deks(
        &mut self,
        id: &DekId,
        version: Option<Version>,
        deletion: Deletion,
    ) -> Result<()> {
        let deks = self.select_deks(id, version)?;
        if deletion == Deletion::Soft {
            self.update_deks(deks, |dek| dek.deleted = true)
        } else if deks.iter().all(|dek| dek.deleted) {
            self.commit(deks.into_iter().map(Row::Dek).map(Change::Remove))
        } else {
            let message = format!("the DEK of `{}` must be soft-deleted first", id.subject);
            Err(Code::KeyNotSoftDeleted.error(message))
        }
    }

    pub fn undelete_deks(&mut self, id: &DekId, version: Option<Version>) -> Result<()> {
        if self.kek(&id.kek_name, Deleted::Include)?.deleted {
            let message = format!("KEK `{}` must be undeleted first", id.kek_name);
            return Err(Code::KeySoftDeleted.error(message));
        }
        self.update_deks(self.select_deks(id, version)?, |dek| dek.deleted = false)
    }

    pub(super) fn age_deks(&mut self, id: &DekId, age: Duration) -> Result<()> {
        let age = i64::try_from(age.as_millis()).unwrap_or(i64::MAX);
        self.update_deks(self.select_deks(id, None)?, |dek| {
            dek.created_at_ms = Some(dek.created_at_ms.unwrap_or_else(now_ms).saturating_sub(age));
        })
    }

    fn update_deks(&mut self, mut deks: Vec<Dek>, update: impl FnMut(&mut Dek)) -> Result<()> {
        deks.iter_mut().for_each(update);
        self.commit(deks.into_iter().map(Row::Dek).map(Change::Put))
    }

    fn select_deks(&self, id: &DekId, version: Option<Version>) -> Result<Vec<Dek>> {
        let first = self.dek(id, version.unwrap_or(Version::Latest), Deleted::Include)?;
        Ok(match version {
            Some(_) => vec![first],
            None => self.dek_history(id, Deleted::Include).cloned().collect(),
        })
    }

    fn dek_history(&self, id: &DekId, deleted: Deleted) -> impl DoubleEndedIterator<Item = &Dek> {
        (self.deks.get(id).into_iter().flat_map(BTreeMap::values))
            .filter(move |dek| is_visible(dek.deleted, deleted))
    }
}

fn no_dek(id: &DekId) -> Error {
    let DekId { kek_name, subject, algorithm, .. } = id;
    Code::KeyNotFound
        .error(format!("{algorithm} DEK of `{subject}` under KEK `{kek_name}` not found"))
}
