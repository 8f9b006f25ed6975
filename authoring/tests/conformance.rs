//! The examples and the JSON Schema of the Open Data Contract Standard, from `$CONFORMANCE_DIR/odcs`.

use std::{collections::BTreeMap, fs, path::PathBuf};

use kafka_contracts_authoring::{ContractFile, OdcsImport, export_odcs, lint};
use kafka_contracts_serdes::Format;
use serde_json::{Value, json};

fn folder() -> PathBuf {
    PathBuf::from(std::env::var_os("CONFORMANCE_DIR").expect("CONFORMANCE_DIR is set")).join("odcs")
}

fn assert_valid_export(file: &ContractFile) {
    let standard = fs::read_to_string(folder().join("odcs-json-schema-v3.1.0.json")).unwrap();
    let validator = jsonschema::validator_for(&serde_json::from_str(&standard).unwrap()).unwrap();
    let yaml = export_odcs(file).unwrap().output.to_yaml().unwrap();
    let mut document: Value = serde_saphyr::from_str(&yaml).unwrap();
    let errors = validator.iter_errors(&document).map(|it| format!("{}: {it}", it.instance_path()));
    assert_eq!(errors.collect::<Vec<_>>(), [""; 0], "{yaml}");

    document["schema"][0]["stray"] = json!(1);
    assert!(!validator.is_valid(&document), "the validator looks inside schema objects");
}

#[test]
fn each_example_imports_or_says_why_not() {
    let mut outcomes = BTreeMap::new();
    for path in fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".odcs.yaml") else { continue };
        let outcome = match OdcsImport::new().read(&path) {
            Ok(imported) => {
                let file = imported.output;
                assert!(!lint(&file).iter().any(|it| it.is_error()), "{:?}", lint(&file));
                assert_valid_export(&file);
                format!("{} {}", file.contract().format, file.subject())
            }
            Err(error) => error.message().split_once(": ").unwrap().1.to_owned(),
        };
        outcomes.insert(name.to_owned(), outcome);
    }
    let expected = json!({
        "all-data-types": "JSON transactions_tbl-value",
        "column-completeness": "JSON Air_Quality-value",
        "column-validity": "JSON Air_Quality-value",
        "database-table-sla": "`schema` lists no object, so there is nothing to make a schema from",
        "full-example": "JSON tbl_1-value",
        "kafka-schema": "AVRO orders-value",
        "kafka-schemaregistry": "the object `Orders` lists no properties; it points to a \
            definition elsewhere, and `pull` reads one from a registry",
        "kafka-server": "the object `Orders` lists no properties",
    });
    assert_eq!(json!(outcomes), expected);
}

#[test]
fn the_full_example_keeps_what_maps_and_reports_the_rest() {
    let path = folder().join("full-example.odcs.yaml");
    let imported = OdcsImport::new().read(&path).unwrap();
    let contract = imported.output.contract();
    assert_eq!(contract.owner(), Some("my-team"));
    assert_eq!(contract.property("slo.freshness.field"), Some("transaction_reference_date"));
    assert_eq!(contract.property("slo.freshness.max"), Some("4d"));
    let reported = |path: &str| imported.unmapped.iter().any(|it| it.path == path);
    let lost = ["price", "roles", "support", "schema.receivers", "schema.tbl.rcvr_id.primaryKey"];
    assert_eq!(lost.map(reported), [true; 5], "{:#?}", imported.unmapped);

    let second = OdcsImport::new().object("receivers").format(Format::Avro).read(&path).unwrap();
    assert_eq!(second.output.subject().as_str(), "receivers_master-value");
    assert_valid_export(&second.output);
}

#[test]
fn exports_of_every_kind_of_type_are_valid() {
    for name in
        ["format-1/orders.yaml", "types/avro.yaml", "types/json.yaml", "types/protobuf.yaml"]
    {
        let path = format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
        assert_valid_export(&ContractFile::load(path).unwrap());
    }
}
