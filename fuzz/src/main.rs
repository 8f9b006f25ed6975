//! One program for all the fuzz targets, since each would take minutes to link: `TARGET` picks one.

#![no_main]

mod expressions;
mod records;
mod texts;

use std::sync::LazyLock;

use kafka_contracts::Format;
use kafka_contracts_rules_cel::CelExecutor;
use kafka_contracts_rules_migration::JsonataExecutor;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 13] = [
    ("framing", records::framing),
    ("avro", |bytes| records::codec(Format::Avro, bytes)),
    ("protobuf", |bytes| records::codec(Format::Protobuf, bytes)),
    ("json", |bytes| records::codec(Format::Json, bytes)),
    ("ciphertext", records::ciphertext),
    ("sealed", records::sealed),
    ("embedded_rules", texts::embedded_rules),
    ("schemas", texts::schemas),
    ("cel", |bytes| expressions::run(&CelExecutor::new(), bytes)),
    ("jsonata", |bytes| expressions::run(&JsonataExecutor::new(), bytes)),
    ("tag_patterns", texts::tag_patterns),
    ("contract_files", texts::contract_files),
    ("properties", texts::properties),
];

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(known, _)| *known == name);
    found.unwrap_or_else(|| panic!("set TARGET to one of {:?}", TARGETS.map(|it| it.0))).1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHOSEN(bytes));
