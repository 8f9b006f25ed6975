//! The GUID of a contract, computed as Confluent's server does.

use kafka_contracts_serdes::{Contract, Guid, Rule};
use md5::{Digest, Md5};
use serde::Serialize;

pub(super) fn guid(contract: &Contract) -> Guid {
    let mut md5 = Md5::new_with_prefix(&contract.schema);
    for reference in &contract.references {
        md5.update(&reference.name);
        md5.update(reference.subject.as_str());
        md5.update(reference.version.to_be_bytes());
    }
    if let Some(metadata) = &contract.metadata {
        md5.update([1]);
        let tags = metadata.tags.iter().flat_map(|(path, tags)| [path].into_iter().chain(tags));
        let properties = metadata.properties.iter().flat_map(|(key, value)| [key, value]);
        tags.chain(properties).chain(&metadata.sensitive).for_each(|text| md5.update(text));
    }
    if let Some(rule_set) = &contract.rule_set {
        md5.update([1]);
        rule_set.iter().for_each(|rule| add_rule(&mut md5, rule));
        md5.update(spelled(rule_set.enable_at));
    }
    Guid::from_bytes(md5.finalize().into())
}

/// The digest has no separators, so two contracts can share it. The second takes this one instead.
pub(super) fn next_guid(taken: Guid) -> Guid {
    Guid::from_bytes(Md5::digest(taken.as_bytes()).into())
}

fn add_rule(md5: &mut Md5, rule: &Rule) {
    let (kind, mode) = (spelled(rule.kind), spelled(rule.mode));
    ([&rule.name].into_iter().chain(&rule.doc))
        .chain([&kind, &mode, &rule.rule_type])
        .chain(&rule.tags)
        .chain(rule.params.iter().flat_map(|(key, value)| [key, value]))
        .chain([&rule.expr, &rule.on_success, &rule.on_failure].into_iter().flatten())
        .for_each(|text| md5.update(text));
    if rule.disabled {
        md5.update([1]);
    }
}

/// An enum's name in JSON; empty for `None`.
fn spelled(value: impl Serialize) -> String {
    let json = serde_json::to_value(value).unwrap_or_default();
    json.as_str().unwrap_or_default().to_owned()
}
