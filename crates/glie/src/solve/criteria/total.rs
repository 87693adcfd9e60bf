//! Total reward, without a discount.
//!
//! Loops that pay nothing are merged into single states that may stop with 0. Any other loop must lose, or the total
//! has no finite limit. States that cannot be sure of avoiding such loops are worth -∞. What remains is a stochastic
//! shortest path problem (Bertsekas and Tsitsiklis 1991), which the ordinary methods solve.

use super::{average, refine};
use crate::model::{Dynamics, Model};
use crate::solve::iterate::iterate;
use crate::solve::job::{Answer, Job};
use crate::solve::stored::{Bellman, Components, Graph, Reduced, StoredOperator};
use crate::solve::tolerance::Tolerance;
use crate::support::{Error, NONE};

/// A state on a loop whose total reward has no finite limit.
pub(crate) struct Endless {
    pub state: usize,
    /// Whether its gains and losses cancel. Otherwise it gains for ever.
    pub cancels: bool,
}

pub(crate) fn solve(dynamics: &Dynamics, tolerance: &Tolerance, job: &mut Job) -> Result<Answer, Endless> {
    let graph = Graph::new(dynamics);
    let free = graph.end_components(|pair| dynamics.reward[pair] == 0.0);
    if free.count == 0 {
        return solve_without_free_loops(dynamics, graph, tolerance, job);
    }
    let merged = Reduced::merged(dynamics, &free, |pair| Some(dynamics.reward[pair]), |_| Some(0.0));
    let answer =
        solve_without_free_loops(&merged.dynamics, Graph::new(&merged.dynamics), &merged.tolerance(tolerance), job)
            .map_err(|endless| Endless { state: merged.members()[endless.state] as usize, ..endless })?;

    let mut policy = vec![NONE; dynamics.states()];
    merged.chosen_pairs(&answer.policy).for_each(|pair| policy[graph.owner(pair)] = pair as u32);
    route_within(dynamics, &graph, &free, &mut policy, job);
    Ok(merged.lift(answer, policy, 0.0))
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

fn solve_without_free_loops(
    dynamics: &Dynamics,
    graph: Graph,
    tolerance: &Tolerance,
    job: &mut Job,
) -> Result<Answer, Endless> {
    ensure_loops_lose(dynamics, &graph, job)?;
    let (ends, safe) = graph.sure_to_end();
    if !ends.contains(&false) {
        return Ok(refine::solve(Bellman::new(dynamics, 1.0), Some(&graph), tolerance, job));
    }
    let finite = Reduced::part(dynamics, |state| ends[state], |pair| safe[pair].then_some(dynamics.reward[pair]));
    let mut answer = Answer::bounded(vec![0.0], Vec::new(), 0.0, tolerance.absolute);
    if finite.dynamics.states() > 0 {
        answer = refine::solve(Bellman::new(&finite.dynamics, 1.0), None, &finite.tolerance(tolerance), job);
    }
    // Every action is as bad as another in a doomed state; it takes the one that loses least now.
    let mut policy = Bellman::new(dynamics, 1.0).myopic_policy();
    finite.chosen_pairs(&answer.policy).for_each(|pair| policy[graph.owner(pair)] = pair as u32);
    Ok(finite.lift(answer, policy, f64::NEG_INFINITY))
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

impl Endless {
    pub fn refusal(&self, model: &Model) -> Error {
        let state = model.states().get(self.state);
        let fault = match (self.cancels, model.is_cost()) {
            (true, _) => "whose gains and losses cancel, so the total has no limit",
            (false, false) => "that gains for ever, so the total is infinite",
            (false, true) => "whose costs are negative, so the total is infinite",
        };
        Error::Invalid(format!(
            "with discount 1, state '{state}' is on a loop {fault}; use --average (average=True), a horizon, or a discount below 1"
        ))
    }
}
