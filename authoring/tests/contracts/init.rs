//! First contracts.

use kafka_contracts_authoring::{Check, ContractFile, JsonRecords, explain, lint};
use kafka_contracts_serdes::Format;
use serde_json::Value;

use crate::support::{Folder, ORDER};

const SAMPLES: &str = r#"{"id": 1, "price": 2, "customer": {"name": "Al", "ref": "al@example.com"}, "items": [{"name": "cup", "code": "4111 1111 1111 1111"}]}
{"id": 2, "price": 2.5, "customer": {"name": "Bo", "ref": "bo@example.com", "homePhone": null}, "items": [], "note": "x"}
"#;

fn tagged(file: &ContractFile) -> Vec<String> {
    let fields = explain(file).unwrap().fields.into_iter();
    fields.filter(|field| field.tags == ["PII"]).map(|field| field.path).collect()
}

#[test]
fn samples_give_a_schema_in_each_format_with_personal_fields_tagged() {
    for format in [Format::Avro, Format::Protobuf, Format::Json] {
        let file = ContractFile::from_samples("orders-value", format, SAMPLES.as_bytes()).unwrap();
        let mut tagged = tagged(&file);
        // JSON Schema gives a field that was only ever null no type.
        tagged.retain(|path| path != "customer.homePhone");
        assert_eq!(tagged, ["customer.name", "customer.ref", "items[].code"], "{format}");
        assert!(!lint(&file).iter().any(|it| it.is_error()), "{:?}", lint(&file));
        assert!(!file.to_yaml().unwrap().contains("example.com"));
    }
}

#[test]
fn an_inferred_json_schema_takes_its_samples_and_little_else() {
    let file =
        ContractFile::from_samples("orders-value", Format::Json, SAMPLES.as_bytes()).unwrap();
    let schema: Value = serde_json::from_str(&file.contract().schema).unwrap();
    for line in SAMPLES.lines() {
        let fits = |text: &str| jsonschema::is_valid(&schema, &serde_json::from_str(text).unwrap());
        assert!(fits(line));
        assert!(
            !fits(&line.replace("\"id\": ", "\"id\": 0.")) && !fits(&line.replace("price", "cost"))
        );
    }
}

#[test]
fn samples_may_be_saved_in_many_ways() {
    let schema = |text: &[u8]| {
        ContractFile::from_samples("s", Format::Avro, text).map(|it| it.contract().schema.clone())
    };
    let values: Vec<Value> =
        SAMPLES.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let variants: [Vec<u8>; 5] = [
        format!("\u{feff}# samples\r\n\r\n{}", SAMPLES.replace('\n', "\r\n\r\n")).into(),
        format!("{:#}\n{:#}", values[0], values[1]).into(),
        format!("{:#}", Value::from(values.clone())).into(),
        Value::from(values).to_string().into(),
        format!("\u{feff}{SAMPLES}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for variant in variants {
        assert_eq!(schema(&variant).unwrap(), schema(SAMPLES.as_bytes()).unwrap());
    }
    assert_eq!(
        schema(b"{}\n{\"a\": \"s3cret\n{}").unwrap_err().to_string(),
        "line 2: it is not JSON"
    );
    assert_eq!(schema(b"\n").unwrap_err().to_string(), "there are no samples");
    assert!(
        schema(br#"{"a-b": 1}"#).unwrap_err().message().contains("`a-b` is no valid field name")
    );
}

#[test]
fn a_cut_record_costs_only_its_own_line() {
    let records = JsonRecords::new(&b"{\"a\": [1,\n{\"b\": 2}\nnull\n"[..]).unwrap();
    let records: Vec<_> = records.map(Result::unwrap).collect();
    let expected = [(1, "{\"a\": [1,"), (2, "{\"b\": 2}"), (3, "null")];
    assert_eq!(records, expected.map(|(line, text)| (line, text.to_owned())));
}

#[test]
fn a_schema_stays_in_its_file_and_keeps_its_own_tags() {
    let folder = Folder::new();
    let schema = folder.write("schemas/order.avsc", ORDER.replace("note", "billingAddress"));
    ContractFile::from_schema("orders-value", schema)
        .unwrap()
        .save(folder.path("c/o.yaml"))
        .unwrap();
    let text = std::fs::read_to_string(folder.path("c/o.yaml")).unwrap();
    assert!(
        text.contains("schemaFile: ../schemas/order.avsc") && !text.contains("email"),
        "{text}"
    );
    assert_eq!(
        tagged(&ContractFile::load(folder.path("c/o.yaml")).unwrap()),
        ["email", "billingAddress"]
    );
}

#[test]
fn an_object_whose_keys_are_data_becomes_a_map() {
    let samples = r#"{"visits": {"ann.lee@example.com": 3, "bo": 1}, "by": {"u4711993": {"phone": "x"}}}
                     {"visits": {}, "by": {"+4915112345678": {"phone": "y", "n": 1}}}"#;
    for format in [Format::Avro, Format::Protobuf, Format::Json] {
        let file = ContractFile::from_samples("s", format, samples.as_bytes()).unwrap();
        let text = file.to_yaml().unwrap();
        assert!(
            ["ann.lee", "bo\"", "4711", "4915"].iter().all(|key| !text.contains(key)),
            "{text}"
        );
        assert!(tagged(&file).iter().any(|path| path.ends_with("phone")), "{text}");
        let mut check = Check::new(&file, None).unwrap();
        check.add_file(samples.as_bytes()).unwrap();
        assert!(check.report().passed, "{}", check.report());

        let at_the_top = ContractFile::from_samples("s", format, &br#"{"ann@example.com": 1}"#[..]);
        let shown = at_the_top.map_or_else(|error| error.to_string(), |it| it.to_yaml().unwrap());
        assert!(!shown.contains("ann@"), "{shown}");
    }
}

#[test]
fn an_empty_schema_file_starts_no_contract() {
    let folder = Folder::new();
    let error = ContractFile::from_schema("s", folder.write("order.json", "\n")).unwrap_err();
    assert!(error.message().contains("the file is empty"), "{error}");
}
