//! Carries a call to whichever URL answers.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use kafka_contracts_serdes::{
    Error, ErrorKind, Result,
    internal::{
        ErrorExt,
        support::{PerProcess, runtime},
    },
};
use reqwest::{
    Client, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde::de::DeserializeOwned;

use super::{
    auth::Authenticator,
    call::{Call, MEDIA_TYPE},
    connection::ConnectionSettings,
    endpoint::Endpoint,
    reply::{Reply, is_outage},
    retry::RetryPolicy,
    service::ReadRefusal,
};

pub(super) struct Transport {
    pub client: PerProcess<Client>,
    pub connection: ConnectionSettings,
    pub endpoints: Vec<Endpoint>,
    /// The endpoint that answered last.
    pub preferred: AtomicUsize,
    pub headers: HeaderMap,
    pub authenticator: Authenticator,
    pub retry: RetryPolicy,
    pub max_response_bytes: usize,
    /// What a reply must not be able to put into an error.
    pub secrets: Vec<String>,
    /// For a service whose errors have another shape than a registry's.
    pub read_refusal: Option<ReadRefusal>,
}

/// Why one attempt failed.
enum Failure {
    /// Another attempt may do better, after the wait that the server asked for.
    Outage(Error, Duration),
    Final(Error),
}

impl Transport {
    /// Makes `call` on the library's runtime and parses its reply.
    pub async fn send<T>(self: &Arc<Self>, call: Call) -> Result<T>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let transport = Arc::clone(self);
        runtime::spawn(async move {
            let started = Instant::now();
            let result = transport.with_retries(&call, started).await;
            let outcome = result.as_ref().map_or_else(|error| error.kind().as_str(), |_| "ok");
            let labels = [("operation", call.operation), ("outcome", outcome)];
            metrics::histogram!("kafka_contracts_registry_request_seconds", &labels)
                .record(started.elapsed());
            tracing::debug!(%call, outcome, elapsed = ?started.elapsed(), "registry call");
            result
        })
        .await
    }

    /// Every URL is tried before any is tried again, so one dead node costs no waiting.
    async fn with_retries<T: DeserializeOwned>(&self, call: &Call, started: Instant) -> Result<T> {
        let count = self.endpoints.len();
        let first = self.preferred.load(Ordering::Relaxed);
        let mut asked_wait = Duration::ZERO;
        let mut attempts = 0;
        loop {
            let index = (first + attempts) % count;
            let endpoint = &self.endpoints[index];
            let located = |error: Error| {
                error.context(format_args!("{} {endpoint}{}", call.method, call.path))
            };
            let time_left = self.retry.call_timeout.saturating_sub(started.elapsed());
            let timeout = self.retry.request_timeout.min(time_left);
            let attempt = tokio::time::timeout(timeout, self.attempt(call, endpoint)).await;
            let error = match attempt.unwrap_or_else(|_| Err(silence(timeout).into())) {
                Err(Failure::Outage(error, wait)) => {
                    asked_wait = asked_wait.max(wait);
                    located(error)
                }
                Err(Failure::Final(error)) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Err(located(error));
                }
                Ok(parsed) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(parsed);
                }
            };

            attempts += 1;
            let elapsed = started.elapsed();
            let wait = match attempts % count {
                0 => {
                    let retries = u32::try_from(attempts / count - 1).unwrap_or(u32::MAX);
                    self.retry.wait(retries, std::mem::take(&mut asked_wait), elapsed)
                }
                _ => (elapsed < self.retry.call_timeout).then_some(Duration::ZERO),
            };
            let Some(wait) = wait else {
                // If time ran out first, the next call begins with a URL that was not tried.
                self.preferred.store((index + 1) % count, Ordering::Relaxed);
                let plural = if attempts == 1 { "" } else { "s" };
                let summary = format!("{attempts} attempt{plural} in {elapsed:.1?}");
                return Err(error.context(format_args!("the registry is unavailable ({summary})")));
            };
            tracing::debug!(%error, ?wait, "trying the registry again");
            metrics::counter!("kafka_contracts_registry_retries_total", "operation" => call.operation)
                .increment(1);
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt<T>(&self, call: &Call, endpoint: &Endpoint) -> Result<T, Failure>
    where
        T: DeserializeOwned,
    {
        let mut authorization = self.authenticator.authorization(endpoint).await?;
        let mut reply = self.exchange(call, endpoint, authorization.clone()).await?;
        // A token can be revoked, or run out sooner than it said.
        if reply.status == StatusCode::UNAUTHORIZED
            && self.authenticator.discard(authorization.as_ref()).await
        {
            authorization = self.authenticator.authorization(endpoint).await?;
            reply = self.exchange(call, endpoint, authorization.clone()).await?;
        }
        if reply.status.is_success() {
            return Ok(reply.parse(call)?);
        }
        let wait = self.read_refusal.and_then(|read| reply.restate(read)).or(reply.retry_after());
        let token = authorization.as_ref().and_then(|header| header.to_str().ok()?.split_once(' '));
        let error = reply.error(|text| {
            let secrets = self.secrets.iter().chain(&call.secrets).map(String::as_str);
            let mut secrets = secrets.chain(token.map(|(_, token)| token));
            secrets.any(|secret| !secret.is_empty() && text.contains(secret))
        });
        Err(match is_outage(reply.status) {
            true => Failure::Outage(error, wait.unwrap_or_default()),
            false => Failure::Final(call.explain(error)),
        })
    }

    async fn exchange(
        &self,
        call: &Call,
        endpoint: &Endpoint,
        authorization: Option<HeaderValue>,
    ) -> Result<Reply> {
        let mut headers = self.headers.clone();
        headers.extend(authorization.map(|header| (AUTHORIZATION, header)));
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(MEDIA_TYPE));
        let url = format!("{endpoint}{}{}", call.path, call.query);
        let client =
            self.client.get_or_make(|| self.connection.registry_client(&self.endpoints))?;
        let mut request = client.request(call.method.clone(), url).headers(headers);
        if let Some(body) = &call.body {
            request = request.body(body.clone());
        }
        Reply::receive(request, self.max_response_bytes).await
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error.is_retriable() { Self::Outage(error, Duration::ZERO) } else { Self::Final(error) }
    }
}

fn silence(timeout: Duration) -> Error {
    Error::new(ErrorKind::Registry, format!("timed out after {timeout:.1?}")).retriable()
}
