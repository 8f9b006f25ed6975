//! Room for parsers that recurse as deep as their input goes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Result, error::invalid};

/// Runs `work` on a stack that suits `input_bytes` of input, and turns a panic in it into an error.
/// The stack is only reserved; what is not used costs no memory.
pub fn with_deep_stack<T>(input_bytes: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let stack = input_bytes.saturating_mul(256).saturating_add(32 << 20).min(512 << 20);
    catch_unwind(AssertUnwindSafe(|| stacker::grow(stack, work)))
        .map_err(|_| invalid("the contract cannot be compiled"))?
}
