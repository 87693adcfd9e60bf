//! One run of a study: a pure function of its settings and seed.

use serde::{Deserialize, Serialize};

use crate::learn::{CurvePoint, Run, Score};

/// An arm and a seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Task {
    /// The arm's index in the design.
    pub arm: usize,
    /// The seed.
    pub seed: u64,
    /// Whether it is one of the fresh seeds for the best of a grid.
    pub is_confirmation: bool,
}

/// What a study keeps of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The final policy's value at the start: exact where the model is known, and otherwise from rollouts.
    pub value: f64,
    /// The mean undiscounted return of those rollouts.
    pub episode_return: Option<f64>,
    /// The exact score, where the model is known.
    pub score: Option<Score>,
    /// Whether values are costs.
    pub is_cost: bool,
    /// The steps taken.
    pub steps: u64,
    /// The time spent learning.
    pub seconds: f64,
    /// How learning went.
    pub curve: Vec<CurvePoint>,
}

impl Outcome {
    pub(super) fn of(run: Run) -> Self {
        let (is_cost, Run { score, rollouts, steps, seconds, curve, .. }) = (run.is_cost(), run);
        let value = score.map(|score| score.learned.value).or(rollouts.map(|tried| tried.value)).unwrap_or(f64::NAN);
        let episode_return = rollouts.map(|tried| tried.episode_return);
        Self { value, episode_return, score, is_cost, steps, seconds, curve }
    }

    /// The value, signed so that more is better.
    pub fn merit(&self) -> f64 {
        crate::model::signed(self.is_cost, self.value)
    }

    /// The reward lost while learning, where the model is known.
    pub fn regret(&self) -> Option<f64> {
        Some(self.score?.learned.regret)
    }

    /// The first measured step at which the policy had come `mark` of the way from random to best; infinite if none
    /// was.
    pub fn steps_to(&self, mark: f64) -> Option<f64> {
        let score = self.score?;
        let reached = self
            .curve
            .iter()
            .find(|point| point.measurement.is_some_and(|measured| score.share_of(measured.value) >= mark));
        Some(reached.map_or(f64::INFINITY, |point| point.steps as f64))
    }
}

/// A finished task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// What was run.
    pub task: Task,
    /// What came of it, or why it failed.
    pub outcome: std::result::Result<Outcome, String>,
}
