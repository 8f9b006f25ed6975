//! Example records through the engine, and the engine as the oracle of lint and diff.

use kafka_contracts_authoring::{ContractFile, Examples, Finding, diff, lint};

use crate::support::{
    DOWN, ENCRYPT, Folder, ORDER, UP, condition, contract, domain_rules, fixture, renamed_order,
};

const RECORD: &str = "record: {id: a, email: s3cret, total: 5}";

/// The failure of each example, or `ok`.
fn run(file: &ContractFile, previous: Option<&ContractFile>, examples: &[&str]) -> Vec<String> {
    let text: String = examples.iter().map(|example| format!("- {{{example}}}\n")).collect();
    let folder = Folder::new();
    let loaded = Examples::load(folder.write("e.yaml", text)).unwrap();
    let report =
        previous.into_iter().cloned().fold(loaded, Examples::with_previous).run(file).unwrap();
    assert!(!format!("{report} {report:?}").contains("s3cret"), "{report}");
    assert_eq!(report.passed, report.examples.iter().all(|it| it.failure.is_none()));
    report.examples.into_iter().map(|it| it.failure.unwrap_or("ok".into())).collect()
}

#[track_caller]
fn assert_outcomes(file: &ContractFile, previous: Option<&ContractFile>, cases: &[(&str, &str)]) {
    for (more, expected) in cases {
        let outcome = run(file, previous, &[&format!("{RECORD}, {more}")]).remove(0);
        assert!(outcome.starts_with(expected), "{more}: {outcome}");
    }
}

#[test]
fn each_expectation_can_pass_and_fail() {
    let positive = condition("positive", "message.total > 0").replace('}', ", onFailure: DLQ}");
    let shout = "{name: shout, type: CEL_FIELD, mode: WRITE, expr: \"name == 'id' ; value + '!'\"}";
    let encrypt = ENCRYPT.replace("kek}", "kek, encrypt.kms.type: aws-kms, encrypt.kms.key.id: k}");
    let file = contract(ORDER, &domain_rules(&[&positive, shout, &encrypt]))
        .with_property("lifecycle", "draft");
    let cases = [
        ("reads: {id: a!, note: null}, encrypted: email", "ok"),
        ("with: {total: 0}, refusedBy: positive", "ok"),
        ("with: {total: x}, refusedBy: schema", "ok"),
        ("with: {total: 0}", "this version cannot write it: rule `positive`"),
        ("refusedBy: positive", "it is accepted, but `positive` should refuse it"),
        ("with: {total: x}, refusedBy: positive", "`positive` should refuse it, but"),
        ("reads: {id: a}", "this version reads \"a!\" at `id`, not \"a\""),
        ("reads: {email: other}", "this version reads another value at `email`"),
        ("encrypted: [email, id]", "`id` is written in clear"),
        ("encrypted: mail", "it has no value in `mail`"),
    ];
    assert_outcomes(&file, None, &cases);
}

#[test]
fn a_rule_that_does_not_compile_refuses_nothing() {
    let file = contract(ORDER, &domain_rules(&[&condition("positive", "message.totl > 0")]));
    assert_outcomes(&file, None, &[("refusedBy: positive", "`positive` should refuse it, but")]);
}

#[test]
fn migrations_run_both_ways_and_must_lose_nothing() {
    let one = contract(ORDER, &domain_rules(&[ENCRYPT]));
    let two = |rules: &[&str]| {
        let rule_set = format!(
            "ruleSet: {{migrationRules: [{}], domainRules: [{ENCRYPT}]}}",
            rules.join(", ")
        );
        contract(&renamed_order(), &rule_set)
    };
    let old = "writtenBy: previous";
    let both = format!("{old}, reads: {{amount: 5}}, previousReads: {{total: 5}}");
    assert_outcomes(&two(&[UP, DOWN]), Some(&one), &[(&both, "ok")]);
    assert_outcomes(&two(&[DOWN]), Some(&one), &[(old, "this version cannot read it")]);
    assert_outcomes(
        &two(&[UP]),
        Some(&one),
        &[(old, "on the way back, the previous version cannot read")],
    );
    let zeroing = two(&[UP, &DOWN.replace(": amount}", ": 0}")]);
    let cases = [
        (old, "migrated there and back, it has 0 at `total`, not 5"),
        (&format!("{old}, lossy: yes"), "ok"),
    ];
    assert_outcomes(&zeroing, Some(&one), &cases);

    let folder = Folder::new();
    let alone = Examples::load(folder.write("e.yaml", format!("- {RECORD}"))).unwrap();
    assert!(alone.run(&two(&[UP, DOWN])).unwrap_err().message().contains("name the `previous`"));
}

#[test]
fn references_and_protobuf_messages_are_staged() {
    let thing = "record: {parts: [{id: 7}], email: a}, reads: {parts: [{id: 7}], state: NEW}";
    assert_eq!(run(&fixture("types/protobuf.yaml"), None, &[thing]), ["ok"]);
    let folder = Folder::new();
    folder.write("m.proto", "syntax = 'proto3'; message M { string s = 1; }");
    let file = folder.load(
        "o.yaml",
        "subject: o\nschema: syntax = 'proto3'; import 'm.proto'; message O { M m = 1; }",
    );
    folder.write("r.json", r#"{"m": {"s": "x"}}"#);
    folder.write("o.examples.yml", "examples:\n- {recordFile: r.json, reads: {m: {s: x}}}");
    assert!(Examples::beside(folder.path("o.yaml")).unwrap().run(&file).unwrap().passed);
}

#[test]
fn lint_calls_unencryptable_exactly_what_the_engine_cannot_encrypt() {
    let types = [
        (r#""string""#, "a"),
        (r#""bytes""#, "YQ=="),
        (r#""long""#, "1"),
        (r#"["null", "string", "int"]"#, "1"),
        (r#"{"type": "map", "values": "string"}"#, "{k: a}"),
        (r#"{"type": "enum", "name": "E", "symbols": ["A"]}"#, "A"),
        (r#"{"type": "fixed", "name": "F", "size": 1}"#, "YQ=="),
        (r#"{"type": "string", "logicalType": "uuid"}"#, "550e8400-e29b-41d4-a716-446655440000"),
        (r#"{"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2}"#, "'1.25'"),
    ];
    for (type_text, value) in types {
        let field = format!(r#"{{"name": "f", "type": {type_text}, "confluent:tags": ["PII"]}}"#);
        let schema = format!(r#"{{"type": "record", "name": "R", "fields": [{field}]}}"#);
        let file = contract(&schema, &domain_rules(&[ENCRYPT]));
        let outcome =
            run(&file, None, &[&format!("record: {{f: {value}}}, reads: {{f: {value}}}")])
                .remove(0);
        assert_eq!(
            lint(&file).iter().any(Finding::is_error),
            outcome != "ok",
            "{type_text}: {outcome}"
        );
    }
}

#[test]
fn old_records_read_after_any_change_of_key_and_only_dropping_it_is_breaking() {
    let with = |params: &str| {
        contract(ORDER, &domain_rules(&[&ENCRYPT.replace("kek}", &format!("{params}}}"))]))
    };
    let pairs = [
        (with("kek"), with("other")),
        (with("kek"), with("kek, encrypt.dek.algorithm: AES128_GCM")),
        (with("kek"), with("kek, encrypt.dek.algorithm: AES256_GCM")),
        (with("kek"), with("kek, encrypt.dek.expiry.days: 30")),
        (with("kek, encrypt.dek.expiry.days: 30"), with("kek, encrypt.dek.expiry.days: 60")),
        (with("kek"), with("kek, encrypt.dek.subject: shared")),
        (with("kek"), contract(ORDER, "")),
        (contract(ORDER, ""), with("kek")),
    ];
    for (old, new) in pairs {
        let example = format!("{RECORD}, writtenBy: previous, reads: {{email: s3cret}}");
        let (outcome, changes) =
            (run(&new, Some(&old), &[&example]).remove(0), diff(&old, &new).unwrap());
        assert_eq!(
            (&*outcome, changes.is_breaking()),
            ("ok", new.contract().rule_set.is_none()),
            "{changes}"
        );
    }
}
