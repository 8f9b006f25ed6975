//! What happens after a rule, beyond `NONE`, `ERROR` and `DLQ`.

use super::{MessageRule, RuleContext};
use crate::{Direction, Error, Result, Rule, Subject, ValueRef};

/// An action that rules can name in `onSuccess` and `onFailure`.
pub trait Action: Send + Sync + 'static {
    /// Its name in contracts, in upper case.
    fn action_type(&self) -> &str;

    /// Runs once for each record, on the caller's thread. After `Ok` the record goes on to the
    /// next rule, even if this one failed; an error ends the call.
    fn run(&self, event: &RuleEvent<'_>) -> Result<()>;
}

/// How a rule ended on one record.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct RuleEvent<'a> {
    /// The rule.
    pub rule: &'a Rule,
    /// The subject of its contract.
    pub subject: &'a Subject,
    /// The topic that the record is for or from.
    pub topic: &'a str,
    /// The way the record is travelling.
    pub direction: Direction,
    /// Why it failed, if it did.
    pub error: Option<&'a Error>,
    /// The record as it is now, which may be in clear. An encoding rule has none.
    pub message: Option<ValueRef<'a>>,
}

/// Sees each record in clear, once: on write just before encryption, on read after the rules.
pub trait Monitor: Send + Sync + 'static {
    /// What to show this contract's records to, if anything. `context.rule` is a stand-in, and
    /// the rule's result is ignored.
    fn attach(&self, context: &RuleContext<'_>) -> Result<Option<Box<dyn MessageRule>>>;
}
