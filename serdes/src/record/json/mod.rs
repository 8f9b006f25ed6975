//! JSON text to and from the tape.

mod parse;
mod print;

pub(crate) use parse::{parse, parse_copied};
pub(crate) use print::{NonFinite, is_plain, print};
