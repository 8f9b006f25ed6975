//! Contracts that are large in one way, at a tenth of their size and at all of it.
//!
//! Each measurement has a process of its own, so that its peak memory is its own.

use std::{fs, path::Path, process::Command, time::Instant};

use kafka_contracts::{
    Contract, Format, PlainJson, Rule, RuleMode,
    authoring::{Check, ContractFile, diff, lint_files},
    registry::{Compatibility, EmbeddedRegistry, RegistryConfig},
};
use serde_json::{Map, Value as Json, json};

use crate::memory::status_kib;

/// The argument that makes this program take one measurement.
pub const ONE: &str = "one-shape";

/// A contract file and a record that it accepts. Other files that it needs go into the folder.
type Shape = fn(usize, &Path) -> (Json, Json);

const COMMANDS: &[&str] = &["lint", "diff", "check", "init"];
const SHAPES: &[(&str, usize, Shape, &[&str])] = &[
    ("JSON Schema files that refer to the two before", 60, chain, &["lint", "check"]),
    ("files that share a reference", 1_000, shared_reference, &["lint"]),
    ("`**` tag paths, and as many fields", 300, star_paths, &["lint", "diff"]),
    ("tagged Protobuf fields", 8_000, protobuf_fields, &["lint", "check"]),
    ("tagged Protobuf messages", 8_000, protobuf_messages, &["lint", "check"]),
    ("field rules, and as many fields", 1_000, field_rules, &["lint", "check"]),
    ("field rules, and as many JSON properties", 1_000, property_rules, &["lint", "check"]),
    ("field rules with guards, and as many fields", 1_000, guarded_rules, &["lint", "check"]),
    ("rules", 3_000, rules, &["lint", "diff", "check"]),
    ("`oneOf` branches", 500, one_of, COMMANDS),
    ("Avro fields", 20_000, avro_fields, COMMANDS),
    ("JSON properties", 20_000, json_properties, COMMANDS),
    ("Avro union branches", 5_000, wide_union, &["check"]),
    ("levels of a recursive Avro union", 60, recursive_union, &["check"]),
    ("bytes under a look-ahead", 1_000_000, look_ahead, &["check"]),
    ("versions", 500, avro_fields, &["read"]),
    ("versions, each with a migration", 500, avro_fields, &["migrate"]),
];

pub fn run() {
    println!("| size ×10 | of | job | ms ×1 | ×10 | ratio | peak MiB ×1 | ×10 |");
    println!("| ---: | --- | --- | ---: | ---: | ---: | ---: | ---: |");
    for (number, (name, size, _, jobs)) in SHAPES.iter().enumerate() {
        for job in *jobs {
            let [(short, small), (long, large)] = [size / 10, *size].map(|size| {
                let runs = (0..3).map(|_| in_a_process(number, size, job));
                runs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
            });
            let ratio = long / short;
            println!(
                "| {size} | {name} | {job} | {short:.1} | {long:.0} | {ratio:.1} | {small:.0} | {large:.0} |"
            );
        }
    }
}

fn in_a_process(shape: usize, size: usize, job: &str) -> (f64, f64) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args([ONE, &shape.to_string(), &size.to_string(), job]).output().unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// Prints the milliseconds that a job takes, and the MiB that its peak adds.
pub fn measure(shape: usize, size: usize, job: &str) {
    let folder = tempfile::tempdir().unwrap();
    let work = match job {
        "read" | "migrate" => read_each_version(size, job == "migrate"),
        _ => command(SHAPES[shape].2(size, folder.path()), folder.path(), job),
    };
    // This resets the kernel's record of the peak.
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let (before, start) = (status_kib("VmRSS:"), Instant::now());
    work();
    let added = (status_kib("VmHWM:") - before) as f64 / 1024.0;
    println!("[{}, {added}]", start.elapsed().as_secs_f64() * 1e3);
}

fn command((mut file, record): (Json, Json), folder: &Path, job: &str) -> Box<dyn FnOnce()> {
    let [old, new, schema] = ["old.yaml", "new", "schema"].map(|it| folder.join(it));
    fs::write(&old, file.to_string()).unwrap();
    let is_yaml = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "yaml");
    let all: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).filter(is_yaml).collect();
    file["metadata"]["properties"]["owner"] = "another".into();
    fs::write(&new, file.to_string()).unwrap();
    fs::write(&schema, file["schema"].as_str().unwrap()).unwrap();
    let (record, load) = (record.to_string(), |path: &Path| ContractFile::load(path).unwrap());
    match job {
        "lint" => Box::new(move || {
            let findings = futures_util::FutureExt::now_or_never(lint_files(&all, None));
            assert_eq!(
                findings.unwrap().unwrap().iter().find(|it| it.is_error()).map(|it| it.to_string()),
                None
            );
        }),
        "diff" => {
            Box::new(move || assert_eq!(diff(&load(&old), &load(&new)).unwrap().changes().len(), 1))
        }
        "check" => Box::new(move || {
            let mut check = Check::new(&load(&old), None).unwrap();
            check.add_file(record.as_bytes()).unwrap();
            assert!(check.report().passed, "{:?}", check.report());
        }),
        _ => Box::new(move || {
            drop(ContractFile::from_schema("t", schema).unwrap().to_yaml().unwrap())
        }),
    }
}

fn read_each_version(versions: usize, migrates: bool) -> Box<dyn FnOnce()> {
    let registry = EmbeddedRegistry::new();
    registry.configure(&RegistryConfig::new().with_compatibility(Compatibility::None)).unwrap();
    for number in 1..=versions {
        let mut schema = record("R", [json!({"name": "n", "type": "int"})]);
        schema["doc"] = number.to_string().into();
        let mut contract = Contract::new(Format::Avro, schema.to_string());
        if migrates && number > 1 {
            let step = Rule::transform(format!("to{number}"), "JSONATA", RuleMode::Upgrade);
            contract = contract.with_rule(step.with_expr("{'n': n + 1}"));
        }
        registry.add("t-value", contract).unwrap();
    }
    let builder = kafka_contracts::builder().registry(registry);
    let reader = builder.property("use.latest.version", "true").build().unwrap().deserializer("t");
    Box::new(move || {
        for id in 1..=versions {
            let bytes = [&[0], &(id as u32).to_be_bytes()[..], &[0]].concat();
            let read = reader.deserialize_blocking::<PlainJson>(&bytes).unwrap().unwrap();
            assert_eq!(read.0, json!({"n": if migrates { versions - id } else { 0 }}).to_string());
        }
    })
}

fn file(format: &str, schema: impl ToString, rules: impl IntoIterator<Item = Json>) -> Json {
    json!({"subject": "t-value", "schemaType": format, "schema": schema.to_string(),
        "metadata": {"properties": {"owner": "one"}}, "ruleSet": {"domainRules": Json::from_iter(rules)}})
}

fn encryption() -> [Json; 1] {
    let params = json!({"encrypt.kek.name": "k", "encrypt.kms.type": "local-kms", "encrypt.kms.key.id": "k"});
    [json!({"name": "encrypt", "type": "ENCRYPT", "tags": ["PII"], "params": params})]
}

fn condition(number: usize, language: &str, expr: &str) -> Json {
    json!({"name": format!("r{number}"), "kind": "CONDITION", "mode": "WRITE", "type": language, "expr": expr})
}

fn record(name: &str, fields: impl IntoIterator<Item = Json>) -> Json {
    json!({"type": "record", "name": name, "fields": Json::from_iter(fields)})
}

fn strings(count: usize, tag: impl Fn(usize) -> String) -> Json {
    record(
        "R",
        (0..count).map(
            |n| json!({"name": format!("f{n}"), "type": "string", "confluent:tags": [tag(n)]}),
        ),
    )
}

/// An object whose members `f0`, `f1` and so on all hold `value`.
fn members(count: usize, value: Json) -> Json {
    (0..count).map(|n| (format!("f{n}"), value.clone())).collect::<Map<_, _>>().into()
}

fn chain(count: usize, folder: &Path) -> (Json, Json) {
    let contract = |n: usize| {
        let earlier = n.saturating_sub(2)..n;
        let property = |it| (format!("p{it}"), json!({"$ref": format!("{it}.json")}));
        let schema = json!({"type": "object", "properties": earlier.clone().map(property).collect::<Json>()});
        let mut file = file("JSON", schema, []);
        let reference = |it| json!({"name": format!("{it}.json"), "file": format!("{it}.yml")});
        (file["subject"], file["references"]) =
            (format!("s{n}").into(), earlier.map(reference).collect());
        file
    };
    (0..count)
        .for_each(|n| fs::write(folder.join(format!("{n}.yml")), contract(n).to_string()).unwrap());
    (contract(count), json!({}))
}

fn shared_reference(count: usize, folder: &Path) -> (Json, Json) {
    for n in 1..count {
        let mut file = file("AVRO", record("User", [json!({"name": "r", "type": "R"})]), []);
        file["subject"] = format!("user{n}").into();
        file["references"] = json!([{"name": "R", "subject": "t-value"}]);
        fs::write(folder.join(format!("{n}.yaml")), file.to_string()).unwrap();
    }
    (file("AVRO", record("R", []), []), json!({}))
}

fn star_paths(count: usize, folder: &Path) -> (Json, Json) {
    let (mut file, record) = json_properties(count, folder);
    file["metadata"]["tags"] = (0..count).map(|n| (format!("**.f{n}"), json!(["PII"]))).collect();
    (file, record)
}

const PROTO: &str = "syntax = 'proto3'; import 'confluent/meta.proto';\n";
const TAGGED: &str = "[(confluent.field_meta).tags = 'PII']";

fn protobuf_fields(count: usize, _: &Path) -> (Json, Json) {
    let fields: String =
        (0..count).map(|n| format!("string f{n} = {} {TAGGED};\n", n + 1)).collect();
    (
        file("PROTOBUF", format!("{PROTO}message M {{ {fields} }}"), encryption()),
        members(count, "x".into()),
    )
}

fn protobuf_messages(count: usize, _: &Path) -> (Json, Json) {
    let all: String =
        (0..count).map(|n| format!("message M{n} {{ string f0 = 1 {TAGGED}; }}\n")).collect();
    (file("PROTOBUF", format!("{PROTO}{all}"), encryption()), members(1, "x".into()))
}

fn a_rule_for_each_tag(count: usize) -> impl Iterator<Item = Json> {
    (0..count).map(|n| {
        let mut rule = condition(n, "CEL_FIELD", "value != ''");
        rule["tags"] = json!([format!("T{n}")]);
        rule
    })
}

fn field_rules(count: usize, _: &Path) -> (Json, Json) {
    let schema = strings(count, |n| format!("T{n}"));
    (file("AVRO", schema, a_rule_for_each_tag(count)), members(count, "x".into()))
}

fn property_rules(count: usize, _: &Path) -> (Json, Json) {
    let property =
        |n| (format!("f{n}"), json!({"type": "string", "confluent:tags": [format!("T{n}")]}));
    let schema = json!({"type": "object", "properties": Map::from_iter((0..count).map(property))});
    (file("JSON", schema, a_rule_for_each_tag(count)), members(count, "x".into()))
}

fn guarded_rules(count: usize, _: &Path) -> (Json, Json) {
    let rules =
        (0..count).map(|n| condition(n, "CEL_FIELD", &format!("name == 'f{n}' ; value != ''")));
    (file("AVRO", strings(count, |_| "T".into()), rules), members(count, "x".into()))
}

fn rules(count: usize, _: &Path) -> (Json, Json) {
    let rules =
        (0..count).map(|n| condition(n, "CEL", &format!("size(message.f{}) < {}", n % 10, n + 2)));
    (file("AVRO", strings(10, |_| "T".into()), rules), members(10, "x".into()))
}

fn one_of(count: usize, _: &Path) -> (Json, Json) {
    let secret = json!({"type": "string", "confluent:tags": ["PII"]});
    let branch = |n| json!({"type": "object", "required": ["k"], "properties": {"k": {"const": n}, format!("f{n}"): secret}});
    let schema = json!({"oneOf": (0..count).map(branch).collect::<Json>()});
    (file("JSON", schema, encryption()), json!({"k": count - 1, format!("f{}", count - 1): "x"}))
}

fn avro_fields(count: usize, _: &Path) -> (Json, Json) {
    (file("AVRO", strings(count, |_| "PII".into()), encryption()), members(count, "x".into()))
}

fn json_properties(count: usize, _: &Path) -> (Json, Json) {
    let schema = json!({"type": "object", "properties": members(count, json!({"type": "string"}))});
    let mut file = file("JSON", schema, encryption());
    file["metadata"]["tags"] = json!({"$.f0": ["PII"]});
    (file, members(count, "x".into()))
}

fn wide_union(count: usize, _: &Path) -> (Json, Json) {
    let branch = |n| record(&format!("R{n}"), [json!({"name": format!("f{n}"), "type": "int"})]);
    let union: Json = (0..count).map(branch).collect();
    let schema = record("R", [json!({"name": "u", "type": union})]);
    (file("AVRO", schema, []), json!({"u": {format!("f{}", count - 1): 1}}))
}

fn recursive_union(levels: usize, _: &Path) -> (Json, Json) {
    let branch = |name| {
        record(name, [json!({"name": "l", "type": "N"}), json!({"name": name, "type": "int"})])
    };
    let schema =
        record("N", [json!({"name": "e", "type": ["null", branch("add"), branch("mul")]})]);
    (
        file("AVRO", schema, []),
        (0..levels).fold(json!({"e": null}), |l, _| json!({"e": {"l": l, "mul": 1}})),
    )
}

fn look_ahead(bytes: usize, _: &Path) -> (Json, Json) {
    let schema =
        json!({"type": "object", "properties": {"s": {"pattern": "(?=.*[A-Z])(?=.*[0-9])"}}});
    (file("JSON", schema, []), json!({"s": format!("A1{}", "a".repeat(bytes))}))
}
