//! A policy from any table of states and actions.

use glie::policy::Entry;
use glie::typing::renumber;
use glie::{Error, Label, Labels, Model, Monitor, Policy, Result};

use crate::read::{OpenTable, Places, Purpose, Role, Source, TableSettings};

pub(super) fn read(source: Source, settings: &TableSettings) -> Result<Policy> {
    let mut table = OpenTable::new(source, Purpose::Policy, settings)?;
    let (mut state, mut action, mut details, mut places) = (Vec::new(), Vec::new(), Vec::new(), Places::default());
    let mut fallback = Vec::new();
    let known = table.read(&mut Monitor::default(), |batch, place| {
        places.push(state.len(), place);
        for row in 0..batch.state.len() {
            let number = |role: Role, usual: f64| batch.numbers(role).map_or(usual, |column| column[row]);
            let steps_left = number(Role::StepsLeft, 1.0);
            if steps_left.fract() != 0.0 {
                return Err(Error::Row {
                    row,
                    message: format!("steps_left is {steps_left}; it must be a whole number"),
                });
            }
            details.push((steps_left as u32, number(Role::Probability, 1.0), number(Role::Value, f64::NAN)));
        }
        state.extend(&batch.state);
        action.extend(&batch.action);
        fallback.extend(&batch.fallback);
        Ok(())
    })?;
    let (states, variables) = table.states(known.states);
    let states = as_tuples(renumber(states, &mut [&mut state]));
    let actions = as_tuples(renumber(known.actions.into_labels(), &mut [&mut action, &mut fallback]));
    let fallback = ranking(&fallback, &action, &actions).map_err(|error| table.blame(places.locate(error)))?;

    // A row without an action is a terminal state's.
    let rows: Vec<_> = (0..state.len()).filter(|&row| action[row] != Model::NO_ACTION).collect();
    let entry = |&row: &usize| {
        (state[row] as usize, Entry { action: action[row], steps_left: details[row].0, probability: details[row].1 })
    };
    let mut values = vec![f64::NAN; states.len()];
    state
        .iter()
        .zip(&details)
        .filter(|(_, detail)| !detail.2.is_nan())
        .for_each(|(&state, detail)| values[state as usize] = detail.2);
    let policy =
        Policy::new(states, actions, &rows.iter().map(entry).collect::<Vec<_>>()).map_err(|error| match error {
            Error::Row { row, message } => table.blame(places.locate(Error::Row { row: rows[row], message })),
            other => other,
        })?;
    let horizon = details.iter().map(|detail| u64::from(detail.0)).max().filter(|_| table.header.has(Role::StepsLeft));
    let policy = with_known_values(policy, values).with_variables(&variables).with_fallback(&fallback);
    Ok(horizon.into_iter().fold(policy, Policy::with_horizon))
}

/// The fallback, if there is one, and then the other actions by how many rows take them.
fn ranking(fallback: &[u32], taken: &[u32], actions: &Labels) -> Result<Vec<u32>> {
    let Some(&first) = fallback.iter().find(|&&action| action != Model::NO_ACTION) else { return Ok(Vec::new()) };
    if let Some(row) = fallback.iter().position(|action| ![first, Model::NO_ACTION].contains(action)) {
        let message = "the fallback is the one action for all states that are not listed, but this row names another; make them alike, or give --columns ignore=fallback";
        return Err(Error::Row { row, message: message.into() });
    }
    let mut rows = vec![0; actions.len()];
    taken.iter().filter(|&&action| action != Model::NO_ACTION).for_each(|&action| rows[action as usize] += 1);
    let mut ranked: Vec<_> = (0..actions.len() as u32).collect();
    ranked.sort_by_key(|&action| (action != first, std::cmp::Reverse(rows[action as usize])));
    Ok(ranked)
}

/// Labels that were written from tuples of integers become those again.
fn as_tuples(labels: Labels) -> Labels {
    let is_whole = |tuple: &Label| tuple.parts().iter().all(|part| matches!(part, Label::Int(_)));
    let tuple = |label: &Label| Label::parse_tuple(label.as_str()?).filter(is_whole);
    if labels.is_range() { labels } else { labels.iter().map(|label| tuple(&label).unwrap_or(label)).collect() }
}

pub(super) fn with_known_values(policy: Policy, values: Vec<f64>) -> Policy {
    if values.iter().all(|value| value.is_nan()) { policy } else { policy.with_values(values) }
}
