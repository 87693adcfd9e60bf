//! A model as compressed rows, and the one validation that every model passes through.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::dynamics::{Dynamics, RewardError, Shape};
use super::mdp::{Model, Tables};
use super::rounded::is_rounded;
use crate::space::Labels;
use crate::support::{Error, NONE, PARALLEL_TRANSITIONS, Result, invalid, limits, span, sum, text, threads};

use crate::support::limits::REWARD as LARGEST_REWARD;

/// Whose the rewards are.
#[derive(Clone, Debug)]
pub enum Rewards {
    /// One for each pair, R(s, a).
    PerPair(Vec<f64>),
    /// One for each outcome, R(s, a, s').
    PerOutcome(Vec<f64>),
}

/// A model as compressed rows, which is the fastest way to build one.
///
/// State `s` has the pairs `first_pair[s]..first_pair[s + 1]`, and is terminal if it has none.
/// Pair `p` has the outcomes `first_outcome[p]..first_outcome[p + 1]`.
#[derive(Clone, Debug)]
pub struct Pairs {
    /// Where each state's pairs begin, and where the last one's end.
    pub first_pair: Vec<u32>,
    /// The action of each pair, rising within a state, or [`Model::NO_ACTION`].
    pub action: Vec<u32>,
    /// Where each pair's outcomes begin, and where the last one's end.
    pub first_outcome: Vec<u32>,
    /// The next state of each outcome, or [`Model::END`].
    pub next: Vec<u32>,
    /// The probability of each outcome.
    pub probability: Vec<f64>,
    /// The rewards.
    pub rewards: Rewards,
    /// The outcomes, rising, that end the episode although they name a next state.
    pub terminating: Vec<u32>,
}

/// What one thread found in its share of the pairs.
#[derive(Default)]
struct Scan {
    shape: Shape,
    has_zeros: bool,
    names_end: bool,
    off_sum: Vec<(u32, f64)>,
    first_fault: Option<usize>,
}

impl Pairs {
    /// Validates the rows and makes the model. An [`Error::Row`] counts outcomes.
    pub fn build(mut self, states: Labels, actions: Labels) -> Result<Model> {
        self.check_layout(states.len(), actions.len())?;
        let scan = self.scan(states.len());
        if let Some(pair) = scan.first_fault {
            return Err(self.describe_fault(pair, &states, &actions));
        }
        for (pair, sum) in scan.off_sum {
            self.probability[span(&self.first_outcome, pair as usize)].iter_mut().for_each(|chance| *chance /= sum);
        }
        if scan.has_zeros {
            self.drop_impossible_outcomes();
        }

        let Self { first_pair, action, first_outcome, mut next, probability, rewards, terminating } = self;
        let end = states.len() as u32;
        let landings: Vec<_> = (terminating.iter())
            .map(|&outcome| (outcome, std::mem::replace(&mut next[outcome as usize], end)))
            .filter(|&(_, state)| state != Model::END)
            .collect();
        if scan.names_end {
            next.iter_mut().for_each(|next| *next = end.min(*next));
        }
        let mut shape = scan.shape;
        shape.unordered |= !terminating.is_empty();
        shape.has_endings = scan.names_end || !terminating.is_empty() || first_pair.windows(2).any(|w| w[0] == w[1]);

        let mut dynamics = Dynamics { first_pair, first_outcome, next, probability, shape, ..Dynamics::default() };
        let outcome_reward = match rewards {
            Rewards::PerPair(rewards) => {
                dynamics.reward = rewards;
                None
            }
            Rewards::PerOutcome(rewards) => average_rewards(&mut dynamics, &rewards).then_some(rewards),
        };
        Ok(Model::new(Arc::new(Tables {
            states,
            actions,
            dynamics,
            action,
            outcome_reward,
            landings,
            is_cost: false,
            unlisted: None,
        })))
    }

    fn check_layout(&self, states: usize, actions: usize) -> Result<()> {
        limits::ensure_at_most(states as f64, limits::STATES, "states")?;
        limits::ensure_at_most(self.next.len() as f64, limits::TRANSITIONS, "transitions")?;
        let (pairs, outcomes) = (self.action.len(), self.next.len());
        if pairs == 0 {
            invalid!("the model has no transitions");
        }
        let covers = |starts: &[u32], rows: usize, items: usize| {
            starts.len() == rows + 1 && starts[0] == 0 && starts[rows] as usize == items && starts.is_sorted()
        };
        let rewards_fit = match &self.rewards {
            Rewards::PerPair(rewards) => rewards.len() == pairs,
            Rewards::PerOutcome(rewards) => rewards.len() == outcomes,
        };
        let actions_fit = |state| {
            let own = &self.action[span(&self.first_pair, state)];
            own == [NONE]
                || (own.is_sorted_by(|a, b| a < b) && own.last().is_none_or(|&last| (last as usize) < actions))
        };
        if !(covers(&self.first_pair, states, pairs)
            && covers(&self.first_outcome, pairs, outcomes)
            && self.probability.len() == outcomes
            && rewards_fit
            && (0..states).all(actions_fit)
            && self.terminating.is_sorted_by(|a, b| a < b)
            && self.terminating.last().is_none_or(|&last| (last as usize) < outcomes))
        {
            invalid!("the arrays do not fit together as compressed rows of {states} states and {pairs} pairs");
        }
        Ok(())
    }

    fn rewards_of(&self, pair: usize) -> &[f64] {
        match &self.rewards {
            Rewards::PerPair(rewards) => &rewards[pair..=pair],
            Rewards::PerOutcome(rewards) => &rewards[span(&self.first_outcome, pair)],
        }
    }

    fn scan(&self, states: usize) -> Scan {
        let pairs = self.action.len();
        if self.next.len() < PARALLEL_TRANSITIONS {
            return self.scan_some(0..pairs, states);
        }
        let share = (pairs * (PARALLEL_TRANSITIONS / 8)).div_ceil(self.next.len());
        let parts = (0..pairs.div_ceil(share)).into_par_iter();
        let scans = parts.map(|part| self.scan_some(part * share..pairs.min((part + 1) * share), states));
        threads::parallel(|| {
            scans.reduce(Scan::default, |mut all, mut more| {
                all.off_sum.append(&mut more.off_sum);
                (all.has_zeros, all.names_end) = (all.has_zeros | more.has_zeros, all.names_end | more.names_end);
                Scan { shape: all.shape.merge(more.shape), first_fault: all.first_fault.or(more.first_fault), ..all }
            })
        })
    }

    /// Whole-slice scans vectorise, so they come first, and rows are searched only for a fault known to be there.
    fn scan_some(&self, pairs: Range<usize>, states: usize) -> Scan {
        let outcomes = self.first_outcome[pairs.start] as usize..self.first_outcome[pairs.end] as usize;
        let (next, probability) = (&self.next[outcomes.clone()], &self.probability[outcomes.clone()]);
        let rewards = match &self.rewards {
            Rewards::PerPair(rewards) => &rewards[pairs.clone()],
            Rewards::PerOutcome(rewards) => &rewards[outcomes],
        };
        let mut scan = Scan::default();
        let (mut suspect, mut descents) = (false, 0);
        crate::support::vectorised(
            #[inline(always)]
            || {
                scan.has_zeros = probability.iter().fold(false, |any, &chance| any | (chance <= 0.0));
                scan.names_end = next.iter().fold(false, |any, &next| any | (next >= states as u32));
                suspect = !rewards.iter().fold(true, |all, reward| all & (reward.abs() <= LARGEST_REWARD));
                descents = next.iter().zip(next.iter().skip(1)).map(|(a, b)| u32::from(a >= b)).sum();
            },
        );
        suspect |= scan.has_zeros | scan.names_end;

        for pair in pairs.clone() {
            let row = span(&self.first_outcome, pair);
            let sum = sum(&self.probability[row.clone()]);
            let miss = (sum - 1.0).abs();
            let is_faulty = suspect && self.faulty_outcome(pair, states).is_some();
            if is_faulty || !is_rounded(self.probability[row.clone()].iter().copied(), miss) {
                scan.first_fault = Some(pair);
                break;
            }
            if miss > row.len() as f64 * f64::EPSILON {
                scan.off_sum.push((pair as u32, sum));
                scan.shape.sum_error = scan.shape.sum_error.max(f64::EPSILON);
            } else if miss > scan.shape.sum_error {
                scan.shape.sum_error = miss;
            }
            scan.shape.longest_row = scan.shape.longest_row.max(row.len());
            descents -= u32::from(pair > pairs.start && self.next[row.start - 1] >= self.next[row.start]);
        }
        scan.shape.unordered = descents > 0;
        scan
    }

    /// The first outcome of `pair` that is wrong in itself, and how.
    fn faulty_outcome(&self, pair: usize, states: usize) -> Option<(usize, String)> {
        let rewards = self.rewards_of(pair).iter().cycle();
        span(&self.first_outcome, pair).zip(rewards).find_map(|(outcome, &reward)| {
            let (next, chance) = (self.next[outcome], self.probability[outcome]);
            let fault = if !(chance >= 0.0 && chance.is_finite()) {
                format!("the probability is {chance}; it must be from 0 to 1")
            } else if !reward.is_finite() {
                format!("the reward is {reward}; it must be a finite number (to forbid an action, leave it out)")
            } else if reward.abs() > LARGEST_REWARD {
                format!(
                    "the reward {reward:e} is past the limit of {LARGEST_REWARD:e} (to forbid an action, leave it out)"
                )
            } else if next as usize >= states && next != Model::END {
                format!("the next state is number {next}, but there are only {states} states")
            } else {
                return None;
            };
            Some((outcome, fault))
        })
    }

    fn describe_fault(&self, pair: usize, states: &Labels, actions: &Labels) -> Error {
        let (row, fault) = self.faulty_outcome(pair, states.len()).unwrap_or_else(|| {
            let outcomes = span(&self.first_outcome, pair);
            let total = text::digits(sum(&self.probability[outcomes.clone()]), 8);
            let count = text::counted(outcomes.len(), "outcome");
            (outcomes.start, format!("the probabilities of its {count} sum to {total}; they must sum to 1"))
        });
        let state = states.get(self.first_pair.partition_point(|&first| first as usize <= pair) - 1);
        let message = match self.action[pair] {
            NONE => format!("state '{state}': {fault}"),
            action => format!("state '{state}', action '{}': {fault}", actions.get(action as usize)),
        };
        Error::Row { row, message }
    }

    /// The graph searches take every listed outcome to be possible.
    fn drop_impossible_outcomes(&mut self) {
        let mut terminating = std::mem::take(&mut self.terminating).into_iter().peekable();
        let (mut kept, mut outcome) = (0, 0);
        for end in &mut self.first_outcome[1..] {
            while outcome < *end as usize {
                let terminates = terminating.next_if_eq(&(outcome as u32)).is_some();
                if self.probability[outcome] > 0.0 {
                    (self.next[kept], self.probability[kept]) = (self.next[outcome], self.probability[outcome]);
                    if let Rewards::PerOutcome(rewards) = &mut self.rewards {
                        rewards[kept] = rewards[outcome];
                    }
                    self.terminating.extend(terminates.then_some(kept as u32));
                    kept += 1;
                }
                outcome += 1;
            }
            *end = kept as u32;
        }
        self.next.truncate(kept);
        self.probability.truncate(kept);
        if let Rewards::PerOutcome(rewards) = &mut self.rewards {
            rewards.truncate(kept);
        }
    }
}

/// Sets each pair's expected reward, and says whether the outcomes' own rewards differ from it.
fn average_rewards(dynamics: &mut Dynamics, rewards: &[f64]) -> bool {
    let mut differ = false;
    dynamics.reward.reserve_exact(dynamics.first_outcome.len() - 1);
    for pair in 0..dynamics.first_outcome.len() - 1 {
        let outcomes = span(&dynamics.first_outcome, pair);
        let own = &rewards[outcomes.clone()];
        if own.iter().all(|&reward| reward == own[0]) {
            dynamics.reward.push(own[0]);
            continue;
        }
        differ = true;
        let terms = dynamics.probability[outcomes].iter().copied().zip(own.iter().copied());
        let (mean, error) = RewardError::default().mean(terms);
        dynamics.reward.push(mean);
        dynamics.note_reward_error(error);
    }
    differ
}
