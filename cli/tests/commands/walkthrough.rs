//! Runs the walk-through of `docs/contracts-as-code.md`, and the CI recipe's script.

use std::{fs, path::Path, process::Command};

use kafka_contracts::registry::RegistryServer;

use crate::support::{Ran, SECRET, binary, finish};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Runs a line of shell, with its standard error among its output.
fn shell(folder: &Path, registry: Option<&str>, line: &str) -> Ran {
    let binary = binary();
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(folder);
    command.env("PATH", path).env("LOCAL_SECRET", SECRET);
    command.envs(registry.map(|url| ("KAFKA_CONTRACTS_SCHEMA_REGISTRY_URL", url)));
    // Git sets these for its hooks, and they would point the script's git at this repository.
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("GIT_")) {
        command.env_remove(name);
    }
    finish(&mut command, "")
}

#[test]
fn the_walk_through_prints_what_the_page_says() {
    let page = fs::read_to_string(format!("{ROOT}/docs/contracts-as-code.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Walk-through")).unwrap();
    let (server, folder) = (RegistryServer::start().unwrap(), tempfile::tempdir().unwrap());
    let parts: Vec<_> = section.split("```").collect();
    for [prose, block] in parts.as_chunks::<2>().0 {
        let (language, text) = block.split_once('\n').unwrap();
        if language != "console" {
            let path = folder.path().join(prose.rsplit('`').nth(1).unwrap());
            let kept = prose.contains("Append to").then(|| fs::read_to_string(&path).unwrap());
            fs::write(path, kept.unwrap_or_default() + text).unwrap();
            continue;
        }
        let mut transcript = String::new();
        for line in
            text.lines().filter_map(|line| line.strip_prefix("$ ")).filter(|it| *it != "echo $?")
        {
            let ran = shell(folder.path(), Some(server.url()), line);
            transcript += &format!("$ {line}\n{}", ran.stdout);
            if ran.status != 0 {
                transcript += &format!("$ echo $?\n{}\n", ran.status);
            }
        }
        assert!(transcript == text, "the page says:\n{text}\nbut it was:\n{transcript}");
    }
    let second = shell(folder.path(), Some(server.url()), "kafka-contracts pull orders-value@2");
    assert!(second.stdout.contains("totalToAmount"), "{}", second.stdout);
}

#[test]
fn the_ci_script_fails_on_a_breaking_change_until_it_is_approved() {
    let folder = tempfile::tempdir().unwrap();
    let sh = |line: &str| shell(folder.path(), None, line);
    let started = sh(
        "echo '{\"id\": 1}' | kafka-contracts init --topic t -o contracts/t.yaml && git init -q \
        && git add . && git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm t",
    );
    assert_eq!(started.status, 0, "{}", started.stdout);
    let review = format!("'{ROOT}/examples/ci/review-contracts' HEAD contracts");
    assert_eq!(sh(&review).status, 0);

    sh("sed s/integer/string/ contracts/t.yaml > contracts/moved.yaml && rm contracts/t.yaml");
    let refused = sh(&review);
    assert!(
        refused.status == 1 && refused.stdout.contains("| **breaking** | schema | `id` |"),
        "{}",
        refused.stdout
    );
    assert_eq!(sh(&format!("ALLOW_BREAKING=true {review}")).status, 0);
    assert_eq!(
        sh(&format!("echo 'ruleset:' >> contracts/moved.yaml; ALLOW_BREAKING=true {review}"))
            .status,
        1
    );
}
