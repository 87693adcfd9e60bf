//! Double Q-learning (van Hasselt 2010; Sutton and Barto 2018, section 6.7).
//!
//! With chance one half, Q₁(S,A) ← Q₁(S,A) + α [R + γ Q₂(S', argmax_a Q₁(S',a)) - Q₁(S,A)]; otherwise the same with Q₁
//! and Q₂ exchanged. One table picks the action and the other values it, which removes the bias of a maximum.

use rand::RngExt;

use super::prelude::*;
use crate::approx::Table;

#[derive(Clone, Debug)]
pub(crate) struct DoubleQ {
    /// The mean of the two tables, by which actions are chosen.
    q: TabularQ,
    /// Q₁ and Q₂, each up to a constant in every state, so that they follow `q` if an optimistic start is raised.
    halves: [Table; 2],
}

impl DoubleQ {
    /// Q₁ or Q₂: the mean, plus half of its lead over the other.
    pub(super) fn half(&self, which: usize, state: State, action: usize) -> f64 {
        let lead = self.halves[which].row(state).q(action) - self.halves[1 - which].row(state).q(action);
        self.q.get(state, action) + 0.5 * lead
    }
}

saved_forms!(DoubleQ { q: TabularQ, halves: [Table; 2] });

impl Agent for DoubleQ {
    fn about() -> About {
        About::taking(&["init", "alpha", "exploration"])
    }

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q, halves: Default::default() }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.q.add_state(actions, rng);
        let row = self.q.table.row(self.q.table.states() - 1);
        self.halves.iter_mut().for_each(|half| half.add_state((0..actions).map(|action| row.q(action))));
    }

    #[inline(always)]
    fn observe(&mut self, Transition { state, action, reward, next }: Transition, rng: &mut Rng) {
        let this = usize::from(rng.random::<bool>());
        let next_q =
            next.map_or(0.0, |next| self.half(1 - this, next, self.halves[this].row(next).greedy(rng.random())));
        let alpha = self.q.alpha.at(self.halves[this].count(state, action));
        let change = alpha * (reward + self.q.discount * next_q - self.half(this, state, action));
        self.halves[this].add(state, action, change);
        self.q.count(state, action);
        self.q.add(state, action, 0.5 * change);
    }
}
