//! Dyna-Q (Sutton 1990; Sutton and Barto 2018, section 8.2).
//!
//! Each real step makes a Q-learning update and is added to a model. Then n more updates are made from pairs tried
//! before, with outcomes drawn from that model. The model keeps counts, so it also suits a random world.

use rand::RngExt;

use super::prelude::*;
use super::q_learning::QLearning;
use crate::support::any_of;

#[derive(Clone, Debug)]
pub(crate) struct DynaQ {
    q: TabularQ,
    model: TransitionCounts,
    tried: Vec<(State, usize)>,
    planning_steps: u64,
}

saved_forms!(DynaQ { q: TabularQ, model: TransitionCounts, tried: Vec<(State, usize)>, planning_steps: u64 });

impl DynaQ {
    fn target(&self, reward: f64, next: Option<State>) -> f64 {
        self.q.backup(reward, next, None).map_or(reward, QLearning::target)
    }
}

impl Agent for DynaQ {
    fn about() -> About {
        About { model: ModelUse::Planning, ..About::taking(&["init", "alpha", "exploration", "planning_steps"]) }
    }

    fn new(q: TabularQ, settings: &Resolved) -> Self {
        Self {
            q,
            model: TransitionCounts::default(),
            tried: Vec::new(),
            planning_steps: settings.given.planning_updates(),
        }
    }

    holds_q!();

    fn observe(&mut self, transition: Transition, rng: &mut Rng) {
        let Transition { state, action, reward, next } = transition;
        self.q.update(state, action, self.target(reward, next));
        self.model.record(&self.q.table, transition);
        if self.q.table.row(state).tries(action) == 1.0 {
            self.tried.push((state, action));
        }

        for _ in 0..self.planning_steps {
            let (state, action) = self.tried[any_of(self.tried.len(), rng)];
            let drawn_try = rng.random::<f64>() * self.q.table.row(state).tries(action);
            let outcome = self.model.draw(self.q.table.pair(state, action), drawn_try);
            let target = self.target(outcome.reward, outcome.next());
            self.q.add(state, action, self.q.step_size(state, action) * (target - self.q.get(state, action)));
        }
    }

    fn counts(&self) -> Option<&TransitionCounts> {
        Some(&self.model)
    }
}
