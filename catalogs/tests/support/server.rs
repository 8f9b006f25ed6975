//! A JSON server on loopback, around the state and the logic of one service.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::Value as Json;

pub type Reply = (u16, Json);

pub trait Service: Send + 'static {
    fn answer(&mut self, request: &Request) -> Reply;
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    pub body: Json,
}

pub struct Server<S> {
    pub url: String,
    state: Arc<Mutex<State<S>>>,
}

pub struct State<S> {
    pub service: S,
    pub requests: Vec<Request>,
    /// Replies that come before the service's own, each for the next request of an operation.
    pub faults: VecDeque<(&'static str, Reply)>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn steps(&self) -> Vec<&str> {
        self.path.split('/').skip(1).collect()
    }

    /// The name of an AWS operation, or else the method.
    pub fn operation(&self) -> &str {
        self.header("x-amz-target").strip_prefix("AWSGlue.").unwrap_or(&self.method)
    }
}

impl<S: Service> Server<S> {
    pub async fn start(service: S) -> Self {
        let state = State { service, requests: Vec::new(), faults: VecDeque::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
            let request = Request {
                method: method.to_string(),
                path: uri.path().to_owned(),
                query: query.into_owned().collect(),
                headers,
                body: serde_json::from_str(&body).unwrap_or_default(),
            };
            let mut state = shared.lock().unwrap();
            let fault = state.faults.pop_front_if(|(of, _)| *of == request.operation());
            let (status, body) = fault.map_or_else(|| state.service.answer(&request), |it| it.1);
            state.requests.push(request);
            (StatusCode::from_u16(status).unwrap(), axum::Json(body))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State<S>> {
        self.state.lock().unwrap()
    }

    pub fn fail(&self, times: usize, operation: &'static str, reply: Reply) {
        self.state().faults.extend(std::iter::repeat_n((operation, reply), times));
    }

    pub fn count(&self, operation: &str) -> usize {
        self.state().requests.iter().filter(|it| it.operation() == operation).count()
    }
}
