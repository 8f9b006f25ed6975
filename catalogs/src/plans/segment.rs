//! Segment's Public API.

use std::{collections::HashSet, time::Duration};

use async_trait::async_trait;
use kafka_contracts_registry::JsonService;
use kafka_contracts_serdes::{Error, ErrorKind, Result};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Facts, MOST_PAGES, Plan, PlanApi, endless_listing, event_properties};
use crate::{
    Document, Export, Unenforced,
    export::schema::{DRAFT_7, visit_all},
};

pub(super) struct Segment;

pub fn document(export: &Export) -> Result<Document> {
    let name = export.event_name()?;
    if name.trim().is_empty() || export.event_version == 0 {
        let message = "a Segment event needs a name, and a version from 1";
        return Err(Error::new(ErrorKind::Config, message));
    }
    let mut flat = event_properties(export, "definitions")?;
    for schema in [&mut flat.schema].into_iter().chain(flat.definitions.values_mut()) {
        visit_all(schema, "", &mut |schema, path| {
            if schema["pattern"].as_str().is_some_and(|pattern| pattern.contains("(?!")) {
                schema.as_object_mut().map(|members| members.shift_remove("pattern"));
                let reason = "Segment has no negative lookahead, so this `pattern` is left out";
                flat.unenforced.push(Unenforced::of_schema(path, reason));
            }
        });
    }
    let mut event = json!({"$schema": DRAFT_7, "type": "object"});
    if let Some(description) = flat.schema.get("description") {
        event["description"] = description.clone();
    }
    let needs_some = flat.schema["required"].as_array().is_some_and(|names| !names.is_empty());
    event["properties"] = json!({"context": {}, "traits": {}, "properties": flat.schema.take()});
    if needs_some {
        event["required"] = json!(["properties"]);
    }
    flat.attach_definitions(&mut event, "definitions");
    let version = export.event_version;
    let json = json!({"type": "TRACK", "key": name, "version": version, "jsonSchema": event});
    Ok(Document { json, unenforced: flat.unenforced })
}

#[async_trait]
impl PlanApi for Segment {
    fn facts(&self) -> Facts {
        Facts {
            name: "Segment",
            url: "https://api.segmentapis.com",
            token_variable: "SEGMENT_PUBLIC_API_TOKEN",
            read_refusal: refusal,
            delay: Duration::from_secs(10),
        }
    }

    fn document(&self, export: &Export) -> Result<Document> {
        document(export)
    }

    async fn plans(&self, service: &JsonService) -> Result<Vec<Plan>> {
        let plans = list(service, &["tracking-plans"], "trackingPlans").await?;
        Ok(plans.iter().filter_map(|plan| Plan::deserialize(plan).ok()).collect())
    }

    async fn read(
        &self,
        service: &JsonService,
        plan: &str,
        document: &Json,
    ) -> Result<Option<Json>> {
        let rules = list(service, &["tracking-plans", plan, "rules"], "rules").await?;
        Ok(rules.into_iter().find(|rule| {
            // A live rule has the date of year 1, or none.
            let is_live = rule["deprecatedAt"].as_str().is_none_or(|date| date < "1971");
            let same_version = rule["version"].as_f64() == document["version"].as_f64();
            is_live && same_version && ["type", "key"].iter().all(|it| rule[it] == document[it])
        }))
    }

    async fn write(
        &self,
        service: &JsonService,
        plan: &str,
        document: &Json,
        current: Option<&Json>,
    ) -> Result<()> {
        // Labels and the rules for an event's context are set in Segment, not in the contract.
        let mut rule = document.clone();
        for pointer in ["/labels", "/properties/context", "/properties/traits"] {
            if let Some(kept) = current.and_then(|it| it["jsonSchema"].pointer(pointer)) {
                let steps = pointer.split('/').skip(1);
                *steps.fold(&mut rule["jsonSchema"], |json, step| &mut json[step]) = kept.clone();
            }
        }
        // PUT would replace all the rules of the plan.
        let (path, body) = (["tracking-plans", plan, "rules"], json!({"rules": [rule]}));
        service.call(Method::PATCH, &path, &[], Some(&body)).await.map(|_: Json| ())
    }

    fn payload(&self, entry: &Json) -> Json {
        let event = &entry["jsonSchema"];
        let properties = &event["properties"]["properties"];
        json!({"properties": {"properties": properties}, "definitions": event["definitions"]})
    }
}

/// All pages of the list called `member`. A page may be empty and still have a next one.
async fn list(service: &JsonService, path: &[&str], member: &str) -> Result<Vec<Json>> {
    let (mut all, mut cursor, mut seen) = (Vec::new(), None::<String>, HashSet::new());
    while seen.insert(cursor.clone()) && seen.len() <= MOST_PAGES {
        let mut query = vec![("pagination[count]", "200")];
        query.extend(cursor.as_deref().map(|cursor| ("pagination[cursor]", cursor)));
        let reply: Json = service.call(Method::GET, path, &query, None).await?;
        let page = reply.get("data").filter(|page| page.is_object()).ok_or_else(|| {
            Error::new(ErrorKind::Registry, "the reply is not Segment's: it has no `data`")
        })?;
        all.extend(page[member].as_array().into_iter().flatten().cloned());
        match page["pagination"]["next"].as_str() {
            None | Some("") => return Ok(all),
            Some(next) => cursor = Some(next.to_owned()),
        }
    }
    Err(endless_listing())
}

/// `{"errors": [{"message": …, "data": {"msBeforeNext": …}}]}`.
fn refusal(body: &Json) -> (Option<String>, Option<Duration>) {
    let errors = || body["errors"].as_array().into_iter().flatten();
    let messages: Vec<_> = errors().filter_map(|error| error["message"].as_str()).collect();
    let wait = errors().filter_map(|error| error["data"]["msBeforeNext"].as_u64()).max();
    (Some(messages.join("; ")), wait.map(Duration::from_millis))
}
