//! The validation rules inside a schema, which are all checked and reported together.

use std::collections::HashMap;

use super::{scratch::Draft, steps::Compiler};
use crate::{
    Data, Direction, Error, ErrorKind, Format, Result, TagReach, ValueRef,
    coverage::{Coverage, Disclosure, Navigator, Trail},
    record::{Document, Slot, path_to},
    rules::{InlineCheck, InlineVerdict, MessageType},
    schema::RecordType,
    shape::{Constraint, Field, InlineRule, Kind, Node, NodeId, Part, Test},
};

/// More are not collected, so that one record cannot ask for gigabytes of messages.
const MOST_VIOLATIONS: usize = 1_000;

pub(super) struct InlineRules {
    /// By [`NodeId`], or for JSON Schema by subschema.
    of_types: Vec<Vec<Check>>,
    /// By record and position.
    of_fields: HashMap<(NodeId, usize), Vec<Check>, foldhash::fast::RandomState>,
    navigator: Option<Navigator>,
    most: usize,
    /// A text made from the record is shown only if the contract keeps nothing secret.
    shows_computed_text: bool,
}

struct Check {
    name: String,
    text: String,
    constraint: Option<Constraint>,
    /// `None` if its constraint has no expression.
    compiled: Result<Option<Box<dyn InlineCheck>>>,
}

impl InlineRules {
    /// `None` if the schema has none.
    pub fn new(
        compiler: &Compiler<'_>,
        record: &RecordType,
        coverage: &Coverage,
    ) -> Result<Option<Box<Self>>> {
        let nodes = &record.shape().nodes;
        let all = |rules: &[InlineRule], node: Option<NodeId>| -> Vec<_> {
            rules.iter().filter_map(|rule| Check::new(compiler, record, rule, node)).collect()
        };
        let (mut of_fields, mut navigator) = (HashMap::default(), None);
        let of_types: Vec<_> = if record.format() == Format::Json {
            let found = Navigator::new(&record.loaded)?
                .seeking(TagReach::Everywhere, |it| !it.checks.is_empty());
            navigator.insert(found).subschemas().iter().map(|it| all(&it.checks, None)).collect()
        } else {
            // A Protobuf file may have many messages that this one does not use.
            let is_used = record.shape().reachable_from(record.node);
            for id in (0..nodes.len() as u32).map(NodeId).filter(|id| is_used[id.0 as usize]) {
                let fields = record.shape().record(id).map_or(&[][..], |record| &record.fields);
                let checked = fields.iter().enumerate().filter(|(_, it)| !it.checks.is_empty());
                of_fields
                    .extend(checked.map(|(at, it)| ((id, at), all(&it.checks, Some(it.node)))));
            }
            let of_type = |(node, id): (&Node, u32)| {
                all(if is_used[id as usize] { &node.checks } else { &[] }, Some(NodeId(id)))
            };
            nodes.iter().zip(0..).map(of_type).collect()
        };
        if of_fields.is_empty() && of_types.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        Ok(Some(Box::new(Self {
            of_types,
            of_fields,
            navigator,
            most: if compiler.wiring.settings.inline_fails_fast { 1 } else { MOST_VIOLATIONS },
            shows_computed_text: compiler.wiring.settings.inline_shows_values
                && !coverage.has_tags()
                && !coverage.protects_anything(),
        })))
    }

    /// The first rule that does not compile, and so refuses each record that has its value.
    pub fn broken(&self) -> Option<Error> {
        let mut checks = self.of_types.iter().chain(self.of_fields.values()).flatten();
        checks.find_map(|it| Some(it.compiled.as_ref().err()?.clone().with_rule(&it.name)))
    }

    pub fn check(
        &self,
        record: &RecordType,
        draft: &Draft<'_>,
        trail: &mut Trail,
        disclosure: &Disclosure,
    ) -> Result<()> {
        let document = Document { tape: &draft.tape, shape: record.shape() };
        let mut checker = Checker {
            rules: self,
            document: &document,
            found: Vec::new(),
            steps_spent: 0,
            is_ignoring: false,
        };
        match &self.navigator {
            None => checker.typed(draft.root)?,
            Some(navigator) => {
                navigator.begin(trail);
                checker.json(navigator, draft.root, 0, trail)?;
            }
        }
        if checker.found.is_empty() {
            return Ok(());
        }
        let locate = |(at, error): (usize, Error)| {
            disclosure.apply(error.at(path_to(&document, draft.root, at)))
        };
        Err(summary(checker.found.into_iter().map(locate).collect()))
    }
}

impl Check {
    fn new(
        compiler: &Compiler<'_>,
        record: &RecordType,
        inline: &InlineRule,
        node: Option<NodeId>,
    ) -> Option<Self> {
        let text = [&inline.doc, &inline.sql, &inline.expr]
            .into_iter()
            .flatten()
            .find(|it| !it.is_empty());
        let text = text.cloned().unwrap_or_default();
        let compiled = match (inline.to_rule(), inline.constraint.as_ref().map(|it| &it.test)) {
            (Some(rule), _) => {
                let shape = record.shape();
                let node = node.map(|node| shape.part_of(node, inline.part()));
                let this = node.map(|node| MessageType { shape, node, json_form: false });
                let place = (&rule, record.contract(), Direction::Write);
                let missing = || {
                    Err(Error::new(ErrorKind::InvalidRule, "inline rules need the `cel` feature"))
                };
                (compiler.wiring.executors().find("CEL"))
                    .and_then(|cel| compiler.in_context(place, this, |it| cel.compile_inline(it)))
                    .unwrap_or_else(missing)
                    .map(Some)
            }
            (None, Some(Test::Invalid)) => Err(Error::new(ErrorKind::InvalidRule, &text)),
            (None, Some(Test::Expression) | None) => return None,
            (None, Some(_)) => Ok(None),
        };
        Some(Self {
            name: inline.name().to_owned(),
            text,
            constraint: inline.constraint.clone(),
            compiled,
        })
    }

    fn has(&self, test: &Test, part: Part) -> bool {
        self.constraint.as_ref().is_some_and(|it| it.test == *test && it.part == part)
    }
}

struct Checker<'a> {
    rules: &'a InlineRules,
    document: &'a Document<'a>,
    found: Vec<(usize, Error)>,
    steps_spent: u64,
    /// Whether this is inside a value in which protovalidate's constraints are ignored.
    is_ignoring: bool,
}

impl Checker<'_> {
    fn judge(&mut self, checks: &[Check], at: usize) -> Result<()> {
        checks.iter().try_for_each(|check| self.judge_one(check, at, at))
    }

    /// A violation is reported at `place`.
    fn judge_one(&mut self, check: &Check, at: usize, place: usize) -> Result<()> {
        let this = self.document.at(at);
        let is_skipped = check
            .constraint
            .as_ref()
            .is_some_and(|it| self.is_ignoring || it.skips_zero && is_zero(this));
        if is_skipped || self.found.len() >= self.rules.most {
            return Ok(());
        }
        let verdict = match (&check.compiled, check.constraint.as_ref().map(|it| &it.test)) {
            (Err(broken), _) => Err(broken.clone()),
            (Ok(Some(compiled)), _) => compiled.check(this, &mut self.steps_spent),
            (_, Some(Test::OneOf { fields, is_required })) => {
                let set = fields.iter().filter(|name| has_field(this, name)).count();
                Ok(if set == 1 || set == 0 && !is_required {
                    InlineVerdict::Valid
                } else {
                    InlineVerdict::Invalid
                })
            }
            _ => Ok(InlineVerdict::Valid),
        };
        let shows_computed_text = self.rules.shows_computed_text && check.constraint.is_none();
        let error = match verdict {
            Ok(InlineVerdict::Valid) => return Ok(()),
            Ok(InlineVerdict::Explained(text)) => violation(text),
            Ok(InlineVerdict::Computed(text)) if shows_computed_text => violation(text),
            Ok(_) => violation(check.text.clone()),
            Err(error) if error.kind() == ErrorKind::Limit => {
                return Err(error.with_rule(&check.name));
            }
            Err(error) => error,
        };
        self.found.push((place, error.with_rule(&check.name)));
        Ok(())
    }

    fn typed(&mut self, at: usize) -> Result<()> {
        let (rules, cells) = (self.rules, &self.document.tape.cells);
        let cell = cells[at];
        if matches!(cell.slot, Slot::Null | Slot::Absent) {
            return Ok(());
        }
        self.judge(rules.of_types.get(cell.node.0 as usize).map_or(&[], Vec::as_slice), at)?;
        match (cell.slot, self.document.shape.record(cell.node)) {
            (Slot::Record(span), Some(record)) => {
                for (position, (child, field)) in span.range().zip(&record.fields).enumerate() {
                    match (!field.checks.is_empty())
                        .then(|| rules.of_fields.get(&(cell.node, position)))
                        .flatten()
                    {
                        Some(checks) => self.field(field, checks, child)?,
                        None => self.typed(child)?,
                    }
                }
                Ok(())
            }
            (slot, _) => parts(slot, Part::Items).try_for_each(|item| self.typed(item)),
        }
    }

    fn field(&mut self, field: &Field, checks: &[Check], at: usize) -> Result<()> {
        let slot = self.document.tape.cells[at].slot;
        let has_presence = field.protobuf.as_ref().is_some_and(|it| it.has_presence);
        let is_missing = matches!(slot, Slot::Null) || matches!(slot, Slot::Absent) && has_presence;
        let required = checks.iter().find(|it| it.has(&Test::Required, Part::Whole));
        let lacking =
            required.filter(|_| !self.is_ignoring && !is_set(field, self.document.at(at)));
        if let Some(check) = lacking.filter(|_| self.found.len() < self.rules.most) {
            self.found.push((at, violation(check.text.clone()).with_rule(&check.name)));
        }
        for check in
            checks.iter().filter(|it| !is_missing && (lacking.is_none() || it.constraint.is_none()))
        {
            match check.constraint.as_ref().map_or(Part::Whole, |it| it.part) {
                Part::Whole => self.judge_one(check, at, at)?,
                Part::Items => {
                    parts(slot, Part::Items).try_for_each(|it| self.judge_one(check, it, it))?
                }
                // A path would show the key that has failed.
                Part::Keys => {
                    parts(slot, Part::Keys).try_for_each(|it| self.judge_one(check, it, at))?
                }
            }
        }
        let was_ignoring = self.is_ignoring;
        self.is_ignoring |= checks
            .iter()
            .any(|it| [Part::Whole, Part::Items].iter().any(|part| it.has(&Test::Ignored, *part)));
        self.typed(at)?;
        self.is_ignoring = was_ignoring;
        Ok(())
    }

    fn json(
        &mut self,
        navigator: &Navigator,
        at: usize,
        from: usize,
        trail: &mut Trail,
    ) -> Result<()> {
        let (rules, tape) = (self.rules, self.document.tape);
        let matters = trail.stack[from..].iter().any(|&subschema| navigator.matters[subschema]);
        if matters && !matches!(tape.cells[at].slot, Slot::Null) {
            navigator.expand(tape, at, from, trail)?;
            let active = from..trail.stack.len();
            for index in active.clone() {
                self.judge(&rules.of_types[trail.stack[index]], at)?;
            }
            match tape.cells[at].slot {
                Slot::Map(span) => {
                    for key in span.range().step_by(2) {
                        navigator.member(
                            tape,
                            tape.str(&tape.cells[key].slot).unwrap_or_default(),
                            active.clone(),
                            trail,
                        )?;
                        self.json(navigator, key + 1, active.end, trail)?;
                    }
                }
                Slot::List(span) => {
                    for (index, item) in span.range().enumerate() {
                        navigator.item(
                            index,
                            |it| navigator.is_valid(it, tape, item),
                            active.clone(),
                            trail,
                        )?;
                        self.json(navigator, item, active.end, trail)?;
                    }
                }
                _ => {}
            }
        }
        trail.stack.truncate(from);
        Ok(())
    }
}

/// The cells of a list's items, or of a map's values or keys.
fn parts(slot: Slot<'_>, part: Part) -> impl Iterator<Item = usize> {
    let (cells, first, step) = match slot {
        Slot::List(span) => (span.range(), 0, 1),
        Slot::Map(span) => (span.range(), usize::from(part == Part::Items), 2),
        _ => (0..0, 0, 1),
    };
    cells.skip(first).step_by(step)
}

fn has_field(message: ValueRef<'_>, name: &str) -> bool {
    let Kind::Record(record) = &message.node().kind else { return false };
    record.field(name).zip(message.get(name)).is_some_and(|(field, value)| is_set(field, value))
}

/// A field without presence is not written if it is zero, however the program gave that.
fn is_set(field: &Field, value: ValueRef<'_>) -> bool {
    value.is_set() && (field.protobuf.as_ref().is_some_and(|it| it.has_presence) || !is_zero(value))
}

fn is_zero(value: ValueRef<'_>) -> bool {
    match value.data() {
        Data::Bool(false)
        | Data::Int(0)
        | Data::UInt(0)
        | Data::Enum(0)
        | Data::Str("")
        | Data::Bytes([]) => true,
        Data::Double(number) => number.to_bits() == 0,
        Data::List | Data::Map => value.is_empty(),
        _ => false,
    }
}

fn violation(text: String) -> Error {
    Error::new(ErrorKind::Violation, text)
}

/// In the words of Confluent's Java client.
fn summary(violations: Vec<Error>) -> Error {
    let plural = if violations.len() == 1 { "" } else { "s" };
    let mut message = format!("Validation rule failed ({} violation{plural}):", violations.len());
    for each in &violations {
        let (path, name) = (each.path().unwrap_or("<root>"), each.rule().unwrap_or_default());
        message += &format!("\n  - {path}: {name}: {}", each.message());
    }
    let mut error = violation(message);
    if let Some(first) = violations.first() {
        error = error.with_rule(first.rule().unwrap_or_default());
        error = error.at(first.segments().to_vec());
    }
    error.with_violations(violations)
}
