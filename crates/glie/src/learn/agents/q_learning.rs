//! Q-learning (Watkins 1989; Sutton and Barto 2018, section 6.5).
//!
//! Q(S,A) ← Q(S,A) + α [R + γ max_a Q(S',a) - Q(S,A)]

use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct QLearning {
    q: TabularQ,
}

impl Agent for QLearning {
    const PARTS: &[Part] = &[Part::Init, Part::Alpha, Part::Exploration, Part::Tiles];

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q }
    }

    holds_q!();

    #[inline(always)]
    fn observe(&mut self, Transition { state, action, reward, next }: Transition, _: &mut Rng) {
        let target = reward + self.q.discount * self.q.max(next);
        self.q.update(state, action, target);
    }
}
