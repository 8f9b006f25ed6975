//! What a database's failures mean to a caller.

use kafka_contracts_serdes::{Error, ErrorKind};

pub(crate) fn explain(error: sqlx::Error) -> Error {
    let failure = |kind, why: &dyn std::fmt::Display| {
        Error::new(kind, format!("the key store failed: {why}"))
    };
    match &error {
        sqlx::Error::Database(cause) => match cause.code().as_deref().unwrap_or_default() {
            // PostgreSQL's codes have five characters, and SQLite's are small numbers.
            "28000" | "28P01" | "42501" | "8" => failure(ErrorKind::Denied, &cause.message()),
            // The database is missing or damaged, which no waiting mends.
            "3D000" | "XX001" | "XX002" | "1" | "11" | "14" | "26" | "779" => {
                failure(ErrorKind::Config, &cause.message())
            }
            _ => failure(ErrorKind::Registry, &cause.message()).retriable(),
        },
        sqlx::Error::Configuration(_) => {
            failure(ErrorKind::Config, &"its URL has an option that is not valid")
        }
        sqlx::Error::ColumnDecode { .. } => failure(ErrorKind::Config, &"a row is damaged"),
        sqlx::Error::Tls(_) => failure(ErrorKind::Config, &error),
        sqlx::Error::PoolTimedOut => {
            failure(ErrorKind::Registry, &"it cannot be reached").retriable()
        }
        _ => failure(ErrorKind::Registry, &error).retriable(),
    }
}
