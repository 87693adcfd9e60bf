//! How good a learned policy really is, by exact evaluation on the model that the agent never saw.

use serde::{Deserialize, Serialize};

use super::curve::Measurement;
use super::learned::Learned;
use crate::learn::settings::LearnSettings;
use crate::model::Model;
use crate::policy::Policy;
use crate::solve::{RELATIVE_TOLERANCE, Solution, SolveSettings};
use crate::support::{Monitor, Result, invalid};

/// A policy's exact value at the start, beside the best and the random policy's. These are costs in a model of costs,
/// and infinite where a policy may lose for ever.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The learned policy.
    pub learned: Measurement,
    /// The value of the best policy.
    pub optimal_value: f64,
    /// The value of acting uniformly at random.
    pub random_value: f64,
    /// Bounds the errors of the learned and the best policy's values.
    pub error_bound: f64,
}

impl Score {
    /// How much of the way from the random policy to the best one `value` has come. 1 is optimal.
    pub fn share_of(&self, value: f64) -> f64 {
        if value == self.optimal_value || (value - self.optimal_value).abs() <= 2.0 * self.error_bound {
            return 1.0;
        }
        (value - self.random_value) / (self.optimal_value - self.random_value)
    }

    /// How much the learned policy loses against the best one.
    pub fn gap(&self) -> f64 {
        if self.share_of(self.learned.value) == 1.0 { 0.0 } else { (self.optimal_value - self.learned.value).abs() }
    }
}

pub(crate) struct Scorer {
    model: Model,
    settings: SolveSettings,
    optimal_q: Vec<f64>,
    /// U*(s) - Q*(s,a) for each pair.
    loss: Vec<f64>,
    optimal_value: f64,
    random_value: f64,
    error_bound: f64,
}

/// The value at the start, or the gain.
fn worth(solution: &Solution) -> f64 {
    solution.gain().unwrap_or_else(|| solution.start_value())
}

impl Scorer {
    pub fn new(model: &Model, learning: &LearnSettings, monitor: &mut Monitor) -> Result<Self> {
        let criterion =
            SolveSettings { discount: learning.discount, average: learning.average, ..SolveSettings::default() };
        let best = monitor.solve(model, &criterion)?;
        if best.property().is_some() && best.start_value().is_infinite() {
            invalid!(
                "the property's value is infinite, since the goal may be missed, so there is nothing to learn; give a discount below 1"
            );
        }
        // Other policies only need to be told from the best one, however little they are worth themselves.
        let tolerance = (RELATIVE_TOLERANCE * worth(&best).abs()).max(best.start_error_bound());
        let settings = SolveSettings { tolerance: Some(tolerance.clamp(1e-300, 1e-7)), ..criterion };
        let random = monitor.evaluate(model, &Policy::random(), &settings)?;
        monitor.check()?;
        let optimal_q: Vec<_> = best.pair_values().into_iter().map(|q| model.signed(q)).collect();
        let loss = |(state, pair): (usize, usize)| {
            let loss = model.signed(best.values()[state]) - optimal_q[pair];
            if loss > 2.0 * best.error_bound_at(state) { loss } else { 0.0 }
        };
        let loss = model.dynamics().all_pairs().map(loss).collect();
        Ok(Self {
            model: model.clone(),
            settings,
            optimal_q,
            loss,
            optimal_value: worth(&best),
            random_value: worth(&random),
            error_bound: best.start_error_bound(),
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn score(&self, agent: &Learned) -> Result<Score> {
        let evaluation = crate::solve::evaluate(&self.model, &agent.policy, &self.settings)?;
        let (mut q_error, mut regret) = (0.0f64, 0.0);
        let tried =
            agent.pairs.rows().enumerate().flat_map(|(state, row)| row.iter().map(move |learned| (state, learned)));
        for (state, learned) in tried.filter(|(_, learned)| learned.visits > 0) {
            let Some(pair) = self.model.pair_of(state, learned.action) else { continue };
            q_error = q_error.max((learned.q - self.optimal_q[pair]).abs());
            regret += learned.visits as f64 * self.loss[pair];
        }
        // Under the average criterion, Q is fixed only up to a constant.
        let q_error = if self.settings.average { f64::NAN } else { q_error };
        Ok(Score {
            learned: Measurement { value: worth(&evaluation), q_error, regret },
            optimal_value: self.optimal_value,
            random_value: self.random_value,
            error_bound: self.error_bound.max(evaluation.start_error_bound()),
        })
    }
}
