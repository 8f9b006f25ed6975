//! Changes to the rules, and migrations that do not suit the step between the two versions.

use kafka_contracts_serdes::{Direction, Phase, Rule, RuleKind, internal::ContractExt};
use serde_json::Value as Json;

use super::{Area, Change, Side, metadata::new_major_version};
use crate::{
    file::rule_json,
    listing::{ListedRule, action_in, roots},
};

pub(super) fn changes(old: &Side<'_>, new: &Side<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for before in old.rules.iter().filter(|before| named(new, before.rule).is_none()) {
        // A version's migrations describe the step up to it, and stay with it.
        if before.phase != Phase::Migration {
            changes.push(Change::safe(Area::Rules, &before.rule.name, "removed"));
        }
    }
    for after in new.rules.iter() {
        let before = named(old, after.rule);
        let mut what = match before {
            None => format!("added ({})", summary(after.rule)),
            Some(before) => differences(before, after).join("; "),
        };
        let broke = matches!(after.compiled, Some(Err(_)))
            && !after.rule.disabled
            && before.is_none_or(|before| !matches!(before.compiled, Some(Err(_))));
        let is_stricter = |direction| {
            refuses(after, direction)
                && before
                    .is_none_or(|it| !refuses(it, direction) || it.rule.expr != after.rule.expr)
        };
        let effect = match &after.compiled {
            Some(Err(error)) if broke => format!("it does not compile: {}", error.message()),
            _ if is_stricter(Direction::Read) => "a reader refuses old records that fail it".into(),
            _ if is_stricter(Direction::Write) => "writes that fail it are refused".into(),
            _ if may_copy(after) && !before.is_some_and(may_copy) => {
                "it may copy protected values to places in clear".into()
            }
            _ => String::new(),
        };
        what.push_str(if what.is_empty() || effect.is_empty() { "" } else { "; " });
        what.push_str(&effect);
        if !what.is_empty() {
            let breaking = broke || is_stricter(Direction::Read);
            changes.push(Change { breaking, ..Change::safe(Area::Rules, &after.rule.name, what) });
        }
    }
    if shared_order(old, new) != shared_order(new, old) {
        changes.push(Change::safe(Area::Rules, "", "the rules run in another order"));
    }
    let [before, after] = [old, new].map(|side| {
        let place = side.file.contract.rule_set.as_ref().and_then(|rule_set| rule_set.enable_at);
        shown(&serde_json::json!(place))
    });
    if before != after {
        changes.push(Change::safe(Area::Rules, "enableAt", format!("{before} became {after}")));
    }
    changes
}

/// Whether the new version has a migration in `direction` that is not left over from the old one.
pub(super) fn has_own_migration(old: &Side<'_>, new: &Side<'_>, direction: Direction) -> bool {
    let transforms = |entry: &&ListedRule<'_>| entry.rule.kind == RuleKind::Transform;
    new.rules.running(direction).into_iter().filter(transforms).any(|it| !is_left_over(old, it))
}

pub(super) fn migration_faults(old: &Side<'_>, new: &Side<'_>) -> Vec<Change> {
    let mut faults = Vec::new();
    let both_ways = [Direction::Upgrade, Direction::Downgrade];
    if let Some(property) = new_major_version(old, new)
        && !both_ways.iter().any(|direction| has_own_migration(old, new, *direction))
    {
        let what = "a new major version without migration rules";
        faults.push(Change::breaking(Area::Rules, property, what));
    }
    for entry in new.rules.iter().filter(|it| both_ways.iter().any(|way| it.runs_in(*way))) {
        let essence = |rule: &Rule| (rule.mode, rule.rule_type.to_uppercase(), rule.expr.clone());
        let mut earlier = old
            .file
            .contract
            .rules(Phase::Migration)
            .iter()
            .filter(|it| !it.disabled && it.expr.is_some());
        if is_left_over(old, entry) {
            let what =
                "the old version has this migration too; Confluent's clients would run it twice";
            faults.push(Change::safe(Area::Rules, &entry.rule.name, what));
        } else if let Some(twin) = earlier.find(|it| essence(it) == essence(entry.rule)) {
            let what = format!(
                "it repeats the old version's `{}`, so that would run twice; remove it",
                twin.name
            );
            faults.push(Change::breaking(Area::Rules, &entry.rule.name, what));
        }
    }
    // Only here is the schema known that the first upgrade reads.
    let first = new.rules.running(Direction::Upgrade).into_iter().next();
    let is_fit = |first: &&ListedRule<'_>| matches!(first.compiled, Some(Ok(_)));
    if let Some(first) = first.filter(is_fit).filter(|first| !is_left_over(old, first)) {
        let mut first = first.uncompiled();
        first.compile(Some((old.schema, &roots(old.schema))));
        if let Some(Err(error)) = &first.compiled {
            let what = format!("it does not suit the old version's records: {}", error.message());
            faults.push(Change::breaking(Area::Rules, &first.rule.name, what));
        }
    }
    faults
}

fn is_left_over(old: &Side<'_>, entry: &ListedRule<'_>) -> bool {
    old.file.contract.has_migration(entry.rule)
}

fn named<'a, 'b>(side: &'b Side<'a>, rule: &Rule) -> Option<&'b ListedRule<'a>> {
    side.rules.iter().find(|entry| entry.rule.name == rule.name)
}

fn shared_order<'a>(side: &'a Side<'_>, other: &Side<'_>) -> Vec<&'a str> {
    let shared = side.rules.iter().filter(|entry| named(other, entry.rule).is_some());
    shared.map(|entry| entry.rule.name.as_str()).collect()
}

fn may_copy(entry: &ListedRule<'_>) -> bool {
    entry.covered().allows_copies
}

fn refuses(entry: &ListedRule<'_>, direction: Direction) -> bool {
    entry.rule.kind == RuleKind::Condition
        && entry.runs_in(direction)
        && action_in(entry.rule, direction) != "NONE"
}

fn summary(rule: &Rule) -> String {
    let members = rule_json(rule);
    let [kind, mode] = ["kind", "mode"].map(|key| members[key].as_str().unwrap_or_default());
    let disabled = if rule.disabled { ", disabled" } else { "" };
    format!("{} {} on {mode}{disabled}", rule.rule_type, kind.to_lowercase())
}

fn differences(before: &ListedRule<'_>, after: &ListedRule<'_>) -> Vec<String> {
    let mut found = Vec::new();
    if before.phase != after.phase {
        found.push("moved to another list".to_owned());
    }
    let [then, now] = [before, after].map(|entry| {
        let mut members = rule_json(entry.rule);
        members["type"] = entry.rule.rule_type.to_uppercase().into();
        members
    });
    let keys =
        ["kind", "mode", "type", "tags", "expr", "onSuccess", "onFailure", "disabled", "doc"];
    for key in keys.into_iter().filter(|key| then[key] != now[key]) {
        found.push(format!("{key} {} became {}", shown(&then[key]), shown(&now[key])));
    }
    // A parameter may be a credential of a custom rule.
    let (then, now) = (&before.rule.params, &after.rule.params);
    let names = then.keys().chain(now.keys().filter(|name| !then.contains_key(*name)));
    for name in names.filter(|name| then.get(*name) != now.get(*name)) {
        found.push(format!("the parameter `{name}` changed"));
    }
    found
}

fn shown(value: &Json) -> String {
    match value {
        Json::Null => "unset".to_owned(),
        Json::String(text) => {
            format!("`{}`", text.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        other => format!("`{other}`"),
    }
}
