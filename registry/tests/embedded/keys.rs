//! The DEK registry's API.

use base64_simd::STANDARD;
use kafka_contracts_registry::EmbeddedRegistry;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{Error, ErrorKind, Result, Secret, async_trait};
use serde_json::{Value, json};

use crate::api::{Answer, Api, With};

pub const KEKS: &str = "/dek-registry/v1/keks";

pub fn kek(name: &str) -> Value {
    json!({ "name": name, "kmsType": "local-kms", "kmsKeyId": "key" })
}

pub fn material(text: &str) -> Value {
    json!({ "encryptedKeyMaterial": STANDARD.encode_to_string(text) })
}

/// The API below the KEK `k`.
struct Keys(Api);

impl Keys {
    fn new() -> Self {
        let api = Api::new();
        api.post(KEKS, &kek("k")).unwrap();
        Self(api)
    }

    fn call(&self, method: &str, path: &str) -> Answer {
        self.0.call(method, &format!("{KEKS}/k{path}"), String::new())
    }

    fn create(&self, subject: &str, body: Value) -> Answer {
        self.0.post(&format!("{KEKS}/k/deks/{subject}"), &body)
    }

    fn wrapped(&self, path: &str) -> Result<String, u64> {
        let dek = self.call("GET", path)?;
        let bytes = STANDARD.decode_to_vec(dek["encryptedKeyMaterial"].as_str().unwrap()).unwrap();
        Ok(String::from_utf8(bytes).unwrap())
    }
}

/// Wraps by reversing, and denies the key `locked`.
struct Mirror;

#[async_trait]
impl Kms for Mirror {
    fn kms_type(&self) -> &str {
        "local-kms"
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        match key.id() {
            "locked" => Err(Error::new(ErrorKind::Denied, "locked")),
            _ => Ok(dek.expose().iter().rev().copied().collect()),
        }
    }

    async fn unwrap(&self, _: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        Ok(Vec::from_iter(wrapped.iter().rev().copied()).into())
    }
}

#[test]
fn a_kek_is_created_once_and_its_key_never_changes() {
    let Keys(api) = Keys::new();
    assert_eq!(api.post(KEKS, &kek("k")), Err(40971));
    let changes = json!({ "doc": "d", "kmsProps": { "a": "b" }, "kmsKeyId": "other" });
    api.put(&format!("{KEKS}/k"), &changes).unwrap();
    let stored = api.get(&format!("{KEKS}/k")).unwrap();
    let expected =
        kek("k").with("doc", "d").with("kmsProps", json!({ "a": "b" })).with("shared", false);
    assert_eq!(stored, expected.with("ts", stored["ts"].as_u64().unwrap()));
    assert_eq!(api.get(KEKS), Ok(json!(["k"])));
    assert_eq!(api.get(&format!("{KEKS}/other")), Err(40470));
}

#[test]
fn a_keks_name_type_and_key_id_are_checked() {
    let api = Api::new();
    let of = |kms, id| kek("k").with("kmsType", kms).with("kmsKeyId", id);
    for bad in
        [kek(""), kek("a b"), json!({ "name": "k" }), of("aws-kms", "alias/x"), of("hcvault", "x")]
    {
        assert_eq!(api.post(KEKS, &bad), Err(42271), "{bad}");
    }
    assert_eq!(api.post(KEKS, &of("GCP", "projects/p")).unwrap()["kmsType"], "gcp-kms");
}

#[test]
fn deks_differ_by_subject_algorithm_and_version() {
    let keys = Keys::new();
    keys.create("a%2Fb", material("first")).unwrap();
    keys.create("a%2Fb", material("third").with("version", 3)).unwrap();
    keys.create("a%2Fb", material("siv").with("algorithm", "AES256_SIV")).unwrap();
    keys.0.post(&format!("{KEKS}/k/deks"), &material("old call").with("subject", "c")).unwrap();
    for (path, expected) in [
        ("/deks/a%2Fb", "first"),
        ("/deks/a%2Fb/versions/latest", "third"),
        ("/deks/a%2Fb/versions/-1?algorithm=AES256_SIV", "siv"),
        ("/deks/c/versions/1", "old call"),
    ] {
        assert_eq!(keys.wrapped(path).as_deref(), Ok(expected));
    }
    assert_eq!(keys.call("GET", "/deks"), Ok(json!(["a/b", "c"])));
    assert_eq!(keys.call("GET", "/deks/a%2Fb/versions"), Ok(json!([1, 3])));
    assert_eq!(keys.wrapped("/deks/a%2Fb/versions/2"), Err(40470));
    assert_eq!(keys.wrapped("/deks/c?algorithm=AES128_GCM"), Err(40470));
    assert_eq!(keys.wrapped("/deks/c/versions/0"), Err(42202));
    assert_eq!(keys.call("GET", "/deks/c").unwrap().get("keyMaterial"), None);
}

#[test]
fn a_bad_dek_is_refused() {
    let keys = Keys::new();
    let not_base64 = json!({ "encryptedKeyMaterial": "*" });
    for bad in [json!({}), material(""), not_base64, material("x").with("algorithm", "DES")] {
        assert_eq!(keys.create("s", bad.clone()), Err(42271), "{bad}");
    }
    assert_eq!(keys.create("s", material("x").with("version", -2)), Err(42202));
    assert_eq!(keys.0.post(&format!("{KEKS}/other/deks/s"), &material("x")), Err(40470));
    assert_eq!(keys.call("GET", "/deks"), Ok(json!([])));
}

#[test]
fn of_racing_creators_one_wins() {
    let keys = &Keys::new();
    let answers: Vec<_> = std::thread::scope(|scope| {
        let spawn = |n: u8| scope.spawn(move || keys.create("s", material(&n.to_string())));
        Vec::from_iter((0..8).map(spawn)).into_iter().map(|t| t.join().unwrap()).collect()
    });
    assert_eq!(answers.iter().filter(|answer| **answer == Err(40971)).count(), 7);
    assert!(answers.contains(&keys.call("GET", "/deks/s")));
}

#[test]
fn only_a_rewrap_replaces_a_dek_and_it_keeps_its_age() {
    let keys = Keys::new();
    assert_eq!(keys.create("s?rewrap=true", material("new")), Err(40470));
    let created = keys.create("s", material("old")).unwrap();
    assert_eq!(keys.create("s", material("old")), Err(40971));
    keys.call("DELETE", "/deks/s").unwrap();
    assert_eq!(keys.create("s", material("new")), Err(40971), "its records still need it");
    keys.call("POST", "/deks/s/undelete").unwrap();
    assert_eq!(keys.create("s?rewrap=true", material("new")).unwrap()["ts"], created["ts"]);
    assert_eq!(keys.wrapped("/deks/s").as_deref(), Ok("new"));
}

#[test]
fn keys_are_deleted_and_restored_in_order() {
    let keys = Keys::new();
    keys.create("s", material("x")).unwrap();
    let steps = [
        ("DELETE", "", Err(42272)),
        ("DELETE", "/deks/s?permanent=true", Err(40471)),
        ("DELETE", "/deks/s/versions/1", Ok(())),
        ("GET", "/deks/s", Err(40470)),
        ("GET", "/deks/s?deleted=true", Ok(())),
        ("DELETE", "", Ok(())),
        ("GET", "", Err(40470)),
        ("GET", "?deleted=true", Ok(())),
        ("DELETE", "?permanent=true", Err(42272)),
        ("POST", "/deks/s/undelete", Err(40472)),
        ("POST", "/undelete", Ok(())),
        ("POST", "/deks/s/versions/1/undelete", Ok(())),
        ("GET", "/deks/s", Ok(())),
        ("DELETE", "/deks/s", Ok(())),
        ("DELETE", "/deks/s?permanent=true", Ok(())),
        ("GET", "/deks/s?deleted=true", Err(40470)),
        ("DELETE", "?permanent=true", Err(40471)),
        ("DELETE", "", Ok(())),
        ("DELETE", "?permanent=true", Ok(())),
        ("GET", "?deleted=true", Err(40470)),
    ];
    for (step, (method, path, expected)) in steps.into_iter().enumerate() {
        assert_eq!(keys.call(method, path).map(drop), expected, "step {step}");
    }
}

#[test]
fn under_a_shared_kek_the_registry_makes_the_key_and_hands_it_out() {
    let keys = Keys(Api::of(EmbeddedRegistry::new().with_kms(Mirror)));
    keys.0.post(&format!("{KEKS}?testSharing=true"), &kek("k").with("shared", true)).unwrap();
    for (algorithm, bytes) in [("AES128_GCM", 16), ("AES256_GCM", 32), ("AES256_SIV", 64)] {
        let dek = keys.create("s", json!({ "algorithm": algorithm })).unwrap();
        let [key, mut wrapped] = ["keyMaterial", "encryptedKeyMaterial"]
            .map(|member| STANDARD.decode_to_vec(dek[member].as_str().unwrap()).unwrap());
        wrapped.reverse();
        assert_eq!((key.len(), &key), (2 + bytes, &wrapped));
        assert_eq!(keys.call("GET", &format!("/deks/s?algorithm={algorithm}")), Ok(dek));
    }
    keys.0.put(&format!("{KEKS}/k"), &json!({ "shared": false })).unwrap();
    assert_eq!(keys.call("GET", "/deks/s").unwrap().get("keyMaterial"), None);
}

#[test]
fn a_kms_that_fails_leaves_no_key_behind() {
    let shared = kek("k").with("shared", true).with("kmsKeyId", "locked");
    for (registry, code) in
        [(EmbeddedRegistry::new().with_kms(Mirror), 40370), (EmbeddedRegistry::new(), 50070)]
    {
        let keys = Keys(Api::of(registry));
        assert_eq!(keys.0.post(&format!("{KEKS}?testSharing=true"), &shared), Err(code));
        keys.0.post(KEKS, &shared).unwrap();
        assert_eq!(keys.call("POST", "/test"), Err(code));
        assert_eq!(keys.create("s", json!({})), Err(code));
        assert_eq!(keys.call("GET", "/deks"), Ok(json!([])));
    }
}
