//! From a contract of any format to the JSON Schema that another service takes.

mod document;
mod from;
pub(crate) mod schema;

pub use document::{Document, Unenforced};
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_serdes::{
    Contract, Format, Phase, Result, RuleKind, Subject,
    internal::{
        EmbeddedRules, SchemaSource,
        coverage::CoveredRule,
        support::{compact_json, with_deep_stack},
    },
};
use schema::Bundle;

/// A contract on its way to Iglu, Segment or RudderStack.
///
/// The exported schema describes the contract's records in their plain JSON form, before any rule
/// has run.
#[derive(Debug, Clone)]
pub struct Export {
    pub(crate) file: ContractFile,
    pub(crate) name: Option<String>,
    pub(crate) event_version: u32,
    pub(crate) embeds_rules: bool,
    pub(crate) allows_breaking: bool,
    message: Option<String>,
}

impl Export {
    /// An export of `file` under its usual names.
    pub fn new(file: ContractFile) -> Self {
        Self {
            file,
            name: None,
            event_version: 1,
            embeds_rules: false,
            allows_breaking: false,
            message: None,
        }
    }

    /// The name of the event, in place of the record's name, or of the Iglu or Glue schema, in
    /// place of the subject without `-value`.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The Protobuf message to export, in place of the file's first.
    #[must_use]
    pub fn with_message(mut self, name: impl Into<String>) -> Self {
        self.message = Some(name.into());
        self
    }

    /// The version of the event in a Segment plan, in place of 1.
    #[must_use]
    pub fn with_event_version(mut self, version: u32) -> Self {
        self.event_version = version;
        self
    }

    /// Stores rules and metadata inside the Glue or Iglu schema, so that clients need no file.
    #[must_use]
    pub fn embed_rules(mut self, embed_rules: bool) -> Self {
        self.embeds_rules = embed_rules;
        self
    }

    /// With embedded rules, accepts what `diff` marks as breaking.
    #[must_use]
    pub fn allow_breaking(mut self, allow_breaking: bool) -> Self {
        self.allows_breaking = allow_breaking;
        self
    }

    /// What is to be embedded in the schema that a service gets, if anything.
    pub(crate) fn embedded_rules(&self, is_translated: bool) -> Result<Option<EmbeddedRules>> {
        if !self.embeds_rules {
            return Ok(None);
        }
        let contract = self.file.contract();
        let mut rules = EmbeddedRules::of(contract);
        rules.compatibility_group = self.file.compatibility_group().map(str::to_owned);
        if is_translated {
            let tidy = |contract: &Contract| {
                let mut tidy = contract.clone();
                tidy.schema = compact_json(&contract.schema);
                tidy
            };
            let dependencies =
                self.file.dependencies()?.into_iter().map(|(name, it)| (name, tidy(&it)));
            let schema = compact_json(&contract.schema);
            rules.source = Some(SchemaSource { schema, dependencies: dependencies.collect() });
        }
        Ok(Some(rules))
    }

    /// Translates the schema, and lets `finish` make a target's document of it.
    pub(crate) fn translate<T>(&self, finish: impl FnOnce(Bundle) -> Result<T>) -> Result<T> {
        let schema = self.file.schema()?;
        let root = schema.message(self.message.as_deref())?;
        with_deep_stack(self.file.contract().schema.len(), || {
            let mut bundle = Bundle::default();
            bundle.unenforced = self.rules()?;
            bundle.root = match schema.shape.format {
                Format::Avro => from::avro(&schema.shape, root, &mut bundle),
                Format::Protobuf => from::protobuf(schema, root, &mut bundle),
                _ => from::json_schema(schema, &mut bundle)?,
            };
            finish(bundle)
        })
    }

    pub(crate) fn event_name(&self) -> Result<String> {
        let schema = self.file.schema()?;
        let record = schema.record_name(schema.message(self.message.as_deref())?);
        let simple = match schema.shape.format {
            Format::Json => record,
            _ => record.and_then(|full| full.rsplit('.').next()),
        };
        let usual = simple.filter(|name| !name.is_empty());
        let usual = usual.unwrap_or(topic_of(self.file.subject()));
        Ok(self.name.as_deref().unwrap_or(usual).to_owned())
    }

    pub(crate) fn rules(&self) -> Result<Vec<Unenforced>> {
        let coverage = self.file.coverage()?;
        let unenforced = |phase| {
            let enabled =
                coverage.rules().iter().filter(move |it| it.phase == phase && !it.rule.disabled);
            enabled.map(|it| Unenforced::of_rule(&it.rule.name, "", consequence(it)))
        };
        Ok([Phase::Domain, Phase::Encoding, Phase::Migration]
            .into_iter()
            .flat_map(unenforced)
            .collect())
    }
}

/// A subject without its context and `-value`: Glue and Iglu name a schema after the topic alone.
pub(crate) fn topic_of(subject: &Subject) -> &str {
    let name = subject.unqualified();
    name.strip_suffix("-value").unwrap_or(name)
}

fn consequence(covered: &CoveredRule) -> String {
    let (rule, phase, rule_type) = (&covered.rule, covered.phase, &covered.rule.rule_type);
    if covered.protection.is_some() {
        format!("{rule_type} is not applied, so what others send there is in clear")
    } else if phase == Phase::Migration {
        format!("the {rule_type} migration is not run")
    } else if rule.kind == RuleKind::Condition {
        format!("the {rule_type} condition is not checked")
    } else {
        format!("the {rule_type} transform is not applied")
    }
}
