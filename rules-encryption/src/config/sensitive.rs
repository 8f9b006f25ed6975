//! Keeps the parameters that a contract marks as sensitive out of errors and logs.

use kafka_contracts_serdes::{Contract, Error};

use super::RuleParameters;

const REDACTED: &str = "<REDACTED>";

/// The values of a contract's sensitive encryption properties, longest first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sensitive(Vec<String>);

impl Sensitive {
    pub fn of(contract: &Contract) -> Self {
        let names = contract.metadata.iter().flat_map(|metadata| &metadata.sensitive);
        let mut values: Vec<_> = (names
            .filter(|name| RuleParameters::NAMES.contains(&name.as_str())))
        .filter_map(|name| contract.property(name).filter(|value| !value.is_empty()))
        .map(str::to_owned)
        .collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub fn contains(&self, value: &str) -> bool {
        self.0.iter().any(|it| it == value)
    }

    /// Replaces each value that stands in `text` with no letter or digit touching it.
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, value| {
            let (mut redacted, mut copied) = (String::new(), 0);
            for (at, _) in text.match_indices(value) {
                let end = at + value.len();
                if !text[..at].ends_with(char::is_alphanumeric)
                    && !text[end..].starts_with(char::is_alphanumeric)
                {
                    redacted.extend([&text[copied..at], REDACTED]);
                    copied = end;
                }
            }
            redacted + &text[copied..]
        })
    }

    /// A registry or a KMS may quote any parameter that it was given.
    pub fn redact_error(&self, error: Error) -> Error {
        let message = self.redact(error.message());
        if message == error.message() {
            return error;
        }
        let redacted =
            error.code().into_iter().fold(Error::new(error.kind(), message), Error::with_code);
        if error.is_retriable() { redacted.retriable() } else { redacted }
    }
}
