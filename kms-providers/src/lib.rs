//! Key management services for `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "aws-account")]
#[doc(hidden)]
pub mod aws_account;
#[cfg(feature = "azure")]
mod azure;
mod common;
mod configured;
#[cfg(feature = "gcp")]
mod gcp;
mod local;
#[cfg(feature = "vault")]
mod vault;

#[cfg(feature = "aws")]
pub use aws::{AwsKms, AwsKmsBuilder};
#[cfg(feature = "azure")]
pub use azure::{AzureKms, AzureKmsBuilder};
pub use common::KmsRetry;
pub use configured::{PROPERTY_NAMES, from_properties};
#[cfg(feature = "gcp")]
pub use gcp::{GcpKms, GcpKmsBuilder};
pub use local::LocalKms;
#[cfg(feature = "vault")]
pub use vault::{VaultKms, VaultKmsBuilder};
