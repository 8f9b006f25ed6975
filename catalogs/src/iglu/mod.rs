//! Snowplow's Iglu.

mod document;
mod framing;
mod key;
mod repository;
mod store;

use std::{fmt, path::PathBuf, sync::Arc};

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_serdes::{Error, ErrorKind, Result};
use repository::Repository;
use store::Store;

use crate::{
    Endpoint, Export, Published,
    contracts::{Contracts, impl_registry},
    published::Run,
};

/// An Iglu server or static folder. As a registry, it makes the serializers write and read
/// self-describing JSON.
///
/// A subject is a schema's name under the registry's vendor, or `VENDOR/NAME`. A topic's is the
/// topic, with `_` for each dot.
#[derive(Clone)]
pub struct IgluRegistry(Arc<Contracts<Store>>);

/// Builds an [`IgluRegistry`].
#[derive(Clone)]
#[must_use]
pub struct IgluRegistryBuilder {
    vendor: String,
    location: Option<Location>,
    is_public: bool,
    files: Vec<ContractFile>,
}

#[derive(Clone)]
enum Location {
    Server(Endpoint),
    Folder(PathBuf),
}

impl IgluRegistry {
    /// A registry whose subjects belong to `vendor`, such as `com.example`. It reads the records
    /// of other vendors too.
    pub fn builder(vendor: impl Into<String>) -> IgluRegistryBuilder {
        let (vendor, files) = (vendor.into(), Vec::new());
        IgluRegistryBuilder { vendor, location: None, is_public: false, files }
    }

    /// Adds the export as the version that follows the highest one, unless a version has this
    /// schema, and reads it back.
    pub async fn publish(&self, export: &Export) -> Result<Published> {
        Ok(self.0.store.publish(export, Run::Real).await?.1)
    }

    /// What [`publish`](Self::publish) would do. It only reads.
    pub async fn dry_run(&self, export: &Export) -> Result<Published> {
        Ok(self.0.store.publish(export, Run::Dry).await?.1)
    }
}

impl_registry!(IgluRegistry);

impl IgluRegistryBuilder {
    /// Uses an Iglu server. Without a token, the API key is `IGLU_API_KEY`, if that is set.
    pub fn server(mut self, endpoint: Endpoint) -> Self {
        self.location = Some(Location::Server(endpoint));
        self
    }

    /// Uses a static repository: a folder with `schemas/VENDOR/NAME/jsonschema/VERSION` in it.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.location = Some(Location::Folder(path.into()));
        self
    }

    /// Whether a server lets anyone read what is published. The default is not.
    pub fn public(mut self, is_public: bool) -> Self {
        self.is_public = is_public;
        self
    }

    /// Gives the version that has this file's JSON Schema the file's rules, tags and metadata.
    /// Once there is a file, a version that has none is refused.
    pub fn contract(mut self, file: ContractFile) -> Self {
        self.files.push(file);
        self
    }

    /// Checks the settings and the files. It does not contact a server.
    pub fn build(self) -> Result<IgluRegistry> {
        key::check_vendor(&self.vendor)?;
        let repository = match &self.location {
            Some(Location::Server(endpoint)) => Repository::server(endpoint, self.is_public)?,
            Some(Location::Folder(root)) => Repository::folder(root)?,
            None => return Err(Error::new(ErrorKind::Config, "Iglu needs a server or a folder")),
        };
        let store = Store { repository, vendor: self.vendor };
        Ok(IgluRegistry(Arc::new(Contracts::new(store, &self.files)?)))
    }
}

impl fmt::Debug for IgluRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IgluRegistry").field("vendor", &self.0.store.vendor).finish_non_exhaustive()
    }
}

impl fmt::Debug for IgluRegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IgluRegistryBuilder").field("vendor", &self.vendor).finish_non_exhaustive()
    }
}
