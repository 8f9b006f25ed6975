//! The settings of [`VaultKms`].

use std::fmt;

use kafka_contracts_serdes::{Properties, Result, internal::PropertiesExt};
use zeroize::Zeroizing;

use super::{
    ALLOWED, VaultKms,
    server::{Server, header},
    session::{Credentials, Login, Method, Session, TOKEN_FILE},
    transport,
};
use crate::{
    KmsRetry,
    common::{
        address::origins,
        is_plain_segment,
        settings::{append, misconfigured, required, setting, setting_or, variable},
    },
};

const KUBERNETES_ROLE: &str = "vault.kubernetes.role";
const SERVICE_ACCOUNT_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// Builds a [`VaultKms`]. Settings win over variables, and then a login over a token.
#[derive(Default)]
#[must_use]
pub struct VaultKmsBuilder {
    properties: Properties,
    http: Option<reqwest::ClientBuilder>,
    retry: Option<KmsRetry>,
}

impl VaultKmsBuilder {
    /// Takes settings by their property names, and ignores those of other services.
    pub fn properties(mut self, properties: &Properties) -> Self {
        self.properties.extend(properties);
        self
    }

    /// Adds an address that key ids and redirects may name, and so that may be sent the
    /// credentials: `vault.allowed.addresses`. With none, `VAULT_ADDR` is the only one.
    pub fn allow_address(mut self, address: impl AsRef<str>) -> Self {
        append(&mut self.properties, ALLOWED, address.as_ref());
        self
    }

    /// A token, which is used as it is and never renewed: `token.id`.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.properties.set("token.id", token);
        self
    }

    /// An AppRole to log in with: `approle.role.id` and `approle.secret.id`.
    pub fn approle(mut self, role_id: impl Into<String>, secret_id: impl Into<String>) -> Self {
        self.properties.set("approle.role.id", role_id).set("approle.secret.id", secret_id);
        self
    }

    /// Where the AppRole method is mounted, if not at `approle`: `vault.approle.mount`.
    pub fn approle_mount(mut self, mount: impl Into<String>) -> Self {
        self.properties.set("vault.approle.mount", mount);
        self
    }

    /// The role to log in as with the pod's service account: `vault.kubernetes.role`.
    pub fn kubernetes_role(mut self, role: impl Into<String>) -> Self {
        self.properties.set(KUBERNETES_ROLE, role);
        self
    }

    /// The namespace of every request: `namespace`.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.properties.set("namespace", namespace);
        self
    }

    /// A PEM file of CAs to trust besides the system's: `ssl.ca.location`.
    pub fn ca_file(mut self, path: impl Into<String>) -> Self {
        self.properties.set("ssl.ca.location", path);
        self
    }

    /// The PEM files that identify this client: `ssl.certificate.location` and `ssl.key.location`.
    pub fn identity_files(
        mut self,
        certificate: impl Into<String>,
        key: impl Into<String>,
    ) -> Self {
        self.properties.set("ssl.certificate.location", certificate).set("ssl.key.location", key);
        self
    }

    /// Your own TLS and proxy set-up, in place of the `ssl.*` settings. Its redirect policy is
    /// replaced, so that credentials stay within the allowed addresses.
    pub fn http_client(mut self, http: reqwest::ClientBuilder) -> Self {
        self.http = Some(http);
        self
    }

    /// Timeouts and retries, in place of the `kms.*` settings.
    pub fn retry(mut self, retry: KmsRetry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Checks the settings and reads the TLS files. The login waits until a key is first used.
    pub fn build(self) -> Result<VaultKms> {
        let properties = &self.properties;
        let allowed = match setting(properties, ALLOWED) {
            Some(list) => origins(&list, ALLOWED)?,
            None => origins(&variable("VAULT_ADDR").unwrap_or_default(), "VAULT_ADDR")?,
        };
        if allowed.is_empty() {
            return Err(misconfigured(format!(
                "set `{ALLOWED}` or `VAULT_ADDR`: a key id alone cannot say where a Vault token goes"
            )));
        }
        let credentials = credentials(properties)?;
        let namespace = setting_or(properties, "namespace", "VAULT_NAMESPACE");
        let namespace = namespace.map(|name| header(&name, "namespace")).transpose()?;
        let http = transport::client(properties, self.http, &allowed)?;
        let sessions = (allowed.into_iter())
            .map(|origin| Server { origin, http: http.clone(), namespace: namespace.clone() })
            .map(|server| Session::new(server, credentials.clone()))
            .collect();
        let retry = self.retry.map_or_else(|| KmsRetry::from_properties(properties), Ok)?;
        Ok(VaultKms { sessions, retry })
    }
}

impl fmt::Debug for VaultKmsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VaultKmsBuilder")
            .field("properties", &self.properties)
            .finish_non_exhaustive()
    }
}

fn credentials(properties: &Properties) -> Result<Credentials> {
    let is_set = |name| setting(properties, name).is_some();
    let has_approle = is_set("approle.role.id") || is_set("approle.secret.id");
    let login = |kind: &str, method| {
        let name = format!("vault.{kind}.mount");
        let mount = setting(properties, &name).unwrap_or_else(|| kind.to_owned());
        match mount.split('/').all(is_plain_segment) {
            true => Ok(Credentials::Login(Login { mount, method })),
            false => Err(Properties::bad_value(&name, &format!("a path such as `{kind}`"))),
        }
    };
    if let Some(role) = setting(properties, KUBERNETES_ROLE) {
        if has_approle {
            return Err(misconfigured(format!("set `{KUBERNETES_ROLE}` or an AppRole, not both")));
        }
        let token_file =
            setting(properties, TOKEN_FILE).unwrap_or(SERVICE_ACCOUNT_TOKEN.into()).into();
        return login("kubernetes", Method::Kubernetes { role, token_file });
    }
    if has_approle || !is_set("token.id") && variable("VAULT_APPROLE_ROLE_ID").is_some() {
        let value = |name, fallback| {
            required(setting_or(properties, name, fallback), name, "Vault").map(Zeroizing::new)
        };
        let role_id = value("approle.role.id", "VAULT_APPROLE_ROLE_ID")?;
        let secret_id = value("approle.secret.id", "VAULT_APPROLE_SECRET_ID")?;
        return login("approle", Method::AppRole { role_id, secret_id });
    }
    let token = setting_or(properties, "token.id", "VAULT_TOKEN").ok_or_else(|| {
        misconfigured(format!(
            "Vault needs `token.id` (`VAULT_TOKEN`), `approle.role.id` and `approle.secret.id`, or `{KUBERNETES_ROLE}`"
        ))
    })?;
    header(&Zeroizing::new(token), "token.id").map(Credentials::Token)
}
