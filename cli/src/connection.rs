//! The flags that say which registry, settings and topic a command works with.

use std::path::PathBuf;

use clap::Args;
use kafka_contracts::{
    Builder, Contracts, Deserializer, Properties, Result, Serializer, kms::Keyring,
};

use crate::{outcome::wrong_call, usage};

#[derive(Args)]
pub struct ClientArgs {
    /// The registry; several are tried in turn
    #[arg(long, value_name = "URL[,URL]")]
    pub registry: Option<String>,
    /// A setting by its Confluent name
    #[arg(short = 'X', value_name = "KEY=VALUE", value_parser = usage::setting)]
    settings: Vec<(String, String)>,
    /// A properties file with settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ClientArgs {
    /// Strongest first: `--registry`, `-X`, `--config`, the `KAFKA_CONTRACTS_*` variables.
    pub fn properties(&self) -> Result<Properties> {
        let mut properties = Properties::from_env()?;
        if let Some(path) = &self.config {
            let file = Properties::from_file(path).map_err(|error| wrong_call(error.message()))?;
            properties.extend(&file);
        }
        properties.extend(self.settings.iter().cloned());
        if let Some(urls) = &self.registry {
            properties.set("schema.registry.url", urls);
        }
        Ok(properties)
    }

    /// A key store needs no registry beside it.
    pub fn keyring(&self) -> Result<Keyring> {
        match self.properties()? {
            properties if properties.get("key.store.url").is_none() => {
                self.builder()?.build_keyring()
            }
            properties => kafka_contracts::builder().properties(&properties).build_keyring(),
        }
    }

    pub fn builder(&self) -> Result<Builder> {
        let properties = self.properties()?;
        if properties.get("schema.registry.url").or(properties.get("url")).is_none() {
            return Err(wrong_call("give `--registry URL`, or set `schema.registry.url`"));
        }
        Ok(kafka_contracts::builder().properties(&properties))
    }
}

#[derive(Args)]
pub struct TopicArgs {
    /// The topic, which gives the subject
    #[arg(long, value_name = "T")]
    pub topic: String,
    /// Work on the topic's keys instead of its values
    #[arg(long)]
    pub key: bool,
    /// The Protobuf message, or the record's name in a record-based subject
    #[arg(long, value_name = "FULL.NAME")]
    pub message: Option<String>,
}

impl TopicArgs {
    pub fn serializer(&self, contracts: &Contracts) -> Serializer {
        let mut serializer = contracts.serializer(&self.topic);
        if self.key {
            serializer = serializer.for_keys();
        }
        self.message.iter().fold(serializer, Serializer::with_record_name)
    }

    pub fn deserializer(&self, contracts: &Contracts) -> Deserializer {
        let mut deserializer = contracts.deserializer(&self.topic);
        if self.key {
            deserializer = deserializer.for_keys();
        }
        self.message.iter().fold(deserializer, Deserializer::with_record_name)
    }
}
