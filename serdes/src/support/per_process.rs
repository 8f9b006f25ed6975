//! State that a forked child must not take over from its parent.

use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;

/// A value that each process makes for itself, such as a pool of connections. In a forked child no
/// thread serves the parent's connections, so a request on one would wait for its timeout.
pub struct PerProcess<T>(Mutex<Option<(u32, Arc<T>)>>);

impl<T> PerProcess<T> {
    /// This process's value, from `make` if there is none yet. A failure is not kept.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if let Some((_, value)) = current.as_ref().filter(|(owner, _)| *owner == process) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        // Dropping the parent's value could wait for threads that the child does not have.
        std::mem::forget(current.replace((process, Arc::clone(&value))));
        Ok(value)
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}
