//! The keys of persons. In a row, an empty key is a destroyed one, and a date of 0 is none.

use async_trait::async_trait;
use kafka_contracts_rules_encryption::{PersonHash, PersonKey, PersonKeyStore};
use kafka_contracts_serdes::Result;
use sqlx::Executor;

use crate::{
    SqlKeyStore,
    database::statement,
    failure::explain,
    keys::{column, damaged, number},
    tables::Dialect,
};

/// Well below either database's limit on the parameters of a statement.
const ROWS_AT_ONCE: usize = 1_000;

#[async_trait]
impl PersonKeyStore for SqlKeyStore {
    async fn person_keys(&self, kek_name: &str, persons: &[PersonHash]) -> Result<Vec<PersonKey>> {
        let mut keys = Vec::new();
        for batch in persons.chunks(ROWS_AT_ONCE) {
            // A few lengths make a few statements, which the connection keeps prepared.
            let count = batch.len().next_power_of_two();
            let query = statement(format!(
                "SELECT person, generation, dek_version, wrapped, forgotten_ms FROM kafka_contracts_persons WHERE kek = $1 AND person IN ({})",
                list(count, |at| format!("${}", at + 2))
            ));
            let query = batch
                .iter()
                .cycle()
                .take(count)
                .fold(query.bind(kek_name), |query, it| query.bind(&it[..]));
            for row in self.run(query).await? {
                keys.push(PersonKey {
                    person: column::<Vec<u8>>(&row, 0)?.try_into().map_err(|_| damaged())?,
                    generation: number(&row, 1)?,
                    dek_version: number(&row, 2)?,
                    wrapped: column(&row, 3)?,
                    forgotten_at_ms: Some(column(&row, 4)?).filter(|it| *it != 0),
                });
            }
        }
        Ok(keys)
    }

    async fn has_persons(&self, kek_name: &str) -> Result<bool> {
        let query =
            statement("SELECT generation FROM kafka_contracts_persons WHERE kek = $1 LIMIT 1");
        Ok(!self.run(query.bind(kek_name)).await?.is_empty())
    }

    async fn add_person_keys(&self, kek_name: &str, keys: &[PersonKey]) -> Result<()> {
        for batch in keys.chunks(ROWS_AT_ONCE) {
            let row = |at: usize| {
                format!("($1, {}, 0)", list(4, |column| format!("${}", 2 + 4 * at + column)))
            };
            let insert = statement(format!(
                "INSERT INTO kafka_contracts_persons AS stored VALUES {} ON CONFLICT (kek, person) DO UPDATE \
                 SET generation = excluded.generation, dek_version = excluded.dek_version, wrapped = excluded.wrapped \
                 WHERE length(stored.wrapped) = 0 AND stored.generation + 1 = excluded.generation",
                list(batch.len(), row)
            ));
            let insert = batch.iter().fold(insert.bind(kek_name), |insert, key| {
                (insert.bind(&key.person[..]).bind(i64::from(key.generation)))
                    .bind(i64::from(key.dek_version))
                    .bind(&key.wrapped[..])
            });
            self.run(insert).await?;
        }
        Ok(())
    }

    async fn forget_persons(
        &self,
        kek_name: &str,
        persons: &[PersonHash],
        at_ms: i64,
    ) -> Result<()> {
        for batch in persons.chunks(ROWS_AT_ONCE) {
            let insert = statement(format!(
                "INSERT INTO kafka_contracts_persons AS stored VALUES {} ON CONFLICT (kek, person) DO UPDATE \
                 SET dek_version = 0, wrapped = excluded.wrapped, forgotten_ms = excluded.forgotten_ms WHERE length(stored.wrapped) > 0",
                list(batch.len(), |at| format!("($1, ${}, 1, 0, $2, $3)", at + 4))
            ));
            let insert = insert.bind(kek_name).bind(Vec::<u8>::new()).bind(at_ms.max(1));
            self.run(batch.iter().fold(insert, |insert, it| insert.bind(&it[..]))).await?;
        }
        // Moving rows between pages can leave copies that `secure_delete` does not reach.
        if self.dialect == Dialect::Sqlite {
            self.pool().await?.execute("VACUUM").await.map_err(explain)?;
        }
        Ok(())
    }
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}
