//! What a tabular agent is.

use super::counts::TransitionCounts;
use super::resolved::{Part, Resolved};
use super::tabular_q::TabularQ;
use crate::space::State;
use crate::support::Rng;

/// ⟨s, a, r, s'⟩: all that an agent sees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transition {
    pub state: State,
    /// The action's place among its state's own.
    pub action: usize,
    pub reward: f64,
    /// None if the episode ended. One that was only cut short still has a next state.
    pub next: Option<State>,
}

pub(crate) trait Agent {
    /// The settings that mean something to this agent. Any other is refused.
    const PARTS: &[Part];

    fn new(q: TabularQ, recipe: &Resolved) -> Self;

    fn values(&self) -> &TabularQ;

    fn values_mut(&mut self) -> &mut TabularQ;

    #[inline(always)]
    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.values_mut().choose(state, rng)
    }

    fn observe(&mut self, transition: Transition, rng: &mut Rng);

    /// The episode is over, whether it ended or was cut short.
    #[inline(always)]
    fn end_episode(&mut self) {}

    fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.values_mut().add_state(actions, rng);
    }

    /// The counts, if the agent keeps any.
    fn experience(&self) -> Option<&TransitionCounts> {
        None
    }

    /// Whether its answer is the solution of its counts, and not its table.
    fn answers_from_counts(&self) -> bool {
        false
    }
}

/// The accessors of an agent that keeps its action values in a field `q`.
macro_rules! holds_q {
    () => {
        #[inline(always)]
        fn values(&self) -> &TabularQ {
            &self.q
        }

        #[inline(always)]
        fn values_mut(&mut self) -> &mut TabularQ {
            &mut self.q
        }
    };
}
pub(crate) use holds_q;
