//! Metrics and logs. The recorder and the subscriber are global, so this is a program of its own.

use std::{
    collections::BTreeMap,
    fs::{self, File},
};

use kafka_contracts::{
    Contract, Format, PlainJson, Rule, RuleMode,
    dlq::MemorySink,
    kms::LocalKms,
    registry::{Fault, RegistryServer},
};
use metrics_util::debugging::{DebugValue, DebuggingRecorder, Snapshotter};
use serde_json::json;

const SSN: &str = "078-05-1120";
const SECRET: &str = "a secret for tests";

fn contract() -> Contract {
    let schema = r#"{"type": "record", "name": "User", "fields": [
        {"name": "id", "type": "long"},
        {"name": "ssn", "type": "string", "confluent:tags": ["PII"]}]}"#;
    let positive = Rule::condition("positive", "CEL", RuleMode::Write)
        .with_expr("message.id > 0")
        .with_on_failure("DLQ")
        .with_param("dlq.topic", "dead");
    let encrypt = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key");
    Contract::new(Format::Avro, schema).with_rule(positive).with_rule(encrypt)
}

/// Each series as `name label=value …`, with a counter's value or a histogram's number of samples.
fn series(snapshotter: &Snapshotter) -> BTreeMap<String, u64> {
    let all = snapshotter.snapshot().into_vec().into_iter().map(|(key, _, _, value)| {
        let labels = key.key().labels().map(|it| format!(" {}={}", it.key(), it.value()));
        let count = match value {
            DebugValue::Counter(count) => count,
            DebugValue::Histogram(samples) => samples.len() as u64,
            DebugValue::Gauge(_) => 0,
        };
        (format!("{}{}", key.key().name(), labels.collect::<String>()), count)
    });
    all.collect()
}

#[test]
fn metrics_and_logs_tell_what_happened_and_hold_no_value() {
    let (recorder, log) = (DebuggingRecorder::new(), tempfile::NamedTempFile::new().unwrap());
    let snapshotter = recorder.snapshotter();
    recorder.install().unwrap();
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    logger.with_writer(File::create(log.path()).unwrap()).init();

    let (server, sink) = (RegistryServer::start().unwrap(), MemorySink::with_capacity(2));
    server.registry().add("users-value", contract()).unwrap();
    let builder = || {
        (kafka_contracts::builder().property("schema.registry.url", server.url()))
            .property("retries.wait.ms", "1")
            .kms(LocalKms::new(SECRET))
            .dead_letter_sink(sink.clone())
    };
    server.inject(Fault::status(503).on_path("/subjects/users-value/versions"));
    let writer = builder().build().unwrap().serializer("users");
    let written: Vec<_> = [1, -1, 2, -2, 3, -3]
        .into_iter()
        .filter_map(|id| writer.serialize_blocking(&json!({"id": id, "ssn": SSN})).ok())
        .collect();
    let readers = builder().build().unwrap();
    for record in &written {
        readers.deserializer("users").deserialize_blocking::<PlainJson>(record).unwrap();
    }
    let uncounted = builder().property("rule.metrics.enable", "false").build().unwrap();
    uncounted.serializer("users").serialize_blocking(&json!({"id": 1, "ssn": SSN})).unwrap();

    let series = series(&snapshotter);
    let expected = [
        ("rule_total subject=users-value rule=positive direction=WRITE outcome=passed", 3),
        ("rule_total subject=users-value rule=positive direction=WRITE outcome=failed", 3),
        ("rule_total subject=users-value rule=encrypt direction=WRITE outcome=passed", 3),
        ("rule_total subject=users-value rule=encrypt direction=READ outcome=passed", 3),
        ("dead_letters_total subject=users-value rule=positive outcome=redacted", 2),
        ("dead_letters_total subject=users-value rule=positive outcome=not_stored", 1),
        ("cache_total cache=contract_by_id outcome=miss", 1),
        ("cache_total cache=contract_by_id outcome=hit", 2),
        ("registry_request_seconds operation=version outcome=ok", 2),
        ("registry_retries_total operation=version", 1),
        ("kms_seconds kms=local-kms operation=wrap outcome=ok", 1),
        ("kms_seconds kms=local-kms operation=unwrap outcome=ok", 3),
        ("dek_events_total event=created", 1),
    ];
    let manual = include_str!("../docs/observability.md");
    for (name, count) in expected {
        let name = format!("kafka_contracts_{name}");
        assert_eq!(series.get(&name), Some(&count), "{name} in {series:#?}");
    }
    for name in series.keys().filter_map(|it| it.split(' ').next()) {
        assert!(manual.contains(name), "the manual lacks {name}");
    }

    let log = fs::read_to_string(log.path()).unwrap();
    for event in ["a dead letter was stored", "a dead letter was not stored", "registry call"] {
        assert!(log.contains(event), "{event}");
    }
    let all = format!("{log} {series:?}");
    assert!(!all.contains(SSN) && !all.contains(SECRET));
}
