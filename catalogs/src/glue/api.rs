//! The calls to Glue, and what its errors mean.

use std::{collections::HashSet, error::Error as StdError, sync::Arc, time::Duration};

use aws_sdk_glue::{
    Client,
    config::{Builder, retry::RetryConfig, timeout::TimeoutConfig},
    error::{ProvideErrorMetadata, SdkError},
    operation::get_schema_version::GetSchemaVersionOutput,
    types::{
        Compatibility, DataFormat, RegistryId, SchemaId, SchemaVersionNumber, SchemaVersionStatus,
    },
};
use kafka_contracts_kms_providers::aws_account::{Account, explain, unlogged};
use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Result, Subject, Version,
    internal::{ErrorExt, support::runtime},
};
use tokio::sync::OnceCell;

pub struct Api {
    pub connection: Arc<Connection>,
    pub registry: String,
    pub compatibility: Compatibility,
}

pub enum Connection {
    Given(Client),
    Configured { account: Box<Account>, region: String, retry: Retry, client: OnceCell<Client> },
}

#[derive(Clone, Copy)]
pub struct Retry {
    pub max_retries: u32,
    pub first_wait: Duration,
    pub timeout: Duration,
}

impl Api {
    pub async fn by_id(&self, id: String) -> Result<GetSchemaVersionOutput> {
        let request = |client: Client| client.get_schema_version().schema_version_id(id).send();
        self.call("GetSchemaVersion", request).await
    }

    pub async fn by_number(
        &self,
        name: &Subject,
        version: Version,
    ) -> Result<GetSchemaVersionOutput> {
        let (id, number) = (self.id(name)?, SchemaVersionNumber::builder());
        let number = match version {
            Version::Latest => number.latest_version(true),
            Version::Number(wanted) => number.version_number(wanted.into()),
        };
        self.call("GetSchemaVersion", |client| {
            client.get_schema_version().schema_id(id).schema_version_number(number.build()).send()
        })
        .await
    }

    /// The id of the highest version that is available, from all pages of the schema's versions.
    pub async fn highest_available(&self, name: &Subject) -> Result<Option<String>> {
        // Glue allows 10,000 versions in a region, and a page may hold a single one.
        const MOST_PAGES: usize = 10_000;
        let (mut highest, mut token, mut seen) = (None, None::<String>, HashSet::new());
        while seen.insert(token.clone()) && seen.len() <= MOST_PAGES {
            let id = self.id(name)?;
            let page = self.call("ListSchemaVersions", |client| {
                let request = client.list_schema_versions().schema_id(id).max_results(100);
                request.set_next_token(token).send()
            });
            let page = page.await?;
            let available = (page.schemas.into_iter().flatten())
                .filter(|version| version.status == Some(SchemaVersionStatus::Available))
                .filter_map(|version| version.version_number.zip(version.schema_version_id));
            highest = available.chain(highest).max();
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(highest.map(|(_, id)| id));
            }
        }
        Err(Error::new(ErrorKind::Registry, "the pages of Glue's ListSchemaVersions do not end"))
    }

    pub async fn id_of(&self, name: &Subject, definition: &Contract) -> Result<String> {
        let (id, text) = (self.id(name)?, definition.schema.clone());
        let reply = self.call("GetSchemaByDefinition", |client| {
            client.get_schema_by_definition().schema_id(id).schema_definition(text).send()
        });
        reply.await?.schema_version_id.ok_or_else(incomplete_reply)
    }

    /// Adds a version, or finds it there, and gives its id.
    pub async fn register(&self, name: &Subject, definition: &Contract) -> Result<String> {
        let (id, text) = (self.id(name)?, definition.schema.clone());
        let reply = self.call("RegisterSchemaVersion", |client| {
            client.register_schema_version().schema_id(id).schema_definition(text).send()
        });
        reply.await?.schema_version_id.ok_or_else(incomplete_reply)
    }

    /// Creates a schema, and gives the id of its first version.
    pub async fn create(&self, name: &Subject, definition: &Contract) -> Result<String> {
        let registry = RegistryId::builder().registry_name(&self.registry).build();
        let (name, compatibility) =
            (checked_name(name.as_str())?.to_owned(), self.compatibility.clone());
        let (format, text) =
            (DataFormat::from(&*definition.format.to_string()), definition.schema.clone());
        let reply = self.call("CreateSchema", |client| {
            let request = client.create_schema().registry_id(registry).schema_name(name);
            request.data_format(format).compatibility(compatibility).schema_definition(text).send()
        });
        reply.await?.schema_version_id.ok_or_else(incomplete_reply)
    }

    fn id(&self, name: &Subject) -> Result<SchemaId> {
        let id = SchemaId::builder().registry_name(&self.registry);
        Ok(id.schema_name(checked_name(name.as_str())?).build())
    }

    /// Runs on the library's runtime, which then owns the pooled connections.
    async fn call<T, E, F>(
        &self,
        operation: &str,
        request: impl FnOnce(Client) -> F + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        E: ProvideErrorMetadata + StdError + 'static,
        F: Future<Output = Result<T, SdkError<E>>> + Send + 'static,
    {
        let connection = Arc::clone(&self.connection);
        let call = async move {
            let client = connection.client().await;
            request(client).await.map_err(classify)
        };
        (runtime::spawn(unlogged(Box::pin(call))).await)
            .map_err(|error| error.context(format_args!("Glue's {operation}")))
    }
}

impl Connection {
    async fn client(&self) -> Client {
        match self {
            Self::Given(client) => client.clone(),
            Self::Configured { account, region, retry, client } => {
                let connect = async || {
                    let retries = RetryConfig::standard()
                        .with_max_attempts(retry.max_retries.saturating_add(1))
                        .with_initial_backoff(retry.first_wait);
                    let timeouts =
                        TimeoutConfig::builder().operation_attempt_timeout(retry.timeout);
                    let config = Builder::from(&account.config(region.clone()).await);
                    let config = config.retry_config(retries).timeout_config(timeouts.build());
                    Client::from_conf(config.build())
                };
                client.get_or_init(connect).await.clone()
            }
        }
    }
}

pub fn checked_name(name: &str) -> Result<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_$#.".contains(&byte);
    if (1..=255).contains(&name.len()) && name.bytes().all(is_plain) {
        return Ok(name);
    }
    let message = format!("`{name}` is not a name in Glue: 1 to 255 letters, digits and `-_$#.`");
    Err(Error::new(ErrorKind::Config, message))
}

pub fn incomplete_reply() -> Error {
    Error::new(ErrorKind::Registry, "Glue's reply lacks a part of the schema version").retriable()
}

/// Nearly every refusal is HTTP 400, so its name decides.
fn classify<E: ProvideErrorMetadata + StdError + 'static>(error: SdkError<E>) -> Error {
    let reply = error.raw_response().map(|reply| (reply.status().as_u16(), error.code()));
    let general = explain(&error, reply);
    let kind = match error.code().map(|name| name.trim_end_matches("Exception")) {
        Some("EntityNotFound") => ErrorKind::NotFound,
        Some("AlreadyExists") => ErrorKind::Conflict,
        Some("InvalidInput") => ErrorKind::InvalidContract,
        Some("ResourceNumberLimitExceeded") => ErrorKind::Registry,
        Some("ConcurrentModification" | "InternalService" | "OperationTimeout") => {
            return general.with_kind(ErrorKind::Registry).retriable();
        }
        _ if general.kind() == ErrorKind::Denied => return general,
        _ => return general.with_kind(ErrorKind::Registry),
    };
    // Only these messages are shown. One about a signature would quote the session token.
    let detail = error.message().unwrap_or(general.message()).chars().take(1_000);
    Error::new(kind, detail.map(|it| if it.is_control() { ' ' } else { it }).collect::<String>())
}
