//! A run over many records: its lines, its progress, its counts, and Ctrl-C.

use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use kafka_contracts::{Result, dlq::DeadLetterStatus};

use crate::{
    lines::Answers,
    outcome::{Outcome, io_error},
};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Run {
    answers: Answers,
    progress: ProgressBar,
    /// What happens to a record that does not fail, such as `sent`.
    verb: &'static str,
    /// On a terminal, the progress line stands in for the lines of such records.
    is_quiet: bool,
    has_reader: bool,
    passed: u64,
    failed: u64,
    dead_letters: u64,
}

impl Run {
    /// A run whose lines are the records.
    pub fn reading(verb: &'static str) -> Result<Self> {
        Self::start(verb, false)
    }

    /// A run whose lines are receipts.
    pub fn writing(verb: &'static str) -> Result<Self> {
        Self::start(verb, io::stdout().is_terminal() && !io::stdin().is_terminal())
    }

    fn start(verb: &'static str, is_quiet: bool) -> Result<Self> {
        watch_signals().map_err(|cause| io_error("watch for Ctrl-C", &cause))?;
        let mut progress = ProgressBar::hidden();
        if is_quiet || !io::stdout().is_terminal() {
            let style =
                ProgressStyle::with_template("{spinner} {human_pos} records {msg}({elapsed})");
            progress = ProgressBar::new_spinner()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            progress.enable_steady_tick(Duration::from_millis(200));
        }
        let (answers, has_reader) = (Answers::new(), true);
        Ok(Self {
            answers,
            progress,
            verb,
            is_quiet,
            has_reader,
            passed: 0,
            failed: 0,
            dead_letters: 0,
        })
    }

    /// Whether Ctrl-C was pressed.
    pub fn is_interrupted() -> bool {
        IS_INTERRUPTED.load(Ordering::Relaxed)
    }

    /// Whether somebody still reads the output.
    pub fn has_reader(&self) -> bool {
        self.has_reader
    }

    pub fn count(&self) -> u64 {
        self.passed + self.failed
    }

    /// Counts a record, and prints its line or its error's.
    pub fn answer(&mut self, answer: Result<String>) -> Result<()> {
        self.progress.inc(1);
        if let Err(error) = &answer {
            self.failed += 1;
            let is_stored = matches!(error.dead_letter(), Some(DeadLetterStatus::Stored(_)));
            self.dead_letters += u64::from(is_stored);
            self.progress.set_message(format!("with {} failed ", self.failed));
        } else {
            self.passed += 1;
        }
        let answers = &mut self.answers;
        self.has_reader &= match (self.is_quiet, answer) {
            (false, answer) => answers.print(answer)?,
            (true, Ok(_)) => true,
            (true, error) => self.progress.suspend(|| answers.print(error).and(answers.flush()))?,
        };
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.has_reader &= self.answers.flush()?;
        Ok(())
    }

    /// Prints the counts, also when the run has ended with an error.
    pub fn finish(mut self, result: Result<()>) -> Result<Outcome> {
        let flushed = self.flush();
        self.progress.finish_and_clear();
        let Self { verb, passed, failed, dead_letters, .. } = self;
        let mut counts = format!("{passed} {verb}, {failed} failed");
        if dead_letters > 0 {
            counts += &format!(" ({dead_letters} stored as dead letters)");
        }
        if Self::is_interrupted() {
            counts += "; interrupted";
        }
        let _ = writeln!(io::stderr(), "{counts}");
        result.and(flushed).map(|()| self.answers.outcome)
    }
}

/// The first signal asks the run to end, and the second ends the process.
fn watch_signals() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut signals = {
        let _inside = runtime.enter();
        #[cfg(unix)]
        {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        }
        #[cfg(windows)]
        [tokio::signal::windows::ctrl_c()?]
    };
    std::thread::spawn(move || {
        loop {
            let waits = signals.iter_mut().map(|signal| Box::pin(signal.recv()));
            runtime.block_on(futures_util::future::select_all(waits));
            if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        }
    });
    Ok(())
}
