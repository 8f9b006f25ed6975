//! `/dek-registry/v1/keks`.

use std::collections::BTreeMap;

use kafka_contracts_serdes::{
    Algorithm, Dek, DekId, Deleted, Kek, KeyStore, Result, Subject, Version,
    internal::support::runtime::block_on,
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{Call, Reply, call::version, no_such_path, ok, wrong_method};
use crate::embedded::{Code, members};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KekChanges {
    kms_props: Option<BTreeMap<String, String>>,
    doc: Option<String>,
    shared: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewDek {
    subject: Option<Subject>,
    version: Option<i64>,
    algorithm: Option<String>,
    encrypted_key_material: Option<String>,
    deleted: Option<bool>,
}

pub(super) fn route(call: &Call, path: &[&str]) -> Reply {
    let registry = call.registry;
    match (call.method, path) {
        ("GET", []) => {
            let state = registry.read();
            let in_use = |name: &String| {
                let subjects = state.dek_subjects(name, call.deleted()).unwrap_or_default();
                call.param("subjectPrefix").is_none() || subjects.iter().any(|s| call.has_prefix(s))
            };
            call.page(state.kek_names(call.deleted()).into_iter().filter(in_use))
        }
        ("POST", []) => {
            let kek =
                tested(call, body(call, "KEK: it needs a `name`, `kmsType` and `kmsKeyId`")?)?;
            ok(registry.write().create_kek(kek)?)
        }
        ("GET", [name]) => ok(registry.read().kek(name, call.deleted())?),
        ("PUT", [name]) => update_kek(call, name),
        ("DELETE", [name]) => registry.write().delete_kek(name, call.deletion()).map(|()| None),
        ("POST", [name, "undelete"]) => registry.write().undelete_kek(name).map(|()| None),
        ("POST", [name, "test"]) => {
            let kek = registry.read().kek(name, Deleted::Exclude)?;
            block_on(registry.test_sharing(&kek))?;
            ok(kek)
        }
        ("GET", [name, "deks"]) => call.page(registry.read().dek_subjects(name, call.deleted())?),
        ("POST", [name, "deks"]) => create_dek(call, name, None),
        ("POST", [name, "deks", subject]) => create_dek(call, name, Some(subject)),
        (_, [name, "deks", subject, rest @ ..]) => {
            dek(call, &DekId::new(*name, *subject, algorithm(call.param("algorithm"))?), rest)
        }
        (_, [] | [_] | [_, "undelete" | "test" | "deks"]) => Err(wrong_method()),
        _ => Err(no_such_path()),
    }
}

fn dek(call: &Call, id: &DekId, path: &[&str]) -> Reply {
    let registry = call.registry;
    let (version, rest) = match path {
        ["versions", number, rest @ ..] => (Some(version(number)?), rest),
        rest => (None, rest),
    };
    match (call.method, rest) {
        ("GET", []) => answer(&block_on(registry.dek(
            id,
            version.unwrap_or(Version::Number(1)),
            call.deleted(),
        ))?),
        ("GET", ["versions"]) if version.is_none() => {
            let state = registry.read();
            state.kek(&id.kek_name, call.deleted())?;
            call.page(state.dek_versions(id, call.deleted()))
        }
        ("DELETE", []) => registry.write().delete_deks(id, version, call.deletion()).map(|()| None),
        ("POST", ["undelete"]) => registry.write().undelete_deks(id, version).map(|()| None),
        (_, [] | ["undelete"]) => Err(wrong_method()),
        _ => Err(no_such_path()),
    }
}

fn update_kek(call: &Call, name: &str) -> Reply {
    let changes: KekChanges = body(call, "KEK: `kmsProps`, `doc` or `shared` has the wrong type")?;
    let changed = |mut kek: Kek| {
        kek.kms_props = changes.kms_props.clone().unwrap_or(kek.kms_props);
        kek.doc = changes.doc.clone().or(kek.doc);
        kek.shared = changes.shared.unwrap_or(kek.shared);
        kek
    };
    let before = call.registry.read().kek(name, Deleted::Exclude)?;
    tested(call, changed(before))?;
    let mut state = call.registry.write();
    let kek = changed(state.kek(name, Deleted::Exclude)?);
    ok(state.put_kek(kek)?)
}

fn create_dek(call: &Call, kek_name: &str, subject: Option<&str>) -> Reply {
    let sent: NewDek = body(call, "DEK: one of its members has the wrong type")?;
    let subject =
        call.qualify(subject.or(sent.subject.as_ref().map(Subject::as_str)).unwrap_or_default());
    let id = DekId::new(kek_name, subject, algorithm(sent.algorithm.as_deref())?);
    // Go leaves a version that it does not have at 0. Other bad numbers are refused as 0 is.
    let number = sent.version.filter(|number| *number != 0).unwrap_or(1).try_into().unwrap_or(0);
    let wrapped = (sent.encrypted_key_material)
        .map(|text| base64_simd::forgiving_decode_to_vec(text.as_bytes()))
        .transpose()
        .map_err(|_| Code::InvalidKey.error("invalid DEK: `encryptedKeyMaterial` is not base64"))?;
    let (registry, wrapped) = (call.registry, wrapped.as_deref());
    answer(&if call.flag("rewrap") {
        block_on(registry.rewrap_dek(&id, number, wrapped))?
    } else {
        block_on(registry.add_dek(&id, number, wrapped, sent.deleted == Some(true)))?
    })
}

fn tested(call: &Call, kek: Kek) -> Result<Kek> {
    if call.flag("testSharing") {
        block_on(call.registry.test_sharing(&kek))?;
    }
    Ok(kek)
}

fn answer(dek: &Dek) -> Reply {
    let mut answer = members(dek);
    if let Some(key) = &dek.unwrapped {
        let key = base64_simd::STANDARD.encode_to_string(key.expose());
        answer.insert("keyMaterial".into(), key.into());
    }
    ok(answer)
}

fn algorithm(name: Option<&str>) -> Result<Algorithm> {
    let parsed = name.filter(|name| !name.is_empty()).map(str::parse::<Algorithm>).transpose();
    parsed.map(Option::unwrap_or_default).map_err(|cause| Code::InvalidKey.error(cause.message()))
}

/// Serde's own text would quote the value, which may be a key or a credential.
fn body<T: DeserializeOwned>(call: &Call, problem: &str) -> Result<T> {
    serde_json::from_value(call.object()?.into())
        .map_err(|_| Code::InvalidKey.error(format!("invalid {problem}")))
}
