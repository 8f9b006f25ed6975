//! The walk of JSON Schema, which follows the value and the schema together.

mod walker;

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use super::{Selector, layers};
use crate::{
    Direction, Result, TagReach,
    coverage::{Coverage, Navigator},
    record::key_bit,
    rules::FieldSite,
    schema::json::Subschema,
};

pub(crate) struct JsonWalk {
    pub(super) coverage: Arc<Coverage>,
    pub(super) rule: usize,
    pub(super) navigator: Navigator,
    /// What the rule makes of the tags of each subschema, then of those of each tag path.
    tag_lists: Vec<TagList>,
    /// For each subschema the members worth entering, if it leads to any value of the rule's.
    members: Vec<Option<Box<Members>>>,
    /// The cover of a whole record, which a protecting rule with no tags has from the start.
    at_root: Cover,
    takes_described_values: bool,
    /// There are tag paths or references with rules, which the walk has to keep track of.
    follows_paths: bool,
    /// One of the tag paths is the rule's, so it can select any member, declared or not.
    wants_a_path: bool,
    needs_full_names: bool,
    /// The schema has the rule's tags on a member's name or inside a string.
    has_tags_out_of_reach: bool,
    /// The direction, if the rule encrypts and a value can have several layers.
    layers: Option<Direction>,
    /// Whether a value needs more than its inline tags, which few schemas ask for.
    is_intricate: bool,
    as_java: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum TagList {
    Empty,
    Unwanted,
    Wanted,
}

struct Members {
    /// Each name with the subschema that `properties` gives it, if they are few and known.
    few: Option<Vec<(Box<str>, usize)>>,
    /// The bits of those names, or all bits.
    bits: u64,
    /// Whether nothing but `properties` gives such a member a subschema.
    is_declared_once: bool,
}

/// A value, and those that hold it.
pub(super) struct Route<'a> {
    pub outer: Option<&'a Route<'a>>,
    pub at: usize,
    /// The cell of its name, if it is a member.
    pub key: Option<usize>,
    /// Where its subschemas are on the stack.
    pub active: Range<usize>,
    /// Where its tag paths' states begin.
    states: usize,
    cover: Cover,
}

#[derive(Clone, Copy, PartialEq)]
enum Cover {
    None,
    /// Java hands an object's tags to its plain members, and no further.
    IfPlain,
    Whole,
}

impl JsonWalk {
    pub fn new(selector: &Selector<'_>) -> Result<Self> {
        const FEW: usize = 16;
        let (coverage, rule, as_java) =
            (selector.coverage, selector.rule(), selector.reach == TagReach::Java);
        let takes_all = rule.rule.tags.is_empty();
        let takes = |name: Option<&str>| {
            takes_all && (selector.could_act)(&FieldSite { name, ..FieldSite::default() })
        };
        let takes_undeclared =
            |schema: &Subschema| schema.undeclared().next().is_some() && takes(None);
        let paths = &coverage.paths.all;
        let tagged_references: BTreeSet<_> =
            paths.iter().filter(|it| rule.wants(&it.tags)).map(|it| it.reference).collect();
        let mut navigator = coverage.navigator()?.seeking(selector.reach, |schema| {
            rule.wants(&schema.tags)
                || schema.declared_in.is_some_and(|it| {
                    tagged_references.contains(&Some(it)) || rule.reference == Some(it)
                })
                || schema.properties.iter().any(|(name, _)| takes(Some(name)))
                || takes_undeclared(schema)
        });
        navigator.follows_first_scope = selector.decrypts();
        let (all, matters) = (navigator.subschemas(), &navigator.matters);
        let members_of = |schema: &Subschema| {
            let worth = |(name, child): &&(String, usize)| matters[*child] || takes(Some(name));
            let names: Vec<_> = schema
                .properties
                .iter()
                .filter(worth)
                .map(|it| (Box::<str>::from(&*it.0), it.1))
                .collect();
            let is_open = schema.undeclared().any(|it| matters[it]) || takes_undeclared(schema);
            let few = (!is_open && names.len() <= FEW).then_some(names);
            let bits = |names: &Vec<(Box<str>, _)>| {
                names.iter().fold(0, |bits, it| bits | key_bit(it.0.as_bytes()))
            };
            let is_declared_once =
                schema.pattern_properties.is_empty() && !navigator.needs_every_branch;
            Box::new(Members { bits: few.as_ref().map_or(u64::MAX, bits), few, is_declared_once })
        };
        let members = all.iter().zip(matters).map(|(it, matters)| matters.then(|| members_of(it)));
        let tag_list = |tags: &Vec<String>| match tags.is_empty() {
            true => TagList::Empty,
            false if rule.wants(tags) => TagList::Wanted,
            false => TagList::Unwanted,
        };
        let tag_lists = all.iter().map(|it| &it.tags).chain(paths.iter().map(|it| &it.tags));
        let mut out_of_reach = all.iter().flat_map(|it| [it.property_names, it.content]).flatten();
        let has_tags_out_of_reach =
            selector.hides() && !as_java && !takes_all && out_of_reach.any(|it| matters[it]);
        let (follows_paths, wants_a_path) =
            (!paths.is_empty() || rule.is_inherited(), !tagged_references.is_empty());
        let repeats = rule.encrypts()
            && layers::can_repeat(&navigator, |at| matters[at] || wants_a_path || takes_all);
        Ok(Self {
            coverage: Arc::clone(coverage),
            rule: selector.rule,
            tag_lists: tag_lists.map(tag_list).collect(),
            members: members.collect(),
            at_root: if takes_all && rule.protection.is_some() && !as_java {
                Cover::Whole
            } else {
                Cover::None
            },
            takes_described_values: takes_all,
            follows_paths,
            wants_a_path,
            needs_full_names: selector.needs_full_names,
            has_tags_out_of_reach,
            layers: repeats.then_some(selector.direction),
            is_intricate: follows_paths
                || has_tags_out_of_reach
                || selector.needs_full_names
                || repeats,
            as_java,
            navigator,
        })
    }

    /// The tags that an entry of `tag_lists` is about.
    #[inline]
    fn tags(&self, list: usize) -> &[String] {
        let all = self.navigator.subschemas();
        all.get(list).map_or_else(|| &self.coverage.paths.all[list - all.len()].tags, |it| &it.tags)
    }

    pub fn depends_on_values(&self) -> bool {
        self.navigator.depends_on_values()
    }
}
