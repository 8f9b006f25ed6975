//! RudderStack's Data Catalog API, as its reference describes it.

use std::time::Duration;

use kafka_contracts_catalogs::TrackingPlan;
use kafka_contracts_serdes::{ErrorKind, Format};
use serde_json::{Value as Json, json};

use crate::support::{
    TOKEN, assert_error, endpoint, export, order_with,
    server::{Reply, Request, Server, Service},
};

#[derive(Default)]
struct RudderStack {
    events: Vec<Json>,
    /// A change, and how many listings are still to miss it.
    queued: Option<(Json, usize)>,
    delay: usize,
    drops: &'static [&'static str],
}

/// Types come back as lists, and numbers as JavaScript holds them.
fn rebuild(schema: &mut Json, drops: &[&str]) {
    let Some(members) = schema.as_object_mut() else { return };
    members.retain(|keyword, _| !drops.contains(&keyword.as_str()));
    for (keyword, value) in members {
        match value {
            Json::String(_) if keyword == "type" => *value = json!([value]),
            Json::Number(number) => *value = number.as_f64().into(),
            _ => rebuild(value, drops),
        }
    }
}

impl Service for RudderStack {
    fn answer(&mut self, request: &Request) -> Reply {
        if request.header("authorization") != format!("Bearer {TOKEN}") {
            return (401, json!({"error": "Unauthorized"}));
        }
        let plan = json!({"id": "tp_1", "name": "Shop", "version": 1});
        let steps = request.steps();
        match (&*request.method, steps.strip_prefix(&["v2", "catalog", "tracking-plans"])) {
            ("GET", Some([])) => (200, json!({"trackingPlans": [plan]})),
            ("GET", Some(["tp_1", "events"])) => {
                let page: usize = request.query["page"].parse().unwrap();
                match self.queued.take() {
                    Some((event, 0)) => {
                        self.events.retain(|it| it["id"] != event["id"]);
                        self.events.push(event);
                    }
                    other => self.queued = other.map(|(event, left)| (event, left - 1)),
                }
                let mut data: Vec<_> =
                    self.events.iter().skip(2 * (page - 1)).take(2).cloned().collect();
                data.iter_mut()
                    .for_each(|event| drop(event.as_object_mut().unwrap().remove("rules")));
                (
                    200,
                    json!({"data": data, "total": self.events.len(), "currentPage": page, "pageSize": 2}),
                )
            }
            ("GET", Some(["tp_1", "events", id])) => {
                (200, self.events.iter().find(|event| event["id"] == *id).unwrap().clone())
            }
            ("PATCH", Some(["tp_1", "events"])) => {
                let mut event = request.body.clone();
                assert_eq!(
                    (&event["eventType"], &event["identitySection"]),
                    (&json!("track"), &json!("properties"))
                );
                event["id"] = format!("ev_{}", event["name"].as_str().unwrap()).into();
                rebuild(&mut event["rules"], self.drops);
                self.queued = Some((event, self.delay));
                (200, plan)
            }
            _ => (404, json!({"error": "Not found"})),
        }
    }
}

fn other_events() -> Vec<Json> {
    let event = |at| json!({"id": format!("ev_{at}"), "name": format!("Event {at}"), "eventType": "track", "rules": {}});
    (0..5).map(event).collect()
}

async fn rudderstack(service: RudderStack) -> (Server<RudderStack>, TrackingPlan) {
    let server = Server::start(service).await;
    let plan = TrackingPlan::rudderstack("Shop", endpoint(&format!("{}/v2/", server.url))).unwrap();
    (server, plan)
}

#[tokio::test]
async fn publishing_waits_for_the_queue_and_leaves_other_events() {
    let service = RudderStack { events: other_events(), delay: 4, ..RudderStack::default() };
    let (server, plan) = rudderstack(service).await;
    assert!(plan.publish(&order_with(&[])).await.unwrap().changed());
    assert!(!plan.publish(&order_with(&[])).await.unwrap().changed());
    assert_eq!(server.count("PATCH"), 1);

    server.state().service.events[5]["categoryId"] = "cat_1".into();
    assert!(plan.publish(&order_with(&["note"])).await.unwrap().changed());
    let events = server.state().service.events.clone();
    assert_eq!((&events[..5], events.len()), (&other_events()[..], 6));
    assert_eq!(events[5]["categoryId"], "cat_1");
    assert!(events[5].pointer("/rules/properties/properties/properties/note").is_some());
}

#[tokio::test]
async fn only_undocumented_keywords_may_be_dropped() {
    let schema =
        json!({"type": "object", "maxProperties": 3, "properties": {"a": {"maxLength": 3}}});
    let export = export(Format::Json, schema);
    let (server, plan) =
        rudderstack(RudderStack { drops: &["maxProperties"], ..Default::default() }).await;
    let published = plan.publish(&export).await.unwrap();
    assert!(published.unenforced()[0].reason().contains("`maxProperties`"));

    server.state().service.drops = &["maxProperties", "maxLength"];
    let plan = plan.with_wait(Duration::from_millis(1));
    assert_error(
        plan.publish(&export).await,
        ErrorKind::Registry,
        "differs at `/properties/properties/properties",
    );
}

#[tokio::test]
async fn outages_are_retried_and_refusals_explained() {
    let (server, plan) = rudderstack(RudderStack::default()).await;
    server.fail(1, "GET", (429, json!({"error": "Too many requests"})));
    server.fail(2, "PATCH", (503, Json::Null));
    plan.publish(&order_with(&[])).await.unwrap();

    let clash = "Property with name [id] and type [integer] already exists with different advanced keywords.";
    server.fail(1, "PATCH", (400, json!({"error": clash})));
    assert_error(plan.publish(&order_with(&["note"])).await, ErrorKind::Registry, clash);
    assert_eq!(server.count("PATCH"), 4);
    server.fail(1, "GET", (200, json!({"trackingPlans": []})));
    assert_error(plan.publish(&order_with(&[])).await, ErrorKind::NotFound, "no plan `Shop`");
    let stranger = TrackingPlan::rudderstack("Shop", endpoint(&server.url).token("other")).unwrap();
    assert_error(stranger.publish(&order_with(&[])).await, ErrorKind::Denied, "Unauthorized");
}
