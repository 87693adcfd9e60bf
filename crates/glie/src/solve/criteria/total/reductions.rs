//! From a model without a discount to a stochastic shortest path problem (Bertsekas and Tsitsiklis 1991), which the
//! ordinary methods solve. All of it is read from the graph.
//!
//! Loops that pay nothing are merged into single states that may stay. Any other loop must lose, or the total has no
//! finite limit. States that cannot be sure of avoiding such loops are worth -∞.

use super::prize::Prize;
use super::routes::Routes;
use super::unending::{Endless, Unending};
use crate::model::Dynamics;
use crate::solve::criteria::{average, refine};
use crate::solve::job::{Answer, Job};
use crate::solve::stored::{Bellman, Components, Graph, Reduced};
use crate::solve::tolerance::Tolerance;
use crate::support::NONE;

pub(super) type Solved = Result<Answer, Endless>;
type Solve = fn(&Dynamics, Reducer, &Tolerance, &mut Job) -> Solved;

#[derive(Clone, Copy)]
pub(super) struct Reducer {
    pub unending: Unending,
    pub routes: Routes,
    /// How to start afresh on a model that has become smaller, and so may have come apart.
    pub solve_smaller: Option<Solve>,
}

impl Reducer {
    pub fn solve(self, dynamics: &Dynamics, tolerance: &Tolerance, job: &mut Job) -> Solved {
        let graph = &Graph::new(dynamics);
        let prize = self.solve_smaller.and_then(|_| Prize::of(dynamics));
        // A prize that beats staying for ever is won whatever loops there are.
        let beats_staying = |prize: &Prize| self.unending.value(0.0).is_some_and(|staying| prize.best > staying);
        let (first, last) = if prize.as_ref().is_some_and(beats_staying) { (prize, None) } else { (None, prize) };
        if let Some((rest, policy)) = first.and_then(|prize| prize.merge_winners(graph, self.routes, job)) {
            return self.solve_reduced(&rest, graph, policy, 0.0, tolerance, job);
        }
        if self.unending == Unending::Best {
            let mut policy = vec![NONE; dynamics.states()];
            graph.avoid_ending(&mut policy);
            if policy.iter().any(|&pair| pair != NONE) {
                let finite = Reduced::part(dynamics, |state| policy[state] == NONE, |pair| Some(dynamics.reward[pair]));
                return self.solve_reduced(&finite, graph, policy, f64::INFINITY, tolerance, job);
            }
        } else if let free @ Components { count: 1.., .. } = graph.end_components(|pair| dynamics.reward[pair] == 0.0) {
            let merged =
                Reduced::merged(dynamics, &free, |pair| Some(dynamics.reward[pair]), |_| self.unending.value(0.0));
            let mut answer = self.solve_reduced(&merged, graph, vec![NONE; dynamics.states()], 0.0, tolerance, job)?;
            self.routes.complete(dynamics, graph, &free, &mut answer.policy, job);
            return Ok(answer);
        } else {
            ensure_loops_lose(dynamics, graph, job)?;
            let (ends, safe) = graph.sure_to_end(|_| true);
            if ends.contains(&false) {
                let finite =
                    Reduced::part(dynamics, |state| ends[state], |pair| safe[pair].then_some(dynamics.reward[pair]));
                // Every action is as bad as another in a doomed state; it takes the one that loses least now.
                let policy = Bellman::new(dynamics, 1.0).myopic_policy();
                return self.solve_reduced(&finite, graph, policy, f64::NEG_INFINITY, tolerance, job);
            }
        }
        match last.and_then(|prize| prize.merge_winners(graph, self.routes, job)) {
            Some((rest, policy)) => self.solve_reduced(&rest, graph, policy, 0.0, tolerance, job),
            None => Ok(refine::solve(Bellman::new(dynamics, 1.0), Some(graph), tolerance, job)),
        }
    }

    /// The answer for the model that was reduced. Its choices go into `policy`, and dropped states are worth `dropped`.
    fn solve_reduced(
        self,
        reduced: &Reduced,
        graph: &Graph,
        mut policy: Vec<u32>,
        dropped: f64,
        tolerance: &Tolerance,
        job: &mut Job,
    ) -> Solved {
        let (dynamics, tolerance) = (&reduced.dynamics, &reduced.tolerance(tolerance));
        let answer = match self.solve_smaller {
            _ if dynamics.reward.is_empty() => {
                Ok(Answer::bounded(vec![0.0; dynamics.states() + 1], Vec::new(), 0.0, tolerance.absolute))
            }
            Some(solve) => solve(dynamics, self, tolerance, job),
            None => self.solve(dynamics, tolerance, job),
        };
        let answer =
            answer.map_err(|endless| Endless { state: reduced.members()[endless.state] as usize, ..endless })?;
        reduced.chosen_pairs(&answer.policy).for_each(|pair| policy[graph.owner(pair)] = pair as u32);
        Ok(reduced.lift(answer, policy, dropped))
    }
}

/// Checks that every loop with a gain on it has a negative average reward.
fn ensure_loops_lose(dynamics: &Dynamics, graph: &Graph, job: &mut Job) -> Result<(), Endless> {
    let gains = |pair: usize| dynamics.reward[pair] > 0.0;
    let goes_on = |pair: usize| dynamics.row(pair).iter().all(|(next, _)| !dynamics.is_over(next));
    if !(0..dynamics.reward.len()).any(|pair| gains(pair) && goes_on(pair)) {
        return Ok(());
    }
    let loops = graph.end_components(|_| true);
    let mut may_gain = vec![false; loops.count];
    for (state, _) in dynamics.all_pairs().filter(|&(_, pair)| loops.inside[pair] && gains(pair)) {
        may_gain[loops.of_state[state] as usize] = true;
    }
    if !may_gain.contains(&true) {
        return Ok(());
    }
    let suspect = |state: usize| may_gain.get(loops.of_state[state] as usize) == Some(&true);
    let suspects = Reduced::part(dynamics, suspect, |pair| loops.inside[pair].then_some(dynamics.reward[pair]));
    let (best, gain) = average::solve(&suspects.dynamics, &Tolerance::absolute(0.0), &mut job.aside());
    let recurrent = Graph::new(&suspects.dynamics).recurrent_classes(&best.policy).of_state;
    let endless =
        (0..recurrent.len()).rev().filter(|&node| recurrent[node] != NONE && gain[node] >= -best.bound_at(node));
    match endless.max_by(|&a, &b| gain[a].total_cmp(&gain[b])) {
        Some(node) if !job.monitor.should_stop() => {
            Err(Endless { state: suspects.members()[node] as usize, cancels: gain[node] <= best.bound_at(node) })
        }
        _ => Ok(()),
    }
}
