//! One suite for every key store, through the command line.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use kafka_contracts::{Contract, Format, Rule, RuleMode, registry::RegistryServer};
use serde_json::{Value as Json, json};

use crate::support::empty_postgres_schema;

const SCHEMA: &str = r#"{"type": "object", "properties": {"id": {"type": "string"},
    "salary": {"type": "integer", "confluent:tags": ["PII"]}, "sealed": {"type": "string"}}}"#;

/// A registry whose topic `people` has a key for each person, and `shared` one for all.
struct World {
    server: RegistryServer,
    url: String,
    folder: tempfile::TempDir,
}

/// Runs `test` on an empty SQLite file, and on an empty schema of the PostgreSQL server.
fn on_each_store(test: impl Fn(&World)) {
    for is_sqlite in [true, false] {
        test(&World::new(is_sqlite));
    }
}

impl World {
    fn new(is_sqlite: bool) -> Self {
        let (server, folder) = (RegistryServer::start().unwrap(), tempfile::tempdir().unwrap());
        let rule = Rule::transform("seal", "SEAL", RuleMode::WriteRead)
            .with_tag("PII")
            .with_param("seal.into", "sealed")
            .with_param("encrypt.kek.name", "kek")
            .with_param("encrypt.kms.type", "local-kms")
            .with_param("encrypt.kms.key.id", "key")
            .with_param("encrypt.dek.expiry.days", "30");
        for (subject, rule) in [
            ("people-value", rule.clone().with_param("seal.person", "message.id")),
            ("shared-value", rule),
        ] {
            server
                .registry()
                .add(subject, Contract::new(Format::Json, SCHEMA).with_rule(rule))
                .unwrap();
        }
        let url = if is_sqlite {
            format!("sqlite:{}", folder.path().join("the keys?.db").display())
        } else {
            empty_postgres_schema()
        };
        Self { server, url, folder }
    }

    fn command(&self, line: &str, store: Option<(&str, &str)>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kafka-contracts"));
        command
            .args(line.split(' '))
            .args(["--registry", self.server.url()])
            .env("LOCAL_SECRET", "a secret for tests");
        command
            .args(store.iter().flat_map(|(name, url)| ["-X".to_owned(), format!("{name}={url}")]));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Whether it passed, and all that it printed.
    fn run_with(&self, line: &str, store: Option<(&str, &str)>, input: &str) -> (bool, String) {
        let mut child = self.command(line, store).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    fn attempt(&self, line: &str, input: &str) -> (bool, String) {
        self.run_with(line, Some(("key.store.url", &self.url)), input)
    }

    #[track_caller]
    fn run(&self, line: &str, input: &str) -> String {
        let (passed, output) = self.attempt(line, input);
        assert!(passed, "{line}: {output}");
        output
    }
}

fn value(id: impl ToString) -> String {
    json!({"id": id.to_string(), "salary": 5}).to_string() + "\n"
}

fn lines(output: &str) -> Vec<Json> {
    output.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_person_is_forgotten_and_readmitted() {
    on_each_store(|world| {
        let records = world.run("serialize --topic people", &(value("gone") + &value("kept")));
        assert_eq!(
            lines(&world.run("keys forget --kek kek --json gone", "")),
            [json!({"position": 1, "hadKey": true})]
        );
        let expected = [
            json!({"value": {"id": "gone"}, "erased": ["$.salary"]}),
            json!({"value": {"id": "kept", "salary": 5}}),
        ];
        assert_eq!(lines(&world.run("deserialize --topic people", &records)), expected);
        let (passed, output) = world.attempt("serialize --topic people", &value("gone"));
        assert!(!passed && output.contains("keys readmit"), "{output}");

        world.run("keys readmit --kek kek gone kept", "");
        let later = world.run("serialize --topic people", &value("gone"));
        assert_eq!(lines(&world.run("deserialize --topic people", &records)), expected);
        assert_eq!(
            lines(&world.run("deserialize --topic people", &later))[0]["value"]["salary"],
            5
        );
    });
}

#[test]
fn keys_are_listed_rotated_and_rewrapped() {
    on_each_store(|world| {
        let write = || {
            ["people", "shared"].map(|it| {
                (
                    it,
                    world.run(
                        &format!("serialize --topic {it}"),
                        &value(world.run("keys list", "").len()),
                    ),
                )
            })
        };
        let before = write();
        world.run("keys rotate --kek kek", "");
        let after = write();
        world.run("keys rewrap --kek kek", "");
        assert_eq!(lines(&world.run("keys list --json", "")).len(), 4);
        for (topic, record) in before.iter().chain(&after) {
            assert_eq!(
                lines(&world.run(&format!("deserialize --topic {topic}"), record))[0]["value"]["salary"],
                5
            );
        }
    });
}

#[test]
fn a_key_in_the_registry_gets_no_second_one_and_is_copied() {
    on_each_store(|world| {
        let (_, old) = world.run_with("serialize --topic shared", None, &value("a"));
        let (passed, output) = world.attempt("serialize --topic shared", &value("a"));
        assert!(!passed && output.contains("keys copy"), "{output}");
        assert!(world.run("keys copy", "").ends_with("versions copied: 1\n"));
        assert!(world.run("keys copy", "").ends_with("versions copied: 0\n"));
        world.run("keys rotate --topic shared", "");
        let both = old + &world.run("serialize --topic shared", &value("a"));
        world.run("deserialize --topic shared", &both);

        assert!(!world.run_with("deserialize --topic shared", None, &both).0);
        world.run("keys copy --to-registry", "");
        assert!(world.run_with("deserialize --topic shared", None, &both).0);
    });
}

#[test]
fn the_keys_of_persons_can_be_kept_apart_and_another_store_is_an_error() {
    on_each_store(|world| {
        let run = |line, url: &str, input: &str| {
            world.run_with(line, Some(("person.key.store.url", url)), input)
        };
        let (_, record) = run("serialize --topic people", &world.url, &value("a"));
        assert!(run("deserialize --topic people", &world.url, &record).0);
        let empty = format!("sqlite:{}", world.folder.path().join("empty.db").display());
        assert!(!run("keys forget --kek kek a", &empty, "").0);
        for (url, cause) in [
            (&*empty, "wrong store"),
            ("postgres://user:s3cret@127.0.0.1:1/none", r#""retriable":true"#),
        ] {
            let (passed, output) = run("deserialize --topic people", url, &record);
            assert!(
                !passed
                    && output.contains(cause)
                    && !output.contains("s3cret")
                    && !output.contains("erased\""),
                "{output}"
            );
        }
    });
}

#[test]
fn an_sqlite_file_keeps_neither_an_id_nor_a_destroyed_key() {
    let world = World::new(true);
    let path = world.url.strip_prefix("sqlite:").unwrap();
    let ids: Vec<_> = (0..300).map(|it| format!("customer-{it}")).collect();
    world.run("serialize --topic people", &ids.iter().map(value).collect::<String>());
    let script = "import sqlite3, sys\nfor key, in sqlite3.connect(sys.argv[1]).execute('SELECT wrapped FROM kafka_contracts_persons'): print(key.hex())";
    let keys = String::from_utf8(
        Command::new("python3").args(["-c", script, path]).output().unwrap().stdout,
    )
    .unwrap();
    let left = || {
        let file = std::fs::read(path).unwrap();
        assert!(!String::from_utf8_lossy(&file).contains("customer-"));
        let hex: String = file.iter().map(|byte| format!("{byte:02x}")).collect();
        keys.lines().filter(|key| hex.contains(key)).count()
    };
    assert_eq!(left(), 300);
    world.run(&format!("keys forget --kek kek {}", ids[..200].join(" ")), "");
    assert_eq!(left(), 100);
    assert_eq!(world.folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn producers_that_race_and_are_killed_leave_no_unreadable_record() {
    on_each_store(|world| {
        let produce = |first: usize, count: usize| {
            let mut child = world
                .command("serialize --topic people", Some(("key.store.url", &world.url)))
                .spawn()
                .unwrap();
            let (mut stdin, stdout) =
                (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
            std::thread::spawn(move || {
                (first..).try_for_each(|id| stdin.write_all(value(id).as_bytes()))
            });
            let mut records = Vec::new();
            for line in stdout.lines().map(Result::unwrap).filter(|it| it.ends_with("}}")) {
                records.push(line + "\n");
                if records.len() == count {
                    child.kill().unwrap();
                }
            }
            assert!(!child.wait().unwrap().success() && records.len() >= count);
            records
        };
        // Each round begins among the persons that the one before was making when it died.
        for first in [0, 150, 400] {
            let records = std::thread::scope(|scope| {
                [200, 300]
                    .map(|count| scope.spawn(move || produce(first, count)))
                    .map(|it| it.join().unwrap())
            })
            .concat();
            let read = lines(&world.run("deserialize --topic people", &records.concat()));
            assert_eq!(read.iter().filter(|it| it["value"]["salary"] == 5).count(), records.len());
        }
    });
}
