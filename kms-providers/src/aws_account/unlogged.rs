//! At the trace level the AWS SDK logs whole requests and replies, which hold keys and credentials.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tracing::{instrument::WithSubscriber, level_filters::LevelFilter, subscriber::NoSubscriber};

/// Runs a call of the SDK so that its trace events reach neither `tracing` nor `log`.
pub async fn unlogged<F: Future>(call: F) -> F::Output {
    let mut call = pin!(call);
    let call = poll_fn(|context| {
        let _lowered = LoweredLog::new();
        call.as_mut().poll(context)
    });
    if LevelFilter::current() == LevelFilter::TRACE {
        call.with_subscriber(NoSubscriber::new()).await
    } else {
        call.await
    }
}

/// Keeps the `log` crate below the trace level while it lives.
///
/// `tracing` writes to `log` in a program that has no subscriber. Setting one, even for a single
/// call, would end that for good, and `log` has only one level for all threads.
struct LoweredLog;

impl LoweredLog {
    fn new() -> Option<Self> {
        let mut alive = Self::alive();
        if *alive == 0 && log::max_level() < log::LevelFilter::Trace {
            return None;
        }
        log::set_max_level(log::max_level().min(log::LevelFilter::Debug));
        *alive += 1;
        Some(Self)
    }

    fn alive() -> MutexGuard<'static, usize> {
        static ALIVE: Mutex<usize> = Mutex::new(0);
        ALIVE.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for LoweredLog {
    fn drop(&mut self) {
        let mut alive = Self::alive();
        *alive -= 1;
        if *alive == 0 && log::max_level() == log::LevelFilter::Debug {
            log::set_max_level(log::LevelFilter::Trace);
        }
    }
}
