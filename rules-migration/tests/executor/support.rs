//! Runs one rule through the executor, as the rule engine would.

use kafka_contracts_rules_migration::JsonataExecutor;
use kafka_contracts_serdes::{
    Contract, Direction, Error, Format, Limits, Properties, Result, Rule, RuleMode, Subject, Value,
    internal::{HaltExt, MessageType, Reshape, RuleContextExt, Source, ValueExt, schema::Schema},
    rules::{CompiledRule, Executor, MessageRule, Outcome, RuleContext},
};

pub struct Setup<'a> {
    pub settings: Properties,
    pub limits: Limits,
    pub fast_paths: bool,
    pub message_type: Option<MessageType<'a>>,
}

impl Default for Setup<'_> {
    fn default() -> Self {
        let (settings, limits) = Default::default();
        Self { settings, limits, fast_paths: true, message_type: None }
    }
}

impl<'a> Setup<'a> {
    pub fn typed(schema: &'a Schema) -> Self {
        let message = MessageType { shape: &schema.shape, node: schema.root, json_form: true };
        Self { message_type: Some(message), ..Self::default() }
    }

    pub fn compile(&self, rule: &Rule) -> Result<Box<dyn MessageRule>> {
        let (contract, subject) =
            (Contract::new(Format::Json, "{}"), Subject::from("orders-value"));
        let mut context =
            RuleContext::new(rule, &contract, &subject, Direction::Upgrade, &self.settings);
        (context.limits, context.fast_paths) = (self.limits, self.fast_paths);
        context.message_type = self.message_type;
        match JsonataExecutor::new().compile(&context)? {
            CompiledRule::Message(rule) => Ok(rule),
            _ => panic!("a JSONata rule sees the whole message"),
        }
    }

    pub fn apply(&self, rule: &dyn MessageRule, message: &Value) -> Result<Outcome> {
        let outcome = message.view(self.limits, |message| rule.apply(message))?;
        outcome.map_err(|halt| halt.into_load().err().expect("JSONata waits for nothing"))
    }

    /// The result of a transform, or `None` if it leaves the message as it is.
    pub fn transform(&self, source: &str, message: &Value) -> Result<Option<Value>> {
        let rule = self.compile(&upgrade(source))?;
        if let (Some(reshape), Value::Map(members)) = (rule.as_reshape(), message) {
            return Ok(Some(reshaped(reshape, members)));
        }
        match self.apply(&*rule, message)? {
            Outcome::Replace(value) => Ok(Some(value)),
            _ => Ok(None),
        }
    }
}

pub fn schema(format: Format, text: &str) -> Schema {
    Schema::parse(&Contract::new(format, text), &[], &Limits::default()).unwrap()
}

pub fn upgrade(source: &str) -> Rule {
    Rule::transform("rule", "JSONATA", RuleMode::Upgrade).with_expr(source)
}

/// What the doc comment of [`Reshape`] says.
pub fn reshaped(reshape: &Reshape, members: &[(String, Value)]) -> Value {
    let is_kept = |name| reshape.keep_others && !reshape.dropped.contains(name);
    let mut result: Vec<_> = members.iter().filter(|(name, _)| is_kept(name)).cloned().collect();
    for (name, source) in &reshape.assigned {
        let value = match source {
            Source::Constant(value) => Some(value),
            Source::Member(from) => members.iter().find(|(key, _)| key == from).map(|(_, v)| v),
        };
        match (value, result.iter_mut().find(|(key, _)| key == name)) {
            (Some(value), Some((_, old))) => *old = value.clone(),
            (Some(value), None) => result.push((name.clone(), value.clone())),
            (None, _) => {}
        }
    }
    Value::Map(result)
}

/// JSON, in which a string such as `"#1.50"` stands for a number with exactly those digits.
pub fn value(json: &str) -> Value {
    fn with_digits(value: Value) -> Value {
        match value {
            Value::String(text) if text.starts_with('#') => Value::Number(text[1..].to_owned()),
            Value::List(items) => Value::List(items.into_iter().map(with_digits).collect()),
            Value::Map(members) => {
                Value::Map(members.into_iter().map(|(k, v)| (k, with_digits(v))).collect())
            }
            other => other,
        }
    }
    with_digits(Value::from_json(&serde_json::from_str(json).unwrap()))
}

/// Compact JSON, with every digit.
pub fn text(value: &Value) -> String {
    let quoted = |text: &String| serde_json::to_string(text).unwrap();
    match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::UInt(number) => number.to_string(),
        Value::Double(number) => format!("{number:?}"),
        Value::Number(digits) => digits.clone(),
        Value::String(text) => quoted(text),
        Value::Bytes(bytes) => format!("{bytes:x?}"),
        Value::List(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(",")),
        Value::Map(members) => {
            let members = members.iter().map(|(key, v)| format!("{}:{}", quoted(key), text(v)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        _ => panic!("not in the JSON form"),
    }
}

/// The text of what `source` makes of `json` in the engine.
pub fn result(source: &str, json: &str) -> Result<String> {
    let setup = Setup { fast_paths: false, ..Setup::default() };
    Ok(setup.transform(source, &value(json))?.map_or("undefined".into(), |result| text(&result)))
}

#[track_caller]
pub fn error(source: &str, json: &str) -> Error {
    match result(source, json) {
        Ok(result) => panic!("{source} gave {result}"),
        Err(error) => error,
    }
}
