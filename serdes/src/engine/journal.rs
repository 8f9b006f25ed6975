//! What one record remembers between attempts.
//!
//! A plan never waits. When a rule needs a key, the attempt stops, the caller awaits the load, and
//! the record starts again from its first rule.

use futures_util::future::BoxFuture;

use super::Refusal;
use crate::{Contract, Error, ErrorKind, Result, support::runtime};

/// Why an attempt ended early.
pub(crate) enum Stop {
    Failed(Error),
    /// The rule at this position needs a load.
    Waiting(Box<(u32, BoxFuture<'static, Result<()>>)>),
    /// A rule's action is `DLQ`.
    Refused(Box<Refusal>),
}

#[derive(Default)]
pub(crate) struct Journal {
    /// The rules before this position have had their actions.
    pub settled: u32,
    waits: u32,
    failed_loads: Vec<(u32, Error)>,
    /// The fields that this attempt left as ciphertext.
    pub sealed: Vec<String>,
    /// The failures that this attempt went past.
    pub tolerated: Vec<Error>,
}

/// One attempt.
pub(crate) struct Run<'a> {
    pub topic: &'a str,
    /// The name of a rule to leave out.
    pub skipped: Option<&'a [u8]>,
    /// Whether only the rules that keep values secret run.
    pub only_protecting: bool,
    pub journal: &'a mut Journal,
}

impl Journal {
    /// Awaits what the rule at `position` needs, and gets ready for the next attempt.
    pub async fn wait(
        &mut self,
        (position, load): (u32, BoxFuture<'static, Result<()>>),
    ) -> Result<()> {
        const MOST_WAITS: u32 = 256;
        self.waits += 1;
        if self.waits > MOST_WAITS {
            let message = format!("the record's rules had to wait more than {MOST_WAITS} times");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if let Err(error) = runtime::spawn(load).await {
            self.failed_loads.push((position, error));
        }
        self.settled = self.settled.max(position);
        self.sealed.clear();
        self.tolerated.clear();
        Ok(())
    }

    #[inline]
    pub fn failed_load(&self, position: u32) -> Option<&Error> {
        self.failed_loads.iter().find(|(at, _)| *at == position).map(|(_, error)| error)
    }
}

impl Stop {
    /// Names the owner of the contract that stopped the record.
    #[cold]
    pub fn owned_by(self, contract: &Contract) -> Self {
        match self {
            Self::Failed(error) => {
                let path =
                    error.segments().iter().cloned().map(crate::error::Segment::shown).collect();
                Self::Failed(error.at(path).with_owner(contract.owner()))
            }
            Self::Refused(mut refusal) => {
                refusal.error = refusal.error.with_owner(contract.owner());
                Self::Refused(refusal)
            }
            waiting => waiting,
        }
    }
}

impl From<Error> for Stop {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
