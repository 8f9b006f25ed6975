//! Generated types as a program meets them. The `generate` test writes their code.

mod cases;
#[allow(dead_code)]
#[path = "../behaviour/generated/mod.rs"]
mod generated;
mod same_bytes;
#[allow(dead_code)]
#[path = "../behaviour/support/mod.rs"]
mod support;
mod values;
mod versions;

mod types {
    include!(concat!(env!("CARGO_TARGET_TMPDIR"), "/types.rs"));
}
