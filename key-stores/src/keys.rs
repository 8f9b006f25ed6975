//! KEKs and DEKs.

use async_trait::async_trait;
use kafka_contracts_serdes::internal::support::now_ms;
use kafka_contracts_serdes::{
    Dek, DekId, Deleted, Error, ErrorKind, Kek, KeyStore, Result, Subject, Version,
};
use sqlx::{Any, Decode, Row, Type, any::AnyRow};

use crate::{
    SqlKeyStore,
    database::{Statement, statement},
    failure::explain,
};

const COLUMNS: &str = "version, wrapped, created_ms, deleted";
const ONE_KEY: &str = "kek = $1 AND subject = $2 AND algorithm = $3";

#[async_trait]
impl KeyStore for SqlKeyStore {
    async fn kek(&self, name: &str, context: Option<&str>, _: Deleted) -> Result<Kek> {
        let query =
            statement("SELECT kek FROM kafka_contracts_keks WHERE context = $1 AND name = $2");
        let rows = self.run(query.bind(context.unwrap_or_default()).bind(name)).await?;
        let text: String = column(rows.first().ok_or_else(missing)?, 0)?;
        serde_json::from_str(&text).map_err(|_| damaged())
    }

    async fn create_kek(&self, kek: &Kek, context: Option<&str>) -> Result<Kek> {
        let mut kek = kek.clone();
        kek.created_at_ms.get_or_insert_with(now_ms);
        let insert = statement(
            "INSERT INTO kafka_contracts_keks VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING name",
        );
        let text = serde_json::to_string(&kek).map_err(|_| damaged())?;
        let rows =
            self.run(insert.bind(context.unwrap_or_default()).bind(&kek.name).bind(text)).await?;
        if rows.is_empty() { Err(exists()) } else { Ok(kek) }
    }

    async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek> {
        let (lowest, highest) =
            if let Version::Number(it) = version { (it, it) } else { (0, u32::MAX) };
        let query = of_key(
            id,
            format!(
                "SELECT {COLUMNS} FROM kafka_contracts_deks WHERE {ONE_KEY} AND version BETWEEN $4 AND $5 AND deleted <= $6 ORDER BY version DESC LIMIT 1"
            ),
        );
        let query = query
            .bind(i64::from(lowest))
            .bind(i64::from(highest))
            .bind(i64::from(deleted == Deleted::Include));
        dek(id, self.run(query).await?.first().ok_or_else(missing)?)
    }

    async fn create_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        self.import_dek(&Dek::new(id.clone(), version, wrapped.ok_or_else(not_shared)?.to_vec()))
            .await
    }

    async fn import_dek(&self, key: &Dek) -> Result<Dek> {
        let insert = of_key(
            &key.id,
            format!(
                "INSERT INTO kafka_contracts_deks VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING {COLUMNS}"
            ),
        );
        let insert = (insert
            .bind(i64::from(key.version))
            .bind(key.wrapped.as_deref().ok_or_else(not_shared)?))
        .bind(key.created_at_ms.unwrap_or_else(now_ms))
        .bind(i64::from(key.deleted));
        dek(&key.id, self.run(insert).await?.first().ok_or_else(exists)?)
    }

    async fn rewrap_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let update = of_key(
            id,
            format!(
                "UPDATE kafka_contracts_deks SET wrapped = $5 WHERE {ONE_KEY} AND version = $4 RETURNING {COLUMNS}"
            ),
        );
        let update = update.bind(i64::from(version)).bind(wrapped.ok_or_else(not_shared)?);
        dek(id, self.run(update).await?.first().ok_or_else(missing)?)
    }

    async fn kek_names(&self) -> Result<Vec<String>> {
        let rows =
            self.run(statement("SELECT name FROM kafka_contracts_keks WHERE context = ''")).await?;
        rows.iter().map(|row| column(row, 0)).collect()
    }

    async fn dek_subjects(&self, kek_name: &str) -> Result<Vec<Subject>> {
        let query = statement(
            "SELECT DISTINCT subject FROM kafka_contracts_deks WHERE kek = $1 AND deleted = 0",
        );
        self.run(query.bind(kek_name))
            .await?
            .iter()
            .map(|row| column::<String>(row, 0).map(Subject::from))
            .collect()
    }

    async fn dek_versions(&self, id: &DekId) -> Result<Vec<u32>> {
        let query = of_key(
            id,
            format!("SELECT version FROM kafka_contracts_deks WHERE {ONE_KEY} AND deleted = 0"),
        );
        self.run(query).await?.iter().map(|row| number(row, 0)).collect()
    }
}

fn of_key(id: &DekId, sql: String) -> Statement<'_> {
    statement(sql).bind(&id.kek_name).bind(id.subject.as_str()).bind(id.algorithm.as_str())
}

fn dek(id: &DekId, row: &AnyRow) -> Result<Dek> {
    let mut dek = Dek::new(id.clone(), number(row, 0)?, column(row, 1)?);
    (dek.created_at_ms, dek.deleted) = (Some(column(row, 2)?), number(row, 3)? != 0);
    Ok(dek)
}

pub(crate) fn column<T: for<'r> Decode<'r, Any> + Type<Any>>(row: &AnyRow, at: usize) -> Result<T> {
    row.try_get(at).map_err(explain)
}

pub(crate) fn number(row: &AnyRow, at: usize) -> Result<u32> {
    column::<i64>(row, at)?.try_into().map_err(|_| damaged())
}

pub(crate) fn damaged() -> Error {
    Error::new(ErrorKind::Config, "an entry in the key store is damaged")
}

fn missing() -> Error {
    Error::new(ErrorKind::NotFound, "the key store does not have it")
}

fn exists() -> Error {
    Error::new(ErrorKind::Conflict, "the key store has it already")
}

fn not_shared() -> Error {
    Error::new(ErrorKind::Unsupported, "a key store cannot call the KMS, so it has no shared KEKs")
}
