//! `/config` and `/mode`.

use kafka_contracts_serdes::Subject;
use serde_json::json;

use super::{Call, Reply, ok, wrong_method};
use crate::embedded::{Code, Config, Mode, members};

pub(super) fn config(call: &Call, scope: &Subject) -> Reply {
    match call.method {
        "GET" | "DELETE" => {
            let mut state = call.registry.write();
            if !inherits(call, scope) {
                state.own_config(scope)?;
            }
            let config = state.config(scope);
            if call.method == "DELETE" {
                state.delete_config(scope)?;
            }
            as_read(&config)
        }
        "PUT" => {
            let mut changes = call.object()?;
            if call.community_edition {
                changes.retain(|name, _| !name.ends_with("RuleSet") && !name.ends_with("Metadata"));
            }
            call.registry.write().update_config(scope, changes.clone())?;
            changes.retain(|_, value| !value.is_null());
            ok(changes)
        }
        _ => Err(wrong_method()),
    }
}

pub(super) fn mode(call: &Call, scope: &Subject) -> Reply {
    let mut state = call.registry.write();
    let mode = match call.method {
        "GET" if inherits(call, scope) => state.mode(scope),
        "GET" => state.own_mode(scope)?,
        "PUT" => {
            let name = call.object()?.get("mode").and_then(|m| m.as_str()).map(str::to_uppercase);
            let mode: Mode = serde_json::from_value(name.into()).map_err(|_| {
                Code::InvalidMode
                    .error("`mode` is READWRITE, READONLY, READONLY_OVERRIDE or IMPORT")
            })?;
            state.set_mode(scope, mode, call.flag("force"))?;
            mode
        }
        "DELETE" => {
            let mode = state.own_mode(scope)?;
            state.delete_mode(scope)?;
            mode
        }
        _ => return Err(wrong_method()),
    };
    ok(json!({ "mode": mode }))
}

fn inherits(call: &Call, scope: &Subject) -> bool {
    scope.as_str().is_empty() || call.flag("defaultToGlobal")
}

/// The level has one name when it is written, and another when it is read.
fn as_read(config: &Config) -> Reply {
    let mut config = members(config);
    if let Some(level) = config.remove("compatibility") {
        config.insert("compatibilityLevel".into(), level);
    }
    ok(config)
}
