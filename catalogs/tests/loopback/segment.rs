//! Segment's Public API, as its reference describes it.

use std::time::{Duration, Instant};

use kafka_contracts_catalogs::{Endpoint, TrackingPlan};
use kafka_contracts_serdes::{ErrorKind, Properties};
use serde_json::{Value as Json, json};

use crate::support::{
    TOKEN, assert_error, endpoint, order_with, parsed,
    server::{Reply, Request, Server, Service},
};

struct Segment {
    plans: Vec<Json>,
    rules: Vec<Json>,
}

fn refusal(status: u16, message: &str) -> Reply {
    (status, json!({"errors": [{"type": "error", "message": message}]}))
}

/// Two entries a page. The cursor needs escaping, as base64 does.
fn page(member: &str, all: &[Json], request: &Request) -> Reply {
    assert_eq!(request.query["pagination[count]"], "200");
    let cursor = request.query.get("pagination[cursor]");
    let from: usize = cursor.map_or(0, |it| it.strip_suffix("+==").unwrap().parse().unwrap());
    let mut pagination = json!({"current": "MA==", "totalEntries": all.len()});
    if from + 2 < all.len() {
        pagination["next"] = format!("{}+==", from + 2).into();
    }
    let entries: Vec<_> = all.iter().skip(from).take(2).collect();
    (200, json!({"data": {member: entries, "pagination": pagination}}))
}

impl Service for Segment {
    fn answer(&mut self, request: &Request) -> Reply {
        if request.header("authorization") != format!("Bearer {TOKEN}") {
            return refusal(401, &format!("bad credentials: {}", request.header("authorization")));
        }
        match (&*request.method, &request.steps()[..]) {
            ("GET", ["tracking-plans"]) => page("trackingPlans", &self.plans, request),
            ("GET", ["tracking-plans", "tp_4", "rules"]) => page("rules", &self.rules, request),
            ("PATCH", ["tracking-plans", "tp_4", "rules"]) => {
                assert_eq!(request.header("content-type"), "application/json");
                for mut rule in request.body["rules"].as_array().unwrap().clone() {
                    rule["deprecatedAt"] = "0001-01-01T00:00:00.000Z".into();
                    self.rules
                        .retain(|it| ["type", "key", "version"].iter().any(|k| it[k] != rule[k]));
                    self.rules.push(rule);
                }
                (200, json!({"data": {"status": "SUCCESS"}}))
            }
            _ => refusal(404, "Resource not found"),
        }
    }
}

fn other_rules() -> Vec<Json> {
    [
        ("TRACK", "Refund", 1),
        ("PAGE", "Order", 1),
        ("TRACK", "Order", 2),
        ("COMMON", "", 1),
        ("TRACK", "Login", 1),
    ]
    .map(|(of, key, version)| json!({"type": of, "key": key, "version": version, "jsonSchema": {}}))
    .into()
}

async fn segment() -> (Server<Segment>, TrackingPlan) {
    let plans = ["Web", "Twin", "Twin", "Apps", "Shop"].into_iter().zip(0..);
    let plans = plans.map(|(name, at)| json!({"id": format!("tp_{at}"), "name": name})).collect();
    let server = Server::start(Segment { plans, rules: other_rules() }).await;
    let plan = TrackingPlan::segment("Shop", endpoint(&server.url)).unwrap();
    (server, plan)
}

#[tokio::test]
async fn publishing_adds_one_rule_and_leaves_the_others() {
    let (server, plan) = segment().await;
    let export = order_with(&[]);
    assert!(plan.dry_run(&export).await.unwrap().changed());
    assert_eq!(server.count("PATCH"), 0);

    let published = plan.publish(&export).await.unwrap();
    assert_eq!(
        (published.changed(), published.location()),
        (true, "event `Order` of the plan tp_4")
    );
    assert!(!plan.publish(&export).await.unwrap().changed());
    assert_eq!(server.count("PATCH"), 1);
    let rules = server.state().service.rules.clone();
    assert_eq!(rules[..5], other_rules());
    assert_eq!(rules[5]["jsonSchema"], parsed(&export.to_segment().unwrap())["jsonSchema"]);
}

#[tokio::test]
async fn a_change_keeps_the_labels_and_context_that_were_set_in_segment() {
    let (server, plan) = segment().await;
    plan.publish(&order_with(&[])).await.unwrap();
    let (labels, context) = (json!({"team": "shop"}), json!({"required": ["ip"]}));
    server.state().service.rules[5]["jsonSchema"]["labels"] = labels.clone();
    server.state().service.rules[5]["jsonSchema"]["properties"]["context"] = context.clone();
    assert!(plan.publish(&order_with(&["note"])).await.unwrap().changed());
    let schema = server.state().service.rules[5]["jsonSchema"].clone();
    assert_eq!((&schema["labels"], &schema["properties"]["context"]), (&labels, &context));
    assert!(schema.pointer("/properties/properties/properties/note").is_some());
}

#[tokio::test]
async fn a_change_that_was_accepted_but_not_kept_is_an_error() {
    let (server, plan) = segment().await;
    let plan = plan.with_wait(Duration::ZERO);
    let accepted = || (200, json!({"data": {"status": "SUCCESS"}}));
    server.fail(1, "PATCH", accepted());
    assert_error(plan.publish(&order_with(&[])).await, ErrorKind::Registry, "the plan lacks it");
    plan.publish(&order_with(&[])).await.unwrap();
    server.fail(1, "PATCH", accepted());
    assert_error(plan.publish(&order_with(&["note"])).await, ErrorKind::Registry, "/note`");
}

#[tokio::test]
async fn a_throttled_call_waits_as_long_as_the_body_asks() {
    let (server, plan) = segment().await;
    let throttled = |millis: u64| {
        let data = json!({"remainingPoints": 0, "msBeforeNext": millis, "consumedPoints": 21});
        (
            429,
            json!({"errors": [{"type": "RequestError", "message": "Too many requests", "data": data}]}),
        )
    };
    server.fail(1, "PATCH", throttled(300));
    let started = Instant::now();
    plan.publish(&order_with(&[])).await.unwrap();
    assert!(started.elapsed() >= Duration::from_millis(300));
    assert_eq!(server.count("PATCH"), 2);

    server.fail(3, "GET", throttled(1));
    let error = assert_error(plan.publish(&order_with(&[])).await, ErrorKind::Registry, "Too many");
    assert!(error.is_retriable());
}

#[tokio::test]
async fn empty_pages_are_passed_and_endless_ones_refused() {
    let (server, plan) = segment().await;
    let empty = |next| (200, json!({"data": {"trackingPlans": [], "pagination": {"next": next}}}));
    server.fail(1, "GET", empty("0+=="));
    server.state().service.rules.clear();
    assert!(plan.publish(&order_with(&[])).await.unwrap().changed());
    server.fail(2, "GET", empty("again"));
    assert_error(plan.publish(&order_with(&[])).await, ErrorKind::Registry, "do not end");
    server.fail(1, "GET", (200, json!([])));
    assert_error(plan.publish(&order_with(&[])).await, ErrorKind::Registry, "not Segment's");
}

#[tokio::test]
async fn refusals_say_why_and_never_show_the_token() {
    let (server, plan) = segment().await;
    let publish = async |plan, endpoint| {
        TrackingPlan::segment(plan, endpoint)?.publish(&order_with(&[])).await
    };
    let usual = || endpoint(&server.url);
    assert!(publish("tp_4", usual()).await.unwrap().changed());
    assert_error(publish("Shopp", usual()).await, ErrorKind::NotFound, "`Shop`");
    assert_error(publish("Twin", usual()).await, ErrorKind::Config, "tp_1, tp_2");
    assert_error(
        publish("Shop", usual().token(" ")).await,
        ErrorKind::Config,
        "SEGMENT_PUBLIC_API_TOKEN",
    );
    let wrong = usual().token(format!("{TOKEN}-old"));
    assert_error(publish("Shop", wrong).await, ErrorKind::Denied, "401");
    server.fail(1, "PATCH", refusal(422, "The plan is locked"));
    let error = plan.publish(&order_with(&["note"])).await.unwrap_err();
    assert!(error.message().contains("The plan is locked") && !error.is_retriable(), "{error}");
    assert!(!format!("{plan:?} {:?}", usual()).contains(TOKEN));
}

#[tokio::test]
async fn a_confluent_registrys_credentials_are_not_sent() {
    let (server, _) = segment().await;
    let settings = [("basic.auth.user.info", "user:hunter2"), ("request.header.x-key", "hunter2")];
    let endpoint =
        Endpoint::new().url(&server.url).token(TOKEN).properties(&Properties::from_iter(settings));
    TrackingPlan::segment("Shop", endpoint).unwrap().dry_run(&order_with(&[])).await.unwrap();
    let request = server.state().requests[0].clone();
    let mut names: Vec<_> = request.headers.keys().map(|name| name.as_str()).collect();
    names.retain(|name| *name != "accept-encoding");
    names.sort();
    assert_eq!(names, ["accept", "authorization", "content-type", "host", "user-agent"]);
}
