//! From settings to an SDK client.

use aws_config::{
    BehaviorVersion, Region, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, retry::RetryConfig, sts::AssumeRoleProvider,
};
use aws_sdk_kms::{
    Client,
    config::{Builder, Credentials},
};
use kafka_contracts_serdes::{Properties, Result};

use crate::common::settings::{endpoint, required, setting, setting_or, variable};

pub enum Connection {
    Given(Client),
    Configured { identity: Identity, role: Option<Role>, endpoint: Option<String> },
}

pub enum Identity {
    Static(Credentials),
    Profile(String),
    DefaultChain,
}

pub struct Role {
    arn: String,
    session_name: String,
    external_id: Option<String>,
}

impl Connection {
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
        Ok(Self::Configured { identity, role, endpoint: endpoint(properties, "aws.endpoint")? })
    }

    pub async fn client(&self, region: String) -> Client {
        let region = Region::new(region);
        let config = match self {
            Self::Given(client) => client.config().to_builder().region(region),
            Self::Configured { identity, role, endpoint } => {
                configure(identity, role.as_ref(), endpoint.as_deref(), region).await
            }
        };
        Client::from_conf(config.retry_config(RetryConfig::disabled()).build())
    }
}

async fn configure(
    identity: &Identity,
    role: Option<&Role>,
    endpoint: Option<&str>,
    region: Region,
) -> Builder {
    // A region is always given: the SDK's own search for one ends at the instance metadata service.
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .region(region.clone())
        .retry_config(RetryConfig::disabled());
    if let Some(endpoint) = endpoint {
        loader = loader.endpoint_url(endpoint);
    }
    let loader = match identity {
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
    let config = Builder::from(&shared);
    let Some(role) = role else { return config };
    let mut assumed = AssumeRoleProvider::builder(&role.arn).session_name(&role.session_name);
    if let Some(external_id) = &role.external_id {
        assumed = assumed.external_id(external_id);
    }
    config.credentials_provider(assumed.configure(&shared).build().await)
}
