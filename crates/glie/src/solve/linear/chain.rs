//! The Markov chain that a policy makes of a model.

use crate::model::{Dynamics, Row};
use crate::solve::stored::reaches;
use crate::support::{Extent, Grouping, Jagged, NONE, threads};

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

    /// Takes the rows of `policy`, touching only those that changed, and says how many did.
    pub fn follow(&mut self, policy: &[u32]) -> usize {
        let changed = self.policy.iter().zip(policy).filter(|(old, new)| old != new).count();
        if changed == 0 {
            return 0;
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
        for (state, (span, &pair)) in self.spans.iter_mut().zip(policy).enumerate() {
            if std::mem::replace(&mut self.policy[state], pair) == pair {
                continue;
            }
            policy.get(state + 8).into_iter().for_each(|&later| self.source.prefetch_row(later));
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
        changed
    }

    /// The chain with its arrows reversed, whose solutions count visits. An entry for the ending makes each row sum to
    /// 1 again; it may be negative.
    pub fn transposed(&self) -> Chain<'a> {
        let end = self.states();
        let rows = (0..end).map(self.rows());
        let wanted = rows.clone().flat_map(|row| row.next).map(|&next| next as usize);
        let mut into = Grouping::new(end + 1, wanted.chain(0..end));
        let mut rest = vec![1.0; end + 1];
        for (row, state) in rows.zip(0..) {
            for (next, chance) in row.iter() {
                into.put(next, (state, chance));
                rest[next] -= chance;
            }
        }
        (0..end).for_each(|state| into.put(state, (end as u32, rest[state])));
        let Jagged { starts, items } = into.finish();
        let spans = starts[..=end].windows(2).map(|ends| [ends[0], ends[1]]).collect();
        let (next, probability): (Vec<_>, _) = items[..starts[end] as usize].iter().copied().unzip();
        Chain { size: next.len(), policy: Vec::new(), spans, copy: Some((next, probability)), ordered: false, ..*self }
    }

    #[inline(always)]
    pub fn states(&self) -> usize {
        self.spans.len()
    }

    /// The residual that rounding alone leaves in `x`.
    pub fn noise(&self, x: &[f64]) -> f64 {
        f64::EPSILON * (2.0 + (self.source.shape.longest_row as f64).sqrt()) * Extent::of(x).size()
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

    /// Sets `out` to `b + γ P x`.
    pub fn apply(&self, b: &[f64], x: &[f64], out: &mut [f64]) {
        self.combine(x, out, |state, later| b[state] + later);
    }

    /// Sets each of `out` to a function of its state, and of γ P x there.
    #[inline(always)]
    pub fn combine(&self, x: &[f64], out: &mut [f64], combine: impl Fn(usize, f64) -> f64 + Sync) {
        let row = self.rows();
        threads::fill(&mut out[..self.states()], self.size, |first, out| {
            for (state, out) in (first..).zip(out) {
                *out = combine(state, self.expect(row(state), x));
            }
        });
    }

    /// Whether a dozen steps lead from a typical state to thousands.
    pub fn spreads_fast(&self) -> bool {
        let (row, states) = (self.rows(), self.states());
        let from = |quarter: usize| reaches(|state| row(state).next, states, quarter * states / 4, 12, 2000);
        (1..4).filter(|&quarter| from(quarter)).count() > 1
    }

    /// For each state, the factor that solves its self-loop exactly.
    pub fn self_loop_scales(&self) -> Vec<f64> {
        (0..self.states()).map(|state| self.row(state).self_loop_scale(state, self.discount)).collect()
    }
}
