//! The way through states whose actions all tie, so that the policy really earns their value.

use crate::model::{Dynamics, Model};
use crate::solve::iterate::iterate;
use crate::solve::job::Job;
use crate::solve::stored::{Bellman, Components, Graph, Reduced, StoredOperator};
use crate::solve::tolerance::Tolerance;
use crate::support::NONE;

/// The quickest route is a problem of its own, and can cost many times the answer. A property asks only for a policy
/// that attains its value, so it gets the quickest only through this many transitions.
const FOR_A_PROPERTY: usize = 100_000;

/// Through how many transitions the route is the quickest. Through more, each state takes the action that is likeliest
/// to bring it nearer to the way out.
#[derive(Clone, Copy)]
pub(super) struct Routes(usize);

impl Routes {
    pub fn of(model: &Model) -> Self {
        Self(if model.property().is_some() { FOR_A_PROPERTY } else { usize::MAX })
    }

    /// Gives the states that `must_move` a way to an ending, or to a state that has no `usable` pair.
    pub fn find(
        self,
        dynamics: &Dynamics,
        graph: &Graph,
        must_move: impl Fn(usize) -> bool,
        usable: impl Fn(usize) -> bool,
        policy: &mut [u32],
        job: &mut Job,
    ) {
        if dynamics.next.len() > self.0 {
            let is_there =
                |state: usize| dynamics.is_over(state) || (must_move(state) && !dynamics.pairs(state).any(&usable));
            return graph.lead_to(
                (0..=dynamics.states()).map(is_there).collect(),
                |state, pair| must_move(state) && usable(pair),
                policy,
            );
        }
        let routes = Reduced::part(
            dynamics,
            |state| must_move(state) || dynamics.is_over(state),
            |pair| usable(pair).then_some(-1.0),
        );
        let (steps, ways) = (Bellman::new(&routes.dynamics, 1.0), Graph::new(&routes.dynamics));
        let mut quickest =
            iterate(&mut StoredOperator::new(steps, Some(&ways)), &Tolerance::absolute(0.1), &mut job.aside()).policy;
        ways.make_proper(&mut quickest);
        routes.chosen_pairs(&quickest).for_each(|pair| policy[graph.owner(pair)] = pair as u32);
    }

    /// Completes `policy` inside the `free` loops. Each state heads for the one that leaves its loop, or takes any action
    /// that stays if none does.
    pub fn complete(self, dynamics: &Dynamics, graph: &Graph, free: &Components, policy: &mut [u32], job: &mut Job) {
        let (mut is_left, leaves) = (vec![false; free.count], Vec::from_iter(policy.iter().map(|&pair| pair != NONE)));
        for (&component, _) in
            free.of_state.iter().zip(&leaves).filter(|&(&component, &leaves)| component != NONE && leaves)
        {
            is_left[component as usize] = true;
        }
        if is_left.contains(&true) {
            let must_move = |state: usize| is_left.get(free.of_state[state] as usize) == Some(&true);
            self.find(dynamics, graph, must_move, |pair| free.inside[pair] && !leaves[graph.owner(pair)], policy, job);
        }
        for (state, chosen) in policy.iter_mut().enumerate().filter(|(_, chosen)| **chosen == NONE) {
            *chosen = dynamics.pairs(state).find(|&pair| free.inside[pair]).map_or(NONE, |pair| pair as u32);
        }
    }
}
