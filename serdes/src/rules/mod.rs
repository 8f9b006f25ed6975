//! The traits that extend the rule engine.

mod action;
pub(crate) mod context;
pub(crate) mod dead_letter;
pub(crate) mod executor;
mod field;
pub(crate) mod lineage;
mod memory_sink;
pub(crate) mod reshape;
pub(crate) mod seal;

pub use action::{Action, Monitor, RuleEvent};
pub(crate) use context::MessageType;
pub use context::RuleContext;
pub use dead_letter::{DeadLetter, DeadLetterSink};
pub use executor::{
    CompiledRule, Executor, FieldRule, Halt, MessageRule, Outcome, PayloadRule, Protection,
};
pub(crate) use executor::{InlineCheck, InlineVerdict, Reason};
pub use field::{FieldOutcome, FieldRef, FieldSite, FieldType, Output};
pub use memory_sink::MemorySink;
pub(crate) use reshape::{Reshape, Source};
pub(crate) use seal::{Opened, SealRule};

pub use crate::error::{DeadLetterPayload, DeadLetterStatus};
