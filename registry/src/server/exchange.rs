//! One HTTP exchange: read the request, stage its fault, and answer in Confluent's form.

use std::{
    sync::{Arc, PoisonError},
    time::Duration,
};

use axum::{
    body::{Body, BodyDataStream},
    extract::{ConnectInfo, Request, State},
    http::{
        StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE, EXPECT, RETRY_AFTER},
        request::Parts,
    },
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use kafka_contracts_serdes::{Error, Result};
use serde_json::json;

use super::{
    ReceivedRequest, Shared,
    api::{self, Call, Reply, http_error},
    fault::Effect,
    listener::Connection,
    lock,
};

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
/// Room for the largest schema, escaped, with its rules.
const MAX_BODY: usize = 8 << 20;
const LINGER: Duration = Duration::from_secs(5);

pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(connection): ConnectInfo<Connection>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let body = read(&head, body).await;
    let received = ReceivedRequest::new(&head, body.as_ref().map_or(0, Vec::len));
    let fate = lock(&shared.faults).fate_of(&received);
    lock(&shared.log).push(received);

    match fate.effect {
        Some(Effect::Silence) => std::future::pending().await,
        Some(Effect::Delay(delay)) => tokio::time::sleep(delay).await,
        _ => {}
    }
    let outcome = match (fate.effect, body) {
        (Some(Effect::Status(status)), _) => Err(http_error(status, "an injected fault")),
        (Some(Effect::DroppedConnection), _) => Ok(None),
        (_, Err(refusal)) => Err(refusal),
        (_, Ok(body)) => act(shared, head, body, fate.community_edition).await,
    };
    if matches!(fate.effect, Some(Effect::DroppedConnection | Effect::LostReply)) {
        connection.cut();
    }
    let mut response = respond(outcome);
    if let Some(wait) = fate.retry_after {
        let seconds = wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into());
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response
}

async fn read(head: &Parts, body: Body) -> Result<Vec<u8>> {
    let too_large = || http_error(413, format!("the request is larger than {MAX_BODY} bytes"));
    let mut chunks = body.into_data_stream();
    let declared = head.headers.get(CONTENT_LENGTH).and_then(|n| n.to_str().ok()?.parse().ok());
    if declared.is_some_and(|declared: u64| declared > MAX_BODY as u64) {
        if !head.headers.contains_key(EXPECT) {
            discard(chunks);
        }
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| http_error(400, "the request's body is cut short"))?;
        if bytes.len() + chunk.len() > MAX_BODY {
            discard(chunks);
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Closing under a client that is still sending would reset the connection, and lose the refusal.
fn discard(chunks: BodyDataStream) {
    tokio::spawn(tokio::time::timeout(LINGER, chunks.all(|chunk| async move { chunk.is_ok() })));
}

/// Parsing and syncing block, so they keep off the threads that this process's clients use too.
async fn act(shared: Arc<Shared>, head: Parts, body: Vec<u8>, community: bool) -> Reply {
    let work = tokio::task::spawn_blocking(move || {
        let registry = shared.registry.read().unwrap_or_else(PoisonError::into_inner);
        let registry =
            registry.as_ref().ok_or_else(|| http_error(503, "the registry has stopped"))?;
        api::route(&Call::new(registry, &head, &body, community), head.uri.path())
    });
    work.await.unwrap_or_else(|_| Err(http_error(500, "the registry failed")))
}

fn respond(outcome: Reply) -> Response {
    let (status, body) = match outcome {
        Ok(None) => return StatusCode::NO_CONTENT.into_response(),
        Ok(Some(body)) => (StatusCode::OK, body),
        Err(error) => refusal(&error),
    };
    (status, [(CONTENT_TYPE, MEDIA_TYPE)], body).into_response()
}

fn refusal(error: &Error) -> (StatusCode, String) {
    let code = error.code().unwrap_or(500);
    let status = u16::try_from(if code < 1000 { code } else { code / 100 }).ok();
    let status = status.and_then(|status| StatusCode::from_u16(status).ok());
    let body = json!({ "error_code": code, "message": error.message() });
    (status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), body.to_string())
}
