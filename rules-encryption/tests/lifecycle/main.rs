//! The encryption rules against a fake key store and KMS.

mod admin;
mod client;
mod creation;
mod fakes;
mod faults;
mod refusals;
mod rotation;
mod values;
