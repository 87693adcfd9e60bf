//! Dyna-Q+ (Sutton 1990; Sutton and Barto 2018, section 8.3).
//!
//! As Dyna-Q, but the model holds only each pair's last outcome, and planning pays r + κ√τ, where τ is the number of steps
//! since the pair was last tried. An action never tried in a known state is taken to stay there, for nothing.

use super::prelude::*;
use crate::support::any_of;

#[derive(Clone, Debug)]
pub(crate) struct DynaQPlus {
    q: TabularQ,
    /// Each pair's last reward and next state, and the step of that try.
    model: Vec<(f64, Option<State>, u64)>,
    visited: Vec<State>,
    steps: u64,
    kappa: f64,
    planning_steps: u64,
}

saved_forms! {
    DynaQPlus {
        q: TabularQ, model: Vec<(f64, Option<State>, u64)>, visited: Vec<State>, steps: u64, kappa: f64, planning_steps: u64,
    }
}

impl Agent for DynaQPlus {
    fn about() -> About {
        About::taking(&["init", "alpha", "exploration", "planning_steps", "bonus"])
    }

    fn new(q: TabularQ, settings: &Resolved) -> Self {
        let (kappa, planning_steps) = (settings.given.bonus.unwrap_or(1e-3), settings.given.planning_updates());
        Self { q, model: Vec::new(), visited: Vec::new(), steps: 0, kappa, planning_steps }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.model.extend(std::iter::repeat_n((0.0, Some(self.q.table.states()), 0), actions));
        self.q.add_state(actions, rng);
    }

    fn observe(&mut self, Transition { state, action, reward, next }: Transition, rng: &mut Rng) {
        if self.q.table.row(state).visits() == 1.0 {
            self.visited.push(state);
        }
        self.steps += 1;
        self.q.update(state, action, reward + self.q.discount * self.q.max(next));
        self.model[self.q.table.pair(state, action)] = (reward, next, self.steps);

        for _ in 0..self.planning_steps {
            let state = self.visited[any_of(self.visited.len(), rng)];
            let action = any_of(self.q.table.row(state).len(), rng);
            let (reward, next, tried_at) = self.model[self.q.table.pair(state, action)];
            let target =
                reward + self.kappa * ((self.steps - tried_at) as f64).sqrt() + self.q.discount * self.q.max(next);
            self.q.add(state, action, self.q.step_size(state, action) * (target - self.q.get(state, action)));
        }
    }
}
