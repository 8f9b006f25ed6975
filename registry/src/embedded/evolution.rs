//! Which earlier versions a new one is compared with, and how.

use std::collections::BTreeSet;

use kafka_contracts_serdes::{
    Contract, Deleted, Result, Subject, Version, internal::schema::Schema,
};

use super::{
    find::{Stored, no_version},
    names::{context_of, valid_subject},
    rule_check,
    state::State,
    text,
};
use crate::{RegistryConfig, compatibility};

impl State {
    /// Why `contract` could not follow `version`, or the versions that the subject's level names.
    pub fn incompatibilities(
        &self,
        subject: &Subject,
        contract: &Contract,
        version: Option<Version>,
        normalize: bool,
    ) -> Result<Vec<String>> {
        contract.rule_set.iter().try_for_each(rule_check::check)?;
        let subject = valid_subject(&self.unalias(subject))?;
        let only = version.and_then(|version| self.stored(&subject, version, Deleted::Exclude));
        if let (None, Some(number @ Version::Number(_))) = (only, version) {
            return Err(no_version(&subject, number));
        }
        let config = self.config(&subject).main;
        let sent = self.prepare_new(&subject, contract.clone(), normalize)?;
        self.problems(&subject, &self.complete(&subject, sent, &config)?, &config, only)
    }

    pub(super) fn problems(
        &self,
        subject: &Subject,
        contract: &Contract,
        config: &RegistryConfig,
        only: Option<Stored>,
    ) -> Result<Vec<String>> {
        let level = config.compatibility.unwrap_or_default();
        let group = config.compatibility_group.as_deref();
        let earlier: Vec<_> = (self.history(subject, Deleted::Exclude).rev())
            .filter(|(entry, _)| only.is_none_or(|(only, _)| only.version == entry.version))
            .filter(|(_, old)| {
                group.is_none_or(|g| old.contract.property(g) == contract.property(g))
            })
            .take(if level.is_transitive() { usize::MAX } else { 1 })
            .collect();
        let parse = |contract: &Contract| {
            text::parse(contract, &self.dependencies(context_of(subject), contract)?)
        };

        let new = parse(contract)?;
        let mut problems = Vec::new();
        if config.validate_fields == Some(true) {
            let previous = earlier.first().map(|(_, content)| &content.contract);
            problems.extend(reserved_field_problems(contract, &new, previous));
        }
        for (entry, old) in
            earlier.into_iter().filter(|_| level.is_backward() || level.is_forward())
        {
            let old = (entry.version, &parse(&old.contract)?);
            problems.extend(compatibility::problems_following(&new, old, config));
        }
        Ok(problems)
    }
}

fn reserved_field_problems(
    contract: &Contract,
    schema: &Schema,
    previous: Option<&Contract>,
) -> Vec<String> {
    let (now, before) =
        (reserved_names(contract), previous.map(reserved_names).unwrap_or_default());
    let dropped = before.difference(&now).map(|name| format!("`{name}` is no longer reserved"));
    let used = (text::top_level_fields(schema).into_iter())
        .filter(|field| now.contains(field.as_str()))
        .map(|field| format!("the field `{field}` has a reserved name"));
    dropped.chain(used).collect()
}

fn reserved_names(contract: &Contract) -> BTreeSet<&str> {
    let names = contract.property("confluent:reserved").unwrap_or_default().split(',');
    names.map(str::trim).filter(|name| !name.is_empty()).collect()
}
