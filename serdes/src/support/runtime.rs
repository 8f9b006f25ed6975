//! The threads that talk to registries and key services.
//!
//! All I/O runs here, never on the caller's executor. So callers need no runtime, may block inside
//! their own, and cannot strand a shared load by dropping a future.

use std::{
    pin::pin,
    sync::{Arc, LazyLock},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
};

use tokio::runtime::{Builder, Handle, Runtime};

use super::PerProcess;
use crate::{Error, ErrorKind, Result};

/// Starts `task` at once. Dropping the returned future does not stop it.
pub fn spawn<T, F>(task: F) -> impl Future<Output = Result<T>> + Send + 'static
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let started = handle().map(|handle| handle.spawn(task));
    // Unconstrained: a caller that blocks inside a Tokio task must not run out of its budget.
    tokio::task::unconstrained(async move {
        let panicked = |_| Error::new(ErrorKind::Io, "a background task panicked");
        started?.await.map_err(panicked)?
    })
}

/// Runs `work`, which blocks, where it holds up no task.
pub async fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let panicked = |_| Error::new(ErrorKind::Io, "a background task panicked");
    tokio::task::unconstrained(handle()?.spawn_blocking(work)).await.map_err(panicked)?
}

/// Waits, whatever executor the caller has.
pub async fn sleep(duration: std::time::Duration) -> Result<()> {
    spawn(async move {
        tokio::time::sleep(duration).await;
        Ok(())
    })
    .await
}

/// Starts a task that nobody waits for.
pub fn detach(task: impl Future<Output = ()> + Send + 'static) {
    match handle() {
        Ok(handle) => drop(handle.spawn(task)),
        Err(error) => tracing::error!(%error, "background work cannot start"),
    }
}

/// Waits on this thread for a future whose I/O goes through [`spawn`].
pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// The runtime of this process, started on first use.
pub fn handle() -> Result<Handle> {
    static RUNTIME: LazyLock<PerProcess<Runtime>> = LazyLock::new(PerProcess::default);

    let runtime = RUNTIME.get_or_make(|| {
        Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("kafka-contracts")
            .thread_stack_size(16 << 20)
            .enable_all()
            .build()
            .map_err(|cause| Error::io("start a thread", cause))
    })?;
    Ok(runtime.handle().clone())
}
