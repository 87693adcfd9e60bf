//! The kernels that back up many states.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::bellman::Bellman;
use crate::solve::operator::Iterate;
use crate::support::{NONE, PARALLEL_TRANSITIONS, threads};

/// One thread's share of a sweep.
pub(crate) struct Share<'a> {
    pub states: Range<usize>,
    pub backed_up: &'a mut [f64],
    pub policy: &'a mut [u32],
    /// Empty without action elimination.
    pub ceiling: &'a mut [f64],
}

impl Bellman<'_> {
    fn transitions(&self, states: &Range<usize>) -> usize {
        let first = |state: usize| self.dynamics.first_outcome[self.dynamics.first_pair[state] as usize] as usize;
        first(states.end) - first(states.start)
    }

    /// Sums `work` over shares of the states, on several threads if that pays.
    pub(super) fn in_shares(&self, share: Share, work: &(dyn Fn(Share) -> usize + Sync)) -> usize {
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
    pub(super) fn back_up<Q: Iterator<Item = f64>>(
        &self,
        share: Share,
        slack: f64,
        q_of: impl Fn(Range<usize>) -> Q,
    ) -> usize {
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

    /// Backs up the states in `order`, with each pair's self-loop solved exactly.
    pub(crate) fn sweep_in_place(&self, order: impl Iterator<Item = usize>, iterate: &mut Iterate) {
        for state in order.filter(|&state| !self.dynamics.is_over(state)) {
            let pairs = self.dynamics.pairs(state);
            let has_loop = self.dynamics.successors(state).contains(&(state as u32));
            let (mut best, mut best_pair) = (f64::NEG_INFINITY, pairs.start);
            iterate.values[state] = 0.0;
            for pair in pairs {
                let scale = if has_loop { self.dynamics.row(pair).self_loop_scale(state, self.discount) } else { 1.0 };
                let q = self.q(pair, &iterate.values) * scale;
                best_pair = select_unpredictable(q > best, pair, best_pair);
                best = if q > best { q } else { best };
            }
            (iterate.values[state], iterate.policy[state]) = (best, best_pair as u32);
        }
    }
}
