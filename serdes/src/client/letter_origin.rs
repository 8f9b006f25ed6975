//! Checks where a dead letter says that it is from.

use super::Contracts;
use crate::{Contract, ErrorKind, Result, Selection, resolve::Naming, rules::DeadLetter};

/// So many of a subject's latest versions are searched.
const MOST_VERSIONS: usize = 100;

impl Contracts {
    pub(super) async fn expects_letter(&self, naming: Naming, letter: &DeadLetter) -> Result<bool> {
        match self.find_version_for(naming, letter).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            found => found,
        }
    }

    async fn find_version_for(&self, mut naming: Naming, letter: &DeadLetter) -> Result<bool> {
        let catalog = &self.0.catalogs[0];
        naming.part = letter.part();
        let Some(subject) = catalog.subject(&naming, None).await? else { return Ok(false) };
        if letter.header(DeadLetter::SUBJECT).is_some_and(|stated| stated != subject.as_str()) {
            return Ok(false);
        }
        let latest = catalog.select(&subject, &Selection::Latest, None).await?.loaded;
        if names(&latest.version.contract, &letter.topic) {
            return Ok(true);
        }
        // Letters are often replayed just after the rule that made them was taken out.
        for number in (1..latest.version.version.unwrap_or(1)).rev().take(MOST_VERSIONS) {
            match catalog.by_number(&subject, number).await {
                Ok(earlier) if names(&earlier.version.contract, &letter.topic) => return Ok(true),
                Err(error) if error.is_retriable() || error.kind() == ErrorKind::Denied => {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(false)
    }
}

fn names(contract: &Contract, dead_letter_topic: &str) -> bool {
    let rules = contract.rule_set.iter().flat_map(|rules| rules.iter());
    let of_rules = rules.filter_map(|rule| rule.params.get("dlq.topic").map(String::as_str));
    of_rules.chain(contract.property("dlq.topic")).any(|it| it.trim() == dead_letter_topic)
}
