//! Changes to what is protected and with which key, however they come about: through a rule, a
//! tag, a property, a migration or the schema.

use kafka_contracts_rules_encryption::RuleParameters;
use kafka_contracts_serdes::{
    Direction, Result, Rule,
    internal::coverage::{Loss, Mask, Route},
    rules::Protection,
};

use super::{Area, Change, Side, fields::Pairs};
use crate::listing::{Layer, ListedField, action_in, roots};

/// We open each record under the version that wrote it, and Confluent's clients under the reader's.
const FOR_CONFLUENT: &str = "Confluent's clients cannot read old records as the new version";

pub(super) fn changes(old: &Side<'_>, new: &Side<'_>, pairs: &Pairs) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (position, root) in roots(old.schema).into_iter().enumerate() {
        let name = old.schema.record_name(root).filter(|_| old.schema.protobuf_file().is_some());
        let simple = name.and_then(|it| it.rsplit('.').next());
        let successor = new.schema.message(name).or_else(|_| new.schema.message(simple));
        let Some(successor) = successor.ok().or((position == 0).then_some(new.schema.root)) else {
            continue;
        };
        let losses = old.rules.coverage.losses(
            root,
            (&new.rules.coverage, successor),
            Direction::Upgrade,
        )?;
        let prefix = simple.filter(|_| position > 0).map(|it| format!("{it}.")).unwrap_or_default();
        changes.extend(losses.iter().map(|loss| dropped(loss, &prefix, new)));
    }
    changes.dedup();
    changes.extend(compare((old, None), (new, None)));
    for (before, successor) in old.places.iter().zip(&pairs.successors) {
        let Some(after) = successor.map(|at| &new.places[at]) else { continue };
        changes.extend(compare((old, Some(before)), (new, Some(after))));
        changes.extend(
            [Direction::Write, Direction::Read]
                .into_iter()
                .find_map(|it| mask_change((old, before), (new, after), it)),
        );
    }
    Ok(changes)
}

fn dropped(Loss { from, to, what, route }: &Loss, prefix: &str, new: &Side<'_>) -> Change {
    let is_mixed = || {
        new.places
            .iter()
            .any(|it| it.path == to.trim_end_matches("[]") && is_partly_encrypted(new, it))
    };
    let condition = match route {
        Route::Declared if is_mixed() => "in one branch: ".to_owned(),
        Route::Declared => String::new(),
        Route::Undeclared => "if a producer still sends it, as the open object allows: ".to_owned(),
        Route::Copied => format!("a migration moves `{from}` here: "),
        Route::Presumed => format!("if it takes the place of `{from}`: "),
    };
    let part = if what.starts_with("wholly") { "some of it" } else { "it" };
    let effect = match what.ends_with("on read") {
        true => format!("readers would get {part}"),
        false => format!("{part} would be written"),
    };
    let target = if to.is_empty() { "the payload".to_owned() } else { format!("{prefix}{to}") };
    Change::breaking(
        Area::Encryption,
        &target,
        format!("{condition}no longer {what}; {effect} in clear"),
    )
}

/// How a field that stays masked may be masked less well. What two expressions leave of a value
/// cannot be compared, so a mask that does not hide everything has to stay as it is.
fn mask_change(
    (old, before): (&Side<'_>, &ListedField<'_>),
    (new, after): (&Side<'_>, &ListedField<'_>),
    direction: Direction,
) -> Option<Change> {
    let masks = |side: &Side<'_>, field: &ListedField<'_>| -> Vec<(String, bool)> {
        let all = side.rules.coverage.rules().iter().enumerate();
        let masks = all.filter(|(number, it)| {
            it.protection == Some(Protection::Masks)
                && it.runs_in(direction)
                && side.rules.selects(*number, field)
        });
        let expression =
            |rule: &Rule| rule.expr.iter().flat_map(|it| it.split_whitespace()).collect();
        masks
            .map(|(_, it)| (expression(&it.rule), action_in(&it.rule, direction) == "NONE"))
            .collect()
    };
    let is_partial = |side: &Side<'_>, field: &ListedField<'_>| {
        let mut shields =
            field.values.iter().filter_map(|(place, _)| side.rules.coverage.shield(place));
        shields.any(|it| {
            Mask::Partial == if direction == Direction::Write { it.on_write } else { it.on_read }
        })
    };
    let (then, now) = (masks(old, before), masks(new, after));
    let are_tolerated = |masks: &[(String, bool)]| masks.iter().all(|(_, it)| *it);
    let is_gone = |(expression, _): &(String, bool)| now.iter().all(|it| it.0 != *expression);
    let what = if then.is_empty() || now.is_empty() {
        return None;
    } else if are_tolerated(&now) && !are_tolerated(&then) {
        "a failure to mask is now tolerated"
    } else if is_partial(old, before) && is_partial(new, after) && then.iter().any(is_gone) {
        "a mask that leaves some of it in clear has changed, and may leave more"
    } else {
        return None;
    };
    Some(Change::breaking(Area::Encryption, &after.path, what))
}

fn is_partly_encrypted(side: &Side<'_>, field: &ListedField<'_>) -> bool {
    let is_encrypted =
        |(place, _): &(_, _)| side.rules.coverage.shield(place).is_some_and(|it| it.is_encrypted);
    field.values.iter().any(is_encrypted) && !field.values.iter().all(is_encrypted)
}

/// A field, or with `None` the payload.
type Spot<'a> = (&'a Side<'a>, Option<&'a ListedField<'a>>);

/// How the encryption of something that stays encrypted, or becomes so, has changed.
fn compare(old: Spot<'_>, new: Spot<'_>) -> Option<Change> {
    let layers = |(side, field): Spot<'_>, direction| side.rules.layers(field, direction);
    let (before, after) = (layers(old, Direction::Write), layers(new, Direction::Write));
    let decrypted = |spot| !layers(spot, Direction::Read).is_empty();
    let is_partly = |(side, field): Spot<'_>| field.is_some_and(|it| is_partly_encrypted(side, it));
    let (breaking, what) = match (&before[..], &after[..]) {
        (_, []) => return None,
        ([], _) if new.1.is_none() || !decrypted(new) => (false, "now encrypted".to_owned()),
        ([], _) => (false, format!("now encrypted; {FOR_CONFLUENT}")),
        _ if decrypted(old) && !decrypted(new) => (true, "no longer decrypted on read".to_owned()),
        _ if before == after && is_partly(old) && !is_partly(new) => {
            (false, format!("now encrypted in every branch; {FOR_CONFLUENT}"))
        }
        _ => {
            let is_secret = |name: &str| [old, new].iter().any(|it| it.0.file.is_sensitive(name));
            let found = before.iter().zip(&after).filter_map(|it| layer_change(it, &is_secret));
            let count = (before.len() != after.len()).then(|| {
                (
                    false,
                    format!(
                        "encrypted by {} rules, not {}; {FOR_CONFLUENT}",
                        after.len(),
                        before.len()
                    ),
                )
            });
            found.chain(count).max_by_key(|(breaking, _)| *breaking)?
        }
    };
    let target = new.1.map_or("the payload", |field| &field.path);
    Some(Change { breaking, ..Change::safe(Area::Encryption, target, what) })
}

fn layer_change(
    (before, after): (&Layer, &Layer),
    is_secret: &dyn Fn(&str) -> bool,
) -> Option<(bool, String)> {
    if after.tolerates_failure && !before.tolerates_failure {
        return Some((true, "a failure to encrypt is now tolerated".to_owned()));
    }
    let Some(after) = &after.parameters else {
        let what = "the rule's parameters are no longer valid".to_owned();
        return before.parameters.is_some().then_some((true, what));
    };
    let before: &RuleParameters = before.parameters.as_ref()?;
    let became = |what: &str, property: &str, before: &str, after: &str| match is_secret(property) {
        true => format!("the {what} changed"),
        false => format!("the {what} `{before}` became `{after}`"),
    };
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    let is_moved =
        differ(&before.kms_type, &after.kms_type) || differ(&before.kms_key_id, &after.kms_key_id);
    let shared = "so forgetting a person would leave their new records readable";
    match (&before.seal_person, &after.seal_person) {
        (Some(_), None) => {
            return Some((true, format!("no longer under a key for each person, {shared}")));
        }
        (Some(one), Some(other)) if one != other || before.kek_name != after.kek_name => {
            return Some((
                true,
                "`seal.person` or its KEK changed, so a person has to be forgotten under both"
                    .to_owned(),
            ));
        }
        (None, Some(_)) => {
            return Some((
                false,
                "now under a key for each person; earlier records cannot be erased".to_owned(),
            ));
        }
        _ => {}
    }
    let what = if before.seal_into != after.seal_into {
        "the ciphertext goes to another field".to_owned()
    } else if before.kek_name != after.kek_name {
        became("KEK", "encrypt.kek.name", &before.kek_name, &after.kek_name)
    } else if is_moved {
        let what =
            "the KMS key changed but the KEK's name did not, so every client refuses the rule";
        return Some((true, what.to_owned()));
    } else if before.algorithm != after.algorithm {
        let (before, after) = (before.algorithm.to_string(), after.algorithm.to_string());
        became("algorithm", "encrypt.dek.algorithm", &before, &after)
    } else if before.expiry_days.is_some() != after.expiry_days.is_some() {
        let state = if after.expiry_days.is_some() { "on" } else { "off" };
        format!("key rotation is switched {state}, which changes the ciphertext's layout")
    } else if before.dek_subject != after.dek_subject {
        "the key of another subject is used".to_owned()
    } else {
        let rotation = || (false, "the key is rotated at another age".to_owned());
        return (before.expiry_days != after.expiry_days).then(rotation);
    };
    Some((false, format!("{what}; {FOR_CONFLUENT}")))
}
