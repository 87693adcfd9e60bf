//! A policy matched to a model, as a weight on each of the model's pairs.

use super::kinds::Policy;
use super::table::Entry;
use crate::model::{Dynamics, Model};
use crate::space::named_state;
use crate::support::{NONE, Result, invalid};

#[derive(Clone)]
pub(crate) struct Weights {
    /// The chance of each pair in its state, at the current number of steps left.
    pub weights: Vec<f64>,
    /// The policy in the model's own numbering.
    pub policy: Policy,
    model: Model,
    steps_left: u64,
    /// The `(steps left, state)` of every change, rising.
    changes: Vec<(u64, usize)>,
}

impl Policy {
    /// Matches the labels to the model's, refusing a state that it lacks and an action that it does not allow.
    pub(crate) fn weights_on(&self, model: &Model) -> Result<Weights> {
        let (states, actions) =
            (self.table().states.positions_in(model.states()), self.actions.positions_in(model.actions()));
        let mut entries = Vec::with_capacity(self.table().entries.items.len());
        let mut is_matched = vec![false; model.states().len()];
        for (own, own_entries) in self.table().entries.rows().enumerate().filter(|(_, entries)| !entries.is_empty()) {
            let state = match states[own] {
                Some(state) => state as usize,
                // A property leaves out the states beyond its goal, and a policy for another may well have those.
                None if model.property().is_some() && model.states().is_combination(&self.table().states.get(own)) => {
                    continue;
                }
                None => {
                    named_state(model.states(), &self.table().states.get(own), "the policy does not fit the problem")?
                }
            };
            if std::mem::replace(&mut is_matched[state], true) {
                invalid!("the policy lists state '{}' twice, written in two ways", model.states().get(state));
            }
            // What a policy says for a terminal state cannot matter.
            for entry in own_entries.iter().filter(|_| !model.actions_in(state).is_empty()) {
                let action = actions[entry.action as usize].unwrap_or(NONE);
                if model.pair_of(state, action).is_none() {
                    let allowed = model
                        .actions_in(state)
                        .iter()
                        .take(8)
                        .map(|&action| model.actions().get(action as usize).to_string());
                    invalid!(
                        "state '{}' does not allow the policy's action '{}'; it allows {}{}",
                        self.table().states.get(own),
                        self.actions.get(entry.action as usize),
                        allowed.collect::<Vec<_>>().join(", "),
                        if model.actions_in(state).len() > 8 { ", …" } else { "" }
                    );
                }
                entries.push((state, Entry { action, ..*entry }));
            }
        }
        for state in (0..model.states().len()).filter(|&state| !is_matched[state]) {
            let fallback = self.fallback_among(Some(model.actions_in(state)), |action| actions[action as usize]);
            entries.extend(fallback.map(|action| (state, Entry::sure(action))));
        }
        let later = entries.iter().filter(|(_, entry)| entry.steps_left > 1);
        let mut changes: Vec<_> = later.map(|&(state, entry)| (entry.steps_left.into(), state)).collect();
        changes.sort_unstable();
        let policy = Policy::assemble(model.states().clone(), model.actions().clone(), entries.into_iter());
        let mut weights =
            Weights { weights: vec![0.0; model.pair_count()], policy, model: model.clone(), steps_left: 1, changes };
        (0..model.states().len()).for_each(|state| weights.weigh(state));
        Ok(weights)
    }
}

impl Weights {
    fn weigh(&mut self, state: usize) {
        let (pairs, entries) = (self.model.dynamics().pairs(state), self.policy.entries_at(state, self.steps_left));
        self.weights[pairs.clone()].fill(if entries.is_empty() { 1.0 / pairs.len() as f64 } else { 0.0 });
        for entry in entries {
            if let Some(pair) = self.model.pair_of(state, entry.action) {
                self.weights[pair] += entry.probability;
            }
        }
    }

    /// Sets the weights for `steps_left`, and says whether any may have changed.
    pub fn move_to(&mut self, steps_left: u64) -> bool {
        let passed = |steps_left: u64| self.changes.partition_point(|change| change.0 <= steps_left);
        let (from, to) = (passed(self.steps_left), passed(steps_left));
        self.steps_left = steps_left;
        (from.min(to)..from.max(to)).for_each(|change| self.weigh(self.changes[change].1));
        from != to
    }

    /// The Markov chain that the weights make of the model.
    pub fn chain(&self) -> Dynamics {
        self.model.dynamics().induced(&self.weights)
    }

    /// Whether the weights stay as they are however many more steps are left.
    pub fn is_steady(&self) -> bool {
        self.changes.last().is_none_or(|change| change.0 <= self.steps_left)
    }
}
