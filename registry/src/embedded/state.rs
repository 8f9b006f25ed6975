//! What the registry holds. It changes only through [`State::commit`].

use std::collections::BTreeMap;

pub(super) use kafka_contracts_serdes::internal::support::now_ms;
use kafka_contracts_serdes::{Contract, Dek, DekId, Deleted, Guid, Kek, Result, Subject};
use serde::{Deserialize, Serialize};

use super::{Association, Config, Mode};

#[derive(Default)]
pub(crate) struct State {
    /// By context, then by id.
    pub(super) contents: BTreeMap<String, BTreeMap<u32, Content>>,
    /// By context. It outlives deletions, so that an id never comes to mean something else.
    pub(super) last_ids: BTreeMap<String, u32>,
    pub(super) subjects: BTreeMap<Subject, BTreeMap<u32, Entry>>,
    pub(super) configs: BTreeMap<Subject, Config>,
    pub(super) modes: BTreeMap<Subject, Mode>,
    pub(super) associations: BTreeMap<String, Association>,
    pub(super) keks: BTreeMap<String, Kek>,
    pub(super) deks: BTreeMap<DekId, BTreeMap<u32, Dek>>,
    pub(super) journal: Option<Box<dyn Journal>>,
}

/// Makes changes durable before they are seen: all of them, or none.
pub(super) trait Journal: Send + Sync {
    fn write(&self, changes: &[Change]) -> Result<()>;
}

pub(super) enum Change {
    Put(Row),
    Remove(Row),
}

/// One stored fact. Its JSON is the data folder's format: add to it, but never rename.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Row {
    Content(Box<Content>),
    LastId { context: String, id: u32 },
    Version(Entry),
    Config { scope: Subject, config: Box<Config> },
    Mode { scope: Subject, mode: Mode },
    Association(Association),
    Kek(Kek),
    Dek(Dek),
}

/// What an id stands for.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Content {
    pub context: String,
    pub id: u32,
    pub guid: Guid,
    pub contract: Contract,
    /// The text that identifies an imported schema, which is served as it came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canonical_text: Option<String>,
}

/// One version of a subject.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub subject: Subject,
    pub version: u32,
    pub id: u32,
    pub ts: i64,
    pub deleted: bool,
}

impl State {
    pub(super) fn commit(&mut self, changes: impl IntoIterator<Item = Change>) -> Result<()> {
        let changes: Vec<_> = changes.into_iter().collect();
        if let Some(journal) = &self.journal {
            journal.write(&changes)?;
        }
        for change in changes {
            match change {
                Change::Put(row) => self.put(row),
                Change::Remove(row) => self.remove(&row),
            }
        }
        Ok(())
    }

    fn put(&mut self, row: Row) {
        match row {
            Row::Content(content) => {
                let ids = self.contents.entry(content.context.clone()).or_default();
                ids.insert(content.id, *content);
            }
            Row::LastId { context, id } => _ = self.last_ids.insert(context, id),
            Row::Version(entry) => {
                let versions = self.subjects.entry(entry.subject.clone()).or_default();
                versions.insert(entry.version, entry);
            }
            Row::Config { scope, config } => _ = self.configs.insert(scope, *config),
            Row::Mode { scope, mode } => _ = self.modes.insert(scope, mode),
            Row::Association(link) => _ = self.associations.insert(link.key(), link),
            Row::Kek(kek) => _ = self.keks.insert(kek.name.clone(), kek),
            Row::Dek(dek) => {
                _ = self.deks.entry(dek.id.clone()).or_default().insert(dek.version, dek)
            }
        }
    }

    fn remove(&mut self, row: &Row) {
        match row {
            Row::Content(content) => remove_from(&mut self.contents, &content.context, content.id),
            Row::LastId { context, .. } => _ = self.last_ids.remove(context),
            Row::Version(entry) => remove_from(&mut self.subjects, &entry.subject, entry.version),
            Row::Config { scope, .. } => _ = self.configs.remove(scope),
            Row::Mode { scope, .. } => _ = self.modes.remove(scope),
            Row::Association(link) => _ = self.associations.remove(&link.key()),
            Row::Kek(kek) => _ = self.keks.remove(&kek.name),
            Row::Dek(dek) => remove_from(&mut self.deks, &dek.id, dek.version),
        }
    }
}

impl Content {
    pub fn text(&self) -> &str {
        self.canonical_text.as_deref().unwrap_or(&self.contract.schema)
    }
}

pub(super) fn is_visible(is_deleted: bool, deleted: Deleted) -> bool {
    !is_deleted || deleted == Deleted::Include
}

/// Leaves no empty inner map behind, so that a key's presence means something.
fn remove_from<K: Ord, V>(maps: &mut BTreeMap<K, BTreeMap<u32, V>>, key: &K, number: u32) {
    if let Some(map) = maps.get_mut(key) {
        map.remove(&number);
        if map.is_empty() {
            maps.remove(key);
        }
    }
}
