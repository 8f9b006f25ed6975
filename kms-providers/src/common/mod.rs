//! What the providers share.

pub mod settings;
