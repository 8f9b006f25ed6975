//! The members of a contract file.

use std::collections::BTreeMap;

use kafka_contracts_registry::{Compatibility, RegistryConfig};
use kafka_contracts_serdes::{
    EnableAt, Format, Metadata, Phase, Reference, Rule, RuleKind, RuleMode, RuleSet, Version,
};

use crate::document::{Members, Misread, Node};

/// The newest `formatVersion` that this release reads, and the one that it writes.
pub(super) const FORMAT_VERSION: u32 = 1;

pub(crate) const PHASES: [(&str, Phase); 3] = [
    ("migrationRules", Phase::Migration),
    ("domainRules", Phase::Domain),
    ("encodingRules", Phase::Encoding),
];

const MODES: [(&str, RuleMode); 6] = [
    ("WRITE", RuleMode::Write),
    ("READ", RuleMode::Read),
    ("WRITEREAD", RuleMode::WriteRead),
    ("UPGRADE", RuleMode::Upgrade),
    ("DOWNGRADE", RuleMode::Downgrade),
    ("UPDOWN", RuleMode::UpDown),
];

const KEYS: &[&str] = &[
    "formatVersion",
    "subject",
    "schemaType",
    "schema",
    "schemaFile",
    "references",
    "metadata",
    "ruleSet",
    "compatibility",
    "compatibilityGroup",
    // A registry assigns these. They are allowed so that its answer is a contract file.
    "id",
    "guid",
    "version",
    "ts",
    "deleted",
];

const RULE_KEYS: &[&str] = &[
    "name",
    "doc",
    "kind",
    "mode",
    "type",
    "tags",
    "params",
    "expr",
    "onSuccess",
    "onFailure",
    "disabled",
];

pub(super) fn top_level(root: &Node) -> Result<Members<'_>, Misread> {
    if root.is_null() {
        return Err(root.fault("the file is empty"));
    }
    if root.get("apiVersion").is_some() && root.get("kind").is_some() {
        return Err(root.fault("this is an ODCS document; `import` makes a contract file from it"));
    }
    if root.get("subject").is_none() && (root.get("type").or(root.get("$schema"))).is_some() {
        return Err(root.fault("this is a schema; `init` makes a contract file from it"));
    }
    if let Some(version) = root.get("formatVersion") {
        let number = version.text("formatVersion")?.trim().parse::<u32>();
        if !number.is_ok_and(|number| (1..=FORMAT_VERSION).contains(&number)) {
            let message = format!("this release reads `formatVersion` {FORMAT_VERSION} only");
            return Err(version.fault(message));
        }
    }
    root.members("a contract", KEYS)
}

pub(super) fn read_format(file: Members<'_>) -> Result<Option<Format>, Misread> {
    let formats = [
        ("AVRO", Format::Avro),
        ("PROTOBUF", Format::Protobuf),
        ("JSON", Format::Json),
        ("JSON_SCHEMA", Format::Json),
        ("PROTO", Format::Protobuf),
    ];
    file.choice("schemaType", &formats)
}

pub(super) fn read_config(file: Members<'_>) -> Result<RegistryConfig, Misread> {
    let levels: Vec<_> = Compatibility::ALL.iter().map(|level| (level.as_str(), *level)).collect();
    let mut config = RegistryConfig::new();
    config.compatibility = file.choice("compatibility", &levels)?;
    config.compatibility_group = file.text("compatibilityGroup")?.map(str::to_owned);
    Ok(config)
}

/// A reference, whose subject is empty if it gives none, and its `file`.
pub(super) fn read_reference(node: &Node) -> Result<(Reference, Option<&str>), Misread> {
    let members = node.members("a reference", &["name", "subject", "version", "file"])?;
    let version = match members.text("version")?.map(str::trim) {
        None | Some("-1") => Version::Latest,
        Some(word) if word.eq_ignore_ascii_case("latest") => Version::Latest,
        Some(number) => (number.parse().ok().filter(|number| *number > 0).map(Version::Number))
            .ok_or_else(|| node.fault("a reference's `version` is a number from 1, or `latest`"))?,
    };
    let (name, file) = (members.required("name", "a reference")?, members.text("file")?);
    let subject = match file {
        Some(_) => members.text("subject")?.unwrap_or_default().trim(),
        None => members.required("subject", "a reference without a `file`")?,
    };
    Ok((Reference::new(name, subject, version), file))
}

pub(super) fn read_metadata(node: &Node) -> Result<Metadata, Misread> {
    let members = node.members("`metadata`", &["tags", "properties", "sensitive"])?;
    let mut metadata = Metadata::default();
    for (pattern, tags) in members.get("tags").map_or(Ok(&[][..]), |it| it.entries("`tags`"))? {
        metadata.tags.insert(pattern.clone(), tags.names(pattern)?);
    }
    metadata.properties = read_strings(members, "properties")?;
    metadata.sensitive = members.names("sensitive")?;
    Ok(metadata)
}

pub(super) fn read_rule_set(node: &Node) -> Result<RuleSet, Misread> {
    let keys = ["migrationRules", "domainRules", "encodingRules", "enableAt"];
    let members = node.members("`ruleSet`", &keys)?;
    let list = |key| members.items(key).iter().map(read_rule).collect::<Result<Vec<_>, _>>();
    let places = [
        ("ALL", EnableAt::All),
        ("CLIENT", EnableAt::Client),
        ("GATEWAY", EnableAt::Gateway),
        ("SERVER", EnableAt::Server),
        ("NONE", EnableAt::None),
    ];
    let mut rule_set = RuleSet::default();
    rule_set.migration_rules = list("migrationRules")?;
    rule_set.domain_rules = list("domainRules")?;
    rule_set.encoding_rules = list("encodingRules")?;
    rule_set.enable_at = members.choice("enableAt", &places)?;
    Ok(rule_set)
}

pub(crate) fn read_rule(node: &Node) -> Result<Rule, Misread> {
    let name = node.get("name").and_then(Node::as_str);
    let what = name.map_or("a rule".to_owned(), |name| format!("the rule `{name}`"));
    let members = node.members(&what, RULE_KEYS)?;
    let owned = |key| members.text(key).map(|text| text.map(str::to_owned));
    let kinds = [("CONDITION", RuleKind::Condition), ("TRANSFORM", RuleKind::Transform)];

    let mut rule = Rule::transform(
        members.required("name", &what)?,
        members.required("type", &what)?.to_uppercase(),
        members.choice("mode", &MODES)?.unwrap_or_default(),
    );
    rule.kind = members.choice("kind", &kinds)?.unwrap_or_default();
    rule.doc = owned("doc")?;
    rule.tags = members.names("tags")?;
    rule.params = read_strings(members, "params")?;
    rule.expr = owned("expr")?;
    rule.on_success = members.text("onSuccess")?.and_then(actions);
    rule.on_failure = members.text("onFailure")?.and_then(actions);
    rule.disabled = members.flag("disabled")?;
    Ok(rule)
}

/// Confluent's clients neither trim an action nor take `error` for `ERROR`.
fn actions(text: &str) -> Option<String> {
    let actions: Vec<_> = text.split(',').map(|action| action.trim().to_uppercase()).collect();
    Some(actions.join(",")).filter(|actions| !actions.is_empty())
}

/// A map of strings. Nested keys are joined with dots, and a list with commas.
fn read_strings(parent: Members<'_>, key: &str) -> Result<BTreeMap<String, String>, Misread> {
    fn flatten(
        name: String,
        node: &Node,
        all: &mut BTreeMap<String, String>,
    ) -> Result<(), Misread> {
        if let Ok(members) = node.entries(&name) {
            return members.iter().try_for_each(|(k, v)| flatten(format!("{name}.{k}"), v, all));
        }
        let parts: Result<Vec<_>, _> = node.items().iter().map(|item| item.text(&name)).collect();
        match all.insert(name.clone(), parts?.join(",")) {
            Some(_) => Err(node.fault(format!("the key `{name}` appears twice"))),
            None => Ok(()),
        }
    }

    let mut all = BTreeMap::new();
    if let Some(node) = parent.get(key) {
        for (name, value) in node.entries(&format!("`{key}`"))? {
            flatten(name.clone(), value, &mut all)?;
        }
    }
    Ok(all)
}
