//! Tag paths that miss the field which they were meant for.

use std::collections::BTreeSet;

use super::{
    Coverage, Place, TagPatterns,
    slips::DISTINCT_NAMES,
    tag_paths::{TagPath, full_names, reached},
};
use crate::{
    Format, Result,
    schema::Detail,
    shape::{Kind, NodeId},
    support::{did_you_mean, is_misspelling, is_near_miss},
};

impl Coverage {
    /// The paths of the contract's own `metadata.tags` that match no field that the schema declares.
    pub fn unmatched_paths(&self) -> impl Iterator<Item = &str> {
        let (names, own) = (self.schema_names(), |it: &(_, &TagPath)| it.1.reference.is_none());
        let paths = self.paths.all.iter().enumerate().filter(own);
        paths.filter(move |(number, _)| !self.is_matched(*number, &names)).map(|(_, it)| &*it.text)
    }

    fn is_matched(&self, number: usize, names: &Names) -> bool {
        let TagPath { text, reference, is_matched, .. } = &self.paths.all[number];
        *is_matched.get_or_init(|| self.selects_any(text, *reference, names, false))
    }

    /// What is wrong with the path of this number, in records of the type `root`.
    pub(super) fn path_slip(
        &self,
        number: usize,
        roots: &[NodeId],
        names: &Names,
    ) -> Result<Option<String>> {
        match self.misspelt_path(number, names) {
            None => self.misplaced_path(number, roots, names),
            slip => Ok(slip),
        }
    }

    /// A path that matches no declared field, although an unprotected one has the names that it ends
    /// in. It would otherwise pass as one for an undeclared member, or for another schema.
    fn misplaced_path(
        &self,
        number: usize,
        roots: &[NodeId],
        names: &Names,
    ) -> Result<Option<String>> {
        let TagPath { text, reference, .. } = &self.paths.all[number];
        if reference.is_some() || self.is_matched(number, names) {
            return Ok(None);
        }
        let tail: Vec<_> = match text.rsplit_once("**.") {
            Some((_, tail)) => tail.rsplit('.').collect(),
            None => text.rsplit('.').take(1).collect(),
        };
        let (protected, mut meant) = (self.protected_tags(), None);
        let is_meant = |place: &Place| {
            place.is_described()
                && place.names().rev().take(tail.len()).eq(tail.iter().copied())
                && !place.tags.iter().any(|tag| protected.contains(tag))
        };
        if names.simple.contains(tail[0]) && !self.is_distinct(tail[0]) {
            self.search(self.all_roots(roots)?, |place| {
                meant = is_meant(place).then(|| self.full_name(place));
                Ok(meant.is_some())
            })?;
        }
        Ok(match meant {
            Some(name) => Some(format!(
                "the tag path `{text}` names no declared field; did you mean `{name}`? If not, list `{}` in the property `{DISTINCT_NAMES}`",
                tail[0]
            )),
            None if text.contains("..") => {
                Some(format!("the tag path `{text}` names no field; `**` stands for any depth"))
            }
            None => None,
        })
    }

    fn misspelt_path(&self, number: usize, names: &Names) -> Option<String> {
        let TagPath { text, reference, .. } = &self.paths.all[number];
        let selects = |text: &str| self.selects_any(text, *reference, names, false);
        let is_literal = !text.contains(['*', '?']);
        let is_matched = self.is_matched(number, names);
        if is_matched && is_literal {
            return None;
        }
        let owner = self.loaded.references.iter().find(|it| Some(it.position) == *reference);
        let path = format!(
            "the tag path `{text}`{}",
            owner.map(|it| format!(" of the reference `{}`", it.name)).unwrap_or_default()
        );
        // A path that has found something is a slip only for a name in another letter case.
        let is_near = if text.contains("**") { is_misspelling } else { is_near_miss };
        let is_slip = |own: &str, name: &str| {
            (!is_matched || own.eq_ignore_ascii_case(name))
                && is_near(own, name)
                && !self.is_distinct(name)
        };
        let parts: Vec<_> = text.split('.').collect();
        for (at, part) in parts.iter().enumerate() {
            let own = part.split('[').next().unwrap_or_default();
            let near =
                names.simple.iter().filter(|name| !own.contains(['*', '?']) && is_slip(own, name));
            let renamed = names
                .aliases
                .iter()
                .filter(|(alias, _)| alias == own && !is_matched)
                .map(|(_, name)| name);
            for name in near.chain(renamed) {
                let mut mended: Vec<_> = parts.iter().map(|it| (*it).to_owned()).collect();
                mended[at] = part.replacen(own, name, 1);
                let mended = mended.join(".");
                let is_tagged_anyway = self.paths.all.iter().any(|it| it.text == mended)
                    || names.protected.contains(name);
                if !is_tagged_anyway && selects(&mended) {
                    return Some(format!(
                        "{path} does not name `{name}`; did you mean `{mended}`? If not, list `{name}` in the property `{DISTINCT_NAMES}`"
                    ));
                }
            }
        }
        if is_matched {
            return None;
        }
        let mut patterns = TagPatterns::default();
        let pattern = patterns.add(text);
        if names.types.iter().any(|name| patterns.matches(pattern, name)) {
            return Some(format!("{path} names a type and no field; did you mean `{text}.*`?"));
        }
        // A reference's path may be about a type of it that this contract does not use.
        if text.contains("**") || reference.is_some() || self.selects_any(text, None, names, true) {
            return None;
        }
        let last = parts.last().copied().unwrap_or_default();
        let namesake = names.fields.iter().find(|it| it.rsplit('.').next() == Some(last));
        let hint = match namesake {
            Some(name) => format!("; did you mean `{name}`?"),
            None if self.shape().format == Format::Json && !text.starts_with('$') => {
                "; a JSON path begins with `$.`".to_owned()
            }
            None => did_you_mean(text, names.fields.iter().map(String::as_str)),
        };
        Some(format!("{path} names no field{hint}"))
    }

    /// Whether a path matches a declared field, or with `undeclared` any that a record may have.
    fn selects_any(
        &self,
        text: &str,
        reference: Option<usize>,
        names: &Names,
        undeclared: bool,
    ) -> bool {
        let mut patterns = TagPatterns::default();
        let pattern = patterns.add(text);
        let Detail::Json(schema) = &self.loaded.schema.detail else {
            let is_literal = !text.contains(['*', '?']);
            return names.fields.contains(text)
                || !is_literal && names.fields.iter().any(|it| patterns.matches(pattern, it));
        };
        let root = schema
            .graph
            .reference_roots
            .iter()
            .find(|it| Some(it.1) == reference)
            .map_or(0, |it| it.0);
        let start = patterns.at_root([pattern]);
        reached(&schema.graph.subschemas, &patterns, root, &start, undeclared)
            .any(|(_, state)| patterns.is_end(state))
    }

    pub(super) fn schema_names(&self) -> Names {
        let (mut names, protected) = (Names::default(), self.protected_tags());
        if self.paths.all.is_empty() {
            return names;
        }
        let is_protected = |tags: &[String]| tags.iter().any(|tag| protected.contains(tag));
        let subschemas = self.loaded.schema.json_subschemas();
        for (name, child) in subschemas.iter().flat_map(|it| &it.properties) {
            names.simple.insert(name.clone());
            names.protected.extend(is_protected(&subschemas[*child].tags).then(|| name.clone()));
        }
        for node in self.shape().nodes.iter().filter(|_| subschemas.is_empty()) {
            let Some(name) = node.kind.name() else { continue };
            names.types.insert(name.full.clone());
            let Kind::Record(record) = &node.kind else { continue };
            let simple = |full: &String| full.rsplit('.').next().unwrap_or_default().to_owned();
            names
                .aliases
                .extend(name.aliases.iter().map(|alias| (simple(alias), name.simple().to_owned())));
            for field in &record.fields {
                names.fields.extend(full_names(record, field));
                names
                    .aliases
                    .extend(field.aliases.iter().map(|alias| (alias.clone(), field.name.clone())));
                names.protected.extend(is_protected(&field.tags).then(|| field.name.clone()));
            }
        }
        names.simple.extend(names.fields.iter().flat_map(|it| it.split('.')).map(str::to_owned));
        names
    }
}

/// The names in a schema that a tag path may have meant.
#[derive(Default)]
pub(super) struct Names {
    /// The full names of Avro and Protobuf fields, and of their named types.
    fields: BTreeSet<String>,
    types: BTreeSet<String>,
    /// Every part of those, and the names of JSON properties.
    simple: BTreeSet<String>,
    /// Each former name, with the present one.
    aliases: Vec<(String, String)>,
    /// The fields that have a protected tag of their own.
    protected: BTreeSet<String>,
}
