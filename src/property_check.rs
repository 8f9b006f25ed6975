//! Refuses settings that look like ours and are not, since a typo would otherwise do nothing.

use kafka_contracts_serdes::internal::{PropertiesExt, support::did_you_mean};

use crate::{Error, ErrorKind, Properties, Result};

/// The settings of the expression executors, which are known even in a build without them.
const EXPRESSION_NAMES: &[&str] = &[
    "cel.check.names",
    "cel.library",
    "cel.regex.engine",
    "cel.ignore.guard.separator",
    "cel.unsigned.field.type",
    "avro.use.logical.type.converters",
    "jsonata.timeout.ms",
    "jsonata.max.depth",
];

/// Kafka's clients have no key that begins with one of these.
const NAMESPACES: &[&str] = &[
    "auto.register",
    "avro.",
    "basic.auth.",
    "bearer.auth.",
    "cel.",
    "context.",
    "dlq.",
    "encrypt.",
    "fast.",
    "http.",
    "json.",
    "jsonata.",
    "key.schema.",
    "key.store.",
    "key.subject.",
    "kms.",
    "latest.",
    "lifecycle.",
    "limits.",
    "max.retr",
    "migration.",
    "missing.",
    "normalize.",
    "person.",
    "proxy.",
    "reference.",
    "retries.",
    "rule.",
    "schema.",
    "subject.",
    "tags.",
    "use.",
    "validation.",
    "value.schema.",
    "value.subject.",
    "vault.",
];

/// Java's settings for mapping records to classes, which a shared file may hold.
const JAVA_ONLY: &[&str] = &[
    "avro.reflection.",
    "json.default.",
    "json.envelope.",
    "json.indent.",
    "json.key.type",
    "json.oneof.",
    "json.schema.",
    "json.type.",
    "json.value.type",
    "json.write.",
    "schema.reflection",
];

pub(crate) fn check(properties: &Properties) -> Result<()> {
    for (key, _) in properties.iter() {
        let scoped =
            ["rule.executors.", "rule.actions."].iter().find_map(|it| key.strip_prefix(it));
        match scoped.and_then(|rest| rest.split_once('.')) {
            Some((scope, rest)) => check_scoped(properties, key, scope, rest)?,
            None if is_wrong(key) => return Err(unknown(key, did_you_mean(key, known()))),
            None => {}
        }
    }
    Ok(())
}

fn check_scoped(properties: &Properties, key: &str, scope: &str, rest: &str) -> Result<()> {
    const OVERRIDES: [&str; 4] = ["disabled", "onSuccess", "onFailure", "class"];
    match rest.strip_prefix("param.") {
        // An executor of the user's own may take any setting.
        Some(name) if scope.starts_with('_') && is_wrong(name) => {
            Err(unknown(key, did_you_mean(name, known())))
        }
        Some(_) => Ok(()),
        None if rest == "disabled" => properties.flag(key).map(drop),
        None if OVERRIDES.contains(&rest) => Ok(()),
        None => Err(unknown(key, did_you_mean(rest, OVERRIDES))),
    }
}

fn is_wrong(key: &str) -> bool {
    const LONG: usize = 14;
    let is_known = known().any(|it| it == key || it.ends_with('.') && key.starts_with(it));
    let is_typo = |it: &str| {
        it.len() >= LONG
            && it.len().abs_diff(key.len()) <= 4
            && strsim::damerau_levenshtein(key, it) == 1
    };
    !is_known
        && !JAVA_ONLY.iter().any(|prefix| key.starts_with(prefix))
        && (NAMESPACES.iter().any(|prefix| key.starts_with(prefix))
            || key.len() < 100 && known().any(is_typo))
}

fn known() -> impl Iterator<Item = &'static str> {
    let lists = [
        kafka_contracts_serdes::internal::PROPERTY_NAMES,
        kafka_contracts_registry::PROPERTY_NAMES,
        kafka_contracts_rules_encryption::PROPERTY_NAMES,
        kafka_contracts_kms_providers::PROPERTY_NAMES,
        crate::key_stores::PROPERTY_NAMES,
        EXPRESSION_NAMES,
    ];
    lists.into_iter().flatten().copied()
}

fn unknown(key: &str, hint: String) -> Error {
    Error::new(ErrorKind::Config, format!("`{key}` is not a setting{hint}"))
}
