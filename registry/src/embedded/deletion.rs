//! Soft and permanent deletion of versions and subjects.

use kafka_contracts_serdes::{Deleted, Result, Subject, Version};

use super::{
    Mode,
    code::Code,
    find::{Stored, no_subject, no_version},
    names::canonical,
    state::{Change, Entry, Row, State},
};
use crate::Deletion;

impl State {
    pub fn delete_subject(&mut self, subject: &Subject, deletion: Deletion) -> Result<Vec<u32>> {
        let subject = canonical(subject);
        if !self.subjects.contains_key(&subject) {
            return Err(no_subject(&subject));
        }
        let live: Vec<_> = self.history(&subject, Deleted::Exclude).collect();
        let doomed = match (deletion, live.is_empty()) {
            (Deletion::Soft, false) => live,
            (Deletion::Permanent, true) => self.history(&subject, Deleted::Include).collect(),
            (Deletion::Soft, true) => {
                let message = format!("subject `{subject}` is already soft-deleted");
                return Err(Code::SubjectSoftDeleted.error(message));
            }
            (Deletion::Permanent, false) => {
                let message = format!("subject `{subject}` must be soft-deleted first");
                return Err(Code::SubjectNotSoftDeleted.error(message));
            }
        };
        let numbers = doomed.iter().map(|(entry, _)| entry.version).collect();
        let mut changes = self.deletions(&subject, &doomed, deletion)?;
        if deletion == Deletion::Permanent {
            let links = self.associations.values().filter(|link| link.subject == subject);
            changes.extend(links.cloned().map(Row::Association).map(Change::Remove));
            let config = Row::Config { scope: subject.clone(), config: Box::default() };
            changes.extend(
                [config, Row::Mode { scope: subject, mode: Mode::default() }].map(Change::Remove),
            );
        }
        self.commit(changes)?;
        Ok(numbers)
    }

    pub fn delete_version(
        &mut self,
        subject: &Subject,
        version: Version,
        deletion: Deletion,
    ) -> Result<u32> {
        let subject = self.unalias(subject);
        let found = match (version, deletion) {
            (Version::Latest, Deletion::Permanent) => {
                self.history(&subject, Deleted::Include).next_back()
            }
            _ => self.stored(&subject, version, Deleted::Include),
        };
        let missing = || self.miss(&subject, Deleted::Include, no_version(&subject, version));
        let found = found.ok_or_else(missing)?;
        let number = found.0.version;
        let refusal = match (deletion, found.0.deleted) {
            (Deletion::Soft, true) => Some((Code::VersionSoftDeleted, "is already soft-deleted")),
            (Deletion::Permanent, false) => {
                Some((Code::VersionNotSoftDeleted, "must be soft-deleted first"))
            }
            _ => None,
        };
        if let Some((code, reason)) = refusal {
            return Err(code.error(format!("version {number} of `{subject}` {reason}")));
        }
        let changes = self.deletions(&subject, &[found], deletion)?;
        self.commit(changes)?;
        Ok(number)
    }

    fn deletions(
        &self,
        subject: &Subject,
        doomed: &[Stored],
        deletion: Deletion,
    ) -> Result<Vec<Change>> {
        self.check_writable(subject)?;
        let survives = |(entry, _): &Stored| {
            entry.subject != *subject || doomed.iter().all(|(d, _)| d.version != entry.version)
        };
        // The id of a soft-deleted version still resolves, so its references must too.
        let referrers =
            if deletion == Deletion::Soft { Deleted::Exclude } else { Deleted::Include };
        let mut changes = Vec::new();
        for &(entry, content) in doomed {
            if let Some((user, _)) =
                self.referrers(subject, entry.version, referrers).find(survives)
            {
                return Err(Code::StillReferenced.error(format!(
                    "version {} of `{subject}` is referenced by version {} of `{}`",
                    entry.version, user.version, user.subject
                )));
            }
            if deletion == Deletion::Soft {
                changes.push(Change::Put(Row::Version(Entry { deleted: true, ..entry.clone() })));
                continue;
            }
            changes.push(Change::Remove(Row::Version(entry.clone())));
            let mut uses =
                self.everything(Deleted::Include).filter(|(_, c)| std::ptr::eq(*c, content));
            if !uses.any(|stored| survives(&stored)) {
                changes.push(Change::Remove(Row::Content(content.clone().into())));
            }
        }
        Ok(changes)
    }
}
