//! Generates the code that the `typed` tests include, so it must run before they compile.

#[allow(dead_code)]
mod cases;
#[allow(dead_code)]
#[path = "../behaviour/generated/mod.rs"]
mod generated;
#[allow(dead_code)]
#[path = "../behaviour/support/mod.rs"]
mod support;

use std::{fmt::Write, path::Path};

use kafka_contracts::{
    Format,
    authoring::{ContractFile, generate},
};
use serde_json::Value as Json;

#[tokio::test]
async fn code_is_generated_for_every_case() {
    let mut code = String::new();
    for case in cases::all() {
        let (registry, subject) =
            (cases::registry(&case.registry), format!("{}-value", case.topic));
        let file = ContractFile::pull(&registry, subject, case.version).await.unwrap();
        let (name, root) = (&case.name, root_name(&case, &file));
        let module = generate(std::slice::from_ref(&file)).unwrap();
        assert_eq!(module.code(), generate(&[file]).unwrap().code(), "{name} changes between runs");
        writeln!(code, "pub mod {name} {{\n{}}}", module.code()).unwrap();
        writeln!(
            code,
            "#[test] fn {name}() {{ crate::same_bytes::check::<{name}::{root}>({name:?}); }}"
        )
        .unwrap();
    }
    for version in ["first", "second", "migrated", "symbol"] {
        let path = format!("{}/tests/typed/versions/{version}.yaml", env!("CARGO_MANIFEST_DIR"));
        let module = generate(&[ContractFile::load(path).unwrap()]).unwrap();
        writeln!(code, "pub mod {version} {{\n{}}}", module.code()).unwrap();
    }
    std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("types.rs"), code).unwrap();
}

/// The name of the record, the message or the title, and without one the topic's.
fn root_name(case: &cases::Case, file: &ContractFile) -> String {
    let text = &file.contract().schema;
    let schema = serde_json::from_str(text).unwrap_or(Json::Null);
    let name = match file.contract().format {
        Format::Avro => schema["name"].as_str(),
        Format::Json => schema["title"].as_str(),
        _ => case
            .message
            .as_deref()
            .or(text.split("message ").nth(1).and_then(|it| it.split(' ').next())),
    };
    let name = name.unwrap_or(&case.topic).rsplit('.').next().unwrap();
    name[..1].to_uppercase() + &name[1..]
}
