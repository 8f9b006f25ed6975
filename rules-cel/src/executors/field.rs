//! `CEL_FIELD`: conditions on, and transforms of, single values.

use kafka_contracts_serdes::{
    Result, RuleKind, Value, ValueRef,
    internal::{
        Logical, ValueRefExt,
        lineage::{Analysis, Kept, Lineage, Selects},
    },
    rules::{
        CompiledRule, Executor, FieldOutcome, FieldRef, FieldRule, FieldSite, FieldType, Halt,
        Output, Protection, RuleContext,
    },
};

use super::{compile, settings, tree_to_trace};
use crate::{
    eval::{Body, Fault, Program, Test, export},
    lineage,
    runtime::{Arena, Attempt, Cause, FieldFacts, FieldVariable, Map, Run, Scope, Time, Val},
    syntax::RuleType,
};

pub(super) const RULE_TYPE: &str = "CEL_FIELD";

/// Runs rules of type `CEL_FIELD`, which see each selected field as `value`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CelFieldExecutor {}

impl CelFieldExecutor {
    /// The executor. Its settings come from the client and from each rule's parameters.
    pub fn new() -> Self {
        Self {}
    }
}

impl Executor for CelFieldExecutor {
    fn rule_type(&self) -> &str {
        RULE_TYPE
    }

    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        let program = compile(context, RuleType::Field)?;
        let work = match context.rule.kind {
            RuleKind::Condition => Work::Judge(program.compile_condition()),
            _ => Work::Transform(program.compile_body()),
        };
        let keeps_unsigned = settings::keeps_unsigned(context)?;
        let is_mask = self.protection(context).is_some();
        let types = Types { is_mask, takes_null: program.mentions_null() };
        Ok(CompiledRule::Field(Box::new(CelFieldRule { program, work, types, keeps_unsigned })))
    }

    fn protection(&self, context: &RuleContext<'_>) -> Option<Protection> {
        let kind = context.rule.kind;
        let is_mask = kind != RuleKind::Condition
            && match tree_to_trace(context, RuleType::Field) {
                Ok((tree, _)) => lineage::of_field_rule(&tree, kind).own_value != Kept::Whole,
                Err(_) => !context.rule.tags.is_empty(),
            };
        is_mask.then_some(Protection::Masks)
    }

    fn analyse(&self, context: &RuleContext<'_>) -> Option<Analysis> {
        let kind = context.rule.kind;
        let (tree, options) = match tree_to_trace(context, RuleType::Field) {
            Ok(parsed) => parsed,
            Err(error) => {
                let lineage = Lineage::of_refused_rule(&error, kind);
                let selector = |_: &FieldSite<'_>| Selects::Always;
                return Some(Analysis {
                    lineage,
                    selector: Some(Box::new(selector)),
                    guard_texts: Vec::new(),
                    reads_tags: false,
                });
            }
        };
        let lineage = lineage::of_field_rule(&tree, kind);
        let is_mask = lineage.own_value != Kept::Whole;
        let types = Types { is_mask, takes_null: tree.mentions_null };
        let guard_texts = lineage::guard_texts(&tree);
        let reads_tags = tree.reads(FieldVariable::Tags);
        let selector = move |site: &FieldSite<'_>| match site.field_type {
            Some(field_type) if !types.include(field_type) => Selects::Never,
            _ => lineage::selects(&tree, kind, site, &options),
        };
        Some(Analysis { lineage, selector: Some(Box::new(selector)), guard_texts, reads_tags })
    }
}

/// The types of value that a rule runs on.
#[derive(Clone, Copy)]
struct Types {
    is_mask: bool,
    takes_null: bool,
}

impl Types {
    #[inline(always)]
    fn include(self, field_type: FieldType) -> bool {
        match field_type {
            // Confluent's clients skip these, but a mask that did would leave the value in clear.
            FieldType::Enum | FieldType::Fixed => self.is_mask,
            FieldType::Null => self.takes_null,
            _ => true,
        }
    }
}

struct CelFieldRule {
    program: Program,
    work: Work,
    types: Types,
    keeps_unsigned: bool,
}

enum Work {
    Judge(Test),
    Transform(Body),
}

impl FieldRule for CelFieldRule {
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt> {
        if !self.types.include(field.field_type()) {
            return Ok(FieldOutcome::Pass);
        }
        let facts = FieldFacts {
            name: field.name(),
            full_name: field.full_name(),
            type_name: field.field_type().as_str(),
            tags: field.tags(),
        };
        let arena = Arena::default();
        let mut run = self.program.start(&arena);
        run.field = &facts;
        let Output { text, bytes, steps_spent, .. } = output;
        Ok(self
            .program
            .share_budget(run, steps_spent, |run| self.evaluate(run, field, text, bytes))?)
    }

    fn selects(&self, site: &FieldSite<'_>) -> bool {
        site.field_type.is_none_or(|field_type| self.types.include(field_type))
            && self.program.could_select(site)
    }

    fn takes_null(&self) -> bool {
        self.types.takes_null
    }

    fn reads_full_name(&self) -> bool {
        self.program.reads(FieldVariable::FullName)
    }
}

impl CelFieldRule {
    #[inline(always)]
    fn evaluate<'a>(
        &self,
        run: &Run<'a>,
        field: &FieldRef<'a>,
        text: &mut String,
        bytes: &mut Vec<u8>,
    ) -> Result<FieldOutcome, Fault> {
        let value = match self.program.read(run, field.value())? {
            // Rules are written for Java, which has no unsigned integers.
            Val::UInt(number)
                if !self.keeps_unsigned
                    && let Ok(number) = number.try_into() =>
            {
                Val::Int(number)
            }
            value => value,
        };
        let message = Scope::root(self.program.read(run, field.parent())?);
        let scope = message.with(value);
        if !self.program.passes_guard(run, &scope)? {
            return Ok(FieldOutcome::Pass);
        }
        match &self.work {
            Work::Judge(test) if test(run, &scope)? => Ok(FieldOutcome::Pass),
            Work::Judge(_) => Ok(FieldOutcome::Fail),
            Work::Transform(body) if body.write_text(run, &scope, text) => Ok(FieldOutcome::Text),
            Work::Transform(body) => match body.evaluate(run, &scope)? {
                Val::Str(result) => {
                    text.push_str(result);
                    Ok(FieldOutcome::Text)
                }
                Val::Bytes(result, None) => {
                    bytes.extend_from_slice(result);
                    Ok(FieldOutcome::Bytes)
                }
                Val::Map(Map::View(result)) if result.is_same(field.value()) => {
                    Ok(FieldOutcome::Pass)
                }
                result => (replacement(run, result, field).map(FieldOutcome::Replace))
                    .map_err(|cause| self.program.fault(cause, &[])),
            },
        }
    }
}

fn replacement<'a>(run: &Run<'a>, result: Val<'a>, field: &FieldRef<'_>) -> Attempt<Value> {
    match result {
        Val::Timestamp(time) if let Some(count) = count_of(time, field.value()) => {
            count.map(Value::Int)
        }
        _ => export(run, result),
    }
}

/// `time` in the unit of `leaf`, rounded down, if that is an Avro timestamp.
fn count_of(time: Time, leaf: ValueRef<'_>) -> Option<Attempt<i64>> {
    let (Logical::Timestamp(unit) | Logical::LocalTimestamp(unit)) = leaf.logical()? else {
        return None;
    };
    let nanos_per_unit = Time::NANOS_PER_SECOND / i128::from(unit.per_second());
    Some(time.total_nanos().div_euclid(nanos_per_unit).try_into().map_err(|_| Cause::Overflow))
}
