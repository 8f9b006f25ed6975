//! Mistakes in a contract that would leave a value in clear without a sign.

use std::collections::BTreeSet;

use super::{
    Coverage, CoveredRule, TagPatterns,
    tag_paths::{TagPath, full_names, reached},
};
use crate::{
    Direction, Error, ErrorKind, Format, Phase, Result,
    rules::Protection,
    shape::{Kind, NodeId},
    support::{did_you_mean, is_near_miss},
};

/// The metadata property that lists tags and field names which only look like slips.
const DISTINCT_NAMES: &str = "protection.distinct.names";

/// Usual tags that differ by one letter and mean different things.
const USUAL_TAGS: [&str; 7] = ["PII", "PCI", "PHI", "PFI", "SPI", "SPII", "NPI"];

/// A mistake for which records are refused.
#[derive(Debug, Clone)]
pub struct Slip {
    /// The position of the protecting rule that it defeats.
    pub rule: usize,
    /// What is wrong.
    pub kind: SlipKind,
    /// The place, and the likely fix.
    pub message: String,
}

/// The part of a contract that a [`Slip`] is in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SlipKind {
    /// The rule's tag is nearly one that the schema has.
    Tag,
    /// This tag path names no field.
    Path(String),
    /// This keyword over a list of tags is misspelt.
    Keyword(String),
    /// The rule stands where it does not run.
    Rule,
    /// The rule copies a protected value to a place that has no protection.
    Copy,
}

impl Coverage {
    /// Refuses a contract that would leave a value in clear in `direction`.
    pub(crate) fn refuse_slips(&self, root: NodeId, direction: Direction) -> Result<()> {
        self.slips(root, direction)?.into_iter().next().map_or(
            Ok(()),
            |Slip { rule, message, .. }| {
                let error = Error::new(ErrorKind::InvalidContract, message)
                    .with_rule(&self.rules[rule].rule.name);
                Err(error.with_owner(self.contract().owner()))
            },
        )
    }

    /// The mistakes for which records of the type `root` are refused in `direction`.
    ///
    /// A write is refused for any, and a read only for those that defeat a read mask, since what is
    /// on the topic has to stay readable.
    pub fn slips(&self, root: NodeId, direction: Direction) -> Result<Vec<Slip>> {
        let is_at_stake = |rule: &CoveredRule| match direction {
            Direction::Write => rule.protection.is_some(),
            _ => rule.protection == Some(Protection::Masks) && rule.rule.mode.runs_in(direction),
        };
        let at_stake: Vec<_> = (0..self.rules.len())
            .filter(|&at| self.rules[at].is_enabled && is_at_stake(&self.rules[at]))
            .collect();
        let mut slips = Vec::new();
        if at_stake.is_empty() {
            return Ok(slips);
        }
        let (tagged, names, protected) =
            (self.tagged(), self.schema_names(), self.protected_tags());
        for &at in &at_stake {
            let rule = &self.rules[at];
            let mut note = |kind, message| slips.push(Slip { rule: at, kind, message });
            self.misplacement(at, root, direction)?
                .into_iter()
                .for_each(|it| note(SlipKind::Rule, it));
            let unprotected =
                tagged.iter().filter(|(_, tags)| !tags.iter().any(|it| protected.contains(it)));
            for (holder, tags) in unprotected.filter(|_| rule.is_field_rule()) {
                let mut pairs = tags
                    .iter()
                    .flat_map(|tag| rule.rule.tags.iter().map(move |wanted| (tag, wanted)));
                if let Some((tag, wanted)) =
                    pairs.find(|(tag, wanted)| self.is_slip_for_tag(tag, wanted))
                {
                    note(
                        SlipKind::Tag,
                        format!(
                            "the rule's tag `{wanted}` does not select `{holder}`, which is tagged `{tag}`: \
                         spell both alike, or if they differ on purpose list `{tag}` in the property `{DISTINCT_NAMES}`"
                        ),
                    );
                }
            }
            let is_meant = |tag: &String| {
                rule.rule.tags.iter().any(|it| it == tag || self.is_slip_for_tag(tag, it))
            };
            for stray in self.shape().stray_tags.iter().filter(|it| it.tags.iter().any(is_meant)) {
                let (holder, keyword) = (&stray.holder, &stray.keyword);
                note(
                    SlipKind::Keyword(keyword.clone()),
                    format!(
                        "`{holder}` has its tags under `{keyword}`, which no client reads; did you mean `confluent:tags`?"
                    ),
                );
            }
        }
        for (number, path) in self.paths.all.iter().enumerate() {
            let Some(&rule) = at_stake.iter().find(|&&at| self.rules[at].wants(&path.tags)) else {
                continue;
            };
            if let Some(message) = self.path_slip(number, &names) {
                slips.push(Slip { rule, kind: SlipKind::Path(path.text.clone()), message });
            }
        }
        let ways = [Direction::Write, Direction::Read]
            .into_iter()
            .filter(|it| direction == Direction::Write || *it == direction);
        for way in ways {
            let copies = self.exposing_copies(root, way)?.into_iter();
            slips.extend(copies.map(|(rule, loss)| Slip {
                rule,
                kind: SlipKind::Copy,
                message: loss.refusal().message().to_owned(),
            }));
        }
        Ok(slips)
    }

    /// Whether a path of the contract's own `metadata.tags` matches a field that the schema declares.
    pub fn names_a_declared_field(&self, path: &str) -> bool {
        self.selects_any(path, None, &self.schema_names(), false)
    }

    /// Whether anything is tagged.
    pub(crate) fn has_tags(&self) -> bool {
        !self.tagged().is_empty()
    }

    fn misplacement(
        &self,
        at: usize,
        root: NodeId,
        direction: Direction,
    ) -> Result<Option<String>> {
        let rule = &self.rules[at];
        let is_payload_rule = rule.protection == Some(Protection::EncryptsPayload);
        let (phase, list) = if is_payload_rule {
            (Phase::Encoding, "encodingRules")
        } else {
            (Phase::Domain, "domainRules")
        };
        let has_use = || match is_payload_rule {
            true if rule.is_inherited() => self.search(self.roots(root)?, |it| {
                Ok(rule.reference.is_some_and(|own| it.within.contains(&own)))
            }),
            true => Ok(true),
            false => self.search(self.roots(root)?, |place| {
                let is_encrypted = self.shield_of(place, |_, _| true).map(|it| it.is_encrypted);
                Ok(self.covers(at, place) && is_encrypted.is_some_and(|it| !it || !rule.encrypts()))
            }),
        };
        let writes = rule.rule.mode.runs_in(Direction::Write);
        let twin = rule
            .shadowed_by
            .map(|earlier| &self.rules[earlier].rule)
            .filter(|it| it.expr != rule.rule.expr);
        let message = if direction == Direction::Write && is_payload_rule && self.encrypts_payload()
        {
            return Ok(None);
        } else if rule.phase != phase || !(writes || rule.rule.mode.runs_in(Direction::Read)) {
            format!(
                "no write runs the rule where it stands: move it to `{list}`, with the mode `WRITEREAD` or `WRITE`"
            )
        } else if rule.encrypts() && !writes {
            "in the mode `READ` the rule encrypts nothing: use `WRITEREAD`".to_owned()
        } else if is_payload_rule {
            "a referenced contract encrypts its whole payload, and this one does not: add the rule here too".to_owned()
        } else if let (Some(earlier), false) = (twin, rule.encrypts()) {
            format!(
                "the mask never runs, because `{}` comes first with the same type, mode and tags: join the two expressions in one rule",
                earlier.name
            )
        } else if let Some(later) =
            (at..self.rules.len()).find(|&it| rule.encrypts() && self.wraps_ciphertext(it))
        {
            return Ok(Some(format!(
                "`{}` comes after it, and would change the ciphertext: list the encryption last",
                self.rules[later].rule.name
            )));
        } else {
            return Ok(None);
        };
        Ok(has_use()?.then_some(message))
    }

    fn is_slip_for_tag(&self, tag: &str, wanted: &str) -> bool {
        let is_selected_by = |rule: &CoveredRule| rule.rule.tags.contains(tag);
        let is_in_use = !tag.eq_ignore_ascii_case(wanted) && self.rules.iter().any(is_selected_by);
        let are_usual = [tag, wanted].iter().all(|it| USUAL_TAGS.contains(it));
        is_near_miss(tag, wanted) && !is_in_use && !are_usual && !self.is_distinct(tag)
    }

    fn is_distinct(&self, name: &str) -> bool {
        self.contract()
            .property(DISTINCT_NAMES)
            .is_some_and(|list| list.split(',').any(|it| it.trim() == name))
    }

    fn path_slip(&self, number: usize, names: &Names) -> Option<String> {
        let TagPath { text, reference, .. } = &self.paths.all[number];
        let selects = |text: &str| self.selects_any(text, *reference, names, false);
        let is_literal = !text.contains(['*', '?']);
        let is_matched = selects(text);
        if is_matched && is_literal {
            return None;
        }
        let owner = self.loaded.references.iter().find(|it| Some(it.position) == *reference);
        let path = format!(
            "the tag path `{text}`{}",
            owner.map(|it| format!(" of the reference `{}`", it.name)).unwrap_or_default()
        );
        // A path that has found something is a slip only for a name in another letter case.
        let is_slip = |own: &str, name: &str| {
            is_near_miss(own, name)
                && (!is_matched || own.eq_ignore_ascii_case(name))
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
        let crate::schema::Detail::Json(schema) = &self.loaded.schema.detail else {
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
        let reached = reached(
            &schema.graph.subschemas,
            &patterns,
            root,
            &patterns.at_root([pattern]),
            undeclared,
        );
        reached.into_iter().any(|(_, state)| patterns.is_end(state))
    }

    /// Each list of tags, with the name of what it stands on.
    fn tagged(&self) -> Vec<(String, &[String])> {
        let mut all = Vec::new();
        for node in &self.shape().nodes {
            all.extend(
                (!node.tags.is_empty()).then(|| (node.kind.label().to_owned(), &node.tags[..])),
            );
            if let Kind::Record(record) = &node.kind {
                let tagged = record.fields.iter().filter(|it| !it.tags.is_empty());
                all.extend(
                    tagged.map(|it| (format!("{}.{}", record.name.full, it.name), &it.tags[..])),
                );
            }
        }
        let subschemas =
            self.loaded.schema.json_subschemas().iter().filter(|it| !it.tags.is_empty());
        let pointer =
            |location: &str| format!("#{}", location.split_once('#').unwrap_or_default().1);
        all.extend(subschemas.map(|it| (pointer(&it.location), &it.tags[..])));
        all.extend(self.paths.all.iter().map(|it| (it.text.clone(), &it.tags[..])));
        all
    }

    fn schema_names(&self) -> Names {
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
struct Names {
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
