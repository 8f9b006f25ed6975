//! Mistakes in a contract that would leave a value in clear without a sign.

use std::collections::BTreeSet;

use super::{Coverage, CoveredRule, Place, Shield, json::closure};
use crate::{
    Direction, Error, ErrorKind, Phase, Result,
    rules::{Protection, lineage::Selects},
    schema::Subschema,
    shape::{Kind, NodeId},
    support::{is_misspelling, is_near_miss},
};

/// The metadata property that lists tags and field names which only look like slips.
pub(super) const DISTINCT_NAMES: &str = "protection.distinct.names";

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
    /// No client reads tags under this keyword, which is misspelt or is `not`.
    Keyword(String),
    /// The guard of a mask nearly names a field that it does not select.
    Guard,
    /// The rule stands where it does not run.
    Rule,
    /// The rule copies a protected value to a place that has no protection.
    Copy,
}

impl Coverage {
    /// Refuses a contract that would leave a value in clear in `direction`.
    pub(crate) fn refuse_slips(&self, root: NodeId, direction: Direction) -> Result<()> {
        self.slips(&[root], direction)?.into_iter().next().map_or(
            Ok(()),
            |Slip { rule, message, .. }| {
                let error = Error::new(ErrorKind::InvalidContract, message)
                    .with_rule(&self.rules[rule].rule.name);
                Err(error.with_owner(self.contract().owner()))
            },
        )
    }

    /// The mistakes for which records of the types `roots` are refused in `direction`.
    ///
    /// A write is refused for any, and a read only for those that defeat a read mask, since what is
    /// on the topic has to stay readable.
    pub fn slips(&self, roots: &[NodeId], direction: Direction) -> Result<Vec<Slip>> {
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
            self.misplacement(at, roots, direction)?
                .into_iter()
                .for_each(|it| note(SlipKind::Rule, it));
            self.guard_slip(at, roots)?.into_iter().for_each(|it| note(SlipKind::Guard, it));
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
            for negated in self.under_not().filter(|it| rule.wants(&it.tags)) {
                note(
                    SlipKind::Keyword("not".to_owned()),
                    format!(
                        "`{}` is under `not`, where a tag describes no value; tag the property itself",
                        pointer(negated)
                    ),
                );
            }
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
            if let Some(message) = self.path_slip(number, roots, &names)? {
                slips.push(Slip { rule, kind: SlipKind::Path(path.text.clone()), message });
            }
        }
        let ways = [Direction::Write, Direction::Read]
            .into_iter()
            .filter(|it| direction == Direction::Write || *it == direction);
        for (way, &root) in ways.flat_map(|way| roots.iter().map(move |root| (way, root))) {
            let copies = self.exposing_copies(root, way)?.into_iter();
            slips.extend(copies.map(|(rule, loss)| Slip {
                rule,
                kind: SlipKind::Copy,
                message: loss.refusal().message().to_owned(),
            }));
        }
        Ok(slips)
    }

    pub(super) fn all_roots(&self, roots: &[NodeId]) -> Result<Vec<Place>> {
        Ok(roots.iter().map(|&root| self.roots(root)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether anything is tagged.
    pub(crate) fn has_tags(&self) -> bool {
        !self.tagged().is_empty()
    }

    fn misplacement(
        &self,
        at: usize,
        roots: &[NodeId],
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
            true if rule.is_inherited() => self.search(self.all_roots(roots)?, |it| {
                Ok(rule.reference.is_some_and(|own| it.within.contains(&own)))
            }),
            true => Ok(true),
            false => self.search(self.all_roots(roots)?, |place| {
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

    /// A value that a mask's guard leaves in clear, although the guard nearly spells its name, its
    /// type or one of its tags.
    fn guard_slip(&self, at: usize, roots: &[NodeId]) -> Result<Option<String>> {
        let rule = &self.rules[at];
        let texts = rule.analysis.as_ref().map_or(&[][..], |it| &it.guard_texts);
        if texts.is_empty() {
            return Ok(None);
        }
        // A mask with no tags may be a registry-wide default.
        let is_near = if rule.rule.tags.is_empty() { is_misspelling } else { is_near_miss };
        let (mut facts, mut missed) = (BTreeSet::new(), Vec::new());
        self.search(self.all_roots(roots)?, |place: &Place| {
            for kind in self.value_types(place).into_iter().filter(|_| place.is_described()) {
                let names = [
                    place.name().unwrap_or_default().to_owned(),
                    self.full_name(place),
                    kind.as_str().to_owned(),
                ];
                let own: Vec<_> = names.into_iter().chain(place.tags.iter().cloned()).collect();
                facts.extend(own.iter().cloned());
                if self.covers(at, place)
                    && self.selects(at, place, kind) == Selects::Never
                    && self.shield_of(place, |_, _| true) == Some(Shield::default())
                {
                    missed.push((place.path(), own));
                }
            }
            Ok(false)
        })?;
        let is_slip = |text: &String, fact: &String| {
            let is_unqualified = text.contains('.') && fact.ends_with(&format!(".{text}"));
            (is_near(text, fact) || is_unqualified)
                && (!facts.contains(text) || text.eq_ignore_ascii_case(fact))
                && ![text, fact].iter().all(|it| USUAL_TAGS.contains(&it.as_str()))
                && !(texts.contains(fact) || self.is_distinct(fact))
        };
        Ok(missed.iter().find_map(|(path, own)| {
            let mut pairs = texts.iter().flat_map(|text| own.iter().map(move |fact| (text, fact)));
            let (text, fact) = pairs.find(|(text, fact)| is_slip(text, fact))?;
            Some(format!(
                "the guard says `{text}`, and so leaves `{path}` in clear; did you mean `{fact}`? If not, list `{fact}` in the property `{DISTINCT_NAMES}`"
            ))
        }))
    }

    fn is_slip_for_tag(&self, tag: &str, wanted: &str) -> bool {
        let is_in_use = !tag.eq_ignore_ascii_case(wanted) && self.rule_tags.contains(tag);
        let are_usual = [tag, wanted].iter().all(|it| USUAL_TAGS.contains(it));
        // Several tags in one string are one tag to every client.
        let lists = |list: &str, one: &str| {
            list.contains([',', ';'])
                && list.split([',', ';']).any(|it| it.trim().eq_ignore_ascii_case(one))
        };
        let is_listed = lists(tag, wanted) || lists(wanted, tag);
        (is_listed || is_near_miss(tag, wanted) && !is_in_use && !are_usual)
            && !self.is_distinct(tag)
    }

    pub(super) fn is_distinct(&self, name: &str) -> bool {
        self.contract()
            .property(DISTINCT_NAMES)
            .is_some_and(|list| list.split(',').any(|it| it.trim() == name.trim()))
    }

    /// The JSON subschemas that are written out under a `not`, and that nothing else leads to.
    fn under_not(&self) -> impl Iterator<Item = &Subschema> {
        let all = self.loaded.schema.json_subschemas();
        let written_out =
            |at: usize| all[at].children().filter(|it| !all[at].references.contains(it)).collect();
        let negated = closure(all.iter().filter_map(|it| it.not), written_out);
        let roots = (0..all.len()).take(usize::from(!negated.is_empty()));
        let live = closure(roots, |at| all[at].children().collect());
        negated.into_iter().filter(move |at| !live.contains(at)).map(|at| &all[at])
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

        all.extend(subschemas.map(|it| (pointer(it), &it.tags[..])));
        all.extend(self.paths.all.iter().map(|it| (it.text.clone(), &it.tags[..])));
        all
    }
}

fn pointer(subschema: &Subschema) -> String {
    format!("#{}", subschema.location.split_once('#').unwrap_or_default().1)
}
