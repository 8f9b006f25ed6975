//! The traits that extend the rule engine.

mod action;
mod context;
mod dead_letter;
mod executor;
mod field;
pub mod lineage;
mod memory_sink;
mod reshape;

pub use action::{Action, Monitor, RuleEvent};
pub use context::{MessageType, RuleContext};
pub use dead_letter::{DeadLetter, DeadLetterSink};
pub(crate) use executor::Reason;
pub use executor::{
    CompiledRule, Executor, FieldRule, Halt, InlineCheck, InlineVerdict, MessageRule, Outcome,
    PayloadRule, Protection,
};
pub use field::{FieldOutcome, FieldRef, FieldSite, FieldType, Output};
pub use memory_sink::MemorySink;
pub use reshape::{Reshape, Source};

pub use crate::error::{DeadLetterPayload, DeadLetterStatus};
