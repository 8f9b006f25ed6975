//! `kafka-contracts keys`

mod copy;
mod persons;

use clap::{ArgGroup, Subcommand};
use kafka_contracts::{
    Contract, ContractVersion, Error, ErrorKind, Result, Rule, Subject, Version,
    kms::{Algorithm, Dek, DekId, Kek, Keyring},
    registry::{HttpRegistry, Registry},
};
use kafka_contracts_rules_encryption::RuleParameters;
use kafka_contracts_serdes::internal::{
    ErrorExt,
    support::{Printable, now_ms},
};
use serde_json::json;

use crate::{
    catalogs::RegistryArgs,
    connection::ClientArgs,
    lines::Answers,
    outcome::{Outcome, io_error},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show each version of the data encryption keys, never the keys themselves
    List(Choice),

    /// Add a version to keys, which producers take up within `cache.expiry.secs`
    #[command(group(some_keys()))]
    Rotate(Choice),

    /// Wrap every version of keys anew, after the key in the KMS was rotated
    #[command(group(some_keys()))]
    Rewrap(Choice),

    /// Copy KEKs and wrapped DEKs from the registry to the store at `key.store.url`, or back
    Copy(copy::Copy),

    /// Destroy the keys of persons, which erases their sealed values on every topic
    Forget(persons::Persons),

    /// Let the records of forgotten persons be written again, under new keys
    Readmit(persons::Persons),
}

/// Which keys a command works on.
#[derive(clap::Args)]
struct Choice {
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    other: RegistryArgs,
    /// Only the keys under this key encryption key
    #[arg(long, value_name = "NAME")]
    kek: Option<String>,
    /// Only the keys of this subject
    #[arg(long, value_name = "S", conflicts_with = "topic")]
    subject: Option<String>,
    /// Only the keys of the subject T-value
    #[arg(long, value_name = "T")]
    topic: Option<String>,
    /// Take T-key instead
    #[arg(long, requires = "topic")]
    key: bool,
    /// Only the keys for AES128_GCM, AES256_GCM or AES256_SIV
    #[arg(long, value_parser = algorithm)]
    algorithm: Option<Algorithm>,
    /// Print a line of JSON for each version
    #[arg(long)]
    json: bool,
}

fn algorithm(name: &str) -> Result<Algorithm, &'static str> {
    name.parse().map_err(|_| "expected AES128_GCM, AES256_GCM or AES256_SIV")
}

/// A forgotten flag must not change every key in the registry.
fn some_keys() -> ArgGroup {
    ArgGroup::new("keys").args(["kek", "subject", "topic"]).required(true).multiple(true)
}

pub fn run(args: &Args) -> Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| io_error("start", &cause))?.block_on(args.action.run())
}

impl Action {
    async fn run(&self) -> Result<Outcome> {
        let choice = match self {
            Self::List(choice) | Self::Rotate(choice) | Self::Rewrap(choice) => choice,
            Self::Copy(copy) => return copy.run().await,
            Self::Forget(persons) => return persons.forget().await,
            Self::Readmit(persons) => return persons.readmit().await,
        };
        let keyring = choice.client.keyring()?;
        let chosen = choice.find(&keyring).await?;
        if chosen.is_empty() && !matches!(self, Self::List(_)) {
            let message = "no data encryption key matches; the first write creates one";
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let mut report = Report::new(choice.json, &chosen)?;
        for Chosen { kek, id, versions } in chosen {
            let versions = match self {
                Self::Rotate(_) => rotate(&keyring, choice, &id).await,
                Self::Rewrap(_) => rewrap(&keyring, choice, &id).await,
                _ => Ok(versions),
            };
            // A failure, or a closed output, stops none of the other keys.
            match versions {
                Ok(versions) => versions.iter().try_for_each(|dek| report.version(&kek, dek))?,
                Err(error) => report.failure(&id, error)?,
            }
        }
        Ok(report.answers.outcome)
    }
}

struct Chosen {
    kek: Kek,
    id: DekId,
    versions: Vec<Dek>,
}

impl Choice {
    async fn find(&self, keyring: &Keyring) -> Result<Vec<Chosen>> {
        let mut keks = keyring.keks().await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                error.remark("a registry without a key API needs `key.store.url`")
            }
            _ => error,
        })?;
        if let Some(name) = &self.kek {
            keks.retain(|kek| kek.name == *name);
            if keks.is_empty() {
                let message = format!("there is no key encryption key `{name}`");
                return Err(Error::new(ErrorKind::NotFound, message));
            }
        }
        let ending = match (self.key, self.other.is_given()) {
            (true, _) => "-key",
            (false, true) => "",
            (false, false) => "-value",
        };
        let of_topic = self.topic.as_ref().map(|topic| format!("{topic}{ending}"));
        let subject = self.subject.clone().or(of_topic).map(Subject::from);
        let mut chosen = Vec::new();
        for kek in keks {
            let mut deks = keyring.deks(&kek.name, subject.as_ref()).await?;
            deks.retain(|dek| self.algorithm.is_none_or(|wanted| dek.id.algorithm == wanted));
            chosen.extend(deks.chunk_by(|a, b| a.id == b.id).map(|versions| Chosen {
                kek: kek.clone(),
                id: versions[0].id.clone(),
                versions: versions.to_vec(),
            }));
        }
        Ok(chosen)
    }
}

/// Refuses where writers would go on with version 1, as the key would only seem to be replaced.
async fn rotate(keyring: &Keyring, choice: &Choice, id: &DekId) -> Result<Vec<Dek>> {
    if let Some(name) = rule_on_version_one(choice, id).await? {
        let message = format!(
            "the rule `{name}` has no `encrypt.dek.expiry.days`, so it always uses version 1"
        );
        return Err(Error::new(ErrorKind::InvalidRule, message));
    }
    Ok(vec![keyring.rotate(id).await?])
}

/// A key that never expires needs no new version where the registry resets its age.
async fn rewrap(keyring: &Keyring, choice: &Choice, id: &DekId) -> Result<Vec<Dek>> {
    match rule_on_version_one(choice, id).await {
        Ok(Some(_)) => Ok(keyring.rewrap_versions(id).await?.0),
        _ => keyring.rewrap(id).await,
    }
}

/// The name of a rule in the subject's latest version that uses the key and has no expiry.
async fn rule_on_version_one(choice: &Choice, id: &DekId) -> Result<Option<String>> {
    let registry: Box<dyn Registry> = match choice.other.registry(&choice.client)? {
        Some(other) => other,
        None => Box::new(HttpRegistry::from_properties(&choice.client.properties()?)?),
    };
    let latest = registry.version(&id.subject, Version::Latest).await;
    match latest.and_then(ContractVersion::with_embedded_rules) {
        Ok(latest) => Ok(rule_without_expiry(&latest.contract, id).map(|rule| rule.name.clone())),
        // `encrypt.dek.subject` may name a subject that has no contract.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn rule_without_expiry<'a>(contract: &'a Contract, id: &DekId) -> Option<&'a Rule> {
    contract.rule_set.as_ref()?.iter().find(|rule| {
        !rule.disabled
            && ["ENCRYPT", "ENCRYPT_PAYLOAD", "SEAL"].iter().any(|it| rule.has_type(it))
            && RuleParameters::of(rule, contract)
                .is_ok_and(|it| it.dek_id(&id.subject) == *id && it.expiry_days.is_none())
    })
}

/// A table or lines of JSON, printed as each key is done.
struct Report {
    answers: Answers,
    /// Of the first two columns; `None` for JSON.
    widths: Option<[usize; 2]>,
}

impl Report {
    fn new(json: bool, chosen: &[Chosen]) -> Result<Self> {
        let widest = |heading: &str, text: fn(&Chosen) -> &str| {
            chosen.iter().map(|key| text(key).chars().count()).fold(heading.len(), usize::max)
        };
        let widths =
            [widest("KEK", |key| &key.kek.name), widest("SUBJECT", |key| key.id.subject.as_str())];
        let mut report = Self { answers: Answers::new(), widths: (!json).then_some(widths) };
        if !json {
            report.print(Ok(row(
                widths,
                ["KEK", "SUBJECT", "ALGORITHM", "VERSION", "DAYS", "KMS"],
            )))?;
        }
        Ok(report)
    }

    fn version(&mut self, kek: &Kek, dek: &Dek) -> Result<()> {
        let (subject, algorithm) = (dek.id.subject.as_str(), dek.id.algorithm.as_str());
        let line = match self.widths {
            Some(widths) => {
                let days =
                    dek.created_at_ms.map_or("?".to_owned(), |it| days_since(it).to_string());
                let shared = if kek.shared { " (shared)" } else { "" };
                let kms = format!("{}://{}{shared}", kek.kms_type, kek.kms_key_id);
                row(widths, [&kek.name, subject, algorithm, &dek.version.to_string(), &days, &kms])
            }
            None => json!({
                "kekName": kek.name, "subject": subject, "algorithm": algorithm,
                "version": dek.version, "ts": dek.created_at_ms,
                "kmsType": kek.kms_type, "kmsKeyId": kek.kms_key_id, "shared": kek.shared,
            })
            .to_string(),
        };
        self.print(Ok(line))
    }

    fn failure(&mut self, id: &DekId, error: Error) -> Result<()> {
        let error =
            error.context(format!("`{}` ({}, `{}`)", id.subject, id.algorithm, id.kek_name));
        if self.widths.is_none() {
            return self.print(Err(error));
        }
        self.answers.outcome = Outcome::Failed;
        terminal::report(&error);
        Ok(())
    }

    fn print(&mut self, line: Result<String>) -> Result<()> {
        self.answers.print(line)?;
        self.answers.flush().map(drop)
    }
}

fn row([first, second]: [usize; 2], cells: [&str; 6]) -> String {
    let [kek, subject, algorithm, version, days, kms] = cells;
    let row =
        format!("{kek:first$}  {subject:second$}  {algorithm:10}  {version:>7}  {days:>4}  {kms}");
    Printable(row).to_string()
}

fn days_since(time_ms: i64) -> i64 {
    now_ms().saturating_sub(time_ms).max(0) / 86_400_000
}
