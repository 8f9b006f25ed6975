//! Config and mode, of a subject, a context or the whole registry.
//!
//! A scope is a subject, or a context written as a subject with no name. The empty scope is the
//! default context, which Confluent calls global.

use kafka_contracts_serdes::{Deleted, Result, Subject};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    code::Code,
    names::{GLOBAL_CONTEXT, canonical, context_of, valid_scope, within},
    rule_check,
    state::{Change, Row, State},
};
use crate::RegistryConfig;

/// [`RegistryConfig`], and the members that only the REST API shows.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    #[serde(flatten)]
    pub main: RegistryConfig,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    validate_rules: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
    /// Read-only for every subject below it, whatever their own mode.
    #[serde(rename = "READONLY_OVERRIDE")]
    ReadOnlyOverride,
    Import,
}

impl State {
    /// The config in force. It always has a compatibility level.
    pub fn config(&self, scope: &Subject) -> Config {
        let mut chain = chain(scope).filter_map(|scope| self.configs.get(&scope));
        let mut config = chain.next().cloned().unwrap_or_default();
        for outer in chain {
            let (main, outer_main) = (&mut config.main, &outer.main);
            main.normalize = main.normalize.or(outer_main.normalize);
            main.validate_fields = main.validate_fields.or(outer_main.validate_fields);
            main.compatibility_policy =
                main.compatibility_policy.or(outer_main.compatibility_policy);
            if main.compatibility_group.is_none() {
                main.compatibility_group.clone_from(&outer_main.compatibility_group);
            }
            main.validate_new_schemas =
                main.validate_new_schemas.or(outer_main.validate_new_schemas);
            config.validate_rules = config.validate_rules.or(outer.validate_rules);
        }
        config.main.compatibility.get_or_insert_default();
        config
    }

    pub fn own_config(&self, scope: &Subject) -> Result<&Config> {
        (self.configs.get(&canonical(scope))).ok_or_else(|| {
            Code::NoSubjectConfig.error(format!("`{scope}` has no config of its own"))
        })
    }

    /// Changes the members in `changes`. A null clears one.
    pub fn update_config(&mut self, scope: &Subject, changes: Map<String, Value>) -> Result<()> {
        let scope = valid_scope(scope)?;
        self.check_writable(&scope)?;
        let mut members = self.configs.get(&scope).map(members).unwrap_or_default();
        for (name, value) in changes {
            let name = if name == "compatibilityLevel" { "compatibility".into() } else { name };
            members.insert(name, value);
        }
        let config: Box<Config> = serde_json::from_value(members.into())
            .map_err(|cause| Code::InvalidConfig.unreadable("config", &cause))?;
        let rule_sets = [&config.main.default_rule_set, &config.main.override_rule_set];
        rule_sets.into_iter().flatten().try_for_each(rule_check::check)?;
        self.commit([Change::Put(Row::Config { scope, config })])
    }

    pub fn delete_config(&mut self, scope: &Subject) -> Result<()> {
        self.check_writable(scope)?;
        self.commit([Change::Remove(Row::Config {
            scope: canonical(scope),
            config: Box::default(),
        })])
    }

    /// The subject that `subject` stands for, in canonical form.
    pub(super) fn unalias(&self, subject: &Subject) -> Subject {
        let config = self.configs.get(&canonical(subject));
        match config.and_then(|config| config.alias.as_deref()).filter(|alias| !alias.is_empty()) {
            Some(alias) => canonical(&Subject::from(alias).in_context(subject.context())),
            None => canonical(subject),
        }
    }

    pub fn mode(&self, scope: &Subject) -> Mode {
        let modes = || chain(scope).filter_map(|scope| self.modes.get(&scope).copied());
        let overriding = modes().find(|mode| *mode == Mode::ReadOnlyOverride);
        overriding.or_else(|| modes().next()).unwrap_or_default()
    }

    pub fn own_mode(&self, scope: &Subject) -> Result<Mode> {
        (self.modes.get(&canonical(scope)).copied())
            .ok_or_else(|| Code::NoSubjectMode.error(format!("`{scope}` has no mode of its own")))
    }

    pub fn set_mode(&mut self, scope: &Subject, mode: Mode, force: bool) -> Result<()> {
        let scope = valid_scope(scope)?;
        let covered = |subject: &Subject| chain(subject).any(|outer| outer == scope);
        let starts_import = mode == Mode::Import && self.mode(&scope) != Mode::Import;
        if starts_import && !force && self.subject_names(Deleted::Exclude).any(covered) {
            return Err(Code::NotPermitted.error("IMPORT mode needs `force` where versions exist"));
        }
        self.commit([Change::Put(Row::Mode { scope, mode })])
    }

    pub fn delete_mode(&mut self, scope: &Subject) -> Result<()> {
        self.commit([Change::Remove(Row::Mode { scope: canonical(scope), mode: Mode::default() })])
    }

    pub(super) fn check_writable(&self, scope: &Subject) -> Result<()> {
        match self.mode(scope) {
            Mode::ReadWrite | Mode::Import => Ok(()),
            Mode::ReadOnly | Mode::ReadOnlyOverride if scope.as_str().is_empty() => {
                Err(Code::NotPermitted.error("the registry is in read-only mode"))
            }
            Mode::ReadOnly | Mode::ReadOnlyOverride => {
                Err(Code::NotPermitted.error(format!("`{scope}` is in read-only mode")))
            }
        }
    }
}

/// The members that a config sets.
pub(crate) fn members(config: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(config) {
        Ok(Value::Object(members)) => members,
        _ => Map::new(),
    }
}

/// A scope and those that stand behind it, innermost first.
fn chain(scope: &Subject) -> impl Iterator<Item = Subject> {
    [canonical(scope), within(context_of(scope), ""), within(GLOBAL_CONTEXT, "")].into_iter()
}
