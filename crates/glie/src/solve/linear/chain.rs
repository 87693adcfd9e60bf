//! The Markov chain that a policy makes of a model.

use rayon::prelude::*;

use crate::jagged::{Jagged, NONE};
use crate::model::dynamics::{Dynamics, PARALLEL_TRANSITIONS, Row};
use crate::threads;

/// Shorter rows are copied together, so that sweeps read memory in order. Longer ones are read where they lie.
const COPIED_ROW_LENGTH: usize = 32;

/// One row for each state. A state whose row is empty ends the episode.
pub(crate) struct Chain<'a> {
    source: &'a Dynamics,
    pub discount: f64,
    policy: Vec<u32>,
    spans: Vec<[u32; 2]>,
    copy: Option<(Vec<u32>, Vec<f64>)>,
    ordered: bool,
    /// How many outcomes the rows have between them.
    pub size: usize,
}

impl<'a> Chain<'a> {
    pub fn new(source: &'a Dynamics, discount: f64) -> Self {
        let copy = (source.row_length() < COPIED_ROW_LENGTH).then(Default::default);
        let (policy, spans) = (vec![NONE; source.states()], vec![[0, 0]; source.states()]);
        Self { source, discount, policy, spans, copy, ordered: !source.shape.unordered, size: 0 }
    }

    /// Takes the rows of `policy`, touching only those that changed, and says whether any did.
    pub fn follow(&mut self, policy: &[u32]) -> bool {
        if self.policy == policy {
            return false;
        }
        if let Some((next, probability)) = &mut self.copy {
            if next.len() > 2 * self.size {
                next.clear();
                probability.clear();
                self.policy.fill(NONE);
                self.spans.fill([0, 0]);
                self.size = 0;
            }
            let expected = (policy.len() * (self.source.row_length() + 1) * 5 / 4).saturating_sub(next.len());
            next.reserve(expected);
            probability.reserve(expected);
        }
        for ((held, span), &pair) in self.policy.iter_mut().zip(&mut self.spans).zip(policy) {
            if std::mem::replace(held, pair) == pair {
                continue;
            }
            let outcomes = if pair == NONE { 0..0 } else { self.source.outcomes(pair as usize) };
            let room = (span[1] - span[0]) as usize;
            self.size = self.size - room + outcomes.len();
            let mut first = outcomes.start;
            if let Some((next, probability)) = &mut self.copy {
                let from = self.source.next[outcomes.clone()].iter().zip(&self.source.probability[outcomes.clone()]);
                first = if outcomes.len() <= room { span[0] as usize } else { next.len() };
                if first == next.len() {
                    next.extend(from.clone().map(|outcome| outcome.0));
                    probability.extend(from.map(|outcome| outcome.1));
                } else {
                    from.zip(first..).for_each(|((&to, &chance), at)| (next[at], probability[at]) = (to, chance));
                }
            }
            *span = [first as u32, (first + outcomes.len()) as u32];
        }
        true
    }

    /// The chain with its arrows reversed, whose solutions count visits. An entry for the ending makes each row sum to
    /// 1 again; it may be negative.
    pub fn transposed(&self) -> Chain<'a> {
        let end = self.states();
        let entries = (0..end).flat_map(|state| self.row(state).iter().map(move |(next, p)| (next, (state as u32, p))));
        let into = Jagged::group(end + 1, entries);
        let (mut next, mut probability, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for row in into.rows().take(end) {
            let first = next.len() as u32;
            let rest = 1.0 - row.iter().map(|entry| entry.1).sum::<f64>();
            for &(state, chance) in row.iter().chain(&[(end as u32, rest)]) {
                next.push(state);
                probability.push(chance);
            }
            spans.push([first, next.len() as u32]);
        }
        Chain { size: next.len(), policy: Vec::new(), spans, copy: Some((next, probability)), ordered: false, ..*self }
    }

    #[inline(always)]
    pub fn states(&self) -> usize {
        self.spans.len()
    }

    pub fn longest_row(&self) -> usize {
        self.source.shape.longest_row
    }

    /// Looks rows up, with the choice of where they lie made once.
    #[inline(always)]
    pub fn rows<'s>(&'s self) -> impl Fn(usize) -> Row<'s> + Copy + Sync {
        let (next, probability) = match &self.copy {
            Some((next, probability)) => (&next[..], &probability[..]),
            None => (&self.source.next[..], &self.source.probability[..]),
        };
        let spans = &self.spans[..];
        #[inline(always)]
        move |state| {
            let outcomes = spans[state][0] as usize..spans[state][1] as usize;
            Row { next: &next[outcomes.clone()], probability: &probability[outcomes] }
        }
    }

    pub fn row(&self, state: usize) -> Row<'_> {
        self.rows()(state)
    }

    /// γ Σ P(s'|s) x(s').
    #[inline(always)]
    pub fn expect(&self, row: Row, x: &[f64]) -> f64 {
        self.discount * row.expect(x, self.ordered)
    }

    /// Sets `out` to `base + sign * γ P x`.
    pub fn apply(&self, base: &[f64], sign: f64, x: &[f64], out: &mut [f64]) {
        let row = self.rows();
        let fill = |first: usize, out: &mut [f64]| {
            for (state, out) in (first..).zip(out) {
                *out = base[state] + sign * self.expect(row(state), x);
            }
        };
        let out = &mut out[..self.states()];
        if self.size < PARALLEL_TRANSITIONS {
            return fill(0, out);
        }
        let share = (self.states() * (PARALLEL_TRANSITIONS / 8)).div_ceil(self.size);
        threads::parallel(|| out.par_chunks_mut(share).enumerate().for_each(|(part, out)| fill(part * share, out)));
    }
}
