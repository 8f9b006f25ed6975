//! The providers that need no outside service. GCP and Azure have no emulator, so their real SDKs
//! call servers written from their REST documentation.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "gcp")]
mod gcp;
mod local;
mod settings;
