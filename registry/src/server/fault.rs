//! Failures that a test asks the server to stage.

use std::time::Duration;

use super::ReceivedRequest;

/// A failure for [`RegistryServer::inject`](super::RegistryServer::inject). It hits one request,
/// of any kind, unless told otherwise.
#[derive(Debug, Clone)]
#[must_use]
pub struct Fault {
    effect: Effect,
    retry_after: Option<Duration>,
    /// `None` is for ever.
    times: Option<usize>,
    method: Option<String>,
    path_prefix: String,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Effect {
    Status(u16),
    DroppedConnection,
    LostReply,
    Silence,
    Delay(Duration),
}

impl Fault {
    /// Answers with this HTTP status and an error body, and does nothing else.
    pub fn status(status: u16) -> Self {
        Self::new(Effect::Status(status))
    }

    /// Closes the connection without acting on the request.
    pub fn dropped_connection() -> Self {
        Self::new(Effect::DroppedConnection)
    }

    /// Acts on the request, then closes the connection without answering.
    pub fn lost_reply() -> Self {
        Self::new(Effect::LostReply)
    }

    /// Keeps the connection open and never answers.
    pub fn silence() -> Self {
        Self::new(Effect::Silence)
    }

    /// Waits, then answers as usual.
    pub fn delay(delay: Duration) -> Self {
        Self::new(Effect::Delay(delay))
    }

    /// Adds a `Retry-After` header to the answer, rounded up to whole seconds.
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.retry_after = Some(wait);
        self
    }

    /// Hits this many requests.
    pub fn times(mut self, times: usize) -> Self {
        self.times = Some(times);
        self
    }

    /// Hits every request, until the faults are cleared.
    pub fn always(mut self) -> Self {
        self.times = None;
        self
    }

    /// Hits only requests with this method, such as `POST`.
    pub fn on_method(mut self, method: impl Into<String>) -> Self {
        self.method = Some(method.into());
        self
    }

    /// Hits only requests whose path, as it was sent, begins with `prefix`, such as `/schemas/ids/`.
    pub fn on_path(mut self, prefix: impl Into<String>) -> Self {
        self.path_prefix = prefix.into();
        self
    }

    fn new(effect: Effect) -> Self {
        Self { effect, retry_after: None, times: Some(1), method: None, path_prefix: String::new() }
    }

    fn matches(&self, request: &ReceivedRequest) -> bool {
        self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&request.method))
            && request.path.starts_with(&self.path_prefix)
    }
}

#[derive(Default)]
pub(super) struct Faults {
    queue: Vec<Fault>,
    pub outage: bool,
    pub community_edition: bool,
}

/// What is to happen to one request.
#[derive(Default)]
pub(super) struct Fate {
    pub effect: Option<Effect>,
    pub retry_after: Option<Duration>,
    pub community_edition: bool,
}

impl Faults {
    pub fn push(&mut self, fault: Fault) {
        self.queue.push(fault);
    }

    pub fn clear(&mut self) {
        self.queue.clear();
    }

    pub fn fate_of(&mut self, request: &ReceivedRequest) -> Fate {
        let mut fate = Fate { community_edition: self.community_edition, ..Fate::default() };
        self.queue.retain(|fault| fault.times != Some(0));
        if self.outage {
            fate.effect = Some(Effect::DroppedConnection);
        } else if let Some(fault) = self.queue.iter_mut().find(|fault| fault.matches(request)) {
            fault.times = fault.times.map(|times| times - 1);
            (fate.effect, fate.retry_after) = (Some(fault.effect), fault.retry_after);
        }
        fate
    }
}
