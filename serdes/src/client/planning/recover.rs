//! The failures of a read that one more look at the registry may mend.

use std::sync::Arc;

use super::{Origin, Reading};
use crate::{
    Error, ErrorKind, Result, Subject,
    client::{Incoming, contracts::Client, options::Options},
    config::IdSource,
    engine::Journal,
    resolve::Catalog,
    schema::RecordType,
};

/// What one call has already tried, so that it tries nothing twice.
#[derive(Default)]
pub(in crate::client) struct Recovery {
    other_versions: bool,
    framing: bool,
}

impl Client {
    /// The reading to try again with after `failed` ended in `error`, or else the error.
    pub(in crate::client) async fn recover(
        &self,
        (options, record): (&Options, &Incoming<'_>),
        (failed, error): (Option<Arc<Reading>>, Error),
        (tried, journal): (&mut Recovery, &mut Journal),
    ) -> Result<Arc<Reading>> {
        let Some(failed) = failed.filter(|_| !error.is_retriable()) else { return Err(error) };
        if error.kind() == ErrorKind::TypeMismatch {
            if std::mem::replace(&mut tried.other_versions, true) {
                return Err(error);
            }
            // Every rule has had its action, and the next attempt must not repeat one.
            *journal = Journal::default();
            journal.settled = u32::MAX;
            let Reading { catalog, subject, delivered, .. } = &*failed;
            return admit_other_versions(catalog, subject, delivered).await.map(|()| failed);
        }
        let part = options.naming.part;
        let is_configured = self.wiring.settings.of(part).id_source == IdSource::Settings;
        if !is_configured
            || failed.origin != Origin::Nowhere
            || std::mem::replace(&mut tried.framing, true)
        {
            return Err(error);
        }
        // The settings say that payloads are bare, but this one did not decode as such.
        let located = self.locate(record.bytes.unwrap_or_default(), &[], part, IdSource::Prefix);
        let Some(located) = located.ok().filter(|it| it.origin != Origin::Nowhere) else {
            return Err(error);
        };
        *journal = Journal::default();
        match self.reading(options, &located, failed.rust_type).await {
            Ok(framed) if framed.origin != Origin::Nowhere => Ok(Arc::new(framed)),
            Err(outage) if outage.is_retriable() => Err(outage),
            _ => Err(error),
        }
    }
}

/// A Rust type may have optional fields that only other versions of the contract have.
pub(super) async fn admit_other_versions(
    catalog: &Arc<Catalog>,
    subject: &Subject,
    delivered: &RecordType,
) -> Result<()> {
    match catalog.history(subject).await {
        Ok(versions) => (versions.iter())
            .filter_map(|(_, version)| delivered.in_version(version).ok())
            .for_each(|other| delivered.admit_fields_of(&other)),
        Err(outage) if outage.is_retriable() => return Err(outage),
        Err(_) => delivered.admit_unknown_fields(),
    }
    Ok(())
}
