//! A client whose registry holds only the contracts on trial.

use std::sync::Arc;

use kafka_contracts_kms_providers::LocalKms;
use kafka_contracts_registry::{Compatibility, EmbeddedRegistry, RegistryConfig};

use kafka_contracts_rules_encryption::{Keyring, MemoryPersonKeyStore, Stores};

use kafka_contracts_serdes::{
    Contract, Contracts, Deserializer, Format, Properties, Reference, Registry, Result, Rule,
    Selection, Serializer, Subject, SubjectStrategy,
    internal::{ContractsExt, ErrorExt, Parts},
};

use crate::{
    ContractFile,
    executors::built_in_executors,
    listing::{is_encryption, roots},
};

pub(crate) struct Sandbox {
    registry: EmbeddedRegistry,
    persons: MemoryPersonKeyStore,
    subject: Subject,
    references: u32,
}

/// A contract in the sandbox.
pub(crate) struct Staged {
    subject: Subject,
    version: u32,
    message: Option<String>,
}

impl Sandbox {
    pub fn new(subject: &Subject) -> Result<Self> {
        let registry = EmbeddedRegistry::new();
        let mut config = RegistryConfig::new().with_compatibility(Compatibility::None);
        config.validate_new_schemas = Some(false);
        registry.configure(&config)?;
        Ok(Self {
            registry,
            persons: MemoryPersonKeyStore::new(),
            subject: subject.unqualified().into(),
            references: 0,
        })
    }

    /// Adds the next version, after `adjust` has seen each of its rules. Its keys are the local
    /// KMS's, its lifecycle refuses nothing, and a dead letter is a plain error.
    pub fn stage(
        &mut self,
        file: &ContractFile,
        message: Option<&str>,
        adjust: impl Fn(&mut Rule),
    ) -> Result<Staged> {
        self.add(file, message, adjust).map_err(|error| error.context(file.label()))
    }

    /// `parts` gives all that the sandbox does not.
    pub fn client(&self, mut parts: Parts) -> Result<Contracts> {
        let kms = Arc::new(LocalKms::new("keys that last as long as one trial"));
        let persons = Some(Arc::new(self.persons.clone()) as _);
        let stores = Stores { keys: self.registry.key_store(), registry: None, persons };
        let keyring = Keyring::with_stores(stores, vec![kms], &Properties::new())?;
        parts.executors.splice(..0, built_in_executors().into_iter().chain(keyring.executors()));
        parts.registries.push(Arc::new(self.registry.clone()));
        Contracts::assemble(parts)
    }

    fn add(
        &mut self,
        file: &ContractFile,
        message: Option<&str>,
        adjust: impl Fn(&mut Rule),
    ) -> Result<Staged> {
        let schema = file.schema()?;
        let mut staged: Vec<Reference> = Vec::new();
        let relink = |contract: &mut Contract, staged: &[Reference]| {
            let used = staged
                .iter()
                .filter(|it| contract.references.iter().any(|own| own.name == it.name));
            contract.references = used.cloned().collect();
        };
        for (name, mut contract) in file.dependencies()? {
            relink(&mut contract, &staged);
            prepare_rules(&mut contract, &adjust);
            self.references += 1;
            let subject = format!("{}-reference-{}", self.subject, self.references);
            // The file's schema includes this one. To parse each link of a chain again is quadratic.
            self.registry.add_parsed(&*subject, contract)?;
            staged.push(Reference::new(name, subject, 1));
        }
        let mut contract = file.contract.clone();
        relink(&mut contract, &staged);
        contract.metadata.get_or_insert_default().properties.remove("lifecycle");
        prepare_rules(&mut contract, &adjust);
        let version = self.registry.add(&self.subject, contract)?.version.unwrap_or(1);
        let root = match message {
            Some(_) => schema.message(message)?,
            None => roots(schema).first().copied().unwrap_or(schema.root),
        };
        let message = schema.record_name(root).filter(|_| file.contract.format == Format::Protobuf);
        Ok(Staged { subject: self.subject.clone(), version, message: message.map(str::to_owned) })
    }
}

fn prepare_rules(contract: &mut Contract, adjust: &dyn Fn(&mut Rule)) {
    let rule_set = contract.rule_set.get_or_insert_default();
    let lists =
        [&mut rule_set.migration_rules, &mut rule_set.domain_rules, &mut rule_set.encoding_rules];
    for rule in lists.into_iter().flatten() {
        if is_encryption(rule) || rule.has_type("PSEUDONYMIZE") {
            rule.params.insert("encrypt.kms.type".into(), "local-kms".into());
            rule.params.insert("encrypt.kms.key.id".into(), "trial".into());
        }
        for actions in [&mut rule.on_success, &mut rule.on_failure].into_iter().flatten() {
            let each = actions
                .split(',')
                .map(|it| if it.trim().eq_ignore_ascii_case("DLQ") { "ERROR" } else { it });
            *actions = each.collect::<Vec<_>>().join(",");
        }
        adjust(rule);
    }
}

impl Staged {
    pub fn serializer(&self, client: &Contracts) -> Serializer {
        let serializer = (client.serializer(self.topic()))
            .with_subject_strategy(SubjectStrategy::Fixed(self.subject.clone()))
            .with_selection(Selection::Version(self.version));
        self.message.iter().fold(serializer, Serializer::with_record_name)
    }

    pub fn deserializer(&self, client: &Contracts) -> Deserializer {
        (client.deserializer(self.topic()))
            .with_subject_strategy(SubjectStrategy::Fixed(self.subject.clone()))
            .with_selection(Selection::Version(self.version))
    }

    fn topic(&self) -> &str {
        self.subject.as_str().trim_end_matches("-value")
    }
}
