//! Expected SARSA (van Seijen et al. 2009; Sutton and Barto 2018, section 6.6).
//!
//! Q(S,A) ← Q(S,A) + α [R + γ Σ_a π(a|S') Q(S',a) - Q(S,A)]

use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ExpectedSarsa {
    q: TabularQ,
}

impl Agent for ExpectedSarsa {
    const PARTS: &[Part] = &[Part::Init, Part::Alpha, Part::Exploration];

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q }
    }

    holds_q!();

    #[inline(always)]
    fn observe(&mut self, Transition { state, action, reward, next }: Transition, _: &mut Rng) {
        let target = reward + self.q.discount * self.q.expected(next);
        self.q.update(state, action, target);
    }
}
