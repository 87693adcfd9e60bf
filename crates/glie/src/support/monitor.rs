//! Progress and cancellation for long work.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// How far the work has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// What is being counted, such as "steps".
    pub unit: &'static str,
    /// How many are done.
    pub done: u64,
    /// The share of the work that is done, where that can be told.
    pub share: Option<f64>,
}

type Watcher<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + 'a>;

/// Watches long work, and may stop it. The default watches nothing.
#[derive(Default)]
pub struct Monitor<'a> {
    watcher: Option<(Watcher<'a>, Instant)>,
    progress: Progress,
    stopped: bool,
}

const INTERVAL: Duration = Duration::from_millis(50);

impl<'a> Monitor<'a> {
    /// Calls `watcher` about twenty times a second, on the calling thread. The work stops when it returns `Break`.
    pub fn new(watcher: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Self { watcher: Some((Box::new(watcher), Instant::now())), ..Self::default() }
    }

    /// Records progress, and says whether to stop.
    pub fn report(&mut self, unit: &'static str, done: u64, share: Option<f64>) -> bool {
        self.progress = Progress { unit, done, share };
        self.should_stop()
    }

    /// Whether the watcher has asked to stop.
    pub fn should_stop(&mut self) -> bool {
        if let Some((watcher, called)) = &mut self.watcher
            && !self.stopped
            && called.elapsed() >= INTERVAL
        {
            self.stopped = watcher(self.progress).is_break();
            *called = Instant::now();
        }
        self.stopped
    }

    /// Stops the work, as if the watcher had asked.
    pub fn stop(&mut self) {
        self.stopped = true;
    }

    /// Fails with [`Error::Interrupted`](crate::Error::Interrupted) if the watcher has asked to stop.
    pub fn check(&mut self) -> super::error::Result<()> {
        if self.should_stop() { Err(super::error::Error::Interrupted) } else { Ok(()) }
    }
}
