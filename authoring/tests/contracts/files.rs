//! Reading and writing contract files.

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_serdes::{Contract, ErrorKind, Format, Phase, Rule, RuleKind, RuleMode};

use crate::support::{Folder, ORDER, contract, contract_text};

const CLEAN: &str = "subject: orders-value
schemaType: AVRO
schemaFile: order.avsc
metadata:
  properties:
    application.major.version: '1.10'
    audited: 'true'
  tags:
    '**.note': [PII]
ruleSet:
  domainRules:
    - name: positive
      kind: CONDITION
      mode: WRITEREAD
      type: CEL
      expr: |
        message.total >= 0
      onFailure: DLQ,ERROR
";

fn refusal(text: &str) -> String {
    ContractFile::parse(text, "c.yaml").unwrap_err().to_string()
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let folder = Folder::new();
    folder.write("order.avsc", ORDER);
    let clean = folder.load("clean.yaml", CLEAN);
    assert_eq!(clean.contract().property("application.major.version"), Some("1.10"));

    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 8] = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        format!("# orders\n---\n\n{}\n\n...\n", CLEAN.replace("AVRO", "avro # as before")).into(),
        CLEAN.replace("'1.10'", "1.10").replace("'true'", "true").into(),
        CLEAN.replace("CONDITION", "condition").replace("WRITEREAD", "write_read").into(),
        CLEAN.replace("CEL", "cel").replace("DLQ,ERROR", "dlq, error").into(),
        CLEAN.replace("[PII]", "PII").replace("schemaType: AVRO\n", "").into(),
        CLEAN.replace("application.major.version:", "application:\n      major.version:").into(),
        utf16,
    ];
    for variant in variants {
        let file = ContractFile::load(folder.write("variant.yaml", &variant)).unwrap();
        assert_eq!(file.contract(), clean.contract(), "{}", String::from_utf8_lossy(&variant));
    }

    folder.write("order.avsc", format!("\u{feff}{}", ORDER.replace('\n', "\r\n")));
    assert_eq!(folder.load("clean.yaml", CLEAN).contract(), clean.contract());
}

#[test]
fn json_may_have_comments_tabs_trailing_commas_and_the_registrys_own_members() {
    let text = "// pulled\n{\n\t\"subject\":\t\"a\", /* x */ \"id\": 7, \"version\": 2,\n\t\
        \"schema\": \"\\\"string\\\"\", \"ruleSet\": null,\n\t\
        \"metadata\": {\"properties\": {\"url\": \"http://a//b \\ud83d\\ude00\",},},\n}";
    let file = ContractFile::parse(text, "a.json").unwrap();
    let expected = Contract::new(Format::Avro, "\"string\"").with_property("url", "http://a//b 😀");
    assert_eq!(file.contract(), &expected);
}

#[test]
fn a_schema_may_be_written_as_yaml_and_keeps_its_digits() {
    let text = "subject: a\nschema:\n  type: object\n  maximum: 123456789012345678901234567890\n";
    let file = ContractFile::parse(text, "a.yaml").unwrap();
    assert_eq!(file.contract().format, Format::Json);
    assert!(file.contract().schema.contains(": 123456789012345678901234567890"));
}

#[test]
fn a_mistake_is_given_with_its_line_and_the_nearest_valid_word() {
    let rule = |member: &str| {
        let rules = format!("ruleSet:\n  domainRules:\n  - name: r\n    type: CEL\n    {member}");
        refusal(&contract_text(ORDER, &rules))
    };
    assert_eq!(
        rule("onFail: NONE"),
        "c.yaml:7: unknown key `onFail` in the rule `r`; did you mean `onFailure`?"
    );
    assert_eq!(rule("mode: wirte"), "c.yaml:7: `mode` cannot be `wirte`; did you mean `WRITE`?");
    assert_eq!(rule("name: again"), "c.yaml:7: the key `name` appears twice");
    assert!(refusal(&contract_text(ORDER, "ruleset: {}")).ends_with("did you mean `ruleSet`?"));
    assert!(refusal(&contract_text(ORDER, "formatVersion: 2")).starts_with("c.yaml:3: this rel"));
    assert!(refusal(&contract_text(ORDER, "---\nsubject: b")).contains("a second document"));
    assert!(refusal("subject: a\nschemaFile: gone.avsc").starts_with("c.yaml:2: cannot read"));
    assert!(refusal(ORDER).contains("this is a schema"));
    assert!(refusal("# nothing\n").contains("empty"));
}

#[test]
fn anchors_work_and_cannot_blow_up() {
    let rules = "ruleSet:\n  domainRules:\n  - &a {name: a, type: CEL, kind: CONDITION}\n  \
        - {<<: *a, name: b}";
    let file = contract(ORDER, rules);
    let second = &file.contract().rules(Phase::Domain)[1];
    assert_eq!((&*second.name, second.kind), ("b", RuleKind::Condition));

    let mut bomb = "a0: &a0 [x, x]\n".to_owned();
    (1..60).for_each(|n| bomb += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    assert!(refusal(&bomb).contains("aliases expand"));
    assert!(refusal(&"[".repeat(100_000)).starts_with("c.yaml:1:"));
}

#[test]
fn references_are_found_by_file_by_subject_and_by_import() {
    let folder = Folder::new();
    let customer = r#"{"type": "record", "name": "Customer", "fields": []}"#;
    let order = r#"{"type": "record", "name": "O", "fields": [{"name": "c", "type": "Customer"}]}"#;
    let with = |reference: &str| {
        folder.load("o.yaml", &contract_text(order, &format!("references: [{reference}]")))
    };
    let by_subject = "{name: Customer, subject: customer, version: 1}";
    assert_eq!(with(by_subject).schema().err().unwrap().kind(), ErrorKind::NotFound);

    folder.write("types/c.avsc", customer);
    assert!(with("{name: Customer, file: 'types\\c.avsc'}").schema().is_ok());
    folder.write("c.yaml", "subject: customer\nschemaFile: types/c.avsc");
    assert!(with(by_subject).schema().is_ok());
    assert_eq!(
        with("{name: Customer, file: c.yaml}").contract().references[0].subject.as_str(),
        "customer"
    );

    folder.write("p/common/m.proto", "syntax = 'proto3'; message M {}");
    folder.write("p/o.proto", "syntax = 'proto3'; import 'common/m.proto'; message O { M m = 1; }");
    let file = folder.load("p.yaml", "subject: p\nschemaFile: p/o.proto");
    assert_eq!(file.contract().references[0].name, "common/m.proto");
    assert!(file.schema().is_ok());

    let circle = contract_text(order, "references: [{name: Customer, file: o.yaml}]");
    let error = ContractFile::load(folder.write("o.yaml", circle)).unwrap_err();
    assert!(error.message().contains("circle"), "{error}");
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut contract = Contract::new(Format::Avro, ORDER).with_tag("**.id", "no");
    let awkward =
        ["", "null", "~", "1.10", " x ", "a: b # c", "two\nlines\n\n", "\ttab", "'\"", "é\r\u{85}"];
    for (position, text) in awkward.into_iter().enumerate() {
        let rule = Rule::condition(format!("r{position}"), "CEL", RuleMode::Write).with_expr(text);
        contract = contract.with_property(text, text).with_rule(rule);
    }
    let (folder, file) = (Folder::new(), ContractFile::new("orders-value", contract));
    for name in ["out/c.yaml", "out/c.json"] {
        file.save(folder.path(name)).unwrap();
        assert_eq!(ContractFile::load(folder.path(name)).unwrap().contract(), file.contract());
    }
}

#[test]
fn a_sensitive_property_shows_in_neither_debug_nor_a_redacted_copy() {
    let file = contract(ORDER, "metadata: {properties: {pager: s3cret}, sensitive: [pager]}");
    let shown = format!("{file:?} {}", file.redacted().to_yaml().unwrap());
    assert!(shown.contains("pager") && !shown.contains("s3cret"), "{shown}");
}

/// The fixture was written by release 0.1.0. Never write it again.
#[test]
fn a_file_of_format_1_still_opens() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/orders.yaml");
    let file = ContractFile::load(path).unwrap();
    let contract = file.contract();
    assert_eq!(file.subject().as_str(), "orders-value");
    assert_eq!(contract.owner(), Some("checkout"));
    assert_eq!(contract.property("application.major.version"), Some("2"));
    let rules = contract.rule_set.iter().flat_map(|rule_set| rule_set.iter());
    let rules: Vec<_> = rules.map(|rule| (&*rule.name, rule.mode, rule.disabled)).collect();
    let expected = [
        ("up", RuleMode::Upgrade, false),
        ("positive", RuleMode::Write, false),
        ("encryptPii", RuleMode::WriteRead, false),
        ("seal", RuleMode::WriteRead, true),
    ];
    assert_eq!(rules, expected);
    assert_eq!(file.dependencies().unwrap()[0].0, "shop.Customer");
    assert!(file.schema().is_ok());
}

#[test]
fn the_error_for_a_missing_file_has_its_cause_as_source() {
    let error = kafka_contracts_authoring::ContractFile::load("no-such-contract.yaml").unwrap_err();
    let cause =
        std::error::Error::source(&error).and_then(|it| it.downcast_ref::<std::io::Error>());
    assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
}

#[test]
fn a_schema_and_its_reference_may_be_in_yaml() {
    let folder = Folder::new();
    folder.write("order.yaml", "type: object\nproperties:\n  id: {$ref: id.yml}\n");
    folder.write("id.yml", "type: integer # a comment\nmaximum: 9007199254740993\n");
    let file = folder.load(
        "c.yaml",
        "subject: s\nschemaFile: order.yaml\nreferences: [{name: id.yml, subject: id}]\n",
    );
    let text = |contract: &Contract| contract.schema.split_whitespace().collect::<String>();
    assert_eq!(text(file.contract()), r#"{"type":"object","properties":{"id":{"$ref":"id.yml"}}}"#);
    let (_, id) = &file.dependencies().unwrap()[0];
    assert_eq!(
        (id.format, text(id)),
        (Format::Json, r#"{"type":"integer","maximum":9007199254740993}"#.into())
    );
}

#[test]
fn protobuf_files_import_from_the_top_of_their_tree() {
    let folder = Folder::new();
    folder.write(
        "proto/shop/v1/order.proto",
        "syntax = 'proto3'; import 'shop/v1/money.proto'; message O { M m = 1; }",
    );
    folder.write(
        "proto/shop/v1/money.proto",
        "syntax = 'proto3'; import 'unit.proto'; message M { U u = 1; }",
    );
    folder.write("proto/unit.proto", "syntax = 'proto3'; message U {}");
    for (path, schema) in
        [("c.yaml", "proto/shop/v1/order.proto"), ("proto/shop/v1/c.yaml", "order.proto")]
    {
        let file = folder.load(path, &format!("subject: s\nschemaFile: {schema}\n"));
        let names: Vec<_> =
            file.dependencies().unwrap().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["unit.proto", "shop/v1/money.proto"]);
    }
}
