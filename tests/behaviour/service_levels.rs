//! The monitor of freshness, volume and null rates.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use chrono::{TimeDelta, Utc};
use kafka_contracts::{
    Contract, Direction, Format, PlainJson, Selection,
    service_levels::{Measurement, Objective, ServiceLevelMonitor},
};
use kafka_contracts_serdes::internal::ServiceLevelMonitorExt;
use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use serde_json::json;

use crate::support::{SUBJECT, Topic, condition, encrypt, people, person};

/// The window is so long that only the test ends it.
fn monitored(contract: Contract, levels: &[(&str, &str)]) -> (Topic, ServiceLevelMonitor) {
    let contract = contract.with_property("slo.window", "1d").with_property("owner", "checkout");
    let contract =
        levels.iter().fold(contract, |it, (name, value)| it.with_property(*name, *value));
    let monitor = ServiceLevelMonitor::new();
    (Topic::with(contract, |builder| builder.service_levels(monitor.clone())), monitor)
}

fn after_days(monitor: &ServiceLevelMonitor, days: u64) -> Vec<(Objective, f64, bool)> {
    summary(monitor.close_due(Instant::now() + Duration::from_secs(days * 86_400)))
}

fn summary(measurements: Vec<Measurement>) -> Vec<(Objective, f64, bool)> {
    measurements.iter().map(|it| (it.objective, it.measured, it.breached)).collect()
}

#[test]
fn volume_counts_each_accepted_record_once_and_a_silent_window_breaches() {
    for contract in people() {
        let contract =
            contract.with_rule(condition("positive", "message.id > 0")).with_rule(encrypt());
        let (topic, monitor) =
            monitored(contract, &[("slo.volume.min", "2"), ("slo.volume.max", "2")]);
        // The first write starts again once its key is there.
        (0..3).for_each(|_| drop(topic.write(&person()).unwrap()));
        topic.write(&json!({"id": -1, "ssn": "", "note": ""})).unwrap_err();
        assert_eq!(after_days(&monitor, 0), []);
        assert_eq!(
            after_days(&monitor, 1),
            [(Objective::MinVolume, 3.0, false), (Objective::MaxVolume, 3.0, true)]
        );
        assert_eq!(after_days(&monitor, 2)[0], (Objective::MinVolume, 0.0, true));
        assert_eq!(summary(monitor.flush()), [(Objective::MaxVolume, 0.0, false)]);
    }
}

#[test]
fn null_rates_reach_into_lists_in_every_format() {
    let avro = r#"{"type": "record", "name": "R", "fields": [{"name": "items", "type": {"type": "array",
        "items": {"type": "record", "name": "I", "fields": [{"name": "sku", "type": ["null", "string"], "default": null}]}}}]}"#;
    let protobuf = "syntax = 'proto3'; message R { repeated I items = 1; } message I { optional string sku = 1; }";
    for (format, schema) in
        [(Format::Avro, avro), (Format::Protobuf, protobuf), (Format::Json, "{}")]
    {
        let (topic, monitor) =
            monitored(Contract::new(format, schema), &[("slo.null.rate.items.sku", "40%")]);
        let record =
            topic.write(&json!({"items": [{"sku": "a"}, {"sku": ""}, {"sku": null}, {}]})).unwrap();
        assert_eq!(summary(monitor.flush()), [(Objective::NullRate, 0.5, true)], "{format}");
        topic.read(&record).unwrap();
        assert_eq!(summary(monitor.flush()), [(Objective::NullRate, 0.5, true)], "{format}");
    }
}

#[test]
fn freshness_reads_every_form_of_time() {
    let then = Utc::now() - TimeDelta::hours(2);
    let avro = r#"{"type": "record", "name": "R", "fields":
        [{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}}]}"#;
    let protobuf = "syntax = 'proto3'; import 'google/protobuf/timestamp.proto'; \
        message R { google.protobuf.Timestamp at = 1; }";
    let cases = [
        (Format::Avro, avro, json!(then.timestamp_micros())),
        (Format::Protobuf, protobuf, json!(then.to_rfc3339())),
        (Format::Json, "{}", json!(then.to_rfc3339())),
        (Format::Json, "{}", json!(then.format("%Y-%m-%d %H:%M:%S").to_string())),
        (Format::Json, "{}", json!(then.timestamp())),
        (Format::Json, "{}", json!(then.timestamp_millis())),
        (Format::Json, "{}", json!(then.timestamp_nanos_opt())),
    ];
    let levels = [("slo.freshness.field", "at"), ("slo.freshness.max", "1h")];
    for (format, schema, time) in cases {
        let (topic, monitor) = monitored(Contract::new(format, schema), &levels);
        topic.write(&json!({"at": time})).unwrap();
        let measured = summary(monitor.flush());
        assert!(matches!(measured[..], [(_, 7_200.0..10_000.0, true)]), "{time}: {measured:?}");
    }
    let (topic, monitor) = monitored(Contract::new(Format::Json, "{}"), &levels);
    topic.write(&json!({"at": Utc::now().to_rfc3339()})).unwrap();
    assert!(!monitor.flush()[0].breached);
    (0..2).for_each(|_| drop(topic.write(&json!({"at": "soon"})).unwrap()));
    assert_eq!(summary(monitor.flush()), [(Objective::Freshness, f64::INFINITY, true)]);
}

#[test]
fn a_version_that_is_no_longer_written_is_not_called_silent() {
    let [contract, ..] = people();
    let (topic, monitor) = monitored(contract.clone(), &[("slo.volume.min", "1")]);
    topic.write(&person()).unwrap();
    assert_eq!(after_days(&monitor, 1), [(Objective::MinVolume, 1.0, false)]);
    topic.registry.add(SUBJECT, contract.with_property("owner", "checkout")).unwrap();
    let second = topic.serializer.with_selection(Selection::Version(2));
    second.serialize_blocking(&PlainJson(person().to_string())).unwrap();
    assert_eq!([after_days(&monitor, 2), after_days(&monitor, 3)], [[], []]);
}

#[test]
fn the_monitors_own_thread_calls_back_even_after_a_callback_panics() {
    let [contract, ..] = people();
    let (topic, monitor) = monitored(contract, &[("slo.window", "20ms"), ("slo.volume.min", "1")]);
    let (sender, breaches) = mpsc::channel();
    let _monitor = (monitor.on_breach(|_, _| std::panic::resume_unwind(Box::new(()))))
        .on_breach(move |breach, direction| drop(sender.send((breach.owner.clone(), direction))));
    topic.serializer.warm_up_blocking().unwrap();
    for _ in 0..2 {
        let breach = breaches.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(breach, (Some("checkout".to_owned()), Direction::Write));
    }
}

#[test]
fn each_window_sets_a_gauge_and_a_breach_is_counted() {
    let [contract, ..] = people();
    let (topic, monitor) = monitored(contract, &[("slo.volume.max", "0")]);
    topic.write(&person()).unwrap();
    let recorder = DebuggingRecorder::new();
    metrics::with_local_recorder(&recorder, || monitor.flush());
    let metrics = recorder.snapshotter().snapshot().into_vec();
    let found: Vec<_> =
        metrics.iter().map(|(key, _, _, value)| (key.key().name(), value)).collect();
    let expected = [
        ("kafka_contracts_service_level", &DebugValue::Gauge(1.0.into())),
        ("kafka_contracts_service_level_breaches_total", &DebugValue::Counter(1)),
    ];
    assert_eq!(found, expected);
    let labels: Vec<_> = metrics[0].0.key().labels().map(|label| label.value()).collect();
    assert_eq!(labels, [SUBJECT, "WRITE", "max_volume", ""]);
}

#[test]
fn a_service_level_that_is_not_valid_stops_no_record() {
    let [contract, ..] = people();
    let (topic, monitor) = monitored(contract, &[("slo.volume.max", "many")]);
    assert_eq!(topic.round_trip(&person()).unwrap(), person());
    assert_eq!(monitor.flush(), []);
}
