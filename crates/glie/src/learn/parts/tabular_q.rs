//! Q(s,a) with the three parts that any agent combines freely: how it starts, its step size, and how it chooses.

use rand::RngExt;

use super::target::Backup;
use crate::approx::{ActionValues, Table, TableRow};
use crate::learn::settings::{Explorer, Init, Rate, Resolved};
use crate::space::State;
use crate::support::{Rng, any_of};

/// Running sums that an agent keeps over its steps.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Metrics {
    pub alpha: f64,
    pub epsilon: f64,
    pub change: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct TabularQ {
    pub table: Table,
    pub discount: f64,
    /// Whether the average reward per step is sought. The discount is then 1.
    pub is_average: bool,
    pub explorer: Explorer,
    pub alpha: Rate,
    pub metrics: Metrics,
    pub init: Init,
    /// The reward that an optimistic start expects at each of `horizon` steps.
    pub best_reward: f64,
    pub horizon: f64,
}

impl TabularQ {
    pub fn new(settings: &Resolved) -> Self {
        let Resolved { discount, init, .. } = *settings;
        let horizon = if discount < 1.0 { 1.0 / (1.0 - discount) } else { settings.episode_limit.min(1000) as f64 };
        let (table, metrics, alpha) = (Table::default(), Metrics::default(), settings.alpha.at_progress(0.0));
        Self {
            table,
            discount,
            is_average: settings.given.average,
            explorer: settings.explorer(0.0),
            alpha,
            metrics,
            init,
            best_reward: 1.0,
            horizon,
        }
    }

    pub fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.table.add_state((0..actions).map(|_| match self.init {
            Init::Constant(value) => value,
            Init::Random => rng.random(),
            Init::Optimistic => self.best_reward * self.horizon,
        }));
    }

    /// Follows the schedules, and keeps an optimistic start optimistic when larger rewards turn up.
    pub fn follow_schedules(&mut self, settings: &Resolved, progress: f64, largest_reward: f64) {
        (self.alpha, self.explorer) = (settings.alpha.at_progress(progress), settings.explorer(progress));
        if self.init == Init::Optimistic && largest_reward > self.best_reward {
            let best_reward = largest_reward.max(1.5 * self.best_reward);
            self.table.raise((best_reward - self.best_reward) * self.horizon);
            self.best_reward = best_reward;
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
        state.map_or(0.0, |state| self.explorer.expected_q(self.table.row(state)))
    }

    /// What a [`Target`](super::Target) is computed from, unless the episode has terminated.
    #[inline(always)]
    pub fn backup(&self, reward: f64, next: Option<State>, next_action: Option<usize>) -> Option<Backup<TableRow<'_>>> {
        let (next, next_action) = (self.table.row(next?), next_action.unwrap_or(0));
        Some(Backup { reward, discount: self.discount, next, next_action, explorer: self.explorer })
    }

    /// Chooses an action by the policy derived from Q.
    #[inline(always)]
    pub fn choose(&mut self, state: State, rng: &mut Rng) -> usize {
        let (action, epsilon) = self.explorer.choose(self.table.row(state), rng);
        self.metrics.epsilon += epsilon;
        action
    }

    /// As [`choose`](Self::choose), but UCB and Boltzmann also act at random with the chance n(s)^(-1/3). An on-policy
    /// return goes stale as the policy improves, so every action must go on being tried (Sutton and Barto, section
    /// 5.4).
    #[inline(always)]
    pub fn choose_softly(&mut self, state: State, rng: &mut Rng) -> usize {
        let (action, row) = (self.choose(state, rng), self.table.row(state));
        let explores =
            !matches!(self.explorer, Explorer::EpsilonGreedy(_)) && rng.random::<f64>().powi(3) * row.visits() < 1.0;
        if explores { any_of(row.len(), rng) } else { action }
    }

    /// Counts a real try of the action, and returns its step size α.
    #[inline(always)]
    pub fn count(&mut self, state: State, action: usize) -> f64 {
        let alpha = self.alpha.at(self.table.count(state, action));
        self.metrics.alpha += alpha;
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
        self.metrics.change += change.abs();
        self.table.add(state, action, change);
    }

    /// Q(s,a) ← Q(s,a) + α (target - Q(s,a)), after a real try of the action.
    #[inline(always)]
    pub fn update(&mut self, state: State, action: usize, target: f64) {
        self.table.update(state, action, |tries, q| {
            let alpha = self.alpha.at(tries);
            let change = alpha * (target - q);
            self.metrics.alpha += alpha;
            self.metrics.change += change.abs();
            q + change
        });
    }
}
