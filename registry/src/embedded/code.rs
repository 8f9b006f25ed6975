//! Confluent's error codes. The HTTP status is the first three digits.

use kafka_contracts_serdes::{Error, ErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Code {
    KmsDenied = 40370,
    SubjectNotFound = 40401,
    VersionNotFound = 40402,
    SchemaNotFound = 40403,
    SubjectSoftDeleted = 40404,
    SubjectNotSoftDeleted = 40405,
    VersionSoftDeleted = 40406,
    VersionNotSoftDeleted = 40407,
    NoSubjectConfig = 40408,
    NoSubjectMode = 40409,
    KeyNotFound = 40470,
    KeyNotSoftDeleted = 40471,
    KeySoftDeleted = 40472,
    Incompatible = 40901,
    AssociationExists = 40904,
    KeyExists = 40971,
    TooManyKeys = 40972,
    InvalidSchema = 42201,
    InvalidVersion = 42202,
    InvalidConfig = 42203,
    InvalidMode = 42204,
    NotPermitted = 42205,
    StillReferenced = 42206,
    IdMismatch = 42207,
    InvalidSubject = 42208,
    SchemaTooLarge = 42209,
    InvalidRuleSet = 42210,
    InvalidKey = 42271,
    KekHasDeks = 42272,
    Store = 50001,
    Kms = 50070,
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        let kind = match (self, self as u32 / 100) {
            (Self::InvalidSchema | Self::SchemaTooLarge | Self::InvalidRuleSet, _) => {
                ErrorKind::InvalidContract
            }
            (_, 403) => ErrorKind::Denied,
            (_, 404) => ErrorKind::NotFound,
            (_, 409) => ErrorKind::Conflict,
            _ => ErrorKind::Registry,
        };
        Error::new(kind, message).with_code(self as u32)
    }

    /// Refuses the JSON of `what`. Serde quotes a value of the wrong type, which may be a secret.
    pub fn unreadable(self, what: &str, cause: &serde_json::Error) -> Error {
        let cause = cause.to_string();
        self.error(match cause.rsplit_once(", expected ") {
            Some((_, expected)) if cause.starts_with("invalid") => {
                format!("invalid {what}: a member has the wrong type, expected {expected}")
            }
            _ => format!("invalid {what}: {cause}"),
        })
    }
}
