//! Which fields a contract has, which tags reach them, and which rules those tags select.

pub mod branches;
mod places;
mod rules;

pub use places::{Place, places, roots, type_name};
pub use rules::{Placed, Protection, Rules, action_in, is_encryption};
