//! Keeps "the latest version" fresh in the background, so that no record waits for it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{Catalog, Selected};
use crate::{Error, ErrorKind, Result, Subject, Version, schema::Loaded, support::runtime};

/// A watch that no plan depends on ends after this many refreshes that nobody asked for.
const IDLE_REFRESHES: u32 = 10;
/// The generation of a watch that has ended. Nobody has seen it, not even a caller who came just then.
const ENDED: u64 = u64::MAX;

/// A subject, and the metadata that its version must have.
pub(super) type Watched = (Subject, BTreeMap<String, String>);

pub(super) struct Watch {
    current: Mutex<Result<Arc<Loaded>>>,
    generation: AtomicU64,
    idle_refreshes: AtomicU32,
    /// Each [`Freshness`] holds a clone.
    users: Arc<()>,
    fork: forkguard::Guard,
}

impl Watch {
    /// A forked child has the watch, but not the task that refreshes it.
    #[inline]
    fn is_inherited(&self) -> bool {
        self.fork.clone().detected_fork()
    }

    fn contract(&self) -> Option<Arc<Loaded>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone().ok()
    }
}

/// Tells whether a selected contract is still the one to use.
#[derive(Clone)]
pub(crate) struct Freshness(Option<(Arc<Watch>, u64, Arc<()>)>);

impl Freshness {
    pub const FOR_GOOD: Self = Self(None);

    #[inline]
    pub fn holds(&self) -> bool {
        self.0.as_ref().is_none_or(|(watch, seen, _)| {
            watch.generation.load(Relaxed) == *seen && !watch.is_inherited()
        })
    }
}

impl Catalog {
    pub(super) async fn latest(
        self: &Arc<Self>,
        subject: &Subject,
        metadata: &BTreeMap<String, String>,
    ) -> Result<Selected> {
        let watched = (subject.clone(), metadata.clone());
        let watch_after = |inherited| {
            let (this, owned) = (Arc::clone(self), watched.clone());
            self.watches.get(watched.clone(), move || this.start_watch(owned, inherited))
        };
        let mut watch = watch_after(None).await?;
        if watch.is_inherited() {
            self.watches.forget(&watched);
            watch = watch_after(watch.contract()).await?;
        }
        watch.idle_refreshes.store(0, Relaxed);
        let current = watch.current.lock().unwrap_or_else(PoisonError::into_inner);
        let (seen, user) =
            (watch.generation.load(Relaxed).min(ENDED - 1), Arc::clone(&watch.users));
        let freshness = Freshness(Some((Arc::clone(&watch), seen, user)));
        current.clone().map(|loaded| Selected { loaded, freshness })
    }

    async fn start_watch(
        self: Arc<Self>,
        watched: Watched,
        inherited: Option<Arc<Loaded>>,
    ) -> Result<Arc<Watch>> {
        let first = match (self.fetch_latest(&watched, inherited.as_ref()).await, inherited) {
            (Err(error), Some(known)) if keeps_serving(&watched, &error) => known,
            (fetched, _) => fetched?,
        };
        let fork = forkguard::Guard::try_new()
            .map_err(|_| Error::new(ErrorKind::Io, "cannot watch for a fork"))?;
        let watch = Arc::new(Watch {
            current: Mutex::new(Ok(first)),
            generation: AtomicU64::new(0),
            idle_refreshes: AtomicU32::new(0),
            users: Arc::default(),
            fork,
        });
        if let Some(interval) = self.wiring.settings.refresh {
            runtime::detach(refresh(
                Arc::downgrade(&self),
                Arc::downgrade(&watch),
                watched,
                interval,
            ));
        }
        Ok(watch)
    }

    pub(super) async fn fetch_latest(
        &self,
        (subject, metadata): &Watched,
        known: Option<&Arc<Loaded>>,
    ) -> Result<Arc<Loaded>> {
        let version = match metadata.is_empty() {
            true => self.registry.version(subject, Version::Latest).await?,
            false => self.latest_with_metadata(subject, metadata).await?,
        };
        let version = version.with_embedded_rules()?;
        match known.filter(|known| known.version == version) {
            Some(unchanged) => Ok(Arc::clone(unchanged)),
            None => self.load_version_of(subject, version).await,
        }
    }
}

async fn refresh(catalog: Weak<Catalog>, watch: Weak<Watch>, watched: Watched, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        let (Some(catalog), Some(watch)) = (catalog.upgrade(), watch.upgrade()) else { return };
        let is_idle = watch.idle_refreshes.fetch_add(1, Relaxed) >= IDLE_REFRESHES;
        if is_idle && Arc::strong_count(&watch.users) == 1 {
            catalog.watches.forget(&watched);
            watch.generation.store(ENDED, Relaxed);
            return;
        }
        let known = watch.contract();
        match catalog.fetch_latest(&watched, known.as_ref()).await {
            Ok(latest) if known.is_some_and(|known| Arc::ptr_eq(&known, &latest)) => {}
            Err(error) if keeps_serving(&watched, &error) => {}
            changed => {
                let mut current = watch.current.lock().unwrap_or_else(PoisonError::into_inner);
                *current = changed;
                watch.generation.fetch_add(1, Relaxed);
            }
        }
    }
}

/// Whether the last known contract outlasts `error`, which is then logged.
fn keeps_serving((subject, _): &Watched, error: &Error) -> bool {
    // Only the registry's own word takes a contract away. A bare 404 may be a gateway's.
    let keeps = error.is_retriable()
        || error.code() == Some(404)
        || matches!(error.kind(), ErrorKind::Denied | ErrorKind::Registry);
    if keeps {
        tracing::warn!(subject = subject.as_str(), %error, "the last known contract keeps serving");
    }
    keeps
}
