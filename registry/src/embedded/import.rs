//! Loading versions and keys that another registry numbered.

use std::collections::HashMap;

use kafka_contracts_serdes::{ContractVersion, Dek, Error, ErrorKind, Kek, Result};
use serde::Deserialize;

use super::{
    names::{context_of, valid_subject},
    register::MAX_NUMBER,
    state::{Change, Content, Entry, Row, State, now_ms},
    text::{self, Style},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Snapshot {
    schemas: Vec<ContractVersion>,
    keks: Vec<Kek>,
    deks: Vec<Dek>,
}

impl State {
    pub(super) fn import(&mut self, json: &str) -> Result<()> {
        let snapshot: Snapshot = serde_json::from_str(json).map_err(|cause| {
            // Serde's own text would quote the value, which may be a key.
            let (line, column) = (cause.line(), cause.column());
            let message = format!(
                "not an object of `schemas`, `keks` and `deks`: see line {line}, column {column}"
            );
            Error::new(ErrorKind::Config, message)
        })?;
        // Staged on a copy, so that a failure changes nothing and references resolve in any order.
        let mut staged = State {
            contents: self.contents.clone(),
            subjects: self.subjects.clone(),
            keks: self.keks.clone(),
            deks: self.deks.clone(),
            ..State::default()
        };
        let mut rows = Vec::new();
        let mut contents = HashMap::new();
        for version in snapshot.schemas {
            let (entry, content) = staged.stage_version(version)?;
            rows.push(Row::Version(entry));
            contents.insert((content.context.clone(), content.id), content);
        }
        let mut last_ids = self.last_ids.clone();
        for mut content in contents.into_values() {
            let printed = (staged.dependencies(&content.context, &content.contract))
                .and_then(|found| text::print(&content.contract, &found, Style::Stored));
            content.canonical_text = printed.ok().filter(|text| *text != content.contract.schema);
            let last = last_ids.entry(content.context.clone()).or_default();
            *last = content.id.max(*last);
            rows.push(Row::Content(content.into()));
        }
        rows.extend(last_ids.into_iter().map(|(context, id)| Row::LastId { context, id }));

        for mut kek in snapshot.keks {
            kek.created_at_ms.get_or_insert_with(now_ms);
            let old = staged.keks.insert(kek.name.clone(), kek.clone());
            if old
                .is_some_and(|old| old.kms_type != kek.kms_type || old.kms_key_id != kek.kms_key_id)
            {
                return Err(taken(format!("KEK `{}`", kek.name)));
            }
            rows.push(Row::Kek(kek));
        }
        for mut dek in snapshot.deks {
            dek.created_at_ms.get_or_insert_with(now_ms);
            let old =
                staged.deks.entry(dek.id.clone()).or_default().insert(dek.version, dek.clone());
            if old.is_some_and(|old| old.wrapped != dek.wrapped) {
                return Err(taken(format!(
                    "version {} of the DEK of `{}`",
                    dek.version, dek.id.subject
                )));
            }
            rows.push(Row::Dek(dek));
        }
        self.commit(rows.into_iter().map(Change::Put))
    }

    fn stage_version(&mut self, stored: ContractVersion) -> Result<(Entry, Content)> {
        let (Some(subject), Some(version @ 1..=MAX_NUMBER), Some(id @ 0..=MAX_NUMBER)) =
            (&stored.subject, stored.version, stored.id)
        else {
            let message = "each of `schemas` needs a `subject`, and a 31-bit `version` and `id`";
            return Err(Error::new(ErrorKind::Config, message));
        };
        let subject = valid_subject(subject)?;
        let (context, contract) = (context_of(&subject).to_owned(), stored.contract);
        let known = self.content(&context, id);
        let guid =
            known.map(|c| c.guid).or(stored.guid).unwrap_or_else(|| self.guid_for(&contract));
        if known.into_iter().chain(self.content_with_guid(guid)).any(|old| old.contract != contract)
        {
            return Err(taken(format!("id {id} or GUID {guid}")));
        }
        let old = self.subjects.get(&subject).and_then(|versions| versions.get(&version));
        if old.is_some_and(|old| old.id != id) {
            return Err(taken(format!("version {version} of `{subject}`")));
        }
        let ts = stored.registered_at_ms.unwrap_or_else(now_ms);
        let entry = Entry { subject, version, id, ts, deleted: stored.deleted };
        let content = Content { context, id, guid, contract, canonical_text: None };
        self.commit(
            [Row::Version(entry.clone()), Row::Content(content.clone().into())].map(Change::Put),
        )?;
        Ok((entry, content))
    }
}

fn taken(what: String) -> Error {
    Error::new(ErrorKind::Conflict, format!("{what} already stands for something else"))
}
