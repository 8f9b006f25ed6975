//! The contract files of a registry, by the schema that they describe.

use std::collections::HashMap;

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_serdes::{
    Contract, ContractVersion, Error, ErrorKind, Result, Subject, internal::ErrorExt,
};

use super::SchemaStore;
use crate::Export;

#[derive(Default)]
pub struct Files {
    by_name: HashMap<String, Vec<File>>,
    /// What the files refer to, under subjects that no store can have.
    references: HashMap<Subject, Contract>,
}

pub struct File {
    pub contract: Contract,
    pub definition: Contract,
    pub fingerprint: String,
    source: ContractFile,
}

impl Files {
    pub fn new<S: SchemaStore>(store: &S, sources: &[ContractFile]) -> Result<Self> {
        let mut files = Self::default();
        for (position, source) in sources.iter().enumerate() {
            files.add(store, position, source).map_err(|error| error.context(source.label()))?;
        }
        Ok(files)
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn of<S: SchemaStore>(&self, store: &S, subject: &Subject) -> Result<&[File]> {
        self.by_name.get(&store.canonical_name(subject)).map(Vec::as_slice).ok_or_else(|| {
            let message = format!("no contract file is given for `{subject}` in {}", S::NAME);
            Error::new(ErrorKind::Config, message)
        })
    }

    pub fn reference(&self, subject: &Subject) -> Option<ContractVersion> {
        let mut found = ContractVersion::from(self.references.get(subject)?.clone());
        (found.subject, found.version) = (Some(subject.clone()), Some(1));
        Some(found)
    }

    fn add<S: SchemaStore>(
        &mut self,
        store: &S,
        position: usize,
        source: &ContractFile,
    ) -> Result<()> {
        let definition = store.definition(&Export::new(source.clone()))?;
        let fingerprint = store.fingerprint(&definition)?;
        let siblings = self.by_name.entry(store.canonical_name(source.subject())).or_default();
        match siblings.iter().find(|sibling| sibling.fingerprint == fingerprint) {
            Some(twin) if twin.source.contract() == source.contract() => return Ok(()),
            Some(twin) => {
                let message = format!(
                    "{} has the same schema, so {} cannot tell whose rules wrote a record; \
                     change the schema too, be it only a description",
                    twin.source.label(),
                    S::NAME
                );
                return Err(Error::new(ErrorKind::InvalidContract, message));
            }
            None => {}
        }
        let subject_of = |name: &str| Subject::from(format!("file {position}: {name}"));
        let local = |mut contract: Contract| {
            for reference in &mut contract.references {
                (reference.subject, reference.version) = (subject_of(&reference.name), 1);
            }
            contract
        };
        let referred_to = source.dependencies()?.into_iter();
        self.references.extend(referred_to.map(|(name, it)| (subject_of(&name), local(it))));
        let contract = local(source.contract().clone());
        siblings.push(File { contract, definition, fingerprint, source: source.clone() });
        Ok(())
    }
}
