//! Stands in for the compiler, in a build without the `protobuf` feature.

use crate::{Contract, Format, Limits, Result, schema::Schema};

impl super::ProtobufSchema {
    pub fn parse(_: &str, _: &[(String, Contract)], _: &Limits) -> Result<Schema> {
        Err(Format::Protobuf.disabled())
    }
}

/// Fails, as the schema cannot be parsed.
pub fn imports_of(_: &str, _: &Limits) -> Result<Vec<String>> {
    Err(Format::Protobuf.disabled())
}

/// No import is built in.
pub fn is_builtin_import(_: &str) -> bool {
    false
}

/// No import is built in.
pub fn import_to_register(_: &str) -> Option<(crate::Subject, &'static str)> {
    None
}
