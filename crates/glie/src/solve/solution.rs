//! Values, a policy, and how far they can be from the truth.

use std::borrow::Cow;

use super::criterion::Criterion;
use super::job::{Iteration, Status};
use super::settings::SolveSettings;
use super::stored::Bellman;
use crate::model::{Model, Property};
use crate::policy::{Entry, Policy};
use crate::space::Label;
use crate::support::{Extent, Monitor, NONE, Result};

/// From `steps_left` steps upward, `state` takes `pair`, until its next change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub state: u32,
    pub steps_left: u32,
    pub pair: u32,
}

#[derive(Clone, Debug)]
pub(super) enum Behaviour {
    Best { pairs: Vec<u32>, changes: Vec<Change> },
    Given(Policy),
}

/// What [`solve`](crate::solve()) or [`evaluate`](crate::evaluate()) found. Values are costs in a model of costs.
#[derive(Clone, Debug)]
pub struct Solution {
    pub(super) model: Model,
    pub(super) settings: SolveSettings,
    pub(super) criterion: Criterion,
    /// Like the two below, it has a last 0 for the ending.
    pub(super) values: Vec<f64>,
    pub(super) gains: Option<Vec<f64>>,
    pub(super) later_values: Option<Vec<f64>>,
    pub(super) behaviour: Behaviour,
    pub(super) error_bound: f64,
    /// A closer bound for each state, where one was needed.
    pub(super) state_bounds: Option<Vec<f64>>,
    pub(super) tolerance: f64,
    pub(super) status: Status,
    pub(super) iterations: u64,
    pub(super) trace: Vec<Iteration>,
}

impl Solution {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The same solution, of the model [with its transitions stored](Model::listed). Whatever goes by pairs needs that.
    pub fn listed(&self, monitor: &mut Monitor) -> Result<Cow<'_, Self>> {
        if self.model.is_listed() {
            return Ok(Cow::Borrowed(self));
        }
        let mut listed = Self { model: self.model.listed(monitor)?, ..self.clone() };
        let pair = |state: usize, action: u32| listed.model.pair_of(state, action).map_or(NONE, |pair| pair as u32);
        if let Behaviour::Best { pairs, changes } = &mut listed.behaviour {
            pairs.iter_mut().enumerate().for_each(|(state, own)| *own = pair(state, *own));
            changes.iter_mut().for_each(|change| change.pair = pair(change.state as usize, change.pair));
        }
        Ok(Cow::Owned(listed))
    }

    /// The settings that were given.
    pub fn settings(&self) -> &SolveSettings {
        &self.settings
    }

    /// What the values mean.
    pub fn criterion(&self) -> Criterion {
        self.criterion
    }

    /// The model's property, unless the settings asked for another criterion than its own.
    pub fn property(&self) -> Option<&Property> {
        let is_own = |property: &&Property| match property.horizon {
            Some(steps) => self.criterion == Criterion::Horizon { steps, discount: 1.0 },
            None => self.criterion == Criterion::Total,
        };
        self.model.property().filter(is_own)
    }

    /// Whether these are the values of a given policy, not of the best one.
    pub fn is_evaluation(&self) -> bool {
        matches!(self.behaviour, Behaviour::Given(_))
    }

    /// U(s) for each state: of the first step with a horizon, and the bias under the average criterion.
    pub fn values(&self) -> &[f64] {
        &self.values[..self.model.states().len()]
    }

    /// The value of the state with this label.
    pub fn value_of(&self, state: impl Into<Label>) -> Option<f64> {
        Some(self.values[self.model.states().find(&state.into())?])
    }

    /// Q(s,a) by label, if the state allows the action and the model is [listed](Self::listed).
    pub fn q_of(&self, state: impl Into<Label>, action: impl Into<Label>) -> Option<f64> {
        let (state, action) = (self.model.states().find(&state.into())?, self.model.actions().find(&action.into())?);
        Some(self.pair_value()((state, self.model.pair_of(state, action as u32)?)))
    }

    /// The mean of the values over [`Model::start`].
    pub fn start_value(&self) -> f64 {
        self.model.at_start(&self.values)
    }

    /// Under the average criterion, the gain of each state.
    pub fn gains(&self) -> Option<&[f64]> {
        self.gains.as_deref().map(|gains| &gains[..self.model.states().len()])
    }

    /// Under the average criterion, the gain from the start.
    pub fn gain(&self) -> Option<f64> {
        self.gains().map(|gains| match Extent::of(gains) {
            same if same.span() == 0.0 => same.low,
            _ => self.model.at_start(gains),
        })
    }

    /// Bounds both the largest error of the values and what the policy loses against the optimum. Under the average
    /// criterion it bounds the same for the gain.
    pub fn error_bound(&self) -> f64 {
        self.error_bound
    }

    /// As [`error_bound`](Self::error_bound), for the state with this index alone.
    pub fn error_bound_at(&self, state: usize) -> f64 {
        self.state_bounds.as_ref().map_or(self.error_bound, |bounds| bounds[state])
    }

    /// As [`error_bound`](Self::error_bound), for [`start_value`](Self::start_value) or [`gain`](Self::gain) alone. It
    /// is far smaller where other states have far larger values.
    pub fn start_error_bound(&self) -> f64 {
        let (start, values) = (self.model.start(), self.gains.as_ref().unwrap_or(&self.values));
        // A mean over several states is rounded too.
        let rounding = if start.len() > 1 { 2.0 * f64::EPSILON } else { 0.0 };
        let bound = |&(state, chance): &(u32, f64)| {
            let size = Some(values[state as usize].abs()).filter(|size| size.is_finite()).unwrap_or(0.0);
            chance * ((1.0 + start.len() as f64 * rounding) * self.error_bound_at(state as usize) + rounding * size)
        };
        start.iter().map(bound).sum()
    }

    /// The tolerance that applied.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// Why the solver stopped.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the bound is within the tolerance.
    pub fn converged(&self) -> bool {
        self.status == Status::Converged
    }

    /// How many times every state was backed up and checked.
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The first 10,000 iterations, every thousandth after those, and the last.
    pub fn trace(&self) -> &[Iteration] {
        &self.trace
    }

    /// Q(s,a) for each of [`Model::pairs`]. Under the average criterion it is R - gain + the expected next bias.
    pub fn pair_values(&self) -> Vec<f64> {
        self.model.dynamics().all_pairs().map(self.pair_value()).collect()
    }

    fn pair_value(&self) -> impl Fn((usize, usize)) -> f64 {
        let bellman = Bellman::new(self.model.dynamics(), self.criterion.discount());
        let later = self.later_values.as_ref().unwrap_or(&self.values);
        move |(state, pair)| {
            let gain = self.gains.as_ref().map_or(0.0, |gains| gains[state]);
            self.model.signed(bellman.reward[pair]) - gain + bellman.discount * bellman.expect(pair, later)
        }
    }

    /// Q as a row-major table of states by actions. An action that a state does not allow is infinitely bad, and a
    /// terminal state has its value throughout.
    pub fn q(&self) -> Result<Vec<f64>> {
        let listed = self.listed(&mut Monitor::default())?;
        listed.model.spread(&listed.pair_values(), self.model.signed(f64::NEG_INFINITY), |state| self.values[state])
    }

    /// Whether each of [`Model::pairs`] ties for best in its state, as far as the bound can tell.
    pub fn ties(&self) -> Vec<bool> {
        let (dynamics, q) = (self.model.dynamics(), self.pair_values());
        let bellman = Bellman::new(dynamics, 1.0);
        let mut ties = vec![true; q.len()];
        let mut keep_best = |score: &dyn Fn(usize) -> f64| {
            for state in 0..dynamics.states() {
                let score = |pair: usize| self.model.signed(score(pair));
                let best =
                    dynamics.pairs(state).filter(|&pair| ties[pair]).map(score).fold(f64::NEG_INFINITY, f64::max);
                for pair in dynamics.pairs(state) {
                    let later =
                        self.state_bounds.as_ref().map_or(self.error_bound, |bounds| bellman.expect(pair, bounds));
                    let rounding = bellman.row_error() * best.abs() + bellman.error_of_reward(pair);
                    ties[pair] &=
                        score(pair) == best || score(pair) >= best - (self.error_bound_at(state) + later + rounding);
                }
            }
        };
        if let Some(gains) = &self.gains {
            keep_best(&|pair| bellman.expect(pair, gains));
        }
        keep_best(&|pair| q[pair]);
        ties
    }

    /// The policy, with the values.
    pub fn policy(&self) -> Policy {
        let entry = |state: u32, pair: u32, steps_left: u32| {
            let action = self.model.action_of(Some(pair).filter(|&pair| pair != Model::END)? as usize)?;
            Some((state as usize, Entry { steps_left, ..Entry::sure(action) }))
        };
        let (states, actions) = (self.model.states().clone(), self.model.actions().clone());
        let policy = match (&self.behaviour, self.criterion.horizon()) {
            (Behaviour::Given(policy), _) => return policy.valued_on(&states, self.values()),
            (Behaviour::Best { pairs, .. }, None) => Policy::assemble(
                states,
                actions,
                pairs.iter().zip(0..).filter_map(|(&pair, state)| entry(state, pair, 1)),
            ),
            (Behaviour::Best { changes, .. }, Some(horizon)) => {
                let entries = changes.iter().filter_map(|change| entry(change.state, change.pair, change.steps_left));
                Policy::assemble(states, actions, entries).with_horizon(horizon)
            }
        };
        policy.with_values(self.values().to_vec()).of_model(&self.model)
    }
}
