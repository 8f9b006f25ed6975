//! The imports that registries do not store, so that every client must bring them.

use protox::file::{File, FileResolver, GoogleFileResolver};

macro_rules! sources {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("builtin/", $path)))),*] };
}

/// `google/protobuf/*` comes with `protox`.
const SOURCES: &[(&str, &str)] = sources! {
    "confluent/meta.proto"
    "confluent/type/decimal.proto"
};

/// Whether an import needs no reference.
pub fn is_builtin_import(path: &str) -> bool {
    SOURCES.iter().any(|(known, _)| *known == path) || path.starts_with("google/protobuf/")
}

pub(super) fn open(path: &str) -> Result<File, protox::Error> {
    match SOURCES.iter().find(|(known, _)| *known == path) {
        Some((_, source)) => File::from_source(path, source),
        None => GoogleFileResolver::new().open_file(path),
    }
}
