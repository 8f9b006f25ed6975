//! A record in memory, between the user's type and its bytes.

mod capture;
pub(crate) mod number;
mod path;
mod provenance;
mod release;
mod rust_type;
mod serde_error;
mod tape;
mod value;
mod view;

pub(crate) use capture::{ADAPTED, Names, capture, capture_record, is_null};
pub(crate) use path::{path_to, paths_to};
pub use provenance::Provenance;
pub(crate) use release::Release;
pub(crate) use rust_type::{RustTypes, read_as, time_unit};
pub(crate) use serde_error::{SerdeError, Unusual, step_aside};
pub(crate) use tape::{Cell, Slot, Span, Tape};
pub use value::Value;
pub(crate) use view::Document;
pub use view::{Data, FieldKey, ValueRef};
