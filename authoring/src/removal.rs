//! What is lost when a contract's file is deleted.

use std::{collections::HashMap, sync::Arc};

use kafka_contracts_serdes::Result;

use crate::{Change, ContractFile, Diff, diff};

/// The protection that goes with `file` when it is deleted, as breaking changes.
///
/// The registry keeps the contract, but a later file for its subject would look new, and no review
/// would compare it with this one.
pub fn diff_removal(file: &ContractFile) -> Result<Diff> {
    let changes = diff(file, &without_rules(file, &mut HashMap::new()))?;
    let lost = changes.changes().iter().filter(|change| change.drops_protection()).map(|change| {
        let description = "its protection is no longer under review; to end a contract, keep the \
                           file and set `lifecycle` to `retired`";
        Change { description: description.to_owned(), ..change.clone() }
    });
    Ok(Diff::new(file.label(), format!("{} (deleted)", file.subject), lost.collect()))
}

/// `done` has the references that were met before, since many may lead to one file.
fn without_rules(
    file: &ContractFile,
    done: &mut HashMap<*const ContractFile, Arc<ContractFile>>,
) -> ContractFile {
    let mut bare = ContractFile::new(&file.subject, file.contract.clone());
    bare.contract.rule_set = None;
    for (bare, referent) in bare.referents.iter_mut().zip(&file.referents) {
        let Some(referent) = referent else { continue };
        let known = done.get(&Arc::as_ptr(referent)).cloned();
        let stripped = known.unwrap_or_else(|| Arc::new(without_rules(referent, done)));
        done.insert(Arc::as_ptr(referent), Arc::clone(&stripped));
        *bare = Some(stripped);
    }
    bare
}
