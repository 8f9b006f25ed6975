//! What the commands that talk to brokers share.

mod brokers;
pub mod envelope;
mod events;
mod letter_summary;
mod reading;
mod run;

pub use brokers::{BrokerArgs, Brokers};
pub use letter_summary::{LetterSummary, time_text};
pub use reading::{Client, Ends, POLL, Scope, TopicReader};
pub use run::Run;
