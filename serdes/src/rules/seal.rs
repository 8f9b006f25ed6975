//! Rules that move all their values into one ciphertext.

use futures_util::future::BoxFuture;

use super::Halt;
use crate::Result;

/// The cryptography of such a rule. The engine takes the values out of the record, and puts them back.
pub trait SealRule: Send + Sync + 'static {
    /// The top-level field that holds the ciphertext.
    fn field(&self) -> Result<&str>;

    /// A CEL expression for the id of the person that a record is about.
    fn person(&self) -> Option<&str>;

    /// Appends the ciphertext of `values` to `out`. `binding` names their places and has to be
    /// authenticated; the rule may add to it.
    fn seal(
        &self,
        person: Option<&str>,
        values: &[u8],
        binding: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<(), Halt>;

    /// Appends the values in `sealed` to `out`.
    fn open(&self, sealed: &[u8], binding: &mut Vec<u8>, out: &mut Vec<u8>)
    -> Result<Opened, Halt>;

    /// Fetches now what the first record would wait for.
    fn warm_up(&self) -> BoxFuture<'static, Result<()>>;
}

/// What became of a ciphertext.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opened {
    /// Its values were given.
    Values,
    /// Its key was destroyed on purpose.
    Erased,
}
