//! What the tests with outside programs share.

mod case;
mod client;
mod peer;

use std::{env, ffi::OsStr, process::Command};

pub use case::Case;
pub use client::{Client, Setup, our_command, run_ours};
pub use peer::PYTHON;

pub const FORMATS: [&str; 3] = ["avro", "json", "protobuf"];

/// One of the variables that `scripts/services env` prints.
pub fn service_variable(name: &str) -> String {
    let advice = "run `scripts/services start` and `eval \"$(scripts/services env)\"`";
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: {advice}"))
}

/// A name that no server has seen, however often the tests have run.
pub fn unique_name() -> String {
    let folder = tempfile::Builder::new().prefix("test").rand_bytes(12).tempdir().unwrap();
    folder.path().file_name().unwrap().to_string_lossy().to_lowercase()
}

/// The URL of a new schema on the PostgreSQL server.
pub fn empty_postgres_schema() -> String {
    let (server, name) = (service_variable("POSTGRES_URL"), unique_name());
    let made =
        Command::new("psql").args([&server, "-qc", &format!("CREATE SCHEMA {name}")]).status();
    assert!(made.unwrap().success());
    format!("{server}?options[search_path]={name}")
}

/// A command that inherits no credential or proxy, and whose AWS SDK can reach only moto.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("AWS_ENDPOINT_URL", service_variable("MOTO_URL"));
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command
        .envs(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(|name| (name, "/dev/null")));
    command
}

/// Checks every case, and then reports all that failed.
#[track_caller]
pub fn check_each(cases: Vec<Case>, check: impl Fn(Case) -> Result<(), String>) {
    assert!(!cases.is_empty());
    let failure = |case: Case| {
        let name = case.name.clone();
        check(case).err().map(|why| format!("{name}: {why}"))
    };
    let failures: Vec<String> = cases.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
}
