//! What lint finds, and where it points.

use kafka_contracts_authoring::{Finding, lint, lint_file};
use kafka_contracts_serdes::{ErrorKind, internal::support::runtime::block_on};

use crate::support::{
    DOWN, ENCRYPT, Folder, ORDER, condition, contract, contract_text, domain_rules, fixture,
};

const OWNED: &str = "metadata: {properties: {owner: checkout}}\n";

/// The first rule is on line 6.
fn findings(schema: &str, rules: &[&str]) -> Vec<Finding> {
    lint(&contract(schema, &format!("{OWNED}{}", domain_rules(rules))))
}

#[track_caller]
fn assert_only(findings: &[Finding], start: &str, part: &str) {
    let texts: Vec<_> = findings.iter().map(Finding::to_string).collect();
    assert!(
        matches!(&texts[..], [only] if only.starts_with(start) && only.contains(part)),
        "{texts:#?}"
    );
}

#[test]
fn a_sound_contract_has_no_findings() {
    assert_eq!(findings(ORDER, &[&condition("positive", "message.total >= 0"), ENCRYPT]), []);
    assert_eq!(lint(&fixture("types/avro.yaml")), []);
}

#[test]
fn a_rule_that_cannot_work_is_an_error_at_its_line() {
    let field_rule = |more: &str| format!("{{name: r, type: CEL_FIELD, kind: TRANSFORM, {more}}}");
    let cases = [
        (condition("r", "message.total >"), "[compile]"),
        (condition("r", "message.totl > 0"), "did you mean `total`?"),
        (field_rule("tags: [PPI], expr: value"), "no field is tagged `PPI`; did you mean `PII`?"),
        (field_rule("expr: \"name == 'nota' ; value\""), "did you mean `note`? [no-field]"),
        ("{name: r, type: JSONATA, kind: CONDITION, expr: 'totl > 0'}".into(), "no field `totl`"),
        ("{name: r, type: ENCRPYT}".into(), "did you mean `ENCRYPT`?"),
        (
            "{name: r, type: ENCRYPT_PAYLOAD, params: {encrypt.kek.name: k}}".into(),
            "`encodingRules`",
        ),
        (condition("r", "true").replace("WRITE", "UPGRADE"), "the mode of a domain"),
        (condition("r", "true").replace('}', ", onFailure: EROR}"), "did you mean `ERROR`?"),
    ];
    for (rule, expected) in cases {
        let mut found = findings(ORDER, &[&rule, ENCRYPT]);
        found.retain(Finding::is_error);
        assert_only(&found, "orders.yaml:6: error: rule `r`: ", expected);
    }
    assert_only(
        &findings(ORDER, &[ENCRYPT, &condition("encrypt", "true")]),
        "orders.yaml:7",
        "same name",
    );
    let misspelled = ENCRYPT.replace("kek}", "kek, encrypt.dek.algoritm: AES256_SIV}");
    assert_only(
        &findings(ORDER, &[&misspelled]),
        "orders.yaml:6: error",
        "`encrypt.dek.algorithm`?",
    );
}

#[test]
fn a_missing_field_is_an_error_in_every_format() {
    let json = r#"{"type": "object", "properties": {"total": {"type": "integer"}}}"#;
    let proto =
        "syntax = 'proto3'; message Line {} message Order { int64 total = 1; Line line = 2; }";
    for schema in [json, proto] {
        assert_eq!(findings(schema, &[&condition("r", "message.total > 0")]), []);
        let found = findings(schema, &[&condition("r", "message.totl > 0")]);
        assert_only(&found, "orders.yaml:6: error", "`total`");
    }
    let tested = findings(json, &[&condition("r", "!has(message.extra) || message.extra > 0")]);
    assert!(!tested.iter().any(Finding::is_error), "{tested:?}");

    let downgrade =
        format!("{OWNED}ruleSet: {{migrationRules: [{DOWN}], domainRules: [{ENCRYPT}]}}");
    assert_only(&lint(&contract(ORDER, &downgrade)), "orders.yaml:4: error", "`amount`");
}

#[test]
fn a_tag_reaches_every_value_under_it_and_each_must_be_encryptable() {
    let schema = |inner: &str| {
        format!(
            r#"{{"type": "record", "name": "R", "fields": [{{"name": "all", "confluent:tags": ["PII"],
            "type": {{"type": "array", "items": {{"type": "record", "name": "S",
            "fields": [{{"name": "it", "type": {inner}}}]}}}}}}]}}"#
        )
    };
    for bad in
        [r#""long""#, r#"["null", "string", "int"]"#, r#"{"type": "map", "values": "boolean"}"#]
    {
        let found = findings(&schema(bad), &[ENCRYPT]);
        let error = found.iter().find(|finding| finding.is_error()).unwrap();
        assert_eq!((error.code, error.field.as_deref()), ("unencryptable", Some("all[].it")));
    }
    let found = findings(&schema(r#"["null", "bytes"]"#), &[ENCRYPT]);
    assert_only(&found, "orders.yaml:6: warning", "may leave `all[].it` in clear");
}

#[test]
fn what_works_but_surprises_is_a_warning() {
    let bare: Vec<_> =
        lint(&contract(ORDER, "")).iter().map(|it| (it.is_error(), it.code)).collect();
    assert_eq!(bare, [(false, "missing-owner"), (false, "unencrypted-personal-data")]);

    let cases = [
        (condition("r", "message.id.matches('[a-z]+')"), "anchor the pattern"),
        (condition("r", "math.abs(message.total) > 0"), "Python and Go lack `math`"),
        ("{name: r, type: CEL, expr: message}".to_owned(), "`kind: CONDITION`"),
        ("{name: r, type: AUDIT}".to_owned(), "not built in"),
    ];
    for (rule, expected) in cases {
        assert_only(&findings(ORDER, &[&rule, ENCRYPT]), "orders.yaml:6: warning", expected);
    }
    assert_eq!(findings(ORDER, &[&condition("r", "message.id.matches('^[a-z]+$')"), ENCRYPT]), []);
    let late = findings(ORDER, &[ENCRYPT, &condition("r", "message.email.isEmail()")]);
    assert_only(&late, "orders.yaml:7: warning", "the ciphertext of `email`");
    let twice = findings(ORDER, &[ENCRYPT, &ENCRYPT.replace("name: encrypt", "name: again")]);
    assert_only(&twice, "orders.yaml:7: warning", "never runs");
}

#[test]
fn metadata_is_checked_without_showing_its_values() {
    let check = |metadata: &str| {
        let text = format!(
            "metadata:\n  properties:\n    owner: o\n{metadata}\n{}",
            domain_rules(&[ENCRYPT])
        );
        lint(&contract(ORDER, &text))
    };
    let at = "orders.yaml:6: error";
    assert_only(&check("    lifecycle: live"), at, "draft, active, deprecated or retired");
    assert_only(&check("    slo.volume.mni: 1"), at, "did you mean `slo.volume.min`?");
    assert_only(&check("    slo.null.rate.nota: 1%"), at, "did you mean `note`?");
    assert_only(&check("    slo.null.rate.note: 5"), at, "0 to 1, or 0% to 100%");
    assert_only(&check("    slo.freshness.max: 5m"), at, "needs `slo.freshness.field`");
    assert_only(&check("  tags: {Order.note: PII}"), at, "`shop.Order.note`?");
    let secret = check("    slo.window: s3cret\n  sensitive: [slo.window]");
    assert!(secret.len() == 1 && !secret[0].to_string().contains("s3cret"));
}

#[test]
fn a_file_that_is_no_contract_is_a_finding_and_a_missing_one_an_error() {
    let folder = Folder::new();
    let found = block_on(lint_file(folder.write("a.yaml", "subject: a\nshema: x"), None)).unwrap();
    assert_eq!((found[0].code, found[0].line), ("syntax", Some(2)));
    let found =
        block_on(lint_file(folder.write("a.yaml", "subject: a\nschema: '{'"), None)).unwrap();
    assert_eq!((found[0].code, found[0].line), ("schema", Some(2)));
    assert_eq!(block_on(lint_file(folder.path("b.yaml"), None)).unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn types_that_double_at_each_level_are_still_checked() {
    let mut schema = r#"{"type": "record", "name": "L0", "fields":
        [{"name": "n", "type": "long", "confluent:tags": ["PII"]}]}"#
        .to_owned();
    for level in 1..40 {
        let fields = format!(
            r#"{{"name": "a", "type": {schema}}}, {{"name": "b", "type": "L{}"}}"#,
            level - 1
        );
        schema = format!(r#"{{"type": "record", "name": "L{level}", "fields": [{fields}]}}"#);
    }
    assert_only(&findings(&schema, &[ENCRYPT]), "orders.yaml:6: error", "[unencryptable]");
}

fn with_code(mut found: Vec<Finding>, code: &str) -> Vec<Finding> {
    assert!(found.iter().all(|it| !["schema", "reference"].contains(&it.code)), "{found:?}");
    found.retain(|finding| finding.code == code);
    found
}

#[test]
fn the_metadata_tags_of_a_reference_are_not_portable() {
    let formats = [
        (
            r#"{"type": "record", "name": "C", "fields": [{"name": "email", "type": "string"}]}"#,
            r#"{"type": "record", "name": "O", "fields":
                [{"name": "email", "type": "string"}, {"name": "c", "type": "C"}]}"#,
            ["C", "**.email", "C.email"],
        ),
        (
            "syntax = 'proto3'; message C { string email = 1; }",
            "syntax = 'proto3'; import 'c.proto'; message O { string email = 1; C c = 2; }",
            ["c.proto", "C.email", "C.email"],
        ),
        (
            r#"{"type": "object", "properties": {"email": {"type": "string"}}}"#,
            r#"{"properties": {"email": {"type": "string"}, "c": {"$ref": "c.json"}}}"#,
            ["c.json", "$.email", "$.c.email"],
        ),
    ];
    for (inner, outer, [name, theirs, ours]) in formats {
        let folder = Folder::new();
        let tags = |pattern: &str| format!("metadata: {{tags: {{'{pattern}': PII}}}}\n");
        let referenced = contract_text(inner, &tags(theirs)).replace("orders-value", "c");
        folder.write("c.yaml", referenced);
        let check = |rule: &str, more: &str| {
            let references = format!("references: [{{name: {name}, file: c.yaml}}]");
            let rest = format!("{references}\n{}{more}", domain_rules(&[rule]));
            with_code(lint(&folder.load("o.yaml", &contract_text(outer, &rest))), "portability")
        };
        assert_only(&check(ENCRYPT, ""), "", "may leave `c.email` in clear");
        assert_eq!(check(ENCRYPT, &tags(ours)), []);
    }
}

#[test]
fn a_tag_where_no_rule_looks_is_an_error() {
    let tagged = r#"{"confluent:tags": ["PII"]}"#;
    let negated = format!(r#"{{"type": "object", "not": {{"properties": {{"v": {tagged}}}}}}}"#);
    let found = with_code(findings(&negated, &[ENCRYPT]), "unknown-key");
    assert_only(&found, "orders.yaml:2: error: ", "`#/not/properties/v`");
    let named_not = format!(r#"{{"type": "object", "properties": {{"not": {tagged}}}}}"#);
    assert_eq!(with_code(findings(&named_not, &[ENCRYPT]), "unknown-key"), []);
}

#[test]
fn a_misspelled_confluent_key_is_found() {
    let json = r#"{"type": "object", "default": {"confluent:x": 1}, "properties":
        {"confluent:y": {}, "default": {"type": "string", "confluent:tags": ["PII"]}}}"#;
    for schema in [ORDER, json] {
        let check = |schema: &str| with_code(findings(schema, &[ENCRYPT]), "unknown-key");
        assert_eq!(check(schema), []);
        for key in ["confluent:tag", "Confluent:Tags", "confluent.tags", "confluent:labels"] {
            let schema = schema.replace("confluent:tags", key);
            assert_only(&check(&schema), "orders.yaml:2: error", "did you mean `confluent:");
            assert_only(&check(&schema.replace("PII", "OTHER")), "orders.yaml:2: warning", key);
        }
    }
    let found = lint(&contract(ORDER, "metadata: {properties: {'confluent:verison': 2}}"));
    assert_only(&with_code(found, "unknown-key"), "orders.yaml:3: warning", "`confluent:version`?");
}

#[test]
fn a_cel_rule_on_an_array_is_not_portable() {
    let check =
        |schema: &str| with_code(findings(schema, &[&condition("r", "false")]), "portability");
    for schema in [
        r#"{"type": "array", "items": "string"}"#,
        r#"["null", {"type": "array", "items": "string"}]"#,
        r#"{"$schema": "http://json-schema.org/draft-07/schema#", "type": "array"}"#,
    ] {
        assert_only(&check(schema), "orders.yaml:6: warning", "on a record that is an array");
    }
    let either = r#"{"oneOf": [{"type": "array"}, {"type": "object"}]}"#;
    assert_only(&check(either), "orders.yaml:6: warning", "on a record that is an array");
    assert_eq!(check(ORDER), []);
}

#[test]
fn unencryptable_means_that_no_value_of_a_json_property_could_be_written() {
    let is_found = |property: &str| {
        let schema = format!(
            r#"{{"type": "object", "properties": {{"v": {{"confluent:tags": ["PII"], {property}}}}}}}"#
        );
        !with_code(findings(&schema, &[ENCRYPT]), "unencryptable").is_empty()
    };
    for writable in [
        r#""type": ["string", "integer"]"#,
        r#""type": "string", "anyOf": [{"type": "string"}, {"type": "boolean"}]"#,
        r#""allOf": [{"type": "string"}, {"type": ["string", "number"]}]"#,
        r#""oneOf": [{"type": "boolean"}, {"type": "object", "properties": {"a": {"type": "string"}}}]"#,
        r#""description": "anything""#,
    ] {
        assert!(!is_found(writable), "{writable}");
    }
    assert!(is_found(r#""type": "integer""#) && is_found(r#""enum": [1, 2]"#));
    let names = r#"{"properties": {"m": {"propertyNames": {"confluent:tags": ["PII"]}}}}"#;
    assert_only(
        &with_code(findings(names, &[ENCRYPT]), "unencryptable"),
        "",
        "the names of its members",
    );
}

#[test]
fn a_path_to_an_undeclared_member_gives_a_rule_something_to_cover() {
    let rest = format!("metadata: {{tags: {{'**.ssn': [PII]}}}}\n{}", domain_rules(&[ENCRYPT]));
    let found = lint(&crate::support::contract(r#"{"type": "object"}"#, &rest));
    assert!(!found.iter().any(|it| it.is_error()), "{found:?}");
}
