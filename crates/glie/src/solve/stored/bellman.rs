//! Q(s,a) on stored rows, and how much rounding can move it.

use crate::model::{Dynamics, RewardError};
use crate::solve::operator::Rounding;
use crate::support::NONE;

/// A model's transitions with a set of rewards and a discount.
#[derive(Clone, Copy)]
pub(crate) struct Bellman<'a> {
    pub dynamics: &'a Dynamics,
    pub reward: &'a [f64],
    /// Whether the rewards are the model's, and so have the errors that it records.
    pub has_own_rewards: bool,
    pub discount: f64,
}

impl<'a> Bellman<'a> {
    pub fn new(dynamics: &'a Dynamics, discount: f64) -> Self {
        Self { dynamics, reward: &dynamics.reward, has_own_rewards: true, discount }
    }

    /// The same transitions with other rewards, which are taken to be exact.
    pub fn with_rewards(self, reward: &'a [f64]) -> Self {
        Self { reward, has_own_rewards: false, ..self }
    }

    /// Σ P(s'|s,a) U(s').
    #[inline(always)]
    pub fn expect(&self, pair: usize, values: &[f64]) -> f64 {
        self.dynamics.row(pair).expect(values, !self.dynamics.shape.unordered)
    }

    /// Q(s,a) = R(s,a) + γ Σ P(s'|s,a) U(s').
    #[inline(always)]
    pub fn q(&self, pair: usize, values: &[f64]) -> f64 {
        self.reward[pair] + self.discount * self.expect(pair, values)
    }

    /// The relative error of an expectation, against the row that sums to exactly 1. A row of k outcomes loses k half
    /// epsilons in the dot product and as many in its sum; the rest covers the other operations of a backup, and inputs
    /// that were themselves rounded from decimals.
    pub fn row_error(&self) -> f64 {
        self.error_of_row(self.dynamics.shape.longest_row)
    }

    /// [`row_error`](Self::row_error), for a row of so many outcomes.
    #[inline]
    pub fn error_of_row(&self, outcomes: usize) -> f64 {
        (outcomes + 6) as f64 * f64::EPSILON + self.dynamics.shape.sum_error
    }

    /// The most by which rounding has moved the reward of `pair`, or moves it when it is added to something.
    #[inline]
    pub fn error_of_reward(&self, pair: usize) -> f64 {
        let error = if self.has_own_rewards { self.dynamics.reward_error_of(pair) } else { RewardError::default() };
        error.absolute + (error.relative + 2.0 * f64::EPSILON) * self.reward[pair].abs()
    }

    pub fn rounding(&self) -> Rounding {
        let error = if self.has_own_rewards { self.dynamics.reward_error } else { RewardError::default() };
        Rounding { row: self.row_error(), reward_relative: error.relative, reward_absolute: error.absolute }
    }

    /// The reward of each state's pair, or 0 where it is terminal.
    pub fn paid(&self, policy: &[u32]) -> impl Iterator<Item = f64> {
        policy.iter().map(|&pair| self.reward.get(pair as usize).copied().unwrap_or(0.0))
    }

    /// The policy that is greedy for U = 0.
    pub fn myopic_policy(&self) -> Vec<u32> {
        let richer = |best: usize, pair: usize| if self.reward[pair] > self.reward[best] { pair } else { best };
        let richest = |state| self.dynamics.pairs(state).reduce(richer).map_or(NONE, |pair| pair as u32);
        (0..self.dynamics.states()).map(richest).collect()
    }
}
