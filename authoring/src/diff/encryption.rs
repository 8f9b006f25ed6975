//! Changes to what is encrypted and with which key, however they come about: through a rule, a
//! tag, a property or the schema.

use kafka_contracts_rules_encryption::RuleParameters;
use kafka_contracts_serdes::{Direction, Format, Result, rules::FieldType};

use super::{Area, Change, Side, fields::Pairs};
use crate::coverage::{
    Place, Protection,
    branches::{Case, Step, cases, steps_to},
};

const UNREADABLE: &str = "a reader of the new version cannot decrypt old records";
/// How many lists deep the strings of one JSON property are looked for.
const NESTED_LISTS: usize = 8;

pub(super) fn changes(old: &Side<'_>, new: &Side<'_>, pairs: &Pairs) -> Result<Vec<Change>> {
    let is_json = [old, new].iter().all(|side| side.schema.shape.format == Format::Json);
    let is_sealed = |side: &Side<'_>, place: &Place<'_>| {
        !side.rules.protection(Some(place), Direction::Write).is_empty()
    };
    let mut changes: Vec<_> = compare((old, None), (new, None), "").into_iter().collect();
    for (before, successor) in old.places.iter().zip(&pairs.successors) {
        let after = successor.map(|at| &new.places[at]).filter(|after| after.is_leaf());
        let change = match after.filter(|_| before.is_leaf()) {
            Some(after) => compare((old, Some(before)), (new, Some(after)), ""),
            None if is_sealed(old, before) => moved(old, new, pairs, before, *successor),
            None => None,
        };
        let is_open_question =
            is_json && is_sealed(old, before) && !change.as_ref().is_some_and(|it| it.breaking);
        changes.extend(change);
        if is_open_question {
            changes.extend(by_branch(old, new, before, &old.places)?);
        }
    }
    // A property that is newly declared leaves the reach of `additionalProperties`.
    if is_json && old.places.iter().any(|place| place.field.is_none() && is_sealed(old, place)) {
        let added = new.places.iter().zip(&pairs.is_added).filter(|(_, is_added)| **is_added);
        for (after, _) in added.filter(|(after, _)| after.is_leaf()) {
            changes.extend(by_branch(old, new, after, &new.places)?);
        }
    }
    Ok(changes)
}

/// A breaking change to a JSON value in some branch, whether or not both versions declare it.
fn by_branch(
    old: &Side<'_>,
    new: &Side<'_>,
    place: &Place<'_>,
    all: &[Place<'_>],
) -> Result<Option<Change>> {
    let tagged = |case: &Case| Place { tags: case.tags.iter().cloned().collect(), ..place.clone() };
    let layers =
        |side: &Side<'_>, case: &Case| side.rules.protection(Some(&tagged(case)), Direction::Write);
    let mut steps = steps_to(place, all);
    for _ in 0..=NESTED_LISTS {
        let mut before = cases(old.schema, &old.file.contract, &steps)?;
        let mut after = cases(new.schema, &new.file.contract, &steps)?;
        before.retain(|was| {
            let is_same =
                |now: &Case| now.marks == was.marks && layers(new, now) == layers(old, was);
            after.iter().position(is_same).map(|at| after.remove(at)).is_none()
        });
        for was in before.iter().filter(|was| was.is_declared || !layers(old, was).is_empty()) {
            let likeness = |now: &Case| now.marks.intersection(&was.marks).count();
            let best = after.iter().map(likeness).max();
            for now in after.iter().filter(|now| Some(likeness(now)) == best) {
                let note = match (now.is_declared, now.marks.is_empty()) {
                    (true, true) => "",
                    (true, false) => "in one branch: ",
                    (false, _) => "if a producer still sends it, as the open object allows: ",
                };
                let change = compare((old, Some(&tagged(was))), (new, Some(&tagged(now))), note);
                if change.as_ref().is_some_and(|change| change.breaking) {
                    return Ok(change);
                }
            }
        }
        steps.push(Step::Item);
    }
    Ok(None)
}

/// An encrypted field is gone. If it may live on as a new field, one such must be as protected.
fn moved(
    old: &Side<'_>,
    new: &Side<'_>,
    pairs: &Pairs,
    before: &Place<'_>,
    successor: Option<usize>,
) -> Option<Change> {
    let added = new.places.iter().zip(&pairs.is_added).filter(|(_, is_added)| **is_added);
    let heirs = added.map(|(after, _)| after).filter(|after| {
        let is_beside = pairs.new_parent_of(before) == Some(after.parent);
        let is_inside = successor.is_some() && after.parent == successor;
        let is_alike = after.leaves.iter().any(|leaf| before.leaves.contains(leaf));
        after.is_leaf() && (after.name() == before.name() || is_alike && (is_beside || is_inside))
    });
    let note = format!("if it takes the place of `{}`: ", before.path);
    let verdicts = heirs.map(|heir| compare((old, Some(before)), (new, Some(heir)), &note));
    verdicts.min_by_key(|verdict| verdict.as_ref().map(|change| change.breaking))?
}

/// A place, or with `None` the payload.
type Spot<'a> = (&'a Side<'a>, Option<&'a Place<'a>>);

fn compare(old: Spot<'_>, new: Spot<'_>, note: &str) -> Option<Change> {
    let layers = |(side, place): Spot<'_>, direction| side.rules.protection(place, direction);
    let (before, after) = (layers(old, Direction::Write), layers(new, Direction::Write));
    let decrypted = |spot| !layers(spot, Direction::Read).is_empty();
    let (breaking, what) = match (&before[..], &after[..]) {
        ([], []) => return None,
        // The writer's contract decides how a payload is read, so old payloads stay readable.
        ([], _) if new.1.is_none() || !decrypted(new) => (false, "now encrypted".to_owned()),
        ([], _) => {
            let effect = "a reader of the new version fails on old records, which hold it in clear";
            (true, format!("now encrypted; {effect}"))
        }
        (_, []) => (true, "no longer encrypted; it would be written in clear".to_owned()),
        _ if decrypted(old) && !decrypted(new) => (true, "no longer decrypted on read".to_owned()),
        _ if old.1.zip(new.1).is_some_and(changes_encoding) => {
            let what = "changed between string and bytes, which hold ciphertext differently";
            (true, format!("{what}; {UNREADABLE}"))
        }
        _ if before.len() != after.len() => (
            true,
            format!("encrypted by {} rules, not {}; {UNREADABLE}", after.len(), before.len()),
        ),
        _ => {
            let is_secret = |name: &str| [old, new].iter().any(|it| it.0.file.is_sensitive(name));
            let found = before.iter().zip(&after).filter_map(|it| layer_change(it, &is_secret));
            found.max_by_key(|(breaking, _)| *breaking)?
        }
    };
    let target = new.1.map_or("the payload", |place| &place.path);
    Some(Change { breaking, ..Change::safe(Area::Encryption, target, format!("{note}{what}")) })
}

/// A string holds its ciphertext in base64, and bytes hold it as it is.
fn changes_encoding((before, after): (&Place<'_>, &Place<'_>)) -> bool {
    let has = |place: &Place<'_>, wanted| place.leaves.iter().any(|(leaf, _)| *leaf == wanted);
    [(FieldType::String, FieldType::Bytes), (FieldType::Bytes, FieldType::String)]
        .into_iter()
        .any(|(from, to)| has(before, from) && !has(after, from) && has(after, to))
}

fn layer_change(
    (before, after): (&Protection, &Protection),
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
    let what = if before.kek_name != after.kek_name {
        became("KEK", "encrypt.kek.name", &before.kek_name, &after.kek_name)
    } else if before.algorithm != after.algorithm {
        let (before, after) = (before.algorithm.to_string(), after.algorithm.to_string());
        became("algorithm", "encrypt.dek.algorithm", &before, &after)
    } else if before.expiry_days.is_some() != after.expiry_days.is_some() {
        let state = if after.expiry_days.is_some() { "on" } else { "off" };
        format!("key rotation is switched {state}, which changes the ciphertext's layout")
    } else if before.dek_subject != after.dek_subject {
        "the key of another subject is used".to_owned()
    } else if differ(&before.kms_type, &after.kms_type)
        || differ(&before.kms_key_id, &after.kms_key_id)
    {
        let what =
            "the KMS key changed but the KEK's name did not, so every client refuses the rule";
        return Some((true, what.to_owned()));
    } else {
        let rotation = || (false, "the key is rotated at another age".to_owned());
        return (before.expiry_days != after.expiry_days).then(rotation);
    };
    Some((true, format!("{what}; {UNREADABLE}")))
}
