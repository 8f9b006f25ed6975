//! The entry types behind `map<k, v>`.
//!
//! In a record's message indexes, those that a text only implies come after the declared messages.
//! The compiler puts them where their fields stand, so they have to be told apart and moved.

use std::collections::HashSet;

use prost_reflect::{DynamicMessage, FileDescriptor, MessageDescriptor, Value};

/// The entry types that a file's text does not spell out. A descriptor has none.
pub(super) struct Implied<'a> {
    /// The paths of all that has a place in the text, if there is a text.
    located: Option<HashSet<&'a [i32]>>,
}

impl<'a> Implied<'a> {
    pub fn new(file: &'a FileDescriptor, is_text: bool) -> Self {
        let places = file.file_descriptor_proto().source_code_info.iter().flat_map(|s| &s.location);
        Self { located: is_text.then(|| places.map(|place| place.path.as_slice()).collect()) }
    }

    pub fn contains(&self, message: &MessageDescriptor) -> bool {
        message.is_map_entry()
            && self.located.as_ref().is_some_and(|located| !located.contains(message.path()))
    }

    /// Moves them to the end of `parent`'s list `member`, which `messages` describe, at every level.
    pub fn move_last(
        &self,
        parent: &mut DynamicMessage,
        member: &str,
        messages: &mut dyn Iterator<Item = MessageDescriptor>,
    ) {
        let Some(Value::List(protos)) = parent.get_field_by_name_mut(member) else {
            return;
        };
        let mut pairs: Vec<_> = protos.drain(..).zip(messages).collect();
        pairs.sort_by_key(|(_, message)| self.contains(message));
        for (mut proto, message) in pairs {
            if let Value::Message(proto) = &mut proto {
                self.move_last(proto, "nested_type", &mut message.child_messages());
            }
            protos.push(proto);
        }
    }
}
