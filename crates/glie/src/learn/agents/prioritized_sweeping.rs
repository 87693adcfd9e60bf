//! Prioritized sweeping (Moore and Atkeson 1993; Sutton and Barto 2018, section 8.4), with expected updates.
//!
//! Pairs wait in a queue, ordered by how much a backup would change them. Each real step queues its own pair, and then
//! up to n pairs are backed up, each queueing the pairs that lead to its state.

use std::collections::BTreeSet;

use super::prelude::*;

/// Changes below this share of the value are not worth queueing: the θ of the book, free of units.
const THRESHOLD: f64 = 1e-6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PrioritizedSweeping {
    q: ActionValues,
    model: Experience,
    /// The bits of positive floats sort as the floats do.
    queue: BTreeSet<(u64, State, usize)>,
    /// Each pair's priority in the queue, or 0.
    queued: Vec<u64>,
    planning_steps: u64,
}

impl PrioritizedSweeping {
    fn enqueue(&mut self, state: State, action: usize) {
        let (priority, pair) = (self.model.surprise(&self.q, state, action).abs(), self.q.table.pair(state, action));
        if priority > THRESHOLD * self.q.get(state, action).abs() && priority.to_bits() > self.queued[pair] {
            let before = std::mem::replace(&mut self.queued[pair], priority.to_bits());
            self.queue.remove(&(before, state, action));
            self.queue.insert((priority.to_bits(), state, action));
        }
    }
}

impl Agent for PrioritizedSweeping {
    const PARTS: &[Part] = &[Part::Counts, Part::Init, Part::Exploration, Part::PlanningSteps];

    fn new(q: ActionValues, recipe: &Recipe) -> Self {
        let (model, queue, queued) = Default::default();
        Self { q, model, queue, queued, planning_steps: recipe.planning_steps }
    }

    holds_q!();

    fn observe(&mut self, transition: Transition, _: &mut Rng) {
        self.q.table.count(transition.state, transition.action);
        self.model.record(&self.q.table, transition);
        self.queued.resize(self.q.table.cells().len(), 0);
        self.enqueue(transition.state, transition.action);

        for _ in 0..self.planning_steps {
            let Some((_, state, action)) = self.queue.pop_last() else { break };
            self.queued[self.q.table.pair(state, action)] = 0;
            let before = self.q.max(Some(state));
            self.q.add(state, action, self.model.surprise(&self.q, state, action));
            if self.q.max(Some(state)) != before {
                let predecessors: smallvec::SmallVec<[_; 16]> = self.model.predecessors(state).collect();
                predecessors.into_iter().for_each(|(state, action)| self.enqueue(state, action));
            }
        }
    }

    fn experience(&self) -> Option<&Experience> {
        Some(&self.model)
    }
}
