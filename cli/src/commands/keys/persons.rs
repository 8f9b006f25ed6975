//! `kafka-contracts keys forget` and `keys readmit`

use kafka_contracts::Result;
use serde_json::json;

use crate::{connection::ClientArgs, lines::Answers, outcome::Outcome};

#[derive(clap::Args)]
pub struct Persons {
    #[command(flatten)]
    client: ClientArgs,
    /// The key encryption key of the SEAL rules
    #[arg(long, value_name = "NAME")]
    kek: String,
    /// Each person's id, as `seal.person` gives it
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Print a line of JSON for each person
    #[arg(long)]
    json: bool,
}

impl Persons {
    pub async fn forget(&self) -> Result<Outcome> {
        let had_keys = self.client.keyring()?.forget(&self.kek, &self.ids).await?;
        self.report(
            &had_keys,
            "hadKey",
            ["forgotten, and had no key under this id", "forgotten; the key is destroyed"],
        )
    }

    pub async fn readmit(&self) -> Result<Outcome> {
        let were_forgotten = self.client.keyring()?.readmit(&self.kek, &self.ids).await?;
        self.report(
            &were_forgotten,
            "readmitted",
            ["was not forgotten", "readmitted with a new key"],
        )
    }

    /// The output may end up in a log, so it counts the persons instead of naming them.
    fn report(&self, results: &[bool], member: &str, words: [&str; 2]) -> Result<Outcome> {
        let mut answers = Answers::new();
        for (&result, number) in results.iter().zip(1..) {
            answers.print(Ok(match self.json {
                true => json!({"position": number, member: result}).to_string(),
                false => {
                    format!("id {number} of {}: {}", results.len(), words[usize::from(result)])
                }
            }))?;
        }
        answers.flush().map(|_| answers.outcome)
    }
}
