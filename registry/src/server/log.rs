//! The requests that a server has received.

use std::{collections::VecDeque, fmt};

use axum::http::request::Parts;

const MAX_REQUESTS: usize = 10_000;
const MAX_TEXT: usize = 2048;

/// A request in a server's log. Headers and bodies are not kept, as they may hold secrets.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReceivedRequest {
    /// The HTTP method.
    pub method: String,
    /// The path, still percent-encoded, cut at 2 KiB.
    pub path: String,
    /// What followed the `?`, cut at 2 KiB; empty if nothing did.
    pub query: String,
    /// The length of the body.
    pub body_bytes: usize,
}

impl ReceivedRequest {
    pub(super) fn new(head: &Parts, body_bytes: usize) -> Self {
        let cut = |text: &str| text[..text.floor_char_boundary(MAX_TEXT)].to_owned();
        let (path, query) = (cut(head.uri.path()), cut(head.uri.query().unwrap_or_default()));
        Self { method: cut(head.method.as_str()), path, query, body_bytes }
    }
}

/// As in `GET /subjects?deleted=true`.
impl fmt::Display for ReceivedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.query.is_empty() { "" } else { "?" };
        write!(f, "{} {}{mark}{}", self.method, self.path, self.query)
    }
}

#[derive(Default)]
pub(super) struct Log {
    pub latest: VecDeque<ReceivedRequest>,
    pub count: usize,
}

impl Log {
    pub fn push(&mut self, request: ReceivedRequest) {
        if self.latest.len() == MAX_REQUESTS {
            self.latest.pop_front();
        }
        self.latest.push_back(request);
        self.count += 1;
    }
}
