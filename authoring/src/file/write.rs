//! A contract back to text.

use std::path::{Component, Path, PathBuf};

use kafka_contracts_serdes::{Result, Rule};
use serde_json::{Map, Value as Json, json};

use super::{ContractFile, PHASES, read::FORMAT_VERSION};
use crate::document::{to_yaml, write_text};

impl ContractFile {
    /// The contract as a YAML file with its schema inline. Sensitive properties are in it; to
    /// show it, use [`redacted`](Self::redacted) first.
    pub fn to_yaml(&self) -> Result<String> {
        to_yaml(&self.document(None))
    }

    /// The same as JSON.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.document(None))
    }

    /// Writes the contract to `path`: as JSON if the name ends in `.json`, else as YAML. A schema
    /// or reference that came from a file stays in that file. Comments are not kept.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let document = self.document(Some(path.parent().unwrap_or(Path::new(""))));
        if path.extension().is_some_and(|extension| extension == "json") {
            write_text(path, &format!("{document:#}\n"))
        } else {
            write_text(path, &to_yaml(&document)?)
        }
    }

    /// With a `folder`, other files are named by their path from there.
    fn document(&self, folder: Option<&Path>) -> Json {
        let contract = &self.contract;
        let link = |path: Option<&PathBuf>| Some(relative(folder?, path?));
        let mut members = Map::new();
        let mut set = |key: &str, value: Json| {
            if !value.is_null() && value != json!([]) {
                members.insert(key.to_owned(), value);
            }
        };
        set("formatVersion", json!(FORMAT_VERSION));
        set("subject", json!(self.subject));
        set("compatibility", json!(self.config.compatibility));
        set("compatibilityGroup", json!(self.config.compatibility_group));
        set("schemaType", json!(contract.format));
        match link(self.origin.schema_path.as_ref()) {
            Some(name) => set("schemaFile", json!(name)),
            None => set("schema", json!(contract.schema)),
        }
        let references = contract.references.iter().zip(&self.referents).map(|(it, referent)| {
            let mut entry = json!({"name": it.name, "subject": it.subject});
            if it.version > 0 {
                entry["version"] = json!(it.version);
            }
            let origin = referent.as_ref().map(|referent| &referent.origin);
            if let Some(name) =
                link(origin.and_then(|it| it.path.as_ref().or(it.schema_path.as_ref())))
            {
                entry["file"] = json!(name);
            }
            entry
        });
        set("references", references.collect());
        set("metadata", json!(contract.metadata));
        if let Some(rule_set) = &contract.rule_set {
            let mut lists = json!(rule_set);
            for (key, phase) in PHASES.into_iter().filter(|(_, it)| !rule_set.rules(*it).is_empty())
            {
                lists[key] = rule_set.rules(phase).iter().map(rule_json).collect();
            }
            set("ruleSet", lists);
        }
        Json::Object(members)
    }
}

pub(crate) fn rule_json(rule: &Rule) -> Json {
    let mut members = json!(rule);
    if let (Some(members), false) = (members.as_object_mut(), rule.disabled) {
        members.shift_remove("disabled");
    }
    members
}

fn relative(folder: &Path, path: &Path) -> String {
    let whole = |path: &Path| {
        let path = Path::new(".").join(path);
        path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
    };
    let (folder, path) = (whole(folder), whole(path));
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let parts = up.chain(path.components().skip(shared));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
