//! Where only endings gain, no state is worth more than the best of them, such as a chance of 1. The graph alone tells
//! which states can be sure of that.

use super::routes::Routes;
use crate::model::Dynamics;
use crate::solve::job::Job;
use crate::solve::stored::{Bellman, Components, Graph, Reduced};
use crate::support::NONE;

/// Endings that pay within this share of each other count as the same.
const SAME: f64 = 1e-12;
/// Fewer than this share of the states are not worth a copy of the model without them.
const WIDE: f64 = 0.125;

pub(super) struct Prize<'a> {
    dynamics: &'a Dynamics,
    /// Each pair's reward over its chance of ending. It is NaN for a pair that neither pays nor ends.
    worth: Vec<f64>,
    pub best: f64,
}

impl<'a> Prize<'a> {
    /// There is none if a pair pays without a chance of ending, or if its reward is what is left of larger ones.
    pub fn of(dynamics: &'a Dynamics) -> Option<Self> {
        let worth =
            dynamics.reward.iter().enumerate().map(|(pair, reward)| {
                Some(reward / dynamics.chance_of_ending(pair)).filter(|worth| !worth.is_infinite())
            });
        let worth: Vec<_> = worth.collect::<Option<_>>().filter(|_| dynamics.reward_error.absolute == 0.0)?;
        Some(Self { dynamics, best: worth.iter().copied().fold(f64::NEG_INFINITY, f64::max), worth })
    }

    /// The model with the states that can be sure of the prize as one, if they are many; and the policy of those.
    pub fn merge_winners(self, graph: &Graph, routes: Routes, job: &mut Job) -> Option<(Reduced, Vec<u32>)> {
        let Self { dynamics, worth, best } = self;
        let (is_sure, safe) = graph.sure_to_end(|pair| worth[pair].is_nan() || best - worth[pair] <= SAME * best.abs());
        let wins = |state: usize| is_sure[state] && !dynamics.is_over(state);
        if (0..dynamics.states()).filter(|&state| wins(state)).count() as f64
            <= (WIDE * dynamics.states() as f64).max(1.0)
        {
            return None;
        }
        let choice =
            |state: usize| dynamics.pairs(state).filter(|&pair| safe[pair]).max_by_key(|&pair| !worth[pair].is_nan());
        let mut policy: Vec<_> = (0..dynamics.states())
            .map(|state| choice(state).filter(|_| wins(state)).map_or(NONE, |pair| pair as u32))
            .collect();
        if !graph.always_ends() {
            routes.find(dynamics, graph, wins, |pair| safe[pair], &mut policy, job);
        }

        let of_state = (0..dynamics.states()).map(|state| if wins(state) { 0 } else { NONE }).collect();
        let winners =
            Components { count: 1, of_state, inside: (0..worth.len()).map(|pair| wins(graph.owner(pair))).collect() };
        let mut rest = Reduced::merged(dynamics, &winners, |pair| Some(dynamics.reward[pair]), |_| Some(best));
        let shortfalls = (0..worth.len()).filter(|&pair| safe[pair]).map(|pair| (best - worth[pair]) / best.abs());
        rest.dynamics.reward_error.relative =
            dynamics.reward_error.relative + shortfalls.fold(0.0, f64::max) + Bellman::new(dynamics, 1.0).row_error();
        Some((rest, policy))
    }
}
