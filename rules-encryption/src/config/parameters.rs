//! The parameters of an encryption rule.

use std::num::NonZeroU32;

use kafka_contracts_serdes::{
    Algorithm, Contract, DekId, Error, ErrorKind, Format, Result, Rule, RuleKind, RuleMode,
    Subject,
    internal::{
        ErrorExt,
        support::{did_you_mean, is_near_miss},
    },
};

use super::{DEK_SUBJECT, PROPERTY_NAMES, RANDOM_RECORD_KEYS, SEAL, Sensitive};

const KEK_NAME: &str = "encrypt.kek.name";
const KMS_TYPE: &str = "encrypt.kms.type";
const KMS_KEY_ID: &str = "encrypt.kms.key.id";
const ALGORITHM: &str = "encrypt.dek.algorithm";
const EXPIRY_DAYS: &str = "encrypt.dek.expiry.days";
const SEAL_INTO: &str = "seal.into";
const SEAL_PERSON: &str = "seal.person";
/// Confluent's clients know these as settings, and ignore them among a rule's parameters.
const CONFLUENT_SETTINGS: [&str; 3] = [
    "encrypt.alternate.kms.key.ids",
    "encrypt.nonshared.kek.passthrough",
    "encrypt.azure.key.version.save",
];

/// What a rule that uses keys asks for, with the defaults filled in.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RuleParameters {
    /// The key encryption key.
    pub kek_name: String,
    /// The KMS that the KEK must be in.
    pub kms_type: Option<String>,
    /// The key id that the KEK must have.
    pub kms_key_id: Option<String>,
    /// The cipher.
    pub algorithm: Algorithm,
    /// The age at which a key is replaced. With one, each ciphertext begins with a key version.
    pub expiry_days: Option<NonZeroU32>,
    /// The subject whose key is used in place of the record's own.
    pub dek_subject: Option<Subject>,
    /// Whether a record's key may be encrypted with random nonces.
    pub allows_random_record_keys: bool,
    /// The field for the ciphertext of a `SEAL` rule.
    pub seal_into: Option<String>,
    /// The expression by which a `SEAL` rule gives each person a key.
    pub seal_person: Option<String>,
}

impl RuleParameters {
    /// Refuses parameters that would encrypt the same record key differently on each write.
    pub fn check_record_key(&self) -> Result<()> {
        if self.algorithm == Algorithm::Aes256Siv || self.allows_random_record_keys {
            return Ok(());
        }
        let message = format!(
            "AES-GCM would give a record's key other bytes on each write, which breaks partitioning, \
             compaction and tombstones: set `{ALGORITHM}` to AES256_SIV, or `{RANDOM_RECORD_KEYS}` to true"
        );
        Err(Error::new(ErrorKind::InvalidRule, message))
    }

    /// The parameters that an encryption rule may have.
    pub const NAMES: &[&str] = &[
        KEK_NAME,
        KMS_TYPE,
        KMS_KEY_ID,
        ALGORITHM,
        EXPIRY_DAYS,
        DEK_SUBJECT,
        RANDOM_RECORD_KEYS,
        SEAL_INTO,
        SEAL_PERSON,
        "preserve.source.fields",
    ];

    /// Those of a rule that names only its KEK.
    pub fn of_kek(kek_name: &str) -> Result<Self> {
        let rule = Rule::transform("", SEAL, RuleMode::WriteRead).with_param(KEK_NAME, kek_name);
        Self::of(&rule, &Contract::new(Format::Avro, ""))
    }

    /// Reads them from the rule's `params`, then from the contract's metadata properties.
    pub fn of(rule: &Rule, contract: &Contract) -> Result<Self> {
        if rule.kind != RuleKind::Transform {
            return Err(invalid("an encryption rule must be of kind TRANSFORM".into()));
        }
        let get = |name: &str| {
            let value = rule.params.get(name).map(String::as_str);
            value.or_else(|| contract.property(name)).filter(|value| !value.is_empty())
        };
        let kek_name = get(KEK_NAME)
            .ok_or_else(|| invalid(format!("the parameter `{KEK_NAME}` is missing")))?;
        if !is_kek_name(kek_name) {
            return Err(invalid(format!(
                "`{KEK_NAME}` must be a letter or `_`, then at most 255 letters, digits, `_` or `-`"
            )));
        }
        let days = get(EXPIRY_DAYS).map_or(Some(0), |days| {
            days.parse::<i32>().ok().and_then(|days| u32::try_from(days).ok())
        });
        let days =
            days.ok_or_else(|| invalid(format!("`{EXPIRY_DAYS}` must be 0 or a number of days")))?;
        let algorithm = get(ALGORITHM).map(str::parse::<Algorithm>).transpose();
        let allows_random = get(RANDOM_RECORD_KEYS).unwrap_or("false").to_ascii_lowercase().parse();
        Ok(Self {
            kek_name: kek_name.to_owned(),
            kms_type: get(KMS_TYPE).map(str::to_owned),
            kms_key_id: get(KMS_KEY_ID).map(str::to_owned),
            algorithm: algorithm
                .map_err(|it| {
                    Sensitive::of(contract).redact_error(it).context(format!("`{ALGORITHM}`"))
                })?
                .unwrap_or_default(),
            expiry_days: NonZeroU32::new(days),
            seal_into: get(SEAL_INTO).filter(|_| rule.has_type(SEAL)).map(str::to_owned),
            seal_person: get(SEAL_PERSON).filter(|_| rule.has_type(SEAL)).map(str::to_owned),
            dek_subject: get(DEK_SUBJECT).map(Subject::from),
            allows_random_record_keys: allows_random
                .map_err(|_| invalid(format!("`{RANDOM_RECORD_KEYS}` must be true or false")))?,
        })
    }

    /// Refuses a name that is meant as a parameter and would have no effect. Only a write asks,
    /// since the records that were stored under such a contract must still open.
    pub fn check_names(rule: &Rule, contract: &Contract) -> Result<()> {
        let known = || Self::NAMES.iter().copied().filter(|it| !it.starts_with("preserve."));
        // Such a rule would seem to give each person a key, and nobody could be forgotten.
        if let Some(name) =
            [SEAL_PERSON, SEAL_INTO].into_iter().find(|it| rule.params.contains_key(*it))
        {
            if !rule.has_type(SEAL) {
                return Err(invalid(format!("`{name}` is a parameter of `{SEAL}` rules only")));
            } else if rule.params[name].is_empty() {
                return Err(invalid(format!("`{name}` is empty")));
            }
        }
        let is_unknown = |name: &str, prefixes: &[&str]| {
            let folded = name.trim().to_ascii_lowercase();
            !known().chain(CONFLUENT_SETTINGS).any(|it| it == name)
                && (prefixes.iter().any(|prefix| folded.starts_with(prefix))
                    || known().any(|it| is_near_miss(name, it)))
        };
        // Metadata also holds the owners' own properties, so fewer names are reserved there.
        let reserved = ["encrypt.dek.", "encrypt.kek.", "encrypt.kms."];
        let mut properties = contract.metadata.iter().flat_map(|it| it.properties.keys());
        let unknown = (rule.params.keys().find(|name| is_unknown(name, &["encrypt.", "seal."])))
            .or_else(|| properties.find(|name| is_unknown(name, &reserved)));
        let Some(name) = unknown else { return Ok(()) };
        let advice = match PROPERTY_NAMES.contains(&name.as_str()) {
            true => "; it is a setting of the client".to_owned(),
            false => did_you_mean(name, known()),
        };
        Err(invalid(format!("`{name}` is not a parameter of an encryption rule{advice}")))
    }

    /// The key that encrypts the records of `subject`.
    pub fn dek_id(&self, subject: &Subject) -> DekId {
        let owner = self.dek_subject.as_ref().unwrap_or(subject).in_context(subject.context());
        DekId::new(&self.kek_name, owner, self.algorithm)
    }
}

fn is_kek_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
        && name.chars().count() <= 256
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidRule, message)
}
