//! The comments in Protobuf files.

use std::collections::HashMap;

use prost_reflect::FileDescriptor;

/// The comment above or beside each message, field and enum that `file` can use.
pub(super) fn by_full_name(file: &FileDescriptor) -> HashMap<String, String> {
    let (pool, mut by_place, mut found) = (file.parent_pool(), HashMap::new(), HashMap::new());
    for file in
        pool.file_descriptor_protos().filter(|it| !it.name().starts_with("google/protobuf/"))
    {
        for location in file.source_code_info.iter().flat_map(|it| &it.location) {
            let comment =
                location.leading_comments.as_ref().or(location.trailing_comments.as_ref());
            by_place
                .extend(comment.map(|it| ((file.name().to_owned(), location.path.clone()), it)));
        }
    }
    let mut add = |name: &str, file: FileDescriptor, path: &[i32]| {
        let comment = by_place.get(&(file.name().to_owned(), path.to_vec()));
        found.extend(comment.map(|it| (name.to_owned(), (*it).clone())));
    };
    pool.all_enums().for_each(|it| add(it.full_name(), it.parent_file(), it.path()));
    for message in pool.all_messages() {
        add(message.full_name(), message.parent_file(), message.path());
        message.fields().for_each(|it| add(it.full_name(), it.parent_file(), it.path()));
    }
    found
}
