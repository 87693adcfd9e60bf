//! Q-learning (Watkins 1989; Sutton and Barto 2018, section 6.5).
//!
//! Q(S,A) ← Q(S,A) + α [R + γ max_a Q(S',a) - Q(S,A)]

use super::prelude::*;

#[derive(Clone, Debug)]
pub(crate) struct QLearning;

impl Target for QLearning {
    /// With `average`, it is differential Q-learning.
    const SETTINGS: &[&str] = &["init", "alpha", "exploration", "average"];

    #[inline(always)]
    fn target(step: Backup<impl ActionValues>) -> f64 {
        step.reward + step.discount * step.next.max()
    }

    /// Watkins's Q(λ) forgets its traces when A' is not greedy.
    #[inline(always)]
    fn keeps_traces(step: Backup<impl ActionValues>) -> bool {
        step.next.q(step.next_action) == step.next.max()
    }
}
