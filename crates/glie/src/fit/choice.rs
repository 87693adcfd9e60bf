//! Choosing a policy: pessimism in the face of uncertainty, as pseudo-rows.
//!
//! Each pair gets a little more than one row that went badly. That is a Dirichlet prior with its mass on a bad outcome,
//! and it fades as 1/n, so it only decides between pairs that the log hardly tells apart.

use super::empirical::Subsample;
use super::planning::{Planner, PseudoRows, Staged, StagedPolicy};
use super::settings::FitMethod;
use crate::support::Monitor;

const CAUTIOUS_ROWS: f64 = 1.5;
/// So few change no value. They settle ties for the pair with more rows, and make every policy end.
const PLAIN_ROWS: f64 = 1e-7;

pub(super) struct PolicyChooser<'a> {
    planner: &'a Planner<'a>,
    /// What a row that went badly is worth in each state.
    floors: Staged,
}

impl<'a> PolicyChooser<'a> {
    /// The floor is the worst outcome that the log shows from the start on. But one outlier should only count against
    /// its own state, so no other falls further below its value than twice what the median row's state has shown.
    pub fn new(planner: &'a Planner, logged: &Staged, worst_loss: Option<f64>) -> Self {
        let (model, states) = (planner.model, 0..planner.model.states());
        let floors = planner.staged(Vec::new(), |left, _| {
            let (values, later) = (logged.at(left), logged.at(left - 1));
            let target = |at: usize| planner.target_range(at, later).low;
            let own: Vec<_> = states
                .clone()
                .map(|state| model.outcomes_from(state).map(target).fold(values[state], f64::min))
                .collect();
            let reachable = states.clone().filter(|&state| planner.is_reachable[state]);
            let worst = reachable.clone().map(|state| own[state]).fold(f64::INFINITY, f64::min);
            let fall =
                weighted_median(reachable.map(|state| (values[state] - own[state], model.log.left[state])).collect());
            let floor = |state: usize| {
                let shown = if model.pairs(state).is_empty() { worst } else { worst.max(values[state] - 2.0 * fall) };
                let stated = worst_loss.map_or(f64::INFINITY, |loss| after_loss(planner, loss, later[state]));
                own[state].min(shown).min(stated)
            };
            states.clone().map(floor).collect()
        });
        Self { planner, floors }
    }

    pub fn choose(&self, sample: &Subsample, method: FitMethod, monitor: &mut Monitor) -> StagedPolicy {
        let planner = self.planner;
        if method == FitMethod::Cautious {
            return planner.best(sample, PseudoRows { count: CAUTIOUS_ROWS, worth: &self.floors }, monitor);
        }
        let worth = planner.staged(Vec::new(), |left, _| {
            let is_unknown = |state: usize| !planner.model.has_rows(sample, state);
            let worth =
                |(state, &floor): (usize, &f64)| if is_unknown(state) { planner.unknown.at(left)[0] } else { floor };
            self.floors.at(left).iter().enumerate().map(worth).collect()
        });
        planner.best(sample, PseudoRows { count: PLAIN_ROWS, worth: &worth }, monitor)
    }
}

/// What a step that loses `loss` is worth, if staying in its state is worth `value`: the worse of ending and of
/// staying.
pub(super) fn after_loss(planner: &Planner, loss: f64, value: f64) -> f64 {
    planner.discount * value.min(0.0) - loss
}

fn weighted_median(mut weighted: Vec<(f64, f64)>) -> f64 {
    weighted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0.5 * weighted.iter().map(|(_, weight)| weight).sum::<f64>();
    let is_middle = |(_, weight): &&(f64, f64)| {
        below -= weight;
        below <= 0.0
    };
    weighted.iter().find(is_middle).map_or(0.0, |middle| middle.0)
}
