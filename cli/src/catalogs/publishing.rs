//! `publish --to glue|iglu|segment|rudderstack`

use std::{collections::HashSet, path::PathBuf, time::Duration};

use kafka_contracts::{
    Result,
    authoring::ContractFile,
    catalogs::{Endpoint, Export, Published, TrackingPlan},
};
use kafka_contracts_serdes::internal::{ErrorExt, support::Printable};
use serde_json::json;

use super::{DocumentArgs, Service, documents::note_unenforced};
use crate::{
    connection::ClientArgs,
    contract_files::{ReportArgs, print, wait_for},
    outcome::wrong_call,
};

#[derive(clap::Args)]
pub struct ServiceArgs {
    #[command(flatten)]
    document: DocumentArgs,
    /// The id or name of the tracking plan
    #[arg(long)]
    plan: Option<String>,
    /// How long a change to a plan may take to read back
    #[arg(long, value_name = "SECONDS", requires = "plan")]
    wait: Option<u64>,
    /// Let anyone read the schema on the Iglu server
    #[arg(long, requires = "vendor")]
    public: bool,
}

/// Publishes one export, or with `true` only works out what that would do.
type Sender = Box<dyn Fn(&Export, bool) -> Result<Published>>;

/// The services have the same two methods and no common trait.
macro_rules! sender {
    ($service:expr) => {{
        let service = $service;
        Ok(Box::new(move |export: &Export, dry_run| match dry_run {
            true => wait_for(service.dry_run(export)),
            false => wait_for(service.publish(export)),
        }))
    }};
}

impl ServiceArgs {
    /// A forgotten `--to` must not publish to another registry than the one that was meant.
    pub fn check_unused(&self) -> Result<()> {
        match self.plan.is_some() || self.document.name.is_some() || self.document.vendor().is_ok()
        {
            true => {
                Err(wrong_call("`--plan`, `--name` and `--vendor` need `--to` another service"))
            }
            false => Ok(()),
        }
    }

    /// `None` is Glue, which takes the schema as it is.
    pub fn publish(
        &self,
        to: Option<Service>,
        paths: &[PathBuf],
        (dry_run, embed_rules, allow_breaking): (bool, bool, bool),
        (client, report): (&ClientArgs, &ReportArgs),
    ) -> Result<()> {
        if self.document.name.is_some() && paths.len() > 1 {
            return Err(wrong_call("`--name` is for one file"));
        }
        let send = self.sender(to, client)?;
        let files: Vec<_> = ContractFile::load_all(paths).into_iter().collect::<Result<_>>()?;
        let send = |file: &ContractFile, dry_run| {
            send(
                &self
                    .document
                    .export(file.clone())
                    .embed_rules(embed_rules)
                    .allow_breaking(allow_breaking),
                dry_run,
            )
            .map_err(|it| it.context(file.label()))
        };
        // A plan keeps no history, so of two files for one event the later would undo the earlier.
        let mut events = HashSet::new();
        for file in files.iter().filter(|_| self.plan.is_some() && files.len() > 1) {
            if let Some(event) = events.replace(send(file, true)?.location().to_owned()) {
                return Err(wrong_call(format!("two files are for the {event}; give only one")));
            }
        }
        let mut all = Vec::new();
        for file in &files {
            let published = send(file, dry_run)?;
            let (location, changed) = (published.location(), published.changed());
            let unenforced = published.unenforced();
            all.push(json!({"location": location, "changed": changed, "unenforced": unenforced}));
            if !report.json {
                let verb = if dry_run { "would publish" } else { "published" };
                print(format_args!(
                    "{} {}{}",
                    if changed { verb } else { "unchanged:" },
                    Printable(location),
                    if published.is_superseded() {
                        ", and a later version is in force"
                    } else {
                        ""
                    }
                ))?;
                note_unenforced(unenforced);
            }
        }
        if report.json { report.print("", json!({"published": all})) } else { Ok(()) }
    }

    /// Only the flag names the place: a token must not follow `schema.registry.url`.
    fn sender(&self, to: Option<Service>, client: &ClientArgs) -> Result<Sender> {
        let (place, properties) = (client.registry.as_deref(), client.properties()?);
        match to {
            #[cfg(feature = "glue")]
            None => sender!(super::glue(place, &properties).build()?),
            #[cfg(not(feature = "glue"))]
            None => Err(super::no_glue()),
            Some(Service::Iglu) => {
                let place = place
                    .ok_or_else(|| wrong_call("give `--registry URL` or `--registry FOLDER`"))?;
                let builder = super::iglu(self.document.vendor()?, place, &properties);
                sender!(builder.public(self.public).build()?)
            }
            Some(service) => {
                let name = self
                    .plan
                    .as_ref()
                    .ok_or_else(|| wrong_call("give `--plan ID` or `--plan NAME`"))?;
                let endpoint =
                    place.into_iter().fold(Endpoint::new().properties(&properties), Endpoint::url);
                let plan = match service {
                    Service::Segment => TrackingPlan::segment(name, endpoint)?,
                    _ => TrackingPlan::rudderstack(name, endpoint)?,
                };
                let wait = self.wait.map(Duration::from_secs);
                sender!(wait.into_iter().fold(plan, TrackingPlan::with_wait))
            }
        }
    }
}
