//! Subjects, contexts and the other names that the registry checks.

use kafka_contracts_serdes::{Result, Subject};

use super::code::Code;

pub(crate) const DEFAULT_CONTEXT: &str = ".";
/// The context whose config and mode stand behind those of every other.
pub(super) const GLOBAL_CONTEXT: &str = ".__GLOBAL";

/// The one spelling under which a subject is stored: `:.:orders` is `orders`.
pub(super) fn canonical(subject: &Subject) -> Subject {
    within(context_of(subject), subject.unqualified())
}

pub(super) fn context_of(subject: &Subject) -> &str {
    subject.context().unwrap_or(DEFAULT_CONTEXT)
}

/// `name` in `context`. With an empty name it stands for the context itself.
pub(super) fn within(context: &str, name: &str) -> Subject {
    if context == DEFAULT_CONTEXT && !name.starts_with(":.") {
        name.into()
    } else {
        format!(":{context}:{name}").into()
    }
}

pub(super) fn is_qualified(subject: &Subject) -> bool {
    subject.as_str() != subject.unqualified()
}

/// The canonical form of a subject that may hold versions.
pub(super) fn valid_subject(subject: &Subject) -> Result<Subject> {
    if subject.unqualified().is_empty() || context_of(subject) == GLOBAL_CONTEXT {
        return Err(invalid(subject));
    }
    valid_scope(subject)
}

/// The canonical form of a subject or context that may have a config and a mode.
pub(super) fn valid_scope(scope: &Subject) -> Result<Subject> {
    let name = scope.unqualified();
    let reserved = matches!(name, "__GLOBAL" | "__EMPTY")
        || name.starts_with(":.")
        || (context_of(scope) == GLOBAL_CONTEXT && !name.is_empty());
    if reserved || scope.as_str().chars().any(char::is_control) {
        return Err(invalid(scope));
    }
    Ok(canonical(scope))
}

/// The syntax of rule names and KEK names.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
        && name.chars().count() <= 256
}

fn invalid(subject: &Subject) -> kafka_contracts_serdes::Error {
    Code::InvalidSubject.error(format!("{:?} is not a valid subject", subject.as_str()))
}
