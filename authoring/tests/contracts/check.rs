//! Rules and service levels over many records.

use kafka_contracts_authoring::{Check, CheckReport, ContractFile};
use kafka_contracts_serdes::{Error, ErrorKind};

use crate::support::{ENCRYPT, ORDER, condition, contract, domain_rules};

fn check(file: &ContractFile, records: &str) -> CheckReport {
    let mut check = Check::new(file, None).unwrap();
    check.add_file(records.as_bytes()).unwrap();
    check.report()
}

fn levels(report: &CheckReport) -> Vec<(&str, f64, bool)> {
    report
        .service_levels
        .iter()
        .map(|it| (it.objective.as_str(), it.measured, it.breached))
        .collect()
}

#[test]
fn every_fault_of_a_record_is_counted_by_rule_and_field() {
    let file = contract(
        ORDER,
        &domain_rules(&[
            &condition("positive", "message.total > 0"),
            "{name: short, kind: CONDITION, type: CEL_FIELD, tags: PII, expr: size(value) < 4}",
            &condition("noted", "message.note != null").replace('}', ", onFailure: NONE}"),
            ENCRYPT,
        ]),
    );
    let records = r#"{"id": "a", "email": "a", "total": 1}
{"id": "b", "email": "s3cret", "total": 0, "note": "n"}
null

{"id": "c", "email": "a", "total": -1, "note": "n"}
{"id": "d", "email": "a", "total": "s3cret"}"#;
    let report = check(&file, records);
    let found = report
        .violations
        .iter()
        .map(|it| (it.rule.as_deref(), it.field.as_deref(), it.count, &*it.first));
    let expected = [
        (Some("positive"), Some("total"), 2, "line 2"),
        (None, Some("total"), 1, "line 6"),
        (Some("noted"), Some("note"), 1, "line 1"),
        (Some("short"), Some("email"), 1, "line 2"),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!((report.records, report.failed, report.passed), (4, 3, false));
    assert!(!format!("{report} {report:?}").contains("s3cret"));
    assert!(check(&file, records.lines().next().unwrap()).passed);
}

const LEVELS: &str = "metadata: {properties: {slo.window: 10s, slo.volume.min: 2, slo.volume.max: 3, \
    slo.freshness.field: total, slo.freshness.max: 5s, slo.null.rate.note: 50%}}\n";

fn order(second: i64, note: &str) -> String {
    format!(
        "{{\"id\": \"a\", \"email\": \"a\", \"note\": {note}, \"total\": {}}}\n",
        1_700_000_000 + second
    )
}

#[test]
fn a_files_windows_follow_its_records_own_times() {
    let file = contract(ORDER, LEVELS);
    let of = |seconds: &[i64]| {
        check(&file, &seconds.iter().map(|it| order(*it, "null")).collect::<String>())
    };
    let report = of(&[9, 10, 11, 20, 21, 22, 23, 30]);
    assert!(matches!(levels(&report)[0], ("freshness", age, true) if age > 1e6));
    assert_eq!(
        levels(&report)[1..],
        [("min_volume", 2.0, false), ("max_volume", 4.0, true), ("null_rate", 1.0, true)]
    );
    assert_eq!(levels(&of(&[0, 10, 11, 30]))[1], ("min_volume", 0.0, true));
    assert_eq!(of(&[0, 10]).unmeasured.len(), 1);
    assert!(!check(&contract(ORDER, ""), "\n").passed);
}

#[test]
fn consumed_records_are_as_old_as_they_were_on_arrival_and_are_not_transformed_again() {
    let rules = domain_rules(&[
        "{name: mark, type: CEL_FIELD, mode: WRITE, expr: \"name == 'id' ; value + '!'\"}",
        &condition("short", "size(message.id) == 1"),
    ]);
    let mut check = Check::new(&contract(ORDER, &format!("{LEVELS}{rules}")), None).unwrap();
    check.add_consumed(&0, Ok(&order(0, "null")), Some(1_700_000_001_000));
    check.add_consumed(&1, Ok(&order(0, "\"n\"")), Some(1_700_000_004_500));
    let report = check.report();
    assert_eq!(
        levels(&report),
        [("freshness", 4.5, false), ("max_volume", 2.0, false), ("null_rate", 0.5, false)]
    );
    assert!(report.passed, "{report}");
    check.add_consumed(&2, Err(Error::new(ErrorKind::Unframed, "no id")), Some(1_700_000_005_000));
    assert_eq!(check.report().violations[0].first, "2");
}
