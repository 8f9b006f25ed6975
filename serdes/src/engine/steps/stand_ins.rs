//! What takes the place of a decryption rule that cannot or should not run, so that the values which
//! it leaves encrypted are known like any others.

use futures_util::future::BoxFuture;

use crate::{
    Error, Result,
    rules::{FieldOutcome, FieldRef, FieldRule, Halt, Output},
};

/// The contract encrypts on write only.
pub(super) struct LeftEncrypted;

/// The rule does not compile.
pub(super) struct Unusable(pub Error);

impl FieldRule for LeftEncrypted {
    fn apply(&self, _: &FieldRef<'_>, _: &mut Output) -> Result<FieldOutcome, Halt> {
        Ok(FieldOutcome::Sealed)
    }
}

impl FieldRule for Unusable {
    fn apply(&self, _: &FieldRef<'_>, _: &mut Output) -> Result<FieldOutcome, Halt> {
        Err(self.0.clone().into())
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        Some(Box::pin(std::future::ready(Err(self.0.clone()))))
    }
}
