//! Keeps a serializer that has no selection in the compatibility group that it began in.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    Error, Result, Subject,
    client::{Encode, contracts::Client, options::Options},
    engine::Sink,
    record::Tape,
    resolve::{Catalog, Group},
    schema::{Detail, Loaded, RecordType},
};

/// The version that one serializer last chose in each of its subjects.
#[derive(Default)]
pub(in crate::client) struct Following(Mutex<HashMap<Subject, Arc<Loaded>>>);

impl Following {
    /// The version to write with, now that `latest` is the subject's latest.
    pub(super) async fn follow(
        &self,
        catalog: &Arc<Catalog>,
        subject: &Subject,
        latest: Arc<Loaded>,
    ) -> Result<Arc<Loaded>> {
        let current = self.versions().get(subject).cloned();
        let next = match current {
            Some(current) => catalog.within_group(subject, &current, latest).await?,
            None => latest,
        };
        self.versions().insert(subject.clone(), Arc::clone(&next));
        Ok(next)
    }

    fn subject_of(&self, record: &RecordType) -> Option<Subject> {
        let versions = self.versions();
        let found = versions.iter().find(|(_, it)| it.contract() == record.contract());
        found.map(|(subject, _)| subject.clone())
    }

    fn versions(&self) -> MutexGuard<'_, HashMap<Subject, Arc<Loaded>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Client {
    /// Adds to `error` how to select another group, if `value` fits that and not `record`.
    pub(in crate::client) async fn suggest_group<T: Encode + ?Sized>(
        &self,
        (options, following): (&Options, &Following),
        (value, record): (&T, &RecordType),
        error: Error,
    ) -> Error {
        let Some(subject) = following.subject_of(record).filter(|_| !error.is_retriable()) else {
            return error;
        };
        // Without metadata there are no groups, and most failures end here.
        if record.contract().metadata.is_none()
            || value.rust_type().is_generated()
            || self.fits(options, value, record)
        {
            return error;
        }
        let groups = self.catalogs[0].other_groups(&subject, &record.loaded).await;
        let fits = |group: &Group| {
            record.in_version(&group.loaded).is_ok_and(|it| self.fits(options, value, &it))
        };
        let Some(Group { property, number, loaded }) = groups.into_iter().flatten().find(fits)
        else {
            return error;
        };
        error.remark(&match loaded.contract().property(&property) {
            Some(group) => format!(
                "the value fits the compatibility group `{property}={group}`; to write in it, use \
                 `with_selection(Selection::group({property:?}, {group:?}))`"
            ),
            None => format!(
                "the value fits version {number}, which has no `{property}` for `Selection::group` \
                 to go by; to write with it, use `with_selection(Selection::Version({number}))`"
            ),
        })
    }

    /// Whether `value` fits the schema. No rule runs.
    fn fits<T: Encode + ?Sized>(&self, options: &Options, value: &T, record: &RecordType) -> bool {
        let branch = options.record_name.as_deref().and_then(|name| record.branch(name).ok()?);
        let mut tape = Tape { limits: self.wiring.settings.limits, ..Tape::default() };
        let record = branch.as_ref().unwrap_or(record);
        value.put(Sink { record, tape: &mut tape, message: &mut Vec::new(), own: None }).is_ok()
            && match (&record.loaded.schema.detail, tape.cells.first()) {
                (Detail::Json(schema), Some(root)) => {
                    schema.test.passes(&tape, root).unwrap_or(false)
                }
                _ => true,
            }
    }
}
