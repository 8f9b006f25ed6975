//! `CEL`: conditions on, and transforms of, a whole message.

use kafka_contracts_serdes::{
    Result, RuleKind, ValueRef,
    internal::{
        InlineCheck, ValueRefExt,
        lineage::{Analysis, Lineage},
    },
    rules::{CompiledRule, Executor, Halt, MessageRule, Outcome, Protection, RuleContext},
};

use super::{compile, inline::Inline, tree_to_trace};
use crate::{
    eval::{Body, Fault, Predicate, Program, Test},
    lineage,
    runtime::{Arena, Map, Scope, Val},
    syntax::RuleType,
};

/// Runs rules of type `CEL`, which see the whole record as `message`, and the validation rules
/// that a schema holds inline.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CelExecutor {}

impl CelExecutor {
    /// The executor. Its settings come from the client and from each rule's parameters.
    pub fn new() -> Self {
        Self {}
    }
}

impl Executor for CelExecutor {
    fn rule_type(&self) -> &str {
        "CEL"
    }

    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        let program = compile(context, RuleType::Message)?;
        Ok(CompiledRule::Message(if context.rule.kind == RuleKind::Condition {
            let (predicate, test) = (program.compile_predicate(), program.compile_condition());
            Box::new(Condition { program, predicate, test })
        } else {
            Box::new(Transform { body: program.compile_body(), program })
        }))
    }

    fn protection(&self, _: &RuleContext<'_>) -> Option<Protection> {
        None
    }

    fn analyse(&self, context: &RuleContext<'_>) -> Option<Analysis> {
        let kind = context.rule.kind;
        let lineage = match tree_to_trace(context, RuleType::Message) {
            Ok((tree, _)) => lineage::of_message_rule(&tree, kind),
            Err(error) => Lineage::of_refused_rule(&error, kind),
        };
        Some(Analysis { lineage, selector: None, guard_texts: Vec::new(), reads_tags: false })
    }

    fn compile_inline(&self, context: &RuleContext<'_>) -> Option<Result<Box<dyn InlineCheck>>> {
        Some(compile(context, RuleType::Inline).map(|program| Box::new(Inline::new(program)) as _))
    }
}

struct Condition {
    program: Program,
    predicate: Option<(Predicate, u64)>,
    test: Test,
}

struct Transform {
    program: Program,
    body: Body,
}

impl MessageRule for Condition {
    fn apply(&self, message: ValueRef<'_>) -> Result<Outcome, Halt> {
        let quick =
            self.predicate.as_ref().and_then(|(it, budget)| it.holds(&message, &mut { *budget }));
        let holds =
            quick.map_or_else(|| self.holds(message).map_err(|it| self.program.explain(it)), Ok)?;
        Ok(if holds { Outcome::Pass } else { Outcome::Fail })
    }
}

impl Condition {
    #[inline(never)]
    fn holds(&self, message: ValueRef<'_>) -> Result<bool, Fault> {
        let arena = Arena::default();
        let run = self.program.start(&arena);
        let scope = Scope::root(self.program.read(&run, message)?);
        Ok(!self.program.passes_guard(&run, &scope)? || (self.test)(&run, &scope)?)
    }
}

impl MessageRule for Transform {
    fn apply(&self, message: ValueRef<'_>) -> Result<Outcome, Halt> {
        self.transform(message).map_err(|fault| self.program.explain(fault).into())
    }
}

impl Transform {
    fn transform(&self, message: ValueRef<'_>) -> Result<Outcome, Fault> {
        let arena = Arena::default();
        let run = self.program.start(&arena);
        let scope = Scope::root(self.program.read(&run, message)?);
        if !self.program.passes_guard(&run, &scope)? {
            return Ok(Outcome::Pass);
        }
        match self.body.evaluate(&run, &scope)? {
            Val::Map(Map::View(result)) if result.is_same(message) => Ok(Outcome::Pass),
            result => self.program.export(&run, result).map(Outcome::Replace),
        }
    }
}
