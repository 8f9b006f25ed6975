//! What one record remembers between attempts.
//!
//! A plan never waits. When a rule needs a key, the attempt stops, the caller awaits the load, and
//! the record starts again from its first rule.

use futures_util::future::BoxFuture;

use super::{
    Refusal,
    ciphertexts::{Ciphertexts, Left, Reason},
};
use crate::{Contract, Error, ErrorKind, Result, coverage::Disclosure, support::runtime};

/// Why an attempt ended early.
pub(crate) enum Stop {
    Failed(Error),
    Waiting(Box<Wait>),
    /// A rule's action is `DLQ`.
    Refused(Box<Refusal>),
}

/// What has to happen before the next attempt.
pub(crate) struct Wait {
    /// The position of the rule that needs it.
    pub rule: u32,
    /// The position that the attempt had come to.
    pub reached: u32,
    pub load: Option<BoxFuture<'static, Result<()>>>,
}

#[derive(Default)]
pub(crate) struct Journal {
    /// The rules before this position have had their actions.
    pub settled: u32,
    waits: u32,
    failed_loads: Vec<(u32, Error)>,
    /// Most records leave no value encrypted, and pay for none of this.
    pub ciphertexts: Option<Box<Ciphertexts>>,
    /// The failures that this attempt went past.
    pub tolerated: Vec<Error>,
    /// The sealed fields whose key was destroyed.
    pub erased: Vec<String>,
}

/// One attempt.
pub(crate) struct Attempt<'a> {
    pub topic: &'a str,
    /// The name of a rule to leave out.
    pub skipped: Option<&'a [u8]>,
    /// Whether only the rules that keep values secret run.
    pub only_protecting: bool,
    pub disclosure: &'a Disclosure,
    /// Plans share their migration rules, so the positions of those count from here.
    pub first_position: u32,
    pub journal: &'a mut Journal,
}

impl Journal {
    /// Awaits what a rule needs, and gets ready for the next attempt.
    pub async fn wait(&mut self, Wait { rule, reached, load }: Wait) -> Result<()> {
        const MOST_WAITS: u32 = 256;
        self.waits += 1;
        if self.waits > MOST_WAITS {
            let message = format!("the record's rules had to wait more than {MOST_WAITS} times");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if let Some(load) = load
            && let Err(error) = runtime::spawn(load).await
        {
            self.failed_loads.push((rule, error));
        }
        self.settled = self.settled.max(reached);
        self.ciphertexts.iter_mut().for_each(|it| it.restart(rule, reached));
        self.tolerated.clear();
        self.erased.clear();
        Ok(())
    }

    #[inline]
    pub fn failed_load(&self, position: u32) -> Option<&Error> {
        self.failed_loads.iter().find(|(at, _)| *at == position).map(|(_, error)| error)
    }

    /// Whether the rule at `position` is yet to be counted and to have its action.
    #[inline]
    pub fn is_unsettled(&self, position: u32) -> bool {
        position >= self.settled
            || self.ciphertexts.as_ref().is_some_and(|it| it.unsettled.contains(&position))
    }

    /// The values that this attempt has left encrypted, if there are any.
    #[inline]
    pub fn left_encrypted(&self) -> Option<&Ciphertexts> {
        self.ciphertexts.as_deref().filter(|it| !it.is_empty())
    }

    /// A record that does not fit its schema may do so only because a value's decryption was
    /// deferred, so that is done first.
    #[cold]
    pub fn doubt(&mut self, stop: Stop) -> Stop {
        let error = match &stop {
            Stop::Failed(error) => error,
            Stop::Refused(refusal) => &refusal.error,
            Stop::Waiting(_) => return stop,
        };
        let is_misfit = matches!(
            error.kind(),
            ErrorKind::InvalidValue | ErrorKind::Malformed | ErrorKind::Migration
        );
        let mut left =
            self.left_encrypted().into_iter().flat_map(|it| it.iter().map(|(_, left)| left));
        let deferred = left.find(|it| is_misfit && it.reason == Reason::Deferred);
        drop(left);
        deferred.map_or(stop, |left| self.demand(left, 0, ""))
    }

    /// Ends an attempt that needs the plaintext of `left`, after it has come to `reached`.
    #[cold]
    pub fn demand(&mut self, Left { rule, reason }: Left, reached: u32, why: &str) -> Stop {
        let ciphertexts = self.ciphertexts.get_or_insert_default();
        if reason == Reason::Deferred {
            let load = ciphertexts.take_load(rule);
            ciphertexts.in_earnest.extend(load.is_none().then_some(rule));
            return Stop::Waiting(Box::new(Wait { rule, reached, load }));
        }
        let refusal =
            ciphertexts.refusals.iter().find(|(at, _)| *at == rule).map(|(_, error)| error.clone());
        let intended = || {
            Error::new(
                ErrorKind::Encryption,
                "the contract or the client's settings leave a value encrypted",
            )
        };
        Stop::Failed(refusal.unwrap_or_else(intended).remark(why))
    }
}

impl Stop {
    /// Readies the error for the caller: it names the contract's owner, and shows what it safely can.
    #[cold]
    pub fn reported(self, contract: &Contract, disclosure: &Disclosure) -> Self {
        let report = |error| disclosure.apply(error).with_owner(contract.owner());
        match self {
            Self::Failed(error) => Self::Failed(report(error)),
            Self::Refused(mut refusal) => {
                refusal.error = report(refusal.error);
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
