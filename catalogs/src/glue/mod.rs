//! AWS Glue Schema Registry.

mod api;
mod builder;
mod definition;
mod framing;
mod store;

use std::{fmt, sync::Arc};

pub use builder::GlueRegistryBuilder;
pub use framing::GlueCompression;
use kafka_contracts_serdes::Result;
use store::Store;

use crate::{
    Export, Published,
    contracts::{Contracts, impl_registry},
    published::Run,
};

/// A registry in AWS Glue. It makes the serializers write and read Glue's framing.
///
/// A subject is a schema's name. A topic's values have the topic's name, as with AWS's serializers,
/// and its keys that name with `-key`.
#[derive(Clone)]
pub struct GlueRegistry(Arc<Contracts<Store>>);

impl GlueRegistry {
    /// Starts from `default-registry` and the SDK's default credential chain.
    pub fn builder() -> GlueRegistryBuilder {
        GlueRegistryBuilder::default()
    }

    /// Registers the export's schema in its own format, unless Glue has it, waits for the
    /// compatibility check, and reads it back.
    pub async fn publish(&self, export: &Export) -> Result<Published> {
        self.0.store.publish(export, Run::Real).await
    }

    /// Whether [`publish`](Self::publish) would send anything. It only reads.
    pub async fn dry_run(&self, export: &Export) -> Result<Published> {
        self.0.store.publish(export, Run::Dry).await
    }
}

impl_registry!(GlueRegistry);

impl fmt::Debug for GlueRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.0.store.api.registry;
        f.debug_struct("GlueRegistry").field("name", name).finish_non_exhaustive()
    }
}
