//! How well the value at a place is protected.

use super::{
    Coverage, CoveredRule, Place,
    place::{ANY_NAME, Position},
};
use crate::{
    Direction, Phase, Result, RuleKind,
    rules::{
        FieldType, Protection,
        lineage::{Kept, Selects, Step},
    },
    schema::protobuf::ANY,
};

/// The protection of one value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Shield {
    /// Whether a rule encrypts it on write, apart from the payload around it.
    pub is_encrypted: bool,
    /// Whether the whole payload is encrypted on write.
    pub is_in_encrypted_payload: bool,
    /// How it is masked before it is written.
    pub on_write: Mask,
    /// How it is masked before a reader gets it.
    pub on_read: Mask,
}

/// How much of a value a mask hides.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mask {
    /// Nothing.
    #[default]
    None,
    /// A part of it, or all of it in some records only.
    Partial,
    /// All of it, in every record.
    Full,
}

impl Shield {
    /// What a value that had this protection loses if it gets `other` in its place.
    pub fn lost_to(self, other: Self) -> Option<&'static str> {
        let is_gone = other.on_write == Mask::Full;
        let stays_encrypted = other.is_encrypted || other.is_in_encrypted_payload;
        if (self.is_encrypted || self.is_in_encrypted_payload) && !(stays_encrypted || is_gone) {
            Some("encrypted")
        } else if self.on_write > other.on_write && !other.is_encrypted {
            Some(if other.on_write == Mask::None {
                "masked on write"
            } else {
                "wholly masked on write"
            })
        } else if self.on_read > other.on_read.max(other.on_write) {
            Some(if other.on_read == Mask::None {
                "masked on read"
            } else {
                "wholly masked on read"
            })
        } else {
            None
        }
    }
}

impl Coverage {
    /// Whether the rule at `rule` in [`rules`](Self::rules) acts on a value of this type at `place`.
    pub fn selects(&self, rule: usize, place: &Place, field_type: FieldType) -> Selects {
        // A guard that asks for a name is not about the members which the schema does not name.
        self.selects_as(rule, place, (field_type, Some(ANY_NAME)))
    }

    /// Whether a rule could act on a value at `place`, whatever the record calls it.
    fn may_select(&self, rule: usize, place: &Place, field_type: FieldType) -> bool {
        self.selects_as(rule, place, (field_type, None)) != Selects::Never
    }

    fn selects_as(&self, rule: usize, place: &Place, value: (FieldType, Option<&str>)) -> Selects {
        if !self.covers(rule, place) {
            return Selects::Never;
        }
        let selector = self.rules[rule].analysis.as_ref().and_then(|it| it.selector.as_ref());
        let selects = selector.map_or(Selects::Always, |it| self.with_site(place, value, it));
        match &place.position {
            Position::Json(json) if json.is_approximate => selects.min(Selects::Sometimes),
            _ => selects,
        }
    }

    /// Whether the tags of a field rule select `place`, whatever its guard says.
    pub fn covers(&self, rule: usize, place: &Place) -> bool {
        let covered = &self.rules[rule];
        // Only protection goes where the schema says nothing, as a rule with no tags would
        // otherwise have to look at every value of every record.
        let is_in_reach =
            covered.protection.is_some() || !covered.rule.tags.is_empty() || place.is_described();
        is_in_reach && self.tags_select(rule, &place.tags, &place.within)
    }

    /// The protection of the single values at `place`, or `None` if it holds none itself.
    pub fn shield(&self, place: &Place) -> Option<Shield> {
        let mut shield = self.shield_of(place, |_, _| true)?;
        for rule in self.message_masks(place) {
            let is_kept = rule
                .lineage()
                .into_iter()
                .flat_map(|it| &it.flows)
                .any(|it| leads_to(&it.from, &it.except, place));
            shield
                .add_mask(if is_kept { Mask::Partial } else { Mask::Full }, |it| rule.runs_in(it));
        }
        Some(shield)
    }

    /// The protection by those of the protecting rules that `counts` accepts in a direction.
    pub(super) fn shield_of(
        &self,
        place: &Place,
        counts: impl Fn(usize, Direction) -> bool,
    ) -> Option<Shield> {
        let field_type = *self.value_types(place).first()?;
        let mut shield =
            Shield { is_in_encrypted_payload: self.encrypts_payload(), ..Shield::default() };
        for (at, rule) in self.rules.iter().enumerate().filter(|(_, it)| it.phase == Phase::Domain)
        {
            let runs = |direction| rule.runs_in(direction) && counts(at, direction);
            match rule.protection {
                Some(Protection::EncryptsFields) => {
                    shield.is_encrypted |= runs(Direction::Write) && self.covers(at, place)
                }
                Some(Protection::Masks) => {
                    let hides_all = rule.lineage().is_none_or(|it| it.own_value == Kept::Nothing);
                    let mask = match self.selects(at, place, field_type) {
                        Selects::Never => Mask::None,
                        Selects::Always if hides_all => Mask::Full,
                        _ => Mask::Partial,
                    };
                    shield.add_mask(mask, runs);
                }
                _ => {}
            }
        }
        Some(shield)
    }

    /// Whether a write encrypts the whole payload.
    pub fn encrypts_payload(&self) -> bool {
        let encrypts =
            |it: &CoveredRule| it.encrypts() && it.runs_in(Direction::Write) && !it.is_inherited();
        self.rules.iter().any(|it| it.phase == Phase::Encoding && encrypts(it))
    }

    /// Whether errors, logs and dead letters must treat the whole record as secret.
    pub fn hides_everything(&self) -> bool {
        let hides = |it: &CoveredRule| {
            it.protection.is_some() && (it.phase == Phase::Encoding || !it.is_field_rule())
        };
        self.rules.iter().any(hides)
    }

    /// Whether errors, logs and dead letters must not show a value of this type at `place`. Rules
    /// that are switched off count too, since they say that the value is secret.
    pub(crate) fn hides(&self, place: &Place, field_type: FieldType) -> Result<bool> {
        let (_, in_content) = self.tags_out_of_reach(place);
        let hides = |(at, rule): (usize, &CoveredRule)| {
            rule.protection.is_some()
                && (self.may_select(at, place, field_type) || rule.wants(&in_content))
        };
        Ok(self.rules.iter().enumerate().any(hides)
            || self.message_masks(place).next().is_some()
            || self.feeds_a_protected_place(place)?)
    }

    /// Whether the keys of the map at `place`, or the names of its members, are secret.
    pub fn hides_keys(&self, place: &Place) -> bool {
        let (on_names, _) = self.tags_out_of_reach(place);
        self.rules.iter().enumerate().any(|(at, rule)| {
            // A rule that picks its values by a guard alone says nothing of the keys around them.
            let is_tagged = self.covers(at, place) && !rule.rule.tags.is_empty();
            let covers_all = self.selects(at, place, FieldType::String) == Selects::Always;
            rule.protection.is_some() && (is_tagged || covers_all || rule.wants(&on_names))
        })
    }

    /// Whether a secret value or key can stand at one of `places`, or inside one.
    pub fn holds_secrets(&self, places: Vec<Place>) -> Result<bool> {
        if !self.protects_anything() && self.transforms_of_the_message().next().is_none() {
            return Ok(false);
        }
        self.search(places, |place| {
            let (on_names, _) = self.tags_out_of_reach(place);
            // An `Any` may hold any message of the schema.
            let is_opaque = self.record(place).is_some_and(|it| it.name.full == ANY);
            let is_secret = self
                .rules
                .iter()
                .any(|it| it.protection.is_some() && (is_opaque || it.wants(&on_names)));
            self.value_types(place)
                .into_iter()
                .try_fold(is_secret, |is_secret, it| Ok(is_secret || self.hides(place, it)?))
        })
    }

    /// The transforms of the whole message that do not leave the tagged value at `place` as it is.
    fn message_masks(&self, place: &Place) -> impl Iterator<Item = &CoveredRule> {
        let is_tagged = !place.tags.is_empty();
        self.transforms_of_the_message().filter(move |rule| is_tagged && !keeps(rule, place))
    }

    /// Whether a transform takes the value from `place`, and puts it where it is protected.
    fn feeds_a_protected_place(&self, place: &Place) -> Result<bool> {
        let transforms = self
            .transforms_of_the_message()
            .filter(|it| self.protects_anything() && !keeps(it, place));
        let flows = transforms.flat_map(|rule| rule.lineage().into_iter().flat_map(|it| &it.flows));
        for flow in
            flows.filter(|flow| flow.from != flow.to && leads_to(&flow.from, &flow.except, place))
        {
            let is_protected = |it: &Place| {
                Ok(self.shield_of(it, |_, _| true).is_some_and(|it| it != Shield::default()))
            };
            if self.search(self.follow(self.roots(place.root)?, &flow.to)?, is_protected)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn transforms_of_the_message(&self) -> impl Iterator<Item = &CoveredRule> {
        self.rules.iter().filter(|it| {
            it.phase == Phase::Domain
                && it.rule.kind == RuleKind::Transform
                && it.is_enabled
                && it.analysis.is_some()
                && !it.is_field_rule()
        })
    }

    /// Whether a secret value at `place` is safe in a dead letter on which only the protecting rules
    /// have run. Replaying it runs the masks once more, which changes nothing only if they keep
    /// nothing of the value.
    pub(crate) fn is_safe_in_encrypted_letter(&self, place: &Place) -> bool {
        let is_known =
            |at: usize, _| self.rules[at].encrypts() || self.rules[at].analysis.is_some();
        let Some((all, known)) = self.shield(place).zip(self.shield_of(place, is_known)) else {
            return true;
        };
        match all.on_write {
            Mask::None => all != Shield::default(),
            _ => known.on_write == Mask::Full,
        }
    }
}

impl Shield {
    fn add_mask(&mut self, mask: Mask, runs_in: impl Fn(Direction) -> bool) {
        for (direction, own) in
            [(Direction::Write, &mut self.on_write), (Direction::Read, &mut self.on_read)]
        {
            if runs_in(direction) {
                *own = mask.max(*own);
            }
        }
    }
}

/// Whether a transform of the whole message leaves all of the value at `place` in that place.
fn keeps(rule: &CoveredRule, place: &Place) -> bool {
    rule.lineage().into_iter().flat_map(|it| &it.flows).any(|flow| {
        flow.kept == Kept::Whole
            && names(&flow.from).eq(names(&flow.to))
            && leads_to(&flow.from, &flow.except, place)
    })
}

/// The names on a path, with `None` where any name will do.
fn names(steps: &[Step]) -> impl Iterator<Item = Option<&str>> {
    steps.iter().filter_map(|step| match step {
        Step::Member(name) => Some(Some(&**name)),
        Step::Any | Step::Key => Some(None),
        Step::Item => None,
    })
}

/// Whether `place` is at `steps` or inside, and not under one of the members `except`.
pub(super) fn leads_to(steps: &[Step], except: &[String], place: &Place) -> bool {
    // An expression may spell a Protobuf field in lowerCamelCase.
    let is_same = |one: &str, other: &str| {
        one == other || one.eq_ignore_ascii_case(&other.replace('_', "")) && other.contains('_')
    };
    let mut own = place.names();
    names(steps)
        .all(|wanted| own.next().is_none_or(|name| wanted.is_none_or(|it| is_same(it, name))))
        && own.next().is_none_or(|name| !except.iter().any(|it| is_same(it, name)))
}
