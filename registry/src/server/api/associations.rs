//! `/associations`.

use kafka_contracts_serdes::{Deleted, Subject};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Call, Reply, contracts::registration, http_error, no_such_path, ok, wrong_method};
use crate::{
    Deletion,
    embedded::{ANY_NAMESPACE, Association},
};

const STRONG: &str = "STRONG";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    resource_name: String,
    resource_namespace: Option<String>,
    resource_id: Option<String>,
    resource_type: Option<String>,
    associations: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    subject: Subject,
    association_type: Option<String>,
    lifecycle: Option<String>,
    frozen: Option<bool>,
    schema: Option<Map<String, Value>>,
    normalize: Option<bool>,
}

pub(super) fn route(call: &Call, path: &[&str]) -> Reply {
    match (call.method, path) {
        ("POST", []) => save(call, None),
        ("PUT", ["resources", id]) => save(call, Some(id)),
        // As `schema-registry-client` for Rust asks.
        ("GET", []) => {
            let namespace = call.param("resourceNamespace").unwrap_or(ANY_NAMESPACE);
            let name = call.param("resourceName").unwrap_or_default();
            call.page(select(call, |link| link.is_for(namespace, name)))
        }
        ("GET", ["resources", id]) => call.page(select(call, |link| link.resource_id == *id)),
        ("GET", ["resources", namespace, name]) => {
            call.page(select(call, |link| link.is_for(namespace, name)))
        }
        ("GET", ["subjects", name]) => {
            call.page(select(call, |link| link.subject.as_str() == *name))
        }
        ("DELETE", ["resources", id]) => delete(call, select(call, |link| link.resource_id == *id)),
        (_, [] | ["resources" | "subjects", _] | ["resources", _, _]) => Err(wrong_method()),
        _ => Err(no_such_path()),
    }
}

fn select(call: &Call, wanted: impl Fn(&Association) -> bool) -> Vec<Association> {
    let passes =
        |name, value: &str| call.param(name).is_none() || call.params(name).any(|v| v == value);
    (call.registry.read().associations())
        .filter(|link| wanted(link) && passes("resourceType", &link.resource_type))
        .filter(|link| passes("associationType", &link.association_type))
        .filter(|link| passes("lifecycle", &link.lifecycle))
        .cloned()
        .collect()
}

/// With the id in the path, existing associations may be replaced.
fn save(call: &Call, id: Option<&str>) -> Reply {
    let resource: Resource = serde_json::from_value(call.object()?.into())
        .map_err(|cause| http_error(422, format!("invalid association: {cause}")))?;
    let namespace = resource.resource_namespace.as_deref().unwrap_or(ANY_NAMESPACE);
    let mut state = call.registry.write();
    let (mut links, mut contracts) = (Vec::<Association>::new(), Vec::new());
    for sent in resource.associations {
        let part = sent.association_type.as_deref().unwrap_or("value");
        let mut link = Association::new(namespace, &resource.resource_name, part, sent.subject);
        link.resource_id =
            (id.map(str::to_owned).or(resource.resource_id.clone())).unwrap_or(link.resource_id);
        link.resource_type = resource.resource_type.clone().unwrap_or(link.resource_type);
        link.lifecycle = sent.lifecycle.unwrap_or(link.lifecycle);
        link.frozen = sent.frozen.unwrap_or(false);
        if links.iter().any(|other| other.association_type == part) {
            return Err(http_error(422, format!("invalid association: `{part}` is given twice")));
        }
        if ![STRONG, "WEAK"].contains(&link.lifecycle.as_str()) {
            return Err(http_error(422, "invalid association: `lifecycle` is STRONG or WEAK"));
        }
        state.check_association(&link, id.is_some())?;
        if let Some(schema) = sent.schema {
            let mut contract = registration(call, schema)?;
            contract.normalize = sent.normalize.unwrap_or(false);
            contracts.push((link.subject.clone(), contract));
        }
        links.push(link);
    }
    let first = links.first().ok_or_else(|| http_error(422, "`associations` is empty"))?;
    let answer = json!({
        "resourceName": first.resource_name,
        "resourceNamespace": first.resource_namespace,
        "resourceId": first.resource_id,
        "resourceType": first.resource_type,
        "associations": links,
    });
    for (subject, contract) in contracts {
        state.register(&subject, contract)?;
    }
    state.associate(links, id.is_some())?;
    ok(answer)
}

/// A cascade soft-deletes the subjects that belonged to the resource, so its records stay readable.
fn delete(call: &Call, links: Vec<Association>) -> Reply {
    let mut state = call.registry.write();
    let owned = |link: &&Association| call.flag("cascadeLifecycle") && link.lifecycle == STRONG;
    for link in links.iter().filter(owned) {
        if state.version_numbers(&link.subject, Deleted::Exclude).is_ok() {
            state.delete_subject(&link.subject, Deletion::Soft)?;
        }
    }
    state.dissociate(links).map(|()| None)
}
