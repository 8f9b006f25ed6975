//! Windows, the thread that closes them, and where the results go.

use std::{
    collections::HashMap,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};

use super::{
    Measurement, Objective, ServiceLevels,
    meter::{Meter, Tap},
};
use crate::{
    Direction, Error, Result, Subject,
    rules::{MessageRule, Monitor, RuleContext},
};

type Callback = dyn Fn(&Measurement, Direction) + Send + Sync;

/// Measures the service levels that contracts declare, on the records of this process.
///
/// At the end of each window it sets the gauge `kafka_contracts_service_level`. For a breach it
/// also counts `kafka_contracts_service_level_breaches_total`, logs a warning and calls back. It
/// never fails or delays a record. Clones share their windows.
#[derive(Clone, Default)]
pub struct ServiceLevelMonitor(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    streams: HashMap<(Subject, Direction), Stream>,
    callbacks: Vec<Arc<Callback>>,
    /// Wakes the thread, which ends when this is dropped.
    timer: Option<Sender<()>>,
}

/// The records of one subject in one direction.
#[derive(Default)]
struct Stream {
    volume: Arc<AtomicU64>,
    windows: Vec<Window>,
}

/// The open window of one set of service levels. Versions that declare the same share it.
struct Window {
    meter: Arc<Meter>,
    ends: Instant,
    volume_at_start: u64,
    /// Whether the stream's last records were under it, so that silence counts against it.
    is_current: bool,
}

impl ServiceLevelMonitor {
    /// A monitor that reports through metrics and the log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also calls `callback` for each breach, with the way that the records were travelling. It
    /// runs on the monitor's own thread, or on the one that calls [`flush`](Self::flush).
    #[must_use]
    pub fn on_breach(
        self,
        callback: impl Fn(&Measurement, Direction) + Send + Sync + 'static,
    ) -> Self {
        self.state().callbacks.push(Arc::new(callback));
        self
    }

    /// Ends the open windows now, as before a shutdown, and returns what they measured. A window
    /// that is cut short is not held to `slo.volume.min`.
    pub fn flush(&self) -> Vec<Measurement> {
        self.close(Instant::now(), true)
    }

    /// Ends the windows that are over at `now`.
    pub(crate) fn close_due(&self, now: Instant) -> Vec<Measurement> {
        self.close(now, false)
    }

    fn close(&self, now: Instant, early: bool) -> Vec<Measurement> {
        let mut state = self.state();
        let mut all = Vec::new();
        for ((subject, direction), stream) in &mut state.streams {
            let total = stream.volume.load(Relaxed);
            for window in stream.windows.iter_mut().filter(|window| early || window.ends <= now) {
                all.extend(
                    window.close(subject, total, now).into_iter().map(|it| (it, *direction)),
                );
            }
        }
        let callbacks = state.callbacks.clone();
        drop(state);
        all.iter().for_each(|(measurement, direction)| report(measurement, *direction, &callbacks));
        all.into_iter().map(|(measurement, _)| measurement).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake_timer(&self, state: &mut State) -> Result<()> {
        if state.timer.as_ref().is_none_or(|timer| timer.send(()).is_err()) {
            let ((timer, wakes), monitor) = (mpsc::channel(), Arc::downgrade(&self.0));
            let thread = std::thread::Builder::new().name("service-levels".to_owned());
            thread
                .spawn(move || keep_time(&monitor, &wakes))
                .map_err(|cause| Error::io("start a thread", cause).retriable())?;
            state.timer = Some(timer);
        }
        Ok(())
    }
}

impl Monitor for ServiceLevelMonitor {
    fn attach(&self, context: &RuleContext<'_>) -> Result<Option<Box<dyn MessageRule>>> {
        let RuleContext { subject, contract, direction, .. } = *context;
        let levels = ServiceLevels::of(contract).unwrap_or_else(|error| {
            tracing::warn!(%subject, %error, "the contract's service levels are not measured");
            None
        });
        let (mut state, key) = (self.state(), (subject.clone(), direction));
        let Some(levels) = levels else {
            // A version that promises nothing still shows that the subject is not silent.
            let volume = state.streams.get(&key).map(|stream| Arc::clone(&stream.volume));
            return Ok(volume.map(|volume| Box::new(Tap { volume, meter: None }) as _));
        };
        let stream = state.streams.entry(key).or_default();
        let is_same = |it: &&Window| {
            it.meter.levels == levels && it.meter.owner.as_deref() == contract.owner()
        };
        let meter = match stream.windows.iter().find(is_same) {
            Some(window) => Arc::clone(&window.meter),
            None => {
                let ends = Instant::now() + levels.window;
                let meter = Arc::new(Meter::new(levels, contract.owner()));
                let volume_at_start = stream.volume.load(Relaxed);
                stream.windows.push(Window {
                    meter: Arc::clone(&meter),
                    ends,
                    volume_at_start,
                    is_current: true,
                });
                meter
            }
        };
        let tap = Tap { volume: Arc::clone(&stream.volume), meter: Some(meter) };
        self.wake_timer(&mut state)?;
        Ok(Some(Box::new(tap)))
    }
}

impl Window {
    fn close(&mut self, subject: &Subject, total: u64, now: Instant) -> Vec<Measurement> {
        let (volume, is_whole) = (total - self.volume_at_start, self.ends <= now);
        (self.volume_at_start, self.ends) = (total, now + self.meter.levels.window);
        self.is_current = self.meter.has_records() || self.is_current && volume == 0;
        let mut measurements = self.meter.close(subject, volume);
        measurements
            .retain(|it| self.is_current && (is_whole || it.objective != Objective::MinVolume));
        measurements
    }
}

fn keep_time(state: &Weak<Mutex<State>>, wakes: &Receiver<()>) {
    /// Keeps a contract with a tiny window from occupying a core.
    const SHORTEST_SLEEP: Duration = Duration::from_millis(10);
    while let Some(monitor) = state.upgrade().map(ServiceLevelMonitor) {
        monitor.close_due(Instant::now());
        let next =
            monitor.state().streams.values().flat_map(|it| &it.windows).map(|it| it.ends).min();
        drop(monitor);
        let sleep =
            next.map_or(Duration::MAX, |next| next.saturating_duration_since(Instant::now()));
        if wakes.recv_timeout(sleep.max(SHORTEST_SLEEP)) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}

fn report(measurement: &Measurement, direction: Direction, callbacks: &[Arc<Callback>]) {
    let labels = [
        ("subject", measurement.subject.to_string()),
        ("direction", direction.as_str().to_owned()),
        ("objective", measurement.objective.as_str().to_owned()),
        ("field", measurement.field.clone().unwrap_or_default()),
    ];
    metrics::gauge!("kafka_contracts_service_level", &labels).set(measurement.measured);
    if !measurement.breached {
        return;
    }
    metrics::counter!("kafka_contracts_service_level_breaches_total", &labels).increment(1);
    let Measurement { subject, owner, .. } = measurement;
    tracing::warn!(%subject, owner, "a service level is breached: {measurement}");
    for callback in callbacks {
        // One callback's panic must not end the measuring.
        let _ = catch_unwind(AssertUnwindSafe(|| callback(measurement, direction)));
    }
}

impl fmt::Debug for ServiceLevelMonitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceLevelMonitor").finish_non_exhaustive()
    }
}
