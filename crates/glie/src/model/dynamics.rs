//! The numbers of a model, in compressed rows: state -> pairs -> outcomes. Rewards are maximised.

use std::ops::Range;

use bytemuck::cast_slice;

use crate::support::{dot, prefetch, span};

/// An outcome that ends the episode leads to the extra state [`Dynamics::end`], which is worth 0.
/// A state with no pairs is terminal. Every probability is above 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dynamics {
    pub first_pair: Vec<u32>,
    pub first_outcome: Vec<u32>,
    pub next: Vec<u32>,
    pub probability: Vec<f64>,
    /// The expected reward of each pair.
    pub reward: Vec<f64>,
    /// The largest of any pair.
    pub reward_error: RewardError,
    /// The absolute error of each pair's reward, up to the last that has one. If it is empty, each has the largest.
    pub cancellation: Vec<f64>,
    pub shape: Shape,
}

/// Rounding has moved an expected reward r by at most `absolute + relative * |r|`. Keeping the two apart stops a
/// huge penalty on a bad action from loosening the bound.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RewardError {
    pub absolute: f64,
    pub relative: f64,
}

impl RewardError {
    /// The mean of `(weight, reward)` terms whose weights sum to 1 and whose rewards have this error, and its own
    /// error. Terms that cancel to within rounding give exactly 0, so that a fair bet is not mistaken for a gain.
    #[inline]
    pub fn mean(self, terms: impl Iterator<Item = (f64, f64)>) -> (f64, Self) {
        let (count, mean, size) = terms.fold((0.0, 0.0, 0.0), |(count, mean, size), (weight, reward): (f64, f64)| {
            (count + 1.0, mean + weight * reward, size + (weight * reward).abs())
        });
        let relative = self.relative + 2.0 * count * f64::EPSILON;
        let mean = if f64::abs(mean) <= relative * size { 0.0 } else { mean };
        (mean, Self { absolute: self.absolute + 2.0 * relative * (size - mean.abs()), relative })
    }
}

/// What the kernels and the rounding analysis need to know about all the rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shape {
    pub longest_row: usize,
    /// The most by which a row's computed sum misses 1.
    pub sum_error: f64,
    /// Whether an episode can end, by an outcome or at a terminal state.
    pub has_endings: bool,
    /// Whether some row lists its next states out of order, or one of them twice.
    pub unordered: bool,
}

impl Shape {
    pub fn merge(self, other: Self) -> Self {
        Self {
            longest_row: self.longest_row.max(other.longest_row),
            sum_error: self.sum_error.max(other.sum_error),
            has_endings: self.has_endings | other.has_endings,
            unordered: self.unordered | other.unordered,
        }
    }
}

/// The outcomes of one pair.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub next: &'a [u32],
    pub probability: &'a [f64],
}

impl<'a> Row<'a> {
    pub fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        self.next.iter().zip(self.probability).map(|(&next, &probability)| (next as usize, probability))
    }

    pub fn is_copy_of(self, other: Row) -> bool {
        self.next == other.next && cast_slice::<_, u64>(self.probability) == cast_slice::<_, u64>(other.probability)
    }

    /// The next states of an ordered row, if they are at least `least` neighbours.
    #[inline(always)]
    pub fn run(self, least: usize) -> Option<Range<usize>> {
        let (&first, &last) = self.next.first().zip(self.next.last()).filter(|_| self.next.len() >= least)?;
        Some(first as usize..last as usize + 1).filter(|run| run.len() == self.next.len())
    }

    /// Σ P(s'|s,a) U(s'). In `ordered` rows a run of neighbouring states needs no indices, and goes through SIMD.
    #[inline(always)]
    pub fn expect(self, values: &[f64], ordered: bool) -> f64 {
        let len = self.next.len();
        if len >= 16
            && ordered
            && let Some(run) = self.run(16)
        {
            return dot(self.probability, &values[run]);
        }
        let term = |k: usize| self.probability[k] * values[self.next[k] as usize];
        match len {
            1 => term(0),
            2 => term(0) + term(1),
            3 => term(0) + term(1) + term(2),
            _ => self.iter().fold(0.0, |sum, (next, probability)| sum + probability * values[next]),
        }
    }

    /// 1 / (1 - γ P(s|s,a)), which solves the self-loop of `state` exactly. It stays accurate when leaving is rare.
    #[inline(always)]
    pub fn self_loop_scale(self, state: usize, discount: f64) -> f64 {
        if !self.next.iter().any(|&next| next as usize == state) {
            return 1.0;
        }
        let leaving: f64 = self.iter().map(|(next, probability)| f64::from(next != state) * probability).sum();
        1.0 / (1.0 - discount + discount * leaving)
    }
}

impl Dynamics {
    /// No states yet, with room for `outcomes`, of which some will be endings. Add states with
    /// [`push_pair`](Self::push_pair) and [`close_state`](Self::close_state).
    pub fn ending(outcomes: usize) -> Self {
        let shape = Shape { has_endings: true, unordered: true, ..Shape::default() };
        let (next, probability) = (Vec::with_capacity(outcomes), Vec::with_capacity(outcomes));
        Self { first_pair: vec![0], first_outcome: vec![0], next, probability, shape, ..Self::default() }
    }

    /// No states yet. Its rows will come from `source`, and so inherit its rounding.
    pub fn derived_from(source: &Dynamics) -> Self {
        Self { shape: Shape { unordered: true, ..source.shape }, ..Self::ending(0) }
    }

    #[inline]
    pub fn reward_error_of(&self, pair: usize) -> RewardError {
        let own = || self.cancellation.get(pair).copied().unwrap_or(0.0);
        if self.cancellation.is_empty() {
            self.reward_error
        } else {
            RewardError { absolute: own(), ..self.reward_error }
        }
    }

    /// Records the error of the reward that was added last.
    #[inline]
    pub fn note_reward_error(&mut self, RewardError { absolute, relative }: RewardError) {
        self.reward_error.relative = self.reward_error.relative.max(relative);
        if absolute > 0.0 {
            self.reward_error.absolute = self.reward_error.absolute.max(absolute);
            self.cancellation.resize(self.reward.len() - 1, 0.0);
            self.cancellation.push(absolute);
        }
    }

    #[inline]
    pub fn push_outcome(&mut self, next: usize, probability: f64) {
        self.next.push(next as u32);
        self.probability.push(probability);
    }

    /// Makes a pair of `outcomes` and any that were pushed since the last pair.
    #[inline]
    pub fn push_pair(&mut self, reward: f64, outcomes: impl IntoIterator<Item = (usize, f64)>) {
        let first = self.first_outcome[self.reward.len()] as usize;
        outcomes.into_iter().for_each(|(next, probability)| self.push_outcome(next, probability));
        self.shape.longest_row = self.shape.longest_row.max(self.next.len() - first);
        self.first_outcome.push(self.next.len() as u32);
        self.reward.push(reward);
    }

    pub fn close_state(&mut self) {
        self.first_pair.push(self.reward.len() as u32);
    }

    #[inline(always)]
    pub fn states(&self) -> usize {
        self.first_pair.len() - 1
    }

    /// The state that endings lead to. Every vector of values has a last entry for it, which stays 0.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.states()
    }

    #[inline(always)]
    pub fn pairs(&self, state: usize) -> Range<usize> {
        span(&self.first_pair, state)
    }

    /// Every `(state, pair)`, in order.
    pub fn all_pairs(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..self.states()).flat_map(|state| self.pairs(state).map(move |pair| (state, pair)))
    }

    #[inline(always)]
    pub fn outcomes(&self, pair: usize) -> Range<usize> {
        span(&self.first_outcome, pair)
    }

    #[inline(always)]
    pub fn row(&self, pair: usize) -> Row<'_> {
        let outcomes = self.outcomes(pair);
        Row { next: &self.next[outcomes.clone()], probability: &self.probability[outcomes] }
    }

    /// Starts to fetch the row of `pair`, unless that is `NONE`.
    #[inline(always)]
    pub fn prefetch_row(&self, pair: u32) {
        if let Some(&first) = self.first_outcome.get(pair as usize) {
            for at in [first as usize, first as usize + 8] {
                prefetch(&self.next, at);
                prefetch(&self.probability, at);
            }
        }
    }

    /// The next states of all of a state's pairs.
    #[inline]
    pub fn successors(&self, state: usize) -> &[u32] {
        let pairs = self.pairs(state);
        &self.next[self.first_outcome[pairs.start] as usize..self.first_outcome[pairs.end] as usize]
    }

    /// Whether the episode is over on reaching `state`.
    #[inline]
    pub fn is_over(&self, state: usize) -> bool {
        state == self.end() || self.pairs(state).is_empty()
    }

    /// The chance that `pair` ends the episode.
    #[inline]
    pub fn chance_of_ending(&self, pair: usize) -> f64 {
        self.row(pair).iter().filter(|&(next, _)| self.is_over(next)).fold(0.0, |sum, (_, chance)| sum + chance)
    }

    /// Whether `state` is never left. A terminal state is not.
    pub fn is_absorbing(&self, state: usize) -> bool {
        self.successors(state).iter().all(|&next| next as usize == state)
    }

    /// Whether nothing more can happen from `state`: the episode is over, or stays there and earns nothing.
    pub fn is_final(&self, state: usize) -> bool {
        state == self.end() || (self.is_absorbing(state) && self.pairs(state).all(|pair| self.reward[pair] == 0.0))
    }

    /// The mean number of outcomes in a row.
    pub fn row_length(&self) -> usize {
        self.next.len() / self.reward.len().max(1)
    }

    /// The chain that results from taking each pair with its weight: one pair for each state that is not terminal.
    pub fn induced(&self, weights: &[f64]) -> Dynamics {
        let mut chain = Self::derived_from(self);
        let mut mixed = 0;
        for state in 0..self.states() {
            let taken = self.pairs(state).filter(|&pair| weights[pair] > 0.0);
            if taken.clone().next().is_some() {
                let rewards = taken.clone().map(|pair| (weights[pair], self.reward[pair]));
                let absolute = taken.clone().map(|pair| self.reward_error_of(pair).absolute).fold(0.0, f64::max);
                let (reward, error) = RewardError { absolute, ..self.reward_error }.mean(rewards);
                mixed = mixed.max(taken.clone().count() - 1);
                let scaled =
                    |pair: usize| self.row(pair).iter().map(move |(next, chance)| (next, weights[pair] * chance));
                chain.push_pair(reward, taken.flat_map(scaled));
                chain.note_reward_error(error);
            }
            chain.close_state();
        }
        chain.shape.sum_error += 2.0 * mixed as f64 * f64::EPSILON;
        chain.shape.unordered = self.shape.unordered || mixed > 0;
        chain
    }
}
