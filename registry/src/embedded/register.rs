//! Registering a contract, and finding one by its content.

use kafka_contracts_serdes::{
    Contract, ContractVersion, Deleted, Guid, Metadata, Result, Subject, Version,
    internal::schema::Schema,
};

use super::{
    Mode,
    code::Code,
    find::{Stored, answer},
    identity, inheritance,
    names::{context_of, valid_subject},
    rule_check,
    state::{Change, Content, Entry, Row, State, now_ms},
    text::{self, Style},
};
use crate::RegistryConfig;

const VERSION_PROPERTY: &str = "confluent:version";
/// Confluent's clients hold ids and versions in signed 32-bit integers.
pub(super) const MAX_NUMBER: u32 = i32::MAX as u32;

/// A request to register, with what the REST API can add to the contract.
pub(crate) struct Registration {
    pub contract: Contract,
    pub id: Option<u32>,
    /// `Latest` asks for a new version unless the latest one is the same.
    pub version: Option<Version>,
    pub normalize: bool,
    /// Skips the compatibility check.
    pub force: bool,
}

impl From<Contract> for Registration {
    fn from(contract: Contract) -> Self {
        Self { contract, id: None, version: None, normalize: false, force: false }
    }
}

impl State {
    pub fn register(
        &mut self,
        subject: &Subject,
        request: Registration,
    ) -> Result<ContractVersion> {
        request.contract.rule_set.iter().try_for_each(rule_check::check)?;
        let subject = valid_subject(&self.unalias(subject))?;
        self.check_writable(&subject)?;
        let config = self.config(&subject).main;
        let sent = self.prepare_new(&subject, request.contract, request.normalize)?;
        match (self.mode(&subject) == Mode::Import, request.id) {
            (false, None) => {}
            (true, Some(id)) => return self.register_with_id(subject, sent, id, request.version),
            (true, None) => return Err(Code::NotPermitted.error("IMPORT mode needs an id")),
            (false, Some(_)) => return Err(Code::NotPermitted.error("an id needs IMPORT mode")),
        }

        let any_number = sent.property(VERSION_PROPERTY).is_none();
        if !inheritance::adds_anything(&config) {
            let found = match request.version {
                None => self.find_equal(&subject, &sent, any_number, Deleted::Exclude),
                Some(version) => (self.stored(&subject, version, Deleted::Exclude))
                    .filter(|(_, content)| is_equal(content, &sent, any_number)),
            };
            if let Some(found) = found {
                return Ok(answer(found));
            }
        }

        let next = self.next_version(&subject)?;
        let mut contract = self.complete(&subject, sent, &config)?;
        if request.version.is_some() || contract.property(VERSION_PROPERTY).is_some() {
            contract = contract.with_property(VERSION_PROPERTY, next.to_string());
        }
        if request.version.is_none()
            && let Some(found) = self.find_equal(&subject, &contract, any_number, Deleted::Exclude)
        {
            return Ok(answer(found));
        }
        contract.rule_set.iter().try_for_each(rule_check::check)?;
        for reference in &contract.references {
            self.referent(context_of(&subject), reference, Deleted::Exclude)?;
        }
        if !request.force {
            let problems = self.problems(&subject, &contract, &config, None)?.join("; ");
            if !problems.is_empty() {
                let message = format!("the schema is incompatible with `{subject}`: {problems}");
                return Err(Code::Incompatible.error(message));
            }
        }
        if matches!(request.version, Some(Version::Number(number)) if number != next) {
            let message = format!("the next version of `{subject}` is {next}");
            return Err(Code::InvalidSchema.error(message));
        }
        let id = self.id_for(&subject, &contract)?;
        self.store(subject, next, id, contract)
    }

    /// Stores `contract` as the next version, with its schema as it is and unread.
    pub fn append(&mut self, subject: &Subject, contract: Contract) -> Result<ContractVersion> {
        contract.rule_set.iter().try_for_each(rule_check::check)?;
        let subject = valid_subject(subject)?;
        let (next, id) = (self.next_version(&subject)?, self.id_for(&subject, &contract)?);
        self.store(subject, next, id, contract)
    }

    /// Tries the contract as sent, then as it would be registered.
    pub fn look_up(
        &self,
        subject: &Subject,
        contract: &Contract,
        normalize: bool,
        deleted: Deleted,
    ) -> Result<ContractVersion> {
        let missing = format!("no version of `{subject}` is that contract");
        let mut failure = self.miss(subject, deleted, Code::SchemaNotFound.error(missing));
        for (position, subject) in self.candidates(subject).enumerate() {
            if self.history(&subject, deleted).next().is_none() {
                continue;
            }
            let sent = match self.prepare(&subject, contract.clone(), normalize, |_| Ok(())) {
                Ok(sent) => sent,
                Err(invalid) => {
                    failure = if position == 0 { invalid } else { failure };
                    continue;
                }
            };
            let any_number = sent.property(VERSION_PROPERTY).is_none();
            let find =
                |contract: &Contract| self.find_equal(&subject, contract, any_number, deleted);
            let completed = || self.complete(&subject, sent.clone(), &self.config(&subject).main);
            if let Some(found) = find(&sent).or_else(|| find(&completed().ok()?)) {
                return Ok(answer(found));
            }
        }
        Err(failure)
    }

    /// Checks the schema and gives it its stored spelling. An empty one is left for `complete`.
    fn prepare(
        &self,
        subject: &Subject,
        mut contract: Contract,
        normalize: bool,
        check: impl FnOnce(&Schema) -> Result<()>,
    ) -> Result<Contract> {
        if contract.schema.trim().is_empty() {
            contract.schema.clear();
            return Ok(contract);
        }
        let normalize = normalize || self.config(subject).main.normalize == Some(true);
        self.pin_references(context_of(subject), &mut contract)?;
        if normalize {
            contract.references.sort();
            contract.references.dedup();
        }
        let dependencies = self.dependencies(context_of(subject), &contract)?;
        let style = if normalize { Style::Normalized } else { Style::Stored };
        let schema = text::parse(&contract, &dependencies)?;
        check(&schema).map_err(text::invalid_schema)?;
        contract.schema = text::print_parsed(&contract, &dependencies, &schema, style)?;
        Ok(contract)
    }

    /// As `prepare`, with what a new schema is held to beyond parsing.
    pub(super) fn prepare_new(
        &self,
        subject: &Subject,
        contract: Contract,
        normalize: bool,
    ) -> Result<Contract> {
        let checks_names = self.config(subject).main.validate_new_schemas != Some(false)
            && self.mode(subject) != Mode::Import;
        self.prepare(subject, contract, normalize, |schema| {
            // The stored text would keep one value of a repeated key, and no client could tell any more.
            schema.refuse_repeated_keys()?;
            if checks_names { schema.refuse_invalid_names() } else { Ok(()) }
        })
    }

    /// Fills in what the request left to the latest version and to the config.
    pub(super) fn complete(
        &self,
        subject: &Subject,
        mut contract: Contract,
        config: &RegistryConfig,
    ) -> Result<Contract> {
        let latest = self.stored(subject, Version::Latest, Deleted::Exclude).map(|(_, c)| c);
        if contract.schema.is_empty() {
            let latest = latest.ok_or_else(|| {
                let message = format!("the schema is empty, and `{subject}` has none to take");
                Code::InvalidSchema.error(message)
            })?;
            contract.format = latest.contract.format;
            contract.schema = latest.text().to_owned();
            contract.references.clone_from(&latest.contract.references);
        }
        inheritance::inherit(&mut contract, latest.map(|content| &content.contract), config);
        Ok(contract)
    }

    /// IMPORT mode copies another registry: nothing is inherited, and compatibility is not checked.
    fn register_with_id(
        &mut self,
        subject: Subject,
        contract: Contract,
        id: u32,
        version: Option<Version>,
    ) -> Result<ContractVersion> {
        if contract.schema.is_empty() {
            return Err(Code::InvalidSchema.error("the schema is empty"));
        }
        if (self.content(context_of(&subject), id)).is_some_and(|c| !is_equal(c, &contract, false))
        {
            return Err(Code::NotPermitted.error(format!("id {id} is another contract's")));
        }
        let existing = match version {
            Some(number @ Version::Number(_)) => self.stored(&subject, number, Deleted::Include),
            _ => self.find_equal(&subject, &contract, false, Deleted::Exclude),
        };
        let version = match (existing, version) {
            (Some((entry, _)), _) if entry.id != id => {
                let Entry { version, id: taken, .. } = entry;
                let message = format!("version {version} of `{subject}` has id {taken}, not {id}");
                return Err(Code::IdMismatch.error(message));
            }
            (Some(found), _) if !found.0.deleted => return Ok(answer(found)),
            (_, Some(Version::Number(number))) => number,
            _ => self.next_version(&subject)?,
        };
        self.store(subject, version, id, contract)
    }

    fn find_equal(
        &self,
        subject: &Subject,
        contract: &Contract,
        any_number: bool,
        deleted: Deleted,
    ) -> Option<Stored<'_>> {
        (self.history(subject, deleted))
            .filter(|(_, content)| is_equal(content, contract, any_number))
            .max_by_key(|(entry, _)| !entry.deleted)
    }

    fn next_version(&self, subject: &Subject) -> Result<u32> {
        let last = self.history(subject, Deleted::Include).next_back();
        successor(last.map_or(0, |(entry, _)| entry.version), "version numbers")
    }

    fn id_for(&self, subject: &Subject, contract: &Contract) -> Result<u32> {
        let mut known = self.contents.get(context_of(subject)).into_iter().flatten();
        match known.find(|(_, content)| is_equal(content, contract, false)) {
            Some((id, _)) => Ok(*id),
            None => successor(self.last_id(Some(subject)), "ids"),
        }
    }

    pub(super) fn guid_for(&self, contract: &Contract) -> Guid {
        let mut guid = identity::guid(contract);
        while self.content_with_guid(guid).is_some_and(|other| other.contract != *contract) {
            guid = identity::next_guid(guid);
        }
        guid
    }

    fn store(
        &mut self,
        subject: Subject,
        version: u32,
        id: u32,
        contract: Contract,
    ) -> Result<ContractVersion> {
        let context = context_of(&subject).to_owned();
        let mut changes: Vec<_> = (self.history(&subject, Deleted::Include).map(|(old, _)| old))
            .filter(|old| old.deleted && old.id == id)
            .filter(|old| self.referrers(&subject, old.version, Deleted::Include).next().is_none())
            .map(|old| Change::Remove(Row::Version(old.clone())))
            .collect();
        let content = self.content(&context, id).cloned().unwrap_or_else(|| {
            let guid = self.guid_for(&contract);
            Content { context: context.clone(), id, guid, contract, canonical_text: None }
        });
        let last_id = Row::LastId { context, id: id.max(self.last_id(Some(&subject))) };
        let entry = Entry { subject, version, id, ts: now_ms(), deleted: false };
        let stored = answer((&entry, &content));
        changes
            .extend([Row::Content(content.into()), last_id, Row::Version(entry)].map(Change::Put));
        self.commit(changes)?;
        Ok(stored)
    }
}

/// With `any_number`, the property `confluent:version` does not count.
fn is_equal(stored: &Content, contract: &Contract, any_number: bool) -> bool {
    let unnumbered = |metadata: &Option<Metadata>| {
        let mut metadata = metadata.clone().unwrap_or_default();
        metadata.properties.remove(VERSION_PROPERTY);
        metadata
    };
    let theirs = &stored.contract;
    stored.text() == contract.schema
        && theirs.format == contract.format
        && theirs.references == contract.references
        && theirs.rule_set == contract.rule_set
        && if any_number && theirs.property(VERSION_PROPERTY).is_some() {
            unnumbered(&theirs.metadata) == unnumbered(&contract.metadata)
        } else {
            theirs.metadata == contract.metadata
        }
}

fn successor(last: u32, what: &str) -> Result<u32> {
    (last < MAX_NUMBER)
        .then(|| last + 1)
        .ok_or_else(|| Code::NotPermitted.error(format!("no {what} are left")))
}
