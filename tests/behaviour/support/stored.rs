//! A registry that serves whatever it is given, as one that checks nothing would.

use std::collections::HashMap;

use kafka_contracts::{
    Builder, Contract, ContractVersion, Error, ErrorKind, Result, SchemaId, Serialized, Subject,
    Version, async_trait, registry::Registry,
};
use serde_json::Value as Json;

use super::{SUBJECT, TOPIC};

/// One contract for each subject. That of [`SUBJECT`] has the id 1.
pub struct Unchecked(HashMap<String, Contract>);

impl Unchecked {
    pub fn new(contract: Contract) -> Self {
        Self([(SUBJECT.to_owned(), contract)].into())
    }

    pub fn with(mut self, subject: &str, contract: Contract) -> Self {
        self.0.insert(subject.to_owned(), contract);
        self
    }

    pub fn client(self) -> Builder {
        kafka_contracts::builder().registry(self)
    }

    pub fn write(self, value: &Json) -> Result<Serialized> {
        self.client().build()?.serializer(TOPIC).serialize_blocking(value)
    }
}

pub fn write_under(contract: Contract, value: &Json) -> Result<Serialized> {
    Unchecked::new(contract).write(value)
}

#[async_trait]
impl Registry for Unchecked {
    async fn by_id(&self, _: &SchemaId, _: Option<&Subject>) -> Result<ContractVersion> {
        self.version(&SUBJECT.into(), Version::Latest).await
    }

    async fn version(&self, subject: &Subject, _: Version) -> Result<ContractVersion> {
        let missing = || Error::new(ErrorKind::NotFound, "no such subject");
        let mut found =
            ContractVersion::from(self.0.get(subject.as_str()).ok_or_else(missing)?.clone());
        (found.id, found.version) = (Some(1), Some(1));
        Ok(found)
    }
}
