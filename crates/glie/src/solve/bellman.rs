//! The Bellman backup, (TU)(s) = max_a [R(s,a) + γ Σ P(s'|s,a) U(s')], and how much rounding can move it.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::jagged::NONE;
use crate::model::dynamics::{Dynamics, PARALLEL_TRANSITIONS, RewardError};
use crate::threads;

/// A model's transitions with a set of rewards and a discount.
#[derive(Clone, Copy)]
pub(crate) struct Bellman<'a> {
    pub dynamics: &'a Dynamics,
    pub reward: &'a [f64],
    pub reward_error: RewardError,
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
    screen: Option<Screen>,
}

/// Upper bounds on Q, which let a sweep skip the rows that cannot win. No Q has risen by more than γ times the largest
/// rise in U, so Q ≤ `ceiling + drift`.
struct Screen {
    ceiling: Vec<f64>,
    drift: f64,
    seen: Vec<f64>,
    seen_size: f64,
}

/// Shorter rows cost less to compute than the mispredicted branch that skips them.
const SCREENED_ROW_LENGTH: usize = 6;

/// The lowest and highest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
    pub const ZERO: Self = Self { low: 0.0, high: 0.0 };

    pub fn of(numbers: &[f64]) -> Self {
        Self::of_differences(numbers, numbers, 0.0)
    }

    /// The extent of `left - weight * right`, in lanes that vectorise.
    pub fn of_differences(left: &[f64], right: &[f64], weight: f64) -> Self {
        let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
        let (mut lows, mut highs) = ([Self::EMPTY.low; 4], [Self::EMPTY.high; 4]);
        for (left, right) in left.iter().zip(right) {
            for lane in 0..4 {
                let Self { low, high } =
                    Self { low: lows[lane], high: highs[lane] }.with(left[lane] - weight * right[lane]);
                (lows[lane], highs[lane]) = (low, high);
            }
        }
        let rest = left_rest.iter().zip(right_rest).fold(Self::EMPTY, |extent, (l, r)| extent.with(l - weight * r));
        (0..4).fold(rest, |extent, lane| extent.merge(Self { low: lows[lane], high: highs[lane] }))
    }

    #[inline(always)]
    pub fn with(self, number: f64) -> Self {
        self.merge(Self { low: number, high: number })
    }

    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        let low = if other.low < self.low { other.low } else { self.low };
        Self { low, high: if other.high > self.high { other.high } else { self.high } }
    }

    pub fn span(self) -> f64 {
        self.high - self.low
    }

    /// The largest absolute value.
    pub fn size(self) -> f64 {
        self.high.max(-self.low).max(0.0)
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

impl Iterate {
    /// U = 0, and the policy that is greedy for it.
    pub fn new(bellman: &Bellman) -> Self {
        let dynamics = bellman.dynamics;
        let zeros = || vec![0.0; dynamics.states() + 1];
        let richer = |best: usize, pair: usize| if bellman.reward[pair] > bellman.reward[best] { pair } else { best };
        let richest = |state| dynamics.pairs(state).reduce(richer).map_or(NONE, |pair| pair as u32);
        let screened = dynamics.row_length() >= SCREENED_ROW_LENGTH && dynamics.reward.len() > dynamics.states();
        let screen =
            screened.then(|| Screen { ceiling: bellman.reward.to_vec(), drift: 0.0, seen: zeros(), seen_size: 0.0 });
        Self { values: zeros(), backed_up: zeros(), policy: (0..dynamics.states()).map(richest).collect(), screen }
    }

    /// U ← TU.
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.values, &mut self.backed_up);
    }
}

/// One thread's share of a sweep.
struct Share<'a> {
    states: Range<usize>,
    backed_up: &'a mut [f64],
    policy: &'a mut [u32],
    /// Empty without a screen.
    ceiling: &'a mut [f64],
    drift: f64,
    slack: f64,
}

impl<'a> Bellman<'a> {
    pub fn new(dynamics: &'a Dynamics, discount: f64) -> Self {
        Self { dynamics, reward: &dynamics.reward, reward_error: dynamics.reward_error, discount }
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
        (self.dynamics.shape.longest_row + 6) as f64 * f64::EPSILON + self.dynamics.shape.sum_error
    }

    /// The most by which rounding moves a winning Q, when neither U nor TU exceeds `size`. A losing Q may be larger,
    /// but its error is then too small a part of it to make it win.
    pub fn rounding(&self, size: f64) -> f64 {
        (self.row_error() + 2.0 * self.reward_error.relative) * size + self.reward_error.absolute
    }

    /// Computes TU and the greedy policy. A state keeps its action unless another is better by more than rounding, so
    /// ties never cycle.
    pub fn sweep(&self, iterate: &mut Iterate) -> Sweep {
        let size = Extent::of(&iterate.values).size();
        self.sweep_with_slack(iterate, size, 0.5 * self.rounding(size))
    }

    /// As [`sweep`](Self::sweep), for values no larger than `size` that are only known to within `slack`.
    pub fn sweep_with_slack(&self, iterate: &mut Iterate, size: f64, slack: f64) -> Sweep {
        let Iterate { values, backed_up, policy, screen } = iterate;
        let states = self.dynamics.states();
        let counted = states + usize::from(self.dynamics.shape.has_endings);
        let (ceiling, drift) = screen.as_mut().map_or((&mut [][..], 0.0), |screen| {
            let rise = Extent::of_differences(&values[..counted], &screen.seen[..counted], 1.0).high;
            let margin = 2.0 * self.row_error() * (size + screen.seen_size + screen.drift.abs());
            screen.drift += self.discount * rise + margin;
            screen.seen.copy_from_slice(values);
            screen.seen_size = size;
            (&mut screen.ceiling[..], screen.drift)
        });

        let share = Share { states: 0..states, backed_up: &mut backed_up[..states], policy, ceiling, drift, slack };
        let changed = match self.transitions(&share.states) < PARALLEL_TRANSITIONS {
            true => self.sweep_share(values, share),
            false => threads::parallel(|| self.divide(values, share)),
        };
        let residual = Extent::of_differences(&backed_up[..counted], &values[..counted], 1.0);
        Sweep { residual, changed, rounding: self.rounding(size + residual.size()) + slack }
    }

    fn transitions(&self, states: &Range<usize>) -> usize {
        let first = |state: usize| self.dynamics.first_outcome[self.dynamics.first_pair[state] as usize] as usize;
        first(states.end) - first(states.start)
    }

    fn divide(&self, values: &[f64], share: Share) -> usize {
        let Share { states, backed_up, policy, ceiling, drift, slack } = share;
        if states.len() < 2 || self.transitions(&states) < PARALLEL_TRANSITIONS / 4 {
            return self.sweep_share(values, Share { states, backed_up, policy, ceiling, drift, slack });
        }
        let middle = states.start + states.len() / 2;
        let pairs = (self.dynamics.first_pair[middle] - self.dynamics.first_pair[states.start]) as usize;
        let (backed_up, policy) = (backed_up.split_at_mut(states.len() / 2), policy.split_at_mut(states.len() / 2));
        let ceiling = ceiling.split_at_mut(pairs.min(ceiling.len()));
        let part = |states, backed_up, policy, ceiling| Share { states, backed_up, policy, ceiling, drift, slack };
        let first = part(states.start..middle, backed_up.0, policy.0, ceiling.0);
        let second = part(middle..states.end, backed_up.1, policy.1, ceiling.1);
        let changed = rayon::join(|| self.divide(values, first), || self.divide(values, second));
        changed.0 + changed.1
    }

    fn sweep_share(&self, values: &[f64], share: Share) -> usize {
        if share.ceiling.is_empty() {
            self.back_up::<false>(values, share)
        } else {
            self.back_up::<true>(values, share)
        }
    }

    fn back_up<const SCREENED: bool>(&self, values: &[f64], share: Share) -> usize {
        let Share { states, backed_up, policy, ceiling, drift, slack } = share;
        let first_pair = self.dynamics.first_pair[states.start] as usize;
        let mut changed = 0;
        for ((state, backed_up), chosen) in states.zip(backed_up).zip(policy) {
            if *chosen == NONE {
                continue;
            }
            let held = *chosen as usize;
            let mut held_q = if SCREENED { self.q(held, values) } else { f64::NEG_INFINITY };
            let mut best = held_q;
            for pair in self.dynamics.pairs(state) {
                if SCREENED && (pair == held || ceiling[pair - first_pair] + drift <= best) {
                    continue;
                }
                let q = self.q(pair, values);
                if SCREENED {
                    ceiling[pair - first_pair] = q - drift;
                } else {
                    held_q = f64::from_bits(select_unpredictable(pair == held, q.to_bits(), held_q.to_bits()));
                }
                best = if q > best { q } else { best };
            }
            if SCREENED {
                ceiling[held - first_pair] = held_q - drift;
            }
            // Few states change, so the loop above only tracks the maximum, and its owner is found here.
            if best > held_q + slack {
                let wins = |&pair: &usize| match SCREENED {
                    true => ceiling[pair - first_pair] >= best - drift && self.q(pair, values) == best,
                    false => self.q(pair, values) == best,
                };
                *chosen = self.dynamics.pairs(state).find(wins).unwrap_or(held) as u32;
                changed += 1;
            }
            *backed_up = best;
        }
        changed
    }

    /// The rewards R(s,a) + γ Σ P(s'|s,a) U(s') - U(s), whose optimal values are U* - U. They are computed from
    /// differences between values, so solving for them escapes the rounding that comes with a large U.
    pub fn advantages(&self, values: &[f64]) -> (Vec<f64>, RewardError) {
        let relative = self.reward_error.relative + 2.0 * f64::EPSILON;
        let mut largest_shift = 0.0f64;
        let advantage = |(state, pair): (usize, usize)| {
            let (rise, size) = self.dynamics.row(pair).iter().fold((0.0, 0.0), |(rise, size), (next, chance)| {
                let term: f64 = chance * (values[next] - values[state]);
                (rise + term, size + term.abs())
            });
            let decay = (1.0 - self.discount) * values[state];
            largest_shift = largest_shift.max(size + decay.abs());
            self.reward[pair] + (self.discount * rise - decay)
        };
        let advantages = self.dynamics.all_pairs().map(advantage).collect();
        // A discount typed as a decimal is itself rounded.
        let typed = if self.discount < 1.0 { f64::EPSILON * Extent::of(values).size() } else { 0.0 };
        let absolute = self.reward_error.absolute + (self.row_error() + relative) * largest_shift + typed;
        (advantages, RewardError { absolute, relative })
    }
}
