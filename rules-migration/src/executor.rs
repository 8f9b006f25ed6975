//! The `JSONATA` rule type.

use kafka_contracts_serdes::{
    Error, ErrorKind, Limits, Properties, Result, RuleKind, RuleMode, Value, ValueRef,
    internal::{
        Reshape, ValueExt,
        lineage::{Analysis, Lineage},
    },
    rules::{CompiledRule, Executor, Halt, MessageRule, Outcome, Protection, RuleContext},
};

use crate::{
    fields, idioms, lineage,
    program::{Program, with_parser_stack},
    run::{self, Settings},
    syntax,
};

/// Runs `JSONATA` rules: migrations, and conditions and transforms on the whole message.
///
/// An expression sees the message in its JSON form as `$`. Numbers that it only moves keep every
/// digit, and each evaluation has a budget, [`Limits::expression_cost`].
///
/// | Setting | Default | Bounds |
/// | --- | --- | --- |
/// | `jsonata.timeout.ms` | 60000 | the time of one evaluation |
/// | `jsonata.max.depth` | 1000 | how deep calls may nest |
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct JsonataExecutor;

impl JsonataExecutor {
    /// The executor. It takes its settings from the client that it is given to.
    pub fn new() -> Self {
        Self
    }
}

impl Executor for JsonataExecutor {
    fn rule_type(&self) -> &str {
        "JSONATA"
    }

    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        let rule = context.rule;
        let source = source(context)?;
        let settings = Settings::new(context.settings, context.limits)?;
        let is_condition = rule.kind == RuleKind::Condition;
        let program = syntax::parse(source, [])?.checked()?;
        with_parser_stack(|| {
            // An UPDOWN expression serves two schemas, so it may name what one of them lacks.
            if let Some(message) = context.message_type.filter(|_| rule.mode != RuleMode::UpDown) {
                fields::check(&program.root, message)?;
            }
            let reshape = (context.fast_paths && !is_condition)
                .then(|| idioms::recognise(&program.root, context.message_type))
                .flatten();
            let rule = JsonataRule { program, settings, is_condition, reshape };
            Ok(CompiledRule::Message(Box::new(rule)))
        })
    }

    fn protection(&self, _: &RuleContext<'_>) -> Option<Protection> {
        None
    }

    fn analyse(&self, context: &RuleContext<'_>) -> Option<Analysis> {
        let kind = context.rule.kind;
        let lineage = match source(context).and_then(|source| syntax::parse(source, [])?.checked())
        {
            Ok(program) => with_parser_stack(|| lineage::of_rule(&program.root, kind)),
            Err(error) => Lineage::of_refused_rule(&error, kind),
        };
        Some(Analysis { lineage, selector: None, guard_texts: Vec::new(), reads_tags: false })
    }
}

fn source<'a>(context: &RuleContext<'a>) -> Result<&'a str> {
    (context.rule.expr.as_deref().filter(|source| !source.trim().is_empty()))
        .ok_or_else(|| Error::new(ErrorKind::InvalidRule, "a JSONATA rule needs an `expr`"))
}

/// Evaluates `source` with variables, outside any rule. `None` is JSONata's undefined.
pub fn evaluate(
    source: &str,
    input: Option<&Value>,
    bindings: &[(String, Value)],
    settings: &Properties,
    limits: Limits,
) -> Result<Option<Value>> {
    let program =
        syntax::parse(source, bindings.iter().map(|(name, _)| name.as_str()))?.checked()?;
    let settings = Settings::new(settings, limits)?;
    let both =
        Value::List([Value::Map(bindings.to_vec())].into_iter().chain(input.cloned()).collect());
    both.view(limits, |both| run::evaluate(&program, settings, both.item(1), both.item(0)))?
}

struct JsonataRule {
    program: Program,
    settings: Settings,
    is_condition: bool,
    reshape: Option<Reshape>,
}

impl MessageRule for JsonataRule {
    fn apply(&self, message: ValueRef<'_>) -> Result<Outcome, Halt> {
        let failed = |why| Err(Error::new(ErrorKind::RuleFailed, why).into());
        let result = run::evaluate(&self.program, self.settings, Some(message), None)?;
        match (result, self.is_condition) {
            (None, _) => {
                failed("the expression has no result; a value that it needs may be missing")
            }
            (Some(Value::Bool(true)), true) => Ok(Outcome::Pass),
            (Some(Value::Bool(false)), true) => Ok(Outcome::Fail),
            (Some(_), true) => failed("the result of a condition must be a boolean"),
            (Some(Value::Null), false) => failed("the result of a transform must not be null"),
            (Some(value), false) => Ok(Outcome::Replace(value)),
        }
    }

    fn reads_json_form(&self) -> bool {
        true
    }

    fn as_reshape(&self) -> Option<&Reshape> {
        self.reshape.as_ref()
    }
}
