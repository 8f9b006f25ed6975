//! Reading versions by number, id, GUID and metadata.

use std::collections::BTreeMap;

use kafka_contracts_serdes::{ContractVersion, Deleted, Error, Guid, Result, Subject, Version};

use super::{
    code::Code,
    names::{DEFAULT_CONTEXT, context_of, is_qualified, within},
    state::{Content, Entry, State, is_visible},
};

/// A version with what its id stands for.
pub(super) type Stored<'a> = (&'a Entry, &'a Content);

impl State {
    pub fn subject_names(&self, deleted: Deleted) -> impl Iterator<Item = &Subject> {
        self.subjects.keys().filter(move |subject| self.history(subject, deleted).next().is_some())
    }

    pub fn version_numbers(&self, subject: &Subject, deleted: Deleted) -> Result<Vec<u32>> {
        let subject = self.unalias(subject);
        let numbers: Vec<_> = self.history(&subject, deleted).map(|(e, _)| e.version).collect();
        if numbers.is_empty() { Err(no_subject(&subject)) } else { Ok(numbers) }
    }

    /// The latest version is never a soft-deleted one, whatever `deleted` says.
    pub fn version(
        &self,
        subject: &Subject,
        version: Version,
        deleted: Deleted,
    ) -> Result<ContractVersion> {
        let found = self.candidates(subject).find_map(|s| self.stored(&s, version, deleted));
        found.map(answer).ok_or_else(|| {
            let deleted = if version == Version::Latest { Deleted::Exclude } else { deleted };
            self.miss(subject, deleted, no_version(subject, version))
        })
    }

    pub fn latest_with_metadata(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
        deleted: Deleted,
    ) -> Result<ContractVersion> {
        let has_all = |(_, content): &Stored| {
            properties.iter().all(|(name, value)| content.contract.property(name) == Some(value))
        };
        let found = self.history(&self.unalias(subject), deleted).rev().find(has_all);
        found.map(answer).ok_or_else(|| {
            let message = format!("no version of `{subject}` has those metadata properties");
            self.miss(subject, deleted, Code::SchemaNotFound.error(message))
        })
    }

    /// Without a subject, the answer names neither subject nor version.
    pub fn by_id(&self, id: u32, subject: Option<&Subject>) -> Result<ContractVersion> {
        let context = subject.map_or(DEFAULT_CONTEXT, context_of);
        let missing = || Code::SchemaNotFound.error(format!("schema {id} not found"));
        let Some(subject) = subject.filter(|subject| !subject.unqualified().is_empty()) else {
            return self.content(context, id).map(bare).ok_or_else(missing);
        };
        let under = |subject: &Subject| {
            let uses = self.history(subject, Deleted::Include).filter(|(entry, _)| entry.id == id);
            uses.max_by_key(|(entry, _)| !entry.deleted)
        };
        (self.candidates(subject).find_map(|subject| under(&subject)))
            .or_else(|| self.subjects.keys().filter(|s| context_of(s) == context).find_map(under))
            .map(answer)
            .ok_or_else(missing)
    }

    pub fn by_guid(&self, guid: Guid) -> Result<ContractVersion> {
        let content = (self.content_with_guid(guid))
            .ok_or_else(|| Code::SchemaNotFound.error(format!("schema {guid} not found")))?;
        let mut version = bare(content);
        version.id = None;
        Ok(version)
    }

    /// Every version of every subject, with its contract.
    pub fn all_versions(&self, deleted: Deleted) -> impl Iterator<Item = ContractVersion> {
        self.everything(deleted).map(answer)
    }

    /// The subjects and versions that an id is registered under.
    pub fn uses_of(
        &self,
        id: u32,
        subject: Option<&Subject>,
        deleted: Deleted,
    ) -> Result<Vec<(&Subject, u32)>> {
        let found = self.by_id(id, subject)?.subject;
        let context = found.as_ref().or(subject).map_or(DEFAULT_CONTEXT, context_of);
        let uses = self.everything(deleted).filter(|(_, c)| c.id == id && c.context == context);
        Ok(uses.map(|(entry, _)| (&entry.subject, entry.version)).collect())
    }

    pub fn last_id(&self, subject: Option<&Subject>) -> u32 {
        self.last_ids.get(subject.map_or(DEFAULT_CONTEXT, context_of)).copied().unwrap_or(0)
    }

    /// The contexts that hold something, the default one first.
    pub fn contexts(&self) -> impl Iterator<Item = &str> {
        let others = self.contents.keys().map(String::as_str).filter(|c| *c != DEFAULT_CONTEXT);
        [DEFAULT_CONTEXT].into_iter().chain(others)
    }

    /// The versions of a subject in canonical form, oldest first.
    pub(super) fn history<'a>(
        &'a self,
        subject: &Subject,
        deleted: Deleted,
    ) -> impl DoubleEndedIterator<Item = Stored<'a>> + use<'a> {
        (self.subjects.get(subject).into_iter().flat_map(BTreeMap::values))
            .filter(move |entry| is_visible(entry.deleted, deleted))
            .filter_map(|entry| Some((entry, self.content(context_of(&entry.subject), entry.id)?)))
    }

    pub(super) fn everything(&self, deleted: Deleted) -> impl Iterator<Item = Stored<'_>> {
        self.subjects.keys().flat_map(move |subject| self.history(subject, deleted))
    }

    pub(super) fn stored(
        &self,
        subject: &Subject,
        version: Version,
        deleted: Deleted,
    ) -> Option<Stored<'_>> {
        match version {
            Version::Latest => self.history(subject, Deleted::Exclude).next_back(),
            Version::Number(n) => self.history(subject, deleted).find(|(e, _)| e.version == n),
        }
    }

    pub(super) fn content(&self, context: &str, id: u32) -> Option<&Content> {
        self.contents.get(context)?.get(&id)
    }

    pub(super) fn content_with_guid(&self, guid: Guid) -> Option<&Content> {
        self.contents.values().flat_map(BTreeMap::values).find(|content| content.guid == guid)
    }

    /// Where to look for `subject`: itself and then, if it names no context, in every other.
    pub(super) fn candidates(&self, subject: &Subject) -> impl Iterator<Item = Subject> {
        let own = self.unalias(subject);
        let roams = !is_qualified(subject) && !is_qualified(&own);
        let others = self.contexts().skip(1).filter(move |_| roams);
        [own.clone()].into_iter().chain(others.map(move |context| within(context, own.as_str())))
    }

    /// `otherwise`, unless the whole subject is missing.
    pub(super) fn miss(&self, subject: &Subject, deleted: Deleted, otherwise: Error) -> Error {
        let exists = self.history(&self.unalias(subject), deleted).next().is_some();
        if exists { otherwise } else { no_subject(subject) }
    }
}

pub(super) fn answer((entry, content): Stored) -> ContractVersion {
    let mut version = bare(content);
    version.subject = Some(entry.subject.clone());
    version.version = Some(entry.version);
    version.registered_at_ms = Some(entry.ts);
    version.deleted = entry.deleted;
    version
}

pub(super) fn no_subject(subject: &Subject) -> Error {
    Code::SubjectNotFound.error(format!("subject `{subject}` not found"))
}

pub(super) fn no_version(subject: &Subject, version: Version) -> Error {
    Code::VersionNotFound.error(format!("version {version} of `{subject}` not found"))
}

fn bare(content: &Content) -> ContractVersion {
    let mut version = ContractVersion::from(content.contract.clone());
    version.id = Some(content.id);
    version.guid = Some(content.guid);
    version
}
