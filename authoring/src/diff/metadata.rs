//! Changes to properties, tag patterns, the subject and its settings.

use std::collections::BTreeSet;

use kafka_contracts_serdes::Lifecycle;

use super::{Area, Change, Side};
use crate::{
    ContractFile,
    file::{REDACTED, major_version, major_version_property},
    wording::listed,
};

/// The property that says so, if `new` begins another major version.
pub(super) fn new_major_version<'a>(old: &Side<'a>, new: &Side<'a>) -> Option<&'a str> {
    let property = major_version_property(new.file).or(major_version_property(old.file))?;
    let [before, after] = [old, new].map(|side| major_version(side.file, property));
    (before != after && before != REDACTED && after != REDACTED).then_some(property)
}

pub(super) fn changes(old: &Side<'_>, new: &Side<'_>) -> Vec<Change> {
    let (old, new) = (old.file, new.file);
    let [before, after] = [old, new].map(|it| it.contract.metadata.clone().unwrap_or_default());
    let mut changes = Vec::new();
    if old.subject != new.subject {
        let (old, new) = (&old.subject, &new.subject);
        let what = format!("`{old}` became `{new}`, which has other versions and other keys");
        changes.push(Change::breaking(Area::Metadata, "subject", what));
    }
    for name in before.properties.keys().chain(after.properties.keys()).collect::<BTreeSet<_>>() {
        let is_secret = old.is_sensitive(name) || new.is_sensitive(name);
        let what = match (before.properties.get(name), after.properties.get(name)) {
            (then, now) if then == now => continue,
            (Some(then), Some(now)) if then == REDACTED || now == REDACTED => continue,
            (_, None) => "removed".to_owned(),
            _ if is_secret => "has a new value, which is sensitive".to_owned(),
            (None, Some(now)) => format!("set to `{now}`"),
            (Some(then), Some(now)) => format!("`{then}` became `{now}`"),
        };
        changes.push(match name == "lifecycle" && allows_writes(old) && !allows_writes(new) {
            true => Change::breaking(Area::Metadata, name, format!("{what}; writes are refused")),
            false => Change::safe(Area::Metadata, name, what),
        });
    }
    for name in before.sensitive.symmetric_difference(&after.sensitive) {
        let what = if new.is_sensitive(name) { "now sensitive" } else { "no longer sensitive" };
        changes.push(Change::safe(Area::Metadata, name, what));
    }
    for pattern in before.tags.keys().chain(after.tags.keys()).collect::<BTreeSet<_>>() {
        let what = match after.tags.get(pattern) {
            now if now == before.tags.get(pattern) => continue,
            Some(tags) => format!("the pattern now gives {}", listed(tags)),
            None => "the pattern is removed".to_owned(),
        };
        changes.push(Change::safe(Area::Tags, pattern, what));
    }
    // A version in a registry has no settings of its own to compare.
    if old.version().is_none() && new.version().is_none() {
        let settings = |file: &ContractFile| {
            let level = file.config.compatibility.map(|level| level.to_string());
            [
                ("compatibility", level),
                ("compatibilityGroup", file.config.compatibility_group.clone()),
            ]
        };
        for (_, (key, now)) in settings(old).into_iter().zip(settings(new)).filter(|(a, b)| a != b)
        {
            let what = now.map_or("removed".to_owned(), |now| format!("set to `{now}`"));
            changes.push(Change::safe(Area::Metadata, key, what));
        }
    }
    changes
}

fn allows_writes(file: &ContractFile) -> bool {
    matches!(file.contract.lifecycle(), Ok(Lifecycle::Active | Lifecycle::Deprecated))
}
