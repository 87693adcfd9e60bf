//! Lining up a policy that the user gives with the log that is to judge it.

use foldhash::{HashMap, HashSet};

use super::evidence::{Evidence, Log};
use crate::slips::folded;
use crate::text::counted;
use crate::{Label, Labels, Model, Policy, Result, invalid};

/// The policy's chance of each pair in the log. Where it has no entry, the state's logged actions are equally likely.
pub(super) fn weights_of(policy: &Policy, log: &Log, evidence: &Evidence) -> Result<Vec<f64>> {
    if policy.changes_with_time() || policy.perception().is_some() {
        invalid!(
            "a log can judge a policy over its own states, but not one that depends on the steps left, bins or tiles"
        );
    }
    let (states, actions) = (log.states.positions_in(policy.states()), policy.actions().positions_in(&log.actions));
    if !policy.is_empty() && states.iter().all(Option::is_none) {
        let (own, logged) = (policy.states().get(0), log.states.get(0));
        invalid!(
            "none of the policy's states is in the log: its states look like '{own}', and the log's like '{logged}'"
        );
    }
    let mut weights = vec![0.0; evidence.action.len()];
    for (state, own) in states.into_iter().enumerate() {
        let (pairs, entries) = (evidence.pairs(state), own.map_or(&[][..], |own| policy.entries(own as usize)));
        let has_choice = !entries.is_empty() && evidence.action[pairs.clone()] != [Model::NO_ACTION];
        for pair in pairs.clone() {
            let matching = entries.iter().filter(|entry| actions[entry.action as usize] == Some(evidence.action[pair]));
            weights[pair] =
                if has_choice { matching.map(|entry| entry.probability).sum() } else { 1.0 / pairs.len() as f64 };
        }
    }
    Ok(weights)
}

/// Notes on the labels that the policy and the log do not share. One that is only spelt otherwise is refused.
pub(super) fn mismatches(policy: &Policy, log: &Log, evidence: &Evidence) -> Result<Vec<String>> {
    let listed = (0..policy.states().len()).filter(|&state| !policy.entries(state).is_empty());
    let mut is_used = vec![false; policy.actions().len()];
    listed.clone().flat_map(|state| policy.entries(state)).for_each(|entry| is_used[entry.action as usize] = true);
    let used = policy.actions().iter().zip(is_used).filter_map(|(action, is_used)| is_used.then_some(action));
    let unknown_states = unknown("state", listed.map(|state| policy.states().get(state)), &log.states)?;
    let unknown_actions = unknown("action", used, &log.actions)?;
    let is_unlisted = |(state, own): &(usize, Option<u32>)| {
        evidence.pairs(*state).len() > 1 && own.is_none_or(|own| policy.entries(own as usize).is_empty())
    };
    let unlisted = log.states.positions_in(policy.states()).into_iter().enumerate().filter(is_unlisted);
    let unlisted: Vec<_> = unlisted.map(|(state, _)| log.states.get(state)).collect();

    let some = |labels: &[Label], kind: &str| {
        let which = if labels.len() > 1 { ", such as" } else { "," };
        Some(format!("{}{which} '{}'", counted(labels.len(), kind), labels.first()?))
    };
    // A policy often covers more states than the log, which only matters if they may be the log's under other names.
    let unmatched = some(&unknown_states, "state")
        .map_or(String::new(), |states| format!(" It lists {states}, that the log does not have."));
    let notes = [
        some(&unlisted, "state").map(|states| {
            format!("The policy has no entry for {states}, and is taken to act at random there.{unmatched}")
        }),
        some(&unknown_actions, "action")
            .map(|actions| format!("The policy takes {actions}, that the log never shows.")),
    ];
    Ok(notes.into_iter().flatten().collect())
}

fn unknown(kind: &str, own: impl Iterator<Item = Label> + Clone, logged: &Labels) -> Result<Vec<Label>> {
    let unknown: Vec<_> = own.clone().filter(|label| logged.find(label).is_none()).collect();
    if unknown.is_empty() {
        return Ok(unknown);
    }
    let by_spelling: HashMap<_, _> = unknown.iter().map(|label| (folded(label), label)).collect();
    let own: HashSet<_> = own.collect();
    for meant in logged.iter().filter(|label| !own.contains(label)) {
        if let Some(found) = by_spelling.get(&folded(&meant)) {
            invalid!("the policy has the {kind} '{found}' where the log has '{meant}'; spell them alike");
        }
    }
    Ok(unknown)
}
