//! What happens between stretches of the training loop: budgets, schedules and the curve.
//!
//! Everything here falls on steps that the settings fix, so where a run is paused makes no difference to it.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::curve::{Curve, Measurement, Metrics, Snapshot};
use super::interaction::{Position, Until};
use super::resolved::Resolved;
use super::schedule::Init;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Session<O> {
    pub recipe: Resolved,
    pub walk: Position<O>,
    pub curve: Curve,
    pub seconds: f64,
    /// The steps and episodes at which the schedules were last moved on.
    tuned_at: (u64, u64),
}

/// Schedules over the run move in this many steps.
const STAGES: u64 = 1000;

impl<O> Session<O> {
    pub fn new(recipe: Resolved) -> Self {
        let walk = Position::new(recipe.settings.seed, recipe.episode_limit);
        let curve = Curve::new(recipe.settings.steps, recipe.settings.measurements);
        Self { recipe, walk, curve, seconds: 0.0, tuned_at: (0, 0) }
    }

    /// The share of the budget that is spent.
    pub fn progress(&self) -> f64 {
        let (settings, totals) = (&self.recipe.settings, &self.walk.totals);
        let spent = [
            settings.steps.map(|steps| totals.steps as f64 / steps as f64),
            settings.episodes.map(|episodes| totals.episodes as f64 / episodes as f64),
            settings.seconds.map(|seconds| self.seconds / seconds),
        ];
        spent.into_iter().flatten().fold(0.0, f64::max).min(1.0)
    }

    pub fn is_finished(&self) -> bool {
        self.progress() >= 1.0
    }

    fn next_tuning(&self) -> Until {
        let settings = &self.recipe.settings;
        let stage = |budget: Option<u64>| {
            budget.filter(|_| self.recipe.follows_run()).map_or(u64::MAX, |budget| budget.div_ceil(STAGES))
        };
        let often = self.recipe.init == Init::Optimistic
            || ((settings.steps.is_none() || settings.seconds.is_some()) && self.recipe.follows_run());
        Until {
            steps: self.tuned_at.0.saturating_add(stage(settings.steps).min(if often { 256 } else { u64::MAX })),
            episodes: self.tuned_at.1.saturating_add(stage(settings.episodes)),
        }
    }

    /// How far the loop may run, at most `batch` steps, before something is due.
    pub fn next_stop(&self, batch: u64) -> Until {
        let (settings, tuning) = (&self.recipe.settings, self.next_tuning());
        let steps = tuning.steps.min(self.curve.due()).min(self.walk.totals.steps + batch);
        Until {
            steps: steps.min(settings.steps.unwrap_or(u64::MAX)),
            episodes: tuning.episodes.min(settings.episodes.unwrap_or(u64::MAX)),
        }
    }

    /// The progress to move the schedules on to, if that is due.
    pub fn take_tuning(&mut self) -> Option<f64> {
        let (due, totals) = (self.next_tuning(), self.walk.totals);
        (totals.steps >= due.steps || totals.episodes >= due.episodes).then(|| {
            self.tuned_at = (totals.steps, totals.episodes);
            self.progress()
        })
    }

    pub fn is_mark_due(&self) -> bool {
        self.walk.totals.steps >= self.curve.due()
    }

    pub fn mark(&self, gauges: Metrics, measurement: Option<Measurement>) -> Snapshot {
        Snapshot { totals: self.walk.totals, gauges, measurement }
    }
}

/// Sizes batches of steps so that a run looks up about every 10 ms, whether a step takes nanoseconds or seconds.
pub(crate) struct Pace {
    pub batch: u64,
}

impl Pace {
    pub fn new() -> Self {
        Self { batch: 1 }
    }

    /// Times a batch of `steps`, and returns the seconds that it took.
    pub fn took(&mut self, steps: u64, since: Instant) -> f64 {
        let elapsed = since.elapsed();
        let fitting = steps as f64 * Duration::from_millis(10).div_duration_f64(elapsed.max(Duration::from_nanos(1)));
        self.batch = (fitting as u64).clamp(1, self.batch.max(steps * 8));
        elapsed.as_secs_f64()
    }
}
