//! Lining up a policy that the user gives with the log that is to evaluate it.

use foldhash::{HashMap, HashSet};

use super::empirical::{Empirical, Subsample};
use super::log::Log;
use super::planning::{Planner, Staged, StagedPolicy, likeliest};
use crate::model::Model;
use crate::policy::{Entry, Policy};
use crate::space::{Label, Labels, folded};
use crate::support::{Result, counted, invalid};

/// The policy's chance of each pair in the log. Where it has no entry it takes its fallback, or if it has none, each of
/// the state's logged actions alike.
pub(super) fn staged(policy: &Policy, planner: &Planner) -> StagedPolicy {
    let (model, log) = (planner.model, planner.model.log);
    let (states, actions) = (log.states.positions_in(policy.states()), policy.actions().positions_in(&log.actions));
    let fallback = Vec::from_iter(policy.fallback().first().map(|&action| Entry::sure(action as usize)));
    let weigh = |left: usize| {
        let mut weights = vec![0.0; model.action.len()];
        for (state, own) in states.iter().enumerate() {
            let entries =
                own.map(|own| policy.entries_at(own as usize, left as u64)).filter(|entries| !entries.is_empty());
            let (pairs, entries) = (model.pairs(state), entries.unwrap_or(&fallback));
            let has_choice = !entries.is_empty() && model.action[pairs.clone()] != [Model::NO_ACTION];
            for pair in pairs.clone() {
                let matching =
                    entries.iter().filter(|entry| actions[entry.action as usize] == Some(model.action[pair]));
                weights[pair] =
                    if has_choice { matching.map(|entry| entry.probability).sum() } else { 1.0 / pairs.len() as f64 };
            }
        }
        weights
    };
    planner.staged(weigh(1), |left, _| weigh(left))
}

/// The action that the log took most often in each state.
pub(super) fn usual_policy(planner: &Planner) -> StagedPolicy {
    let (model, mut weights) = (planner.model, vec![0.0; planner.model.action.len()]);
    for state in 0..model.states() {
        let usual = likeliest(planner, &model.logged.all.tries, state).or(model.pairs(state).next());
        usual.into_iter().for_each(|pair| weights[pair] = 1.0);
    }
    Staged::steady(weights)
}

/// Where a policy acts as the log's own choice does.
pub(super) struct Agreement(Vec<bool>);

impl Agreement {
    pub fn whole(states: usize) -> Self {
        Self(vec![true; states])
    }

    fn between(model: &Empirical, policy: &StagedPolicy, other: &StagedPolicy) -> Self {
        let agrees = |state: usize| {
            model.pairs(state).len() < 2 || policy.first()[model.pairs(state)] == other.first()[model.pairs(state)]
        };
        Self((0..model.states()).map(agrees).collect())
    }

    pub fn differences(&self) -> usize {
        self.0.iter().filter(|&&agrees| !agrees).count()
    }

    /// The agreement of `policy` with what `choose` makes of all the rows, if it is too close to be independent of
    /// them.
    ///
    /// The choice from half of the rows is as far from that of all as that is from the best policy. So even the best
    /// policy, made without this log, would differ in about as many states.
    pub fn if_suspect(
        model: &Empirical,
        policy: &StagedPolicy,
        mut choose: impl FnMut(&Subsample) -> StagedPolicy,
    ) -> Option<Self> {
        let (chosen, half) = (choose(&model.data().all), model.sample(std::array::from_fn(|group| group % 2 == 0)));
        let halves = [&half, &model.rest(&half)].map(|half| Self::between(model, &choose(half), &chosen).differences());
        let (own, expected) = (Self::between(model, policy, &chosen), (halves[0] + halves[1]) as f64 / 2.0);
        (own.differences() as f64 <= f64::max(expected / 3.0, expected - 4.0 * expected.sqrt())).then_some(own)
    }

    /// `chosen` where they agree, and `policy` elsewhere.
    pub fn mix(&self, planner: &Planner, policy: &StagedPolicy, mut chosen: StagedPolicy) -> StagedPolicy {
        for state in (0..self.0.len()).filter(|&state| !self.0[state]) {
            let pairs = planner.model.pairs(state);
            for (left, weights) in chosen.0.iter_mut().enumerate() {
                weights[pairs.clone()].copy_from_slice(&policy.at(left)[pairs.clone()]);
            }
        }
        chosen
    }
}

/// Refuses a policy that the log cannot evaluate, and returns notes on the labels that the two do not share.
pub(super) fn check(policy: &Policy, name: &str, log: &Log, horizon: Option<u64>) -> Result<Vec<String>> {
    if !policy.is_plain_table() {
        invalid!("a log can evaluate a policy over its own states, but not one over bins, tiles or a network");
    }
    if policy.changes_with_time() && horizon.is_none() {
        invalid!("the policy depends on the steps left; give its horizon with --horizon N");
    }
    let states = log.states.positions_in(policy.states());
    if !policy.is_empty() && states.iter().all(Option::is_none) {
        let (own, logged) = (policy.states().get(0), log.states.get(0));
        invalid!(
            "none of the policy's states is in the log: its states look like '{own}', and the log's like '{logged}'"
        );
    }
    let listed = (0..policy.states().len()).filter(|&state| !policy.entries(state).is_empty());
    let mut is_used = vec![false; policy.actions().len()];
    listed.clone().flat_map(|state| policy.entries(state)).for_each(|entry| is_used[entry.action as usize] = true);
    let used = policy.actions().iter().zip(is_used).filter_map(|(action, is_used)| is_used.then_some(action));
    let unknown_states = unknown("state", listed.map(|state| policy.states().get(state)), &log.states)?;
    let unknown_actions = unknown("action", used, &log.actions)?;
    let choices = log.tallies.chunk_by(|a, b| a.0[0] == b.0[0]).filter(|own| own[0].0[1] != own[own.len() - 1].0[1]);
    let is_unlisted = |&state: &usize| states[state].is_none_or(|own| policy.entries(own as usize).is_empty());
    let unlisted: Vec<_> =
        choices.map(|own| own[0].0[0] as usize).filter(is_unlisted).map(|state| log.states.get(state)).collect();

    let some = |labels: &[Label], kind: &str| {
        let which = if labels.len() > 1 { ", such as" } else { "," };
        Some(format!("{}{which} '{}'", counted(labels.len(), kind), labels.first()?))
    };
    // A policy often covers more states than the log, which only matters if they may be the log's under other names.
    let unmatched = some(&unknown_states, "state")
        .map_or(String::new(), |states| format!(" It lists {states}, that the log does not have."));
    let fallback = policy.fallback().first().map(|&action| policy.actions().get(action as usize));
    let acts = fallback.map_or("is taken to act at random".into(), |action| format!("takes '{action}'"));
    let notes = [
        some(&unlisted, "state")
            .map(|states| format!("The {name} has no entry for {states}, and {acts} there.{unmatched}")),
        some(&unknown_actions, "action")
            .map(|actions| format!("The {name} takes {actions}, that the log never shows.")),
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
