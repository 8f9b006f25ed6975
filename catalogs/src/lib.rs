//! One contract in other registries: AWS Glue, Snowplow Iglu, Segment and RudderStack.
//!
//! `GlueRegistry` and [`IgluRegistry`] serve the serializers in place of a Confluent registry.
//! [`Export`] turns a contract of any format into the document of Iglu or of a [`TrackingPlan`].

mod contracts;
mod endpoint;
mod export;
#[cfg(feature = "glue")]
mod glue;
mod iglu;
mod plans;
mod published;

pub use endpoint::Endpoint;
pub use export::{Document, Export, Unenforced};
#[cfg(feature = "glue")]
pub use glue::{GlueCompression, GlueRegistry, GlueRegistryBuilder};
pub use iglu::{IgluRegistry, IgluRegistryBuilder};
pub use plans::TrackingPlan;
pub use published::Published;
