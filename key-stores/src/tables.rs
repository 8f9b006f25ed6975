//! The tables, and their migrations.

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use sqlx::{AnyConnection, AssertSqlSafe, Executor, Row};

use crate::failure::explain;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Postgres,
    Sqlite,
}

/// Each brings the format to its position, counted from 1. A released one never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE kafka_contracts_keks (
        context TEXT NOT NULL, name TEXT NOT NULL, kek TEXT NOT NULL,
        PRIMARY KEY (context, name));
    CREATE TABLE kafka_contracts_deks (
        kek TEXT NOT NULL, subject TEXT NOT NULL, algorithm TEXT NOT NULL, version BIGINT NOT NULL,
        wrapped BYTEA NOT NULL, created_ms BIGINT NOT NULL, deleted BIGINT NOT NULL,
        PRIMARY KEY (kek, subject, algorithm, version));
    CREATE TABLE kafka_contracts_persons (
        kek TEXT NOT NULL, person BYTEA NOT NULL, generation BIGINT NOT NULL, dek_version BIGINT NOT NULL,
        wrapped BYTEA NOT NULL, forgotten_ms BIGINT NOT NULL,
        PRIMARY KEY (kek, person))"];

pub(crate) async fn migrate(connection: &mut AnyConnection, dialect: Dialect) -> Result<()> {
    // A role that may only read gets no further than this.
    if version(connection).await.is_ok_and(|it| it == MIGRATIONS.len()) {
        return Ok(());
    }
    let (begin, bytes) = match dialect {
        Dialect::Postgres => {
            ("BEGIN; SELECT 1 FROM pg_advisory_xact_lock(7737591120348160611)", "BYTEA")
        }
        Dialect::Sqlite => ("BEGIN IMMEDIATE", "BLOB"),
    };
    connection.execute(begin).await.map_err(explain)?;
    let create = "CREATE TABLE IF NOT EXISTS kafka_contracts_format (version BIGINT NOT NULL)";
    connection.execute(create).await.map_err(explain)?;
    let found = version(connection).await.map_err(explain)?;
    if found > MIGRATIONS.len() {
        let message =
            format!("the key store has format {found}, which only a later release can use");
        return Err(Error::new(ErrorKind::Config, message));
    }
    for (migration, number) in MIGRATIONS.iter().zip(1..).skip(found) {
        let sql = format!(
            "{}; INSERT INTO kafka_contracts_format VALUES ({number})",
            migration.replace("BYTEA", bytes)
        );
        connection.execute(AssertSqlSafe(sql)).await.map_err(explain)?;
    }
    connection.execute("COMMIT").await.map(drop).map_err(explain)
}

async fn version(connection: &mut AnyConnection) -> sqlx::Result<usize> {
    let row = connection
        .fetch_one("SELECT COALESCE(MAX(version), 0) FROM kafka_contracts_format")
        .await?;
    Ok(row.try_get::<i64, _>(0)?.try_into().unwrap_or(usize::MAX))
}
