use kafka_contracts_kms_providers::{PROPERTY_NAMES, from_properties};
use kafka_contracts_rules_encryption::KmsKey;
use kafka_contracts_serdes::{ErrorKind, Properties};

use crate::support::{assert_final, configured, dek, is_rerun, rerun_with};

#[test]
fn there_is_one_provider_for_each_feature() {
    let providers = from_properties(&Properties::new()).unwrap();
    let expected = [
        ("local-kms", true),
        ("aws-kms", cfg!(feature = "aws")),
        ("azure-kms", cfg!(feature = "azure")),
        ("gcp-kms", cfg!(feature = "gcp")),
        ("hcvault", cfg!(feature = "vault")),
    ];
    let expected = expected.iter().filter(|(_, is_built)| *is_built).map(|(name, _)| *name);
    assert!(providers.iter().map(|kms| kms.kms_type()).eq(expected));
}

#[test]
fn a_bad_retry_setting_fails_at_once() {
    for (name, value) in
        [("kms.timeout.ms", "0"), ("kms.max.retries", "-1"), ("kms.deadline.ms", "1s")]
    {
        let error = from_properties(&Properties::from_iter([(name, value)])).err().unwrap();
        assert_final(&error, ErrorKind::Config, name);
    }
}

#[tokio::test]
async fn incomplete_settings_are_named_when_a_key_needs_them() {
    if !is_rerun() {
        return rerun_with(&[]).await;
    }
    #[cfg(feature = "vault")]
    const VAULT: (&str, &str) = ("vault.allowed.addresses", "http://127.0.0.1:1");
    type Settings<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(&str, Settings, &str)] = &[
        ("local-kms", &[("secret", "")], "LOCAL_SECRET"),
        #[cfg(feature = "aws")]
        ("aws-kms", &[("access.key.id", "hidden")], "`secret.access.key`"),
        #[cfg(feature = "azure")]
        ("azure-kms", &[("client.secret", "hidden"), ("client.id", "a")], "`tenant.id`"),
        #[cfg(feature = "gcp")]
        ("gcp-kms", &[("private.key", "hidden"), ("client.email", "a")], "`private.key.id`"),
        #[cfg(feature = "vault")]
        ("hcvault", &[("token.id", "hidden")], "`vault.allowed.addresses`"),
        #[cfg(feature = "vault")]
        ("hcvault", &[VAULT], "`token.id`"),
        #[cfg(feature = "vault")]
        ("hcvault", &[VAULT, ("token.id", "hidden\nline")], "`token.id`"),
        #[cfg(feature = "vault")]
        ("hcvault", &[VAULT, ("approle.secret.id", "hidden")], "`approle.role.id`"),
    ];
    for (kms_type, settings, words) in cases {
        let error =
            configured(kms_type, settings).wrap(&KmsKey::new(""), &dek()).await.unwrap_err();
        assert_final(&error, ErrorKind::Config, words);
        assert!(!error.to_string().contains("hidden"));
    }
}

#[test]
fn the_manual_names_every_setting() {
    let manual = std::fs::read_to_string("../docs/kms.md").unwrap();
    for name in PROPERTY_NAMES {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}
