//! Contracts in request bodies and in answers.

use kafka_contracts_serdes::{Contract, ContractVersion, Format, Result, Subject, Version};
use serde_json::{Map, Value};

use super::{Call, Reply, call::version, ok};
use crate::embedded::{
    Code, Registration, State,
    text::{self, Style},
};

pub(super) fn registration(call: &Call, mut body: Map<String, Value>) -> Result<Registration> {
    // Ignoring these would leave a field untagged, and so unencrypted.
    for name in ["schemaTagsToAdd", "schemaTagsToRemove", "propagateSchemaTags"] {
        let asked =
            |value: &Value| value == true || value.as_array().is_some_and(|a| !a.is_empty());
        if body.get(name).is_some_and(asked) {
            return Err(Code::InvalidSchema.error(format!(
                "this registry does not support `{name}`: put tags in the schema or in `metadata.tags`"
            )));
        }
    }
    // Clients send 0 or -1 for an id that they do not have, and 0 for a version.
    let id = match body.get("id").filter(|id| !id.is_null()).map(Value::as_i64) {
        None | Some(Some(..=0)) => None,
        Some(id) => Some(
            (id.and_then(|id| i32::try_from(id).ok()).map(i32::unsigned_abs))
                .ok_or_else(|| Code::InvalidSchema.error("`id` is not a 31-bit number"))?,
        ),
    };
    let number = body.get("version").filter(|number| !number.is_null() && *number != 0);
    let version: Option<Version> = number.map(|number| version(&number.to_string())).transpose()?;

    let rule_set = body.remove("ruleSet").filter(|_| !call.community_edition);
    let metadata = body.remove("metadata").filter(|_| !call.community_edition);
    let mut contract: Contract = serde_json::from_value(body.into())
        .map_err(|cause| Code::InvalidSchema.error(format!("invalid schema: {cause}")))?;
    contract.metadata = serde_json::from_value(spelled_out(metadata.unwrap_or_default()))
        .map_err(|cause| Code::InvalidSchema.unreadable("metadata", &cause))?;
    contract.rule_set = serde_json::from_value(spelled_out(rule_set.unwrap_or_default()))
        .map_err(|cause| Code::InvalidRuleSet.unreadable("rule set", &cause))?;
    let (normalize, force) = (call.flag("normalize"), call.flag("force"));
    Ok(Registration { contract, id, version, normalize, force })
}

/// The schema in the `format` that was asked for.
pub(super) fn formatted(
    call: &Call,
    state: &State,
    mut version: ContractVersion,
) -> Result<ContractVersion> {
    let asked_under = call.param("subject").map(Subject::from);
    let dependencies = || state.dependencies_of(&version, asked_under.as_ref());
    version.contract.schema = match (version.contract.format, call.param("format")) {
        (Format::Protobuf, Some("serialized")) => {
            text::descriptor(&version.contract, &dependencies()?)?
        }
        (Format::Avro, Some("resolved")) => {
            text::print(&version.contract, &dependencies()?, Style::Resolved)?
        }
        _ => return Ok(version),
    };
    Ok(version)
}

pub(super) fn answer(call: &Call, state: &State, version: ContractVersion) -> Reply {
    ok(formatted(call, state, version)?)
}

/// The answer of the paths that end in `/schema`.
pub(super) fn bare_schema(call: &Call, state: &State, version: ContractVersion) -> Reply {
    Ok(Some(formatted(call, state, version)?.contract.schema))
}

/// Confluent's server takes a number or a boolean for the string of a property or parameter.
fn spelled_out(mut value: Value) -> Value {
    fn visit(value: &mut Value, holds_strings: bool) {
        match value {
            Value::Object(members) if holds_strings => members
                .values_mut()
                .filter(|value| value.is_number() || value.is_boolean())
                .for_each(|value| *value = value.to_string().into()),
            Value::Object(members) => (members.iter_mut())
                .for_each(|(name, value)| visit(value, name == "properties" || name == "params")),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, false)),
            _ => {}
        }
    }
    visit(&mut value, false);
    value
}
