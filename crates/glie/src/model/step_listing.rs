//! Storing the transitions of a problem that is given by its step.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::dynamics::RewardError;
use super::mdp::Model;
use super::pairs::{Pairs, Rewards};
use crate::space::Labels;
use crate::steps::{Definition, Expanded, Expansion};
use crate::support::{Error, Monitor, NONE, Result, limits, span, text, threads};

/// About how many transitions are listed between two looks at the monitor, by a program and by a function.
const WAVES: (usize, usize) = (1 << 19, 1 << 14);
/// Up to this many combinations, the index of a state is looked up in an array.
const DENSE: f64 = (1 << 25) as f64;
const BYTES_PER_TRANSITION: f64 = 32.0;

/// How much is listed.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    /// Whether each outcome keeps its own reward, as a simulator needs.
    pub keeps_rewards: bool,
    /// It gives up past this many transitions.
    pub most: f64,
}

/// The states in the order that they were met.
struct Met {
    keys: Vec<u128>,
    dense: Vec<u32>,
    sparse: HashMap<u128, u32>,
}

impl Met {
    #[inline]
    fn index(&mut self, key: u128) -> u32 {
        let index =
            if self.dense.is_empty() { self.sparse.entry(key).or_insert(NONE) } else { &mut self.dense[key as usize] };
        if *index == NONE {
            *index = self.keys.len() as u32;
            self.keys.push(key);
        }
        *index
    }
}

/// The model, and the variables that were shared between points of a grid; or nothing, if it gave up.
pub(super) fn list(
    definition: &Definition,
    expansion: &Expansion,
    scope: Scope,
    monitor: &mut Monitor,
) -> Result<Option<(Model, Vec<u32>)>> {
    let (product, per_state) = (&definition.product, expansion.transitions_per_state());
    product.ensure_keys_fit()?;
    let end = product.key(&Vec::from_iter(product.variables().iter().map(|variable| variable.codes().end - 1))) + 1;
    let mut met = definition.root.as_ref().map(|root| {
        let dense = if product.size() <= DENSE { vec![NONE; end as usize] } else { Vec::new() };
        let mut met = Met { keys: Vec::new(), dense, sparse: HashMap::default() };
        met.index(product.key(root));
        met
    });
    let rewards = if scope.keeps_rewards { Rewards::PerOutcome(Vec::new()) } else { Rewards::PerPair(Vec::new()) };
    let (mut pairs, mut shared) = (Pairs::empty(rewards), Vec::new());

    let (mut done, mut checked) = (0, 0.0);
    loop {
        let known = met.as_ref().map_or(product.size(), |met| met.keys.len() as f64);
        let rate = if done > 0 { pairs.next.len() as f64 / done as f64 } else { per_state.unwrap_or(0.0) };
        // The first states are seldom typical, so they do not overrule the sample until many are listed.
        let rate = per_state.filter(|_| met.is_none() && 2.0 * (done as f64) < known).unwrap_or(rate);
        if (rate * known).max(known) > scope.most {
            return Ok(None);
        }
        if (rate * known).max(known) > 1.25 * checked {
            checked = (rate * known).max(known);
            ensure_listable(definition, known, rate * known, pairs.next.len())?;
        }
        if done as f64 == known {
            break;
        }
        let budget = if per_state.is_some() { WAVES.0 } else { WAVES.1 };
        let count =
            ((budget as f64 / rate.max(1.0)) as usize).min(if per_state.is_some() { usize::MAX } else { done }).max(2);
        let wave: Range<usize> = done..(done + count).min(known as usize);
        let keys: Vec<_> = met
            .as_ref()
            .map_or_else(|| wave.clone().map(|key| key as u128).collect(), |met| met.keys[wave.clone()].to_vec());
        let expand = |keys: &[u128]| expansion.expand(keys, scope.keeps_rewards);
        let parts = match rate * (keys.len() as f64) < 4096.0 {
            true => vec![expand(&keys)],
            false => threads::parallel(|| keys.par_chunks(share(keys.len())).map(expand).collect()),
        };
        for part in parts {
            let part = part?;
            pairs.append(&part, |key| {
                if key >= end { Model::END } else { met.as_mut().map_or(key as u32, |met| met.index(key)) }
            });
            shared.extend(part.shared);
        }
        done = wave.end;
        monitor.report("states", done as u64, met.is_none().then(|| done as f64 / known));
        monitor.check()?;
    }

    let keys = met.map(|met| pairs.sort_states(met.keys));
    let model = pairs.build(Labels::combined(product, keys), definition.actions.clone()).map_err(Error::without_row)?;
    Ok(Some((model.counting_costs(definition.is_cost), shared)))
}

/// The states of one task: whole batches of lanes, unless there are too few for that.
fn share(states: usize) -> usize {
    if states < 128 { states.div_ceil(4) } else { states.div_ceil(16).next_multiple_of(64) }
}

fn ensure_listable(definition: &Definition, states: f64, transitions: f64, listed: usize) -> Result<()> {
    if states > limits::STATES as f64 {
        return Err(definition.too_many(states));
    }
    let (what, advice) = (
        format!("listing about {} transitions", text::count(transitions)),
        "make the problem smaller, or use learn or simulate",
    );
    limits::ensure_fits(BYTES_PER_TRANSITION * transitions + 100.0 * states - 12.0 * listed as f64, &what, advice)?;
    limits::ensure_at_most(transitions, limits::TRANSITIONS, "transitions")
}

impl Pairs {
    fn empty(rewards: Rewards) -> Self {
        let (action, next, probability, terminating) = Default::default();
        Self { first_pair: vec![0], action, first_outcome: vec![0], next, probability, rewards, terminating }
    }

    fn append(&mut self, part: &Expanded, mut index: impl FnMut(u128) -> u32) {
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
        self.next.extend(part.outcomes.iter().map(|outcome| index(outcome.0)));
        self.probability.extend(part.outcomes.iter().map(|outcome| outcome.1));
    }

    /// Puts the states, which have these keys, in the order of their keys, and returns those.
    fn sort_states(&mut self, mut keys: Vec<u128>) -> Vec<u128> {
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
