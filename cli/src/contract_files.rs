//! What the commands on contract files share: finding contracts, and printing reports.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use kafka_contracts::{
    Format, Result, Version,
    authoring::{ContractFile, Unmapped},
    registry::{HttpRegistry, Registry},
};
use kafka_contracts_serdes::internal::support::printable_lines;
use serde::Serialize;

use crate::{
    connection::ClientArgs,
    lines::Answers,
    outcome::{Outcome, io_error, wrong_call},
    terminal::note,
    usage::may_be_credential,
};

/// Where contracts come from: files, and the registry if the call names one.
pub struct Sources {
    pub registry: Option<HttpRegistry>,
    /// Glue or Iglu, which then has the versions in place of `registry`.
    pub other: Option<Box<dyn Registry>>,
}

impl Sources {
    pub fn new(client: &ClientArgs) -> Result<Self> {
        let properties = client.properties()?;
        let has_url = properties.get("schema.registry.url").or(properties.get("url")).is_some();
        Ok(Self {
            registry: has_url.then(|| HttpRegistry::from_properties(&properties)).transpose()?,
            other: None,
        })
    }

    pub fn registry(&self) -> Result<&HttpRegistry> {
        self.registry
            .as_ref()
            .ok_or_else(|| wrong_call("give `--registry URL`, or set `schema.registry.url`"))
    }

    pub fn versions(&self) -> Option<&dyn Registry> {
        self.other.as_deref().or(self.registry.as_ref().map(|it| it as &dyn Registry))
    }

    /// A file, with its references from the registry where that has them.
    pub fn file(&self, path: &Path) -> Result<ContractFile> {
        self.resolved(ContractFile::load(existing(path)?)?)
    }

    pub fn resolved(&self, mut file: ContractFile) -> Result<ContractFile> {
        if let (Some(registry), None) = (&self.registry, &self.other) {
            wait_for(file.resolve(registry))?;
        }
        Ok(file)
    }

    /// A contract as the registry would store it, if the call names one.
    pub fn as_stored(&self, file: ContractFile) -> Result<ContractFile> {
        match &self.registry {
            Some(registry) => wait_for(file.as_stored_by(registry)),
            None => Ok(file),
        }
    }

    /// A file, `SUBJECT`, `SUBJECT@VERSION`, or a bare version of `subject`.
    pub fn contract(&self, name: &str, subject: Option<&str>) -> Result<ContractFile> {
        let path = Path::new(name);
        let is_file = path.exists() || has_contract_extension(path);
        let Some(registry) = self.versions().filter(|_| !is_file) else {
            return self.file(path);
        };
        let versioned =
            name.rsplit_once(['@', ':']).and_then(|(it, v)| Some((it, version(v).ok()?)));
        let (subject, version) =
            versioned.or(subject.zip(version(name).ok())).unwrap_or((name, Version::Latest));
        wait_for(ContractFile::pull(registry, subject, version))
    }
}

#[derive(clap::Args)]
pub struct SubjectArgs {
    /// The subject
    #[arg(long, conflicts_with = "topic")]
    subject: Option<String>,
    /// The topic, whose subject is T-value
    #[arg(long, value_name = "T")]
    pub topic: Option<String>,
    /// The subject of the topic's keys, T-key
    #[arg(long, requires = "topic")]
    pub key: bool,
}

impl SubjectArgs {
    pub fn subject(&self) -> Option<String> {
        let part = if self.key { "key" } else { "value" };
        self.subject.clone().or_else(|| Some(format!("{}-{part}", self.topic.as_ref()?)))
    }
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Print JSON for programs
    #[arg(long)]
    pub json: bool,
}

impl ReportArgs {
    pub fn print(&self, text: impl Display, data: impl Serialize) -> Result<()> {
        if self.json { print(format_args!("{:#}", serde_json::json!(data))) } else { print(text) }
    }
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// Print JSON instead of YAML
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    /// On standard output, sensitive properties are redacted.
    pub fn write_contract(&self, file: &ContractFile) -> Result<()> {
        match self.free_path()? {
            Some(path) => file.save(path),
            None => {
                let file = file.redacted();
                self.write_text(&self.choose(|| file.to_yaml(), || file.to_json())?)
            }
        }
    }

    /// A document as YAML, unless JSON is asked for or has to be escaped on standard output: an escape
    /// would change a plain value of YAML, and JSON is YAML too.
    pub fn choose(
        &self,
        yaml: impl FnOnce() -> Result<String>,
        json: impl FnOnce() -> String,
    ) -> Result<String> {
        let yaml = (!self.json).then(yaml).transpose()?;
        let keeps_its_value = |it: &String| self.output.is_some() || printable_lines(it) == **it;
        Ok(yaml.filter(keeps_its_value).unwrap_or_else(json))
    }

    pub fn write_text(&self, text: &str) -> Result<()> {
        let Some(path) = self.free_path()? else {
            return print(text.strip_suffix('\n').unwrap_or(text));
        };
        fs::write(path, text)
            .map_err(|cause| io_error(&format!("write {}", path.display()), &cause))
    }

    fn free_path(&self) -> Result<Option<&Path>> {
        match self.output.as_deref() {
            Some(path) if path.is_file() && !self.force => {
                Err(wrong_call(format!("{} exists; `--force` replaces it", path.display())))
            }
            path => Ok(path),
        }
    }
}

/// The files themselves, and the contract files in and under the folders. Files of examples are
/// left out, so that `*.yaml` works.
pub fn contract_paths(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in given {
        if existing(path)?.is_dir() {
            paths.extend(contracts_under(path)?);
        } else {
            paths.push(path.clone());
        }
    }
    paths.retain(|path| !holds_examples(path));
    if paths.is_empty() {
        Err(wrong_call("there is no contract file among these"))
    } else {
        Ok(paths)
    }
}

/// A folder's other YAML and JSON files are schemas and records. A broken contract must not pass
/// for one of those, so the text is searched rather than parsed.
pub fn contracts_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    let failed = |cause| io_error(&format!("read {}", folder.display()), &cause);
    let mut entries: Vec<_> = fs::read_dir(folder).and_then(Iterator::collect).map_err(failed)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|it| !it.file_name().to_string_lossy().starts_with('.')) {
        let path = entry.path();
        if entry.file_type().map_err(failed)?.is_dir() {
            paths.extend(contracts_under(&path)?);
        } else if has_contract_extension(&path) && !holds_examples(&path) && path.is_file() {
            let mut bytes = fs::read(&path).map_err(failed)?;
            bytes.retain(|byte| !matches!(byte, 0 | b'"' | b'\'' | b' '));
            let text = String::from_utf8_lossy(&bytes);
            let has = |keys: &[&str]| keys.iter().any(|key| text.contains(key));
            let is_contract = has(&["schemaFile:", "schemaType:", "ruleSet:"])
                || has(&["subject:"]) && text.replace("$schema:", "").contains("schema:");
            paths.extend((is_contract && !has(&["kind:DataContract"])).then_some(path));
        }
    }
    Ok(paths)
}

fn holds_examples(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with(".examples"))
}

fn has_contract_extension(path: &Path) -> bool {
    path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it == *known))
}

pub fn existing(path: &Path) -> Result<&Path> {
    if path.exists() {
        Ok(path)
    } else if may_be_credential(&path.to_string_lossy()) {
        Err(wrong_call("an argument names no file; it is not shown, as it may be a credential"))
    } else {
        Err(wrong_call(format!("there is no file {}", path.display())))
    }
}

pub fn version(text: &str) -> Result<Version, String> {
    match text.trim_start_matches('v').parse() {
        Ok(number) => Ok(Version::Number(number)),
        Err(_) if text.eq_ignore_ascii_case("latest") => Ok(Version::Latest),
        Err(_) => Err("expected a number or `latest`".to_owned()),
    }
}

pub fn schema_format(text: &str) -> Result<Format, String> {
    match text.to_ascii_lowercase().as_str() {
        "avro" => Ok(Format::Avro),
        "protobuf" | "proto" => Ok(Format::Protobuf),
        "json" | "json-schema" | "jsonschema" => Ok(Format::Json),
        _ => Err("expected avro, protobuf or json".to_owned()),
    }
}

pub fn wait_for<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| io_error("start a runtime", &cause))?.block_on(work)
}

pub fn print(text: impl Display) -> Result<()> {
    let mut answers = Answers::new();
    answers.print(Ok(text.to_string()))?;
    answers.flush().map(drop)
}

pub fn note_unmapped(unmapped: &[Unmapped]) {
    unmapped.iter().for_each(|item| note(format_args!("not mapped: {item}")));
}

pub fn passed_if(passed: bool) -> Outcome {
    if passed { Outcome::Passed } else { Outcome::Failed }
}
