//! Temporal-difference control with replacing traces (Sutton and Barto 2018, sections 12.7 and 12.10).
//!
//! δ ← target - Q(S,A);  z(S,A) ← 1;  then for every pair, Q ← Q + α δ z and z ← γ λ z.

use std::marker::PhantomData;

use super::agent::{About, Agent, EpisodeMemory, holds_q};
use super::tabular_q::TabularQ;
use super::target::{Rule, Target};
use super::transition::Transition;
use crate::learn::settings::Resolved;
use crate::space::State;
use crate::support::Rng;

/// A trace is dropped below this, so that a step costs the recent pairs and not the whole table.
const FAINTEST_TRACE: f64 = 1e-4;

#[derive(Clone, Debug)]
pub(crate) struct Traces<T> {
    pub q: TabularQ,
    pub trace_decay: f64,
    pub traces: Vec<(State, usize, f64)>,
    pub next_action: Option<usize>,
    pub target: PhantomData<T>,
}

impl<T: Target> Traces<T> {
    #[inline(always)]
    fn choose(&mut self, state: State, rng: &mut Rng) -> usize {
        if T::USES_NEXT_ACTION { self.q.choose_softly(state, rng) } else { self.q.choose(state, rng) }
    }
}

impl<T: Target> Agent for Traces<T> {
    fn about() -> About {
        About { rule: Rule::of::<T>(true), ..About::taking(&["init", "alpha", "exploration", "trace_decay"]) }
    }

    fn new(q: TabularQ, settings: &Resolved) -> Self {
        Self { q, trace_decay: settings.given.lambda(), traces: Vec::new(), next_action: None, target: PhantomData }
    }

    holds_q!();

    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.next_action.take().unwrap_or_else(|| self.choose(state, rng))
    }

    fn observe(&mut self, Transition { state, action, reward, next }: Transition, rng: &mut Rng) {
        self.next_action = next.map(|next| self.choose(next, rng));
        let step = self.q.backup(reward, next, self.next_action);
        let error = step.map_or(reward, T::target) - self.q.get(state, action);
        let decay = if step.is_some_and(T::keeps_traces) { self.q.discount * self.trace_decay } else { 0.0 };

        self.q.count(state, action);
        self.traces.retain(|&(traced, taken, trace)| trace >= FAINTEST_TRACE && (traced, taken) != (state, action));
        self.traces.push((state, action, 1.0));
        for (state, action, trace) in &mut self.traces {
            self.q.add(*state, *action, self.q.step_size(*state, *action) * error * *trace);
            *trace *= decay;
        }
    }

    fn end_episode(&mut self) {
        self.traces.clear();
        self.next_action = None;
    }

    fn swap_episode(&mut self, other: &mut EpisodeMemory) {
        std::mem::swap(&mut self.next_action, &mut other.next_action);
        std::mem::swap(&mut self.traces, &mut other.traces);
    }
}
