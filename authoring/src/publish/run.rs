//! One pass over the files that are published.

use std::{collections::HashMap, fmt, pin::Pin, sync::Arc};

use kafka_contracts_registry::{Deletion, RegistryConfig};
use kafka_contracts_serdes::{
    Contract, ContractVersion, Deleted, Error, ErrorKind, Result, Subject, Version,
    internal::{ErrorExt, support::Printable},
};

use super::{
    PublishOutcome, Published, Publisher, embedding,
    kept::{check_kept, restore_redacted, stored_form, without_inheritance},
};
use crate::{
    Change, ContractFile, Finding, diff,
    effective::{outer_config, own_config},
    file::{major_version, major_version_property},
    lint, lint_as_stored,
};

pub(super) struct Run<'a> {
    publisher: Publisher<'a>,
    files: &'a [ContractFile],
    /// By subject and content: the version, or `None` while its references are being published.
    visited: HashMap<String, Option<u32>>,
    /// The versions that a dry run would have registered by now.
    pending: HashMap<Subject, ContractFile>,
    /// Whether the registry keeps rules beside a schema, once it has been asked.
    keeps_rules: Option<bool>,
    report: Vec<Published>,
}

impl<'a> Run<'a> {
    pub async fn all(
        publisher: Publisher<'a>,
        files: &'a [ContractFile],
    ) -> Result<Vec<Published>> {
        let (visited, pending) = (HashMap::new(), HashMap::new());
        let mut run =
            Self { publisher, files, visited, pending, keeps_rules: None, report: Vec::new() };
        let mut in_order: Vec<_> = files.iter().collect();
        in_order.sort_by_key(|file| file.major_version());
        for file in in_order {
            run.visit(file).await?;
        }
        Ok(run.report)
    }

    /// Publishes a file after its references, and returns its version.
    fn visit<'s>(
        &'s mut self,
        file: &'s ContractFile,
    ) -> Pin<Box<dyn Future<Output = Result<u32>> + Send + 's>> {
        Box::pin(async move {
            let key = format!("{}\n{}", file.subject, serde_json::json!(file.contract));
            if let Some(known) = self.visited.get(&key) {
                let circle =
                    || Error::new(ErrorKind::InvalidContract, "the references go in a circle");
                return known.ok_or_else(circle);
            }
            self.visited.insert(key.clone(), None);
            let named = |error: Error| error.context(file.label());
            let mut file = self.with_given_references(file, 0);
            file.resolve(self.publisher.registry).await.map_err(named)?;
            check_lint(&file).map_err(named)?;
            self.pin_references(&mut file).await?;
            let published = self.put(file).await.map_err(named)?;
            self.visited.insert(key, Some(published.version));
            Ok(self.report.push_mut(published).version)
        })
    }

    /// Lets the other files of this call stand for references that have no file of their own.
    fn with_given_references(&self, file: &ContractFile, depth: usize) -> ContractFile {
        let mut file = file.clone();
        for (reference, referent) in file.contract.references.iter().zip(&mut file.referents) {
            let has_subject = |it: &&ContractFile| it.subject == reference.subject;
            let given =
                self.files.iter().filter(|it| it.subject != file.subject).rfind(has_subject);
            if let (None, Some(given), true) = (&referent, given, depth < self.files.len().min(8)) {
                *referent = Some(Arc::new(self.with_given_references(given, depth + 1)));
            }
        }
        file
    }

    async fn pin_references(&mut self, file: &mut ContractFile) -> Result<()> {
        for (position, referent) in file.referents.clone().into_iter().enumerate() {
            let Some(referent) = referent else { continue };
            let mut referent = Arc::unwrap_or_clone(referent);
            referent.subject = file.subject_of(&file.contract.references[position]);
            let version = match referent.version() {
                Some(version) => {
                    if version > 1 && !self.keeps_rules().await? {
                        let checked = embedding::refuse_loss(self.publisher.registry, &referent);
                        checked.await.map_err(|error| error.context(file.label()))?;
                    }
                    version
                }
                None => self.visit(&referent).await?,
            };
            let (label, reference) = (file.label(), &mut file.contract.references[position]);
            let version = i32::try_from(version).unwrap_or(i32::MAX);
            if reference.version > 0 && reference.version != version {
                let message = format!(
                    "{label}: the reference `{}` asks for version {}, but {} is version {version}",
                    reference.name,
                    reference.version,
                    referent.label()
                );
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            reference.version = version;
        }
        Ok(())
    }

    async fn put(&mut self, mut file: ContractFile) -> Result<Published> {
        let Publisher { registry, dry_run, embed_rules, .. } = self.publisher;
        let subject = file.subject.clone();
        let mut latest = match self.pending.get(&subject) {
            Some(pending) => Some(pending.clone()),
            None => found(ContractFile::pull(registry, &subject, Version::Latest).await)?,
        };
        restore_redacted(&mut file.contract, latest.as_ref())?;
        let drops_rules = self.drops_rules(&file, latest.as_ref()).await?;
        if drops_rules && !embed_rules {
            return Err(embedding::is_needed(&file));
        }
        let earlier_group = latest.as_ref().and_then(|it| it.config.compatibility_group.clone());
        let embedded_group =
            file.config.compatibility_group.clone().or(earlier_group).filter(|_| embed_rules);
        let mut asked = file.clone();
        // A registry that has no metadata cannot sort versions into groups, and some refuse to.
        asked.config.compatibility_group.take_if(|_| drops_rules);
        let (mut config, configured) = self.settings(&asked).await?;
        let own_config = own_config(&asked, &config);
        config.compatibility_group = embedded_group.or(config.compatibility_group);
        latest.iter_mut().for_each(|latest| latest.config = config.clone());
        let last = latest.as_ref().and_then(ContractFile::version).unwrap_or(0);
        let as_stored = file.merged_with(&config);
        let sent = match embed_rules {
            true => embedding::sent(&as_stored, &config, latest.as_ref(), drops_rules)?,
            false => without_inheritance(&file.contract, latest.as_ref()),
        };
        let awaits_others = self.pending.contains_key(&subject)
            || sent.references.iter().any(|it| self.pending.contains_key(&file.subject_of(it)));
        let mut published = Published {
            subject: subject.clone(),
            outcome: PublishOutcome::WouldRegister,
            version: last.saturating_add(1),
            id: None,
            configured,
            changes: Vec::new(),
        };

        let errors = lint_as_stored(&file, &as_stored);
        if !errors.is_empty() {
            return Err(refusal(ErrorKind::InvalidContract, "lint found errors", &errors));
        }
        let existing = match (awaits_others, embed_rules) {
            (true, _) => None,
            (false, true) => embedding::look_up(registry, &file, &sent, latest.as_ref()).await?,
            (false, false) => self.look_up(&file, &sent).await?,
        };
        if let (None, Some(latest)) = (&existing, &latest) {
            published.changes = diff(latest, &as_stored)?.changes().to_vec();
            self.check_changes(&published.changes, &as_stored, &config, last).await?;
            if embed_rules
                && let Some(mut earlier) = embedding::before_loss(registry, latest).await?
            {
                earlier.config = config.clone();
                let (changes, number) =
                    (diff(&earlier, &as_stored)?, earlier.version().unwrap_or(last));
                self.check_changes(changes.changes(), &as_stored, &config, number).await?;
            }
        }
        if existing.is_none() && latest.is_none() {
            self.check_first_version(&file, &as_stored).await?;
        }
        if let (Some(_), Some(latest), true) = (&existing, &latest, embed_rules) {
            embedding::refuse_loss(registry, latest).await?;
        }
        if configured && !dry_run {
            registry.set_config(Some(&subject), &own_config).await?;
        }
        if let Some(existing) = existing {
            published.version = existing.version.unwrap_or(last);
            published.id = existing.id;
            let is_latest = published.version == last;
            published.outcome =
                if is_latest { PublishOutcome::Unchanged } else { PublishOutcome::Superseded };
            return Ok(published);
        }
        let mut needs_lifting = false;
        if let Some(latest) = latest.filter(|_| !(awaits_others || configured && dry_run)) {
            let mut problems = registry.incompatibilities(&subject, &sent).await?;
            // Not every registry's check knows compatibility groups. Its registration has the last word.
            let is_transitive = config.compatibility.unwrap_or_default().is_transitive();
            if (!problems.is_empty() || drops_rules && is_transitive)
                && let Some(own) =
                    embedding::problems_in_group(registry, &as_stored, &config).await?
            {
                (problems, needs_lifting) = (own, drops_rules);
            }
            if !problems.is_empty() {
                return Err(incompatible(&latest, &file, &problems));
            }
        }
        if dry_run {
            let mut pending = as_stored;
            pending.origin.version = Some(published.version);
            pending.config.compatibility_group = config.compatibility_group;
            self.pending.insert(subject, pending);
            return Ok(published);
        }
        let register = self.register(&subject, &sent, last);
        let stored = match needs_lifting {
            true => embedding::unchecked(registry, &subject, &own_config, register).await?,
            false => register.await?,
        };
        let version = stored.version.unwrap_or(published.version);
        Ok(Published { outcome: PublishOutcome::Registered, version, id: stored.id, ..published })
    }

    /// Whether the contract needs embedding to arrive whole. The registry is asked only if it matters.
    async fn drops_rules(
        &mut self,
        file: &ContractFile,
        latest: Option<&ContractFile>,
    ) -> Result<bool> {
        let follows_embedded = latest.is_some_and(|it| it.origin.embedding.is_some());
        let matters = self.publisher.embed_rules || follows_embedded || file.contract.has_rules();
        // A version that only a dry run has registered shows nothing about the registry.
        let is_proven = !self.pending.contains_key(&file.subject)
            && latest.is_some_and(|it| stored_form(it).has_rules());
        if is_proven {
            return Ok(false);
        }
        if matters {
            return Ok(!self.keeps_rules().await?);
        }
        // The latest version may have lost the embedded rules of one before it.
        let Some(latest) = latest.filter(|it| it.version() > Some(1)) else { return Ok(false) };
        Ok(!self.keeps_rules().await?
            && embedding::before_loss(self.publisher.registry, latest).await?.is_some())
    }

    async fn keeps_rules(&mut self) -> Result<bool> {
        let keeps_rules = match self.keeps_rules {
            Some(known) => known,
            None => self.publisher.registry.keeps_rules().await?,
        };
        Ok(*self.keeps_rules.insert(keeps_rules))
    }

    /// The subject's config as it will be, and whether the file changes it.
    async fn settings(&self, file: &ContractFile) -> Result<(RegistryConfig, bool)> {
        let current = match self.publisher.registry.config(Some(&file.subject)).await {
            // Credentials that may register need not be allowed to read the config.
            Err(error) if !error.is_retriable() && file.config == RegistryConfig::new() => {
                RegistryConfig::new()
            }
            result => found(result)?.unwrap_or_default(),
        };
        let mut next = current.clone();
        next.compatibility = file.config.compatibility.or(next.compatibility);
        next.compatibility_group =
            file.config.compatibility_group.clone().or(next.compatibility_group);
        let changes = next != current;
        Ok((next, changes))
    }

    /// The version that has the file's content. A registry also finds one that merely has the same
    /// schema, if the request inherits the rest or if it keeps no rules.
    async fn look_up(
        &self,
        file: &ContractFile,
        sent: &Contract,
    ) -> Result<Option<ContractVersion>> {
        let registry = self.publisher.registry;
        let as_written = Some(&file.contract).filter(|contract| *contract != sent);
        for contract in [sent].into_iter().chain(as_written) {
            let result = registry.look_up(&file.subject, contract, Deleted::Exclude).await;
            let Some(stored) = found(result)? else { continue };
            let has_inherited = contract.rule_set != sent.rule_set && stored.contract.has_rules()
                || contract.metadata != sent.metadata
                    && stored.contract.metadata.iter().any(|it| *it != Default::default());
            if !has_inherited {
                check_kept(contract, &stored)?;
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }

    async fn check_changes(
        &self,
        changes: &[Change],
        as_stored: &ContractFile,
        config: &RegistryConfig,
        last: u32,
    ) -> Result<()> {
        let mut breaking: Vec<_> = changes.iter().filter(|change| change.breaking).collect();
        if breaking.is_empty() || self.publisher.allow_breaking {
            return Ok(());
        }
        let earlier = self.publisher.reviewed.iter().filter(|it| it.subject == as_stored.subject);
        if let Some(before) = earlier.max_by_key(|it| it.major_version()) {
            let mut before = before.merged_with(config);
            before.resolve(self.publisher.registry).await?;
            before.config = config.clone();
            let seen = diff(&before, as_stored)?;
            breaking.retain(|change| !seen.changes().contains(change));
        }
        match breaking.is_empty() {
            true => Ok(()),
            false => Err(would_break(last, &breaking)),
        }
    }

    /// A first version has none before it that could show what its subject's own config hides.
    async fn check_first_version(
        &self,
        file: &ContractFile,
        as_stored: &ContractFile,
    ) -> Result<()> {
        let usual = file.merged_with(&outer_config(self.publisher.registry, &file.subject).await?);
        if usual.contract == as_stored.contract || self.publisher.allow_breaking {
            return Ok(());
        }
        let changes = diff(&usual, as_stored)?;
        let lost: Vec<_> = changes.changes().iter().filter(|it| it.drops_protection()).collect();
        let why = "the subject's own config hides the registry's rules or metadata";
        if lost.is_empty() { Ok(()) } else { Err(refusal(ErrorKind::Conflict, why, &lost)) }
    }

    async fn register(
        &self,
        subject: &Subject,
        sent: &Contract,
        last: u32,
    ) -> Result<ContractVersion> {
        let registry = self.publisher.registry;
        let answer = registry.register(subject, sent).await?;
        let stored = match answer.version {
            Some(version) => registry.version(subject, version.into()).await?,
            None => registry.look_up(subject, sent, Deleted::Exclude).await?,
        };
        let Err(error) = check_kept(sent, &stored) else { return Ok(stored) };
        // Left in place, it would be the version that producers write with.
        let Some(version) = stored.version.filter(|version| *version > last) else {
            return Err(error);
        };
        let undone = match registry.delete_version(subject, version.into(), Deletion::Soft).await {
            Ok(_) => "was deleted again".to_owned(),
            Err(cause) => format!("is in force and must be deleted ({cause})"),
        };
        Err(Error::new(error.kind(), format!("{}; version {version} {undone}", error.message())))
    }
}

/// The checks of [`Publisher`] for a service with another API. `earlier` is the version that `file`
/// must not break.
pub fn check_successor(file: &ContractFile, earlier: Option<&ContractFile>) -> Result<()> {
    check_lint(file)?;
    let Some(earlier) = earlier else { return Ok(()) };
    let mut earlier = earlier.clone();
    (earlier.subject, earlier.config) = (file.subject.clone(), file.config.clone());
    let changes = diff(&earlier, file)?;
    let breaking: Vec<_> = changes.changes().iter().filter(|change| change.breaking).collect();
    if breaking.is_empty() {
        Ok(())
    } else {
        Err(would_break(earlier.version().unwrap_or(0), &breaking))
    }
}

fn check_lint(file: &ContractFile) -> Result<()> {
    let errors: Vec<_> = lint(file).into_iter().filter(Finding::is_error).collect();
    let refuse = || Err(refusal(ErrorKind::InvalidContract, "lint found errors", &errors));
    if errors.is_empty() { Ok(()) } else { refuse() }
}

fn would_break(version: u32, changes: &[&Change]) -> Error {
    refusal(ErrorKind::Conflict, &format!("it would break version {version}"), changes)
}

pub(super) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn refusal(kind: ErrorKind, why: &str, details: &[impl fmt::Display]) -> Error {
    let details: String =
        details.iter().map(|detail| format!("\n  {}", Printable(detail))).collect();
    Error::new(kind, format!("not published, as {why}:{details}"))
}

fn incompatible(latest: &ContractFile, file: &ContractFile, problems: &[String]) -> Error {
    let group = major_version_property(file).filter(|property| {
        latest.config.compatibility_group.is_none()
            && major_version(latest, property) != major_version(file, property)
    });
    let advice =
        group.map(|it| format!("add `compatibilityGroup: {it}` to allow a new major version"));
    let details: Vec<_> = problems.iter().cloned().chain(advice).collect();
    refusal(ErrorKind::Conflict, "the registry finds it incompatible", &details)
}
