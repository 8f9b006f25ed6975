//! What a client can be told.

mod choices;
mod limits;
mod properties;
mod properties_file;
mod settings;

pub use choices::{IdLocation, Selection, SubjectStrategy, TagReach};
pub use limits::Limits;
pub use properties::Properties;
pub use settings::PROPERTY_NAMES;
pub(crate) use settings::{IdSource, Settings, When};
