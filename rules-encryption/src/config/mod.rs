//! What a contract and a client say about encryption.

mod parameters;
mod sensitive;
mod settings;

pub use parameters::RuleParameters;
pub(crate) use sensitive::Sensitive;
pub use settings::PROPERTY_NAMES;
pub(crate) use settings::{ALTERNATES, Settings};

// Each of these is both a rule parameter and a client setting.
const DEK_SUBJECT: &str = "encrypt.dek.subject";
const RANDOM_RECORD_KEYS: &str = "encrypt.allow.random.record.keys";

// The rule types.
pub const FIELDS: &str = "ENCRYPT";
pub const PAYLOAD: &str = "ENCRYPT_PAYLOAD";
pub const SEAL: &str = "SEAL";
pub const PSEUDONYMIZE: &str = "PSEUDONYMIZE";
