//! Smaller models made from a model by merging and dropping states.

use super::graph::{Components, Graph};
use crate::model::Dynamics;
use crate::solve::job::Answer;
use crate::solve::tolerance::Tolerance;
use crate::support::{Jagged, NONE};

pub(crate) struct Reduced {
    pub dynamics: Dynamics,
    /// What became of each original state, and of the ending: a node, or `NONE` if it was dropped.
    pub node_of: Vec<u32>,
    /// The original of each pair, or `NONE` for a pair that stands for staying in a merged component.
    pub origin: Vec<u32>,
}

impl Reduced {
    /// Keeps the chosen states, and the pairs that are given a reward. Those must lead only to kept states.
    pub fn part(source: &Dynamics, keep: impl Fn(usize) -> bool, reward: impl Fn(usize) -> Option<f64>) -> Self {
        let mut nodes = 0..;
        let node_of = (0..source.states()).map(|state| if keep(state) { nodes.next().unwrap_or(NONE) } else { NONE });
        let node_of = node_of.collect();
        Self::new(source, node_of, nodes.start, reward, |_| None)
    }

    /// Merges each component into one node, which keeps the pairs that leave it, and gains one that ends the episode
    /// with the reward for staying in it, if there is one; for -∞ it is a loop that loses. Pairs that are given no reward are dropped.
    pub fn merged(
        source: &Dynamics,
        components: &Components,
        reward: impl Fn(usize) -> Option<f64>,
        staying: impl Fn(usize) -> Option<f64>,
    ) -> Self {
        let mut nodes = components.count as u32..;
        let node = |&component: &u32| if component == NONE { nodes.next().unwrap_or(NONE) } else { component };
        let node_of = components.of_state.iter().map(node).collect();
        let reward = |pair: usize| reward(pair).filter(|_| !components.inside[pair]);
        Self::new(source, node_of, nodes.start, reward, |node| {
            (node < components.count).then(|| staying(node)).flatten()
        })
    }

    /// Goes on to merge the loops that pay nothing, without the choice of staying in them.
    pub fn without_free_loops(self) -> Self {
        let source = &self.dynamics;
        let free = Graph::new(source).end_components(|pair| source.reward[pair] == 0.0);
        let Self { dynamics, node_of, origin } =
            Self::merged(source, &free, |pair| Some(source.reward[pair]), |_| None);
        let through = |first: &[u32], then: &[u32]| {
            first.iter().map(|&at| then.get(at as usize).copied().unwrap_or(NONE)).collect()
        };
        Self { dynamics, node_of: through(&self.node_of, &node_of), origin: through(&origin, &self.origin) }
    }

    fn new(
        source: &Dynamics,
        mut node_of: Vec<u32>,
        nodes: u32,
        reward: impl Fn(usize) -> Option<f64>,
        staying: impl Fn(usize) -> Option<f64>,
    ) -> Self {
        let kept = node_of.iter().enumerate().filter(|(_, node)| **node != NONE);
        let members = Jagged::group(nodes as usize, kept.map(|(state, &node)| (node as usize, state)));
        node_of.push(nodes);
        let (mut dynamics, mut origin) = (Dynamics::derived_from(source), Vec::new());
        dynamics.shape.has_endings = false;
        for (node, states) in members.rows().enumerate() {
            for pair in states.iter().flat_map(|&state| source.pairs(state)) {
                if let Some(reward) = reward(pair) {
                    dynamics.push_pair(
                        reward,
                        source.row(pair).iter().map(|(next, chance)| (node_of[next] as usize, chance)),
                    );
                    if reward == source.reward[pair] {
                        dynamics.note_reward_error(source.reward_error_of(pair));
                    }
                    origin.push(pair as u32);
                }
            }
            if let Some(reward) = staying(node) {
                let (reward, next) = if reward == f64::NEG_INFINITY { (-1.0, node) } else { (reward, nodes as usize) };
                dynamics.push_pair(reward, [(next, 1.0)]);
                origin.push(NONE);
            }
            dynamics.close_state();
            dynamics.shape.has_endings |= dynamics.pairs(node).is_empty();
        }
        dynamics.shape.has_endings |= dynamics.next.contains(&nodes);
        Self { dynamics, node_of, origin }
    }

    /// The tolerance that matches `original`.
    pub fn tolerance(&self, original: &Tolerance) -> Tolerance {
        let start = original.start.iter().map(|&(state, chance)| (self.node_of[state as usize], chance));
        Tolerance { start: start.filter(|start| start.0 != NONE).collect(), ..*original }
    }

    /// The values of the original states. A dropped state gets `dropped`.
    pub fn lift_values(&self, values: &[f64], dropped: f64) -> Vec<f64> {
        self.node_of.iter().map(|&node| values.get(node as usize).copied().unwrap_or(dropped)).collect()
    }

    /// The answer for the original states, under their `policy`. A dropped state gets `dropped`, exactly.
    pub fn lift(&self, answer: Answer, policy: Vec<u32>, dropped: f64) -> Answer {
        let state_bounds = answer.state_bounds.as_ref().map(|bounds| self.lift_values(bounds, 0.0));
        Answer { values: self.lift_values(&answer.values, dropped), policy, state_bounds, ..answer }
    }

    /// The original pairs that `policy` takes.
    pub fn chosen_pairs(&self, policy: &[u32]) -> impl Iterator<Item = usize> {
        let origins = policy.iter().filter_map(|&pair| self.origin.get(pair as usize));
        origins.filter(|&&pair| pair != NONE).map(|&pair| pair as usize)
    }

    /// For each node and the ending, the first original state that became it.
    pub fn members(&self) -> Vec<u32> {
        let mut members = vec![0; self.dynamics.states() + 1];
        let kept = self.node_of.iter().enumerate().rev().filter(|(_, node)| **node != NONE);
        kept.for_each(|(state, &node)| members[node as usize] = state as u32);
        members
    }
}
