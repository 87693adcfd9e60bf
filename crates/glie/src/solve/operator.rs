//! The Bellman operator, (TU)(s) = max_a [R(s,a) + γ Σ P(s'|s,a) U(s')], and its relatives.
//!
//! The methods and the certificates see a model only through [`Operator`], so its rows need not be stored.

use crate::support::{Extent, Monitor};

/// Where an iteration stands.
pub(crate) struct Iterate {
    /// U, with a last entry of 0 for the end of an episode.
    pub values: Vec<f64>,
    /// TU, after a backup.
    pub backed_up: Vec<f64>,
    /// A choice for each state, numbered as the operator likes, or `NONE` where it is terminal.
    pub policy: Vec<u32>,
}

impl Iterate {
    /// U = 0.
    pub fn new(policy: Vec<u32>) -> Self {
        Self { values: vec![0.0; policy.len() + 1], backed_up: vec![0.0; policy.len() + 1], policy }
    }

    /// U ← TU.
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.values, &mut self.backed_up);
    }
}

/// What one sweep found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sweep {
    /// The extent of TU - U, which includes the ending's 0 if episodes can end.
    pub residual: Extent,
    /// How many states changed action.
    pub changed: usize,
    /// The most by which rounding has moved a backup, and by which the policy's backup falls short of the best.
    pub rounding: f64,
}

/// How far floating point can move the parts of a backup.
#[derive(Clone, Copy)]
pub(crate) struct Rounding {
    /// The relative error of an expectation.
    pub row: f64,
    pub reward_relative: f64,
    pub reward_absolute: f64,
}

impl Rounding {
    /// The most by which a winning Q moves, when neither U nor TU exceeds `size`. A losing Q may be larger, but its
    /// error is then too small a part of it to make it win.
    pub fn of_backup(self, size: f64) -> f64 {
        (self.row + 2.0 * self.reward_relative) * size + self.reward_absolute
    }
}

/// One action of a state, as a certificate sees it.
pub(crate) struct Choice {
    pub number: u32,
    pub q: f64,
    /// The expectation of a second vector over the next state.
    pub expected: f64,
    /// The most by which rounding moves its reward.
    pub reward_error: f64,
}

/// How well a solution has to satisfy its equations.
#[derive(Clone, Copy)]
pub(crate) enum Accuracy {
    /// No residual is larger than this.
    Absolute(f64),
    /// No two residuals differ by more than this, so the solution may be off by a constant.
    Span(f64),
}

pub(crate) trait Operator {
    fn discount(&self) -> f64;

    /// Whether an episode can end.
    fn has_endings(&self) -> bool;

    fn rounding(&self) -> Rounding;

    /// The policy that is greedy for U = 0.
    fn myopic_policy(&self) -> Vec<u32>;

    /// The reward of each state's choice, or 0 where it is terminal.
    fn paid(&self, policy: &[u32]) -> impl Iterator<Item = f64>;

    /// Computes TU and the greedy policy. A state keeps its action unless another is better by more than rounding, so
    /// ties never cycle.
    fn back_up(&mut self, iterate: &mut Iterate) -> Sweep;

    /// Sets the policy π of the next two operators.
    fn follow(&mut self, policy: &[u32]);

    /// Computes T_π U.
    fn back_up_policy(&mut self, iterate: &mut Iterate);

    /// Moves `values` to the solution of U = T_π U.
    fn evaluate(&mut self, values: &mut Vec<f64>, accuracy: Accuracy, monitor: &mut Monitor);
}

/// An operator that can look at one state at a time, and at the graph of a policy.
pub(crate) trait RowOperator: Operator {
    /// Each action of `state`, with its Q under `values` and its expectation of `other`.
    fn choices(&self, state: usize, values: &[f64], other: &[f64]) -> impl Iterator<Item = Choice>;

    /// U(s) ← (TU)(s) for each state in turn, so that each sees the new values of those before it.
    fn back_up_in_place(&self, order: impl Iterator<Item = usize>, iterate: &mut Iterate);

    /// Changes `policy` so that it ends the episode from every state.
    fn make_proper(&self, policy: &mut [u32]);

    /// Moves `steps` to about the expected steps to the end under `policy`. Returns false if it may never end.
    fn count_steps(&mut self, policy: &[u32], steps: &mut Vec<f64>, monitor: &mut Monitor) -> bool;
}
