//! The Bellman backup, (TU)(s) = max_a [R(s,a) + γ Σ P(s'|s,a) U(s')], and how much rounding can move it.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::action_elimination::ActionElimination;
use super::duplicate_rows::DuplicateRows;
use crate::model::{Dynamics, RewardError};
use crate::support::{Extent, NONE, PARALLEL_TRANSITIONS, threads};

/// A model's transitions with a set of rewards and a discount.
#[derive(Clone, Copy)]
pub(crate) struct Bellman<'a> {
    pub dynamics: &'a Dynamics,
    pub reward: &'a [f64],
    /// Whether the rewards are the model's, and so have the errors that it records.
    pub has_own_rewards: bool,
    pub discount: f64,
}

/// Where an iteration stands.
pub(crate) struct Iterate {
    /// U, with a last entry of 0 for the ending.
    pub values: Vec<f64>,
    /// TU, after a sweep.
    pub backed_up: Vec<f64>,
    /// A pair for each state, or `NONE` where it is terminal.
    pub policy: Vec<u32>,
    shortcut: Shortcut,
}

/// How a sweep avoids computing every row.
enum Shortcut {
    None,
    DuplicateRows(DuplicateRows),
    ActionElimination(ActionElimination),
}

/// Shorter rows cost less to compute than to avoid.
const LONG_ROWS: usize = 6;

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

impl Iterate {
    /// U = 0, and the policy that is greedy for it.
    pub fn new(bellman: &Bellman) -> Self {
        let dynamics = bellman.dynamics;
        let zeros = || vec![0.0; dynamics.states() + 1];
        let richer = |best: usize, pair: usize| if bellman.reward[pair] > bellman.reward[best] { pair } else { best };
        let richest = |state| dynamics.pairs(state).reduce(richer).map_or(NONE, |pair| pair as u32);
        let shortcut = match dynamics.row_length() >= LONG_ROWS && dynamics.reward.len() > dynamics.states() {
            true => DuplicateRows::find(dynamics)
                .map_or_else(|| Shortcut::ActionElimination(ActionElimination::new(bellman)), Shortcut::DuplicateRows),
            false => Shortcut::None,
        };
        Self { values: zeros(), backed_up: zeros(), policy: (0..dynamics.states()).map(richest).collect(), shortcut }
    }

    /// U ← TU.
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.values, &mut self.backed_up);
    }
}

/// One thread's share of a sweep.
pub(crate) struct Share<'a> {
    pub states: Range<usize>,
    pub backed_up: &'a mut [f64],
    pub policy: &'a mut [u32],
    /// Empty without a screen.
    pub ceiling: &'a mut [f64],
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

    /// The largest error of any reward.
    pub fn reward_error(&self) -> RewardError {
        if self.has_own_rewards { self.dynamics.reward_error } else { RewardError::default() }
    }

    /// The most by which rounding has moved the reward of `pair`, or moves it when it is added to something.
    #[inline]
    pub fn error_of_reward(&self, pair: usize) -> f64 {
        let error = if self.has_own_rewards { self.dynamics.reward_error_of(pair) } else { RewardError::default() };
        error.absolute + (error.relative + 2.0 * f64::EPSILON) * self.reward[pair].abs()
    }

    /// The most by which rounding moves a winning Q, when neither U nor TU exceeds `size`. A losing Q may be larger,
    /// but its error is then too small a part of it to make it win.
    pub fn rounding(&self, size: f64) -> f64 {
        let RewardError { absolute, relative } = self.reward_error();
        (self.row_error() + 2.0 * relative) * size + absolute
    }

    /// Computes TU and the greedy policy. A state keeps its action unless another is better by more than rounding, so
    /// ties never cycle.
    pub fn sweep(&self, iterate: &mut Iterate) -> Sweep {
        let size = Extent::of(&iterate.values).size();
        let slack = 0.5 * self.rounding(size);
        let Iterate { values, backed_up, policy, shortcut } = iterate;
        let states = self.dynamics.states();
        let counted = states + usize::from(self.dynamics.shape.has_endings);
        let share = Share { states: 0..states, backed_up: &mut backed_up[..states], policy, ceiling: &mut [] };
        let changed = match shortcut {
            Shortcut::None => self.in_shares(share, &|share| {
                self.back_up(share, slack, |pairs| {
                    pairs.map(
                        #[inline(always)]
                        |pair| self.q(pair, values),
                    )
                })
            }),
            Shortcut::DuplicateRows(twins) => {
                twins.move_to(self, values);
                let q =
                    |pairs: Range<usize>| twins.expected(pairs.clone()).zip(&self.reward[pairs]).map(|(e, r)| r + e);
                self.in_shares(share, &|share| self.back_up(share, slack, q))
            }
            Shortcut::ActionElimination(screen) => {
                screen.move_to(self, values, size);
                self.in_shares(Share { ceiling: &mut screen.ceiling, ..share }, &|share| {
                    self.back_up_screened(share, slack, values, screen.drift)
                })
            }
        };
        let residual = Extent::of_differences(&backed_up[..counted], &values[..counted], 1.0);
        Sweep { residual, changed, rounding: self.rounding(size + residual.size()) + slack }
    }

    fn transitions(&self, states: &Range<usize>) -> usize {
        let first = |state: usize| self.dynamics.first_outcome[self.dynamics.first_pair[state] as usize] as usize;
        first(states.end) - first(states.start)
    }

    /// Sums `work` over shares of the states, on several threads if that pays.
    fn in_shares(&self, share: Share, work: &(dyn Fn(Share) -> usize + Sync)) -> usize {
        match self.transitions(&share.states) < PARALLEL_TRANSITIONS {
            true => work(share),
            false => threads::parallel(|| self.divide(share, work)),
        }
    }

    fn divide(&self, share: Share, work: &(dyn Fn(Share) -> usize + Sync)) -> usize {
        if share.states.len() < 2 || self.transitions(&share.states) < PARALLEL_TRANSITIONS / 4 {
            return work(share);
        }
        let Share { states, backed_up, policy, ceiling } = share;
        let middle = states.start + states.len() / 2;
        let pairs = (self.dynamics.first_pair[middle] - self.dynamics.first_pair[states.start]) as usize;
        let (backed_up, policy) = (backed_up.split_at_mut(states.len() / 2), policy.split_at_mut(states.len() / 2));
        let ceiling = ceiling.split_at_mut(pairs.min(ceiling.len()));
        let first =
            Share { states: states.start..middle, backed_up: backed_up.0, policy: policy.0, ceiling: ceiling.0 };
        let second = Share { states: middle..states.end, backed_up: backed_up.1, policy: policy.1, ceiling: ceiling.1 };
        let changed = rayon::join(|| self.divide(first, work), || self.divide(second, work));
        changed.0 + changed.1
    }

    /// Backs up a share of the states, given the Q of any range of pairs, and returns how many changed action.
    #[inline(always)]
    fn back_up<Q: Iterator<Item = f64>>(&self, share: Share, slack: f64, q_of: impl Fn(Range<usize>) -> Q) -> usize {
        let mut changed = 0;
        for ((state, backed_up), chosen) in share.states.zip(share.backed_up).zip(share.policy) {
            if *chosen == NONE {
                continue;
            }
            let (held, pairs) = (*chosen as usize, self.dynamics.pairs(state));
            let (mut held_q, mut best) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
            for (q, pair) in q_of(pairs.clone()).zip(pairs.start..) {
                held_q = f64::from_bits(select_unpredictable(pair == held, q.to_bits(), held_q.to_bits()));
                best = if q > best { q } else { best };
            }
            // Few states change, so the loop above only tracks the maximum, and its owner is found here.
            if best > held_q + slack {
                *chosen = q_of(pairs.clone()).position(|q| q == best).map_or(held, |at| pairs.start + at) as u32;
                changed += 1;
            }
            *backed_up = best;
        }
        changed
    }
}
