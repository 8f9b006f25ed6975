//! Refuses a version that would write in clear what the subject's latest version encrypts.

use std::collections::{BTreeSet, HashMap};

use crate::{
    Direction, Format, Result, Rule, Subject,
    engine::{Wiring, patterns},
    schema::{Kind, Loaded, NodeId, Shape, invalid},
};

pub(super) fn check(
    wiring: &Wiring,
    subject: &Subject,
    latest: &Loaded,
    chosen: &Loaded,
) -> Result<()> {
    if latest.contract() == chosen.contract() {
        return Ok(());
    }
    let lacks = |rule: &Rule, what: &str| {
        let message = format!(
            "the program's schema stands for a version of `{subject}` that lacks {what} of the \
             latest version; write with the latest version instead"
        );
        Err(invalid(message).with_rule(&rule.name).with_owner(latest.contract().owner()))
    };
    let kept = encryption_rules(wiring, chosen)?;
    for rule in encryption_rules(wiring, latest)? {
        let alike = || kept.iter().filter(|other| other.has_type(&rule.rule_type));
        let tags: BTreeSet<_> = alike().flat_map(|other| &other.tags).collect();
        if alike().any(|other| other.tags.is_empty()) {
            continue;
        }
        if rule.tags.is_empty() || !rule.tags.iter().all(|tag| tags.contains(tag)) {
            return lacks(rule, "this encryption rule");
        }
        let now = tagged_fields(chosen, &tags)?;
        for (key, wanted) in tagged_fields(latest, &rule.tags.iter().collect())? {
            let loses = |own: &Declarations| {
                own.tagged < wanted.tagged && (own.tagged == 0 || own.untagged > wanted.untagged)
            };
            if now.get(&key).is_some_and(loses) {
                return lacks(rule, &format!("the tags on `{}`", wanted.name));
            }
        }
    }
    Ok(())
}

fn encryption_rules<'a>(wiring: &Wiring, loaded: &'a Loaded) -> Result<Vec<&'a Rule>> {
    let mut rules = Vec::new();
    for rule in loaded.contract().rule_set.iter().flat_map(|rules| rules.iter()) {
        let encrypts = wiring.protects(rule) && rule.mode.runs_in(Direction::Write);
        if encrypts && wiring.is_enabled(rule, loaded.contract())? {
            rules.push(rule);
        }
    }
    Ok(rules)
}

/// How many of a field's declarations have one of the tags, and how many have none.
#[derive(Default)]
struct Declarations {
    name: String,
    tagged: usize,
    untagged: usize,
}

/// The fields by what pairs them between versions: a Protobuf number, or an Avro name or alias.
/// JSON Schema's objects need not have names, so its properties go by their own names, and its
/// patterns stand for themselves.
fn tagged_fields(
    loaded: &Loaded,
    tags: &BTreeSet<&String>,
) -> Result<HashMap<String, Declarations>> {
    let shape = &loaded.schema.shape;
    let has = |own: &[String]| own.iter().any(|tag| tags.contains(tag));
    let patterns: Vec<_> =
        patterns(loaded.contract())?.into_iter().filter(|it| has(&it.1)).collect();
    let texts = loaded.contract().metadata.iter().flat_map(|metadata| &metadata.tags);
    let texts: Vec<_> = texts.filter(|it| it.1.iter().any(|tag| tags.contains(tag))).collect();
    let mut fields = HashMap::new();
    for record in (0..shape.nodes.len() as u32).filter_map(|id| shape.record(NodeId(id))) {
        for field in &record.fields {
            let (name, by_pattern) = if shape.format == Format::Json {
                let names_it = |text: &str| text.ends_with(&field.name) || text.ends_with('*');
                (field.name.clone(), texts.iter().any(|(text, _)| names_it(text)))
            } else {
                let name = format!("{}.{}", record.name.full, field.name);
                let by_pattern = patterns.iter().any(|(pattern, _)| pattern.matches(&name));
                (name, by_pattern)
            };
            let is_tagged = by_pattern || has(&field.tags) || type_has(shape, field.node, &has, 8);
            let owner = if shape.format == Format::Json { "" } else { record.name.simple() };
            let own =
                field.protobuf.as_ref().map_or(field.name.clone(), |it| it.number.to_string());
            for key in field.aliases.iter().chain([&own]) {
                let found: &mut Declarations = fields.entry(format!("{owner}.{key}")).or_default();
                found.name.clone_from(&name);
                *(if is_tagged { &mut found.tagged } else { &mut found.untagged }) += 1;
            }
        }
    }
    Ok(fields)
}

/// Whether a type, or one that it holds without a field in between, is tagged.
fn type_has(shape: &Shape, id: NodeId, has: &dyn Fn(&[String]) -> bool, levels: usize) -> bool {
    let inner = match &shape[id].kind {
        Kind::Array(inner) | Kind::Map { value: inner, .. } => std::slice::from_ref(inner),
        Kind::Union(branches) => branches,
        Kind::Record(record) => record.others.as_slice(),
        _ => &[],
    };
    has(&shape[id].tags)
        || levels > 0 && inner.iter().any(|&it| type_has(shape, it, has, levels - 1))
}
