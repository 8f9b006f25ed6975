//! A Protobuf file with its imports.

#[cfg(feature = "protobuf")]
mod builtin;
#[cfg(feature = "protobuf")]
mod compile;
#[cfg(feature = "protobuf")]
mod describe;
#[cfg(not(feature = "protobuf"))]
mod disabled;
mod layout;
#[cfg(feature = "protobuf")]
mod protovalidate;
#[cfg(feature = "protobuf")]
mod repair;
#[cfg(feature = "protobuf")]
mod syntax;
pub(crate) mod text;

#[cfg(not(feature = "protobuf"))]
pub use disabled::*;
pub(crate) use layout::{Encoding, Layout, WireField};
#[cfg(feature = "protobuf")]
pub use {
    builtin::{import_to_register, is_builtin_import, write_builtin_imports},
    compile::{declaring_file, imports_of},
    repair::declared_name,
};

use std::collections::HashMap;

use crate::{
    Error, ErrorKind, Result,
    error::{invalid, malformed},
    shape::NodeId,
    support::did_you_mean,
};

/// The message that holds another one as bytes.
pub(crate) const ANY: &str = "google.protobuf.Any";

/// The declarations that a file's text spells out, by their paths, each with its comment. The entry
/// type behind a `map<k, v>` is not among them.
#[cfg(feature = "protobuf")]
pub type Places = HashMap<Vec<i32>, Option<String>>;

pub(crate) struct ProtobufSchema {
    #[cfg(feature = "protobuf")]
    pub file: prost_reflect::FileDescriptor,
    /// By the name of the file.
    #[cfg(feature = "protobuf")]
    pub places: HashMap<String, Places>,
    by_name: HashMap<String, NodeId>,
    /// The wire layout of each message, by [`NodeId`].
    pub layouts: Vec<Option<Layout>>,
    /// The messages of the file, nested ones too, in declaration order.
    pub messages: Vec<DeclaredMessage>,
    /// The full names of the entry types of their maps.
    map_entries: Vec<String>,
    /// Whether `protoc` would refuse the file or an import.
    pub is_repaired: bool,
}

pub(crate) struct DeclaredMessage {
    pub full_name: String,
    pub node: NodeId,
    /// Its message indexes.
    pub path: Vec<i64>,
}

impl ProtobufSchema {
    /// The message with this full name, or the only one with this simple name, or else the first.
    pub fn message(&self, name: Option<&str>) -> Result<NodeId> {
        let Some(name) = name.map(|name| name.trim_start_matches('.')) else {
            let first = self.messages.first().map(|first| first.node);
            return first.ok_or_else(|| invalid("the schema declares no message"));
        };
        if let Some(exact) = self.by_name.get(name) {
            return Ok(*exact);
        }
        let mut simple =
            self.messages.iter().filter(|it| it.full_name.rsplit('.').next() == Some(name));
        let found = simple.next().filter(|_| simple.next().is_none());
        found.map(|message| message.node).ok_or_else(|| {
            let hint = did_you_mean(name, self.messages.iter().map(|it| it.full_name.as_str()));
            Error::new(ErrorKind::Config, format!("the schema has no message `{name}`{hint}"))
        })
    }

    /// The message that a generated Rust type stands for. Guessing wrongly would put the tags on
    /// the wrong fields, so a name that settles nothing is an error.
    pub fn message_for_type(&self, type_name: &str) -> Result<NodeId> {
        let fold = |part: &str| part.replace('_', "").to_lowercase();
        let rust: Vec<_> = type_name.rsplit("::").map(fold).collect();
        let shared_parts = |message: &DeclaredMessage| {
            let parts = message.full_name.rsplit('.').map(fold).zip(&rust);
            parts.take_while(|(part, rust)| part == *rust).count()
        };
        let best = self.messages.iter().map(shared_parts).max().unwrap_or_default();
        let mut candidates: Vec<_> =
            self.messages.iter().filter(|it| shared_parts(it) == best).collect();
        if best > 0 && candidates.len() > 1 {
            candidates.retain(|message| message.path.len() <= best);
        }
        match candidates[..] {
            [only] => Ok(only.node),
            _ => Err(Error::new(
                ErrorKind::Config,
                format!(
                    "cannot tell which message `{type_name}` is: name it with `with_record_name`"
                ),
            )),
        }
    }

    /// The full names of [`messages`](Self::messages), then of the entry types of their maps.
    pub fn message_names(&self) -> Vec<String> {
        let declared = self.messages.iter().map(|message| &message.full_name);
        declared.chain(&self.map_entries).cloned().collect()
    }

    pub fn message_at(&self, path: &[i64]) -> Result<NodeId> {
        let found = self.messages.iter().find(|message| message.path == path);
        let missing =
            || malformed(format!("the message index {path:?} names no message of the schema"));
        found.map(|message| message.node).ok_or_else(missing)
    }

    #[inline]
    pub fn layout(&self, message: NodeId) -> Result<&Layout> {
        Layout::of(&self.layouts, message)
    }
}
