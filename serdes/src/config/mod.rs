//! What a client can be told.

mod application;
mod choices;

mod properties;
mod properties_file;
mod settings;

pub use application::Application;
pub use choices::{IdLocation, Selection, SubjectStrategy, TagReach};

pub use properties::Properties;
pub use settings::{ALLOW_COPY, PROPERTY_NAMES};
pub(crate) use settings::{IdSource, Settings, When};
