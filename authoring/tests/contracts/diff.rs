//! Which changes are breaking.

use kafka_contracts_authoring::{Area, ContractFile, Diff, diff};

use crate::support::{DOWN, ENCRYPT, ORDER, UP, condition, contract, domain_rules, renamed_order};

fn encrypted() -> ContractFile {
    contract(ORDER, &domain_rules(&[ENCRYPT]))
}

#[track_caller]
fn assert_breaks(changes: &Diff, area: Area, part: &str) {
    let mut breaking = changes.changes().iter().filter(|it| it.breaking && it.area == area);
    assert!(changes.is_breaking() && breaking.any(|it| it.to_string().contains(part)), "{changes}");
}

#[track_caller]
fn assert_safe(changes: &Diff) {
    assert!(!changes.is_breaking() && !changes.changes().is_empty(), "{changes}");
}

fn major(version: u32, schema: &str, migrations: &[&str]) -> ContractFile {
    let rules = format!(
        "ruleSet: {{migrationRules: [{}], domainRules: [{ENCRYPT}]}}",
        migrations.join(", ")
    );
    contract(schema, &format!("metadata: {{properties: {{major_version: {version}}}}}\n{rules}"))
}

#[test]
fn layout_is_no_change() {
    let spelled_out =
        ORDER.replace(r#""type": "long""#, r#""type": {"type": "long"}"#).replace('\n', "");
    let changes = diff(&encrypted(), &contract(&spelled_out, &domain_rules(&[ENCRYPT]))).unwrap();
    assert_eq!(changes.to_string(), "no changes");
}

#[test]
fn the_compatibility_level_judges_the_schema() {
    let with = |field: &str| ORDER.replace("}]}", &format!("}}, {field}]}}"));
    let changed =
        |schema: &str, rest: &str| diff(&contract(ORDER, ""), &contract(schema, rest)).unwrap();
    assert_safe(&changed(&with(r#"{"name": "gift", "type": "boolean", "default": false}"#), ""));
    assert_safe(&changed(
        &ORDER.replace(r#""name": "Order","#, r#""name": "Order", "doc": "d","#),
        "",
    ));
    let required = with(r#"{"name": "gift", "type": "boolean"}"#);
    assert_breaks(
        &changed(&required, ""),
        Area::Schema,
        "gift: added (required `boolean`); old records",
    );
    assert_safe(&changed(&required, "compatibility: FORWARD"));
    assert_breaks(&changed(&required, "compatibility: NONE"), Area::Schema, "gift");
    assert_breaks(&changed(&ORDER.replace("long", "int"), ""), Area::Schema, "`long` became `int`");
    assert_safe(&changed(&ORDER.replace(r#""total""#, r#""sum", "aliases": ["total"]"#), ""));
    assert_breaks(&changed(r#"{"type": "object"}"#, ""), Area::Schema, "AVRO");
}

#[test]
fn every_way_to_lose_encryption_is_breaking() {
    let rule = |from: &str, to: &str| contract(ORDER, &domain_rules(&[&ENCRYPT.replace(from, to)]));
    let untagged = ORDER.replace(r#", "confluent:tags": ["PII"]"#, "");
    let losses = [
        contract(ORDER, ""),
        rule("type:", "disabled: true, type:"),
        rule("type:", "mode: READ, type:"),
        rule("[PII]", "[SECRET]"),
        contract(&untagged, &domain_rules(&[ENCRYPT])),
        contract(&untagged.replace("email", "mail"), &domain_rules(&[ENCRYPT])),
        contract(ORDER, &format!("{}  enableAt: GATEWAY", domain_rules(&[ENCRYPT]))),
    ];
    for new in losses {
        assert_breaks(&diff(&encrypted(), &new).unwrap(), Area::Encryption, "no longer encrypted");
    }
    let tolerant = rule("type:", "onFailure: 'NONE,ERROR', type:");
    assert_breaks(&diff(&encrypted(), &tolerant).unwrap(), Area::Encryption, "tolerated");
    assert_safe(&diff(&encrypted(), &rule("type:", "onFailure: 'ERROR,NONE', type:")).unwrap());
    assert_safe(&diff(&encrypted(), &rule("name: encrypt", "name: protect")).unwrap());

    let payload = "ruleSet: {encodingRules: [{name: p, type: ENCRYPT_PAYLOAD, params: {encrypt.kek.name: k}}]}";
    assert_breaks(
        &diff(&contract(ORDER, payload), &contract(ORDER, "")).unwrap(),
        Area::Encryption,
        "payload",
    );
}

#[test]
fn a_key_change_is_breaking_only_if_it_strands_old_records() {
    let with = |params: &str| {
        contract(ORDER, &domain_rules(&[&ENCRYPT.replace("kek}", &format!("{params}}}"))]))
    };
    for (params, expected) in [
        ("other", "the KEK `kek` became `other`"),
        ("kek, encrypt.dek.algorithm: AES256_SIV", "`AES256_GCM` became `AES256_SIV`"),
        ("kek, encrypt.dek.expiry.days: 30", "rotation is switched on"),
    ] {
        assert_breaks(&diff(&encrypted(), &with(params)).unwrap(), Area::Encryption, expected);
    }
    assert_safe(&diff(&encrypted(), &with("kek, encrypt.dek.algorithm: AES256_GCM")).unwrap());
    let days = |days: u32| with(&format!("kek, encrypt.dek.expiry.days: {days}"));
    assert_safe(&diff(&days(30), &days(60)).unwrap());

    let by_property = format!(
        "metadata: {{properties: {{encrypt.dek.expiry.days: 7}}}}\n{}",
        domain_rules(&[ENCRYPT])
    );
    assert_breaks(
        &diff(&encrypted(), &contract(ORDER, &by_property)).unwrap(),
        Area::Encryption,
        "rotation",
    );
}

#[test]
fn protobuf_fields_are_paired_by_number() {
    let message = |fields: &str, pattern: &str| {
        let rest = format!("metadata: {{tags: {{{pattern}: PII}}}}\n{}", domain_rules(&[ENCRYPT]));
        contract(&format!("syntax = 'proto3'; message M {{ {fields} }}"), &rest)
    };
    let old = message("string email = 1; string id = 2;", "M.email");
    let renamed = diff(&old, &message("string mail = 1; string id = 2;", "M.email")).unwrap();
    assert_breaks(&renamed, Area::Schema, "mail: renamed from `email`");
    assert_breaks(&renamed, Area::Encryption, "mail: no longer encrypted");
    let renumbered = diff(&old, &message("string email = 1; string key = 3;", "M.email")).unwrap();
    assert_breaks(&renumbered, Area::Schema, "id: removed; if `key` replaces it");
    assert_safe(&diff(&old, &message("string email = 1;", "M.email")).unwrap());
    assert_safe(
        &diff(&old, &message("string id = 2; string email = 1; int32 n = 3;", "M.email")).unwrap(),
    );
}

#[test]
fn a_major_version_needs_migrations_that_fit() {
    let (one, renamed) = (major(1, ORDER, &[]), renamed_order());
    let to = |new: ContractFile| diff(&one, &new).unwrap();
    assert_safe(&to(major(2, &renamed, &[UP, DOWN])));
    assert_breaks(&to(major(2, ORDER, &[])), Area::Rules, "without migration rules");
    assert_breaks(&to(major(1, &renamed, &[UP, DOWN])), Area::Schema, "amount");
    assert_breaks(&to(major(2, &renamed, &[UP])), Area::Schema, "a reader of the old version");
    let wrong = UP.replace(": total}", ": totl}");
    assert_breaks(&to(major(2, &renamed, &[&wrong, DOWN])), Area::Rules, "did you mean `total`?");

    let two = major(2, &renamed, &[UP, DOWN]);
    let edited = two.clone().with_property("owner", "checkout");
    assert_breaks(&diff(&two, &edited).unwrap(), Area::Rules, "would run twice");
    assert_eq!(diff(&two, &two).unwrap().changes(), []);
    assert_safe(&diff(&two, &major(2, &renamed, &[]).with_property("owner", "checkout")).unwrap());
}

#[test]
fn conditions_and_lifecycle_break_when_they_stop_reads_or_all_writes() {
    let rule = condition("positive", "message.total > 0");
    let adding =
        |rule: &str| diff(&encrypted(), &contract(ORDER, &domain_rules(&[rule, ENCRYPT]))).unwrap();
    assert_safe(&adding(&rule));
    assert_breaks(&adding(&rule.replace("WRITE", "READ")), Area::Rules, "refuses old records");
    assert_breaks(&adding(&rule.replace("total", "totl")), Area::Rules, "does not compile");
    let state = |state| diff(&encrypted(), &encrypted().with_property("lifecycle", state)).unwrap();
    assert_safe(&state("deprecated"));
    assert_breaks(&state("retired"), Area::Metadata, "writes are refused");
}

#[test]
fn no_output_shows_a_sensitive_value_and_markdown_keeps_its_table() {
    let version = |secret: &str, sensitive: &str, expr: &str| {
        let rules = domain_rules(&[&condition("c", expr), "{name: e, type: ENCRYPT, tags: PII}"]);
        let metadata =
            format!("{{properties: {{encrypt.kek.name: {secret}}}, sensitive: [{sensitive}]}}");
        contract(ORDER, &format!("metadata: {metadata}\n{rules}"))
    };
    let old = version("s3cret-a", "encrypt.kek.name", "true");
    let changes = diff(&old, &version("s3cret-b", "", "true ||\nfalse")).unwrap();
    let markdown = changes.to_markdown();
    let all = format!("{changes} {changes:?} {markdown} {}", serde_json::json!(changes));
    assert!(changes.is_breaking() && !all.contains("s3cret"), "{all}");
    for row in markdown.lines().skip(2) {
        assert_eq!(row.replace("\\|", "").matches('|').count(), 5, "{markdown}");
    }
}
