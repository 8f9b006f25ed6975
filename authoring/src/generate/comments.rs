//! The comments in Protobuf files.

use std::collections::HashMap;

use kafka_contracts_serdes::internal::schema::Schema;
use prost_reflect::FileDescriptor;

/// The comment above or beside each message, field and enum that `schema` can use.
pub(super) fn by_full_name(schema: &Schema) -> HashMap<String, String> {
    let mut found = HashMap::new();
    let Some(pool) = schema.protobuf_file().map(FileDescriptor::parent_pool) else { return found };
    let mut add = |name: &str, file: FileDescriptor, path: &[i32]| {
        let comment = schema.protobuf_places(file.name()).and_then(|it| it.get(path)?.clone());
        found.extend(comment.map(|it| (name.to_owned(), it)));
    };
    pool.all_enums().for_each(|it| add(it.full_name(), it.parent_file(), it.path()));
    for message in pool.all_messages() {
        add(message.full_name(), message.parent_file(), message.path());
        message.fields().for_each(|it| add(it.full_name(), it.parent_file(), it.path()));
    }
    found
}
