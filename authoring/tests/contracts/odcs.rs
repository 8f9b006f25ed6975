//! ODCS export and import.

use kafka_contracts_authoring::{ContractFile, OdcsImport, diff, explain, export_odcs};
use kafka_contracts_serdes::Format;
use serde_json::{Value, json};

use crate::support::{Folder, fixture};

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
