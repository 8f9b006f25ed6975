//! Puts a contract's rules and metadata into its schema's text, which every registry keeps, and
//! takes them out again. `docs/registries.md` describes the form.

mod json;
mod protobuf;

use std::sync::Arc;

use serde_json::Value as Json;

use crate::{
    Contract, ContractVersion, Error, ErrorKind, Format, Metadata, Result, RuleSet,
    error::invalid,
    model::{EmbeddedRules, Embedding},
};

/// The attribute of an Avro or JSON schema, and the start of the option's value in a Protobuf one.
pub const EMBEDDED_RULES: &str = "kafka-contracts:rules";
const FORM_VERSION: u64 = 1;
/// Registries set these on their own, so they are no sign that two sets of metadata differ.
const REGISTRY_PROPERTIES: [&str; 2] = ["confluent:version", "iglu.schema"];

impl EmbeddedRules {
    /// The rules and metadata of `contract`.
    pub fn of(contract: &Contract) -> Self {
        let (metadata, rule_set) = (stated_metadata(contract), stated_rules(contract).cloned());
        Self { metadata, rule_set, references: contract.references.clone(), ..Self::default() }
    }

    /// The JSON that stands for them in a schema.
    pub fn form(&self) -> Result<Json> {
        self.refuse_sensitive_properties()?;
        let mut form = serde_json::json!({"version": FORM_VERSION});
        if let (Json::Object(form), Json::Object(members)) = (&mut form, serde_json::json!(self)) {
            form.extend(members);
        }
        // Without this, the text would depend on a feature of `serde_json`.
        form.sort_all_objects();
        Ok(form)
    }

    /// The schema of `contract` with these rules in it.
    pub fn embed_in(&self, contract: &Contract) -> Result<String> {
        let form = self.form()?.to_string();
        let embedded = match contract.format {
            Format::Protobuf => Some(protobuf::embed(&contract.schema, &form)?),
            format => json::embed(format, &contract.schema, &form)?,
        };
        match embedded {
            Some(text) => Ok(text),
            None if self.metadata.is_none() && self.rule_set.is_none() => {
                Ok(contract.schema.clone())
            }
            None => Err(invalid(
                "the schema is only `false` or a union of names, which has no place for embedded \
                 rules; give the rules to the contracts that it refers to",
            )),
        }
    }

    /// What to register for `contract`. Those of its rules and metadata that the registry holds for
    /// the `previous` version go beside the schema as well, or it would inherit the old ones.
    pub fn embed_beside(&self, contract: &Contract, previous: &Contract) -> Result<Contract> {
        Ok(Contract {
            schema: self.embed_in(contract)?,
            metadata: previous.metadata.as_ref().map(|_| self.metadata.clone().unwrap_or_default()),
            rule_set: previous.rule_set.as_ref().map(|_| self.rule_set.clone().unwrap_or_default()),
            ..contract.clone()
        })
    }

    /// The rules in the schema of `contract`, and that schema without them.
    pub fn find_in(contract: &Contract) -> Result<Option<(Self, String)>> {
        let found = match contract.format {
            Format::Protobuf => protobuf::extract(&contract.schema)?,
            format => json::extract(format, &contract.schema)?,
        };
        found.map(|(form, schema)| Ok((Self::parse(&form)?, schema))).transpose()
    }

    fn parse(form: &str) -> Result<Self> {
        let mut form: serde_json::Map<_, _> = serde_json::from_str(form).map_err(|_| damaged())?;
        match form.remove("version").as_ref().and_then(Json::as_u64).ok_or_else(damaged)? {
            FORM_VERSION => serde_json::from_value(form.into()).map_err(|_| damaged()),
            version => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "the schema has embedded rules of version {version}, and this release reads \
                     version {FORM_VERSION}; upgrade kafka-contracts"
                ),
            )),
        }
    }

    /// A schema's text ends up in generated code, in files and in the errors of registries.
    fn refuse_sensitive_properties(&self) -> Result<()> {
        let dependencies = self.source.iter().flat_map(|it| &it.dependencies);
        let mut all = self.metadata.iter().chain(dependencies.flat_map(|(_, it)| &it.metadata));
        let sensitive =
            all.find_map(|it| it.sensitive.iter().find(|name| it.properties.contains_key(*name)));
        sensitive.map_or(Ok(()), |name| {
            Err(invalid(format!(
                "the property `{name}` is sensitive, and every client would show it as a part of \
                 the schema; give it to the clients as a setting instead"
            )))
        })
    }
}

impl ContractVersion {
    /// The same version with the rules and metadata that its schema holds as its own.
    #[doc(hidden)]
    pub fn with_embedded_rules(mut self) -> Result<Self> {
        if self.embedding.is_some() {
            return Ok(self);
        }
        let Some((rules, schema)) = EmbeddedRules::find_in(&self.contract)? else {
            return Ok(self);
        };
        let stored = self.contract.clone();
        let differ = |what| {
            invalid(format!(
                "the contract has {what} both inside its schema and beside it, and the two differ; \
                 delete that version, and publish the contract again"
            ))
        };
        let EmbeddedRules { metadata, rule_set, .. } = EmbeddedRules::of(&stored);
        if rule_set.is_some() && rule_set != rules.rule_set {
            return Err(differ("rules"));
        }
        if metadata.is_some() && metadata != rules.metadata {
            return Err(differ("metadata"));
        }
        let mut contract = Contract {
            schema,
            metadata: rules.metadata.clone(),
            rule_set: rules.rule_set.clone(),
            ..self.contract
        };
        if let Some(source) = &rules.source {
            contract.schema.clone_from(&source.schema);
            contract.references.clone_from(&rules.references);
        }
        for name in REGISTRY_PROPERTIES {
            if let Some(value) = stored.property(name) {
                contract = contract.with_property(name, value);
            }
        }
        (self.contract, self.embedding) = (contract, Some(Arc::new(Embedding { rules, stored })));
        Ok(self)
    }
}

fn stated_rules(contract: &Contract) -> Option<&RuleSet> {
    contract.rule_set.as_ref().filter(|it| **it != RuleSet::default())
}

fn stated_metadata(contract: &Contract) -> Option<Metadata> {
    let mut metadata = contract.metadata.clone()?;
    metadata.properties.retain(|name, _| !REGISTRY_PROPERTIES.contains(&name.as_str()));
    Some(metadata).filter(|it| *it != Metadata::default())
}

/// The parser's own message is left out, as it may quote a rule's parameter.
fn damaged() -> Error {
    invalid(format!(
        "the schema's `{EMBEDDED_RULES}` is damaged; delete that version, and publish the contract again"
    ))
}
