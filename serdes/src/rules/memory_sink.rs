//! Dead letters that stay in the process.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;

use super::{DeadLetter, DeadLetterSink};
use crate::{Error, ErrorKind, Result};

/// Keeps dead letters in memory, for tests and for programs that store them themselves. Clones
/// share the letters.
///
/// While it is full it refuses letters with a retriable error, so none is dropped.
#[derive(Clone)]
pub struct MemorySink {
    letters: Arc<Mutex<Vec<DeadLetter>>>,
    capacity: usize,
}

impl MemorySink {
    /// A sink with room for 10,000 letters.
    pub fn new() -> Self {
        Self::with_capacity(10_000)
    }

    /// A sink with room for `capacity` letters.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { letters: Arc::default(), capacity }
    }

    /// Removes the letters, and gives them oldest first.
    pub fn take(&self) -> Vec<DeadLetter> {
        std::mem::take(&mut self.letters())
    }

    fn letters(&self) -> MutexGuard<'_, Vec<DeadLetter>> {
        self.letters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for MemorySink {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl DeadLetterSink for MemorySink {
    async fn send(&self, letter: DeadLetter) -> Result<()> {
        let mut letters = self.letters();
        if letters.len() >= self.capacity {
            let message = format!("the in-memory sink is full at {} letters", self.capacity);
            return Err(Error::new(ErrorKind::Limit, message).retriable());
        }
        letters.push(letter);
        Ok(())
    }
}

impl fmt::Debug for MemorySink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("MemorySink").field("letters", &self.letters().len()))
            .field("capacity", &self.capacity)
            .finish()
    }
}
