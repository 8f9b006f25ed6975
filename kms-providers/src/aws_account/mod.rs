//! Whose AWS account is used, and how it is reached. The KMS provider and Glue share this.

pub(crate) mod fault;
mod unlogged;

use aws_config::{
    BehaviorVersion, Region, SdkConfig, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, retry::RetryConfig, sts::AssumeRoleProvider,
};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
pub use fault::explain;
use kafka_contracts_serdes::{Properties, Result};

pub use self::unlogged::unlogged;
use crate::common::settings::{endpoint, required, setting, setting_or, variable};

pub struct Account {
    identity: Identity,
    role: Option<Role>,
    endpoint: Option<String>,
}

enum Identity {
    Static(Credentials),
    Profile(String),
    DefaultChain,
}

struct Role {
    arn: String,
    session_name: String,
    external_id: Option<String>,
}

impl Account {
    pub fn from_properties(properties: &Properties) -> Result<Self> {
        let key = (setting(properties, "access.key.id"), setting(properties, "secret.access.key"));
        let identity = match key {
            (None, None) => {
                setting(properties, "profile").map_or(Identity::DefaultChain, Identity::Profile)
            }
            (id, secret) => Identity::Static(Credentials::new(
                required(id, "access.key.id", "AWS")?,
                required(secret, "secret.access.key", "AWS")?,
                None,
                None,
                "kafka-contracts",
            )),
        };
        // With a web identity token, the variable names the role that the default chain assumes.
        let is_web_identity = variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some();
        let role = setting(properties, "role.arn")
            .or_else(|| variable("AWS_ROLE_ARN").filter(|_| !is_web_identity))
            .map(|arn| Role {
                arn,
                session_name: setting_or(properties, "role.session.name", "AWS_ROLE_SESSION_NAME")
                    .unwrap_or_else(|| "confluent-encrypt".to_owned()),
                external_id: setting_or(properties, "role.external.id", "AWS_ROLE_EXTERNAL_ID"),
            });
        Ok(Self { identity, role, endpoint: endpoint(properties, "aws.endpoint")? })
    }

    /// The SDK's settings, with its own retries off.
    pub async fn config(&self, region: String) -> SdkConfig {
        let region = Region::new(region);
        // A region is always given: the SDK's own search for one ends at the instance metadata service.
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .region(region.clone())
            .retry_config(RetryConfig::disabled());
        if let Some(endpoint) = &self.endpoint {
            loader = loader.endpoint_url(endpoint);
        }
        let loader = match &self.identity {
            Identity::Static(credentials) => loader.credentials_provider(credentials.clone()),
            // Not through the default chain, where variables would win over the profile.
            Identity::Profile(name) => loader.profile_name(name).credentials_provider(
                ProfileFileCredentialsProvider::builder()
                    .configure(&ProviderConfig::without_region().with_region(Some(region)))
                    .profile_name(name)
                    .build(),
            ),
            Identity::DefaultChain => loader,
        };
        let shared = loader.load().await;
        let Some(role) = &self.role else { return shared };
        let mut assumed = AssumeRoleProvider::builder(&role.arn).session_name(&role.session_name);
        if let Some(external_id) = &role.external_id {
            assumed = assumed.external_id(external_id);
        }
        let assumed = SharedCredentialsProvider::new(assumed.configure(&shared).build().await);
        shared.into_builder().credentials_provider(assumed).build()
    }
}

/// The region of the settings, of a client that the user gave, or of the environment.
pub fn region(properties: &Properties, of_client: Option<&Region>) -> Option<String> {
    setting(properties, "aws.region")
        .or_else(|| of_client.map(Region::to_string))
        .or_else(|| variable("AWS_REGION"))
        .or_else(|| variable("AWS_DEFAULT_REGION"))
}

/// A region becomes part of a host name.
pub fn is_region(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
