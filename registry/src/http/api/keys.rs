//! The DEK registry.

use async_trait::async_trait;
use kafka_contracts_serdes::{
    Algorithm, Dek, DekId, Deleted, Error, ErrorKind, Kek, KeyStore, Result, Subject, Version,
    internal::ErrorExt,
};
use serde::Serialize;

use super::found;
use crate::http::{HttpRegistry, call::Call};

#[async_trait]
impl KeyStore for HttpRegistry {
    async fn kek(&self, name: &str, context: Option<&str>, deleted: Deleted) -> Result<Kek> {
        let call = Call::get("kek", &keks(&[name]))?.deleted(deleted);
        self.transport.send(call.query_if_some("context", context)).await
    }

    async fn create_kek(&self, kek: &Kek, context: Option<&str>) -> Result<Kek> {
        let call = Call::post("create_kek", &keks(&[]), kek)?.query_if_some("context", context);
        let created = self.transport.send(call.withholding(kek.kms_props.values().cloned())).await;
        created.map_err(|error: Error| match error.code() {
            Some(404 | 405) => error
                .context("this registry has no key API, so set `key.store.url` to a key store")
                .with_kind(ErrorKind::Config),
            _ => error,
        })
    }

    async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek> {
        let number = version.to_string();
        let path = keks(&[&id.kek_name, "deks", id.subject.as_str(), "versions", &number]);
        let call = Call::get("dek", &path)?.query("algorithm", id.algorithm.as_str());
        self.transport.send(call.deleted(deleted)).await
    }

    async fn create_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let body = DekRequest::new(id, version, wrapped);
        let path = keks(&[&id.kek_name, "deks", id.subject.as_str()]);
        match self.transport.send(body.post("create_dek", &path)?).await {
            // Older registries take the subject from the body alone.
            Err(error) if error.code() == Some(405) => {
                self.transport.send(body.post("create_dek", &keks(&[&id.kek_name, "deks"]))?).await
            }
            created => created,
        }
    }

    async fn rewrap_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let path = keks(&[&id.kek_name, "deks", id.subject.as_str()]);
        let call = DekRequest::new(id, version, wrapped).post("rewrap_dek", &path)?;
        self.transport.send(call.flag("rewrap", true)).await
    }

    async fn kek_names(&self) -> Result<Vec<String>> {
        self.sorted(Call::get("kek_names", &keks(&[]))?).await
    }

    async fn dek_subjects(&self, kek_name: &str) -> Result<Vec<Subject>> {
        self.sorted(Call::get("dek_subjects", &keks(&[kek_name, "deks"]))?).await
    }

    async fn dek_versions(&self, id: &DekId) -> Result<Vec<u32>> {
        let path = keks(&[&id.kek_name, "deks", id.subject.as_str(), "versions"]);
        let call = Call::get("dek_versions", &path)?.query("algorithm", id.algorithm.as_str());
        found(self.sorted(call).await).map(Option::unwrap_or_default)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DekRequest<'a> {
    subject: &'a Subject,
    version: u32,
    algorithm: Algorithm,
    #[serde(skip_serializing_if = "Option::is_none")]
    encrypted_key_material: Option<String>,
}

impl<'a> DekRequest<'a> {
    fn new(id: &'a DekId, version: u32, wrapped: Option<&[u8]>) -> Self {
        let encrypted_key_material = wrapped.map(|key| base64_simd::STANDARD.encode_to_string(key));
        Self { subject: &id.subject, version, algorithm: id.algorithm, encrypted_key_material }
    }

    fn post(&self, operation: &'static str, path: &[&str]) -> Result<Call> {
        Ok(Call::post(operation, path, self)?.withholding(self.encrypted_key_material.clone()))
    }
}

fn keks<'a>(rest: &[&'a str]) -> Vec<&'a str> {
    [&["dek-registry", "v1", "keks"], rest].concat()
}
