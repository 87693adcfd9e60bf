//! One step of experience.

use crate::space::State;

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
