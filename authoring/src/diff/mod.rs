//! What changed between two versions of a contract, and whom that hurts.

mod encryption;
mod fields;
mod metadata;
mod report;
mod rules;

use kafka_contracts_serdes::{
    Result,
    internal::{ErrorExt, schema::Schema},
};

pub use report::{Area, Change, Diff};

use crate::{
    ContractFile,
    listing::{ListedField, Rules, list_fields},
};

/// Compares schema, tags, encryption, rules and metadata, and marks each change safe or breaking.
///
/// A change is breaking if it makes records unreadable, stops writes, or exposes a value that was
/// encrypted. It fails if either schema does not parse.
pub fn diff(old: &ContractFile, new: &ContractFile) -> Result<Diff> {
    let (old, new) = (Side::of(old)?, Side::of(new)?);
    let pairs = fields::Pairs::new(&old.places, &new.places);
    let mut changes = fields::changes(&old, &new, &pairs)?;
    changes.extend(encryption::changes(&old, &new, &pairs)?);
    changes.extend(rules::changes(&old, &new));
    changes.extend(metadata::changes(&old, &new));
    if !changes.is_empty() {
        changes.extend(rules::migration_faults(&old, &new));
    }
    changes.sort_by_key(|change| (!change.breaking, change.area));
    Ok(Diff::new(old.file.label(), new.file.label(), changes))
}

/// One of the two versions.
struct Side<'a> {
    file: &'a ContractFile,
    schema: &'a Schema,
    places: Vec<ListedField<'a>>,
    rules: Rules<'a>,
}

impl<'a> Side<'a> {
    fn of(file: &'a ContractFile) -> Result<Self> {
        let named = |error: kafka_contracts_serdes::Error| error.context(file.label());
        let schema = file.schema().map_err(named)?;
        let places = list_fields(file).map_err(named)?;
        Ok(Self { file, schema, places, rules: Rules::of(file).map_err(named)? })
    }
}
