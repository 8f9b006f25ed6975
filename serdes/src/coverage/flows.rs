//! Follows values through the rules that read and copy them.

use super::{
    Coverage, Loss, Place, Route, Shield,
    losses::{Comparison, Side},
    place::{Visited, flat},
};
use crate::{
    Direction, Error, ErrorKind, Format, Logical, Phase, Result, RuleKind,
    config::ALLOW_COPY,
    rules::{
        Protection,
        lineage::{Flow, Kept, Selects, Step},
    },
    shape::NodeId,
};

/// Chained rules multiply their flows. Past this many, everything is taken to flow everywhere.
const MOST_FLOWS: usize = 10_000;

/// Whether a rule needs an encrypted value in clear.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    No,
    /// The rule's executor does not say what it reads.
    Unknown,
    Yes,
}

impl Coverage {
    /// The places that an expression's path can lead to from `places`.
    pub fn follow(&self, mut places: Vec<Place>, steps: &[Step]) -> Result<Vec<Place>> {
        for step in steps {
            let (mut queue, mut visited) = (std::mem::take(&mut places), Visited::new());
            while let Some(place) = queue.pop() {
                let items = self.items(&place)?;
                let is_scalar = items.is_empty() && !self.holds_members(&place);
                // The JSON form wraps the value of an Avro union in the name of its type.
                let is_wrapper = |name: &str| {
                    self.shape().format == Format::Avro
                        && self.kind(&place).is_some_and(|it| it.label() == name)
                };
                match step {
                    Step::Key => {
                        return Ok(queue.into_iter().chain([place]).chain(places).collect());
                    }
                    _ if is_scalar => places.push(place),
                    Step::Item if self.holds_members(&place) => {
                        places.extend(items.into_iter().chain([place]))
                    }
                    Step::Item => places.extend(items),
                    Step::Any => places.extend(self.members(&place)?.into_iter().chain(items)),
                    Step::Member(name) => {
                        places.extend(self.member(&place, name)?);
                        if is_wrapper(name) {
                            places.push(place);
                        } else if visited.is_new(self.identity(&place))? {
                            queue.extend(items.into_iter().filter(Place::is_described));
                        }
                    }
                }
            }
            // Places that differ only in their paths would multiply with each step.
            let mut seen = std::collections::HashSet::new();
            places.retain(|it| seen.insert((self.identity(it), it.name().map(str::to_owned))));
        }
        Ok(places)
    }

    /// The copies by which the transforms of `direction` would take protection from a value of the
    /// record type `root`, each with the position of its rule.
    pub fn exposing_copies(
        &self,
        root: NodeId,
        direction: Direction,
    ) -> Result<Vec<(usize, Loss)>> {
        let (order, mut found) = (self.running(Phase::Domain, direction), Vec::new());
        for (turn, &at) in order.iter().enumerate().filter(|_| self.protects_anything()) {
            let rule = &self.rules[at];
            let flows =
                rule.lineage().filter(|_| !rule.allows_copies).map_or(&[][..], |it| &it.flows);
            let is_copy =
                |it: &&Flow| rule.is_field_rule() || !it.keeps_structure || it.from != it.to;
            let flows: Vec<_> = flows.iter().filter(is_copy).collect();
            if flows.is_empty() {
                continue;
            }
            // A rule that has run by now has done its work, and so have the writer's on a read.
            let from_turn = |turn: usize| {
                let order = &order;
                move |other: usize, way: Direction| match way == direction {
                    true => order[turn..].contains(&other),
                    false => way == Direction::Read,
                }
            };
            let source = |it: &Place| {
                self.shield_of(it, from_turn(turn))
                    .map(|it| Shield { is_in_encrypted_payload: false, ..it })
            };
            let target = |it: &Place| self.shield_of(it, from_turn(turn + 1));
            let mut comparison = Comparison::new(
                Side { coverage: self, shield: &source },
                Side { coverage: self, shield: &target },
            );
            if rule.is_field_rule() {
                self.each_record_of(at, root, |record, fields| {
                    flows.iter().try_for_each(|flow| {
                        comparison.carry(flow, vec![record.clone()], fields.clone())
                    })
                })?;
            } else {
                for flow in flows {
                    comparison.carry(
                        flow,
                        self.roots(root)?,
                        self.follow(self.roots(root)?, &flow.to)?,
                    )?;
                }
            }
            // A value that stays where it is has the same protection as before.
            found.extend(
                comparison.losses.into_iter().filter(|it| it.from != it.to).map(|loss| (at, loss)),
            );
        }
        Ok(found)
    }

    /// The first value that the migration `rules` of `newer` would carry from `source` to `target`
    /// past a read mask: one of its own version, or one of `reader` that wants its tags.
    pub(crate) fn copy_past_read_mask(
        (newer, rules): (&Self, &[usize]),
        [source, target]: [(&Self, NodeId); 2],
        reader: &Self,
    ) -> Result<Option<Loss>> {
        let is_mask = |it: &&super::CoveredRule| {
            it.protection == Some(Protection::Masks) && it.runs_in(Direction::Read)
        };
        let masks: Vec<_> = reader.rules.iter().filter(is_mask).collect();
        let Some(flows) = newer.flows_of(rules).filter(|_| !masks.is_empty()) else {
            return Ok(None);
        };
        let shield_in = |coverage: &Self, place: &Place| {
            let mut on_read = coverage.shield_of(place, |_, _| true)?.on_read;
            if !std::ptr::eq(coverage, reader)
                && on_read == super::Mask::None
                && masks.iter().any(|it| it.wants(&place.tags))
            {
                on_read = super::Mask::Partial;
            }
            Some(Shield { on_read: on_read.min(super::Mask::Partial), ..Shield::default() })
        };
        // A value may also be tagged for the first time in the version that copies it.
        for (from, root) in [source, target] {
            let (before, after) =
                (|it: &Place| shield_in(from, it), |it: &Place| shield_in(target.0, it));
            let mut comparison = Comparison::new(
                Side { coverage: from, shield: &before },
                Side { coverage: target.0, shield: &after },
            );
            for (flow, _) in
                flows.iter().filter(|(flow, is_allowed)| !is_allowed && flow.from != flow.to)
            {
                comparison.carry(
                    flow,
                    from.roots(root)?,
                    target.0.follow(target.0.roots(target.1)?, &flow.to)?,
                )?;
            }
            let mut losses = std::mem::take(&mut comparison.losses);
            losses.retain(|it| it.from != it.to);
            // A member that is passed on under a name which the schema no longer has is not masked.
            for (flow, _) in flows
                .iter()
                .filter(|(it, is_allowed)| !is_allowed && it.from == it.to && it.keeps_structure)
            {
                let sources = from.follow(from.roots(root)?, &flow.from)?;
                let targets = target.0.follow(target.0.roots(target.1)?, &flow.to)?;
                comparison.pair(sources, targets, &flow.except, false)?;
            }
            let left_behind =
                comparison.losses.into_iter().filter(|it| it.route == Route::Undeclared);
            if let Some(loss) = losses.into_iter().chain(left_behind).next() {
                return Ok(Some(loss));
            }
        }
        Ok(None)
    }

    /// The flows through `rules` in turn, each with whether a rule on its way allows copies. It is
    /// `None` if none of them is a transform, or if one's executor does not tell.
    pub(super) fn flows_of(&self, rules: &[usize]) -> Option<Vec<(Flow, bool)>> {
        let transforms = rules
            .iter()
            .map(|&at| &self.rules[at])
            .filter(|it| it.rule.kind == RuleKind::Transform);
        let mut all = None;
        for rule in transforms {
            let (earlier, flows) =
                (all.unwrap_or(vec![(Flow::UNCHANGED, false)]), &rule.lineage()?.flows);
            let joined = earlier.iter().flat_map(|(first, is_allowed)| {
                flows.iter().filter_map(move |second| {
                    Some((join(first, second)?, *is_allowed || rule.allows_copies))
                })
            });
            let mut joined: Vec<_> = joined.take(MOST_FLOWS + 1).collect();
            if joined.len() > MOST_FLOWS {
                joined =
                    vec![(Flow { keeps_structure: false, ..Flow::UNCHANGED }, rule.allows_copies)];
            }
            all = Some(joined);
        }
        all
    }

    /// Whether the `later` rules, run in turn on a record of the type `root`, read a value that this
    /// contract's rule at `encryption` covers.
    pub(crate) fn need_of<'c>(
        &self,
        encryption: usize,
        root: NodeId,
        later: impl Iterator<Item = (&'c Self, usize)>,
    ) -> Result<Need> {
        let is_covered = |places| {
            self.search(places, |it| {
                Ok(self.covers(encryption, it) && !self.value_types(it).is_empty())
            })
        };
        let (mut flows, mut need) = (vec![Flow::UNCHANGED], Need::No);
        for (coverage, at) in later {
            let rule = &coverage.rules[at];
            let Some(lineage) = rule.lineage() else {
                // A field rule is stopped when it comes to such a value.
                need = if rule.is_field_rule() { need } else { Need::Unknown };
                continue;
            };
            let computed =
                lineage.flows.iter().filter(|it| !it.keeps_structure || rule.is_field_rule());
            for path in lineage.reads.iter().chain(computed.map(|flow| &flow.from)) {
                if rule.is_field_rule() {
                    let is_read = |record: &Place| {
                        Ok(self.holds_members(record)
                            && is_covered(self.follow(vec![record.clone()], path)?)?)
                    };
                    if flows != [Flow::UNCHANGED] || self.search(self.roots(root)?, is_read)? {
                        return Ok(Need::Yes);
                    }
                    continue;
                }
                let reading = Flow { from: path.clone(), ..Flow::UNCHANGED };
                for origin in flows.iter().filter_map(|flow| join(flow, &reading)) {
                    let places = self.follow(self.roots(root)?, &origin.from)?;
                    // A name that the writer lacks may be an alias of any of its fields.
                    if places.is_empty() && !std::ptr::eq(coverage, self) {
                        need = Need::Unknown;
                    } else if is_covered(places)? {
                        return Ok(Need::Yes);
                    }
                }
            }
            if rule.rule.kind == RuleKind::Transform && !rule.is_field_rule() {
                let joined = flows
                    .iter()
                    .flat_map(|first| lineage.flows.iter().filter_map(|it| join(first, it)));
                flows = joined.take(MOST_FLOWS + 1).collect();
                if flows.len() > MOST_FLOWS {
                    return Ok(Need::Yes);
                }
            }
        }
        Ok(need)
    }

    /// Whether a rule covers an Avro decimal in a record of the type `root`.
    pub(crate) fn covers_a_decimal(&self, rule: usize, root: NodeId) -> Result<bool> {
        let is_decimal =
            |node: NodeId| matches!(self.shape()[node].logical, Some(Logical::Decimal { .. }));
        Ok(self.shape().format == Format::Avro
            && self.search(self.roots(root)?, |it| {
                Ok(it.node().is_some_and(is_decimal) && self.covers(rule, it))
            })?)
    }

    /// Gives `visit` each record that has fields which a field rule acts on, with those fields.
    fn each_record_of(
        &self,
        rule: usize,
        root: NodeId,
        mut visit: impl FnMut(&Place, Vec<Place>) -> Result<()>,
    ) -> Result<()> {
        let is_selected = |it: &Place| {
            self.value_types(it)
                .into_iter()
                .any(|kind| self.selects(rule, it, kind) != Selects::Never)
        };
        let mut records = Visited::new();
        self.search(self.roots(root)?, |record| {
            if !self.holds_members(record) || !records.is_new(self.identity(record))? {
                return Ok(false);
            }
            let (mut fields, mut queue, mut visited) =
                (Vec::new(), self.members(record)?, Visited::new());
            while let Some(place) = queue.pop() {
                if self.record(&place).is_none() && visited.is_new(self.identity(&place))? {
                    let entries = place.node().map(|_| &place);
                    queue.extend(
                        self.items(&place)?
                            .into_iter()
                            .chain(flat(entries, |it| self.other_members(it))?),
                    );
                }
                fields.extend(is_selected(&place).then_some(place));
            }
            if !fields.is_empty() {
                visit(record, fields)?;
            }
            Ok(false)
        })?;
        Ok(())
    }
}

impl Loss {
    /// The refusal of a rule that would cause this loss.
    pub fn refusal(&self) -> Error {
        let Self { from, to, what, .. } = self;
        if self.route == Route::Undeclared {
            let message = format!(
                "it passes on `{from}`, which is {what} but which the new schema does not declare: \
                 leave it out, or set the rule's parameter `{ALLOW_COPY}` to `true`"
            );
            return Error::new(ErrorKind::InvalidContract, message);
        }
        let message = format!(
            "it copies `{from}`, which is {what}, to `{to}`, which is not: give `{to}` the same \
             tag, or set the rule's parameter `{ALLOW_COPY}` to `true`"
        );
        Error::new(ErrorKind::InvalidContract, message)
    }
}

/// The flow that results if `second` takes up what `first` has made, if it does.
fn join(first: &Flow, second: &Flow) -> Option<Flow> {
    let steps =
        |path: &[Step]| Vec::from_iter(path.iter().filter(|it| **it != Step::Item).cloned());
    let (made, taken) = (steps(&first.to), steps(&second.from));
    let differ = |(one, other): (&Step, &Step)| matches!((one, other), (Step::Member(a), Step::Member(b)) if a != b);
    let is_left_out = |flow: &Flow, step: Option<&Step>| matches!(step, Some(Step::Member(name)) if flow.except.contains(name));
    if made.iter().zip(&taken).any(differ)
        || is_left_out(first, taken.get(made.len()))
        || is_left_out(second, made.get(taken.len()))
    {
        return None;
    }
    let mut joined = Flow {
        from: first.from.clone(),
        except: Vec::new(),
        to: second.to.clone(),
        keeps_structure: first.keeps_structure
            && second.keeps_structure
            && !made.contains(&Step::Key),
        kept: first.kept.min(second.kept).max(Kept::Part),
    };
    if first.keeps_structure && taken.len() >= made.len() {
        joined.from.extend_from_slice(&taken[made.len()..]);
        joined.except.clone_from(&second.except);
    }
    if made.len() >= taken.len() {
        joined.except.extend_from_slice(&first.except);
        if second.keeps_structure {
            joined.to.extend_from_slice(&made[taken.len()..]);
        }
    }
    Some(joined)
}
