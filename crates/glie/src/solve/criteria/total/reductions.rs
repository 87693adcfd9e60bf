//! From a model without a discount to a stochastic shortest path problem (Bertsekas and Tsitsiklis 1991), which the
//! ordinary methods solve. All of it is read from the graph.
//!
//! Loops that pay nothing are merged into single states that may stay. Any other loop must lose, or the total has no
//! finite limit. States that cannot be sure of avoiding such loops are worth -∞.

use super::unending::{Endless, Unending};
use crate::model::Dynamics;
use crate::solve::criteria::{average, refine};
use crate::solve::iterate::iterate;
use crate::solve::job::{Answer, Job};
use crate::solve::stored::{Bellman, Components, Graph, Reduced, StoredOperator};
use crate::solve::tolerance::Tolerance;
use crate::support::NONE;

/// Endings that pay within this share of each other count as the same.
const SAME: f64 = 1e-12;
/// Fewer than this share of the states are not worth a copy of the model without them.
const WIDE: f64 = 0.125;

type Solved = Result<Answer, Endless>;
type Solve = fn(&Dynamics, Unending, &Tolerance, &mut Job) -> Solved;

#[derive(Clone, Copy)]
pub(super) struct Reducer {
    pub unending: Unending,
    /// How to start afresh on a model that has become smaller, and so may have come apart.
    pub solve_smaller: Option<Solve>,
}

impl Reducer {
    pub fn solve(self, dynamics: &Dynamics, tolerance: &Tolerance, job: &mut Job) -> Solved {
        let graph = &Graph::new(dynamics);
        if self.unending == Unending::Best {
            let mut policy = vec![NONE; dynamics.states()];
            let goes_on = graph.may_never_end(&mut policy);
            if goes_on.contains(&true) {
                let finite = Reduced::part(dynamics, |state| !goes_on[state], |pair| Some(dynamics.reward[pair]));
                return self.solve_reduced(&finite, graph, policy, f64::INFINITY, tolerance, job);
            }
        } else if let free @ Components { count: 1.., .. } = graph.end_components(|pair| dynamics.reward[pair] == 0.0) {
            let merged =
                Reduced::merged(dynamics, &free, |pair| Some(dynamics.reward[pair]), |_| self.unending.value(0.0));
            let mut answer = self.solve_reduced(&merged, graph, vec![NONE; dynamics.states()], 0.0, tolerance, job)?;
            route_within(dynamics, graph, &free, &mut answer.policy, job);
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
        match self.solve_smaller.and_then(|_| without_the_best(dynamics, graph)) {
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
            Some(solve) => solve(dynamics, self.unending, tolerance, job),
            None => self.solve(dynamics, tolerance, job),
        };
        let answer =
            answer.map_err(|endless| Endless { state: reduced.members()[endless.state] as usize, ..endless })?;
        reduced.chosen_pairs(&answer.policy).for_each(|pair| policy[graph.owner(pair)] = pair as u32);
        Ok(reduced.lift(answer, policy, dropped))
    }
}

/// If only endings pay, nothing is worth more than the best of them, such as a chance of 1. Merges the states that can
/// be sure of that, and returns their policy too. There must be no loop that pays nothing.
fn without_the_best(dynamics: &Dynamics, graph: &Graph) -> Option<(Reduced, Vec<u32>)> {
    let ending =
        |pair: usize| dynamics.row(pair).iter().filter(|&(next, _)| dynamics.is_over(next)).map(|it| it.1).sum::<f64>();
    let mut worth = Vec::with_capacity(dynamics.reward.len());
    for (pair, &reward) in dynamics.reward.iter().enumerate() {
        // NaN stands for a pair that neither pays nor ends.
        worth.push(Some(reward / ending(pair)).filter(|worth| !worth.is_infinite())?);
    }
    let best = worth.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let is_best = |pair: usize| worth[pair].is_nan() || best - worth[pair] <= SAME * best.abs();
    if dynamics.reward_error.absolute > 0.0 {
        return None;
    }
    let (is_sure, safe) = graph.sure_to_end(is_best);
    let of_state: Vec<_> =
        (0..dynamics.states()).map(|state| if is_sure[state] && !dynamics.is_over(state) { 0 } else { NONE }).collect();
    if of_state.iter().filter(|&&own| own == 0).count() as f64 <= (WIDE * dynamics.states() as f64).max(1.0) {
        return None;
    }
    let choice =
        |state: usize| dynamics.pairs(state).filter(|&pair| safe[pair]).max_by_key(|&pair| !worth[pair].is_nan());
    let policy = (0..dynamics.states()).map(|state| choice(state).map_or(NONE, |pair| pair as u32)).collect();
    let inside = (0..worth.len()).map(|pair| of_state[graph.owner(pair)] == 0).collect();
    let mut rest = Reduced::merged(
        dynamics,
        &Components { count: 1, of_state, inside },
        |pair| Some(dynamics.reward[pair]),
        |_| Some(best),
    );
    let spread =
        (0..worth.len()).filter(|&pair| safe[pair]).map(|pair| (best - worth[pair]) / best.abs()).fold(0.0, f64::max);
    rest.dynamics.reward_error.relative =
        dynamics.reward_error.relative + spread + Bellman::new(dynamics, 1.0).row_error();
    Some((rest, policy))
}

/// Completes `policy` inside the free loops. All their actions tie, so each state takes the quickest way to the one
/// that leaves its loop, or any action that stays if none does.
fn route_within(dynamics: &Dynamics, graph: &Graph, free: &Components, policy: &mut [u32], job: &mut Job) {
    let mut is_left = vec![false; free.count];
    for (&component, &pair) in free.of_state.iter().zip(&*policy) {
        if component != NONE && pair != NONE {
            is_left[component as usize] = true;
        }
    }
    let must_move = |state: usize| is_left.get(free.of_state[state] as usize) == Some(&true);
    if is_left.contains(&true) {
        let step = |pair: usize| (free.inside[pair] && policy[graph.owner(pair)] == NONE).then_some(-1.0);
        let routes = Reduced::part(dynamics, must_move, step);
        let (steps, ways) = (Bellman::new(&routes.dynamics, 1.0), Graph::new(&routes.dynamics));
        let mut quickest =
            iterate(&mut StoredOperator::new(steps, Some(&ways)), &Tolerance::absolute(0.1), &mut job.aside()).policy;
        ways.make_proper(&mut quickest);
        routes.chosen_pairs(&quickest).for_each(|pair| policy[graph.owner(pair)] = pair as u32);
    }
    for (state, chosen) in policy.iter_mut().enumerate().filter(|(_, chosen)| **chosen == NONE) {
        *chosen = dynamics.pairs(state).find(|&pair| free.inside[pair]).map_or(NONE, |pair| pair as u32);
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
