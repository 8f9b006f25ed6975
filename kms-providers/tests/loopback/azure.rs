use std::sync::{
    Arc,
    atomic::{AtomicU8, Ordering},
};

use azure_core::{
    cloud::CustomConfiguration,
    credentials::TokenCredential,
    http::{ClientOptions, Transport},
};
use azure_identity::{ClientSecretCredential, ClientSecretCredentialOptions};
use azure_security_keyvault_keys::{KeyClient, KeyClientOptions};
use base64_simd::URL_SAFE_NO_PAD;
use kafka_contracts_kms_providers::{AzureKms, AzureKmsBuilder, KmsRetry};
use kafka_contracts_rules_encryption::{Kms, KmsKey, open, seal};
use kafka_contracts_serdes::ErrorKind;
use serde_json::json;

use crate::support::{
    assert_final, assert_outage, dek,
    front::{Backend, Front, Reply, Request},
    is_rerun, quick, rerun_with, round_trip,
    suite::{Remote, Rig},
    tls::Authority,
};

const SAVE: &str = "encrypt.azure.key.version.save";
const SECRET: &str = "azure-client-secret";
const TOKEN: &str = "azure-access-token";

struct Azure {
    vault: Front,
    entra: Front,
    authority: Authority,
    current: Arc<AtomicU8>,
}

impl Azure {
    fn options(&self) -> ClientOptions {
        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = self.entra.url.clone();
        let http = self.authority.trusting_client().build().unwrap();
        ClientOptions {
            transport: Some(Transport::new(Arc::new(http))),
            cloud: Some(Arc::new(cloud.into())),
            ..<_>::default()
        }
    }

    fn anonymous(&self) -> AzureKmsBuilder {
        AzureKms::builder()
            .client_options(self.options())
            .allow_address(&self.vault.url)
            .retry(quick())
    }

    fn builder(&self) -> AzureKmsBuilder {
        self.anonymous().client_secret("tenant", "app", SECRET)
    }

    fn credential(&self) -> Arc<dyn TokenCredential> {
        let options = ClientSecretCredentialOptions { client_options: self.options() };
        ClientSecretCredential::new("tenant", "app".into(), SECRET.into(), Some(options)).unwrap()
    }

    fn key_at(&self, version: u8) -> KmsKey {
        KmsKey::new(format!("{}/{version:032x}", self.key().id()))
    }
}

impl Rig for Azure {
    async fn start() -> Self {
        let (authority, current) = (Authority::new(), Arc::new(AtomicU8::new(1)));
        let version = current.clone();
        let fake = move |request: &Request| serve(request, version.load(Ordering::SeqCst));
        let tls = || Some(authority.acceptor(false));
        let vault = Front::start(Backend::Fake(Box::new(fake)), tls()).await;
        let entra = Front::start(Backend::Fake(Box::new(sign_in)), tls()).await;
        Self { vault, entra, authority, current }
    }

    fn provider(&self, retry: KmsRetry) -> impl Kms + std::fmt::Debug {
        self.builder().save_key_version(true).retry(retry).build().unwrap()
    }

    fn key(&self) -> KmsKey {
        KmsKey::new(format!("{}/keys/a", self.vault.url))
    }
}

impl Remote for Azure {
    fn front(&self) -> &Front {
        &self.vault
    }

    async fn other_key(&self) -> KmsKey {
        KmsKey::new(format!("{}/keys/b", self.vault.url))
    }

    async fn rotate(&self) {
        self.current.fetch_add(1, Ordering::SeqCst);
    }

    fn malformed_ids(&self) -> Vec<String> {
        let paths = ["/secrets/a", "/keys", "/keys/a/1/2", "/keys/a?x=1", "/keys/a%2Fb"];
        let plain = self.key().id().replace("https:", "http:");
        paths.map(|path| format!("{}{path}", self.vault.url)).into_iter().chain([plain]).collect()
    }

    fn secrets(&self) -> Vec<String> {
        vec![SECRET.to_owned(), TOKEN.to_owned()]
    }

    fn throttled() -> Reply {
        failure(429, "Throttled")
    }

    fn denied() -> Reply {
        failure(403, "Forbidden")
    }

    fn unwell() -> Reply {
        failure(503, "ServiceUnavailable")
    }
}

suite!(remote Azure);

#[tokio::test]
async fn the_saved_version_follows_a_rotation_and_is_read_without_the_setting() {
    let azure = Azure::start().await;
    let (writer, key) = (azure.builder().build().unwrap(), azure.key().with_property(SAVE, "true"));
    let old = round_trip(&writer, &key).await;
    azure.rotate().await;
    let new = round_trip(&writer, &key).await;
    assert!(old.starts_with(b"azure:v1:00000000000000000000000000000001:"));
    assert!(new.starts_with(b"azure:v1:00000000000000000000000000000002:"));
    let reader = azure.builder().build().unwrap();
    for key in [azure.key(), azure.key_at(2)] {
        assert_eq!(reader.unwrap(&key, &old).await.unwrap().expose(), dek().expose());
    }
}

#[tokio::test]
async fn without_the_setting_the_ciphertext_is_bare_and_still_opens_after_a_rotation() {
    let azure = Azure::start().await;
    let kms = azure.builder().build().unwrap();
    let bare = round_trip(&kms, &azure.key()).await;
    assert!(!bare.starts_with(b"azure:"));
    azure.rotate().await;
    assert_eq!(kms.unwrap(&azure.key(), &bare).await.unwrap().expose(), dek().expose());
    assert_final(
        &kms.unwrap(&azure.key_at(2), &bare).await.unwrap_err(),
        ErrorKind::Kms,
        "BadParameter",
    );
    assert_eq!(kms.unwrap(&azure.key_at(1), &bare).await.unwrap().expose(), dek().expose());
    round_trip(&kms, &azure.key_at(1)).await;
}

/// Registries hold these bytes for good, so they may never change.
#[tokio::test]
async fn the_stored_bytes_are_the_ciphertext_after_an_optional_version() {
    const VERSION: &str = "78deebed173b48e48f55abf87ed4cf71";
    let azure = Azure::start().await;
    let kms = azure.builder().build().unwrap();
    round_trip(&kms, &azure.key()).await;
    let kid = format!("{}/{VERSION}", azure.key().id());
    for (save, stored, path) in [
        ("false", &b"\xfb\xff:\0"[..], "/keys/a/decrypt"),
        (
            "true",
            b"azure:v1:78deebed173b48e48f55abf87ed4cf71:\xfb\xff:\0",
            "/keys/a/78deebed173b48e48f55abf87ed4cf71/decrypt",
        ),
    ] {
        let key = azure.key().with_property(SAVE, save);
        azure.vault.inject(2, Reply::new(200, json!({"kid": kid, "value": "-_86AA"})));
        assert_eq!(kms.wrap(&key, &dek()).await.unwrap(), stored);
        kms.unwrap(&key, stored).await.unwrap();
        let request = azure.vault.take().pop().unwrap();
        assert_eq!(request.path.replace("//", "/"), path);
        assert_eq!(request.json(), json!({"alg": "RSA-OAEP-256", "value": "-_86AA"}));
    }
}

#[tokio::test]
async fn a_damaged_saved_version_makes_no_request() {
    let azure = Azure::start().await;
    for wrapped in ["azure:v1:", "azure:v1:../../../secrets/000000000000001:x"] {
        let error = azure.provider(quick()).unwrap(&azure.key(), wrapped.as_bytes()).await;
        assert_final(&error.unwrap_err(), ErrorKind::Kms, "version is damaged");
    }
    assert_eq!(azure.vault.take().len(), 0);
}

#[tokio::test]
async fn an_address_that_was_not_allowed_gets_no_request() {
    let azure = Azure::start().await;
    let decoy = Front::decoy(Some(azure.authority.acceptor(false))).await;
    let key = KmsKey::new(format!("{}/keys/a", decoy.url));
    let error = azure.provider(quick()).wrap(&key, &dek()).await.unwrap_err();
    assert_final(&error, ErrorKind::Config, "azure.allowed.addresses");
    assert_eq!(decoy.take().len() + azure.entra.take().len(), 0);
}

#[tokio::test]
async fn a_wrong_secret_is_denied_and_an_outage_of_the_sign_in_is_retriable() {
    let azure = Azure::start().await;
    let kms = azure.anonymous().client_secret("tenant", "app", "wrong").build().unwrap();
    assert_final(&kms.wrap(&azure.key(), &dek()).await.unwrap_err(), ErrorKind::Denied, "7000215");
    azure.entra.set_down(true);
    let error = azure.provider(quick()).wrap(&azure.key(), &dek()).await.unwrap_err();
    assert_outage(&error, "signing in");
}

#[tokio::test]
async fn the_users_own_credential_or_client_is_used() {
    let azure = Azure::start().await;
    round_trip(&azure.anonymous().credential(azure.credential()).build().unwrap(), &azure.key())
        .await;

    let options = KeyClientOptions {
        client_options: azure.options(),
        verify_challenge_resource: Some(false),
        ..<_>::default()
    };
    let client = KeyClient::new(&azure.vault.url, azure.credential(), Some(options)).unwrap();
    let kms = AzureKms::builder().client(client).build().unwrap();
    round_trip(&kms, &azure.key()).await;
    let elsewhere = KmsKey::new(format!("{}/keys/a", azure.entra.url));
    assert_final(
        &kms.wrap(&elsewhere, &dek()).await.unwrap_err(),
        ErrorKind::Config,
        "no Azure client",
    );
}

#[tokio::test]
async fn a_secret_in_the_environment_is_not_paired_with_kafkas_client_id() {
    if !is_rerun() {
        let variables = [
            ("AZURE_TENANT_ID", "tenant"),
            ("AZURE_CLIENT_ID", "app"),
            ("AZURE_CLIENT_SECRET", SECRET),
        ];
        return rerun_with(&variables).await;
    }
    let azure = Azure::start().await;
    let kafka = [("client.id", "orders-producer")].into_iter().collect();
    round_trip(&azure.anonymous().properties(&kafka).build().unwrap(), &azure.key()).await;
}

/// The client-credentials grant of Microsoft Entra ID.
fn sign_in(request: &Request) -> Reply {
    let expected = format!("client_id=app&client_secret={SECRET}&grant_type=client_credentials&");
    if request.path != "/tenant/oauth2/v2.0/token" || !request.body.starts_with(&expected) {
        let error =
            json!({"error": "invalid_client", "error_description": "", "error_codes": [7000215]});
        return Reply::new(401, error);
    }
    let token = json!({"token_type": "Bearer", "expires_in": 3600, "ext_expires_in": 3600, "access_token": TOKEN});
    Reply::new(200, token)
}

/// Key Vault's challenge, `encrypt` and `decrypt`. As with RSA, a ciphertext names no key version.
fn serve(request: &Request, current: u8) -> Reply {
    if request.header("authorization") != format!("Bearer {TOKEN}") {
        let challenge = r#"Bearer authorization="/tenant", resource="https://vault.azure.net""#;
        return failure(401, "Unauthorized").with("www-authenticate", challenge);
    }
    let (name, version, operation) = match request.path.split('/').collect::<Vec<_>>()[..] {
        ["", "keys", name, "versions"] => {
            let kid = |it| json!({"kid": format!("https://{}/keys/{name}/{it:032x}", request.header("host"))});
            return Reply::new(
                200,
                json!({"value": (1..=current).rev().map(kid).collect::<Vec<_>>()}),
            );
        }
        ["", "keys", name, operation] | ["", "keys", name, "", operation] => {
            (name, current, operation)
        }
        ["", "keys", name, version, operation] => {
            (name, u8::from_str_radix(version, 16).unwrap(), operation)
        }
        _ => return failure(404, "KeyNotFound"),
    };
    let body = request.json();
    let value = URL_SAFE_NO_PAD.decode_to_vec(body["value"].as_str().unwrap()).unwrap();
    let key = [[name.as_bytes()[0]; 8], [version; 8]].concat();
    let result = match (operation, body["alg"].as_str()) {
        ("encrypt", Some("RSA-OAEP-256")) => seal(&key, &value).ok(),
        ("decrypt", Some("RSA-OAEP-256")) => {
            open(&key, &value).ok().map(|dek| dek.expose().to_vec())
        }
        _ => None,
    };
    let Some(result) = result else { return failure(400, "BadParameter") };
    let kid = format!("https://{}/keys/{name}/{version:032x}", request.header("host"));
    Reply::new(200, json!({"kid": kid, "value": URL_SAFE_NO_PAD.encode_to_string(result)}))
}

fn failure(status: u16, code: &str) -> Reply {
    Reply::new(status, json!({"error": {"code": code, "message": "ECHO"}}))
}
