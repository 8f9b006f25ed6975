//! Room for parsers that recurse as deep as their input goes.

use crate::{Error, ErrorKind, Result};

/// Runs `work` on a thread whose stack suits `input_bytes` of input, and turns a panic in it into
/// an error. The stack is only reserved; what is not used costs no memory.
pub fn with_deep_stack<T: Send>(
    input_bytes: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let stack = input_bytes.saturating_mul(256).saturating_add(32 << 20).min(512 << 20);
    std::thread::scope(|scope| {
        let thread = (std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work))
            .map_err(|cause| {
                Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")).retriable()
            })?;
        let failed = |_| Error::new(ErrorKind::InvalidContract, "the contract cannot be compiled");
        thread.join().map_err(failed)?
    })
}
