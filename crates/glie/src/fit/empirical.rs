//! The empirical model: P(s'|s,a) = n(s,a,s') / n(s,a) with the mean rewards, from all of a log or some of its groups.
//!
//! Rewards are maximised, and an ending leads to the state past the last.

use std::ops::Range;

use super::data::{CUT, GROUPS, Tally, UNMARKED};
use super::log::{Log, Reading};
use crate::model::{Model, Rows};
use crate::support::{Jagged, NONE, Result, invalid, reachable, span};

/// With no row that shows where it goes on to, a pair is only known if it ends this many times as often as not.
const SURE_ENDING: f64 = 20.0;

/// Some or all of the rows: each outcome's count and mean reward, and each pair's count.
pub(super) struct Subsample {
    pub count: Vec<f64>,
    pub reward: Vec<f64>,
    pub tries: Vec<f64>,
}

/// The rows of each outcome, and what each of them counts for.
pub(super) struct Data<'a> {
    pub tallies: Vec<&'a Tally>,
    pub scale: Vec<f64>,
    pub all: Subsample,
}

/// State -> pairs -> outcomes.
pub(super) struct Empirical<'a> {
    pub log: &'a Log<'a>,
    first_pair: Vec<u32>,
    first_outcome: Vec<u32>,
    pub action: Vec<u32>,
    pub next: Vec<u32>,
    /// -1 for costs.
    pub sign: f64,
    /// The rows as they were logged.
    pub logged: Data<'a>,
    weighted: Option<Data<'a>>,
    /// The actions, commonest first.
    pub commonest: Vec<u32>,
    /// A state that is never acted in takes the commonest action, and is assumed to fare as that does on average: with
    /// this reward at each step, and this chance of ending.
    pub unknown: (f64, f64),
}

impl<'a> Empirical<'a> {
    pub fn new(log: &'a Log, reading: &Reading, must_end: bool) -> Result<Self> {
        let end = log.states.len() as u32;
        let (mut first_pair, mut action, mut first_outcome) = (Vec::new(), Vec::new(), Vec::new());
        let (mut next, mut places, mut first) = (Vec::new(), Vec::new(), 0);
        let mut cut_rows = Vec::new();
        for pair in log.tallies.chunk_by(|a, b| a.0[..2] == b.0[..2]) {
            let all = first..first + pair.len();
            first = all.end;
            let to = |at: usize| if reading[at] { end } else { log.tallies[at].0[2] };
            let is_cut = |&at: &usize| matches!(to(at), CUT | UNMARKED);
            let rows = |is_taken: &dyn Fn(&usize) -> bool| -> f64 {
                all.clone().filter(is_taken).map(|at| log.tallies[at].1.count).sum()
            };
            let (cut, ended) = (rows(&is_cut), rows(&|at| !is_cut(at) && to(*at) >= end));
            let went_on = rows(&|&at| to(at) < end);
            if went_on == 0.0 && (ended == 0.0 || ended < SURE_ENDING * cut) {
                continue;
            }
            first_pair.resize(pair[0].0[0] as usize + 1, action.len() as u32);
            action.push(pair[0].0[1]);
            first_outcome.push(next.len() as u32);
            cut_rows.push(if went_on > 0.0 { went_on / (went_on + cut) } else { 1.0 });
            for at in all.filter(|at| !is_cut(at)) {
                next.push(to(at).min(end));
                places.push(at);
            }
        }
        if next.is_empty() || log.actions.is_empty() {
            invalid!(
                "no row of the log shows both an action and what followed it; if an episode's rows are spread over several \
                 files, join them into one"
            );
        }
        first_pair.resize(log.states.len() + 1, action.len() as u32);
        first_outcome.push(next.len() as u32);

        let sign = if log.counts.is_cost { -1.0 } else { 1.0 };
        let data = |tallies: &'a [(_, Tally)], tries: Option<&[f64]>| {
            let tallies: Vec<_> = places.iter().map(|&at| &tallies[at].1).collect();
            let mut scale = vec![1.0; next.len()];
            for (pair, &kept) in cut_rows.iter().enumerate() {
                // A row that was cut off shows no next state, but it does show that the episode went on. Were only such
                // rows dropped, endings would look too common, so they lose the same share.
                let outcomes = span(&first_outcome, pair);
                outcomes.clone().filter(|&at| next[at] == end).for_each(|at| scale[at] = kept);
                // Weights say how a pair's rows are mixed, and add nothing to their number.
                let total: f64 = outcomes.clone().map(|at| scale[at] * tallies[at].count).sum();
                scale[outcomes].iter_mut().for_each(|scale| *scale *= tries.map_or(1.0, |tries| tries[pair] / total));
            }
            let cells = tallies.iter().zip(&scale).map(|(tally, scale)| (scale * tally.count, sign * tally.mean()));
            Data { all: Subsample::new(cells, &first_outcome), tallies, scale }
        };
        let logged = data(&log.tallies, None);
        let weighted = (!log.weighted.is_empty()).then(|| data(&log.weighted, Some(&logged.all.tries)));
        let (commonest, unknown) = Default::default();
        let mut own = Self { log, first_pair, first_outcome, action, next, sign, logged, weighted, commonest, unknown };
        if must_end {
            own.end_traps()?;
        }
        own.commonest = own.actions_by_rows();
        own.unknown = own.average_step(|action| action == own.commonest[0]);
        if must_end {
            own.unknown.1 = own.unknown.1.max(own.average_step(|_| true).1);
        }
        Ok(own)
    }

    /// Ends the episode in states that the log shows no way out of. They pay nothing, or are where one episode happened
    /// to be cut off; any others would be worth infinitely much without a discount.
    fn end_traps(&mut self) -> Result<()> {
        let end = self.states();
        let links = (0..end)
            .flat_map(|state| self.next[self.outcomes_from(state)].iter().map(move |&next| (next as usize, state)));
        let (sources, has_endings) = (Jagged::group(end + 1, links), self.next.contains(&(end as u32)));
        let endings = (0..end).filter(|&state| has_endings && self.pairs(state).is_empty()).chain([end]);
        let can_end = reachable(end + 1, endings, |state| sources.row(state).iter().copied());
        let trapped: Vec<_> =
            (0..end).filter(|&state| !can_end[state]).flat_map(|state| self.outcomes_from(state)).collect();
        let Subsample { count, reward, .. } = &self.logged.all;
        let paid: f64 = trapped.iter().filter(|&&at| reward[at] != 0.0).map(|&at| count[at]).sum();
        if paid > self.log.counts.episodes.longest.0 || (paid > 0.0 && !has_endings) {
            invalid!(
                "with discount 1 the log's episodes must end, and these may go on for ever; give a discount below 1 or a horizon, or mark the endings"
            );
        }
        trapped.into_iter().for_each(|at| self.next[at] = end as u32);
        Ok(())
    }

    fn actions_by_rows(&self) -> Vec<u32> {
        let mut rows = vec![0.0; self.log.actions.len()];
        for (&action, tries) in self.action.iter().zip(&self.logged.all.tries) {
            rows.get_mut(action as usize).into_iter().for_each(|rows| *rows += tries);
        }
        let mut actions: Vec<_> = (0..rows.len() as u32).collect();
        actions.sort_by(|&a, &b| rows[b as usize].total_cmp(&rows[a as usize]));
        actions
    }

    /// The mean reward and the share of endings over the rows of some actions.
    fn average_step(&self, is_taken: impl Fn(u32) -> bool) -> (f64, f64) {
        let (Subsample { count, reward, .. }, mut totals) = (&self.data().all, [0.0; 3]);
        for at in
            (0..self.action.len()).filter(|&pair| is_taken(self.action[pair])).flat_map(|pair| self.outcomes(pair))
        {
            let parts = [1.0, reward[at], f64::from(self.next[at] as usize == self.states())];
            totals.iter_mut().zip(parts).for_each(|(total, part)| *total += count[at] * part);
        }
        (totals[1] / totals[0].max(f64::MIN_POSITIVE), totals[2] / totals[0].max(f64::MIN_POSITIVE))
    }

    /// The rows as they speak for another policy: weighted by one over their propensities, where those are given.
    pub fn data(&self) -> &Data<'a> {
        self.weighted.as_ref().unwrap_or(&self.logged)
    }

    /// Whether any state shows two actions.
    pub fn has_choice(&self) -> bool {
        (0..self.states()).any(|state| self.pairs(state).len() > 1)
    }

    pub fn states(&self) -> usize {
        self.first_pair.len() - 1
    }

    #[inline]
    pub fn pairs(&self, state: usize) -> Range<usize> {
        span(&self.first_pair, state)
    }

    #[inline]
    pub fn outcomes(&self, pair: usize) -> Range<usize> {
        span(&self.first_outcome, pair)
    }

    /// The outcomes of all of a state's pairs.
    #[inline]
    pub fn outcomes_from(&self, state: usize) -> Range<usize> {
        let pairs = self.pairs(state);
        self.first_outcome[pairs.start] as usize..self.first_outcome[pairs.end] as usize
    }

    pub fn has_rows(&self, sample: &Subsample, state: usize) -> bool {
        sample.tries[self.pairs(state)].iter().any(|&tries| tries > 0.0)
    }

    /// The rows of the chosen groups.
    pub fn sample(&self, chosen: [bool; GROUPS]) -> Subsample {
        let (data, chosen) = (self.data(), chosen.map(|is_chosen| if is_chosen { u8::MAX } else { 0 }));
        let cell = |(tally, scale): (&&Tally, &f64)| {
            let (rows, reward) = tally.within(&chosen);
            (scale * rows, self.sign * reward)
        };
        Subsample::new(data.tallies.iter().zip(&data.scale).map(cell), &self.first_outcome)
    }

    /// The rows that are not in `part`.
    pub fn rest(&self, part: &Subsample) -> Subsample {
        let all = &self.data().all;
        let cell = |at: usize| match all.count[at] - part.count[at] {
            rows if rows <= 1e-12 * all.count[at] => (0.0, all.reward[at]),
            rows => (rows, all.reward[at] + part.count[at] * (all.reward[at] - part.reward[at]) / rows),
        };
        Subsample::new((0..self.next.len()).map(cell), &self.first_outcome)
    }

    /// For each pair, a share of its rows in `part`, and a number of rows that are mixed as all of its rows are.
    pub fn blend(&self, part: &Subsample, shares: impl Iterator<Item = (f64, f64)>) -> Subsample {
        let all = &self.data().all;
        let cells = shares.enumerate().flat_map(|(pair, (share, rows))| {
            self.outcomes(pair).map(move |at| {
                let (own, added) = (share * part.count[at], rows * all.count[at] / all.tries[pair]);
                (own + added, all.reward[at] + own / (own + added) * (part.reward[at] - all.reward[at]))
            })
        });
        Subsample::new(cells, &self.first_outcome)
    }

    /// The sum of r + γV(s') over the rows of a pair.
    #[inline]
    pub fn targets(&self, sample: &Subsample, pair: usize, discount: f64, values: &[f64]) -> f64 {
        let target = |at: usize| sample.count[at] * (sample.reward[at] + discount * values[self.next[at] as usize]);
        self.outcomes(pair).map(target).sum()
    }

    /// The states that some logged actions lead to from the start.
    pub fn reachable(&self) -> Vec<bool> {
        let next = |state| self.next[self.outcomes_from(state)].iter().map(|&next| next as usize);
        let starts = (0..self.states()).filter(|&state| self.log.start[state] > 0.0);
        reachable(self.states(), starts, |state| next(state).filter(|&next| next < self.states()))
    }

    /// All the rows as a model with labels.
    pub fn model(&self, discount: f64) -> Result<Model> {
        let (log, Subsample { count, reward, tries }) = (self.log, &self.data().all);
        let mut is_entered: Vec<_> = log.start.iter().map(|&chance| chance > 0.0).chain([false]).collect();
        self.next.iter().for_each(|&next| is_entered[next as usize] = true);
        let mut rows = Rows::default();
        for (state, is_entered) in (0..self.states() as u32).zip(is_entered) {
            for pair in self.pairs(state as usize) {
                for at in self.outcomes(pair) {
                    let next = Some(self.next[at]).filter(|&next| next as usize != self.states()).unwrap_or(Model::END);
                    rows.push(state, self.action[pair], next, count[at] / tries[pair], reward[at]);
                }
            }
            if self.pairs(state as usize).is_empty() && is_entered {
                let (reward, ending) = self.unknown;
                rows.push(state, NONE, state, 1.0 - ending, reward);
                rows.push(state, NONE, Model::END, ending, reward);
            }
        }
        let model = rows.build_estimate(log.states.clone(), log.actions.clone(), log.counts.is_cost)?;
        model
            .with_variables(&log.counts.variables)
            .with_discount(discount)?
            .with_start(log.start.iter().copied().enumerate())
    }
}

impl Subsample {
    fn new(cells: impl Iterator<Item = (f64, f64)>, first_outcome: &[u32]) -> Self {
        let (count, reward): (Vec<_>, Vec<_>) = cells.unzip();
        let tries = (0..first_outcome.len() - 1).map(|pair| count[span(first_outcome, pair)].iter().sum()).collect();
        Self { count, reward, tries }
    }
}
