//! Models from NumPy and SciPy arrays, copied once and never made dense.

use glie::model::{Pairs, Rewards, Rows};
use glie::{Labels, Result, invalid, limits};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::label::labels;
use crate::matrix::{Matrix, Vector, View, column_index, slice};
use crate::model::Model;
use crate::runtime::{Fallible, finished};

/// Collects pairs in the order of their states.
struct Assembly {
    pairs: Pairs,
    rewards: Vec<f64>,
}

impl Assembly {
    fn new(states: usize, pairs: usize, outcomes: usize, rewards: usize) -> Result<Self> {
        limits::ensure_at_most(states as f64, limits::STATES, "states")?;
        limits::ensure_at_most(outcomes as f64, limits::TRANSITIONS, "transitions")?;
        limits::ensure_fits((12 * outcomes + 8 * (pairs + rewards)) as f64, "this model", "make it smaller")?;
        let (first_pair, action, first_outcome) =
            (Vec::with_capacity(states + 1), Vec::with_capacity(pairs), Vec::with_capacity(pairs + 1));
        let (next, probability) = (Vec::with_capacity(outcomes), Vec::with_capacity(outcomes));
        let pairs = Pairs {
            first_pair,
            action,
            first_outcome,
            next,
            probability,
            rewards: Rewards::PerPair(Vec::new()),
            terminating: Vec::new(),
        };
        Ok(Self { pairs, rewards: Vec::with_capacity(rewards) })
    }

    #[inline]
    fn begin(&mut self, state: usize, action: u32) {
        let pairs = &mut self.pairs;
        while pairs.first_pair.len() <= state {
            pairs.first_pair.push(pairs.action.len() as u32);
        }
        pairs.action.push(action);
        pairs.first_outcome.push(pairs.next.len() as u32);
    }

    /// Takes a sparse matrix whose rows are the pairs in order, which is already the layout of a model. Says whether it
    /// was one.
    fn copy(&mut self, matrix: View, rewards: &[f64], states: &[i64], actions: &[i64]) -> bool {
        let View::Narrow([starts @ .., end], columns, entries) = matrix else { return false };
        let (Some(columns), Some(entries)) = (columns.get(..*end as usize), entries.get(..*end as usize)) else {
            return false;
        };
        let Pairs { first_pair, action, first_outcome, next, probability, .. } = &mut self.pairs;
        let indices = || {
            next.extend(columns.iter().map(|&column| column_index(column)));
            first_outcome.extend(starts.iter().map(|&start| start as u32));
            action.extend(actions.iter().map(|&action| action as u32));
            for (pair, &state) in (0..).zip(states) {
                while first_pair.len() <= state as usize {
                    first_pair.push(pair);
                }
            }
            self.rewards.extend_from_slice(rewards);
        };
        glie::threads::both(entries.len(), indices, || probability.extend_from_slice(entries));
        true
    }

    fn finish(mut self, kind: fn(Vec<f64>) -> Rewards, states: Labels, actions: Labels) -> Result<Model> {
        self.pairs.first_pair.resize(states.len() + 1, self.pairs.action.len() as u32);
        self.pairs.first_outcome.push(self.pairs.next.len() as u32);
        Pairs { rewards: kind(self.rewards), ..self.pairs }.build(states, actions).map(Model)
    }
}

/// One matrix for each action. `rewards` is states by actions, with -inf for a forbidden action, and
/// `transition_rewards` replaces its other entries if there are any. A state whose `terminal` entry is not NaN is worth
/// that.
#[pyfunction]
pub fn model_from_matrices(
    py: Python,
    matrices: Vec<Matrix>,
    rewards: PyReadonlyArray2<f64>,
    transition_rewards: Vec<Matrix>,
    terminal: Vector<f64>,
    names: (Bound<PyAny>, Bound<PyAny>),
) -> Fallible<Model> {
    let (state_labels, action_labels) = (labels(&names.0)?, labels(&names.1)?);
    state_labels.ensure_told_apart("states")?;
    let [matrices, paying] = [&matrices, &transition_rewards]
        .map(|matrices| matrices.iter().map(Matrix::view).collect::<Fallible<Vec<_>>>());
    let (matrices, paying, rewards, terminal) = (matrices?, paying?, rewards.as_array(), terminal.as_array());
    finished(py, 0, |monitor| {
        let (states, outcomes) = (rewards.nrows(), matrices.iter().map(View::entries).sum::<usize>() + terminal.len());
        let mut assembly =
            Assembly::new(states, rewards.len(), outcomes, if paying.is_empty() { rewards.len() } else { outcomes })?;
        let (mut paid_to, mut paid, mut by_state) =
            (Vec::new(), Vec::new(), vec![0.0; if paying.is_empty() { 0 } else { states + 1 }]);
        for (state, own) in rewards.rows().into_iter().enumerate() {
            if state % 256 == 0 {
                monitor.check()?;
            }
            if let Some(&worth) = terminal.get(state).filter(|worth| !worth.is_nan()) {
                if worth != 0.0 {
                    assembly.begin(state, glie::Model::NO_ACTION);
                    assembly.pairs.next.push(glie::Model::END);
                    assembly.pairs.probability.push(1.0);
                    assembly.rewards.push(worth);
                }
                continue;
            }
            let before = assembly.pairs.action.len();
            for (action, (matrix, &reward)) in
                matrices.iter().zip(own).enumerate().filter(|(_, (_, reward))| **reward != f64::NEG_INFINITY)
            {
                let first = assembly.pairs.next.len();
                assembly.begin(state, action as u32);
                matrix.append(state, &mut assembly.pairs.next, &mut assembly.pairs.probability)?;
                let Some(paying) = paying.get(action) else {
                    assembly.rewards.push(reward);
                    continue;
                };
                paying.append(state, &mut paid_to, &mut paid)?;
                paid_to
                    .iter()
                    .zip(paid.drain(..))
                    .for_each(|(&next, reward)| by_state[states.min(next as usize)] += reward);
                assembly
                    .rewards
                    .extend(assembly.pairs.next[first..].iter().map(|&next| by_state[states.min(next as usize)]));
                paid_to.drain(..).for_each(|next| by_state[states.min(next as usize)] = 0.0);
            }
            if assembly.pairs.action.len() == before {
                invalid!("state '{}' allows no action; allow one, or list it in terminal", state_labels.get(state));
            }
        }
        assembly.finish(
            if paying.is_empty() { Rewards::PerPair } else { Rewards::PerOutcome },
            state_labels,
            action_labels,
        )
    })
}

/// One row of `matrix` for each pair, in any order. `actions` indexes `action_labels`.
#[pyfunction]
pub fn model_from_pairs(
    py: Python,
    matrix: Matrix,
    rewards: Vector<f64>,
    pairs: (Vector<i64>, Vector<i64>),
    state_count: usize,
    action_labels: &Bound<PyAny>,
) -> Fallible<Model> {
    let (matrix, rewards, states, actions, action_labels) =
        (matrix.view()?, slice(&rewards)?, slice(&pairs.0)?, slice(&pairs.1)?, labels(action_labels)?);
    finished(py, 0, |_| {
        let key = |row: usize| (states[row], actions[row]);
        let mut order = Vec::new();
        if !(0..rewards.len()).map(key).is_sorted_by(|a, b| a < b) {
            order.extend(0..rewards.len());
            order.sort_unstable_by_key(|&row| key(row));
            if let Some(twice) = order.windows(2).find(|rows| key(rows[0]) == key(rows[1])) {
                invalid!(
                    "state '{}', action '{}' is listed twice",
                    states[twice[0]],
                    action_labels.get(actions[twice[0]] as usize)
                );
            }
        }
        let mut assembly = Assembly::new(state_count, rewards.len(), matrix.entries(), rewards.len())?;
        let mut forbidden = Vec::new();
        let is_copied = order.is_empty()
            && !rewards.contains(&f64::NEG_INFINITY)
            && assembly.copy(matrix, rewards, states, actions);
        for row in
            (0..if is_copied { 0 } else { rewards.len() }).map(|place| order.get(place).copied().unwrap_or(place))
        {
            if rewards[row] == f64::NEG_INFINITY {
                forbidden.push(states[row] as usize);
                continue;
            }
            assembly.begin(states[row] as usize, actions[row] as u32);
            matrix.append(row, &mut assembly.pairs.next, &mut assembly.pairs.probability)?;
            assembly.rewards.push(rewards[row]);
        }
        let model = assembly.finish(Rewards::PerPair, Labels::range(state_count), action_labels)?;
        match forbidden.into_iter().find(|&state| model.0.actions_in(state).is_empty()) {
            Some(state) => invalid!(
                "every action of state '{state}' has the reward -inf; allow one, or leave them out to make it terminal"
            ),
            None => Ok(model),
        }
    })
}

/// `(state, action, next state, probability, reward, terminated)`, by index.
#[pyfunction]
pub fn model_from_rows(
    rows: Vec<(u32, u32, u32, f64, f64, bool)>,
    states: &Bound<PyAny>,
    actions: &Bound<PyAny>,
) -> Fallible<Model> {
    let mut table = Rows::default();
    for (state, action, next, probability, reward, terminated) in rows {
        table.push(state, action, next, probability, reward);
        if terminated {
            table.terminate_last();
        }
    }
    let (states, actions) = (labels(states)?, labels(actions)?);
    states.ensure_told_apart("states")?;
    actions.ensure_told_apart("actions")?;
    Ok(Model(table.build(states, actions)?))
}
