//! The providers against a real Vault and against moto, through a server that injects faults.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod aws;
mod vault;

fn service_variable(name: &str) -> String {
    let advice = "run `scripts/services start` and `eval \"$(scripts/services env)\"`";
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: {advice}"))
}
