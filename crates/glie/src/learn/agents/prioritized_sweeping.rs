//! Prioritized sweeping (Moore and Atkeson 1993; Sutton and Barto 2018, section 8.4), with expected updates.
//!
//! Pairs wait in a queue, ordered by how much a backup would change them. Each real step queues its own pair, and then
//! up to n pairs are backed up, each queueing the pairs that lead to its state.

use std::collections::BinaryHeap;

use super::prelude::*;

/// Changes below this share of the value are not worth queueing: the θ of the book, free of units.
const THRESHOLD: f64 = 1e-6;

#[derive(Clone, Debug)]
pub(crate) struct PrioritizedSweeping {
    q: TabularQ,
    model: TransitionCounts,
    /// The bits of positive floats sort as the floats do. An entry whose priority was raised stays, and is passed over.
    queue: BinaryHeap<(u64, u32, u32)>,
    /// Each pair's priority in the queue, or 0.
    queued: Vec<u64>,
    planning_steps: u64,
}

impl PrioritizedSweeping {
    fn enqueue(&mut self, state: State, action: usize) {
        let (priority, pair) =
            (self.model.bellman_error(&self.q, state, action).abs(), self.q.table.pair(state, action));
        if priority > THRESHOLD * self.q.get(state, action).abs() && priority.to_bits() > self.queued[pair] {
            self.queued[pair] = priority.to_bits();
            self.queue.push((priority.to_bits(), state as u32, action as u32));
        }
    }

    fn dequeue(&mut self) -> Option<(State, usize)> {
        let pair = |state: u32, action: u32| self.q.table.pair(state as State, action as usize);
        if self.queue.len() > 2 * self.queued.len() {
            self.queue.retain(|&(priority, state, action)| self.queued[pair(state, action)] == priority);
        }
        let (_, state, action) = std::iter::from_fn(|| self.queue.pop())
            .find(|&(priority, state, action)| self.queued[pair(state, action)] == priority)?;
        self.queued[pair(state, action)] = 0;
        Some((state as State, action as usize))
    }
}

saved_forms! {
    PrioritizedSweeping {
        q: TabularQ, model: TransitionCounts, queue: BinaryHeap<(u64, u32, u32)>, queued: Vec<u64>, planning_steps: u64,
    }
}

impl Agent for PrioritizedSweeping {
    fn about() -> About {
        About { model: ModelUse::Planning, ..About::taking(&["init", "exploration", "planning_steps"]) }
    }

    fn new(q: TabularQ, settings: &Resolved) -> Self {
        let (model, queue, queued) = Default::default();
        Self { q, model, queue, queued, planning_steps: settings.given.planning_updates() }
    }

    holds_q!();

    fn observe(&mut self, transition: Transition, _: &mut Rng) {
        self.q.table.count(transition.state, transition.action);
        self.model.record(&self.q.table, transition);
        self.queued.resize(self.q.table.cells().len(), 0);
        self.enqueue(transition.state, transition.action);

        for _ in 0..self.planning_steps {
            let Some((state, action)) = self.dequeue() else { break };
            let before = self.q.max(Some(state));
            self.q.add(state, action, self.model.bellman_error(&self.q, state, action));
            if self.q.max(Some(state)) != before {
                let predecessors: smallvec::SmallVec<_, 16> = self.model.predecessors(state).collect();
                predecessors.into_iter().for_each(|(state, action)| self.enqueue(state, action));
            }
        }
    }

    fn counts(&self) -> Option<&TransitionCounts> {
        Some(&self.model)
    }
}
