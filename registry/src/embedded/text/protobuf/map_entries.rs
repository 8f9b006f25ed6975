//! The entry types behind `map<k, v>`.
//!
//! In a record's message indexes, those that a text only implies come after the declared messages.
//! The compiler puts them where their fields stand, so they have to be told apart and moved.

use kafka_contracts_serdes::internal::schema::Schema;
use prost_reflect::{DynamicMessage, MessageDescriptor, Value};

/// The entry types that a file's text does not spell out. A descriptor has none.
pub(super) struct Implied<'a> {
    /// The schema, if it has a text.
    of_text: Option<&'a Schema>,
}

impl<'a> Implied<'a> {
    pub fn new(schema: &'a Schema, is_text: bool) -> Self {
        Self { of_text: is_text.then_some(schema) }
    }

    pub fn contains(&self, message: &MessageDescriptor) -> bool {
        let places = self.of_text.and_then(|it| it.protobuf_places(message.parent_file().name()));
        message.is_map_entry() && places.is_some_and(|it| !it.contains_key(message.path()))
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
