//! What tools ask for.

use async_trait::async_trait;
use kafka_contracts_serdes::{
    Contract, Deleted, Error, ErrorKind, Registry, Result, Subject, Version,
};
use reqwest::Method;
use serde::{Deserialize, de::IgnoredAny};

use super::found;
use crate::{
    Compatibility, Deletion, RegistryAdmin, RegistryConfig,
    http::{HttpRegistry, call::Call},
};

#[async_trait]
impl RegistryAdmin for HttpRegistry {
    async fn subjects(&self, deleted: Deleted) -> Result<Vec<Subject>> {
        self.sorted(Call::get("subjects", &["subjects"])?.deleted(deleted)).await
    }

    async fn versions(&self, subject: &Subject, deleted: Deleted) -> Result<Vec<u32>> {
        let call = Call::get("versions", &["subjects", subject.as_str(), "versions"])?;
        self.sorted(call.deleted(deleted)).await
    }

    async fn config(&self, subject: Option<&Subject>) -> Result<RegistryConfig> {
        /// Some registries give the level under both of its names.
        #[derive(Deserialize)]
        struct Stored {
            #[serde(rename = "compatibilityLevel")]
            level: Option<Compatibility>,
            #[serde(flatten)]
            config: RegistryConfig,
        }

        let call = Call::get("config", &config_path(subject))?;
        let stored = self.transport.send(call.flag("defaultToGlobal", subject.is_some())).await;
        match stored {
            // Not every registry knows `defaultToGlobal`.
            Err(e) if e.kind() == ErrorKind::NotFound && subject.is_some() => {
                self.config(None).await
            }
            Err(error) => Err(error),
            Ok(Stored { level, mut config }) => {
                config.compatibility = level.or(config.compatibility);
                Ok(config)
            }
        }
    }

    async fn set_config(&self, subject: Option<&Subject>, config: &RegistryConfig) -> Result<()> {
        let call = Call::new("set_config", Method::PUT, &config_path(subject))?.body(config)?;
        self.transport.send(call).await.map(|IgnoredAny| ())
    }

    async fn incompatibilities(
        &self,
        subject: &Subject,
        contract: &Contract,
    ) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Verdict {
            is_compatible: bool,
            messages: Option<Vec<String>>,
        }

        // Older registries can only check against one version.
        let path = ["compatibility", "subjects", subject.as_str(), "versions", "latest"];
        let check = async |path: &[&str]| {
            let call = self.post_contract("incompatibilities", path, contract)?;
            self.transport.send::<Verdict>(call.flag("verbose", true)).await
        };
        let verdict = match check(&path[..4]).await {
            Err(error) if matches!(error.code(), Some(404 | 405)) => check(&path).await,
            verdict => verdict,
        };
        let verdict = match verdict {
            Err(error) if matches!(error.code(), Some(40401 | 40402)) => return Ok(Vec::new()),
            verdict => verdict?,
        };
        Ok(match verdict.messages.filter(|messages| !messages.is_empty()) {
            _ if verdict.is_compatible => Vec::new(),
            Some(messages) => messages,
            None => vec!["the registry finds it incompatible and gives no reason".to_owned()],
        })
    }

    async fn delete_subject(&self, subject: &Subject, deletion: Deletion) -> Result<Vec<u32>> {
        let call = Call::new("delete_subject", Method::DELETE, &["subjects", subject.as_str()])?;
        self.sorted(call.flag("permanent", deletion == Deletion::Permanent)).await
    }

    async fn delete_version(
        &self,
        subject: &Subject,
        version: Version,
        deletion: Deletion,
    ) -> Result<u32> {
        // A retry of "delete the latest" after a lost reply would delete a second version.
        let number = match (version, deletion) {
            (Version::Number(number), _) => Some(number),
            (Version::Latest, Deletion::Soft) => self.version(subject, version).await?.version,
            (Version::Latest, Deletion::Permanent) => {
                found(self.versions(subject, Deleted::Include).await)?.and_then(|mut all| all.pop())
            }
        };
        let number = number.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("`{subject}` has no version")).with_code(40401)
        })?;
        let path = ["subjects", subject.as_str(), "versions", &number.to_string()];
        let call = Call::new("delete_version", Method::DELETE, &path)?;
        let call = call.flag("permanent", deletion == Deletion::Permanent);
        self.transport.send(call).await.map(|IgnoredAny| number)
    }
}

fn config_path(subject: Option<&Subject>) -> Vec<&str> {
    ["config"].into_iter().chain(subject.map(Subject::as_str)).collect()
}
