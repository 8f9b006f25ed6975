//! ODCS export and import.

use kafka_contracts_authoring::{ContractFile, OdcsImport, OdcsTable, diff, explain, export_odcs};
use kafka_contracts_serdes::Format;
use serde_json::{Value, json};

use crate::support::{ENCRYPT, Folder, ORDER, condition, contract, domain_rules, fixture};

#[test]
fn an_export_imports_as_the_same_contract() {
    for name in ["types/avro.yaml", "types/json.yaml", "types/protobuf.yaml"] {
        let file = fixture(name);
        let path = Folder::new();
        let path = path.write("odcs.yaml", export_odcs(&file).unwrap().output.to_yaml().unwrap());
        let imported = OdcsImport::new().read(path).unwrap();
        assert_eq!(imported.unmapped, []);
        let changes = diff(&file, &imported.output).unwrap();
        // ODCS demands a status and a version, so an export makes them up if it must.
        let is_demanded = |target: &str| file.contract().property(target).is_none();
        let mut targets = changes.changes().iter().map(|it| it.target.as_deref().unwrap_or(""));
        assert!(
            targets.all(|it| ["lifecycle", "version"].contains(&it) && is_demanded(it)),
            "{changes}"
        );
    }
}

#[test]
fn what_odcs_cannot_say_is_reported() {
    let lost = |name| -> Vec<_> {
        export_odcs(&fixture(name)).unwrap().unmapped.into_iter().map(|it| it.path).collect()
    };
    let avro = ["state", "either", "labels", "parts", "rule `hasId`", "rule `encrypt`"];
    assert_eq!(lost("types/avro.yaml"), avro);
    assert_eq!(
        lost("types/json.yaml"),
        ["state", "either", "either", "home.next.next", "labels", "labels.*"]
    );
    assert_eq!(lost("types/protobuf.yaml"), ["things.Other", "by_name"]);

    let exported = export_odcs(&fixture("format-1/orders.yaml")).unwrap();
    assert!(!exported.output.to_json().contains("rota-7"));
    assert_eq!(exported.unmapped[0].to_string(), "metadata.properties.pager: it is sensitive");
}

#[test]
fn an_edit_to_an_export_wins_over_the_schema_inside_it() {
    let yaml = export_odcs(&fixture("types/json.yaml")).unwrap().output.to_yaml().unwrap();
    let folder = Folder::new();
    let path = folder.write("odcs.yaml", yaml.replace("name: count", "name: amount"));
    let imported = OdcsImport::new().read(path).unwrap();
    assert!(imported.unmapped.iter().any(|it| it.path.ends_with("kafkaContractsSource")));
    let fields = explain(&imported.output).unwrap().fields;
    assert!(
        fields.iter().any(|it| it.path == "amount") && fields.iter().all(|it| it.path != "count")
    );
    assert_eq!(fields.iter().find(|it| it.path == "names").unwrap().tags, ["PII"]);
}

const DOCUMENT: &str = "apiVersion: v3.0.2
kind: DataContract
id: 7
version: 1.10
status: Proposed
team: [{username: sam, role: owner}]
schema:
  - name: visits
    properties:
      - {name: age, logicalType: integer, required: true, logicalTypeOptions: {minimum: 0, exclusiveMinimum: true}}
      - name: kind
        logicalType: string
        unique: true
        quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [NEW, BACK]}}]
      - name: ip
        logicalType: string
        classification: confidential
        quality: [{metric: nullValues, mustBeLessThan: 5, unit: percent}]
";

fn import(format: Format) -> (ContractFile, Vec<String>) {
    let folder = Folder::new();
    let imported = OdcsImport::new().format(format).read(folder.write("v.yaml", DOCUMENT)).unwrap();
    (imported.output, imported.unmapped.into_iter().map(|it| it.path).collect())
}

#[test]
fn imported_constraints_hold_in_json_schema() {
    let (file, unmapped) = import(Format::Json);
    let contract = file.contract();
    let properties =
        ["owner", "lifecycle", "version", "slo.null.rate.ip"].map(|it| contract.property(it));
    assert_eq!(properties, ["sam", "draft", "1.10", "5%"].map(Some));
    assert_eq!(unmapped, ["schema.visits.kind.unique", "team.members"]);

    let schema: Value = serde_json::from_str(&contract.schema).unwrap();
    let fits = |record: Value| jsonschema::is_valid(&schema, &record);
    assert!(fits(json!({"age": 1, "kind": null})) && fits(json!({"age": 1, "kind": "NEW"})));
    assert!(!fits(json!({"age": 0})) && !fits(json!({})) && !fits(json!({"age": 1, "kind": "x"})));
}

#[test]
fn constraints_that_avro_lacks_are_reported() {
    let (file, unmapped) = import(Format::Avro);
    assert!(unmapped.contains(&"schema.visits.age.logicalTypeOptions.minimum".to_owned()));
    let fields = explain(&file).unwrap().fields;
    let types: Vec<_> = fields.iter().map(|field| field.type_name.as_str()).collect();
    assert_eq!(types, ["long", "null | Kind", "null | string"]);
    assert_eq!(fields[2].tags, ["CONFIDENTIAL"]);
}

fn table() -> OdcsTable {
    OdcsTable::new("postgres://db.example/shop", "sales.orders").unwrap()
}

/// The schema object of the export, and what it does not check.
fn for_table(table: OdcsTable, file: &ContractFile) -> (Value, Vec<String>) {
    let exported = table.export(file).unwrap();
    let document: Value = serde_json::from_str(&exported.output.to_json()).unwrap();
    (document["schema"][0].clone(), exported.unmapped.iter().map(ToString::to_string).collect())
}

/// The queries of the checks on the whole table.
fn queries(object: &Value) -> Vec<&str> {
    object["quality"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["query"].as_str())
        .collect()
}

#[test]
fn a_server_is_written_without_its_credentials() {
    let table = OdcsTable::new("postgresql://sam:hunter2@[::1]:6432/my%20db?password=hunter2", "t");
    let text = table.unwrap().export(&contract(ORDER, "")).unwrap().output.to_json();
    let server = json!({"server": "warehouse", "type": "postgres", "host": "::1", "port": 6432,
        "database": "my db", "schema": "public"});
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["servers"], json!([server]));
    assert!(!text.contains("sam") && !text.contains("hunter2"));

    let wrong = [
        ("postgres://sam:12/hunter2@host/db", "t"),
        ("postgres://sam:12/db?hunter2@host/db", "t"),
        ("mysql://sam:hunter2@host/db", "t"),
        ("postgres://host", "t"),
        ("host=h password=hunter2", "t"),
        ("postgres://host/db", "postgres://sam:hunter2@host/db"),
        ("postgres://host/db", "a.b.c"),
        ("postgres://host/db", "${TABLE}"),
        ("postgres://host/db", ""),
    ];
    for (server, table) in wrong {
        assert!(!OdcsTable::new(server, table).unwrap_err().to_string().contains("hunter2"));
    }
}

#[test]
fn an_export_to_a_table_imports_as_the_same_contract() {
    let levels = "metadata: {properties: {slo.volume.max: 9, slo.null.rate.note: 5%, \
        slo.null.rate.email: 1%, slo.freshness.field: total, slo.freshness.max: 90s}}\n";
    let rules = domain_rules(&[&condition("paid", "message.total > 0"), ENCRYPT]);
    let fixtures = ["types/avro.yaml", "types/json.yaml", "types/protobuf.yaml"].map(fixture);
    for file in fixtures.into_iter().chain([contract(ORDER, &format!("{levels}{rules}"))]) {
        let (folder, exported) = (Folder::new(), table().export(&file).unwrap());
        let path = folder.write("odcs.yaml", exported.output.to_yaml().unwrap());
        let changes = diff(&file, &OdcsImport::new().read(path).unwrap().output).unwrap();
        let mut targets = changes.changes().iter().map(|it| it.target.as_deref().unwrap_or(""));
        assert!(targets.all(|it| ["lifecycle", "version"].contains(&it)), "{changes}");
    }
}

#[test]
fn protected_columns_get_no_check_on_their_content() {
    let schema = r#"{"type": "object", "properties": {"sealed": {"type": "string"},
        "pin": {"type": "string", "pattern": "^1", "enum": ["1"], "confluent:tags": ["PII"]}}}"#;
    let protections = [
        ENCRYPT,
        "{name: p, type: SEAL, tags: [PII], params: {encrypt.kek.name: k, seal.into: sealed}}",
        "{name: p, type: PSEUDONYMIZE, mode: WRITE, tags: [PII], params: {encrypt.kek.name: k}}",
        "{name: p, type: CEL_FIELD, mode: READ, tags: [PII], expr: \"'***'\"}",
        "{name: p, type: ENCRYPT, disabled: true, tags: [PII], params: {encrypt.kek.name: k}}",
    ];
    for protection in protections {
        let rules = domain_rules(&[&condition("long", "size(message.pin) > 3"), protection]);
        let rest = format!(
            "schemaType: JSON\nmetadata: {{properties: {{slo.null.rate.pin: 0}}}}\n{rules}"
        );
        let (object, lost) = for_table(table().unique(["pin"]), &contract(schema, &rest));
        let pin =
            json!({"name": "pin", "logicalType": "string", "required": false, "tags": ["PII"]});
        assert_eq!((&object["properties"][1], queries(&object)), (&pin, vec![]), "{protection}");
        for what in ["pin", "rule `long`", "unique `pin`", "slo.null.rate.pin"] {
            let is_listed = |it: &String| it.starts_with(what) && it.contains("is protected");
            assert!(lost.iter().any(is_listed), "{protection}: {lost:?}");
        }
    }
}

#[test]
fn a_condition_without_an_exact_check_is_listed() {
    let inexact = [
        "message.id.isEmail()",
        "message.id < 'm'",
        "message.total + 1 > 0",
        "message.total == '1'",
        r"message.id.matches(r'\bx')",
        "message.id.matches('(?i)x')",
        "message.id.matches('x{300}')",
        r"message.id != '\x00'",
        "message.id in []",
        "message.nothing > 0",
        "((((",
    ];
    let paid = condition("r", "message.total > 0");
    let with = |more: &str| paid.replace("{name", &format!("{{{more}, name"));
    let mut rules = inexact.map(|text| vec![condition("r", text)]).to_vec();
    rules.extend(["onFailure: NONE", "disabled: true"].map(|more| vec![with(more)]));
    rules.push(vec![
        condition("r", "message.id.matches('x')")
            .replace("{name", "{params: {cel.regex.engine: pcre}, name"),
    ]);
    let cents =
        "{name: cents, type: CEL_FIELD, mode: WRITE, expr: \"name == 'total' ; value * 100\"}";
    rules.push(vec![paid.clone(), cents.to_owned()]);
    for rules in rules {
        let rules = domain_rules(&rules.iter().map(String::as_str).collect::<Vec<_>>());
        let (object, lost) = for_table(table(), &contract(ORDER, &rules));
        assert!(queries(&object).is_empty(), "{rules}");
        assert!(lost[0].starts_with("rule `r`: "), "{rules}: {lost:?}");
    }

    let (object, _) = for_table(table(), &contract(ORDER, &domain_rules(&[cents, &paid])));
    assert_eq!(queries(&object).len(), 1);
    let both = condition("r", "message.id.isEmail() && message.note != null");
    let (object, lost) = for_table(table(), &contract(ORDER, &domain_rules(&[&both])));
    assert!(queries(&object)[0].ends_with(r#"((NOT ("note" IS NULL)), FALSE)"#));
    assert_eq!(
        lost,
        ["rule `r`: only a part of it is checked: `isEmail` has no exact form in SQL"]
    );
}

#[test]
fn what_a_table_cannot_show_of_a_schema_is_listed() {
    let schema = r##"{"type": "object", "additionalProperties": false, "properties": {
        "a.b": {"type": "string"},
        "mail": {"type": "string", "format": "email", "pattern": "(?=x)", "not": {"const": ""}},
        "age": {"allOf": [{"$ref": "#/$defs/age"}, {"minimum": 18}]},
        "home": {"type": "object", "properties": {
            "zip": {"type": "string", "confluent:rules": [{"name": "zip", "expr": "this != ''"}]}}}},
        "$defs": {"age": {"type": "integer", "minimum": 0}}}"##;
    let rest = "schemaType: JSON\nmetadata: {properties: \
        {slo.volume.min: 1, slo.volume.max: 9, slo.null.rate.home.zip: 0, job: '${JOB}'}}";
    let (object, lost) = for_table(table(), &contract(schema, rest));
    let expected = [
        "a.b",
        "schema",
        "mail, `format`",
        "mail, `pattern`",
        "mail, `not`",
        "home",
        "inline rule `zip` on `home.zip`",
        "slo.volume.min",
        "slo.volume.max",
        "slo.null.rate.home.zip",
        "property `job`",
    ];
    assert_eq!(lost.iter().filter_map(|it| it.split(": ").next()).collect::<Vec<_>>(), expected);
    let age = &object["properties"][1];
    assert_eq!(age["logicalTypeOptions"], json!({"minimum": 18}));
    assert!(queries(age)[0].contains(r#""age" >= 0"#));

    let error = table().unique(["totl"]).export(&contract(ORDER, "")).unwrap_err();
    assert!(error.to_string().contains("did you mean `total`"), "{error}");
    assert!(table().export(&contract(r#""string""#, "")).is_err());
}

#[test]
fn the_deepest_condition_is_translated() {
    let deep = format!("{}message.total > 0{}", "!(".repeat(60), ")".repeat(60));
    let long = vec!["message.total == 1"; 3000].join(" || ");
    let rules = domain_rules(&[&condition("deep", &deep), &condition("long", &long)]);
    let (object, lost) = for_table(table(), &contract(ORDER, &rules));
    assert_eq!((queries(&object).len(), lost), (2, vec![]));
}
