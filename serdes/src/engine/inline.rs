//! The validation rules inside a schema, which are all checked and reported together.

use std::{collections::HashMap, sync::Arc};

use super::{scratch::Draft, steps::Compiler};
use crate::{
    Direction, Error, ErrorKind, Format, Result, Rule, RuleMode, TagReach,
    coverage::{Coverage, Disclosure, Navigator, Trail},
    record::{Document, Slot, path_to},
    rules::{InlineCheck, InlineVerdict, MessageType},
    schema::RecordType,
    shape::{InlineRule, NodeId},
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
    disclosure: Arc<Disclosure>,
}

struct Check {
    name: String,
    text: String,
    compiled: Result<Box<dyn InlineCheck>>,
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
            let found =
                Navigator::new(&record.loaded, TagReach::Everywhere, |it| !it.checks.is_empty())?;
            navigator.insert(found).subschemas().iter().map(|it| all(&it.checks, None)).collect()
        } else {
            for id in (0..nodes.len() as u32).map(NodeId) {
                let fields = record.shape().record(id).map_or(&[][..], |record| &record.fields);
                let checked = fields.iter().enumerate().filter(|(_, it)| !it.checks.is_empty());
                of_fields
                    .extend(checked.map(|(at, it)| ((id, at), all(&it.checks, Some(it.node)))));
            }
            nodes.iter().zip(0..).map(|(node, id)| all(&node.checks, Some(NodeId(id)))).collect()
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
            disclosure: Arc::clone(&compiler.disclosure),
        })))
    }

    /// The first rule that does not compile, and so refuses each record that has its value.
    pub fn broken(&self) -> Option<Error> {
        let mut checks = self.of_types.iter().chain(self.of_fields.values()).flatten();
        checks.find_map(|it| Some(it.compiled.as_ref().err()?.clone().with_rule(&it.name)))
    }

    pub fn check(&self, record: &RecordType, draft: &Draft<'_>, trail: &mut Trail) -> Result<()> {
        let document = Document { tape: &draft.tape, shape: record.shape() };
        let mut checker =
            Checker { rules: self, document: &document, found: Vec::new(), steps_spent: 0 };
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
            self.disclosure.apply(error.at(path_to(&document, draft.root, at)))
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
        let expr = inline.expr.as_ref().filter(|expr| !expr.trim().is_empty())?;
        let name = inline.name.clone().unwrap_or_else(|| "unnamed".to_owned());
        let rule = Rule::condition(&name, "CEL", RuleMode::Write).with_expr(expr);
        let shape = record.shape();
        let this = node.map(|node| MessageType { shape, node, json_form: false });
        let place = (&rule, record.contract(), Direction::Write);
        let compiled = (compiler.wiring.executors().find("CEL"))
            .and_then(|cel| compiler.in_context(place, this, |it| cel.compile_inline(it)))
            .unwrap_or_else(|| {
                Err(Error::new(ErrorKind::InvalidRule, "inline rules need the `cel` feature"))
            });
        let text = [&inline.doc, &inline.sql].into_iter().flatten().find(|it| !it.is_empty());
        Some(Self { name, text: text.unwrap_or(expr).clone(), compiled })
    }
}

struct Checker<'a> {
    rules: &'a InlineRules,
    document: &'a Document<'a>,
    found: Vec<(usize, Error)>,
    steps_spent: u64,
}

impl Checker<'_> {
    fn judge(&mut self, checks: &[Check], at: usize) -> Result<()> {
        for check in checks {
            if self.found.len() >= self.rules.most {
                break;
            }
            let verdict = (check.compiled.as_ref().map_err(Clone::clone))
                .and_then(|compiled| compiled.check(self.document.at(at), &mut self.steps_spent));
            let error = match verdict {
                Ok(InlineVerdict::Valid) => continue,
                Ok(InlineVerdict::Explained(text)) => violation(text),
                Ok(InlineVerdict::Computed(text)) if self.rules.shows_computed_text => {
                    violation(text)
                }
                Ok(_) => violation(check.text.clone()),
                Err(error) if error.kind() == ErrorKind::Limit => {
                    return Err(error.with_rule(&check.name));
                }
                Err(error) => error,
            };
            self.found.push((at, error.with_rule(&check.name)));
        }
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
                    let is_missing = match cells[child].slot {
                        Slot::Absent => field.protobuf.as_ref().is_some_and(|it| it.has_presence),
                        slot => matches!(slot, Slot::Null),
                    };
                    if !is_missing && !field.checks.is_empty() {
                        let checks = rules.of_fields.get(&(cell.node, position));
                        self.judge(checks.map_or(&[], Vec::as_slice), child)?;
                    }
                    self.typed(child)?;
                }
                Ok(())
            }
            (Slot::List(span), _) => span.range().try_for_each(|item| self.typed(item)),
            (Slot::Map(span), _) => {
                span.range().skip(1).step_by(2).try_for_each(|it| self.typed(it))
            }
            _ => Ok(()),
        }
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
                        );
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
