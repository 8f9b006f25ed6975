//! What the commands that talk to brokers share.

mod brokers;
pub mod envelope;
mod events;
mod reading;
mod run;

pub use brokers::BrokerArgs;
pub use reading::{Client, Ends, POLL, Scope, TopicReader};
pub use run::Run;
