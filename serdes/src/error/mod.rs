//! The one error type.

mod dead_letter;
mod path;

use std::{fmt, panic::AssertUnwindSafe, sync::Arc};

pub use dead_letter::{DeadLetterPayload, DeadLetterStatus};
pub(crate) use path::{Segment, spell};

/// A result whose error is this library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and whether trying again can help.
///
/// An error names rules, fields and types. It never holds a record's values, a key or a credential.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    rule: Option<String>,
    path: Vec<Segment>,
    /// `path` as it may be shown.
    path_text: String,
    owner: Option<String>,
    code: Option<u32>,
    retriable: bool,
    is_about_writer: bool,
    dead_letter: Option<DeadLetterStatus>,
    violations: Vec<Error>,
    /// It is only ever read, so it does not cost `Error` its unwind safety.
    source: Option<Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>>,
}

/// The cause of an [`Error`], as far as a caller can act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is missing, unknown or wrong.
    Config,
    /// A registry failed or refused the request.
    Registry,
    /// The registry has no such subject, version, id or key.
    NotFound,
    /// The registry already holds something else, or the schema is incompatible with it.
    Conflict,
    /// A registry or KMS refused the credentials or the operation.
    Denied,
    /// A schema or contract cannot be parsed, resolved or safely used.
    InvalidContract,
    /// A rule does not compile, lacks a parameter, or has no executor or action.
    InvalidRule,
    /// The contract's lifecycle state refuses writes.
    Lifecycle,
    /// The record does not begin with a schema id.
    Unframed,
    /// The record's bytes are cut or damaged.
    Malformed,
    /// The value does not fit the schema, or one of the record's values does not fit its Rust type.
    InvalidValue,
    /// The Rust type does not match the contract. It is the program's fault and not the record's,
    /// so it never makes a dead letter.
    TypeMismatch,
    /// A condition came out false.
    Violation,
    /// A rule could not be evaluated on this record.
    RuleFailed,
    /// A value cannot be encrypted or decrypted.
    Encryption,
    /// A key management service failed.
    Kms,
    /// A record cannot be brought to the reader's version.
    Migration,
    /// A limit on size, depth or cost was reached.
    Limit,
    /// A Kafka client or broker failed.
    Kafka,
    /// A file or socket failed.
    Io,
    /// The registry, format or build does not offer this.
    Unsupported,
}

impl Error {
    /// An error that is not retriable. Keep record values and secrets out of `message`.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            rule: None,
            path: Vec::new(),
            path_text: String::new(),
            owner: None,
            code: None,
            retriable: false,
            is_about_writer: false,
            dead_letter: None,
            violations: Vec::new(),
            source: None,
        }))
    }

    /// The error `cannot <action>: <cause>`, of the kind [`Io`](ErrorKind::Io).
    pub fn io(action: impl fmt::Display, cause: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action}: {cause}")).with_source(cause)
    }

    /// Marks the error as an outage: the same call may succeed later.
    #[must_use]
    pub fn retriable(mut self) -> Self {
        self.0.retriable = true;
        self
    }

    /// Names the field that the error is about.
    #[must_use]
    pub fn with_path(self, path: impl Into<String>) -> Self {
        let path = Some(path.into()).filter(|path| !path.is_empty());
        self.at(path.into_iter().map(Segment::Field).collect())
    }

    /// Keeps the registry's `error_code`.
    #[must_use]
    pub fn with_code(mut self, code: u32) -> Self {
        self.0.code = Some(code);
        self
    }

    /// Keeps the error that led to this one, for [`source`](std::error::Error::source). Like a
    /// message, it must hold no value of a record, no key and no credential.
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The explanation alone, without rule, path and owner.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the rule that failed.
    pub fn rule(&self) -> Option<&str> {
        self.0.rule.as_deref()
    }

    /// The field, as in `items[0].sku`. JSON Schema paths begin with `$`. A map's key or a member's
    /// name that might be protected is shown as `*`.
    pub fn path(&self) -> Option<&str> {
        Some(self.0.path_text.as_str()).filter(|text| !text.is_empty())
    }

    /// The `owner` property of the contract that refused the record.
    pub fn owner(&self) -> Option<&str> {
        self.0.owner.as_deref()
    }

    /// The registry's `error_code`, such as 40401.
    pub fn code(&self) -> Option<u32> {
        self.0.code
    }

    /// Whether the same call may succeed later. Such a record must be tried again, not skipped.
    pub fn is_retriable(&self) -> bool {
        self.0.retriable
    }

    /// What became of the dead letter, if the failed rule's action was `DLQ`.
    pub fn dead_letter(&self) -> Option<DeadLetterStatus> {
        self.0.dead_letter
    }

    /// Each violation, where several were found at once, as inline validation rules do.
    pub fn violations(&self) -> &[Error] {
        &self.0.violations
    }

    #[must_use]
    pub(crate) fn with_rule(mut self, rule: impl Into<String>) -> Self {
        self.0.rule = Some(rule.into());
        self
    }

    #[must_use]
    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Puts `context: ` in front of the message.
    #[must_use]
    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    #[must_use]
    pub(crate) fn with_dead_letter(mut self, status: DeadLetterStatus) -> Self {
        self.0.dead_letter = Some(status);
        self
    }

    /// Whether it came from looking up the contract that a record names.
    pub(crate) fn is_about_writer(&self) -> bool {
        self.0.is_about_writer
    }

    pub(crate) fn about_writer(mut self) -> Self {
        self.0.is_about_writer = true;
        self
    }

    /// Puts ` (remark)` after the message.
    pub(crate) fn remark(mut self, remark: &str) -> Self {
        self.0.message = format!("{} ({remark})", self.0.message);
        self
    }

    pub(crate) fn with_owner(mut self, owner: Option<&str>) -> Self {
        self.0.owner = owner.map(str::to_owned);
        self
    }

    pub(crate) fn with_violations(mut self, violations: Vec<Error>) -> Self {
        self.0.violations = violations;
        self
    }

    /// The path without positions and keys, which is the same for every record with this fault.
    pub(crate) fn field(&self) -> Option<String> {
        Some(path::spell_generally(&self.0.path)).filter(|text| !text.is_empty())
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0.path
    }

    /// Replaces the whole path.
    pub(crate) fn at(mut self, path: Vec<Segment>) -> Self {
        self.0.path_text = spell(&path);
        self.0.path = path;
        self
    }

    /// Paths are built from the leaf outwards as a failure unwinds, so success pays nothing.
    #[cold]
    pub(crate) fn inside(mut self, segment: Segment) -> Self {
        let mut path = std::mem::take(&mut self.0.path);
        path.insert(0, segment);
        self.at(path)
    }

    /// `name` must come from the schema or the program, never from the record.
    #[cold]
    pub(crate) fn in_field(self, name: &str) -> Self {
        self.inside(Segment::Field(name.to_owned()))
    }

    /// `name` comes from the record, so it is hidden until the coverage finds it harmless.
    #[cold]
    pub(crate) fn in_member(self, name: &str) -> Self {
        self.inside(Segment::Member(name.to_owned()))
    }

    #[cold]
    pub(crate) fn in_item(self, index: usize) -> Self {
        self.inside(Segment::Item(index))
    }

    #[cold]
    pub(crate) fn in_entry(self, key: &str) -> Self {
        self.inside(Segment::Key(key.to_owned()))
    }
}

impl ErrorKind {
    /// The kind in `snake_case`, as the command line and metrics spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Registry => "registry",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::Denied => "denied",
            Self::InvalidContract => "invalid_contract",
            Self::InvalidRule => "invalid_rule",
            Self::Lifecycle => "lifecycle",
            Self::Unframed => "unframed",
            Self::Malformed => "malformed",
            Self::InvalidValue => "invalid_value",
            Self::TypeMismatch => "type_mismatch",
            Self::Violation => "violation",
            Self::RuleFailed => "rule_failed",
            Self::Encryption => "encryption",
            Self::Kms => "kms",
            Self::Migration => "migration",
            Self::Limit => "limit",
            Self::Kafka => "kafka",
            Self::Io => "io",
            Self::Unsupported => "unsupported",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.rule(), self.path()) {
            (Some(rule), Some(path)) => write!(f, "rule `{rule}` at `{path}`: ")?,
            (Some(rule), None) => write!(f, "rule `{rule}`: ")?,
            (None, Some(path)) => write!(f, "at `{path}`: ")?,
            (None, None) => {}
        }
        f.write_str(self.message())?;
        if let Some(owner) = self.owner() {
            write!(f, " (contract owner: {owner})")?;
        }
        match self.dead_letter() {
            Some(status) => write!(f, "; {status}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let retriable = if self.is_retriable() { ", retriable" } else { "" };
        write!(f, "Error({:?}{retriable}: {self})", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

#[cold]
pub(crate) fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Malformed, message)
}

#[cold]
pub(crate) fn unfit(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

#[cold]
pub(crate) fn mismatch(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::TypeMismatch, message)
}

/// One error that names each of the places where a Rust type and a contract differ, if there is any.
pub(crate) fn mismatches(mut all: Vec<Error>) -> Result<()> {
    if all.len() < 2 {
        return all.pop().map_or(Ok(()), Err);
    }
    let each: Vec<_> = all.iter().map(Error::to_string).collect();
    let message = format!(
        "the Rust type and the contract differ in {} places: {}",
        all.len(),
        each.join("; ")
    );
    Err(mismatch(message).with_violations(all))
}

#[cold]
pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidContract, message)
}
