//! Records under Glue or Iglu.

use std::path::PathBuf;

use kafka_contracts::{Builder, Result, authoring::ContractFile, registry::HttpRegistry};

use crate::{connection::ClientArgs, contract_files::existing};

#[derive(clap::Args)]
pub struct RegistryArgs {
    /// Use this AWS Glue registry; `--registry` then keeps the keys, and its records are read too
    #[arg(long, value_name = "NAME", group = "other_registry")]
    glue: Option<String>,
    /// Use self-describing JSON, with this Iglu server or folder
    #[arg(long, value_name = "URL|FOLDER", group = "other_registry", requires = "vendor")]
    iglu: Option<String>,
    /// Iglu's vendor, such as com.example
    #[arg(long, requires = "iglu")]
    vendor: Option<String>,
    /// A contract file with the rules of one version in Glue or Iglu; may be repeated
    #[arg(long, value_name = "FILE", requires = "other_registry")]
    contract: Vec<PathBuf>,
}

impl RegistryArgs {
    pub fn builder(&self, client: &ClientArgs) -> Result<Builder> {
        let properties = client.properties()?;
        let files = self.contract.iter().map(|path| ContractFile::load(existing(path)?));
        let files = files.collect::<Result<Vec<_>>>()?.into_iter();
        let builder = kafka_contracts::builder().properties(&properties);
        let builder = match (&self.glue, self.iglu.as_ref().zip(self.vendor.as_ref())) {
            (None, None) => return client.builder(),
            (None, Some((place, vendor))) => {
                let iglu = super::iglu(vendor, place, &properties);
                builder.registry(files.fold(iglu, |it, file| it.contract(file)).build()?)
            }
            #[cfg(feature = "glue")]
            (Some(name), _) => {
                let glue = super::glue(Some(name), &properties);
                builder.registry(files.fold(glue, |it, file| it.contract(file)).build()?)
            }
            #[cfg(not(feature = "glue"))]
            (Some(_), _) => return Err(super::no_glue()),
        };
        match properties.get("schema.registry.url").or(properties.get("url")) {
            Some(_) => Ok(builder.also_read_from(HttpRegistry::from_properties(&properties)?)),
            None => Ok(builder),
        }
    }
}
