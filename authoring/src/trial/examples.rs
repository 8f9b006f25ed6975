//! The file of example records beside a contract.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use kafka_contracts_serdes::{Error, ErrorKind, Result, rules::Executor};
use serde_json::Value as Json;

use crate::{
    ContractFile,
    document::{self, Content, Members, Misread, Node, read_text},
};

/// Example records with the outcome that each should have.
#[derive(Clone)]
pub struct Examples {
    pub(super) path: PathBuf,
    pub(super) message: Option<String>,
    pub(super) previous: Option<ContractFile>,
    pub(super) examples: Vec<Example>,
    pub(super) executors: Vec<Arc<dyn Executor>>,
}

#[derive(Clone)]
pub(super) struct Example {
    pub name: String,
    pub line: usize,
    /// Plain JSON.
    pub record: String,
    /// Whether the previous version writes it.
    pub is_previous: bool,
    /// A rule's name, or `schema`.
    pub refused_by: Option<String>,
    pub reads: Option<Json>,
    pub previous_reads: Option<Json>,
    pub encrypted: Vec<String>,
    pub lossy: bool,
}

impl Examples {
    /// Reads the examples of `orders.yaml` from `orders.examples.yaml`, `.yml` or `.json`. It is
    /// [`ErrorKind::NotFound`] if there is no such file.
    pub fn beside(contract: impl AsRef<Path>) -> Result<Self> {
        let paths = ["yaml", "yml", "json"]
            .map(|it| contract.as_ref().with_extension(format!("examples.{it}")));
        let missing =
            || Error::new(ErrorKind::NotFound, format!("there is no {}", paths[0].display()));
        Self::load(paths.iter().find(|path| path.is_file()).ok_or_else(missing)?)
    }

    /// Reads a YAML or JSON file of examples, and the files that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = |text: &str| Self::read(&document::parse(text)?, path);
        read(&read_text(path)?).map_err(|misread| misread.in_file(path))
    }

    /// Migrates to and from this version, instead of the file's `previous`.
    #[must_use]
    pub fn with_previous(self, previous: ContractFile) -> Self {
        Self { previous: Some(previous), ..self }
    }

    /// Adds a rule type of your own.
    #[must_use]
    pub fn with_executor(mut self, executor: impl Executor) -> Self {
        self.executors.push(Arc::new(executor));
        self
    }

    fn read(tree: &Node, path: &Path) -> Result<Self, Misread> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut all = Self {
            path: path.to_owned(),
            message: None,
            previous: None,
            examples: Vec::new(),
            executors: Vec::new(),
        };
        let mut listed = tree.items();
        if !matches!(tree.content, Content::List(_)) {
            let members = tree.members("an examples file", &["previous", "message", "examples"])?;
            all.message = members.text("message")?.map(str::to_owned);
            if let Some(node) = members.get("previous") {
                let previous = ContractFile::load(document::beside(folder, node.text("previous")?));
                all.previous = Some(previous.map_err(|error| node.fault(error.message()))?);
            }
            listed = members.items("examples");
        }
        for (at, node) in listed.iter().enumerate() {
            all.examples.push(Example::read(node, at, folder)?);
        }
        if all.examples.is_empty() { Err(tree.fault("it has no `examples`")) } else { Ok(all) }
    }
}

impl Example {
    fn read(node: &Node, position: usize, folder: &Path) -> Result<Self, Misread> {
        let keys = [
            "name",
            "record",
            "recordFile",
            "with",
            "writtenBy",
            "refusedBy",
            "reads",
            "previousReads",
            "encrypted",
            "lossy",
        ];
        let members = node.members("an example", &keys)?;
        let mut record = read_record(node, members, folder)?;
        members.get("with").into_iter().for_each(|changes| overlay(&mut record, changes));
        let writers = [("current", false), ("previous", true)];
        let example = Self {
            name: members.text("name")?.map_or(format!("example {}", position + 1), str::to_owned),
            line: node.line,
            record: record.to_json_text(),
            is_previous: members.choice("writtenBy", &writers)?.unwrap_or(false),
            refused_by: members.text("refusedBy")?.map(str::to_owned),
            reads: members.get("reads").map(Node::to_json),
            previous_reads: members.get("previousReads").map(Node::to_json),
            encrypted: members.names("encrypted")?.into_iter().collect(),
            lossy: members.flag("lossy")?,
        };
        let reads = example.reads.is_some() || example.previous_reads.is_some();
        if example.refused_by.is_some() && (reads || !example.encrypted.is_empty()) {
            return Err(node.fault("a record that is refused is neither read nor encrypted"));
        }
        Ok(example)
    }
}

fn read_record(node: &Node, members: Members<'_>, folder: &Path) -> Result<Node, Misread> {
    match (members.get("record"), members.get("recordFile")) {
        (Some(record), None) => Ok(record.clone()),
        (None, Some(name)) => {
            let path = document::beside(folder, name.text("recordFile")?);
            let text = read_text(&path).map_err(|error| name.fault(error.message()))?;
            document::parse(&text).map_err(|misread| name.fault(misread.in_file(&path).message()))
        }
        _ => Err(node.fault("an example has either `record` or `recordFile`")),
    }
}

/// Sets the members that `changes` has, at any depth.
fn overlay(record: &mut Node, changes: &Node) {
    let (Content::Map(members), Content::Map(changes)) = (&mut record.content, &changes.content)
    else {
        return record.clone_from(changes);
    };
    for (name, change) in changes {
        match members.iter_mut().find(|(own, _)| own == name) {
            Some((_, member)) => overlay(member, change),
            None => members.push((name.clone(), change.clone())),
        }
    }
}

impl fmt::Debug for Examples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Examples").field("path", &self.path).finish_non_exhaustive()
    }
}
