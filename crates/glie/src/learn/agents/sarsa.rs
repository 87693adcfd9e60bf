//! SARSA (Rummery and Niranjan 1994; Sutton and Barto 2018, section 6.4).
//!
//! Q(S,A) ← Q(S,A) + α [R + γ Q(S',A') - Q(S,A)], where A' is the action that is then really taken.

use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sarsa {
    q: TabularQ,
    next_action: Option<usize>,
}

impl Agent for Sarsa {
    const PARTS: &[Part] = &[Part::Init, Part::Alpha, Part::Exploration, Part::Tiles];

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q, next_action: None }
    }

    holds_q!();

    #[inline(always)]
    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.next_action.take().unwrap_or_else(|| self.q.choose(state, rng))
    }

    #[inline(always)]
    fn observe(&mut self, Transition { state, action, reward, next }: Transition, rng: &mut Rng) {
        self.next_action = next.map(|next| self.q.choose(next, rng));
        let next_q = next.zip(self.next_action).map_or(0.0, |(next, next_action)| self.q.get(next, next_action));
        self.q.update(state, action, reward + self.q.discount * next_q);
    }

    fn end_episode(&mut self) {
        self.next_action = None;
    }
}
