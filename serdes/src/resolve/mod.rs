//! From topics, ids and selections to parsed contracts: async, rare, and cached.

mod catalog;
mod chain;
mod embedded;
mod generated;
mod history;
mod lost_rules;
pub(crate) mod protection;
mod references;
mod register;
mod subject;
mod watch;

pub(crate) use catalog::{Catalog, Selected, off_thread};
pub use generated::EmbeddedContract;
pub(crate) use generated::Generated;
pub(crate) use history::Group;
pub use history::MAJOR_VERSION_PROPERTIES;
pub(crate) use register::LocalSchema;
pub use subject::ClusterId;
pub(crate) use subject::Naming;
pub(crate) use watch::Freshness;
