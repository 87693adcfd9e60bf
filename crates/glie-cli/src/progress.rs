//! The progress bar.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use glie::{Monitor, text};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::signals;

/// Work that is over sooner shows no bar.
const QUIET: Duration = Duration::from_millis(300);

/// A monitor that draws on stderr if that is a terminal, and clears its bar when dropped.
pub(crate) fn monitor() -> Monitor<'static> {
    let (began, mut bar) = (Instant::now(), None);
    Monitor::new(move |progress| {
        if began.elapsed() >= QUIET {
            let bar = bar.get_or_insert_with(|| ProgressBar::new(1000).with_finish(ProgressFinish::AndClear));
            let template = if progress.share.is_some() { "{bar:30} {percent}%  {msg}" } else { "{spinner} {msg}" };
            bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.set_position((1000.0 * progress.share.unwrap_or(0.0)) as u64);
            bar.set_message(if progress.unit.is_empty() {
                String::new()
            } else {
                format!("{} {}", text::count(progress.done as f64), progress.unit)
            });
            bar.tick();
        }
        if signals::is_asked_to_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}
