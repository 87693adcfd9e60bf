//! Storing the transitions of a problem that is given by its step.

use rayon::prelude::*;

use super::dynamics::RewardError;
use super::mdp::Model;
use super::pairs::{Pairs, Rewards};
use crate::space::{Product, StateIndex};
use crate::steps::Expanded;
use crate::support::{Monitor, Result, invalid, limits, span, text, threads};

const BYTES_PER_TRANSITION: f64 = 32.0;
/// Fewer transitions than this are not worth sharing between threads.
const FEW: f64 = 4096.0;

/// Where the transitions come from.
pub(super) struct Source<'a> {
    pub product: &'a Product,
    /// The states are those that these reach, or all combinations if there are none.
    pub roots: &'a [u128],
    /// About how many transitions a state has, where that can be told beforehand.
    pub per_state: Option<f64>,
    /// About how many transitions are listed between two looks at the monitor.
    pub wave: usize,
    /// What to do if they are too many.
    pub advice: &'a str,
    pub expand: &'a (dyn Fn(&[u128]) -> Result<Expanded> + Sync),
}

pub(super) struct Listed {
    pub pairs: Pairs,
    /// The key of each state, unless they are all the combinations in order.
    pub keys: Option<Vec<u128>>,
    /// The variables that were shared between points of a grid.
    pub shared: Vec<u32>,
}

/// How much is listed.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    /// Whether each outcome keeps its own reward, as a simulator needs.
    pub keeps_rewards: bool,
    /// It gives up past this many transitions.
    pub most: f64,
}

/// Lists the states in the order that they are met, unless it gives up.
pub(super) fn list(source: Source, scope: Scope, monitor: &mut Monitor) -> Result<Option<Listed>> {
    let Source { product, roots, per_state, expand, .. } = source;
    let mut met = (!roots.is_empty()).then(|| StateIndex::new(product, roots));
    let rewards = if scope.keeps_rewards { Rewards::PerOutcome(Vec::new()) } else { Rewards::PerPair(Vec::new()) };
    let (mut pairs, mut shared, end) = (Pairs::empty(rewards), Vec::new(), product.count());

    let (mut taken, mut checked, mut pending) = (0, 0.0, Vec::<Expanded>::new());
    loop {
        let (known, done) =
            (met.as_ref().map_or(product.size(), |met| met.keys.len() as f64), pairs.first_pair.len() - 1);
        let rate = if done > 0 { pairs.next.len() as f64 / done as f64 } else { per_state.unwrap_or(0.0) };
        // The first states are seldom typical, so they do not overrule the sample until many are listed.
        let rate = per_state.filter(|_| met.is_none() && 2.0 * (done as f64) < known).unwrap_or(rate);
        if (rate * known).max(known) > scope.most {
            return Ok(None);
        }
        if (rate * known).max(known) > 1.25 * checked {
            checked = (rate * known).max(known);
            source.ensure_listable(known, rate * known, pairs.next.len())?;
        }
        if done as f64 == known {
            return Ok(Some(Listed { pairs, keys: met.map(|met| met.keys), shared }));
        }
        let count = (source.wave as f64 / rate.max(1.0)) as usize;
        let count = count.min(if per_state.is_some() { usize::MAX } else { done }).max(2);
        let wave = taken..(taken + count).min(known as usize);
        let keys: Vec<_> = met
            .as_ref()
            .map_or_else(|| wave.clone().map(|key| key as u128).collect(), |met| met.keys[wave.clone()].to_vec());
        let mut store = |parts: &[Expanded]| {
            for part in parts {
                pairs.append(part);
                let next = part.outcomes.iter().map(|outcome| outcome.0);
                match &mut met {
                    Some(met) => met.number(next, &mut pairs.next),
                    None => pairs.next.extend(next.map(|key| if key < end { key as u32 } else { Model::END })),
                }
                shared.extend(&part.shared);
            }
        };
        if rate * (keys.len() as f64) < FEW {
            store(&std::mem::take(&mut pending));
            store(&[expand(&keys)?]);
        } else {
            // Only one thread can number new states, so it stores the last wave while the others work out the next.
            let next = || keys.par_chunks(share(keys.len())).map(expand).collect::<Vec<_>>();
            let ((), parts) = threads::parallel(|| rayon::join(|| store(&pending), next));
            pending = parts.into_iter().collect::<Result<_>>()?;
        }
        taken = wave.end;
        monitor.report("states", taken as u64, met.is_none().then(|| taken as f64 / known));
        monitor.check()?;
    }
}

/// The states of one task: whole batches of lanes, unless there are too few for that.
fn share(states: usize) -> usize {
    if states < 128 { states.div_ceil(4) } else { states.div_ceil(16).next_multiple_of(64) }
}

impl Source<'_> {
    fn ensure_listable(&self, states: f64, transitions: f64, listed: usize) -> Result<()> {
        if states > limits::STATES as f64 {
            let start = if self.roots.is_empty() {
                "give a start, so that only the states that it reaches count; or "
            } else {
                ""
            };
            invalid!("{} states are too many to solve; {start}{}", text::count(states), self.advice);
        }
        let what = format!("listing about {} transitions", text::count(transitions));
        limits::ensure_fits(
            BYTES_PER_TRANSITION * transitions + 100.0 * states - 12.0 * listed as f64,
            &what,
            self.advice,
        )?;
        limits::ensure_at_most(transitions, limits::TRANSITIONS, "transitions")
    }
}

impl Pairs {
    fn empty(rewards: Rewards) -> Self {
        let (action, next, probability, terminating) = Default::default();
        Self { first_pair: vec![0], action, first_outcome: vec![0], next, probability, rewards, terminating }
    }

    /// Adds all but the next states.
    fn append(&mut self, part: &Expanded) {
        part.pairs.iter().for_each(|count| self.first_pair.push(self.first_pair[self.first_pair.len() - 1] + count));
        let mut rest = &part.outcomes[..];
        for &(action, count) in &part.actions {
            let own = rest.split_off(..count as usize).expect("each pair has its outcomes");
            self.action.push(action);
            self.first_outcome.push(self.first_outcome[self.first_outcome.len() - 1] + count);
            match &mut self.rewards {
                Rewards::PerOutcome(rewards) => rewards.extend(own.iter().map(|outcome| outcome.2)),
                Rewards::PerPair(rewards) if own.iter().all(|outcome| outcome.2 == own[0].2) => rewards.push(own[0].2),
                Rewards::PerPair(rewards) => {
                    rewards.push(RewardError::default().mean(own.iter().map(|it| (it.1, it.2))).0)
                }
            }
        }
        self.probability.extend(part.outcomes.iter().map(|outcome| outcome.1));
    }

    /// Puts the states, which have these keys, in the order of their keys, and returns those.
    pub(super) fn sort_states(&mut self, mut keys: Vec<u128>) -> Vec<u128> {
        let mut order: Vec<_> = (0..keys.len() as u32).collect();
        order.sort_unstable_by_key(|&state| keys[state as usize]);
        let mut places = vec![0; keys.len()];
        order.iter().zip(0..).for_each(|(&state, place)| places[state as usize] = place);
        let (Rewards::PerPair(rewards) | Rewards::PerOutcome(rewards)) = &self.rewards;
        let (mut sorted, mut paid) = (Self::empty(Rewards::PerPair(Vec::new())), Vec::with_capacity(rewards.len()));
        sorted.next.reserve_exact(self.next.len());
        sorted.probability.reserve_exact(self.next.len());
        for state in order {
            let pairs = span(&self.first_pair, state as usize);
            let outcomes = self.first_outcome[pairs.start] as usize..self.first_outcome[pairs.end] as usize;
            let moved = |&end: &u32| end - outcomes.start as u32 + sorted.next.len() as u32;
            sorted.first_outcome.extend(self.first_outcome[pairs.start + 1..=pairs.end].iter().map(moved));
            sorted.action.extend(&self.action[pairs.clone()]);
            sorted.first_pair.push(sorted.action.len() as u32);
            sorted.next.extend(
                self.next[outcomes.clone()].iter().map(|&next| places.get(next as usize).unwrap_or(&Model::END)),
            );
            sorted.probability.extend(&self.probability[outcomes.clone()]);
            paid.extend(&rewards[if let Rewards::PerPair(_) = self.rewards { pairs } else { outcomes }]);
        }
        let rewards =
            if let Rewards::PerPair(_) = self.rewards { Rewards::PerPair(paid) } else { Rewards::PerOutcome(paid) };
        *self = Self { rewards, ..sorted };
        keys.sort_unstable();
        keys
    }
}
