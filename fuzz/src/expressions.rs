//! The expressions of rules, given straight to their executors, since a client takes longer to make.

use std::sync::LazyLock;

use kafka_contracts::{
    Contract, Direction, Format, Limits, Properties, Rule, RuleMode, Subject, Value,
    rules::{CompiledRule, Executor, RuleContext},
};
use kafka_contracts_serdes::internal::{MessageType, RuleContextExt, ValueExt, schema::Schema};

const RECORD: &str = r#"{"type": "record", "name": "R", "fields": [
    {"name": "a", "type": "int"}, {"name": "b", "type": "string"}, {"name": "e", "type": "long"},
    {"name": "c", "type": {"type": "array", "items":
        ["null", "double", {"type": "map", "values": "boolean"}]}}]}"#;

static FIXTURE: LazyLock<(Contract, Schema, Value)> = LazyLock::new(|| {
    let contract = Contract::new(Format::Avro, RECORD);
    let schema = Schema::parse(&contract, &[], &Limits::default()).unwrap();
    let record = serde_json::json!({
        "a": 1, "b": "text", "c": [1.5, null, {"d": true}], "e": 9007199254740993_i64,
    });
    (contract, schema, Value::from_json(&record))
});

/// Traces, compiles and runs an expression. Inputs of odd length take the general path, untyped.
pub fn run(executor: &dyn Executor, bytes: &[u8]) {
    let (contract, schema, record) = &*FIXTURE;
    let rule = Rule::transform("rule", executor.rule_type(), RuleMode::Write)
        .with_expr(String::from_utf8_lossy(bytes));
    let (subject, settings) = (Subject::from("t-value"), Properties::new());
    let mut context = RuleContext::new(&rule, contract, &subject, Direction::Write, &settings);
    context.limits.expression_cost = 20_000;
    context.fast_paths = bytes.len().is_multiple_of(2);
    let message_type = MessageType { shape: &schema.shape, node: schema.root, json_form: false };
    context.message_type = context.fast_paths.then_some(message_type);
    executor.analyse(&context);
    if let Ok(CompiledRule::Message(compiled)) = executor.compile(&context) {
        record.view(context.limits, |message| drop(compiled.apply(message))).unwrap();
    }
}
