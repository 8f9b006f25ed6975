//! A contract as a file in git.

mod fetch;
mod load;
mod major_version;
mod read;
mod write;

use std::{
    collections::HashSet,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use kafka_contracts_registry::RegistryConfig;
use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Limits, Properties, Result, Rule, Subject,
    internal::{
        Embedding,
        coverage::{Coverage, Executors},
        schema::{Loaded, Schema},
    },
};
pub(crate) use load::{LoadFailure, Loader};
pub(crate) use major_version::{MAJOR_VERSION, major_version, major_version_property};
pub(crate) use read::{PHASES, read_rule};
pub(crate) use write::rule_json;

use crate::{document::Node, executors::built_in_executors};

/// What stands for the value of a sensitive property wherever a contract is shown.
pub(crate) const REDACTED: &str = "<REDACTED>";

/// A contract with its subject and the contracts that it refers to, from a file or a registry.
#[derive(Clone)]
pub struct ContractFile {
    pub(crate) subject: Subject,
    pub(crate) contract: Contract,
    /// What the file asks of the subject's config.
    pub(crate) config: RegistryConfig,
    /// What each of `contract.references` stands for, where that is known.
    pub(crate) referents: Vec<Option<Arc<ContractFile>>>,
    pub(crate) origin: Origin,
    parsed: OnceLock<Result<Arc<Coverage>>>,
}

/// Where a contract came from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub path: Option<PathBuf>,
    pub schema_path: Option<PathBuf>,
    pub tree: Option<Arc<Node>>,
    /// Its number, if it came from a registry.
    pub version: Option<u32>,
    /// How the registry holds it, if its rules came out of its schema.
    pub embedding: Option<Arc<Embedding>>,
}

impl ContractFile {
    /// A contract that is in no file yet.
    pub fn new(subject: impl Into<Subject>, contract: Contract) -> Self {
        Self {
            subject: subject.into(),
            referents: vec![None; contract.references.len()],
            contract,
            config: RegistryConfig::new(),
            origin: Origin::default(),
            parsed: OnceLock::new(),
        }
    }

    /// Reads a YAML or JSON contract file, its `schemaFile`, and the files that it refers to.
    ///
    /// The error of a file that is not a contract begins with its path and line. Schema and rules
    /// are not checked yet.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Arc::unwrap_or_clone(Loader::default().contract(path.as_ref())?))
    }

    /// As [`load`](Self::load) for each of `paths`. A file that several refer to is read once.
    pub fn load_all(paths: &[impl AsRef<Path>]) -> Vec<Result<Self>> {
        let mut loader = Loader::default();
        paths.iter().map(|path| Ok(Arc::unwrap_or_clone(loader.contract(path.as_ref())?))).collect()
    }

    /// As [`load`](Self::load), and takes a bare schema for a contract with no rules.
    pub fn load_or_schema(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Arc::unwrap_or_clone(Loader::default().contract_or_schema(path.as_ref())?))
    }

    /// Reads `text` as if it were the file at `path`, which need not exist.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        Ok(Loader::default().parse(text, path.as_ref())?)
    }

    /// The subject that it is published under.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The contract, with the text of its `schemaFile` as its schema.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// The file that it was read from.
    pub fn path(&self) -> Option<&Path> {
        self.origin.path.as_deref()
    }

    /// Its version number, if it was read from a registry.
    pub fn version(&self) -> Option<u32> {
        self.origin.version
    }

    /// Its major version, if that is a number. A contract that states none is at the first.
    pub fn major_version(&self) -> Option<u32> {
        let stated = major_version_property(self).map_or("1", |name| major_version(self, name));
        stated.trim_start_matches('v').parse().ok()
    }

    /// A copy that is safe to show: each sensitive property has the value `<REDACTED>`.
    /// Publishing that value keeps the one that the registry has.
    #[must_use]
    pub fn redacted(&self) -> Self {
        let mut copy = self.clone();
        if let Some(metadata) = &mut copy.contract.metadata {
            for name in &metadata.sensitive {
                metadata.properties.entry(name.clone()).and_modify(|it| *it = REDACTED.into());
            }
        }
        copy
    }

    /// The metadata property that it names as its `compatibilityGroup`.
    #[doc(hidden)]
    pub fn compatibility_group(&self) -> Option<&str> {
        self.config.compatibility_group.as_deref()
    }

    /// Adds a rule, in place of any that has its name.
    #[must_use]
    pub fn with_rule(mut self, rule: Rule) -> Self {
        if let Some(set) = &mut self.contract.rule_set {
            for rules in [&mut set.migration_rules, &mut set.domain_rules, &mut set.encoding_rules]
            {
                rules.retain(|it| it.name != rule.name);
            }
        }
        self.contract = self.contract.with_rule(rule);
        self
    }

    /// The parsed schema.
    #[doc(hidden)]
    pub fn schema(&self) -> Result<&Schema> {
        let coverage = self.parsed.get_or_init(|| self.analyse());
        coverage.as_ref().map(|it| &it.loaded().schema).map_err(Error::clone)
    }

    /// Which values its rules cover, in a client with the built-in rule types and no settings.
    #[doc(hidden)]
    pub fn coverage(&self) -> Result<Arc<Coverage>> {
        let known = self.parsed.get_or_init(|| self.analyse()).clone()?;
        // A copy of a file may have been given other rules or metadata since.
        if *known.contract() == self.contract { Ok(known) } else { self.analyse() }
    }

    fn analyse(&self) -> Result<Arc<Coverage>> {
        let loaded =
            Loaded::parse(self.contract.clone().into(), &self.dependencies()?, &Limits::default())?;
        let executors = Executors { all: &built_in_executors(), properties: &Properties::new() };
        Coverage::new(&Arc::new(loaded), &self.subject, &executors).map(Arc::new)
    }

    /// All that it refers to, directly or not, by reference name; dependencies come first.
    #[doc(hidden)]
    pub fn dependencies(&self) -> Result<Vec<(String, Contract)>> {
        let mut found = Vec::new();
        self.collect(&mut HashSet::new(), &mut found)?;
        Ok(found)
    }

    /// What messages call it: its path, or `subject@version`.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        match (self.path(), self.version()) {
            (Some(path), _) => path.display().to_string(),
            (None, Some(version)) => format!("{}@{version}", self.subject),
            (None, None) => self.subject.to_string(),
        }
    }

    /// The line of a member such as `["metadata", "properties", "owner"]`, or of as much of that
    /// path as the file has. A number is a position in a list.
    pub(crate) fn line_of(&self, keys: &[&str]) -> Option<usize> {
        let mut node = self.origin.tree.as_deref()?;
        for key in keys {
            let item = || node.items().get(key.parse::<usize>().ok()?);
            let Some(next) = node.get(key).or_else(item) else { break };
            node = next;
        }
        Some(node.line)
    }

    pub(crate) fn schema_line(&self) -> Option<usize> {
        self.line_of(&[if self.origin.schema_path.is_some() { "schemaFile" } else { "schema" }])
    }

    pub(crate) fn is_sensitive(&self, property: &str) -> bool {
        self.contract.metadata.as_ref().is_some_and(|it| it.sensitive.contains(property))
    }

    fn collect<'a>(
        &'a self,
        seen: &mut HashSet<&'a str>,
        found: &mut Vec<(String, Contract)>,
    ) -> Result<()> {
        for (reference, referent) in self.contract.references.iter().zip(&self.referents) {
            if !seen.insert(&reference.name) {
                continue;
            }
            let referent = referent.as_ref().ok_or_else(|| {
                let message = format!(
                    "the reference `{}` is to the subject `{}`, and no single contract file \
                     beside this one has it; give the reference a `file`, or name a registry",
                    reference.name, reference.subject
                );
                Error::new(ErrorKind::NotFound, message)
            })?;
            referent.collect(seen, found)?;
            found.push((reference.name.clone(), referent.contract.clone()));
        }
        Ok(())
    }
}

impl fmt::Debug for ContractFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ContractFile"))
            .field("subject", &self.subject)
            .field("path", &self.origin.path)
            .field("contract", &self.contract)
            .finish_non_exhaustive()
    }
}
