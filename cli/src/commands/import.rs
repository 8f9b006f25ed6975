//! `kafka-contracts import`

use std::path::PathBuf;

use kafka_contracts::{Format, Result, authoring::OdcsImport};

use crate::{
    contract_files::{OutputArgs, existing, note_unmapped, schema_format},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// The document, in YAML or JSON
    file: PathBuf,
    /// Its standard
    #[arg(long, value_enum, default_value_t = Standard::Odcs)]
    from: Standard,
    /// The schema object to import; without it, the first that has properties
    #[arg(long, value_name = "NAME")]
    object: Option<String>,
    /// The format of the schema: avro or json; without it, that of the document's Kafka server
    #[arg(long, value_parser = schema_format)]
    format: Option<Format>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Standard {
    /// The Open Data Contract Standard 3
    Odcs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let Standard::Odcs = args.from;
    let import = args.object.iter().fold(OdcsImport::new(), OdcsImport::object);
    let imported =
        args.format.into_iter().fold(import, OdcsImport::format).read(existing(&args.file)?)?;
    args.output.write_contract(&imported.output)?;
    note_unmapped(&imported.unmapped);
    Ok(Outcome::Passed)
}
