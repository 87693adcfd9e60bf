//! Backups in place, so that each state sees the new values of those before it.

use std::hint::select_unpredictable;

use super::bellman::{Bellman, Iterate};

impl Bellman<'_> {
    /// Backs up the states in `order`, with each pair's self-loop solved exactly.
    pub(crate) fn sweep_in_place(&self, order: impl Iterator<Item = usize>, iterate: &mut Iterate) {
        for state in order.filter(|&state| !self.dynamics.is_over(state)) {
            let pairs = self.dynamics.pairs(state);
            let has_loop = self.dynamics.successors(state).contains(&(state as u32));
            let (mut best, mut best_pair) = (f64::NEG_INFINITY, pairs.start);
            iterate.values[state] = 0.0;
            for pair in pairs {
                let scale = if has_loop { self.dynamics.row(pair).self_loop_scale(state, self.discount) } else { 1.0 };
                let q = self.q(pair, &iterate.values) * scale;
                best_pair = select_unpredictable(q > best, pair, best_pair);
                best = if q > best { q } else { best };
            }
            (iterate.values[state], iterate.policy[state]) = (best, best_pair as u32);
        }
    }
}
