//! Finds or registers the schema that a program brings along.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};

use super::{Catalog, Freshness, Selected, off_thread, protection, references::Referent};
use crate::{
    Contract, ContractVersion, Error, ErrorKind, Format, Reference, Result, SchemaId, Subject,
    error::invalid,
    schema::Loaded,
    schema::{import_to_register, imports_of, is_builtin_import},
    support::runtime,
};

/// A contract that the program holds, with the text of its Protobuf imports by path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct LocalSchema {
    pub contract: Contract,
    pub imports: BTreeMap<String, String>,
}

impl Catalog {
    /// The version that equals `local`, unless it protects less than the latest one does.
    pub(super) async fn by_content(
        self: &Arc<Self>,
        subject: &Subject,
        local: &Arc<LocalSchema>,
        registers: bool,
    ) -> Result<Selected> {
        let key = (subject.clone(), Arc::clone(local), registers);
        let (this, (owned, local, _)) = (Arc::clone(self), key.clone());
        let load = move || async move { this.find_or_register(&owned, &local, registers).await };
        let loaded = self.by_content.get(key, load).await?;
        let Some(latest) = if_found(self.latest(subject, &BTreeMap::new()).await)? else {
            return Ok(Selected { loaded, freshness: Freshness::FOR_GOOD });
        };
        protection::check(&self.wiring, subject, &latest.loaded, &loaded)?;
        Ok(Selected { loaded, freshness: latest.freshness })
    }

    /// Parses a local schema, with no change to the registry.
    pub async fn parse_local(self: &Arc<Self>, local: &Arc<LocalSchema>) -> Result<Arc<Loaded>> {
        let (this, local) = (Arc::clone(self), Arc::clone(local));
        let parse = async move {
            let referents = this.referents(&local.contract, None).await?;
            let mut references: Vec<_> = referents.into_iter().map(Referent::named).collect();
            let imports = local.imports.iter();
            references.extend(
                imports.map(|(path, text)| (path.clone(), Contract::new(Format::Protobuf, text))),
            );
            let limits = this.wiring.settings.limits;
            let version = local.contract.clone().into();
            off_thread(move || Loaded::parse(version, &references, &limits).map(Arc::new)).await
        };
        runtime::spawn(parse).await
    }

    async fn find_or_register(
        self: Arc<Self>,
        subject: &Subject,
        local: &LocalSchema,
        registers: bool,
    ) -> Result<Arc<Loaded>> {
        let mut way = Vec::new();
        let contract =
            self.with_imports(subject, &local.contract, local, registers, &mut way).await?;
        if !registers {
            let found = self.look_up(subject, &contract).await?;
            return self.load(found, Some(subject)).await;
        }
        // Asked first, since the new version would be the latest, and other producers would follow.
        let watched = (subject.clone(), BTreeMap::new());
        let latest = if_found(self.fetch_latest(&watched, None).await)?;
        let rules = || contract.rule_set.iter().flat_map(|it| it.iter());
        if let Some(rule) = rules().next()
            && latest
                .as_ref()
                .is_none_or(|it| it.contract().rule_set.is_none() && it.version.embedding.is_none())
            && !self.registry.keeps_rules().await?
        {
            let message = format!(
                "`{subject}` is not registered: the registry would drop its rules; publish it with `--embed-rules`"
            );
            return Err(invalid(message).with_rule(&rule.name));
        }
        if let Some(latest) = latest {
            let mut inheriting = contract.clone();
            inheriting.rule_set = inheriting.rule_set.or(latest.contract().rule_set.clone());
            inheriting.metadata = inheriting.metadata.or(latest.contract().metadata.clone());
            let candidate = self.load(inheriting.into(), Some(subject)).await?;
            protection::check_successor(&self.wiring, subject, &latest, &candidate)?;
        }
        let answer = self.register(subject, &contract).await?;
        self.watches.forget(&watched);
        let stored = self.read_back(subject, &answer).await?;
        let kept = |name: &String| {
            stored.contract().rule_set.iter().flat_map(|it| it.iter()).any(|it| it.name == *name)
        };
        match rules().find(|rule| !kept(&rule.name)) {
            Some(rule) => Err(invalid(format!(
                "the registry stored `{subject}` without its rules; publish it with `--embed-rules`"
            ))
            .with_rule(&rule.name)),
            None => Ok(stored),
        }
    }

    async fn read_back(
        self: &Arc<Self>,
        subject: &Subject,
        answer: &ContractVersion,
    ) -> Result<Arc<Loaded>> {
        match (answer.id, answer.guid, answer.version) {
            (Some(id), ..) => self.by_id(&SchemaId::Number(id), Some(subject)).await,
            (_, Some(guid), _) => self.by_id(&SchemaId::Guid(guid), Some(subject)).await,
            (.., Some(number)) => self.by_number(subject, number).await,
            _ => Err(Error::new(ErrorKind::Registry, "the registration's answer has no id")),
        }
    }

    /// `contract` with a reference for each Protobuf import that lacks one, found bottom-up.
    fn with_imports<'a>(
        &'a self,
        subject: &'a Subject,
        contract: &'a Contract,
        local: &'a LocalSchema,
        registers: bool,
        way: &'a mut Vec<String>,
    ) -> BoxFuture<'a, Result<Contract>> {
        let settings = &self.wiring.settings;
        async move {
            let mut contract = contract.clone();
            if contract.format != Format::Protobuf {
                return Ok(contract);
            }
            for path in imports_of(&contract.schema, &settings.limits)? {
                if is_builtin_import(&path) || contract.references.iter().any(|it| it.name == path)
                {
                    continue;
                }
                if way.contains(&path) {
                    return Err(invalid(format!("the imports through `{path}` form a cycle")));
                }
                if way.len() >= settings.limits.reference_depth {
                    return Err(settings.limits.references_too_deep());
                }
                let builtin =
                    import_to_register(&path).filter(|_| !local.imports.contains_key(&path));
                let text = match local.imports.get(&path) {
                    Some(text) => text,
                    // Other registries have no references, and their clients bring more imports.
                    None if self.framing.is_some() => continue,
                    None if let Some((_, text)) = builtin => text,
                    None => {
                        return Err(invalid(format!(
                            "the import `{path}` has no text: give it `with_import`"
                        )));
                    }
                };
                way.push(path.clone());
                let imported = Contract::new(Format::Protobuf, text);
                let imported = self.with_imports(subject, &imported, local, registers, way).await?;
                way.pop();
                let name = match (builtin, settings.qualifies_imports) {
                    (Some((subject, _)), _) => subject.to_string(),
                    (_, true) => path.trim_end_matches(".proto").replace('/', "."),
                    (_, false) => path.clone(),
                };
                let home = Subject::from(name.as_str()).in_context(subject.context());
                if registers && !settings.only_looks_up_imports {
                    self.register(&home, &imported).await?;
                }
                let found = (self.look_up(&home, &imported).await)
                    .map_err(|error| error.context(format_args!("the import `{path}`")))?;
                let version = found.version.map_or(crate::Version::Latest, Into::into);
                contract.references.push(Reference::new(path, name, version));
            }
            Ok(contract)
        }
        .boxed()
    }
}

pub(super) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
