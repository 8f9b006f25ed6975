//! RudderStack's Data Catalog API.

use std::time::Duration;

use async_trait::async_trait;
use kafka_contracts_registry::JsonService;
use kafka_contracts_serdes::{Error, ErrorKind, Result};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Facts, MOST_PAGES, Plan, PlanApi, endless_listing, event_properties};
use crate::{
    Document, Export, Unenforced,
    contracts::if_found,
    export::schema::{DRAFT_7, children, is_annotation},
};

/// How many levels of objects and arrays a property may have.
const MOST_LEVELS: usize = 3;
/// A read that rebuilds the schemas makes RudderStack refuse other people's updates meanwhile.
const CACHED: (&str, &str) = ("rebuildSchemas", "false");

pub(super) struct RudderStack;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plans {
    tracking_plans: Option<Vec<Plan>>,
}

#[derive(Deserialize)]
struct Events {
    data: Option<Vec<Json>>,
    total: usize,
}

pub fn document(export: &Export) -> Result<Document> {
    let name = export.event_name()?;
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || " _,-.".contains(it));
    if !is_plain || !is_text(&name, 65) {
        let message = format!(
            "`{name}` is not a RudderStack event name: 3 to 65 letters, digits, spaces and \
             `_,-.`, with a letter first; give the event another"
        );
        return Err(Error::new(ErrorKind::Config, message));
    }
    let mut flat = event_properties(export, "$defs")?;
    keep_documented(&mut flat.schema.clone(), "", 0, &mut flat.unenforced);
    let mut json = json!({"name": name, "eventType": "track", "identitySection": "properties"});
    if let Some(text) = flat.schema["description"].as_str().filter(|text| is_text(text, 2_000)) {
        json["description"] = text.into();
    }
    let properties = json!({"properties": flat.schema.take()});
    json["rules"] = json!({"$schema": DRAFT_7, "type": "object", "properties": properties});
    flat.attach_definitions(&mut json["rules"], "$defs");
    Ok(Document { json, unenforced: flat.unenforced })
}

fn is_text(text: &str, longest: usize) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && (3..=longest).contains(&text.chars().count())
}

/// Removes what RudderStack's documentation does not list as supported, and notes it.
fn keep_documented(schema: &mut Json, path: &str, level: usize, noted: &mut Vec<Unenforced>) {
    let Some(members) = schema.as_object_mut() else { return };
    let mut note = |reason: String| noted.push(Unenforced::of_schema(path, reason));
    if level > MOST_LEVELS && (members.contains_key("properties") || members.contains_key("items"))
    {
        note(format!("RudderStack may drop what is nested deeper than {MOST_LEVELS} levels"));
        members.retain(|keyword, _| keyword == "type");
    }
    members.retain(|keyword, value| {
        let is_documented = match keyword.as_str() {
            "type" | "enum" | "properties" | "required" | "minLength" | "maxLength" | "pattern"
            | "format" | "multipleOf" | "minimum" | "maximum" | "exclusiveMinimum"
            | "exclusiveMaximum" | "minItems" | "maxItems" | "uniqueItems" => true,
            "additionalProperties" => value.is_boolean(),
            "items" => value.is_object(),
            other => is_annotation(other),
        };
        if !is_documented {
            note(format!("RudderStack does not document this `{keyword}`, and may drop it"));
        }
        is_documented
    });
    // An array of objects is one level.
    let is_array = members.contains_key("items");
    for (step, child) in children(schema) {
        let is_same_level = is_array && child.get("items").is_none();
        keep_documented(
            child,
            &format!("{path}{step}"),
            level + usize::from(!is_same_level),
            noted,
        );
    }
}

#[async_trait]
impl PlanApi for RudderStack {
    fn facts(&self) -> Facts {
        Facts {
            name: "RudderStack",
            url: "https://api.rudderstack.com/v2",
            token_variable: "RUDDERSTACK_ACCESS_TOKEN",
            read_refusal: refusal,
            delay: Duration::from_secs(300),
        }
    }

    fn document(&self, export: &Export) -> Result<Document> {
        document(export)
    }

    async fn plans(&self, service: &JsonService) -> Result<Vec<Plan>> {
        let plans: Plans =
            service.call(Method::GET, &["catalog", "tracking-plans"], &[], None).await?;
        Ok(plans.tracking_plans.unwrap_or_default())
    }

    async fn read(
        &self,
        service: &JsonService,
        plan: &str,
        document: &Json,
    ) -> Result<Option<Json>> {
        let path = ["catalog", "tracking-plans", plan, "events"];
        let mut seen = 0;
        for page in 1..=MOST_PAGES {
            let query = [("page", &*page.to_string()), CACHED];
            let Events { data, total } = service.call(Method::GET, &path, &query, None).await?;
            let events = data.unwrap_or_default();
            let is_ours =
                |it: &&Json| ["name", "eventType"].iter().all(|key| it[key] == document[key]);
            if let Some(id) = events.iter().find(is_ours).and_then(|event| event["id"].as_str()) {
                let (path, query) = ([&path[..], &[id]].concat(), [("format", "schema"), CACHED]);
                return if_found(service.call(Method::GET, &path, &query, None).await);
            }
            seen += events.len();
            if events.is_empty() || seen >= total {
                return Ok(None);
            }
        }
        Err(endless_listing())
    }

    async fn write(
        &self,
        service: &JsonService,
        plan: &str,
        document: &Json,
        current: Option<&Json>,
    ) -> Result<()> {
        let mut event = document.clone();
        for name in ["categoryId", "description"] {
            let kept = current.and_then(|current| current[name].as_str()).unwrap_or_default();
            if event.get(name).is_none() && !kept.is_empty() {
                event[name] = kept.into();
            }
        }
        let path = ["catalog", "tracking-plans", plan, "events"];
        service.call(Method::PATCH, &path, &[], Some(&event)).await.map(|_: Json| ())
    }

    fn payload(&self, entry: &Json) -> Json {
        let rules = &entry["rules"];
        let shared = rules.get("$defs").cloned().unwrap_or_else(|| json!({}));
        json!({"properties": {"properties": rules["properties"]["properties"]}, "$defs": shared})
    }

    fn promised(&self, mut payload: Json) -> Json {
        let mut properties = payload["properties"]["properties"].take();
        keep_documented(&mut properties, "", 0, &mut Vec::new());
        json!({"properties": {"properties": properties}})
    }
}

/// `{"error": …}`.
fn refusal(body: &Json) -> (Option<String>, Option<Duration>) {
    (body["error"].as_str().or(body["message"].as_str()).map(String::from), None)
}
