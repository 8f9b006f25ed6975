//! Runs encryption rules on single values, as the engine does.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use kafka_contracts_rules_encryption::Keyring;
use kafka_contracts_serdes::{
    Contract, Direction, Format, Limits, Properties, Result, Rule, RuleMode, Value,
    internal::{FieldRefExt, HaltExt, RuleContextExt, ValueExt, support::runtime::block_on},
    rules::{CompiledRule, FieldOutcome, FieldRef, FieldType, Halt, Output, RuleContext},
};

use crate::fakes::Services;

pub const SUBJECT: &str = "orders-value";

pub fn rule() -> Rule {
    Rule::transform("pii", "ENCRYPT", RuleMode::WriteRead)
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "fake-kms")
        .with_param("encrypt.kms.key.id", "main")
}

pub fn rotating() -> Rule {
    rule().with_param("encrypt.dek.expiry.days", "1")
}

/// One process.
pub struct Client {
    pub keyring: Keyring,
    settings: Properties,
}

impl Client {
    pub fn new(services: &Services, settings: &[(&str, &str)]) -> Self {
        let settings = settings.iter().copied().collect();
        let services = Arc::new(services.clone());
        let keyring = Keyring::new(Some(services.clone()), vec![services], &settings).unwrap();
        Self { keyring, settings }
    }

    pub fn of(keyring: Keyring) -> Self {
        Self { keyring, settings: Properties::new() }
    }

    pub fn compile(&self, rule: &Rule, subject: &str, direction: Direction) -> Result<Running> {
        let (contract, subject) = (Contract::new(Format::Json, "{}"), subject.into());
        let context = RuleContext::new(rule, &contract, &subject, direction, &self.settings);
        let executors = self.keyring.executors();
        let executor = executors.iter().find(|executor| rule.has_type(executor.rule_type()));
        executor.unwrap().compile(&context).map(Running)
    }

    pub fn writer(&self, rule: &Rule) -> Running {
        self.compile(rule, SUBJECT, Direction::Write).unwrap()
    }

    pub fn reader(&self, rule: &Rule) -> Running {
        self.compile(rule, SUBJECT, Direction::Read).unwrap()
    }
}

pub struct Running(pub CompiledRule);

impl Running {
    /// One attempt, which does not wait for a key.
    pub fn attempt(
        &self,
        value: &Value,
        as_type: FieldType,
    ) -> Result<(FieldOutcome, Output), Halt> {
        let mut output = Output::default();
        let outcome = match (&self.0, value) {
            (CompiledRule::Payload(rule), Value::Bytes(bytes)) => rule.apply(bytes, &mut output),
            (CompiledRule::Field(rule), _) => {
                let record = Value::Map(vec![("field".into(), value.clone())]);
                record.view(Limits::default(), |record| {
                    rule.apply(&FieldRef::new(record, "field", as_type).unwrap(), &mut output)
                })?
            }
            _ => panic!("the rule does not take this value"),
        };
        Ok((outcome?, output))
    }

    /// After one successful load the rule must have its key.
    pub fn run(&self, value: &Value, as_type: FieldType) -> Result<(FieldOutcome, Output)> {
        self.attempt(value, as_type).or_else(|halt| {
            block_on(halt.into_load()?)?;
            let second = self.attempt(value, as_type);
            second.map_err(|halt| halt.into_load().err().expect("it waits a second time"))
        })
    }

    pub fn bytes(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let (outcome, output) = self.run(&Value::Bytes(bytes.to_vec()), FieldType::Bytes)?;
        assert!(matches!(outcome, FieldOutcome::Bytes));
        Ok(output.bytes)
    }

    pub fn text(&self, text: &str) -> Result<String> {
        let (outcome, output) = self.run(&Value::String(text.into()), FieldType::String)?;
        assert!(matches!(outcome, FieldOutcome::Text));
        Ok(output.text)
    }

    /// The version that a rotating writer uses now. It panics if the writer has to wait.
    pub fn version_in_use(&self) -> u32 {
        version_of(&self.attempt(&Value::Bytes(vec![1]), FieldType::Bytes).unwrap().1.bytes)
    }
}

pub fn version_of(sealed: &[u8]) -> u32 {
    assert_eq!(sealed[0], 0);
    u32::from_be_bytes(sealed[1..5].try_into().unwrap())
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Runs `work` on so many threads at the same moment.
pub fn at_once<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(threads);
    let on_signal = || {
        start.wait();
        work()
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(on_signal)).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
