//! A loopback server in front of a service, real or fake, that records requests and injects faults.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, HeaderName, StatusCode, Uri},
    serve::Listener,
};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;

#[derive(Clone)]
pub struct Front {
    pub url: String,
    shared: Arc<Shared>,
}

pub enum Backend {
    /// Requests go on to the service at this address.
    Real(String),
    Fake(Box<dyn Fn(&Request) -> Reply + Send + Sync>),
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

#[derive(Clone)]
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub body: String,
}

#[derive(Clone)]
pub enum Fault {
    /// `ECHO` in the body is replaced by the request's headers and body.
    Reply(Reply),
    Hang,
}

struct Shared {
    backend: Backend,
    requests: Mutex<Vec<Request>>,
    faults: Mutex<VecDeque<Fault>>,
    is_down: Mutex<bool>,
}

impl Front {
    pub async fn start(backend: Backend, tls: Option<TlsAcceptor>) -> Self {
        let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", tcp.local_addr().unwrap());
        let (requests, faults, is_down) = Default::default();
        let shared = Arc::new(Shared { backend, requests, faults, is_down });
        let router = Router::new().fallback(answer).with_state(shared.clone());
        tokio::spawn(axum::serve(Door { tcp, tls, shared: shared.clone() }, router).into_future());
        Self { url, shared }
    }

    /// A server that no request should ever reach.
    pub async fn decoy(tls: Option<TlsAcceptor>) -> Self {
        Self::start(Backend::Fake(Box::new(|_| Reply::new(404, ""))), tls).await
    }

    /// Answers the next `times` requests with `fault`.
    pub fn inject(&self, times: usize, fault: impl Into<Fault>) {
        self.shared.faults.lock().unwrap().extend(vec![fault.into(); times]);
    }

    /// While down, it closes each new connection at once.
    pub fn set_down(&self, is_down: bool) {
        *self.shared.is_down.lock().unwrap() = is_down;
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.requests.lock().unwrap())
    }
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        let status = StatusCode::from_u16(status).unwrap();
        Self { status, headers: HeaderMap::new(), body: body.to_string() }
            .with("content-type", "application/json")
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }
}

impl From<Reply> for Fault {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

/// A client for plain HTTP, which is quick to make as it loads no certificates.
pub fn http() -> reqwest::Client {
    reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap()
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, HeaderMap, String) {
    let request = Request { path: uri.path().to_owned(), headers, body };
    shared.requests.lock().unwrap().push(request.clone());
    let fault = shared.faults.lock().unwrap().pop_front();
    let reply = match (fault, &shared.backend) {
        (Some(Fault::Hang), _) => std::future::pending().await,
        (Some(Fault::Reply(reply)), _) => {
            let echo = format!("{:?} {}", request.headers, request.body).replace(['"', '\\'], "'");
            Reply { body: reply.body.replace("ECHO", &echo), ..reply }
        }
        (None, Backend::Fake(fake)) => fake(&request),
        (None, Backend::Real(address)) => {
            let sent = http().post(format!("{address}{uri}")).headers(request.headers);
            let reply = sent.body(request.body).send().await.unwrap();
            let (status, headers) = (reply.status(), reply.headers().clone());
            Reply { status, headers, body: reply.text().await.unwrap() }
        }
    };
    (reply.status, reply.headers, reply.body)
}

struct Door {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
    shared: Arc<Shared>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Listener for Door {
    type Io = Box<dyn Stream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = self.tcp.accept().await.unwrap();
            if *self.shared.is_down.lock().unwrap() {
                continue;
            }
            let Some(tls) = &self.tls else { return (Box::new(stream), peer) };
            if let Ok(stream) = tls.accept(stream).await {
                return (Box::new(stream), peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
