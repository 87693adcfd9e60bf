//! What following a policy leads to: how episodes end, how long they last, and where the time goes.

use indexmap::IndexMap;

use super::criterion::Criterion;
use super::solution::Solution;
use super::stored::{Graph, LongRun, visits};
use crate::model::{Dynamics, Model};
use crate::support::{Monitor, NONE, Result, reachable};

/// What to expect from the start, under a solution's policy. It is computed to rounding, without a certificate.
#[derive(Clone, Debug)]
pub struct Outlook {
    /// The chance of ending in each state, likeliest first. An ending that names no state is put down to the state that
    /// it came from. With a horizon, only endings within it count.
    pub endings: Vec<(usize, f64)>,
    /// The chance that the episode does not end.
    pub unfinished: f64,
    /// The expected number of steps, which is infinite if the episode may go on for ever.
    pub episode_length: f64,
    /// The expected number of visits to each state, without a discount; infinite where it is visited for ever.
    pub visits: Vec<f64>,
    /// The share of all steps that is spent in each state, in the long run if the episode may go on for ever.
    pub share: Vec<f64>,
}

impl Solution {
    /// What following the policy from the start leads to.
    pub fn outlook(&self, monitor: &mut Monitor) -> Result<Outlook> {
        if !self.model().is_listed() {
            return self.listed(monitor)?.outlook(monitor);
        }
        let model = self.model();
        let mut policy = self.policy().weights_on(model)?;
        let mut start = vec![0.0; model.states().len() + 1];
        model.start().iter().for_each(|&(state, chance)| start[state as usize] += chance);
        let mut ends = IndexMap::new();
        let dynamics = model.dynamics();
        let mut add_endings = |weights: &[f64], occupancy: &[f64]| {
            for (state, pair) in dynamics.all_pairs().filter(|&(state, pair)| occupancy[state] * weights[pair] > 0.0) {
                for outcome in
                    dynamics.outcomes(pair).filter(|&outcome| dynamics.is_final(dynamics.next[outcome] as usize))
                {
                    let outcome = model.outcome(state, pair, outcome);
                    *ends.entry(outcome.next.unwrap_or(state)).or_insert(0.0) +=
                        occupancy[state] * weights[pair] * outcome.probability;
                }
            }
        };
        let live: Vec<_> = (0..=dynamics.states()).map(|state| !dynamics.is_final(state)).collect();
        let over_at_once: Vec<_> = (0..dynamics.states())
            .filter(|&state| !live[state] && start[state] > 0.0)
            .map(|state| (state, start[state]))
            .collect();
        let keep_live =
            |counts: &mut [f64]| counts.iter_mut().zip(&live).for_each(|(count, &live)| *count *= f64::from(live));
        keep_live(&mut start);

        let (mut counts, unfinished, lasting) = if let Criterion::Horizon { steps, .. } = self.criterion() {
            let (mut here, mut counts) = (start, vec![0.0; dynamics.states() + 1]);
            for steps_left in (1..=steps).rev() {
                policy.move_to(steps_left);
                add_endings(&policy.weights, &here);
                let mut next = vec![0.0; here.len()];
                for (state, pair) in
                    dynamics.all_pairs().filter(|&(state, pair)| here[state] * policy.weights[pair] > 0.0)
                {
                    let flow = here[state] * policy.weights[pair];
                    dynamics.row(pair).iter().for_each(|(to, chance)| next[to] += flow * chance);
                }
                counts.iter_mut().zip(&here).for_each(|(count, chance)| *count += chance);
                keep_live(&mut next);
                here = next;
                monitor.check()?;
            }
            (counts, here.iter().sum(), None)
        } else {
            let (mut counts, lasting) =
                without_horizon(model, &dynamics.induced(&policy.weights), &start, &live, monitor);
            keep_live(&mut counts);
            add_endings(&policy.weights, &counts);
            let unfinished: f64 = lasting.iter().sum();
            (counts, unfinished, (unfinished > 0.0).then_some(lasting))
        };
        monitor.check()?;

        counts.pop();
        let time = lasting.clone().unwrap_or_else(|| counts.clone());
        let total: f64 = time.iter().sum();
        let share = time.iter().map(|time| time / total.max(f64::MIN_POSITIVE)).collect();
        for (count, _) in counts.iter_mut().zip(lasting.iter().flatten()).filter(|(_, share)| **share > 0.0) {
            *count = f64::INFINITY;
        }
        over_at_once.into_iter().for_each(|(state, chance)| *ends.entry(state).or_insert(0.0) += chance);
        let mut endings: Vec<_> =
            ends.into_iter().map(|(state, chance): (usize, f64)| (state, chance.min(1.0))).collect();
        endings.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Outlook {
            endings,
            unfinished: f64::min(unfinished, 1.0),
            episode_length: counts.iter().sum(),
            visits: counts,
            share,
        })
    }
}

/// The visits to each state until the episode ends or enters a recurrent class, and the long-run chance of each state.
fn without_horizon(
    model: &Model,
    chain: &Dynamics,
    start: &[f64],
    live: &[bool],
    monitor: &mut Monitor,
) -> (Vec<f64>, Vec<f64>) {
    let states = model.states().len();
    // Leaving out what cannot be reached keeps rounding from lending it a chance.
    let next = |state: usize| chain.successors(state).iter().map(|&next| next as usize).filter(|&next| live[next]);
    let is_reached = reachable(states, (0..states).filter(|&state| start[state] > 0.0), next);
    let policy: Vec<_> =
        (0..states).map(|state| if is_reached[state] { chain.first_pair[state] } else { NONE }).collect();
    let LongRun { classes, share, .. } = LongRun::new(chain, &Graph::new(chain), &policy, monitor);
    let transient: Vec<_> =
        policy.iter().zip(&classes.of_state).map(|(&pair, &class)| if class == NONE { pair } else { NONE }).collect();
    let counts = visits(chain, &transient, 1.0, start, 0.0, monitor);
    let mut entering = vec![0.0; classes.count];
    for (state, &class) in classes.of_state.iter().enumerate().filter(|(_, class)| **class != NONE) {
        entering[class as usize] += counts[state];
    }
    let lasting = |state: usize| {
        entering.get(classes.of_state[state] as usize).map(|chance| f64::max(chance * share[state], f64::MIN_POSITIVE))
    };
    (counts, (0..states).map(|state| lasting(state).unwrap_or(0.0)).collect())
}
