//! Dynamic programming on the empirical model, for ever or up to a horizon.

use super::empirical::{Empirical, Subsample};
use crate::model::Dynamics;
use crate::policy::{Entry, Policy};
use crate::solve::{MarkovChain, best_pairs};
use crate::support::{Extent, Monitor, NONE, dot};

/// Thin counts can show a loop with no way out where the truth has one. At discount 1 this much keeps values finite.
const HIGHEST_DISCOUNT: f64 = 1.0 - 1e-10;

/// A vector for each number of steps left, from 0; or one for all.
#[derive(Clone, PartialEq)]
pub(super) struct Staged(pub Vec<Vec<f64>>);

impl Staged {
    pub fn steady(vector: Vec<f64>) -> Self {
        Self(vec![vector])
    }

    #[inline]
    pub fn at(&self, steps_left: usize) -> &[f64] {
        &self.0[steps_left.min(self.0.len() - 1)]
    }

    /// At the first step.
    pub fn first(&self) -> &[f64] {
        self.at(usize::MAX)
    }
}

/// The chance of each pair. What a state's chances lack of 1 goes to actions that the log does not show there.
pub(super) type StagedPolicy = Staged;

/// A policy's values, with a last 0 for the ending, and its expected discounted visits from the start.
pub(super) struct Valuation {
    pub start_value: f64,
    pub values: Staged,
    pub visits: Staged,
}

/// Rows that are added to each pair, and that end the episode with their state's value in `worth`.
#[derive(Clone, Copy)]
pub(super) struct PseudoRows<'a> {
    pub count: f64,
    pub worth: &'a Staged,
}

pub(super) struct Planner<'a> {
    pub model: &'a Empirical<'a>,
    pub discount: f64,
    pub horizon: Option<usize>,
    /// The mean size of a reward, and how closely values are worth computing.
    pub mean_size: f64,
    accuracy: f64,
    /// The value of a state that is never acted in, in a vector of one.
    pub unknown: Staged,
    pub is_reachable: Vec<bool>,
}

impl<'a> Planner<'a> {
    pub fn new(model: &'a Empirical, discount: f64, horizon: Option<usize>) -> Self {
        let discount = if horizon.is_some() { discount } else { discount.min(HIGHEST_DISCOUNT) };
        let Subsample { count, reward, .. } = &model.data().all;
        let mean = |of: &dyn Fn(f64) -> f64| {
            count.iter().zip(reward).map(|(count, &reward)| count * of(reward)).sum::<f64>() / count.iter().sum::<f64>()
        };
        // Choices turn on how rewards differ, whatever their offset.
        let (centre, mean_size) = (mean(&|reward| reward), mean(&f64::abs));
        let accuracy =
            (1e-6 * mean(&|reward| (reward - centre).abs()).min(mean_size)).max(1e-12 * mean_size).max(1e-300);
        let (reward, goes_on) = (model.unknown.0, discount * (1.0 - model.unknown.1));
        let unknown = match horizon {
            Some(horizon) => {
                let values = std::iter::successors(Some(0.0), |value| Some(reward + goes_on * value));
                Staged(values.take(horizon + 1).map(|value| vec![value]).collect())
            }
            None => Staged::steady(vec![reward / (1.0 - goes_on)]),
        };
        Self { model, discount, horizon, mean_size, accuracy, unknown, is_reachable: model.reachable() }
    }

    /// The numbers of steps left that differ. Without a horizon all are alike.
    pub fn stages(&self) -> std::ops::RangeInclusive<usize> {
        1..=self.horizon.unwrap_or(1)
    }

    /// Makes a vector for each stage. With a horizon, `last` is the one for no steps left.
    pub fn staged(&self, last: Vec<f64>, mut stage: impl FnMut(usize, &[f64]) -> Vec<f64>) -> Staged {
        let mut vectors = vec![last];
        self.stages().for_each(|left| vectors.push(stage(left, &vectors[left - 1])));
        Staged(vectors.split_off(usize::from(self.horizon.is_none())))
    }

    pub fn at_start(&self, values: &[f64]) -> f64 {
        self.model.log.start.iter().zip(values).map(|(chance, value)| chance * value).sum()
    }

    /// The range of r + γV(s') over the rows of an outcome.
    #[inline]
    pub fn target_range(&self, at: usize, values: &[f64]) -> Extent {
        let Extent { low, high } = self.model.logged.tallies[at].extent(self.model.sign);
        let later = self.discount * values[self.model.next[at] as usize];
        Extent { low: low + later, high: high + later }
    }

    /// The policy that takes each pair as often as `sample` does.
    pub fn behaviour(&self, sample: &Subsample) -> StagedPolicy {
        let mut weights = sample.tries.clone();
        for state in 0..self.model.states() {
            let own = &mut weights[self.model.pairs(state)];
            let rows = own.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            own.iter_mut().for_each(|weight| *weight /= rows);
        }
        Staged::steady(weights)
    }

    /// Adds a pair's outcomes to the row being built, each of its rows with the chance `per_row`. Returns its part of
    /// the reward and of the chance of ending.
    #[inline]
    fn add_pair(&self, dynamics: &mut Dynamics, sample: &Subsample, pair: usize, per_row: f64) -> (f64, f64) {
        let (mut reward, mut ending) = (0.0, 0.0);
        for at in self.model.outcomes(pair).filter(|&at| sample.count[at] > 0.0) {
            reward += per_row * sample.count[at] * sample.reward[at];
            match self.model.next[at] as usize {
                next if next == self.model.states() => ending += per_row * sample.count[at],
                next => dynamics.push_outcome(next, per_row * sample.count[at]),
            }
        }
        (reward, ending)
    }

    fn finish_pair(&self, dynamics: &mut Dynamics, (reward, ending): (f64, f64)) {
        dynamics.push_pair(reward, (ending > 0.0).then_some((self.model.states(), ending)));
    }

    /// The best policy on `sample` with pseudo-rows, over the actions that it shows. A state with no rows has only
    /// those.
    pub fn best(&self, sample: &Subsample, pseudo: PseudoRows, monitor: &mut Monitor) -> StagedPolicy {
        let model = self.model;
        let tried = |state: usize| model.pairs(state).filter(|&pair| sample.tries[pair] > 0.0);
        let sure = |pairs: &mut dyn Iterator<Item = usize>| {
            let mut weights = vec![0.0; model.action.len()];
            pairs.for_each(|pair| weights[pair] = 1.0);
            weights
        };
        if self.horizon.is_some() {
            let mut values = vec![0.0; model.states() + 1];
            return self.staged(sure(&mut (0..0)), |left, _| {
                let (worth, later) = (pseudo.worth.at(left), values.clone());
                let mut best = (0..if monitor.should_stop() { 0 } else { model.states() }).filter_map(|state| {
                    let q = |pair: usize| {
                        let total = model.targets(sample, pair, self.discount, &later) + pseudo.count * worth[state];
                        (pair, total / (sample.tries[pair] + pseudo.count))
                    };
                    let best = tried(state).rev().map(q).max_by(|a, b| a.1.total_cmp(&b.1));
                    values[state] = best.map_or(worth[state], |best| best.1);
                    Some(best?.0)
                });
                sure(&mut best)
            });
        }
        let (mut dynamics, mut origin) = (Dynamics::ending(model.next.len()), Vec::new());
        for (state, &worth) in pseudo.worth.first().iter().enumerate().take(model.states()) {
            for pair in tried(state) {
                let per_row = 1.0 / (sample.tries[pair] + pseudo.count);
                let (reward, ending) = self.add_pair(&mut dynamics, sample, pair, per_row);
                self.finish_pair(
                    &mut dynamics,
                    (reward + per_row * pseudo.count * worth, ending + per_row * pseudo.count),
                );
                origin.push(Some(pair));
            }
            if !model.has_rows(sample, state) {
                self.finish_pair(&mut dynamics, (worth, 1.0));
                origin.push(None);
            }
            dynamics.close_state();
        }
        let chosen = best_pairs(&dynamics, self.discount, self.accuracy / (1.0 - self.discount).max(1e-2), monitor);
        Staged::steady(sure(&mut chosen.iter().filter_map(|&pair| origin[pair as usize])))
    }

    /// The pairs that `weights` takes in a state and that `sample` shows, and the chance that it takes none of them.
    #[inline]
    pub fn taken<'b>(
        &self,
        sample: &'b Subsample,
        weights: &'b [f64],
        state: usize,
    ) -> (impl Iterator<Item = usize> + use<'b>, f64) {
        let pairs = self.model.pairs(state).filter(|&pair| weights[pair] > 0.0 && sample.tries[pair] > 0.0);
        let missing = 1.0 - pairs.clone().map(|pair| weights[pair]).sum::<f64>();
        (pairs, if missing < 1e-12 { 0.0 } else { missing })
    }

    /// Evaluates `policy` from `start` on `sample`. Where it leaves what that shows, `beyond(steps left, state)` is
    /// what it is worth.
    pub fn evaluate(
        &self,
        sample: &Subsample,
        (policy, start): (&StagedPolicy, &[f64]),
        beyond: impl Fn(usize, usize) -> f64,
        monitor: &mut Monitor,
    ) -> Valuation {
        let (model, zeros) = (self.model, vec![0.0; self.model.states() + 1]);
        let chain = |left: usize| {
            let (mut chain, weights) = (Dynamics::ending(model.next.len() / 2), policy.at(left));
            for state in 0..model.states() {
                let (pairs, missing) = self.taken(sample, weights, state);
                let mut row = (if missing > 0.0 { missing * beyond(left, state) } else { 0.0 }, missing);
                for pair in pairs {
                    let (reward, ending) = self.add_pair(&mut chain, sample, pair, weights[pair] / sample.tries[pair]);
                    row = (row.0 + reward, row.1 + ending);
                }
                self.finish_pair(&mut chain, row);
                chain.close_state();
            }
            chain
        };
        let Some(horizon) = self.horizon else {
            let chain = chain(1);
            let mut linear = MarkovChain::new(&chain, self.discount);
            let values = linear.values(&chain.reward, self.accuracy, monitor);
            let visits = linear.visits(start, 1e-4 / model.states() as f64, monitor);
            return Valuation {
                start_value: dot(start, &values[..start.len()]),
                values: Staged::steady(values),
                visits: Staged::steady(visits),
            };
        };
        let values = self.staged(zeros.clone(), |left, later| {
            if monitor.should_stop() {
                return zeros.clone();
            }
            let chain = chain(left);
            let value = |state: usize| chain.reward[state] + self.discount * chain.row(state).expect(later, false);
            (0..model.states()).map(value).chain([0.0]).collect()
        });
        let mut visits = vec![zeros; horizon + 1];
        visits[horizon][..model.states()].copy_from_slice(start);
        for left in (2..=horizon).rev().take_while(|_| !monitor.should_stop()) {
            let chain = chain(left);
            for state in 0..model.states() {
                let here = self.discount * visits[left][state];
                chain.row(state).iter().for_each(|(next, chance)| visits[left - 1][next] += here * chance);
            }
        }
        Valuation { start_value: dot(start, &values.first()[..start.len()]), values, visits: Staged(visits) }
    }

    /// `policy` with labels. Where it has no entry, it takes the log's commonest action.
    pub fn policy(&self, policy: &StagedPolicy) -> Policy {
        let (model, log) = (self.model, self.model.log);
        let entries = (0..model.states()).flat_map(|state| {
            let at = move |left: usize| &policy.at(left)[model.pairs(state)];
            self.stages().filter(move |&left| left == 1 || at(left) != at(left - 1)).flat_map(move |left| {
                let taken =
                    model.pairs(state).filter(move |&pair| policy.at(left)[pair] > 0.0 && model.action[pair] != NONE);
                taken.map(move |pair| {
                    (
                        state,
                        Entry {
                            action: model.action[pair],
                            steps_left: left as u32,
                            probability: policy.at(left)[pair],
                        },
                    )
                })
            })
        });
        let policy = Policy::assemble(log.states.clone(), log.actions.clone(), entries);
        let policy = self.horizon.into_iter().fold(policy, |policy, horizon| policy.with_horizon(horizon as u64));
        policy.with_variables(&log.counts.variables).with_fallback(&model.commonest)
    }
}

/// The pair with the highest of `weights` in a state that has a choice, and the first of those.
pub(super) fn likeliest(planner: &Planner, weights: &[f64], state: usize) -> Option<usize> {
    let pairs = planner.model.pairs(state).filter(|&pair| planner.model.action[pair] != NONE && weights[pair] > 0.0);
    pairs.rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
}
