//! A contract file together with the files that it names.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Format, Limits, Reference, Subject, Version,
    internal::{
        LimitsExt,
        schema::{import_to_register, imports_of, is_builtin_import},
        support::without_comments,
    },
};

use super::{ContractFile, read};
use crate::document::{self, Members, Misread, Node, beside, read_text};

const JSON_SCHEMA_KEYWORDS: [&str; 6] =
    ["$schema", "$ref", "properties", "oneOf", "anyOf", "allOf"];

/// Why a file did not load.
pub(crate) enum LoadFailure {
    Unreadable(Error),
    Invalid(PathBuf, Misread),
}

impl From<LoadFailure> for Error {
    fn from(failure: LoadFailure) -> Self {
        match failure {
            LoadFailure::Unreadable(error) => error,
            LoadFailure::Invalid(path, misread) => misread.in_file(&path),
        }
    }
}

type Loaded = Result<Arc<ContractFile>, LoadFailure>;

/// Loads each file once, however many others refer to it.
#[derive(Default)]
pub(crate) struct Loader {
    /// By canonical path, with the length of the chain of references that begins there.
    loaded: HashMap<PathBuf, (Arc<ContractFile>, usize)>,
    /// The files being loaded, each with the longest chain found below it so far.
    open: Vec<(PathBuf, usize)>,
    /// The contract files of a folder, by subject.
    folders: HashMap<PathBuf, Vec<(Subject, PathBuf)>>,
}

impl Loader {
    pub fn contract(&mut self, path: &Path) -> Loaded {
        self.once(path, |loader| {
            loader.parse(&read_text(path).map_err(LoadFailure::Unreadable)?, path)
        })
    }

    pub fn contract_or_schema(&mut self, path: &Path) -> Loaded {
        if is_contract_file(path) {
            return self.contract(path);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let subject = Subject::from(name.split('.').next().unwrap_or_default());
        self.schema(path, &subject, path.parent().unwrap_or(Path::new("")))
    }

    /// A bare schema as a contract. A `.proto` file's imports are looked for under `root`.
    pub fn schema(&mut self, path: &Path, subject: &Subject, root: &Path) -> Loaded {
        self.schema_in(None, path, subject, root)
    }

    fn schema_in(
        &mut self,
        format: Option<Format>,
        path: &Path,
        subject: &Subject,
        root: &Path,
    ) -> Loaded {
        self.once(path, |loader| {
            let contract = read_schema_file(path, format).map_err(LoadFailure::Unreadable)?;
            let mut file =
                with_embedded_rules(subject, contract).map_err(LoadFailure::Unreadable)?;
            file.origin.schema_path = Some(path.to_owned());
            loader.add_imports(&mut file, root)?;
            Ok(file)
        })
    }

    pub fn parse(&mut self, text: &str, path: &Path) -> Result<ContractFile, LoadFailure> {
        let invalid = |misread| LoadFailure::Invalid(path.to_owned(), misread);
        let tree = document::parse(text).map_err(invalid)?;
        let members = read::top_level(&tree).map_err(invalid)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut file = without_references(members, folder).map_err(invalid)?;
        if members.get("schema").or(members.get("schemaFile")).is_none() {
            return Err(invalid(tree.fault("the contract has no `schema` or `schemaFile`")));
        }
        let root = file.origin.schema_path.as_deref().and_then(Path::parent).unwrap_or(folder);
        let root = root.to_owned();
        for node in members.items("references") {
            let (mut reference, named) = read::read_reference(node).map_err(invalid)?;
            let found = match named {
                Some(name) => Some(beside(folder, name)),
                None => self.find(&reference, path, &root),
            };
            let referent =
                found.map(|found| self.referent(&found, &reference, file.contract.format, &root));
            let referent = referent.transpose().map_err(|failure| match failure {
                LoadFailure::Unreadable(error) => invalid(node.fault(error.message())),
                other => other,
            })?;
            let referent =
                referent.or(built_in(&reference.name).filter(|it| it.subject == reference.subject));
            match &referent {
                Some(it) if reference.subject.as_str().is_empty() => {
                    reference.subject = it.subject.clone();
                }
                Some(it) if it.subject != reference.subject => {
                    let (label, has, wanted) = (it.label(), &it.subject, &reference.subject);
                    let message = format!("{label} has the subject `{has}`, not `{wanted}`");
                    return Err(invalid(node.fault(message)));
                }
                _ => {}
            }
            file.contract.references.push(reference);
            file.referents.push(referent);
        }
        self.add_imports(&mut file, &root)?;
        file.origin.path = Some(path.to_owned());
        file.origin.tree = Some(Arc::new(tree));
        Ok(file)
    }

    fn once(
        &mut self,
        path: &Path,
        load: impl FnOnce(&mut Self) -> Result<ContractFile, LoadFailure>,
    ) -> Loaded {
        let key = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let limits = Limits::default();
        let known = self.loaded.get(&key).cloned();
        if self.open.len() + known.as_ref().map_or(0, |(_, chain)| *chain) > limits.reference_depth
        {
            return Err(LoadFailure::Unreadable(limits.references_too_deep()));
        }
        if self.open.iter().any(|(open, _)| *open == key) {
            let message = format!("the references go in a circle through {}", path.display());
            return Err(LoadFailure::Unreadable(Error::new(ErrorKind::InvalidContract, message)));
        }
        let (file, chain) = match known {
            Some(known) => known,
            None => {
                self.open.push((key.clone(), 0));
                let file = load(self);
                let chain = self.open.pop().map_or(0, |(_, chain)| chain);
                let file = Arc::new(file?);
                self.loaded.insert(key, (Arc::clone(&file), chain));
                (file, chain)
            }
        };
        if let Some((_, longest)) = self.open.last_mut() {
            *longest = (*longest).max(chain + 1);
        }
        Ok(file)
    }

    fn referent(
        &mut self,
        path: &Path,
        reference: &Reference,
        format: Format,
        root: &Path,
    ) -> Loaded {
        if is_contract_file(path) {
            return self.contract(path);
        }
        let unnamed = reference.subject.as_str().is_empty();
        let subject = if unnamed { &Subject::from(&*reference.name) } else { &reference.subject };
        // A schema such as `{"type": "string"}` is valid in two formats.
        self.schema_in(Some(format), path, subject, root)
    }

    /// The only other contract file in the folder with the reference's subject, or else a schema
    /// file that has the reference's name.
    fn find(&mut self, reference: &Reference, from: &Path, root: &Path) -> Option<PathBuf> {
        let folder = from.parent().unwrap_or(Path::new(""));
        let contracts = self.folders.entry(folder.to_owned()).or_insert_with(|| index(folder));
        let mut matching = (contracts.iter())
            .filter(|(subject, path)| *subject == reference.subject && path != from);
        match (matching.next(), matching.next()) {
            (Some((_, path)), None) => Some(path.clone()),
            (Some(_), Some(_)) => None,
            (None, _) => Some(beside(root, &reference.name)).filter(|path| path.is_file()),
        }
    }

    /// Makes a reference of each Protobuf import that has none and is a file under `root` or a
    /// folder above it. Files lie in folders named after their package, and import from the top.
    fn add_imports(&mut self, file: &mut ContractFile, root: &Path) -> Result<(), LoadFailure> {
        if file.contract.format != Format::Protobuf {
            return Ok(());
        }
        // A schema that does not parse is reported when it is used.
        for import in imports_of(&file.contract.schema, &Limits::default()).unwrap_or_default() {
            let declared = file.contract.references.iter().any(|known| known.name == import);
            if declared || is_builtin_import(&import) {
                continue;
            }
            let referent = match folders_from(root).find(|it| beside(it, &import).is_file()) {
                Some(root) => {
                    Some(self.schema(&beside(&root, &import), &Subject::from(&*import), &root)?)
                }
                None => built_in(&import),
            };
            if let Some(referent) = referent {
                let reference = Reference::new(import, &referent.subject, Version::Latest);
                file.contract.references.push(reference);
                file.referents.push(Some(referent));
            }
        }
        Ok(())
    }
}

fn built_in(import: &str) -> Option<Arc<ContractFile>> {
    let (subject, text) = import_to_register(import)?;
    Some(Arc::new(ContractFile::new(subject, Contract::new(Format::Protobuf, text))))
}

/// A schema file as a contract. Without a `format`, its name or its text decides.
fn read_schema_file(path: &Path, format: Option<Format>) -> Result<Contract, Error> {
    let by_name = match path.extension().and_then(|extension| extension.to_str()) {
        Some("avsc") => Some(Format::Avro),
        Some("proto") => Some(Format::Protobuf),
        _ => None,
    };
    let mut text = read_text(path)?;
    if is_yaml(path) {
        text = document::parse(&text).map_err(|misread| misread.in_file(path))?.to_json_text();
    }
    // Errors and explanations quote a schema, so records must not be taken for one.
    if by_name.is_none() && document::is_confined() && !is_surely_a_schema(&text) {
        let message =
            format!("{} is not read, as it may hold records and no schema", path.display());
        return Err(Error::new(ErrorKind::Denied, message));
    }
    Ok(from_text(&text, format.or(by_name)))
}

fn is_surely_a_schema(text: &str) -> bool {
    const TYPES: &str = "object array string number integer boolean null record enum fixed map";
    let Ok(tree) = document::parse(&without_comments(text)) else { return false };
    match tree.get("type") {
        Some(named) => named.as_str().is_none_or(|name| TYPES.split(' ').any(|it| it == name)),
        None => has_schema_keyword(&tree),
    }
}

fn is_contract_file(path: &Path) -> bool {
    subject_of(path).is_some() || is_yaml(path) && !holds_a_schema(path)
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

/// Anything else in YAML is read as a contract file, so that its faults are told as such.
fn holds_a_schema(path: &Path) -> bool {
    let tree = read_text(path).ok().and_then(|text| document::parse(&text).ok());
    tree.is_some_and(|tree| has_schema_keyword(&tree))
}

fn has_schema_keyword(tree: &Node) -> bool {
    let mut keywords =
        ["type", "$id", "$defs", "definitions", "enum"].iter().chain(&JSON_SCHEMA_KEYWORDS);
    keywords.any(|keyword| tree.get(keyword).is_some())
}

/// `folder` and those above it, the nearest first.
fn folders_from(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let depth = fs::canonicalize(folder.join(".")).map_or(1, |it| it.components().count());
    let up = |folder: &PathBuf| match (folder.file_name(), folder.parent()) {
        (Some(_), Some(parent)) => Some(parent.to_owned()),
        _ => Some(folder.join("..")),
    };
    std::iter::successors(Some(folder.to_owned()), up).take(depth)
}

fn from_text(text: &str, format: Option<Format>) -> Contract {
    let json = without_comments(text);
    let format = format.unwrap_or_else(|| guess_format(&json));
    Contract::new(format, if format == Format::Protobuf { text } else { &json })
}

fn guess_format(text: &str) -> Format {
    if !text.trim_start().starts_with(['{', '[', '"']) {
        return Format::Protobuf;
    }
    let Ok(tree) = document::parse(text) else { return Format::Avro };
    let is_json_schema = JSON_SCHEMA_KEYWORDS.iter().any(|keyword| tree.get(keyword).is_some())
        || tree.get("type").and_then(Node::as_str) == Some("object");
    if is_json_schema && tree.get("fields").is_none() { Format::Json } else { Format::Avro }
}

impl ContractFile {
    /// A contract inside another document. Its schema is empty if it gives none.
    pub(crate) fn without_files(tree: &Node) -> Result<Self, Misread> {
        without_references(read::top_level(tree)?, Path::new(""))
    }
}

fn without_references(members: Members<'_>, folder: &Path) -> Result<ContractFile, Misread> {
    let subject = members.required("subject", "the contract")?;
    let format = read::read_format(members)?;
    let mut schema_path = None;
    let mut contract = match (members.get("schema"), members.get("schemaFile")) {
        (Some(schema), None) => match schema.as_str() {
            Some(text) => from_text(text, format),
            None => from_text(&schema.to_json_text(), format),
        },
        (None, Some(name)) => {
            let path = schema_path.insert(beside(folder, name.text("schemaFile")?));
            read_schema_file(path, format).map_err(|error| name.fault(error.message()))?
        }
        (Some(_), Some(name)) => return Err(name.fault("give `schema` or `schemaFile`, not both")),
        (None, None) => Contract::new(Format::Json, ""),
    };
    contract.metadata = members.get("metadata").map(read::read_metadata).transpose()?;
    contract.rule_set = members.get("ruleSet").map(read::read_rule_set).transpose()?;
    let schema = members.get("schema").or(members.get("schemaFile"));
    let mut file = match schema {
        Some(node) => {
            with_embedded_rules(&subject.into(), contract).map_err(|it| node.fault(it.message()))?
        }
        None => ContractFile::new(subject, contract),
    };
    let embedded_group =
        std::mem::replace(&mut file.config, read::read_config(members)?).compatibility_group;
    file.config.compatibility_group = file.config.compatibility_group.take().or(embedded_group);
    file.origin.schema_path = schema_path;
    Ok(file)
}

/// A schema that was copied out of a registry brings its embedded rules along.
fn with_embedded_rules(subject: &Subject, contract: Contract) -> Result<ContractFile, Error> {
    let mut file = ContractFile::of_version(subject, contract.into())?;
    file.origin.embedding = None;
    Ok(file)
}

fn index(folder: &Path) -> Vec<(Subject, PathBuf)> {
    let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    (entries.map(|entry| folder.join(entry.file_name())))
        .filter(|path| {
            path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json")
        })
        .filter(|path| path.is_file())
        .filter_map(|path| Some((subject_of(&path)?, path)))
        .collect()
}

fn subject_of(path: &Path) -> Option<Subject> {
    let tree = document::parse(&read_text(path).ok()?).ok()?;
    Some(tree.get("subject")?.as_str()?.trim().into())
}
