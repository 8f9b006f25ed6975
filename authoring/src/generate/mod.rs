//! Rust types from contracts.
//!
//! | File | Does |
//! | --- | --- |
//! | `model` | describes the types, apart from any format |
//! | `from_shape`, `from_json` | fill it from an Avro or Protobuf schema, and from a JSON Schema |
//! | `comments` | finds the comments of a `.proto` file |
//! | `secrets` | asks the coverage which members `Debug` must hide |
//! | `embed` | makes the contract that a type carries |
//! | `names` | mends names that collide or are keywords |
//! | `code` | prints it all |

mod code;
mod comments;
mod embed;
mod from_json;
mod from_shape;
mod model;
mod names;
mod secrets;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use kafka_contracts_serdes::{Error, ErrorKind, Format, Lifecycle, Result, internal::ErrorExt};

use self::model::Model;
use crate::{ContractFile, document::write_text};

/// The result of [`generate`].
#[derive(Debug, Clone)]
pub struct GeneratedCode {
    code: String,
    notes: Vec<String>,
}

impl GeneratedCode {
    /// The text of one Rust module.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The places in JSON Schemas that have no good Rust type, and became a JSON value.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Writes the code to a file, unless that has it already.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.is_saved_at(&path) { Ok(()) } else { write_text(path.as_ref(), &self.code) }
    }

    /// Whether the file has this code, whatever its line ends.
    pub fn is_saved_at(&self, path: impl AsRef<Path>) -> bool {
        crate::document::read_text(path.as_ref()).is_ok_and(|text| text == self.code)
    }
}

/// Generates the Rust types of contracts. The same contracts in the same order give the same code.
pub fn generate(files: &[ContractFile]) -> Result<GeneratedCode> {
    let mut model = Model::default();
    for file in files {
        add(&mut model, file).map_err(|error| error.context(file.label()))?;
    }
    Ok(GeneratedCode { code: code::print(&model)?, notes: model.notes })
}

/// For `build.rs`: generates the types of contract or schema files as `contracts.rs` in `OUT_DIR`,
/// and tells Cargo to run again when one of the files changes.
pub fn build_types(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let outside =
        || Error::new(ErrorKind::Config, "`OUT_DIR` is not set, as it is in a build script");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or_else(outside)?);
    let files: Vec<_> =
        paths.into_iter().map(ContractFile::load_or_schema).collect::<Result<_>>()?;
    let (mut read, mut pending) = (BTreeSet::new(), Vec::from_iter(&files));
    while let Some(file) = pending.pop() {
        let known = read.len();
        read.extend(file.origin.path.iter().chain(&file.origin.schema_path));
        pending
            .extend(file.referents.iter().flatten().map(|it| &**it).filter(|_| read.len() > known));
    }
    for path in read {
        // A line break in a name would begin another instruction.
        println!(
            "cargo::rerun-if-changed={}",
            path.to_string_lossy().lines().next().unwrap_or_default()
        );
    }
    generate(&files)?.save(folder.join("contracts.rs"))
}

fn add(model: &mut Model, file: &ContractFile) -> Result<()> {
    let (coverage, contract) = (file.coverage()?, file.contract());
    let fallback_name = file.subject().unqualified().trim_end_matches("-value").to_owned();
    let roots = match contract.format {
        Format::Json => vec![from_json::add(model, &coverage, &fallback_name, &file.label())],
        _ => from_shape::add(model, &coverage, &fallback_name)?,
    };
    secrets::mark(model, &coverage, &roots)?;
    model.contracts.push(embed::contract(file, &coverage)?);
    for (root, _) in roots {
        let root = &mut model.types[root];
        root.contract = Some(model.contracts.len() - 1);
        root.docs.extend(contract.owner().map(|owner| format!("Owner: {owner}")));
        root.is_deprecated |=
            matches!(contract.lifecycle(), Ok(Lifecycle::Deprecated | Lifecycle::Retired));
    }
    Ok(())
}
