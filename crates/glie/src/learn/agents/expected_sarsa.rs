//! Expected SARSA (van Seijen et al. 2009; Sutton and Barto 2018, section 6.6).
//!
//! Q(S,A) ← Q(S,A) + α [R + γ Σ_a π(a|S') Q(S',a) - Q(S,A)]

use super::prelude::*;

#[derive(Clone, Debug)]
pub(crate) struct ExpectedSarsa;

impl Target for ExpectedSarsa {
    const APPROXIMATES: bool = false;

    #[inline(always)]
    fn target(step: Backup<impl ActionValues>) -> f64 {
        step.reward + step.discount * step.explorer.expected_q(step.next)
    }
}
