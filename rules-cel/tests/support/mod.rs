//! Runs the executors without an engine, on records that look like JSON.

#![allow(dead_code, reason = "each test target uses a part of it")]

use kafka_contracts_rules_cel::{CelExecutor, CelFieldExecutor};
use kafka_contracts_serdes::{
    Contract, Direction, Error, Format, Limits, Properties, Result, Rule, RuleMode, Subject, Value,
    internal::{
        FieldRefExt, HaltExt, InlineVerdict, MessageType, RuleContextExt, ValueExt, schema::Schema,
    },
    rules::{
        CompiledRule, Executor, FieldOutcome, FieldRef, FieldType, Halt, Outcome, Output,
        RuleContext,
    },
};

/// A rule and all that it is compiled with.
pub struct Trial {
    pub rule: Rule,
    pub contract: Contract,
    pub settings: Properties,
    pub limits: Limits,
    pub schema: Option<Schema>,
}

impl Trial {
    pub fn transform(expr: &str) -> Self {
        Self::of(Rule::transform("tried", "CEL", RuleMode::Write).with_expr(expr))
    }

    pub fn condition(expr: &str) -> Self {
        Self::of(Rule::condition("tried", "CEL", RuleMode::Write).with_expr(expr))
    }

    pub fn of(rule: Rule) -> Self {
        let contract = Contract::new(Format::Json, "{}");
        Self {
            rule,
            contract,
            settings: Properties::new(),
            limits: Limits::default(),
            schema: None,
        }
    }

    pub fn on_fields(mut self) -> Self {
        self.rule.rule_type = "CEL_FIELD".into();
        self
    }

    pub fn param(mut self, name: &str, value: &str) -> Self {
        self.rule = self.rule.with_param(name, value);
        self
    }

    pub fn budget(mut self, steps: u64) -> Self {
        self.limits.expression_cost = steps;
        self
    }

    pub fn schema(mut self, format: Format, text: &str) -> Self {
        self.contract = Contract::new(format, text);
        self.schema = Some(Schema::parse(&self.contract, &[], &self.limits).unwrap());
        self
    }

    pub fn with_context<T>(&self, fast_paths: bool, work: impl FnOnce(&RuleContext<'_>) -> T) -> T {
        let subject = Subject::from("orders-value");
        let mut context = RuleContext::new(
            &self.rule,
            &self.contract,
            &subject,
            Direction::Write,
            &self.settings,
        );
        (context.limits, context.fast_paths) = (self.limits, fast_paths);
        context.message_type = (self.schema.as_ref()).map(|schema| MessageType {
            shape: &schema.shape,
            node: schema.root,
            json_form: false,
        });
        work(&context)
    }

    pub fn compile(&self, fast_paths: bool) -> Result<CompiledRule> {
        self.with_context(fast_paths, |context| match self.rule.has_type("CEL") {
            true => CelExecutor::new().compile(context),
            false => CelFieldExecutor::new().compile(context),
        })
    }

    /// `pass`, `fail`, or the transform's result as [`show`] writes it. A field rule is given the
    /// field `leaf` of `message`.
    pub fn run_once(&self, fast_paths: bool, message: &Value) -> Result<String> {
        let rule = self.compile(fast_paths)?;
        let outcome = message.view(Limits::default(), |message| match &rule {
            CompiledRule::Message(rule) => Ok(match rule.apply(message)? {
                Outcome::Replace(value) => show(&value),
                other => format!("{other:?}").to_lowercase(),
            }),
            CompiledRule::Field(rule) => {
                let field_type = type_of(&message.get("leaf").unwrap().to_value());
                let field = FieldRef::new(message, "leaf", field_type).unwrap();
                let mut output = Output::default();
                Ok(match rule.apply(&field, &mut output)? {
                    FieldOutcome::Text => show(&Value::String(output.text)),
                    FieldOutcome::Bytes => show(&Value::Bytes(output.bytes)),
                    FieldOutcome::Replace(value) => show(&value),
                    other => format!("{other:?}").to_lowercase(),
                })
            }
            _ => panic!("CEL has no payload rules"),
        });
        outcome.unwrap().map_err(|halt: Halt| halt.into_load().err().expect("CEL never waits"))
    }

    /// As [`run_once`](Self::run_once), with fast paths on and off, which must agree.
    #[track_caller]
    pub fn run(&self, message: &Value) -> Result<String> {
        let [fast, general] = [true, false].map(|fast_paths| self.run_once(fast_paths, message));
        let text = |outcome: &Result<String>| format!("{outcome:?}");
        assert_eq!(text(&fast), text(&general), "the two paths differ on {}", self.label());
        fast
    }

    #[track_caller]
    pub fn gives(&self, message: &Value, expected: &str) {
        let outcome = self.run(message).map_err(|error| error.to_string());
        assert_eq!(outcome.as_deref(), Ok(expected), "{}", self.label());
    }

    #[track_caller]
    pub fn error(&self, message: &Value) -> Error {
        self.run(message).expect_err(&self.label())
    }

    /// The rule's expression as an inline validation rule.
    pub fn check_inline(&self, fast_paths: bool, this: &Value) -> Result<InlineVerdict> {
        let compile = |context: &RuleContext<'_>| CelExecutor::new().compile_inline(context);
        let check = self.with_context(fast_paths, compile).unwrap()?;
        this.view(self.limits, |this| check.check(this, &mut 0))?
    }

    fn label(&self) -> String {
        self.rule.expr.iter().flat_map(|expr| expr.chars()).take(400).collect()
    }
}

#[track_caller]
pub fn record(json: serde_json::Value) -> Value {
    Value::from_json(&json)
}

/// A value with its type showing: `1`, `1u`, `1.0`, `1.50n`, `'a'`, `b'a'`. Maps are sorted.
pub fn show(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::UInt(number) => format!("{number}u"),
        Value::Double(number) => format!("{number:?}"),
        Value::Number(digits) => format!("{digits}n"),
        Value::String(text) => format!("'{text}'"),
        Value::Bytes(bytes) => format!("b'{}'", bytes.escape_ascii()),
        Value::List(items) => {
            format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => {
            let mut entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{key}: {}", show(value))).collect();
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        other => panic!("CEL does not make {other:?}"),
    }
}

fn type_of(leaf: &Value) -> FieldType {
    match leaf {
        Value::String(_) => FieldType::String,
        Value::Bytes(_) => FieldType::Bytes,
        Value::Bool(_) => FieldType::Boolean,
        Value::Int(_) => FieldType::Int,
        _ => FieldType::Double,
    }
}
