//! Differential Q-learning (Wan, Naik and Sutton 2021), for the average reward per step.
//!
//! δ ← R - R̄ + max_a Q(S',a) - Q(S,A);  Q(S,A) ← Q(S,A) + α δ;  R̄ ← R̄ + η α δ

use super::prelude::*;

/// η.
const GAIN_STEP: f64 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct DifferentialQ {
    q: TabularQ,
    /// R̄.
    gain: f64,
}

saved_forms!(DifferentialQ { q: TabularQ, gain: f64 });

impl Agent for DifferentialQ {
    fn about() -> About {
        About::taking(&["init", "alpha", "exploration", "average"])
    }

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q, gain: 0.0 }
    }

    holds_q!();

    #[inline(always)]
    fn observe(&mut self, Transition { state, action, reward, next }: Transition, _: &mut Rng) {
        let error = reward - self.gain + self.q.max(next) - self.q.get(state, action);
        let change = self.q.count(state, action) * error;
        self.q.add(state, action, change);
        self.gain += GAIN_STEP * change;
    }

    fn gain(&self) -> Option<f64> {
        Some(self.gain)
    }
}
