//! Chooses the contract and message that a value is written with.

use std::sync::Arc;

use super::{Following, compile, subject_of};
use crate::{
    Error, ErrorKind, Header, IdLocation, RecordPart, Result, Selection, Subject,
    client::{contracts::Client, options::Options},
    engine::{Envelope, WritePlan},
    framing,
    record::RustType,
    resolve::{Catalog, Freshness, protection},
    schema::{Loaded, RecordType},
    shape::NodeId,
};

pub(in crate::client) type WriteKey = (Subject, (u64, NodeId), IdLocation, RecordPart);

/// A plan, and how a serializer uses it.
pub(in crate::client) struct Writing {
    pub plan: Arc<WritePlan>,
    /// The branch of a top-level Avro union that the serializer was told to write.
    pub branch: Option<RecordType>,
    /// The schema of a generated type that cannot fill the plan's tape by position.
    pub own: Option<RecordType>,
    pub freshness: Freshness,
}

impl Client {
    pub(in crate::client) async fn write_plan(
        &self,
        options: &Options,
        following: &Following,
        rust_type: RustType,
    ) -> Result<Writing> {
        let (generated, message_type) = (self.generated(rust_type).await?, rust_type.name);
        let (settings, catalog) = (&self.wiring.settings, &self.catalogs[0]);
        let local = options.local_schema();
        let own_name = generated.as_ref().and_then(|it| it.0.name()).map(str::to_owned);
        let mut name = options.record_name.clone().or(own_name);
        if let Some(local) = &local {
            let own = self.parsed(local).await?;
            own.schema.refuse_repeated_keys()?;
            let own = RecordType::new(&own, node_of(&own, name.as_deref(), message_type)?);
            name = own
                .name()
                .map(str::to_owned)
                .filter(|_| own.loaded.protobuf().is_some() || name.is_none())
                .or(name);
        }
        let subject = subject_of(catalog, &options.naming, name.as_deref()).await?;
        let usual = match settings.avoids_latest && local.is_some() {
            true => Selection::LookUp,
            false => Selection::Latest,
        };
        let chosen = options.selection.as_ref().or(settings.selection.as_ref());
        let mut selected =
            catalog.select(&subject, chosen.unwrap_or(&usual), local.as_ref()).await?;
        match (&generated, chosen.is_none() && usual == Selection::Latest) {
            (None, true) => {
                selected.loaded = following.follow(catalog, &subject, selected.loaded).await?
            }
            (None, false) => {}
            (Some(own), true) => {
                selected.loaded = own.version_to_write(catalog, &subject, selected.loaded).await?
            }
            (Some(own), false) => protection::check_against_own(
                &self.wiring,
                &subject,
                &own.0.loaded,
                &selected.loaded,
            )?,
        }
        if let Some(Selection::LatestWithMetadata(_)) = chosen {
            catalog.refuse_weaker_deleted(&subject, &selected.loaded).await?;
        }
        catalog.refuse_lost_rules(&subject, &selected.loaded).await?;
        (selected.loaded.schema.refuse_repeated_keys())
            .map_err(|error| error.with_owner(selected.loaded.contract().owner()))?;

        if let Some(local) = local.as_ref().filter(|it| it.contract.rule_set.is_some()) {
            protection::check_against_own(
                &self.wiring,
                &subject,
                &self.parsed(local).await?,
                &selected.loaded,
            )?;
        }
        let part = options.naming.part;
        let location = options.id_location.unwrap_or(settings.of(part).id_location);
        let loaded = match (location, &catalog.framing) {
            (IdLocation::Prefix, None) => catalog.with_id(&subject, selected.loaded).await?,
            _ => selected.loaded,
        };
        let record = match &generated {
            Some(own) => own.fitted_to(&loaded)?,
            None => RecordType::new(&loaded, node_of(&loaded, name.as_deref(), message_type)?),
        };
        let own = generated
            .filter(|it| !(settings.fast_paths && it.fit(&record).is_exact))
            .map(|it| it.0);
        let branch = match options.record_name.as_deref().map(|name| (name, record.branch(name))) {
            _ if rust_type.is_generated() => None,
            // The name of a subject that is named after it need not be the name of a branch.
            Some((name, Err(_))) if subject.as_str().ends_with(name) => None,
            Some((_, branch)) => branch?,
            None => None,
        };
        let key = (subject.clone(), record.key(), location, part);
        let catalog = Arc::clone(catalog);
        let build = move || {
            let envelope = envelope(&catalog, &record, location, part)?;
            WritePlan::new(&catalog.wiring, (&subject, part), record, envelope)
        };
        let plan = self.write_plans.get(key, || compile(build)).await?;
        Ok(Writing { plan, branch, own, freshness: selected.freshness })
    }
}

fn node_of(loaded: &Loaded, name: Option<&str>, message_type: &str) -> Result<NodeId> {
    match (loaded.protobuf(), name) {
        (Some(schema), None) if !message_type.is_empty() => schema.message_for_type(message_type),
        _ => loaded.schema.message(name),
    }
}

fn envelope(
    catalog: &Catalog,
    record: &RecordType,
    location: IdLocation,
    part: RecordPart,
) -> Result<Envelope> {
    let messages = record.loaded.protobuf().map_or(&[][..], |schema| &schema.messages);
    let chosen = messages.iter().position(|message| message.node == record.node);
    let Some(framing) = &catalog.framing else {
        let indexes = chosen.map(|position| &messages[position].path[..]);
        let frame = framing::frame(&record.loaded.version, location, indexes)?;
        return Ok(match location {
            IdLocation::Prefix => Envelope { lead: frame, ..Envelope::default() },
            IdLocation::Header => {
                let header = Some(Arc::new(Header::new(framing::id_header(part), frame)));
                Envelope { header, ..Envelope::default() }
            }
        });
    };
    if location == IdLocation::Header {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "this registry's ids cannot go in a header",
        ));
    }
    let names = record.loaded.protobuf().map(|schema| schema.message_names()).unwrap_or_default();
    let lead = chosen.map(|position| framing.message_selector(&names, position));
    Ok(Envelope {
        lead: lead.unwrap_or_default(),
        header: None,
        foreign: Some(Arc::clone(framing)),
    })
}
