//! `kafka-contracts init`

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use kafka_contracts::{Format, Result, authoring::ContractFile};

use crate::{
    contract_files::{OutputArgs, SubjectArgs, existing, schema_format},
    outcome::{Outcome, io_error, wrong_call},
    terminal::note,
};

#[derive(clap::Args)]
pub struct Args {
    /// A schema, or sample records; without one, samples are read from standard input
    #[arg(conflicts_with_all = ["schema", "samples"])]
    file: Option<PathBuf>,
    /// An Avro, Protobuf or JSON Schema file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["samples", "format"])]
    schema: Option<PathBuf>,
    /// JSON records, one a line
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    /// The format of a schema made from samples: json (the default), avro or protobuf
    #[arg(long, value_parser = schema_format)]
    format: Option<Format>,
    /// The team that answers for the contract
    #[arg(long)]
    owner: Option<String>,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let input = [&args.file, &args.schema, &args.samples].into_iter().flatten().next();
    let input = input.filter(|path| path.as_os_str() != "-").map(|it| existing(it)).transpose()?;
    let by_name = input.and_then(|path| path.file_name()?.to_str()?.split('.').next());
    let subject = (args.subject.subject().or(by_name.map(|name| format!("{name}-value"))))
        .ok_or_else(|| wrong_call("give `--topic T` or `--subject`"))?;
    let format = args.format.unwrap_or(Format::Json);
    let mut file = match input {
        Some(path) if args.schema.is_some() || args.samples.is_none() && is_schema(path) => {
            ContractFile::from_schema(subject, path)?
        }
        Some(path) => {
            let samples = File::open(path).map_err(|it| io_error("read the samples", &it))?;
            ContractFile::from_samples(subject, format, BufReader::new(samples))?
        }
        None => ContractFile::from_samples(subject, format, io::stdin().lock())?,
    };
    if let Some(owner) = &args.owner {
        file = file.with_property("owner", owner);
    }
    args.output.write_contract(&file)?;
    guesses(&file)?.iter().for_each(note);
    Ok(Outcome::Passed)
}

/// A line for each field that was tagged.
pub fn guesses(file: &ContractFile) -> Result<Vec<String>> {
    let not_text = HashSet::<_>::from_iter(file.tagged_fields_that_are_not_text()?);
    let patterns = file.contract().metadata.iter().flat_map(|metadata| metadata.tags.keys());
    let line = |pattern| {
        let advice =
            if not_text.contains(pattern) { " (not text, so protect it with SEAL)" } else { "" };
        format!("tagged PII, as it looks personal: {pattern}{advice}")
    };
    Ok(patterns.map(line).collect())
}

fn is_schema(path: &Path) -> bool {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("avsc" | "proto") => true,
        Some("jsonl" | "ndjson") => false,
        _ => {
            let mut bytes = fs::read(path).unwrap_or_default();
            bytes.retain(|byte| *byte != 0 && !byte.is_ascii_whitespace());
            let text = String::from_utf8_lossy(&bytes);
            text.contains(r#""$schema":"#)
                || text.contains(r#""type":"object""#) && text.contains(r#""properties":{"#)
                || text.contains(r#""type":"record""#) && text.contains(r#""fields":["#)
        }
    }
}
