//! A record in memory, between the user's type and its bytes.

mod capture;
pub(crate) mod json;
pub(crate) mod logical;
pub(crate) mod number;
mod path;
pub(crate) mod probe;
mod provenance;
mod release;
mod serde_error;
mod tape;
pub(crate) mod time_unit;
mod view;

pub(crate) use capture::{ADAPTED, Names, capture, capture_record, is_null};
pub(crate) use path::{path_to, paths_to};
pub(crate) use release::Release;
pub(crate) use serde_error::{SerdeError, Unusual, step_aside};
pub(crate) use tape::{Cell, Slot, Span, Tape};
pub(crate) use view::Document;
pub use view::{Data, FieldKey, ValueRef};
