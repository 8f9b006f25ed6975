//! Which changes are breaking.

use kafka_contracts_authoring::{Area, ContractFile, Diff, diff};
use serde_json::{Value, json};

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
fn a_key_change_is_safe_and_says_what_it_means_for_confluents_clients() {
    let with = |params: &str| {
        contract(ORDER, &domain_rules(&[&ENCRYPT.replace("kek}", &format!("{params}}}"))]))
    };
    for (params, expected) in [
        ("other", "the KEK `kek` became `other`"),
        ("kek, encrypt.dek.algorithm: AES256_SIV", "`AES256_GCM` became `AES256_SIV`"),
        ("kek, encrypt.dek.expiry.days: 30", "rotation is switched on"),
    ] {
        assert_notes(&diff(&encrypted(), &with(params)).unwrap(), expected);
    }
    assert_safe(&diff(&encrypted(), &with("kek, encrypt.dek.algorithm: AES256_GCM")).unwrap());
    let days = |days: u32| with(&format!("kek, encrypt.dek.expiry.days: {days}"));
    assert_safe(&diff(&days(30), &days(60)).unwrap());

    let by_property = format!(
        "metadata: {{properties: {{encrypt.dek.expiry.days: 7}}}}\n{}",
        domain_rules(&[ENCRYPT])
    );
    assert_notes(&diff(&encrypted(), &contract(ORDER, &by_property)).unwrap(), "rotation");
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
    assert_notes(&diff(&two, &edited).unwrap(), "would run it twice");
    let renamed_rule = major(2, &renamed, &[&UP.replace("name: up", "name: again"), DOWN]);
    assert_breaks(&diff(&two, &renamed_rule).unwrap(), Area::Rules, "would run twice");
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
    assert!(all.contains("the KEK changed") && !all.contains("s3cret"), "{all}");
    for row in markdown.lines().skip(2) {
        assert_eq!(row.replace("\\|", "").matches('|').count(), 5, "{markdown}");
    }
}

fn json_diff(old: &Value, new: &Value) -> Diff {
    let [old, new] = [old, new].map(|it| contract(&it.to_string(), &domain_rules(&[ENCRYPT])));
    diff(&old, &new).unwrap()
}

fn text(is_tagged: bool) -> Value {
    let tags: &[&str] = if is_tagged { &["PII"] } else { &[] };
    json!({"type": "string", "confluent:tags": tags})
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

#[test]
fn encryption_is_compared_branch_by_branch() {
    let forms: [fn(u8, bool) -> Value; 4] = [
        |k, tag| object(json!({"k": {"const": k}, "v": text(tag)})),
        |k, tag| object(json!({"k": {"const": k}, "v": {"type": "array", "items": text(tag)}})),
        |k, tag| object(json!({"k": {"const": k}, "o": object(json!({"v": text(tag)}))})),
        |k, tag| object(json!({"k": {"const": k}, "v": {"$ref": format!("#/definitions/{tag}")}})),
    ];
    for (form, keyword) in forms.into_iter().flat_map(|it| [(it, "oneOf"), (it, "anyOf")]) {
        let schema = |branches: &[(u8, bool)]| {
            let branches: Vec<_> = branches.iter().map(|&(k, tag)| form(k, tag)).collect();
            json!({keyword: branches, "definitions": {"true": text(true), "false": text(false)}})
        };
        let (full, half) = (schema(&[(1, true), (2, true)]), schema(&[(1, true), (2, false)]));
        let lost = "in one branch: no longer encrypted";
        assert_breaks(&json_diff(&full, &half), Area::Encryption, lost);
        assert_notes(&json_diff(&half, &full), "now encrypted");
        let swapped = json_diff(&half, &schema(&[(1, false), (2, true)]));
        assert_breaks(&swapped, Area::Encryption, "in one branch");
        for harmless in [&[(2, false), (1, true)][..], &[(1, true), (2, false), (3, false)]] {
            let changes = json_diff(&half, &schema(harmless));
            assert!(changes.changes().iter().all(|it| it.area != Area::Encryption), "{changes}");
        }
    }
    let conditional = |tag| {
        json!({"type": "object", "if": object(json!({"k": {"const": 1}})),
            "then": object(json!({"v": text(true)})), "else": object(json!({"v": text(tag)}))})
    };
    let changes = json_diff(&conditional(true), &conditional(false));
    assert_breaks(&changes, Area::Encryption, "no longer encrypted");
}

#[test]
fn a_tag_that_only_a_guard_reads_counts_at_each_use_of_a_shared_schema() {
    let shared = json!({"$ref": "#/definitions/person"});
    let mut schema = object(json!({"a": shared, "b": shared}));
    schema["definitions"] =
        json!({"person": object(json!({"id": object(json!({"ssn": text(false)}))}))});
    for expr in [
        "'X' in tags ; '*'",
        "tags.exists(tag, tag.lowerAscii() == 'x') ; '*'",
        "name == 'ssn' && size(tags) > 0 ; '*'",
    ] {
        let mask = format!(
            r#"{{name: mask, kind: TRANSFORM, mode: WRITE, type: CEL_FIELD, expr: "{expr}"}}"#
        );
        let tagged = |paths: &str| {
            let rest = format!("metadata: {{tags: {{{paths}}}}}\n{}", domain_rules(&[&mask]));
            contract(&schema.to_string(), &rest)
        };
        let both = tagged("$.a: X, $.b: X");
        for (kept, lost) in [("$.a: X", "b.id.ssn"), ("$.b: X", "a.id.ssn")] {
            let changes = diff(&both, &tagged(kept)).unwrap();
            assert_breaks(&changes, Area::Encryption, &format!("{lost}: no longer masked"));
            assert_safe(&diff(&tagged(kept), &both).unwrap());
        }
    }
}

#[test]
fn an_open_object_lets_a_removed_property_through_in_clear() {
    let with = |mut schema: Value, keyword: &str, value: Value| {
        schema[keyword] = value;
        schema
    };
    let (old, bare) = (object(json!({"v": text(true)})), object(json!({})));
    let nested = object(json!({"o": old}));
    let others = with(bare.clone(), "additionalProperties", text(true));
    let branches = |second: Value| {
        let first = object(json!({"k": {"const": 1}, "v": text(true)}));
        json!({"oneOf": [first, object(second)]})
    };
    let leaks = [
        (&old, bare.clone()),
        (&nested, bare.clone()),
        (&old, with(bare.clone(), "patternProperties", json!({"^w": text(true)}))),
        (&others, bare.clone()),
        (&others, with(others.clone(), "properties", json!({"v": text(false)}))),
        (
            &branches(json!({"k": {"const": 2}, "v": text(true)})),
            branches(json!({"k": {"const": 2}})),
        ),
    ];
    for (old, new) in leaks {
        assert_breaks(&json_diff(old, &new), Area::Encryption, "no longer encrypted");
    }
    let by_pattern = format!("metadata: {{tags: {{$.v: PII}}}}\n{}", domain_rules(&[ENCRYPT]));
    let old_file = contract(&old.to_string(), &domain_rules(&[ENCRYPT]));
    let tight = [
        json_diff(&old, &with(bare.clone(), "additionalProperties", json!(false))),
        json_diff(&old, &with(bare.clone(), "patternProperties", json!({"^v": text(true)}))),
        json_diff(&old, &others),
        diff(&old_file, &contract(&bare.to_string(), &by_pattern)).unwrap(),
    ];
    for changes in tight {
        assert!(changes.changes().iter().all(|it| it.area != Area::Encryption), "{changes}");
    }
}

#[test]
fn encryption_has_no_bearing_on_a_change_between_string_and_bytes() {
    let schemas = [
        ORDER.replace(r#""string", "confluent"#, r#""TYPE", "confluent"#),
        ORDER.replace(r#""string", "confluent"#, r#"["null", "TYPE"], "confluent"#),
        "syntax = 'proto3'; import 'confluent/meta.proto';
         message M { repeated TYPE email = 1 [(confluent.field_meta).tags = 'PII']; }"
            .to_owned(),
    ];
    for schema in schemas {
        for types in [["string", "bytes"], ["bytes", "string"]] {
            let changed = |rest: &str| {
                let [old, new] = types.map(|it| contract(&schema.replace("TYPE", it), rest));
                diff(&old, &new).unwrap()
            };
            let sealed = changed(&domain_rules(&[ENCRYPT]));
            assert_eq!(sealed.changes(), changed("").changes());
        }
    }
}

#[track_caller]
fn assert_notes(changes: &Diff, text: &str) {
    assert!(!changes.is_breaking() && changes.to_string().contains(text), "{changes}");
}

#[test]
fn a_narrowed_path_drops_protection() {
    let schema = object(
        json!({"ssn": text(false), "free": {"type": "object"}, "cards": {"type": "array", "items": object(json!({"pan": text(false)}))}}),
    );
    let tagging = |path: &str| {
        contract(
            &schema.to_string(),
            &format!("metadata: {{tags: {{'{path}': PII}}}}\n{}", domain_rules(&[ENCRYPT])),
        )
    };
    for (wide, narrow) in
        [("$.cards.pan", "$.cards[0].pan"), ("**.ssn", "$.ssn"), ("$.free.*", "$.free.a*")]
    {
        assert_breaks(
            &diff(&tagging(wide), &tagging(narrow)).unwrap(),
            Area::Encryption,
            "no longer encrypted",
        );
        assert_safe(&diff(&tagging(narrow), &tagging(wide)).unwrap());
    }
}

#[test]
fn a_removed_or_weakened_mask_drops_protection() {
    let masking = |mode: &str, expr: &str| {
        let rule = format!(
            "{{name: m, type: CEL_FIELD, kind: TRANSFORM, mode: {mode}, tags: [PII], expr: \"{expr}\"}}"
        );
        contract(ORDER, &domain_rules(&[&rule]))
    };
    let masked = masking("WRITE", "'*'");
    for weaker in [
        contract(ORDER, ""),
        masking("READ", "'*'"),
        masking("WRITE", "value.substring(1)"),
        masking("WRITE", "message.total > 0 ; '*'"),
    ] {
        assert_breaks(&diff(&masked, &weaker).unwrap(), Area::Encryption, "masked on write");
        assert_safe(&diff(&weaker, &masked).unwrap());
    }
    let [one, four] =
        ["value.substring(0, 1)", "value.substring(0, 4)"].map(|it| masking("WRITE", it));
    assert_breaks(&diff(&one, &four).unwrap(), Area::Encryption, "may leave more");
    assert_safe(&diff(&one, &masking("WRITE", "value.substring(0,1)")).unwrap());
    let tolerant = masking("WRITE, onFailure: NONE", "'*'");
    assert_breaks(&diff(&masked, &tolerant).unwrap(), Area::Encryption, "now tolerated");
    assert_breaks(
        &diff(&masking("READ", "'*'"), &contract(ORDER, "")).unwrap(),
        Area::Encryption,
        "masked on read",
    );
    assert_safe(&diff(&masking("WRITE", "value.trim()"), &contract(ORDER, "")).unwrap());
}

#[test]
fn a_migration_that_moves_an_encrypted_value_to_an_untagged_field_drops_protection() {
    let closed = |properties| {
        json!({"type": "object", "properties": properties, "additionalProperties": false})
            .to_string()
    };
    let old = contract(&closed(json!({"ssn": text(true)})), &domain_rules(&[ENCRYPT]));
    let drops = |is_tagged, params: &str| {
        let up = format!(
            "{{name: up, type: JSONATA, mode: UPGRADE, expr: \"{{'tax': {{'id': ssn}}}}\", params: {{{params}}}}}"
        );
        let rules = format!("ruleSet: {{domainRules: [{ENCRYPT}], migrationRules: [{up}]}}");
        let changes = diff(
            &old,
            &contract(&closed(json!({"tax": object(json!({"id": text(is_tagged)}))})), &rules),
        )
        .unwrap();
        changes.changes().iter().any(|it| it.breaking && it.area == Area::Encryption)
    };
    assert_eq!(
        [drops(false, ""), drops(true, ""), drops(false, "protection.allow.copy: 'true'")],
        [true, false, false]
    );
}
