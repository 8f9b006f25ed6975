//! The tracking plans of Segment and RudderStack.

pub(crate) mod rudderstack;
pub(crate) mod segment;

use std::{
    fmt,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use kafka_contracts_registry::{JsonService, ReadRefusal};
use kafka_contracts_serdes::{
    Error, ErrorKind, Result,
    internal::{
        ErrorExt,
        support::{did_you_mean, runtime},
    },
};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{
    Document, Endpoint, Export, Published,
    export::schema::{Flat, difference, types},
    published::Run,
};

/// Far more than a plan can have. It ends a listing that never would.
const MOST_PAGES: usize = 1_000;

/// A tracking plan that exists in Segment or RudderStack.
#[derive(Clone)]
pub struct TrackingPlan {
    api: &'static dyn PlanApi,
    service: JsonService,
    plan: String,
    wait: Duration,
}

/// What differs between the two services.
#[async_trait]
trait PlanApi: Sync {
    fn facts(&self) -> Facts;

    fn document(&self, export: &Export) -> Result<Document>;

    async fn plans(&self, service: &JsonService) -> Result<Vec<Plan>>;

    /// The plan's entry for the event that `document` describes.
    async fn read(
        &self,
        service: &JsonService,
        plan: &str,
        document: &Json,
    ) -> Result<Option<Json>>;

    /// Adds or changes that one event. `current` is its entry so far.
    async fn write(
        &self,
        service: &JsonService,
        plan: &str,
        document: &Json,
        current: Option<&Json>,
    ) -> Result<()>;

    /// The part of a document or an entry that comes from the contract's schema.
    fn payload(&self, entry: &Json) -> Json;

    /// The part of a payload that the service promises to keep.
    fn promised(&self, payload: Json) -> Json {
        payload
    }
}

struct Facts {
    name: &'static str,
    url: &'static str,
    token_variable: &'static str,
    read_refusal: ReadRefusal,
    /// How long a change may take to show.
    delay: Duration,
}

#[derive(Deserialize)]
struct Plan {
    id: String,
    name: Option<String>,
}

impl TrackingPlan {
    /// The Segment plan with this id or name. The usual token is `SEGMENT_PUBLIC_API_TOKEN`.
    pub fn segment(plan: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        Self::new(&segment::Segment, plan.into(), &endpoint)
    }

    /// The RudderStack plan with this id or name. The usual token is `RUDDERSTACK_ACCESS_TOKEN`.
    pub fn rudderstack(plan: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        Self::new(&rudderstack::RudderStack, plan.into(), &endpoint)
    }

    /// How long a change may take to read back: by default 10 seconds for Segment, and 5 minutes
    /// for RudderStack, which queues changes.
    #[must_use]
    pub fn with_wait(mut self, wait: Duration) -> Self {
        self.wait = wait;
        self
    }

    /// Adds or changes the export's event, and no other, and reads it back.
    pub async fn publish(&self, export: &Export) -> Result<Published> {
        self.run(export, Run::Real).await
    }

    /// What [`publish`](Self::publish) would do. It only reads.
    pub async fn dry_run(&self, export: &Export) -> Result<Published> {
        self.run(export, Run::Dry).await
    }

    fn new(api: &'static dyn PlanApi, plan: String, endpoint: &Endpoint) -> Result<Self> {
        let Facts { name, url, token_variable, read_refusal, delay } = api.facts();
        let token = endpoint.token_or(token_variable).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("{name} needs a token: set {token_variable}"))
        })?;
        let client = endpoint.client(endpoint.url_or(Some(url))?)?.bearer_token(token);
        Ok(Self { api, service: JsonService::new(client, read_refusal)?, plan, wait: delay })
    }

    async fn run(&self, export: &Export, run: Run) -> Result<Published> {
        let Document { json, unenforced } = self.api.document(export)?;
        let plan = self.plan_id().await?;
        let location = format!("event `{}` of the plan {plan}", export.event_name()?);
        let current = self.api.read(&self.service, &plan, &json).await?;
        let wanted = self.api.payload(&json);
        let changed = (current.as_ref())
            .is_none_or(|current| difference(&wanted, &self.api.payload(current)).is_some());
        if changed && run == Run::Real {
            self.api.write(&self.service, &plan, &json, current.as_ref()).await?;
            self.read_back(&plan, &json).await.map_err(|error| error.context(&location))?;
        }
        Ok(Published { location, changed, is_superseded: false, unenforced })
    }

    async fn plan_id(&self) -> Result<String> {
        let (plans, wanted) = (self.api.plans(&self.service).await?, &self.plan);
        if plans.iter().any(|plan| plan.id == *wanted) {
            return Ok(wanted.clone());
        }
        let named = plans.iter().filter(|plan| plan.name.as_ref() == Some(wanted));
        match named.map(|plan| plan.id.as_str()).collect::<Vec<_>>()[..] {
            [only] => Ok(only.to_owned()),
            [] => {
                let hint = did_you_mean(wanted, plans.iter().filter_map(|it| it.name.as_deref()));
                let message = format!("{} has no plan `{wanted}`{hint}", self.api.facts().name);
                Err(Error::new(ErrorKind::NotFound, message))
            }
            ref ids => {
                let message = format!("give an id: `{wanted}` is the name of {}", ids.join(", "));
                Err(Error::new(ErrorKind::Config, message))
            }
        }
    }

    async fn read_back(&self, plan: &str, document: &Json) -> Result<()> {
        let promised = |entry| self.api.promised(self.api.payload(entry));
        let (started, wanted) = (Instant::now(), promised(document));
        let mut pause = Duration::from_millis(100);
        loop {
            let problem = match self.api.read(&self.service, plan, document).await? {
                None => "the plan lacks it".to_owned(),
                Some(kept) => {
                    match difference(&wanted, &self.api.promised(self.api.payload(&kept))) {
                        None => return Ok(()),
                        Some(place) => format!("the plan's copy differs at `{place}`"),
                    }
                }
            };
            let left = self.wait.saturating_sub(started.elapsed());
            if left.is_zero() {
                let (name, wait) = (self.api.facts().name, self.wait);
                let message = format!("{name} accepted it, but after {wait:?} {problem}");
                return Err(Error::new(ErrorKind::Registry, message));
            }
            runtime::sleep(pause.min(left)).await?;
            pause = (pause * 2).min(Duration::from_secs(10));
        }
    }
}

impl fmt::Debug for TrackingPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("TrackingPlan"))
            .field("service", &self.api.facts().name)
            .field("plan", &self.plan)
            .finish_non_exhaustive()
    }
}

/// The schema of an event's `properties`, which are always an object.
fn event_properties(export: &Export, container: &str) -> Result<Flat> {
    let mut flat = export.translate(|bundle| Ok(bundle.flatten(container)))?;
    if flat.schema == true {
        flat.schema = serde_json::json!({});
    }
    let named = types(&flat.schema);
    if !flat.schema.is_object() || !named.is_empty() && !named.contains(&"object") {
        let message = "an event's properties are an object, and this contract's records are not";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(flat)
}

fn endless_listing() -> Error {
    Error::new(ErrorKind::Registry, "the pages of a listing do not end")
}

impl Export {
    /// The rule of a `track` event in a Segment tracking plan.
    pub fn to_segment(&self) -> Result<Document> {
        segment::document(self)
    }

    /// The body that adds a `track` event to a RudderStack tracking plan.
    pub fn to_rudderstack(&self) -> Result<Document> {
        rudderstack::document(self)
    }
}
