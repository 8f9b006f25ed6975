//! A record in memory, between the user's type and its bytes.

pub(crate) mod number;
mod tape;
mod value;
mod view;

pub(crate) use tape::{Cell, Slot, Span, Tape};
pub use value::Value;
pub(crate) use view::Document;
pub use view::{Data, FieldKey, ValueRef};
