//! The settings of [`GlueRegistry`].

use std::{fmt, num::NonZeroU64, sync::Arc, time::Duration};

use aws_sdk_glue::{Client, types::Compatibility as Level};
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_kms_providers::aws_account::{self, Account};
use kafka_contracts_registry::Compatibility;
use kafka_contracts_serdes::{
    Error, ErrorKind, Properties, Result,
    internal::{PropertiesExt, support::did_you_mean},
};

use super::{
    GlueCompression, GlueRegistry,
    api::{Api, Connection, Retry, checked_name},
    store::Store,
};
use crate::contracts::Contracts;

const REGISTRY_NAME: &str = "glue.registry.name";
const COMPRESSION: &str = "glue.compression";
const COMPATIBILITY: &str = "glue.compatibility";
const PENDING_TIMEOUT: &str = "glue.pending.timeout.ms";

/// Builds a [`GlueRegistry`]. Credentials are found as for AWS KMS: an access key, then a profile,
/// then the SDK's default chain, and a role on top of any of them.
#[derive(Clone, Default)]
#[must_use]
pub struct GlueRegistryBuilder {
    properties: Properties,
    client: Option<Client>,
    files: Vec<ContractFile>,
}

impl GlueRegistryBuilder {
    /// Takes settings by their property names, and ignores those of other services.
    pub fn properties(mut self, properties: &Properties) -> Self {
        self.properties.extend(properties);
        self
    }

    /// The registry, which must exist unless it is `default-registry`: `glue.registry.name`.
    pub fn registry_name(self, name: impl Into<String>) -> Self {
        self.set(REGISTRY_NAME, name)
    }

    /// The region, in place of `AWS_REGION`: `aws.region`.
    pub fn region(self, region: impl Into<String>) -> Self {
        self.set("aws.region", region)
    }

    /// One address for both Glue and STS, such as an emulator's: `aws.endpoint`.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        self.set("aws.endpoint", url)
    }

    /// Static credentials: `access.key.id` and `secret.access.key`.
    pub fn access_key(self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        self.set("access.key.id", id).set("secret.access.key", secret)
    }

    /// Uses this client as it is, with its own region, credentials, timeouts and retries.
    pub fn client(mut self, client: Client) -> Self {
        self.client = Some(client);
        self
    }

    /// How written records are compressed: `glue.compression`, `NONE` or `ZLIB`.
    pub fn compression(self, compression: GlueCompression) -> Self {
        self.set(COMPRESSION, if compression == GlueCompression::Zlib { "ZLIB" } else { "NONE" })
    }

    /// The level of a schema that this registry creates: `glue.compatibility`. The default is
    /// `BACKWARD`.
    pub fn compatibility(self, level: Compatibility) -> Self {
        self.set(COMPATIBILITY, level.as_str())
    }

    /// Gives the version that has this file's schema the file's rules, tags and metadata. Once
    /// there is a file, a version that has none is refused.
    pub fn contract(mut self, file: ContractFile) -> Self {
        self.files.push(file);
        self
    }

    /// Checks the settings and the files. Credentials are loaded on first use.
    pub fn build(self) -> Result<GlueRegistry> {
        let known = [REGISTRY_NAME, COMPRESSION, COMPATIBILITY, PENDING_TIMEOUT];
        let mut keys = self.properties.iter().map(|(key, _)| key);
        if let Some(key) = keys.find(|key| key.starts_with("glue.") && !known.contains(key)) {
            let message = format!("`{key}` is not a setting{}", did_you_mean(key, known));
            return Err(Error::new(ErrorKind::Config, message));
        }
        let word = |name| {
            self.properties.get(name).map(|it| it.trim().to_uppercase()).filter(|it| !it.is_empty())
        };
        let compression = match word(COMPRESSION).as_deref() {
            None | Some("NONE") => GlueCompression::None,
            Some("ZLIB") => GlueCompression::Zlib,
            _ => return Err(Properties::bad_value(COMPRESSION, "NONE or ZLIB")),
        };
        let level = word(COMPATIBILITY).unwrap_or_else(|| "BACKWARD".into());
        let compatibility =
            Level::try_parse(&level.replace("_TRANSITIVE", "_ALL")).map_err(|_| {
                Properties::bad_value(
                    COMPATIBILITY,
                    &format!("one of {}", Level::values().join(", ")),
                )
            })?;
        let registry = self.properties.parsed::<String>(REGISTRY_NAME, "")?;
        let registry = checked_name(registry.as_deref().unwrap_or("default-registry"))?.to_owned();
        let api = Api { connection: Arc::new(self.connection()?), registry, compatibility };
        let pending_timeout = self.duration(PENDING_TIMEOUT, 30_000)?;
        let store = Store { api, compression, pending_timeout };
        Ok(GlueRegistry(Arc::new(Contracts::new(store, &self.files)?)))
    }

    fn connection(&self) -> Result<Connection> {
        if let Some(client) = &self.client {
            return Ok(Connection::Given(client.clone()));
        }
        let region = aws_account::region(&self.properties, None);
        let region = region.filter(|name| aws_account::is_region(name)).ok_or_else(|| {
            Error::new(ErrorKind::Config, "Glue needs a region: set `aws.region` or AWS_REGION")
        })?;
        let retry = Retry {
            max_retries: self.properties.parsed("max.retries", "a whole number")?.unwrap_or(3),
            first_wait: self.duration("retries.wait.ms", 500)?,
            timeout: self.duration("http.read.timeout.ms", 10_000)?,
        };
        let account = Box::new(Account::from_properties(&self.properties)?);
        Ok(Connection::Configured { account, region, retry, client: Default::default() })
    }

    fn duration(&self, name: &str, usual: u64) -> Result<Duration> {
        let millis = self.properties.parsed(name, "a positive number of milliseconds")?;
        Ok(Duration::from_millis(millis.map_or(usual, NonZeroU64::get)))
    }

    fn set(mut self, name: &str, value: impl Into<String>) -> Self {
        self.properties.set(name, value);
        self
    }
}

impl fmt::Debug for GlueRegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("GlueRegistryBuilder"))
            .field("properties", &self.properties)
            .finish_non_exhaustive()
    }
}
