//! A policy that lists its states.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::model::is_rounded;
use crate::space::{Bins, Labels};
use crate::support::{Error, Jagged, Result, Rng, by_chance, invalid, limits, text};

/// One action that a policy takes in a state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The action's index.
    pub action: u32,
    /// It applies from this many steps left upward, until the state's next entry takes over. 1 means always.
    pub steps_left: u32,
    /// The chance of taking it.
    pub probability: f64,
}

impl Entry {
    /// Always `action`.
    pub fn sure(action: usize) -> Self {
        Self { action: action as u32, steps_left: 1, probability: 1.0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PolicyTable {
    pub states: Labels,
    /// Within a state, in rising order of `steps_left`.
    pub entries: Arc<Jagged<Entry>>,
    pub values: Option<Arc<Vec<f64>>>,
    pub horizon: Option<u64>,
    /// They turn observations into states.
    pub bins: Option<Arc<Bins>>,
    pub is_complete: bool,
    pub fallback: Arc<[u32]>,
}

/// The `(state, entry)` that a user gave, validated and in order. An [`Error::Row`] counts those.
pub(super) fn checked_entries(
    states: &Labels,
    actions: &Labels,
    entries: &[(usize, Entry)],
) -> Result<Vec<(usize, Entry)>> {
    let fault = |row: usize, fault: String| Error::Row {
        row,
        message: format!("state '{}': {fault}", states.get(entries[row].0)),
    };
    for (row, &(state, Entry { action, steps_left, probability })) in entries.iter().enumerate() {
        if state >= states.len() || action as usize >= actions.len() {
            invalid!("an entry names a state or an action that has no label");
        } else if !(0.0..=1.002).contains(&probability) {
            return Err(fault(row, format!("the probability is {probability}; it must be from 0 to 1")));
        } else if !(1..=limits::HORIZON).contains(&steps_left.into()) {
            return Err(fault(row, format!("steps_left is {steps_left}; it must be from 1 to {}", limits::HORIZON)));
        }
    }
    let mut rows = Jagged::group(states.len(), entries.iter().map(|entry| entry.0).zip(0..));
    let mut checked = Vec::with_capacity(entries.len());
    let entry = |row: &usize| entries[*row].1;
    for state in 0..states.len() {
        let rows = rows.row_mut(state);
        rows.sort_by_key(|row| entry(row).steps_left);
        if let Some(first) = rows.first().filter(|first| entry(first).steps_left != 1) {
            return Err(fault(*first, "it does not say what to do with 1 step left; add a row for that".into()));
        }
        for stage in rows.chunk_by(|a, b| entry(a).steps_left == entry(b).steps_left) {
            let total: f64 = stage.iter().map(|row| entry(row).probability).sum();
            if !is_rounded(stage.iter().map(|row| entry(row).probability), (total - 1.0).abs()) {
                let found = match stage.len() > 1 && stage.iter().all(|row| entry(row).probability == 1.0) {
                    true => format!("it has {} rows", stage.len()),
                    false => format!("its actions' probabilities sum to {}", text::number(total)),
                };
                return Err(fault(
                    stage[stage.len() - 1],
                    format!("{found}; give it one action, or probabilities that sum to 1"),
                ));
            }
            // Probabilities that already sum to 1 keep their bits, so that a saved policy loads unchanged.
            let total = if (total - 1.0).abs() > stage.len() as f64 * f64::EPSILON { total } else { 1.0 };
            let taken = stage.iter().map(entry).filter(|entry| entry.probability > 0.0);
            checked.extend(taken.map(|entry| (state, Entry { probability: entry.probability / total, ..entry })));
        }
    }
    Ok(checked)
}

/// Draws one of a state's entries.
pub(crate) fn pick<'a>(entries: &'a [Entry], rng: &mut Rng) -> Option<&'a Entry> {
    by_chance(entries, |entry| entry.probability, if entries.len() > 1 { rng.random() } else { 0.0 })
}
