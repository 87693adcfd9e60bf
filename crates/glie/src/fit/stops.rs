//! Where a log just stops, with no word on whether the episode ended or was cut off.

use super::assessment::Bounded;
use super::data::UNMARKED;
use super::log::{Log, Reading};
use super::result::Fit;
use super::settings::DeadEnds;
use crate::support::{NONE, text};

/// Stops in one place are endings if cut-offs would fall so with less than this chance.
const SIGNIFICANCE: f64 = 1e-4;
/// Or if there are this many such stops, and next to none in places where episodes can also go on.
const MANY_STOPS: f64 = 10.0;
const NEXT_TO_NONE: f64 = 0.02;

pub(super) struct Stops {
    pub rows: f64,
    pub reading: Reading,
    /// The reading to compare it with, if the user left the matter open.
    pub other: Option<Reading>,
    /// Whether the log rules the other one out.
    pub is_clear: bool,
}

impl Stops {
    /// A cut-off takes no notice of the state. So a stop is only read as an ending in a place where episodes always
    /// stop, and more often than chance explains.
    pub fn of(log: &Log, given: DeadEnds) -> Self {
        let is_dead_end = |state: u32| log.left.get(state as usize) == Some(&0.0) && !log.counts.episodes.has_endings;
        // For each stop, how many rows stop in the same place, or 0 if others go on from there.
        let mut stops = Vec::with_capacity(log.tallies.len());
        for pair in log.tallies.chunk_by(|a, b| a.0[..2] == b.0[..2]) {
            stops.extend(pair.iter().map(|&([_, action, next], ref tally)| match next {
                UNMARKED if pair.len() > 1 => Some(0.0),
                UNMARKED if action == NONE => Some(f64::INFINITY),
                UNMARKED => Some(tally.count),
                _ => is_dead_end(next).then(|| log.entered[next as usize]),
            }));
        }
        let rows_of = |reading: &[bool]| -> f64 {
            log.tallies.iter().zip(reading).filter(|(_, is_taken)| **is_taken).map(|((_, tally), _)| tally.count).sum()
        };
        let those =
            |is_taken: &dyn Fn(f64) -> bool| stops.iter().map(|stop| stop.is_some_and(is_taken)).collect::<Reading>();
        let (all, none, always) = (those(&|_| true), those(&|_| false), those(&|rows| rows > 0.0));
        let (rows, dead) = (rows_of(&all), rows_of(&always));
        if given != DeadEnds::Auto || rows == 0.0 {
            return Self {
                rows,
                reading: if given == DeadEnds::Ending { all } else { none },
                other: None,
                is_clear: true,
            };
        }
        let marked: f64 = log.tallies.iter().filter(|(key, _)| key[2] == NONE).map(|(_, tally)| tally.count).sum();
        let elsewhere = (log.counts.episodes() as f64 - marked).max(rows) - dead;
        let hazard = (elsewhere + 1.0) / (log.left.iter().sum::<f64>() - dead + 2.0);
        let (reading, is_clear) = if elsewhere <= NEXT_TO_NONE * dead {
            (always, dead >= MANY_STOPS)
        } else {
            let evident = those(&|rows| rows >= 3.0 && hazard.powf(rows - 1.0) < SIGNIFICANCE);
            (evident, false)
        };
        let is_clear = is_clear || (rows >= MANY_STOPS && rows - rows_of(&reading) <= NEXT_TO_NONE * rows);
        let other = if is_clear || reading == all { none } else { all };
        Self { rows, reading, other: Some(other), is_clear }
    }

    /// Says if the other reading of the stops gives another `[value, improvement]`, and widens the intervals to hold
    /// that one too unless the log makes the reading clear.
    pub fn allow_for(&self, fit: &mut Fit, other: Option<[Bounded; 2]>) {
        let width = fit.interval.1 - fit.interval.0;
        if other.is_some_and(|[other, _]| (other.value - fit.value).abs() <= 0.05 * width) {
            return;
        }
        let has_endings = |reading: &Reading| reading.contains(&true);
        let (taken, rejected) = match (has_endings(&self.reading), self.other.as_ref().is_some_and(has_endings)) {
            (true, true) => ("endings where episodes always stop, and elsewhere as cut off", "all endings"),
            (true, false) => ("endings", "cut off"),
            (false, _) => ("cut off", "endings"),
        };
        let times = text::counted(self.rows as u64, "time");
        let mut note = format!(
            "The log marks no endings, and stops {times} with no word on what followed. Those were read as {taken}"
        );
        if let Some([other, improvement]) = other {
            note += &format!("; as {rejected}, the value would be {}", text::digits(other.value, 4));
            if !self.is_clear {
                let span = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
                fit.interval = span(fit.interval, other.interval);
                fit.improvement_interval = span(fit.improvement_interval, improvement.interval);
                fit.is_guess |= fit.interval.1 - fit.interval.0 > 2.0 * width;
                note += ", so the intervals cover both";
            }
        }
        fit.notes.push(
        note + ". Settle it with --dead-ends ending or --dead-ends cut-off (dead_ends= in Python), or add a terminated column.",
    );
    }
}
