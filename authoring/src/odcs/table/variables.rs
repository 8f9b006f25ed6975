//! `datacontract` reads `${NAME}` as a variable of its environment in nearly every text of a
//! document, stops if that is unset, and has no way to escape it.

use serde_json::Value as Json;

use super::sql::opens_name;
use crate::odcs::Notes;

/// The members that `datacontract` leaves as they are.
const LEFT_ALONE: [&str; 2] = ["description", "implementation"];

pub(super) fn has_variable(text: &str) -> bool {
    text.split('$').skip(1).any(opens_name)
}

/// Takes the variables out of names, tags and custom properties. Checks are written without any.
pub(super) fn disarm(value: &mut Json, notes: &mut Notes) {
    const REASON: &str = "`datacontract` would take its `${` for a variable";
    match value {
        Json::String(text) if has_variable(text) => {
            notes.add(format!("`{text}`"), format!("{REASON}, so it is written with `$ {{`"));
            *text = text.replace("${", "$ {");
        }
        Json::Array(items) => items.iter_mut().for_each(|item| disarm(item, notes)),
        Json::Object(members) => {
            // A changed schema or setting would be imported as if it were the contract's.
            if let Some(Json::Array(custom)) = members.get_mut("customProperties") {
                for property in custom.extract_if(.., |it| has_variable(&it.to_string())) {
                    let name = property["property"].as_str().unwrap_or_default();
                    notes.add(format!("property `{name}`"), format!("{REASON}, so it is left out"));
                }
            }
            let read = members.iter_mut().filter(|(key, _)| !LEFT_ALONE.contains(&key.as_str()));
            read.for_each(|(_, member)| disarm(member, notes));
        }
        _ => {}
    }
}
