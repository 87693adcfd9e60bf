//! What followed each state and action: the counts behind every agent that learns a model.

use smallvec::SmallVec;

use super::shrinkage::Prior;
use super::tabular_q::TabularQ;
use super::transition::Transition;
use crate::approx::{ActionValues, Table};
use crate::model::Rows;
use crate::space::State;
use crate::support::NONE;

/// How often one outcome followed a pair, and its mean reward.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Successor {
    /// `NONE` for an ending.
    pub next: u32,
    pub count: f64,
    pub reward: f64,
}

impl Successor {
    pub fn next(&self) -> Option<State> {
        (self.next != NONE).then_some(self.next as State)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TransitionCounts {
    pub outcomes: Vec<SmallVec<Successor, 1>>,
    /// The `(state, action)` of each pair known to lead to each state.
    pub predecessors: Vec<Vec<(u32, u32)>>,
    pub lowest_reward: f64,
    pub has_ended: bool,
}

impl Default for TransitionCounts {
    fn default() -> Self {
        Self { outcomes: Vec::new(), predecessors: Vec::new(), lowest_reward: f64::MAX, has_ended: false }
    }
}

impl TransitionCounts {
    /// Counts a transition, and says whether that outcome is new to its pair, and what it adds to the sum of its rewards'
    /// squared deviations.
    #[inline]
    pub fn record(&mut self, table: &Table, Transition { state, action, reward, next }: Transition) -> (bool, f64) {
        if self.predecessors.len() < table.states() {
            self.outcomes.resize_with(table.cells().len(), SmallVec::new);
            self.predecessors.resize_with(table.states(), Vec::new);
        }
        self.lowest_reward = self.lowest_reward.min(reward);
        self.has_ended |= next.is_none();
        let (outcomes, code) = (&mut self.outcomes[table.pair(state, action)], next.map_or(NONE, |next| next as u32));
        if let Some(successor) = outcomes.iter_mut().find(|successor| successor.next == code) {
            successor.count += 1.0;
            let deviation = reward - successor.reward;
            successor.reward += deviation / successor.count;
            return (false, deviation * (reward - successor.reward));
        }
        outcomes.push(Successor { next: code, count: 1.0, reward });
        if let Some(next) = next {
            self.predecessors[next].push((state as u32, action as u32));
        }
        (true, 0.0)
    }

    #[inline]
    pub fn forget(&mut self, pair: usize) {
        if let Some(outcomes) = self.outcomes.get_mut(pair) {
            outcomes.clear();
        }
    }

    #[inline]
    pub fn outcomes(&self, pair: usize) -> &[Successor] {
        self.outcomes.get(pair).map_or(&[], SmallVec::as_slice)
    }

    /// The outcome that `drawn_try`, from 0 to the pair's tries, falls on.
    #[inline]
    pub fn draw(&self, pair: usize, mut drawn_try: f64) -> &Successor {
        let outcomes = self.outcomes(pair);
        let drawn = outcomes.iter().find(|successor| {
            drawn_try -= successor.count;
            drawn_try < 0.0
        });
        drawn.unwrap_or(&outcomes[0])
    }

    /// R(s,a) + γ Σ P(s'|s,a) max_a' Q(s',a') - Q(s,a) on the counts, for a pair that has been tried.
    #[inline]
    pub fn bellman_error(&self, q: &TabularQ, state: State, action: usize) -> f64 {
        let targets = self
            .outcomes(q.table.pair(state, action))
            .iter()
            .map(|successor| successor.count * (successor.reward + q.discount * q.max(successor.next())));
        targets.sum::<f64>() / q.table.row(state).tries(action) - q.get(state, action)
    }

    /// The `(state, action)` of each pair known to lead to `state`.
    #[inline]
    pub fn predecessors(&self, state: State) -> impl ExactSizeIterator + DoubleEndedIterator<Item = (State, usize)> {
        let known = self.predecessors.get(state).map_or(&[][..], Vec::as_slice);
        known.iter().map(|&(state, action)| (state as State, action as usize))
    }

    /// The estimated model: P(s'|s,a) = n(s,a,s') / n(s,a), with the mean rewards, over the actions that were tried.
    /// `place` and `action_of` number the states and actions. With `pooled`, the frequencies inform each other.
    pub fn rows(
        &self,
        table: &Table,
        place: impl Fn(State) -> u32,
        action_of: impl Fn(State, usize) -> u32,
        pooled: bool,
    ) -> Rows {
        let frequencies = |pair: usize| {
            let tries: f64 = self.outcomes(pair).iter().map(|successor| successor.count).sum();
            self.outcomes(pair).iter().map(move |successor| (successor.count, tries))
        };
        let prior = pooled.then(|| Prior::fit((0..self.outcomes.len()).flat_map(frequencies)));
        let mut shrunk = foldhash::HashMap::default();
        let mut rows = Rows::default();
        for state in 0..table.states() {
            let before = rows.state.len();
            for (action, pair) in table.pairs(state).enumerate() {
                let first = rows.state.len();
                for (successor, (count, tries)) in self.outcomes(pair).iter().zip(frequencies(pair)) {
                    let weight = prior.as_ref().map_or(count, |prior| {
                        *shrunk.entry((count as u64, tries as u64)).or_insert_with(|| prior.probability(count, tries))
                    });
                    let next = successor.next().map_or(NONE, &place);
                    rows.push(place(state), action_of(state, action), next, weight, successor.reward);
                }
                let total: f64 = rows.probability[first..].iter().sum();
                rows.probability[first..].iter_mut().for_each(|weight| *weight /= total);
            }
            if rows.state.len() == before && self.predecessors(state).len() > 0 {
                rows.push_unknown(place(state), self.lowest_reward, self.has_ended);
            }
        }
        rows
    }
}

impl Rows {
    /// Stands in for a state that was entered but never acted in. Calling it terminal would make it look good wherever
    /// rewards are negative, so it pays the lowest reward: for about 100 steps if episodes end, and otherwise for ever.
    fn push_unknown(&mut self, state: u32, lowest_reward: f64, episodes_end: bool) {
        let (ending, reward) = if episodes_end { (0.01, lowest_reward.min(0.0)) } else { (0.0, lowest_reward) };
        self.push(state, NONE, state, 1.0 - ending, reward);
        self.push(state, NONE, NONE, ending, reward);
    }
}
