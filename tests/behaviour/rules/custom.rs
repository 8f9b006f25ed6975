//! Rule types of the user's own.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use kafka_contracts::{
    Error, ErrorKind, PlainJson, Result, Rule,
    RuleMode::{Upgrade, Write, WriteRead},
    Selection,
    rules::{
        CompiledRule, Executor, FieldOutcome, FieldRef, FieldRule, Halt, MessageRule, Outcome,
        Output, PayloadRule, RuleContext, ValueRef,
    },
};
use serde_json::json;

use super::{Notes, append, on_success};
use crate::support::{
    SUBJECT, Topic, condition, encrypt, people, person, read_json,
    schemas::{avro, payload},
};

/// The rule type `CUSTOM`.
struct Custom<F>(F);

impl<F: Fn(&RuleContext<'_>) -> CompiledRule + Send + Sync + 'static> Executor for Custom<F> {
    fn rule_type(&self) -> &str {
        "CUSTOM"
    }

    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        Ok(self.0(context))
    }
}

struct Mask(String);

impl FieldRule for Mask {
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt> {
        output.text.extend([&self.0, field.name(), &field.tags().concat()]);
        Ok(FieldOutcome::Text)
    }
}

#[test]
fn a_field_rule_is_compiled_once_with_its_parameters_and_settings() {
    for contract in people() {
        let rule = Rule::transform("mask", "custom", Write).with_tag("PII").with_param("own", "1");
        let contract =
            contract.with_rule(rule).with_property("own", "x").with_property("shared", "2");
        let compiled = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&compiled);
        let executor = Custom(move |it: &RuleContext<'_>| {
            counter.fetch_add(1, Relaxed);
            let parts = [it.param("own"), it.param("shared"), it.settings.get("set")];
            CompiledRule::Field(Box::new(Mask(parts.into_iter().flatten().collect())))
        });
        let topic = Topic::with(contract, |it| {
            it.executor(executor).property("rule.executors.mask.param.set", "3")
        });
        for _ in 0..3 {
            assert_eq!(topic.round_trip(&person()).unwrap()["ssn"], "123ssnPII");
        }
        assert_eq!(compiled.load(Relaxed), 1);
    }
}

struct Reverse;

impl PayloadRule for Reverse {
    fn apply(&self, payload: &[u8], output: &mut Output) -> Result<FieldOutcome, Halt> {
        output.bytes.extend(payload.iter().rev());
        Ok(FieldOutcome::Bytes)
    }
}

#[test]
fn an_encoding_rule_gets_the_payload_without_its_framing_and_belongs_in_its_list() {
    let reversing = || Custom(|_: &RuleContext<'_>| CompiledRule::Payload(Box::new(Reverse)));
    let mut contract =
        avro(json!("string")).with_rule(Rule::transform("reverse", "CUSTOM", WriteRead));
    let misplaced =
        Topic::with(contract.clone(), |it| it.executor(reversing())).write(&json!("ab"));
    assert!(misplaced.unwrap_err().message().contains("`encodingRules`"));

    let rules = contract.rule_set.as_mut().unwrap();
    rules.encoding_rules = std::mem::take(&mut rules.domain_rules);
    let topic = Topic::with(contract, |it| it.executor(reversing()));
    let record = topic.write(&json!("ab")).unwrap();
    assert_eq!((payload(&record), topic.read(&record).unwrap()), (&b"ba\x04"[..], json!("ab")));
}

/// Passes once its list is loaded. The first `failures` loads fail.
#[derive(Clone, Default)]
struct Listed {
    list: Arc<OnceLock<()>>,
    loads: Arc<AtomicUsize>,
    failures: usize,
    forgets: bool,
}

impl MessageRule for Listed {
    fn apply(&self, _: ValueRef<'_>) -> Result<Outcome, Halt> {
        if self.list.get().is_some() && !self.forgets {
            return Ok(Outcome::Pass);
        }
        let this = self.clone();
        Err(Halt::wait_for(async move {
            tokio::task::yield_now().await;
            if this.loads.fetch_add(1, Relaxed) < this.failures {
                return Err(Error::new(ErrorKind::Io, "the list is away").retriable());
            }
            this.list.get_or_init(|| ());
            Ok(())
        }))
    }
}

impl Listed {
    fn executor(&self) -> impl Executor {
        let this = self.clone();
        Custom(move |_: &RuleContext<'_>| CompiledRule::Message(Box::new(this.clone())))
    }

    fn rule() -> Rule {
        Rule::condition("listed", "CUSTOM", Write)
    }
}

#[test]
fn a_record_that_waits_twice_is_transformed_once_and_each_action_fires_once() {
    for contract in people() {
        let contract = (contract.with_tag("**.note", "A"))
            .with_rule(on_success(append("a", Write, "A"), "NOTE"))
            .with_rule(condition("no", "false").with_on_failure("NOTE"))
            .with_rule(on_success(Listed::rule(), "NOTE"))
            .with_rule(on_success(encrypt(), "NOTE,NONE"));
        let listed = Listed::default();
        let (topic, notes) = Notes::topic(contract, |it| it.executor(listed.executor()));
        for _ in 0..2 {
            assert_eq!(topic.round_trip(&person()).unwrap()["note"], "helloa");
            let expected = [
                "WRITE a passed",
                "WRITE no violation",
                "WRITE listed passed",
                "WRITE encrypt passed",
            ];
            assert_eq!(notes.take(), expected);
        }
        assert_eq!(listed.loads.load(Relaxed), 1);
    }
}

#[test]
fn the_plans_of_all_versions_share_each_migration_and_fire_its_action_once() {
    for contract in people() {
        let (listed, compiled) = (Listed::default(), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&compiled);
        let executor = Custom(move |_: &RuleContext<'_>| {
            counter.fetch_add(1, Relaxed);
            // Each waits for a list of its own, so that a record starts again after each hop.
            CompiledRule::Message(Box::new(Listed { list: Arc::default(), ..listed.clone() }))
        });
        let (topic, notes) = Notes::topic(contract.clone(), |it| it.executor(executor));
        let mut records = vec![topic.write(&person()).unwrap()];
        for version in 2..=4 {
            let check = Rule::condition(format!("to{version}"), "CUSTOM", Upgrade);
            let same = Rule::transform(format!("same{version}"), "JSONATA", Upgrade).with_expr("$");
            let next = contract.clone().with_rule(on_success(check, "NOTE")).with_rule(same);
            topic.registry.add(SUBJECT, next).unwrap();
            let writer = topic.serializer.clone().with_selection(Selection::Version(version));
            records.push(writer.serialize_blocking(&PlainJson(person().to_string())).unwrap());
        }
        let reader = topic.deserializer.with_selection(Selection::Version(4));
        let all = ["UPGRADE to2 passed", "UPGRADE to3 passed", "UPGRADE to4 passed"];
        for (at, record) in records.iter().enumerate() {
            assert_eq!(read_json(&reader, record).unwrap(), person());
            assert_eq!(notes.take(), all[at..]);
        }
        assert_eq!(compiled.load(Relaxed), 3);
    }
}

#[tokio::test]
async fn a_failed_load_is_the_rule_s_failure_and_the_next_record_loads_again() {
    let listed = Listed { failures: 1, ..Listed::default() };
    let topic = Topic::with(avro(json!("int")).with_rule(Listed::rule()), |it| {
        it.executor(listed.executor())
    });
    let error = topic.serializer.serialize(&1).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.rule(), error.is_retriable()),
        (ErrorKind::Io, Some("listed"), true)
    );
    assert_eq!(payload(&topic.serializer.serialize(&1).await.unwrap()), [2]);
}

#[test]
fn a_rule_that_keeps_waiting_is_given_up() {
    let listed = Listed { forgets: true, ..Listed::default() };
    let topic = Topic::with(avro(json!("int")).with_rule(Listed::rule()), |it| {
        it.executor(listed.executor())
    });
    assert_eq!(topic.write(&json!(1)).unwrap_err().kind(), ErrorKind::Limit);
}
