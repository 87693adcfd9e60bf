//! SARSA (Rummery and Niranjan 1994; Sutton and Barto 2018, section 6.4).
//!
//! Q(S,A) ← Q(S,A) + α [R + γ Q(S',A') - Q(S,A)], where A' is the action that is then really taken.

use super::prelude::*;

#[derive(Clone, Debug)]
pub(crate) struct Sarsa;

impl Target for Sarsa {
    const USES_NEXT_ACTION: bool = true;

    #[inline(always)]
    fn target(step: Backup<impl ActionValues>) -> f64 {
        step.reward + step.discount * step.next.q(step.next_action)
    }
}
