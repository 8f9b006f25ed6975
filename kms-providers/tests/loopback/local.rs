use base64_simd::STANDARD;
use kafka_contracts_kms_providers::{KmsRetry, LocalKms};
use kafka_contracts_rules_encryption::{Kms, KmsKey, open};
use kafka_contracts_serdes::ErrorKind;

use crate::support::{assert_final, configured, dek, is_rerun, rerun_with, round_trip, suite::Rig};

struct Local;

impl Rig for Local {
    async fn start() -> Self {
        Self
    }

    fn provider(&self, _: KmsRetry) -> impl Kms + std::fmt::Debug {
        LocalKms::new("mysecret")
    }

    fn key(&self) -> KmsKey {
        KmsKey::new("any")
    }
}

suite!(Local);

#[tokio::test]
async fn the_key_is_the_one_that_confluent_derives() {
    let wrapped = round_trip(&LocalKms::new("mysecret"), &Local.key()).await;
    let key = 0x1ae4d97ac1e81594bfd1993c1a75ee36_u128.to_be_bytes();
    assert_eq!(wrapped.len(), 62);
    assert_eq!(open(&key, &wrapped).unwrap().expose(), dek().expose());
}

/// Registries hold these bytes for good, so they must always unwrap. Confluent's Python client
/// unwraps them to the same keys.
#[tokio::test]
async fn keys_that_version_0_1_wrapped_still_unwrap() {
    let vectors = [
        ([0x1a, 16], "f4wTE7k9PQo/SXcoKEDDbe8YpqhHbtBaR0B4Sli8udTgacEm2ByU/g8xh4eL5Q=="),
        (
            [0x1a, 32],
            "9WXQqcLdpFLrFGCYXHuVQ3+3OuJTIRHcrAXDc/Apb9WAgSdJbwu+xk50cCXtexwr5G0nVhrknilrfRIP+z8=",
        ),
        (
            [0x12, 64],
            "Hp/cPZRqYQ0wcDy0c37UviMHgOd/8WyHQSVZPILESFEZtub1NCcsO4y2Vds353xy\
             TpfvnmJ+2wSOayTLgVBbcCUqJdembqPYTArz5ojjzciYI+5RIgMr243DIik7Ug==",
        ),
    ];
    for (header, wrapped) in vectors {
        let dek: Vec<u8> = header.into_iter().chain(0..header[1]).collect();
        let wrapped = STANDARD.decode_to_vec(wrapped).unwrap();
        let unwrapped = LocalKms::new("mysecret").unwrap(&Local.key(), &wrapped).await.unwrap();
        assert_eq!(unwrapped.expose(), dek);
    }
}

#[tokio::test]
async fn the_setting_wins_over_the_variable() {
    if !is_rerun() {
        return rerun_with(&[("LOCAL_SECRET", "variable")]).await;
    }
    let wrapped = round_trip(&LocalKms::new("variable"), &Local.key()).await;
    configured("local-kms", &[]).unwrap(&Local.key(), &wrapped).await.unwrap();
    let other = configured("local-kms", &[("secret", "setting")]);
    let error = other.unwrap(&Local.key(), &wrapped).await.unwrap_err();
    assert_final(&error, ErrorKind::Kms, "the secret is wrong");
}

#[tokio::test]
async fn a_blank_secret_is_of_no_use() {
    for kms in ["", " ", "\t\n"].map(LocalKms::new) {
        let refusals = [
            kms.wrap(&Local.key(), &dek()).await.err(),
            kms.unwrap(&Local.key(), &[0; 62]).await.err(),
        ];
        for error in refusals {
            assert_final(&error.unwrap(), ErrorKind::Config, "blank");
        }
    }
}
