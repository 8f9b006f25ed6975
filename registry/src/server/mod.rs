//! The embedded registry behind Confluent's REST API.

mod api;
mod exchange;
mod fault;
mod listener;
mod log;

use std::{
    fmt,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock},
};

use kafka_contracts_serdes::{Error, Result, internal::support::runtime};
use tokio::task::AbortHandle;

pub use self::{fault::Fault, log::ReceivedRequest};
use self::{
    fault::Faults,
    listener::{Connection, Listener},
    log::Log,
};
use crate::EmbeddedRegistry;

/// An [`EmbeddedRegistry`] served over Confluent's REST API, for development and CI.
///
/// It has no authentication and no TLS. It runs on the library's own threads, so a plain test can
/// start it as well as an async one, and it stops when dropped.
#[must_use = "the server stops when it is dropped"]
pub struct RegistryServer {
    registry: EmbeddedRegistry,
    address: SocketAddr,
    url: String,
    shared: Arc<Shared>,
    listener: Listener,
    task: AbortHandle,
}

/// What the requests share with the server's handle.
struct Shared {
    /// Taken when the server stops, so that no connection keeps a data folder locked.
    registry: RwLock<Option<EmbeddedRegistry>>,
    faults: Mutex<Faults>,
    log: Mutex<Log>,
}

impl RegistryServer {
    /// Serves an empty registry on a free loopback port.
    pub fn start() -> Result<Self> {
        Self::serve(EmbeddedRegistry::new())
    }

    /// Serves `registry` on a free loopback port.
    pub fn serve(registry: EmbeddedRegistry) -> Result<Self> {
        Self::serve_at(registry, (Ipv4Addr::LOCALHOST, 0))
    }

    /// Serves `registry` at `address`. Whoever can reach it can read and change everything.
    pub fn serve_at(registry: EmbeddedRegistry, address: impl ToSocketAddrs) -> Result<Self> {
        let runtime = runtime::handle()?;
        let _entered = runtime.enter();
        let (listener, address) =
            Listener::bind(address).map_err(|cause| Error::io("listen", cause))?;
        let shared = Arc::new(Shared {
            registry: RwLock::new(Some(registry.clone())),
            faults: Mutex::default(),
            log: Mutex::default(),
        });
        let service = axum::Router::new()
            .fallback(exchange::handle)
            .with_state(Arc::clone(&shared))
            .into_make_service_with_connect_info::<Connection>();
        let task =
            runtime.spawn(axum::serve(listener.clone(), service).into_future()).abort_handle();
        Ok(Self { registry, address, url: url(address), shared, listener, task })
    }

    /// The value for `schema.registry.url`, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The registry that it serves. Calls on it meet no faults and are not logged.
    pub fn registry(&self) -> &EmbeddedRegistry {
        &self.registry
    }

    /// Queues a fault. A request meets the oldest one that matches it and is not used up.
    pub fn inject(&self, fault: Fault) {
        lock(&self.shared.faults).push(fault);
    }

    /// Forgets the faults that are still queued.
    pub fn clear_faults(&self) {
        lock(&self.shared.faults).clear();
    }

    /// While on, every request loses its connection. Requests are still logged.
    pub fn set_outage(&self, on: bool) {
        lock(&self.shared.faults).outage = on;
    }

    /// While on, it acts as free registries do: it drops the rule sets and metadata that it is
    /// sent without a word, and has no DEK API.
    pub fn set_community_edition(&self, on: bool) {
        lock(&self.shared.faults).community_edition = on;
    }

    /// The last 10,000 requests, oldest first.
    pub fn requests(&self) -> Vec<ReceivedRequest> {
        lock(&self.shared.log).latest.iter().cloned().collect()
    }

    /// How many requests arrived since the start, or since [`clear_requests`](Self::clear_requests).
    pub fn request_count(&self) -> usize {
        lock(&self.shared.log).count
    }

    /// Empties the log and sets the count to zero.
    pub fn clear_requests(&self) {
        *lock(&self.shared.log) = Log::default();
    }
}

/// Frees the port, closes the connections and waits for the changes that are being written.
impl Drop for RegistryServer {
    fn drop(&mut self) {
        self.task.abort();
        self.listener.close();
        self.shared.registry.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl fmt::Debug for RegistryServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegistryServer").field("url", &self.url).finish_non_exhaustive()
    }
}

fn url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        let loopback =
            if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        address.set_ip(loopback);
    }
    format!("http://{address}")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
