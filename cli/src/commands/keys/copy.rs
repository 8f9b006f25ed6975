//! `kafka-contracts keys copy`

use kafka_contracts::Result;
use kafka_contracts_serdes::internal::support::Printable;

use crate::{connection::ClientArgs, lines::Answers, outcome::Outcome};

#[derive(clap::Args)]
pub struct Copy {
    #[command(flatten)]
    client: ClientArgs,
    /// Only the keys under this key encryption key
    #[arg(long, value_name = "NAME")]
    kek: Option<String>,
    /// Copy from the key store to the registry instead
    #[arg(long)]
    to_registry: bool,
}

impl Copy {
    pub async fn run(&self) -> Result<Outcome> {
        let (keyring, kek) = (self.client.builder()?.build_keyring()?, self.kek.as_deref());
        let copied = match self.to_registry {
            true => keyring.copy_to_registry(kek).await?,
            false => keyring.copy_from_registry(kek).await?,
        };
        let mut answers = Answers::new();
        for dek in &copied {
            let (id, version) = (&dek.id, dek.version);
            let line = format!("{}  {}  {}  {version}", id.kek_name, id.subject, id.algorithm);
            answers.print(Ok(Printable(line).to_string()))?;
        }
        answers.print(Ok(format!("versions copied: {}", copied.len())))?;
        answers.flush().map(|_| answers.outcome)
    }
}
