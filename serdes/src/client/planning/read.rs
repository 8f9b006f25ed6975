//! Finds the contract that wrote a record, and the one that it is read as.

use std::{borrow::Cow, sync::Arc};

use super::{Located, Origin, compile, recover::admit_other_versions, subject_of};
use crate::{
    Error, ErrorKind, Phase, Result, SchemaId, Selection, Subject,
    client::{contracts::Client, options::Options},
    config::IdSource,
    engine::ReadPlan,
    error::malformed,
    framing,
    record::RustType,
    resolve::{Catalog, Freshness, Generated},
    schema::{Loaded, RecordType},
    shape::NodeId,
    support::runtime,
};

/// The subject, then the types of the writer, the reader and the program.
pub(in crate::client) type ReadKey = (Subject, [Option<(u64, NodeId)>; 3]);

/// A plan, and the records that it is for.
pub(in crate::client) struct Reading {
    pub origin: Origin,
    /// The whole id header, or the bytes that lead the body.
    frame: Box<[u8]>,
    /// How many bytes of the body come before the payload.
    pub skip: usize,
    pub plan: Arc<ReadPlan>,
    pub rust_type: RustType,
    freshness: [Freshness; 2],
    /// It is for bare payloads of Avro's `bytes`, as which a framed record would decode too.
    takes_any_bytes: bool,
    pub(super) catalog: Arc<Catalog>,
    pub(super) subject: Subject,
    /// The type that the program gets.
    pub(super) delivered: RecordType,
}

/// What a record's framing says.
struct Writer<'a> {
    catalog: &'a Arc<Catalog>,
    subject: Subject,
    record: RecordType,
    freshness: Freshness,
}

impl Reading {
    #[inline(always)]
    pub fn is_for(&self, record: &Located<'_>) -> bool {
        // Frames are a few bytes, and they differ in their last ones.
        let leads = |bytes: &[u8]| {
            bytes.len() >= self.frame.len()
                && self.frame.iter().zip(bytes).rev().all(|(a, b)| a == b)
        };
        match (&self.origin, &record.origin) {
            (Origin::Prefix, Origin::Prefix) => leads(&record.body),
            (Origin::Header, Origin::Header) => *self.frame == *record.header,
            (own, other) => {
                let may_be_framed = self.takes_any_bytes && framing::has_magic(&record.body);
                own == other && leads(&record.body) && !may_be_framed
            }
        }
    }

    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        self.freshness.iter().all(Freshness::holds)
    }

    pub fn replaces(&self, other: &Self) -> bool {
        self.origin == other.origin
            && self.frame == other.frame
            && self.rust_type.is(other.rust_type)
    }
}

impl Client {
    pub(in crate::client) async fn reading(
        &self,
        options: &Options,
        record: &Located<'_>,
        rust_type: RustType,
    ) -> Result<Reading> {
        let settings = &self.wiring.settings;
        let is_configured = settings.of(options.naming.part).id_source == IdSource::Settings;
        let unframed =
            options.unframed.as_ref().or(settings.selection.as_ref().filter(|_| is_configured));
        let (writer, origin, frame) = match (self.framed_writer(options, record).await, unframed) {
            (Ok((writer, frame)), _) => (writer, record.origin.clone(), frame),
            (Err(error), Some(selection))
                if names_no_contract(&error, &record.origin, is_configured) =>
            {
                let bare = self.selected_writer(options, selection).await?;
                let may_be_framed = record.origin == Origin::Nowhere
                    && bare.record.is_raw_bytes()
                    && framing::has_magic(&record.body);
                if may_be_framed {
                    let body = Cow::Borrowed(&*record.body);
                    let framed = Located { origin: Origin::Prefix, header: &[], body };
                    return Box::pin(self.reading(options, &framed, rust_type)).await;
                }
                (bare, Origin::Nowhere, &[][..])
            }
            (Err(error), _) => return Err(error),
        };
        let skip = if origin == Origin::Header { 0 } else { frame.len() };
        let generated = self.generated(rust_type).await?;
        let (plan, delivered, freshness) =
            self.read_plan(options, &writer, generated.as_ref()).await?;
        Ok(Reading {
            takes_any_bytes: origin == Origin::Nowhere && writer.record.is_raw_bytes(),
            origin,
            frame: frame.into(),
            skip,
            plan,
            rust_type,
            freshness: [writer.freshness, freshness],
            catalog: Arc::clone(writer.catalog),
            subject: writer.subject,
            delivered,
        })
    }

    /// The plan for records that the reader's own version wrote, or else the latest. `check` compares
    /// the Rust type with what that plan delivers.
    pub(in crate::client) async fn expected_read_plan(
        &self,
        options: &Options,
        rust_type: RustType,
        check: impl Fn(&RecordType) -> Result<()>,
    ) -> Result<Arc<ReadPlan>> {
        let selection = self.reader_selection(options).unwrap_or(&Selection::Latest);
        let generated = self.generated(rust_type).await?;
        let mut writer = self.selected_writer(options, selection).await?;
        if let Some(own) = &generated {
            writer.record = own.0.in_version(&writer.record.loaded)?;
            own.check_reading(&match self.reader_selection(options) {
                Some(_) => writer.record.clone(),
                None => {
                    own.version_to_read(writer.catalog, &writer.subject, &writer.record).await?
                }
            })?;
        }
        let (plan, delivered, _) = self.read_plan(options, &writer, generated.as_ref()).await?;
        if check(&delivered).is_err() {
            admit_other_versions(writer.catalog, &writer.subject, &delivered).await?;
            check(&delivered)?;
        }
        if self.reader_selection(options).is_some() {
            self.compile_migrations(options, writer).await?;
        }
        Ok(plan)
    }

    /// Fails if a migration rule that could bring a record to `reader` does not compile. Whatever else
    /// is wrong with another version is left to its records, since there may be none.
    async fn compile_migrations(&self, options: &Options, reader: Writer<'_>) -> Result<()> {
        let matters =
            |error: &Error| error.is_retriable() || error.kind() == ErrorKind::InvalidRule;
        let versions = match reader.catalog.history(&reader.subject).await {
            Err(error) if !matters(&error) => return Ok(()),
            versions => versions?,
        };
        let own = versions.iter().position(|(_, it)| it.contract() == reader.record.contract());
        for (position, pair) in versions.windows(2).enumerate() {
            let [(_, newer), (_, older)] = pair else { continue };
            // A version's rules lead from it to an older reader, or from the one before it to others.
            let source = if own.is_some_and(|own| position < own) { newer } else { older };
            let record = reader.record.in_version(source).ok();
            let has_rules = !newer.contract().rules(Phase::Migration).is_empty();
            let Some(record) = record.filter(|_| has_rules) else { continue };
            let (subject, freshness) = (reader.subject.clone(), Freshness::FOR_GOOD);
            let writer = Writer { catalog: reader.catalog, subject, record, freshness };
            let loads = match self.read_plan(options, &writer, None).await {
                Err(error) if !matters(&error) => continue,
                planned => planned?.0.warm_ups(),
            };
            for load in loads {
                match runtime::spawn(load).await {
                    Err(error) if error.kind() == ErrorKind::InvalidRule => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    async fn framed_writer<'r>(
        &self,
        options: &Options,
        record: &'r Located<'_>,
    ) -> Result<(Writer<'_>, &'r [u8])> {
        let confluent = self.catalogs.iter().find(|catalog| catalog.framing.is_none());
        let bytes = if record.origin == Origin::Header { record.header } else { &record.body };
        let (catalog, (id, id_length)) = match (&record.origin, confluent) {
            (Origin::Foreign(found), _) => (&self.catalogs[found.0], (found.1.clone(), 0)),
            (Origin::Prefix | Origin::Header, Some(catalog)) => (catalog, framing::read_id(bytes)?),
            _ => {
                let message = "the record does not begin with a schema id, and no header has one";
                return Err(Error::new(ErrorKind::Unframed, message));
            }
        };
        let by_id = async |subject: Option<&Subject>| {
            let loaded = catalog.by_id(&id, subject).await.map_err(|error| of_id(error, &id))?;
            let (node, length) = self.message_of(catalog, &loaded, &bytes[id_length..])?;
            Ok::<_, Error>((RecordType::new(&loaded, node), id_length + length))
        };
        let subject = match catalog.subject(&options.naming, None).await? {
            Some(subject) => subject,
            None => {
                let (record, _) = by_id(catalog.bare_context(&options.naming)?.as_ref()).await?;
                subject_of(catalog, &options.naming, record.name()).await?
            }
        };
        let (written, length) = by_id(Some(&subject)).await?;
        let frame = if record.origin == Origin::Header { bytes } else { &bytes[..length] };
        Ok((Writer { catalog, subject, record: written, freshness: Freshness::FOR_GOOD }, frame))
    }

    /// The type that `bytes` begin by naming, and how many of them do.
    fn message_of(
        &self,
        catalog: &Catalog,
        loaded: &Loaded,
        bytes: &[u8],
    ) -> Result<(NodeId, usize)> {
        let Some(schema) = loaded.protobuf() else { return Ok((loaded.schema.root, 0)) };
        let Some(framing) = &catalog.framing else {
            let (path, length) = framing::read_indexes(bytes, self.wiring.settings.limits.depth)?;
            return Ok((schema.message_at(&path)?, length));
        };
        let (position, length) = framing.select_message(&schema.message_names(), bytes)?;
        let message = schema.messages.get(position).filter(|_| length <= bytes.len());
        Ok((
            message.ok_or_else(|| malformed("the record names no message of its schema"))?.node,
            length,
        ))
    }

    async fn selected_writer(
        &self,
        options: &Options,
        selection: &Selection,
    ) -> Result<Writer<'_>> {
        let (catalog, name) = (&self.catalogs[0], options.record_name.as_deref());
        let subject = subject_of(catalog, &options.naming, name).await?;
        let selected = catalog.select(&subject, selection, options.local_schema().as_ref()).await?;
        let node = match (selected.loaded.protobuf(), &self.wiring.settings.message_indexes) {
            (Some(schema), Some(path)) if name.is_none() => schema.message_at(path)?,
            _ => selected.loaded.schema.message(name)?,
        };
        let record = RecordType::new(&selected.loaded, node);
        Ok(Writer { catalog, subject, record, freshness: selected.freshness })
    }

    /// Of the client's settings, only those for the latest version speak of readers.
    fn reader_selection<'a>(&'a self, options: &'a Options) -> Option<&'a Selection> {
        let follows = |it: &&_| matches!(it, Selection::Latest | Selection::LatestWithMetadata(_));
        let configured = self.wiring.settings.selection.as_ref().filter(follows);
        options.selection.as_ref().or(configured).filter(|_| !options.only_protecting)
    }

    async fn read_plan(
        &self,
        options: &Options,
        writer: &Writer<'_>,
        generated: Option<&Generated>,
    ) -> Result<(Arc<ReadPlan>, RecordType, Freshness)> {
        let (catalog, subject) = (Arc::clone(writer.catalog), writer.subject.clone());
        let (local, writer) = (options.local_schema(), writer.record.clone());
        let (reader, freshness) = match self.reader_selection(options) {
            Some(selection) => {
                let selected = catalog.select(&subject, selection, local.as_ref()).await?;
                (writer.in_version(&selected.loaded)?, selected.freshness)
            }
            None => match generated {
                Some(own) => {
                    (own.version_to_read(&catalog, &subject, &writer).await?, Freshness::FOR_GOOD)
                }
                None => (writer.clone(), Freshness::FOR_GOOD),
            },
        };
        let own = match (generated, &local) {
            (Some(own), _) => own.projection_from(&reader)?,
            (None, Some(local)) => Some(reader.in_version(&self.parsed(local).await?)?),
            (None, None) => None,
        };
        let types = [Some(&writer), Some(&reader), own.as_ref()].map(|it| it.map(RecordType::key));
        let key = (subject.clone(), types);
        let delivered = own.clone().unwrap_or_else(|| reader.clone());
        let load = move || async move {
            let hops = catalog.hops(&subject, &writer, &reader).await?;
            compile(move || ReadPlan::new(&catalog.wiring, &subject, (writer, reader), &hops, own))
                .await
        };
        Ok((self.read_plans.get(key, load).await?, delivered, freshness))
    }
}

/// A record without framing may begin with a magic byte by chance, and where the settings name the
/// contract, a header may be left over from another registry.
fn names_no_contract(error: &Error, origin: &Origin, is_configured: bool) -> bool {
    match error.kind() {
        ErrorKind::Unframed => true,
        ErrorKind::NotFound | ErrorKind::Malformed => *origin == Origin::Prefix || is_configured,
        _ => false,
    }
}

fn of_id(error: Error, id: &SchemaId) -> Error {
    error.context(format_args!("schema id {id}")).about_writer()
}
