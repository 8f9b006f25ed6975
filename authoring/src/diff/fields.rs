//! Changes to the schema and to the tags that reach its fields.

use std::collections::{BTreeSet, HashMap};

use kafka_contracts_registry::{Compatibility, compatibility, normalized_schema};
use kafka_contracts_serdes::{Direction, Result, internal::shape::Kind};

use super::{Area, Change, Side, metadata::new_major_version, rules::has_own_migration};
use crate::{
    listing::{ListedField, type_name},
    wording::{has_word, listed},
};

/// Which new place each old one became: by Protobuf number, by name, or by Avro alias.
pub(super) struct Pairs {
    pub successors: Vec<Option<usize>>,
    pub is_added: Vec<bool>,
}

impl Pairs {
    pub fn new(old: &[ListedField<'_>], new: &[ListedField<'_>]) -> Self {
        let number = |place: &ListedField<'_>| Some(place.field?.protobuf.as_ref()?.number);
        let numbered = old.iter().chain(new).all(|place| number(place).is_some());
        let key = |place: &ListedField<'_>| match number(place).filter(|_| numbered) {
            Some(number) => number.to_string(),
            None => place.name().to_owned(),
        };
        let mut by_key: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, place) in new.iter().enumerate() {
            let aliases = place.field.iter().flat_map(|field| field.aliases.clone());
            for name in aliases.chain([key(place)]) {
                by_key.entry((place.parent, name)).or_default().push(at);
            }
        }
        let mut pairs = Self { successors: Vec::new(), is_added: vec![true; new.len()] };
        for place in old {
            let successor = pairs.new_parent_of(place).and_then(|parent| {
                let candidates = by_key.get(&(parent, key(place)))?.iter().copied();
                let is_same_message = |at: &usize| new[*at].via == place.via;
                (candidates.filter(|at| pairs.is_added[*at]))
                    .filter(|at| !(numbered && parent.is_none()) || is_same_message(at))
                    .min_by_key(|at| (!is_same_message(at), new[*at].name() != place.name()))
            });
            if let Some(at) = successor {
                pairs.is_added[at] = false;
            }
            pairs.successors.push(successor);
        }
        pairs
    }

    /// What the parent of an old place became. It is `Some(None)` at the top of the record.
    pub fn new_parent_of(&self, old: &ListedField<'_>) -> Option<Option<usize>> {
        old.parent.map_or(Some(None), |parent| self.successors[parent].map(Some))
    }
}

pub(super) fn changes(old: &Side<'_>, new: &Side<'_>, pairs: &Pairs) -> Result<Vec<Change>> {
    let (mut changes, mut tags) = (Vec::new(), Vec::new());
    let mut renamed = false;
    for (before, successor) in old.places.iter().zip(&pairs.successors) {
        match successor.map(|at| &new.places[at]) {
            Some(after) => {
                let details = field_details((old, before), (new, after));
                if !details.is_empty() {
                    let mut change = Change::safe(Area::Schema, &after.path, details.join("; "));
                    // The bytes are the same, but a consumer knows the field by its name.
                    change.breaking = before.name() != after.name()
                        && after.field.is_some_and(|field| field.protobuf.is_some());
                    renamed |= change.breaking;
                    changes.push(change);
                }
                tags.extend(tag_change(&before.tags, after));
            }
            None if pairs.new_parent_of(before).is_some() && is_declared(old, before) => {
                let heir = renumbered_as((old, before), new, pairs);
                renamed |= heir.is_some();
                changes.push(match heir {
                    None => Change::safe(Area::Schema, &before.path, "removed"),
                    Some(heir) => {
                        let what = format!("removed; if `{heir}` replaces it, its values are lost");
                        Change::breaking(Area::Schema, &before.path, what)
                    }
                });
            }
            None => {}
        }
    }
    for (after, _) in new.places.iter().zip(&pairs.is_added).filter(|(_, is_added)| **is_added) {
        if after.parent.is_none_or(|parent| !pairs.is_added[parent]) && is_declared(new, after) {
            let required = after.field.is_some_and(|field| field.required);
            let need = if required { "required" } else { "optional" };
            let what = format!("added ({need} `{}`)", type_name(&new.schema.shape, after.node));
            changes.push(Change::safe(Area::Schema, &after.path, what));
        }
        tags.extend(tag_change(&[], after));
    }
    changes.extend(reference_changes(old, new));
    if changes.is_empty() && !same_text(old, new)? {
        let what = "the text changed in tags, descriptions, constraints or other attributes";
        changes.push(Change::safe(Area::Schema, "", what));
    }
    if !changes.is_empty() {
        judge(old, new, renamed, &mut changes);
    }
    changes.extend(tags);
    Ok(changes)
}

/// Marks the changes that the compatibility level forbids and no migration bridges.
fn judge(old: &Side<'_>, new: &Side<'_>, renamed: bool, changes: &mut Vec<Change>) {
    let (wanted, had) = (&new.file.config, &old.file.config);
    let level = wanted.compatibility.or(had.compatibility).filter(|it| *it != Compatibility::None);
    let level = level.unwrap_or_default();
    let policy = wanted.compatibility_policy.or(had.compatibility_policy).unwrap_or_default();
    let backward = compatibility::read_problems(new.schema, old.schema, policy);
    let forward = compatibility::read_problems(old.schema, new.schema, policy);
    let is_major = new_major_version(old, new).is_some();
    let bridged = |direction| is_major && has_own_migration(old, new, direction);

    if renamed && bridged(Direction::Upgrade) && bridged(Direction::Downgrade) {
        changes.iter_mut().for_each(|change| change.breaking = false);
    }
    let old_readers = "a reader of the old version cannot read new records";
    let directions = [
        (backward, level.is_backward(), Direction::Upgrade, "old records cannot be read"),
        (forward, level.is_forward(), Direction::Downgrade, old_readers),
    ];
    for (problems, is_promised, direction, effect) in directions {
        if problems.is_empty() || bridged(direction) {
            continue;
        }
        if !is_promised && !is_major {
            changes.push(Change::safe(Area::Schema, "", format!("{effect}, which {level} allows")));
            continue;
        }
        for problem in problems {
            let (place, reason) = problem.split_once("`: ").unwrap_or(("", &problem));
            let is_about = |change: &&mut Change| {
                let name = change.target.as_deref().and_then(|path| path.rsplit('.').next());
                name.is_some_and(|name| has_word(place.rsplit('.').next().unwrap_or(place), name))
            };
            match changes.iter_mut().find(is_about) {
                Some(change) => {
                    change.breaking = true;
                    change.description.push_str(&format!("; {effect}: {reason}"));
                }
                None => {
                    changes.push(Change::breaking(Area::Schema, "", format!("{effect}: {problem}")))
                }
            }
        }
    }
}

/// A new Protobuf field of the same type beside a removed one. To a registry that is compatible,
/// as each side reads zero for what the other wrote.
fn renumbered_as<'a>(
    (old, before): (&Side<'_>, &ListedField<'_>),
    new: &'a Side<'_>,
    pairs: &Pairs,
) -> Option<&'a str> {
    before.field?.protobuf.as_ref()?;
    let (parent, wanted) =
        (pairs.new_parent_of(before)?, type_name(&old.schema.shape, before.node));
    let mut added = new.places.iter().zip(&pairs.is_added).filter(|(_, is_added)| **is_added);
    let is_alike = |it: &ListedField<'_>| {
        (it.parent, &it.via) == (parent, &before.via)
            && type_name(&new.schema.shape, it.node) == wanted
    };
    added.find(|(after, _)| is_alike(after)).map(|(after, _)| after.path.as_str())
}

fn field_details(
    old: (&Side<'_>, &ListedField<'_>),
    new: (&Side<'_>, &ListedField<'_>),
) -> Vec<String> {
    let mut details = Vec::new();
    if old.1.name() != new.1.name() {
        details.push(format!("renamed from `{}`", old.1.name()));
    }
    let [before, after] = [old, new].map(|(side, it)| type_name(&side.schema.shape, it.node));
    if before != after {
        details.push(format!("the type `{before}` became `{after}`"));
    }
    let [before, after] = [old, new].map(|(side, place)| symbols(side, place));
    for (verb, these, those) in [("added", &after, &before), ("removed", &before, &after)] {
        if !these.is_subset(those) && !those.is_empty() {
            details.push(format!("symbols {verb}: {}", listed(these.difference(those))));
        }
    }
    let Some((before, after)) = old.1.field.zip(new.1.field) else { return details };
    if before.required != after.required {
        details.push(if after.required { "now required" } else { "no longer required" }.into());
    } else if before.default != after.default {
        details.push("the default changed".into());
    }
    if before.checks != after.checks {
        details.push("the inline rules changed".into());
    }
    details
}

fn symbols<'a>(side: &Side<'a>, place: &ListedField<'_>) -> BTreeSet<&'a str> {
    let shape = &side.schema.shape;
    let enums =
        shape.branches(&place.node).iter().filter_map(|&branch| match &shape[branch].kind {
            Kind::Enum(found) => Some(found),
            _ => None,
        });
    enums.flat_map(|found| &found.symbols).map(|(symbol, _)| symbol.as_str()).collect()
}

/// The undeclared properties of an open object have a place only while a tag reaches them.
fn is_declared(side: &Side<'_>, place: &ListedField<'_>) -> bool {
    place.field.is_some() || !matches!(side.schema.shape[place.node].kind, Kind::Any)
}

fn tag_change(before: &[String], after: &ListedField<'_>) -> Option<Change> {
    let lists = [("tagged", &after.tags[..], before), ("no longer tagged", before, &after.tags)];
    let parts: Vec<_> = (lists.into_iter())
        .map(|(verb, these, those)| (verb, listed(these.iter().filter(|it| !those.contains(it)))))
        .filter(|(_, tags)| !tags.is_empty())
        .map(|(verb, tags)| format!("{verb} {tags}"))
        .collect();
    (!parts.is_empty()).then(|| Change::safe(Area::Tags, &after.path, parts.join("; ")))
}

fn reference_changes(old: &Side<'_>, new: &Side<'_>) -> Vec<Change> {
    let (before, after) = (&old.file.contract.references, &new.file.contract.references);
    let gone = before.iter().filter(|it| after.iter().all(|other| other.name != it.name));
    let gone = gone.map(|it| Change::safe(Area::Schema, &it.name, "the reference is removed"));
    let others = after.iter().filter_map(|now| {
        let what = match before.iter().find(|then| then.name == now.name) {
            None => format!("a new reference to `{}`", now.subject),
            Some(then) if then.subject != now.subject => format!("now refers to `{}`", now.subject),
            Some(then) if then.version != now.version && then.version.min(now.version) > 0 => {
                format!("now refers to version {}, not {}", now.version, then.version)
            }
            Some(_) => return None,
        };
        Some(Change::safe(Area::Schema, &now.name, what))
    });
    gone.chain(others).collect()
}

/// Whether the two schemas, and all that they refer to, differ in layout at most.
fn same_text(old: &Side<'_>, new: &Side<'_>) -> Result<bool> {
    let texts = |side: &Side<'_>| -> Result<BTreeSet<String>> {
        let used = side.file.dependencies()?;
        let parts = used.iter().map(|(_, contract)| contract).chain([&side.file.contract]);
        let normalized = parts.enumerate().map(|(at, part)| {
            normalized_schema(part, &used[..at].to_vec()).unwrap_or_else(|_| part.schema.clone())
        });
        Ok(normalized.collect())
    };
    Ok(texts(old)? == texts(new)?)
}
