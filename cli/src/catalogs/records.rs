//! Records under Glue or Iglu.

use std::path::PathBuf;

use kafka_contracts::{
    Builder, Properties, Result,
    authoring::ContractFile,
    catalogs::IgluRegistry,
    registry::{HttpRegistry, Registry},
};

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
    /// A contract file for a version in Glue or Iglu that embeds no rules; may be repeated
    #[arg(long, value_name = "FILE", requires = "other_registry")]
    contract: Vec<PathBuf>,
}

enum Other {
    Iglu(IgluRegistry),
    #[cfg(feature = "glue")]
    Glue(kafka_contracts::catalogs::GlueRegistry),
}

impl RegistryArgs {
    pub fn is_given(&self) -> bool {
        self.glue.is_some() || self.iglu.is_some()
    }

    pub fn builder(&self, client: &ClientArgs) -> Result<Builder> {
        let properties = client.properties()?;
        let builder = kafka_contracts::builder().properties(&properties);
        let builder = match self.other(&properties)? {
            None => return client.builder(),
            Some(Other::Iglu(iglu)) => builder.registry(iglu),
            #[cfg(feature = "glue")]
            Some(Other::Glue(glue)) => builder.registry(glue),
        };
        match properties.get("schema.registry.url").or(properties.get("url")) {
            Some(_) => Ok(builder.also_read_from(HttpRegistry::from_properties(&properties)?)),
            None => Ok(builder),
        }
    }

    /// Glue or Iglu, if the call names one.
    pub fn registry(&self, client: &ClientArgs) -> Result<Option<Box<dyn Registry>>> {
        Ok(self.other(&client.properties()?)?.map(|other| match other {
            Other::Iglu(iglu) => Box::new(iglu) as Box<dyn Registry>,
            #[cfg(feature = "glue")]
            Other::Glue(glue) => Box::new(glue),
        }))
    }

    fn other(&self, properties: &Properties) -> Result<Option<Other>> {
        let files = self.contract.iter().map(|path| ContractFile::load(existing(path)?));
        let files = files.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(Some(match (&self.glue, self.iglu.as_ref().zip(self.vendor.as_ref())) {
            (None, None) => return Ok(None),
            (None, Some((place, vendor))) => {
                let iglu = super::iglu(vendor, place, properties);
                Other::Iglu(files.fold(iglu, |it, file| it.contract(file)).build()?)
            }
            #[cfg(feature = "glue")]
            (Some(name), _) => {
                let glue = super::glue(Some(name), properties);
                Other::Glue(files.fold(glue, |it, file| it.contract(file)).build()?)
            }
            #[cfg(not(feature = "glue"))]
            (Some(_), _) => return Err(super::no_glue()),
        }))
    }
}
