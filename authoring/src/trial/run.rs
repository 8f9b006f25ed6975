//! Each example written, read, and migrated both ways.

use std::fmt;

use kafka_contracts_serdes::{
    Deserializer, Error, ErrorKind, Format, Phase, PlainJson, Result, Serialized, Serializer,
    internal::{
        DeserializerExt, Parts, SerializerExt,
        coverage::Shield,
        shape::{Kind, Shape},
        support::Printable,
    },
    service_levels::FieldPath,
};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{
    Examples,
    compare::{Difference, difference, values_at, without_positions},
    examples::Example,
    sandbox::{Sandbox, Staged},
};
use crate::{ContractFile, listing::list_fields, wording::counted};

/// How the examples of one file went. `Display` gives a line for each.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// The file of examples.
    pub file: String,
    /// Whether every example had its expected outcome.
    pub passed: bool,
    /// Each example, in order.
    pub examples: Vec<ExampleResult>,
}

/// How one example went.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExampleResult {
    /// Its name.
    pub name: String,
    /// Its line in the file.
    pub line: usize,
    /// What went wrong, if anything. It never shows a tagged value.
    pub failure: Option<String>,
}

impl Examples {
    /// Runs the examples under `contract`, with the real engine and no server. It blocks.
    ///
    /// With a previous version, each record is also migrated to the other version and back. A
    /// contract that has migration rules needs one.
    pub fn run(&self, contract: &ContractFile) -> Result<TestReport> {
        let migrates = contract.contract.rules(Phase::Migration).iter().any(|rule| !rule.disabled);
        let speaks_of_previous = |it: &Example| it.is_previous || it.previous_reads.is_some();
        if self.previous.is_none() && (migrates || self.examples.iter().any(speaks_of_previous)) {
            let path = self.path.display();
            let message =
                format!("{path}: name the `previous` version, so that migrations can run");
            return Err(Error::new(ErrorKind::InvalidContract, message));
        }
        let mut sandbox = Sandbox::new(&contract.subject)?;
        let mut stage =
            |file| Ok::<_, Error>((file, sandbox.stage(file, self.message.as_deref(), |_| {})?));
        let previous = self.previous.as_ref().map(&mut stage).transpose()?;
        let current = stage(contract)?;
        let parts = || Parts { executors: self.executors.clone(), ..Parts::default() };
        let mut keyless = parts();
        keyless.properties.set("rule.executors._ENCRYPT_.disabled", "true");
        keyless.properties.set("rule.executors._SEAL_.disabled", "true");
        let clients = [sandbox.client(parts())?, sandbox.client(keyless)?];
        let side = |name, (file, staged): (&ContractFile, Staged)| {
            let (places, coverage) = (list_fields(file)?, file.coverage()?);
            let is_plain = |(place, _): &(_, _)| coverage.shield(place) == Some(Shield::default());
            let plain = places.iter().filter(|it| {
                it.tags.is_empty() && !coverage.encrypts_payload() && it.values.iter().all(is_plain)
            });
            Ok::<_, Error>(Side {
                name,
                serializer: staged.serializer(&clients[0]),
                deserializer: staged.deserializer(&clients[0]),
                keyless: staged.deserializer(&clients[1]).only_protecting(),
                plain_fields: plain.map(|place| place.field_path(&places)).collect(),
                seals_payload: coverage.encrypts_payload(),
                unset: unset_values(&file.schema()?.shape),
            })
        };
        let previous = previous.map(|it| side("the previous version", it)).transpose()?;
        let current = side("this version", current)?;

        let results = self.examples.iter().map(|example| {
            let sides = match (&previous, example.is_previous) {
                (Some(previous), true) => (previous, Some(&current)),
                _ => (&current, previous.as_ref()),
            };
            let failure = judge(example, sides.0, sides.1).err();
            ExampleResult { name: example.name.clone(), line: example.line, failure }
        });
        let examples: Vec<_> = results.collect();
        let passed = examples.iter().all(|example| example.failure.is_none());
        Ok(TestReport { file: self.path.display().to_string(), passed, examples })
    }
}

/// One version at work.
struct Side {
    name: &'static str,
    serializer: Serializer,
    deserializer: Deserializer,
    /// Reads fields as they are on the topic.
    keyless: Deserializer,
    /// The fields whose values may be shown.
    plain_fields: Vec<FieldPath>,
    seals_payload: bool,
    /// The values that plain JSON leaves out.
    unset: Vec<Json>,
}

/// What a record went through before it failed, and the error.
type Refusal = (String, Error);

fn judge(example: &Example, writer: &Side, other: Option<&Side>) -> Result<(), String> {
    let describe = |(step, error): Refusal| format!("{step}: {error}");
    let outcome = writer.write(&writer.serializer, &example.record).and_then(|record| {
        let own = writer.read(&writer.deserializer, &record)?;
        let migrated = other.map(|other| other.read(&other.deserializer, &record)).transpose()?;
        Ok((record, own, migrated))
    });
    let (record, own, migrated) = match (outcome, &example.refused_by) {
        (Ok(outcome), None) => outcome,
        (Ok(_), Some(rule)) => {
            return Err(format!("it is accepted, but `{rule}` should refuse it"));
        }
        (Err((_, error)), Some(rule)) if is_refusal_by(&error, rule) => return Ok(()),
        (Err(refusal), Some(rule)) => {
            return Err(format!("`{rule}` should refuse it, but {}", describe(refusal)));
        }
        (Err(refusal), None) => return Err(describe(refusal)),
    };
    let mut expected = [example.reads.as_ref(), example.previous_reads.as_ref()];
    if example.is_previous {
        expected.reverse();
    }
    let readings = [Some((writer, &own)), other.zip(migrated.as_ref())];
    for (expected, (side, (_, found))) in
        expected.into_iter().zip(readings).filter_map(|(a, b)| a.zip(b))
    {
        if let Some(difference) = difference(expected, found, &side.unset) {
            return Err(format!("{} reads {}", side.name, side.show(&difference)));
        }
    }
    if !example.encrypted.is_empty() {
        writer.check_encrypted(&example.encrypted, &record)?;
    }
    let Some((other, (migrated, _))) = other.zip(migrated) else { return Ok(()) };
    // Its rules have had their say, so the way back only encrypts.
    let back = (other.write(&other.serializer.clone().only_protecting(), &migrated))
        .and_then(|record| writer.read(&writer.deserializer, &record));
    let (_, back) = back.map_err(|refusal| format!("on the way back, {}", describe(refusal)))?;
    match difference(&own.1, &back, &[]).filter(|_| !example.lossy) {
        None => Ok(()),
        Some(lost) => Err(format!(
            "migrated there and back, it has {}; say `lossy: true` if that is meant",
            writer.show(&lost)
        )),
    }
}

fn unset_values(shape: &Shape) -> Vec<Json> {
    if shape.format != Format::Protobuf {
        return Vec::new();
    }
    let first_symbols = shape.nodes.iter().filter_map(|node| match &node.kind {
        Kind::Enum(symbols) => symbols.symbol(0).map(Json::from),
        _ => None,
    });
    let zeros = [json!(0), json!(0.0), json!("0"), json!(""), json!(false), json!([]), json!({})];
    zeros.into_iter().chain(first_symbols).collect()
}

fn is_refusal_by(error: &Error, rule: &str) -> bool {
    let is_rule = |it: &Error| it.rule() == Some(rule) && it.kind() != ErrorKind::InvalidRule;
    is_rule(error)
        || error.violations().iter().any(is_rule)
        || rule == "schema" && error.rule().is_none() && error.kind() == ErrorKind::InvalidValue
}

impl Side {
    fn write(&self, serializer: &Serializer, record: &str) -> Result<Serialized, Refusal> {
        let written = serializer.serialize_blocking(&PlainJson(record));
        written.map_err(|error| (format!("{} cannot write it", self.name), error))
    }

    /// The record as text, with every digit, and as a tree.
    fn read(
        &self,
        deserializer: &Deserializer,
        record: &Serialized,
    ) -> Result<(String, Json), Refusal> {
        let failed = |error| (format!("{} cannot read it", self.name), error);
        let text: Option<PlainJson> = deserializer.deserialize_blocking(record).map_err(failed)?;
        let text = text.map_or("null".to_owned(), |text| text.0);
        let too_deep =
            |_| failed(Error::new(ErrorKind::Limit, "it is nested too deeply to compare"));
        let tree = serde_json::from_str(&text).map_err(too_deep)?;
        Ok((text, tree))
    }

    fn check_encrypted(&self, fields: &[String], record: &Serialized) -> Result<(), String> {
        let read =
            |reader| self.read(reader, record).map_err(|(step, error)| format!("{step}: {error}"));
        let decrypting = self.deserializer.clone().only_protecting();
        let ((_, stored), (_, clear)) = (read(&self.keyless)?, read(&decrypting)?);
        for field in fields {
            let [stored, clear] = [&stored, &clear].map(|it| values_at(it, &FieldPath::new(field)));
            if clear.is_empty() {
                return Err(format!("it has no value in `{field}` to be encrypted"));
            }
            if !self.seals_payload
                && stored.iter().zip(&clear).any(|(stored, clear)| stored == clear)
            {
                return Err(format!("`{field}` is written in clear"));
            }
        }
        Ok(())
    }

    fn show(&self, Difference { path, expected, found }: &Difference<'_>) -> String {
        let is_scalar = |value: &Json| !value.is_object() && !value.is_array();
        let is_plain = self.plain_fields.contains(&FieldPath::new(&without_positions(path)));
        match is_plain && is_scalar(expected) && is_scalar(found) {
            true => format!("{found} at `{path}`, not {expected}"),
            false if found.is_null() => format!("nothing at `{path}`"),
            false => format!("another value at `{path}`"),
        }
    }
}

impl fmt::Display for TestReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = Printable(&self.file);
        for ExampleResult { name, line, failure } in &self.examples {
            let name = Printable(name);
            match failure.as_ref().map(Printable) {
                None => writeln!(f, "ok      {name}")?,
                Some(failure) => writeln!(f, "FAILED  {name} ({file}:{line}): {failure}")?,
            }
        }
        let failed = self.examples.iter().filter(|example| example.failure.is_some()).count();
        write!(f, "{file}: {}, {failed} failed", counted(self.examples.len(), "example"))
    }
}
