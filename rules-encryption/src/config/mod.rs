//! What a contract and a client say about encryption.

mod parameters;
mod settings;

pub use parameters::RuleParameters;
pub use settings::PROPERTY_NAMES;
pub(crate) use settings::{ALTERNATES, Settings};

/// Both a rule parameter and a client setting.
const DEK_SUBJECT: &str = "encrypt.dek.subject";
