//! Contracts and their references from a registry.

use std::{collections::HashMap, pin::Pin, sync::Arc, sync::OnceLock};

use kafka_contracts_serdes::{
    Contract, ContractVersion, ErrorKind, Format, Limits, Reference, Registry, Result, Subject,
    Version,
    internal::{ErrorExt, LimitsExt},
};

use super::ContractFile;
use crate::document::indented;

impl ContractFile {
    /// Reads one version of a subject from a registry, with all that it refers to.
    pub async fn pull(
        registry: &dyn Registry,
        subject: impl Into<Subject>,
        version: impl Into<Version>,
    ) -> Result<Self> {
        let mut fetcher = Fetcher { registry, known: HashMap::new(), resolved: HashMap::new() };
        fetcher.version(subject.into(), version.into(), 0).await.map(Arc::unwrap_or_clone)
    }

    /// Takes from a registry each reference that no file stands for, and each that names a version
    /// which the registry has.
    pub async fn resolve(&mut self, registry: &dyn Registry) -> Result<()> {
        let mut fetcher = Fetcher { registry, known: HashMap::new(), resolved: HashMap::new() };
        fetcher.references(self, 0).await
    }

    /// The plain contract of a version whose schema may have rules embedded in it.
    #[doc(hidden)]
    pub fn of_version(subject: &Subject, version: ContractVersion) -> Result<Self> {
        let ContractVersion { contract, version, embedding, .. } = version.with_embedded_rules()?;
        let rules = embedding.as_ref().map(|it| &it.rules);
        let mut known = HashMap::new();
        let linked = |subject: &Subject, contract: Contract, known: &HashMap<_, _>| Self {
            referents: contract.references.iter().map(|it| known.get(&it.name).cloned()).collect(),
            ..Self::new(subject, contract)
        };
        for (name, contract) in
            rules.iter().flat_map(|it| &it.source).flat_map(|it| &it.dependencies)
        {
            known.insert(
                name.clone(),
                Arc::new(linked(&name.as_str().into(), contract.clone(), &known)),
            );
        }
        let mut file = linked(subject, contract, &known);
        file.config.compatibility_group = rules.and_then(|it| it.compatibility_group.clone());
        (file.origin.version, file.origin.embedding) = (version, embedding);
        Ok(file)
    }

    /// The subject of a reference: one that names no context is in this contract's.
    pub(crate) fn subject_of(&self, reference: &Reference) -> Subject {
        reference.subject.in_context(self.subject.context())
    }
}

struct Fetcher<'a> {
    registry: &'a dyn Registry,
    known: HashMap<(Subject, Version), Arc<ContractFile>>,
    /// Files whose own references are resolved, by label.
    resolved: HashMap<String, Arc<ContractFile>>,
}

type Step<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

impl Fetcher<'_> {
    async fn version(
        &mut self,
        subject: Subject,
        version: Version,
        depth: usize,
    ) -> Result<Arc<ContractFile>> {
        let key = (subject, version);
        if let Some(known) = self.known.get(&key) {
            return Ok(Arc::clone(known));
        }
        let found = self.registry.version(&key.0, version).await?;
        let mut file = ContractFile::of_version(&key.0, found)?;
        if file.contract.format != Format::Protobuf {
            file.contract.schema = indented(&file.contract.schema);
        }
        self.references(&mut file, depth).await?;
        Ok(Arc::clone(self.known.entry(key).or_insert(Arc::new(file))))
    }

    fn references<'a>(&'a mut self, file: &'a mut ContractFile, depth: usize) -> Step<'a, ()> {
        Box::pin(async move {
            let limits = Limits::default();
            if depth > limits.reference_depth {
                return Err(limits.references_too_deep());
            }
            if file.origin.embedding.as_ref().is_some_and(|it| it.rules.source.is_some()) {
                return Ok(());
            }
            file.parsed = OnceLock::new();
            for (position, reference) in file.contract.references.iter().enumerate() {
                let subject = file.subject_of(reference);
                let version = u32::try_from(reference.version).map_or(Version::Latest, Into::into);
                let referent = match (file.referents[position].clone(), version) {
                    (Some(local), Version::Latest) => self.local(local, depth + 1).await,
                    (local, _) => match (self.version(subject, version, depth + 1).await, local) {
                        (Err(error), Some(local)) if error.kind() == ErrorKind::NotFound => {
                            self.local(local, depth + 1).await
                        }
                        (result, _) => result,
                    },
                };
                let name = &reference.name;
                let referent = referent.map_err(|it| it.context(format!("the reference `{name}`")));
                file.referents[position] = Some(referent?);
            }
            Ok(())
        })
    }

    async fn local(&mut self, file: Arc<ContractFile>, depth: usize) -> Result<Arc<ContractFile>> {
        let label = file.label();
        if let Some(resolved) = self.resolved.get(&label) {
            return Ok(Arc::clone(resolved));
        }
        let mut file = Arc::unwrap_or_clone(file);
        self.references(&mut file, depth).await?;
        Ok(Arc::clone(self.resolved.entry(label).or_insert(Arc::new(file))))
    }
}
