use std::time::Duration;

use base64_simd::STANDARD;
use kafka_contracts_kms_providers::{KmsRetry, VaultKms, VaultKmsBuilder};
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::ErrorKind;
use serde_json::{Value, json};

use crate::{
    service_variable,
    support::{
        assert_final, assert_outage, configured, dek,
        front::{Backend, Front, Reply, Request, http},
        is_rerun, quick, rerun_with, round_trip,
        suite::{Remote, Rig},
        tls::Authority,
    },
};

/// A transit engine of its own, under a path of two segments, and a policy that may use it.
struct Vault {
    front: Front,
    name: String,
    token: String,
}

impl Vault {
    fn builder(&self) -> VaultKmsBuilder {
        VaultKms::builder().allow_address(&self.front.url).retry(quick())
    }

    fn key_at(&self, front: &Front) -> KmsKey {
        KmsKey::new(format!("{}/{}/transit/keys/a", front.url, self.name))
    }

    /// A builder with a new AppRole, which has these settings in Vault.
    async fn approle(&self, mut role: Value) -> VaultKmsBuilder {
        let name = &self.name;
        role["token_policies"] = json!([name]);
        admin(&format!("sys/auth/{name}"), json!({"type": "approle"})).await;
        admin(&format!("auth/{name}/role/app"), role).await;
        admin(&format!("auth/{name}/role/app/role-id"), json!({"role_id": "app"})).await;
        let secret = admin(&format!("auth/{name}/role/app/secret-id"), json!({})).await;
        let builder = self.builder().approle("app", secret["data"]["secret_id"].as_str().unwrap());
        builder.approle_mount(name).token("loses-to-the-approle")
    }

    fn logins(&self) -> usize {
        self.front.take().iter().filter(|request| request.path.ends_with("/login")).count()
    }
}

impl Rig for Vault {
    async fn start() -> Self {
        let name = format!("test-{:x}", rand::random::<u64>());
        admin(&format!("sys/mounts/{name}/transit"), json!({"type": "transit"})).await;
        admin(&format!("{name}/transit/keys/a"), json!({})).await;
        let policy = format!(r#"path "{name}/transit/*" {{ capabilities = ["update"] }}"#);
        admin(&format!("sys/policies/acl/{name}"), json!({"policy": policy})).await;
        let token = admin("auth/token/create", json!({"policies": [name], "ttl": "1h"})).await;
        let token = token["auth"]["client_token"].as_str().unwrap().to_owned();
        Self { front: Front::start(real_vault(), None).await, name, token }
    }

    fn provider(&self, retry: KmsRetry) -> impl Kms + std::fmt::Debug {
        self.builder().token(&self.token).retry(retry).build().unwrap()
    }

    fn key(&self) -> KmsKey {
        self.key_at(&self.front)
    }
}

impl Remote for Vault {
    fn front(&self) -> &Front {
        &self.front
    }

    async fn other_key(&self) -> KmsKey {
        admin(&format!("{}/transit/keys/ab", self.name), json!({})).await;
        KmsKey::new(format!("{}b", self.key().id()))
    }

    async fn rotate(&self) {
        admin(&format!("{}/transit/keys/a/rotate", self.name), json!({})).await;
    }

    fn malformed_ids(&self) -> Vec<String> {
        let paths =
            ["/keys/a", "/transit/a", "/transit/keys/a?x", "/t/../sys/keys/a", "/t%2F/keys/a"];
        let with_user = self.key().id().replace("://", "://user:password@");
        paths
            .map(|path| format!("{}{path}", self.front.url))
            .into_iter()
            .chain([with_user])
            .collect()
    }

    fn secrets(&self) -> Vec<String> {
        vec![self.token.clone()]
    }

    fn throttled() -> Reply {
        Reply::new(429, json!({"errors": ["rate limit quota exceeded: ECHO"]}))
    }

    fn denied() -> Reply {
        Reply::new(403, json!({"errors": ["permission denied: ECHO"]}))
    }

    fn unwell() -> Reply {
        Reply::new(503, json!({"errors": ["Vault is sealed"]}))
    }
}

suite!(remote Vault);

#[tokio::test]
async fn the_stored_bytes_are_vaults_own_text() {
    let vault = Vault::start().await;
    vault.rotate().await;
    let text = String::from_utf8(round_trip(&vault.provider(quick()), &vault.key()).await).unwrap();
    assert!(text.starts_with("vault:v2:"));
    let reply =
        admin(&format!("{}/transit/decrypt/a", vault.name), json!({"ciphertext": text})).await;
    assert_eq!(reply["data"]["plaintext"], STANDARD.encode_to_string(dek().expose()));
}

#[tokio::test]
async fn vaults_variables_are_enough() {
    if !is_rerun() {
        let vault = Vault::start().await;
        let key = vault.key();
        let variables = [
            ("VAULT_ADDR", &*vault.front.url),
            ("VAULT_TOKEN", &vault.token),
            ("VAULT_NAMESPACE", "team/a"),
            ("KEY", key.id()),
        ];
        rerun_with(&variables).await;
        return assert_eq!(vault.front.take()[0].header("x-vault-namespace"), "team/a");
    }
    round_trip(&*configured("hcvault", &[]), &KmsKey::new(service_variable("KEY"))).await;
}

#[tokio::test]
async fn a_bad_token_a_bad_approle_and_a_forbidden_key_are_denied() {
    let vault = Vault::start().await;
    let forbidden = KmsKey::new(format!("{}/transit/keys/a", vault.front.url));
    for (builder, key) in [
        (vault.builder().token("wrong"), vault.key()),
        (vault.approle(json!({})).await.approle("app", "wrong"), vault.key()),
        (vault.builder().token(&vault.token), forbidden),
    ] {
        let error = builder.build().unwrap().wrap(&key, &dek()).await.unwrap_err();
        assert_final(&error, ErrorKind::Denied, "denied");
    }
}

#[tokio::test]
async fn neither_a_key_id_nor_a_redirect_takes_the_token_elsewhere() {
    let (vault, decoy) = (Vault::start().await, Front::decoy(None).await);
    let kms = vault.provider(quick());
    let error = kms.wrap(&vault.key_at(&decoy), &dek()).await.unwrap_err();
    assert_final(&error, ErrorKind::Config, "vault.allowed.addresses");

    let own_client = vault.builder().token(&vault.token).http_client(reqwest::Client::builder());
    for kms in [&kms as &dyn Kms, &own_client.build().unwrap()] {
        vault.front.inject(1, Reply::new(307, "").with("location", &decoy.url));
        assert_final(
            &kms.wrap(&vault.key(), &dek()).await.unwrap_err(),
            ErrorKind::Kms,
            "redirect",
        );
    }
    assert_eq!(decoy.take().len(), 0);
}

#[tokio::test]
async fn a_standby_may_redirect_to_an_allowed_address() {
    let (vault, active) = (Vault::start().await, Front::start(real_vault(), None).await);
    let kms = vault.builder().allow_address(&active.url).token(&vault.token).build().unwrap();
    let location = format!("{}/v1/{}/transit/encrypt/a", active.url, vault.name);
    vault.front.inject(1, Reply::new(307, "").with("location", &location));
    round_trip(&kms, &vault.key()).await;
    assert_eq!(active.take().len(), 1);
}

#[tokio::test]
async fn an_idle_approle_token_is_renewed_until_the_provider_is_dropped() {
    let vault = Vault::start().await;
    let kms = vault
        .approle(json!({"token_period": "4s", "secret_id_num_uses": 1}))
        .await
        .build()
        .unwrap();
    round_trip(&kms, &vault.key()).await;
    tokio::time::sleep(Duration::from_secs(7)).await;
    round_trip(&kms, &vault.key()).await;
    drop(kms);
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert_eq!(vault.logins(), 1);
    tokio::time::sleep(Duration::from_millis(2500)).await;
    assert_eq!(vault.front.take().len(), 0);
}

#[tokio::test]
async fn an_approle_logs_in_again_past_its_tokens_maximum_age() {
    let vault = Vault::start().await;
    let kms =
        vault.approle(json!({"token_ttl": "3s", "token_max_ttl": "3s"})).await.build().unwrap();
    kms.wrap(&vault.key(), &dek()).await.unwrap();
    tokio::time::sleep(Duration::from_millis(3500)).await;
    kms.wrap(&vault.key(), &dek()).await.unwrap();
    assert_eq!(vault.logins(), 2);
}

#[tokio::test]
async fn concurrent_calls_share_a_login_and_a_revoked_token_is_replaced() {
    let vault = Vault::start().await;
    let (kms, key) = (vault.approle(json!({})).await.build().unwrap(), vault.key());
    for _ in 0..2 {
        tokio::join!(round_trip(&kms, &key), round_trip(&kms, &key), round_trip(&kms, &key));
        assert_eq!(vault.logins(), 1);
        admin(&format!("sys/leases/revoke-prefix/auth/{}", vault.name), json!({"sync": true}))
            .await;
    }
}

/// Only Vault Enterprise has namespaces, so this checks the header.
#[tokio::test]
async fn the_namespace_goes_with_every_request() {
    let vault = Vault::start().await;
    let builder = vault.approle(json!({})).await;
    round_trip(&builder.namespace("team/a").build().unwrap(), &vault.key()).await;
    let requests = vault.front.take();
    let namespaces: Vec<_> = requests.iter().map(|it| it.header("x-vault-namespace")).collect();
    assert_eq!(namespaces, ["team/a"; 3]);
}

#[tokio::test]
async fn tls_needs_the_private_ca_and_mutual_tls_the_client_certificate() {
    let (vault, authority) = (Vault::start().await, Authority::new());
    let front = Front::start(real_vault(), Some(authority.acceptor(true))).await;
    let builder =
        || VaultKms::builder().allow_address(&front.url).token(&vault.token).retry(quick());
    let trusting = || builder().ca_file(authority.path("ca.pem"));
    let key = vault.key_at(&front);

    let error = builder().build().unwrap().wrap(&key, &dek()).await.unwrap_err();
    assert_outage(&error, "certificate");
    assert_outage(&trusting().build().unwrap().wrap(&key, &dek()).await.unwrap_err(), "connection");
    assert_eq!(front.take().len(), 0);

    let kms = trusting().identity_files(authority.path("client.pem"), authority.path("client.key"));
    round_trip(&kms.build().unwrap(), &KmsKey::new(key.id().replace("https://", ""))).await;
    for file in ["client.key", "absent"] {
        let error = builder().ca_file(authority.path(file)).build().unwrap_err();
        assert_final(&error, ErrorKind::Config, "ssl.ca.location");
    }
}

fn real_vault() -> Backend {
    Backend::Real(service_variable("VAULT_ADDR"))
}

#[tokio::test]
async fn a_pod_logs_in_with_the_token_that_its_file_has_at_the_time() {
    let vault = Vault::start().await;
    let name = &vault.name;
    let jwt = |signature: &str| {
        let claims = json!({"iss": "kubernetes/serviceaccount", "sub": "system:serviceaccount:shop:orders",
            "kubernetes.io": {"namespace": "shop", "serviceaccount": {"name": "orders", "uid": "1"}}});
        let parts = [json!({"alg": "RS256"}).to_string(), claims.to_string(), signature.to_owned()];
        parts.map(|it| base64_simd::URL_SAFE_NO_PAD.encode_to_string(it)).join(".")
    };
    let valid = jwt("valid");
    let review = move |request: &Request| {
        let user = json!({"username": "system:serviceaccount:shop:orders", "uid": "1"});
        let status =
            json!({"authenticated": request.json()["spec"]["token"] == valid, "user": user});
        Reply::new(
            201,
            json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "status": status}),
        )
    };
    let cluster = Front::start(Backend::Fake(Box::new(review)), None).await;
    admin(&format!("sys/auth/{name}"), json!({"type": "kubernetes"})).await;
    admin(
        &format!("auth/{name}/config"),
        json!({"kubernetes_host": cluster.url, "disable_local_ca_jwt": true}),
    )
    .await;
    let role = json!({"bound_service_account_names": "orders", "bound_service_account_namespaces": "shop", "token_policies": [name]});
    admin(&format!("auth/{name}/role/app"), role).await;

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("token");
    let settings = [
        ("vault.kubernetes.mount", &**name),
        ("vault.kubernetes.token.file", file.to_str().unwrap()),
    ];
    let kms = vault
        .builder()
        .kubernetes_role("app")
        .properties(&settings.into_iter().collect())
        .build()
        .unwrap();
    assert_eq!(kms.wrap(&vault.key(), &dek()).await.unwrap_err().kind(), ErrorKind::Config);
    std::fs::write(&file, jwt("expired")).unwrap();
    let refused = kms.wrap(&vault.key(), &dek()).await.unwrap_err();
    assert!(
        refused.kind() == ErrorKind::Denied && !refused.to_string().contains(&jwt("expired")),
        "{refused}"
    );
    std::fs::write(&file, jwt("valid") + "\n").unwrap();
    round_trip(&kms, &vault.key()).await;
    assert_eq!(vault.logins(), 2);
}

async fn admin(path: &str, body: Value) -> Value {
    let request = http().post(format!("{}/v1/{path}", service_variable("VAULT_ADDR")));
    let request = request.header("x-vault-token", service_variable("VAULT_TOKEN")).json(&body);
    let reply = request.send().await.unwrap();
    let (status, text) = (reply.status(), reply.text().await.unwrap());
    assert!(status.is_success(), "{path}: {text}");
    serde_json::from_str(&text).unwrap_or_default()
}
