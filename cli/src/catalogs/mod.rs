//! The flags and steps for Glue, Iglu, Segment and RudderStack.

mod documents;
mod publishing;
mod records;

pub use documents::{DocumentArgs, Service};
#[cfg(feature = "glue")]
use kafka_contracts::catalogs::{GlueRegistry, GlueRegistryBuilder};
use kafka_contracts::{
    Properties,
    catalogs::{Endpoint, IgluRegistry, IgluRegistryBuilder},
};
pub use publishing::ServiceArgs;
pub use records::RegistryArgs;

/// `place` is a server's URL, or a folder.
fn iglu(vendor: &str, place: &str, properties: &Properties) -> IgluRegistryBuilder {
    match place.contains("://") {
        true => {
            IgluRegistry::builder(vendor).server(Endpoint::new().url(place).properties(properties))
        }
        false => IgluRegistry::builder(vendor).folder(place),
    }
}

#[cfg(feature = "glue")]
fn glue(name: Option<&str>, properties: &Properties) -> GlueRegistryBuilder {
    let builder = GlueRegistry::builder().properties(properties);
    name.into_iter().fold(builder, GlueRegistryBuilder::registry_name)
}

#[cfg(not(feature = "glue"))]
fn no_glue() -> kafka_contracts::Error {
    crate::outcome::wrong_call("this build lacks Glue: install it with `--features glue`")
}
