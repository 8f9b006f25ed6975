//! `export --to iglu|segment|rudderstack`

use std::{fs, path::PathBuf};

use kafka_contracts::{
    Result,
    authoring::ContractFile,
    catalogs::{Export, Unenforced},
};
use serde_json::Value as Json;

use crate::{contract_files::existing, outcome::wrong_call, terminal::note};

#[derive(Clone, Copy)]
pub enum Service {
    Iglu,
    Segment,
    RudderStack,
}

#[derive(clap::Args)]
pub struct DocumentArgs {
    /// Iglu's vendor, such as com.example
    #[arg(long, required_if_eq("to", "iglu"))]
    vendor: Option<String>,
    /// The name of the event, or of the Iglu or Glue schema
    #[arg(long, visible_alias = "event")]
    pub(super) name: Option<String>,
    /// The Protobuf message, instead of the first
    #[arg(long, value_name = "FULL.NAME")]
    message: Option<String>,
    /// The version of a Segment event
    #[arg(long, value_name = "N", default_value_t = 1)]
    event_version: u32,
}

impl DocumentArgs {
    /// The document's text. What the service cannot enforce goes to standard error.
    pub fn document(
        &self,
        to: Service,
        file: ContractFile,
        previous: &[PathBuf],
    ) -> Result<String> {
        let export = self.export(file);
        let document = match to {
            Service::Iglu => export.to_iglu(self.vendor()?, self.last_of(previous)?.as_deref())?,
            _ if !previous.is_empty() => return Err(wrong_call("`--previous` is for Iglu")),
            Service::Segment => export.to_segment()?,
            Service::RudderStack => export.to_rudderstack()?,
        };
        note_unenforced(document.unenforced());
        Ok(format!("{document}\n"))
    }

    pub(super) fn export(&self, file: ContractFile) -> Export {
        let export = Export::new(file).with_event_version(self.event_version);
        let export = self.name.iter().fold(export, Export::with_name);
        self.message.iter().fold(export, Export::with_message)
    }

    pub(super) fn vendor(&self) -> Result<&str> {
        self.vendor.as_deref().ok_or_else(|| wrong_call("Iglu needs `--vendor`"))
    }

    /// The last of a line of Iglu schemas and contract files, as an Iglu schema.
    fn last_of(&self, line: &[PathBuf]) -> Result<Option<String>> {
        line.iter().try_fold(None, |before: Option<String>, path| {
            let text = fs::read_to_string(existing(path)?).unwrap_or_default();
            let json = serde_json::from_str::<Json>(text.trim_start_matches('\u{feff}'));
            if json.is_ok_and(|json| json.get("self").is_some()) {
                return Ok(Some(text));
            }
            let export = self.export(ContractFile::load(path)?);
            Ok(Some(export.to_iglu(self.vendor()?, before.as_deref())?.to_string()))
        })
    }
}

pub(super) fn note_unenforced(unenforced: &[Unenforced]) {
    unenforced.iter().for_each(|item| note(format_args!("not enforced: {item}")));
}
