//! SARSA(λ) and Watkins's Q(λ), with replacing traces (Sutton and Barto 2018, sections 12.7 and 12.10).
//!
//! δ ← R + γ Q(S',A') - Q(S,A);  z(S,A) ← 1;  then for every pair, Q ← Q + α δ z and z ← γ λ z.
//! Q(λ) has max_a Q(S',a) in δ, and forgets its traces when A' is not greedy.

use super::AgentKind;
use super::prelude::*;

/// A trace is dropped below this, so that a step costs the recent pairs and not the whole table.
pub(crate) const FAINTEST_TRACE: f64 = 1e-4;

/// Whose value an agent with traces learns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Target {
    /// The policy that it follows.
    Sarsa,
    /// The greedy policy.
    Watkins,
}

impl Target {
    pub fn of(agent: AgentKind) -> Self {
        if matches!(agent, AgentKind::QLearning | AgentKind::QLambda) { Self::Watkins } else { Self::Sarsa }
    }

    /// The value of the next state, and whether the traces outlive the next action.
    #[inline(always)]
    pub fn next_value(self, next: impl ActionValues, next_action: usize) -> (f64, bool) {
        match self {
            Self::Sarsa => (next.q(next_action), true),
            Self::Watkins => (next.max(), next.q(next_action) == next.max()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Traces {
    q: TabularQ,
    target: Target,
    trace_decay: f64,
    traces: Vec<(State, usize, f64)>,
    next_action: Option<usize>,
}

impl Agent for Traces {
    const PARTS: &[Part] = &[Part::Init, Part::Alpha, Part::Exploration, Part::TraceDecay, Part::Tiles];

    fn new(q: TabularQ, recipe: &Resolved) -> Self {
        Self {
            q,
            target: Target::of(recipe.agent),
            trace_decay: recipe.trace_decay,
            traces: Vec::new(),
            next_action: None,
        }
    }

    holds_q!();

    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.next_action.take().unwrap_or_else(|| self.q.choose(state, rng))
    }

    fn observe(&mut self, Transition { state, action, reward, next }: Transition, rng: &mut Rng) {
        self.next_action = next.map(|next| self.q.choose(next, rng));
        let onward = next
            .zip(self.next_action)
            .map(|(next, next_action)| self.target.next_value(self.q.table.row(next), next_action));
        let (next_value, traces_last) = onward.unwrap_or((0.0, false));
        let error = reward + self.q.discount * next_value - self.q.get(state, action);

        self.q.count(state, action);
        self.traces.retain(|&(traced, taken, trace)| trace >= FAINTEST_TRACE && (traced, taken) != (state, action));
        self.traces.push((state, action, 1.0));
        for (state, action, trace) in &mut self.traces {
            self.q.add(*state, *action, self.q.step_size(*state, *action) * error * *trace);
            *trace *= if traces_last { self.q.discount * self.trace_decay } else { 0.0 };
        }
    }

    fn end_episode(&mut self) {
        self.traces.clear();
        self.next_action = None;
    }
}
