//! Q(s,a) with the three parts that any agent combines freely: how it starts, its step size, and how it chooses.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::curve::Metrics;
use super::exploration::Explorer;
use super::resolved::Resolved;
use super::schedule::{Init, Rate};
use crate::approx::{ActionValues, Table};
use crate::space::State;
use crate::support::Rng;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TabularQ {
    pub table: Table,
    pub discount: f64,
    pub chooser: Explorer,
    pub alpha: Rate,
    pub gauges: Metrics,
    init: Init,
    /// The reward that an optimistic start expects at each of `hoped_steps` steps.
    hoped_reward: f64,
    hoped_steps: f64,
}

impl TabularQ {
    pub fn new(recipe: &Resolved) -> Self {
        let Resolved { discount, init, .. } = *recipe;
        let hoped_steps = if discount < 1.0 { 1.0 / (1.0 - discount) } else { recipe.episode_limit.min(1000) as f64 };
        let (table, gauges, alpha) = (Table::default(), Metrics::default(), recipe.alpha.at_progress(0.0));
        Self { table, discount, chooser: recipe.chooser(0.0), alpha, gauges, init, hoped_reward: 1.0, hoped_steps }
    }

    pub fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.table.add_state((0..actions).map(|_| match self.init {
            Init::Constant(value) => value,
            Init::Random => rng.random(),
            Init::Optimistic => self.hoped_reward * self.hoped_steps,
        }));
    }

    /// Follows the schedules, and keeps an optimistic start optimistic when larger rewards turn up.
    pub fn retune(&mut self, recipe: &Resolved, progress: f64, largest_reward: f64) {
        (self.alpha, self.chooser) = (recipe.alpha.at_progress(progress), recipe.chooser(progress));
        if self.init == Init::Optimistic && largest_reward > self.hoped_reward {
            let hoped_reward = largest_reward.max(1.5 * self.hoped_reward);
            self.table.raise((hoped_reward - self.hoped_reward) * self.hoped_steps);
            self.hoped_reward = hoped_reward;
        }
    }

    /// Q(s,a).
    #[inline(always)]
    pub fn get(&self, state: State, action: usize) -> f64 {
        self.table.row(state).q(action)
    }

    /// max_a Q(s,a), which is 0 once the episode has ended.
    #[inline(always)]
    pub fn max(&self, state: Option<State>) -> f64 {
        state.map_or(0.0, |state| self.table.row(state).max())
    }

    /// Σ_a π(a|s) Q(s,a) for the policy that is being followed, which is 0 once the episode has ended.
    #[inline(always)]
    pub fn expected(&self, state: Option<State>) -> f64 {
        state.map_or(0.0, |state| self.chooser.expected_q(self.table.row(state)))
    }

    /// Chooses an action by the policy derived from Q.
    #[inline(always)]
    pub fn choose(&mut self, state: State, rng: &mut Rng) -> usize {
        let (action, epsilon) = self.chooser.choose(self.table.row(state), rng);
        self.gauges.epsilon += epsilon;
        action
    }

    /// Counts a real try of the action, and returns its step size α.
    #[inline(always)]
    pub fn count(&mut self, state: State, action: usize) -> f64 {
        let alpha = self.alpha.at(self.table.count(state, action));
        self.gauges.alpha += alpha;
        alpha
    }

    /// The step size that the action's last real try had.
    #[inline(always)]
    pub fn step_size(&self, state: State, action: usize) -> f64 {
        self.alpha.at(self.table.row(state).tries(action).max(1.0))
    }

    /// Q(s,a) ← Q(s,a) + change.
    #[inline(always)]
    pub fn add(&mut self, state: State, action: usize, change: f64) {
        self.gauges.change += change.abs();
        self.table.add(state, action, change);
    }

    /// Q(s,a) ← Q(s,a) + α (target - Q(s,a)), after a real try of the action.
    #[inline(always)]
    pub fn update(&mut self, state: State, action: usize, target: f64) {
        self.table.update(state, action, |tries, q| {
            let alpha = self.alpha.at(tries);
            let change = alpha * (target - q);
            self.gauges.alpha += alpha;
            self.gauges.change += change.abs();
            q + change
        });
    }
}
