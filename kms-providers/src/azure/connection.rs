//! From settings to the SDK client of a vault that may see our token.

use std::sync::Arc;

use azure_core::{
    credentials::TokenCredential,
    http::{ClientOptions, RetryOptions},
};
use azure_identity::{
    ClientSecretCredential, ClientSecretCredentialOptions, DeveloperToolsCredential,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
    WorkloadIdentityCredential,
};
use azure_security_keyvault_keys::{KeyClient, KeyClientOptions};
use kafka_contracts_serdes::{Properties, Result};

use crate::common::{
    address::origins,
    settings::{misconfigured, required, setting, setting_or, variable},
};

pub const ALLOWED: &str = "azure.allowed.addresses";

const DOMAINS: &[&str] = &[
    ".vault.azure.net",
    ".vault.azure.cn",
    ".vault.usgovcloudapi.net",
    ".managedhsm.azure.net",
    ".managedhsm.azure.cn",
    ".managedhsm.usgovcloudapi.net",
];

pub enum Connection {
    Given(Vec<Arc<KeyClient>>),
    Configured {
        credential: Arc<dyn TokenCredential>,
        options: Box<ClientOptions>,
        allowed: Vec<String>,
    },
}

impl Connection {
    pub fn from_properties(
        properties: &Properties,
        credential: Option<Arc<dyn TokenCredential>>,
        mut options: ClientOptions,
    ) -> Result<Self> {
        options.retry = RetryOptions::none();
        let allowed = origins(properties.get(ALLOWED).unwrap_or_default(), ALLOWED)?;
        let credential = match credential {
            Some(credential) => credential,
            None => identity(properties, options.clone())?,
        };
        Ok(Self::Configured { credential, options: Box::new(options), allowed })
    }

    pub fn client(&self, vault: &str) -> Result<Arc<KeyClient>> {
        match self {
            Self::Given(clients) => (clients.iter())
                .find(|client| client.endpoint().origin().ascii_serialization() == vault)
                .cloned()
                .ok_or_else(|| misconfigured(format!("no Azure client was given for {vault}"))),
            Self::Configured { credential, options, allowed } => {
                let is_azure = is_key_vault(vault);
                if !is_azure && !allowed.iter().any(|address| address == vault) {
                    return Err(misconfigured(format!(
                        "the key id names {vault}, which is neither a Key Vault nor in `{ALLOWED}`"
                    )));
                }
                let options = KeyClientOptions {
                    client_options: ClientOptions::clone(options),
                    // A gateway's host differs from the resource that the vault behind it names.
                    verify_challenge_resource: Some(is_azure),
                    ..<_>::default()
                };
                let client = KeyClient::new(vault, Arc::clone(credential), Some(options));
                client.map(Arc::new).map_err(|_| misconfigured(format!("{vault} is not a vault")))
            }
        }
    }
}

fn is_key_vault(origin: &str) -> bool {
    DOMAINS.iter().any(|domain| origin.ends_with(domain))
}

fn identity(
    properties: &Properties,
    client_options: ClientOptions,
) -> Result<Arc<dyn TokenCredential>> {
    // `client.id` alone says nothing: it is Kafka's setting too.
    let is_set =
        ["tenant.id", "client.secret"].iter().any(|name| setting(properties, name).is_some());
    let user_assigned = setting(properties, "azure.managed.identity.client.id");
    let none = Properties::new();
    let properties = if is_set { properties } else { &none };
    let credential: azure_core::Result<Arc<dyn TokenCredential>> = if let Some(id) = user_assigned {
        managed_identity(Some(id), client_options)
    } else if is_set || variable("AZURE_CLIENT_SECRET").is_some() {
        let value =
            |name, fallback| required(setting_or(properties, name, fallback), name, "Azure");
        ClientSecretCredential::new(
            &value("tenant.id", "AZURE_TENANT_ID")?,
            value("client.id", "AZURE_CLIENT_ID")?,
            value("client.secret", "AZURE_CLIENT_SECRET")?.into(),
            Some(ClientSecretCredentialOptions { client_options }),
        )
        .map(|credential| credential as _)
    } else if variable("AZURE_FEDERATED_TOKEN_FILE").is_some() {
        let mut options = azure_identity::WorkloadIdentityCredentialOptions::default();
        options.credential_options.client_options = client_options;
        WorkloadIdentityCredential::new(Some(options)).map(|credential| credential as _)
    } else if variable("AZURE_TOKEN_CREDENTIALS").is_some_and(|which| which == "dev") {
        DeveloperToolsCredential::new(None).map(|credential| credential as _)
    } else {
        managed_identity(variable("AZURE_CLIENT_ID"), client_options)
    };
    credential.map_err(|_| {
        misconfigured(
            "the Azure credentials are unusable: check `tenant.id` and the AZURE_* variables",
        )
    })
}

fn managed_identity(
    client_id: Option<String>,
    client_options: ClientOptions,
) -> azure_core::Result<Arc<dyn TokenCredential>> {
    let user_assigned_id = client_id.map(UserAssignedId::ClientId);
    let options = ManagedIdentityCredentialOptions { user_assigned_id, client_options };
    ManagedIdentityCredential::new(Some(options)).map(|credential| credential as _)
}

#[cfg(test)]
mod tests {
    use super::{super::key::KeyId, *};

    #[test]
    fn only_hosts_under_key_vault_domains_are_trusted() {
        let trusted = |id: &str| KeyId::parse(id).is_ok_and(|id| is_key_vault(&id.vault));
        assert!(trusted("https://a.vault.azure.net/keys/k"));
        assert!(trusted("https://A.Vault.Azure.NET:443/keys/k/1"));
        assert!(trusted("https://a.managedhsm.azure.net/keys/k"));
        for id in [
            "http://a.vault.azure.net/keys/k",
            "https://a.vault.azure.net:8443/keys/k",
            "https://a.vault.azure.net.example.com/keys/k",
            "https://avault.azure.net/keys/k",
            "https://a.vault.azure.net@example.com/keys/k",
            "https://example.com/a.vault.azure.net/keys/k",
            "https://example.com\\.vault.azure.net/keys/k",
            "https://example.com#.vault.azure.net/keys/k",
        ] {
            assert!(!trusted(id), "{id}");
        }
    }
}
