//! The imports that registries do not store, so that every client must bring them.

use std::{fs, path::Path};

use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::{Error, Result, Subject};

macro_rules! sources {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("builtin/", $path)))),*] };
}

/// `google/protobuf/*` comes with `protox`.
const SOURCES: &[(&str, &str)] = sources! {
    "confluent/meta.proto"
    "confluent/type/decimal.proto"
    "confluent/type/variant.proto"
    "google/type/calendar_period.proto"
    "google/type/color.proto"
    "google/type/date.proto"
    "google/type/datetime.proto"
    "google/type/dayofweek.proto"
    "google/type/decimal.proto"
    "google/type/expr.proto"
    "google/type/fraction.proto"
    "google/type/interval.proto"
    "google/type/latlng.proto"
    "google/type/money.proto"
    "google/type/month.proto"
    "google/type/phone_number.proto"
    "google/type/postal_address.proto"
    "google/type/quaternion.proto"
    "google/type/timeofday.proto"
};

pub(super) const PROTOVALIDATE: &str = "buf/validate/validate.proto";

/// Other clients and registries also bring these. Confluent's registry needs a reference for them,
/// and a file of the contract's own goes before them.
const FURTHER_SOURCES: &[(&str, &str)] = sources! {
    "additionalTypes/decimal.proto"
    "buf/validate/validate.proto"
    "google/type/localized_text.proto"
    "metadata/metadata.proto"
};

/// Writes the `.proto` files that contracts may import without a reference, such as
/// `confluent/meta.proto`, under `folder`. Give that to `protoc` or `prost-build` as an include
/// path. The files of `google/protobuf/` are left out, as they come with `protoc`.
pub fn write_builtin_imports(folder: impl AsRef<Path>) -> Result<()> {
    SOURCES.iter().chain(FURTHER_SOURCES).try_for_each(|(name, source)| {
        let path = folder.as_ref().join(name);
        // A build script that rewrote its inputs would run again on every build.
        if fs::read(&path)
            .is_ok_and(|present| present == source.as_bytes() || !is_builtin_import(name))
        {
            return Ok(());
        }
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&path, source))
            .map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
    })
}

/// Whether an import needs no reference in any registry.
pub fn is_builtin_import(path: &str) -> bool {
    SOURCES.iter().any(|(known, _)| *known == path) || path.starts_with("google/protobuf/")
}

/// The subject and the text of an import that we bring, and that a registry must be given. The
/// subject is our own, so that the text does not replace a user's copy of the original.
pub fn import_to_register(path: &str) -> Option<(Subject, &'static str)> {
    let (_, source) =
        FURTHER_SOURCES.iter().find(|(known, _)| *known == path && path == PROTOVALIDATE)?;
    Some((format!("kafka-contracts.{}", path.replace('/', ".")).into(), source))
}

pub(super) fn open(path: &str) -> Result<File, protox::Error> {
    match SOURCES.iter().chain(FURTHER_SOURCES).find(|(known, _)| *known == path) {
        Some((_, source)) => File::from_source(path, source),
        None => GoogleFileResolver::new().open_file(path),
    }
}

#[cfg(test)]
mod tests {
    use super::SOURCES;
    use crate::{Contract, Format, Limits, schema::Schema};

    #[test]
    fn every_built_in_file_is_imported_without_a_reference() {
        let imports: String = SOURCES.iter().map(|(path, _)| format!("import '{path}';")).collect();
        let fields = "google.type.Money a = 1; confluent.type.Variant b = 2;";
        let text = format!("syntax = 'proto3'; {imports} message M {{ {fields} }}");
        let schema = Schema::parse(&Contract::new(Format::Protobuf, text), &[], &Limits::default());
        assert_eq!(schema.unwrap().protobuf_file().unwrap().dependencies().len(), 19);
    }
}
