//! One-step temporal-difference control on a table: Q(S,A) ← Q(S,A) + α [target - Q(S,A)].

use std::marker::PhantomData;

use super::agent::{About, Agent, EpisodeMemory, holds_q};
use super::tabular_q::TabularQ;
use super::target::{Rule, Target};
use super::transition::Transition;
use crate::learn::settings::Resolved;
use crate::space::State;
use crate::support::Rng;

#[derive(Clone, Debug)]
pub(crate) struct OneStep<T> {
    pub q: TabularQ,
    pub next_action: Option<usize>,
    pub target: PhantomData<T>,
}

impl<T: Target> Agent for OneStep<T> {
    fn about() -> About {
        About { rule: Rule::of::<T>(false), ..About::taking(T::SETTINGS) }
    }

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q, next_action: None, target: PhantomData }
    }

    holds_q!();

    #[inline(always)]
    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        let chosen = if T::USES_NEXT_ACTION { self.next_action.take() } else { None };
        // A closure here would not be inlined, and cost a quarter of the speed.
        if let Some(action) = chosen { action } else { self.q.choose(state, rng) }
    }

    #[inline(always)]
    fn observe(&mut self, Transition { state, action, reward, next }: Transition, rng: &mut Rng) {
        if T::USES_NEXT_ACTION {
            self.next_action = next.map(
                #[inline(always)]
                |next| self.q.choose(next, rng),
            );
        }
        let target = self.q.backup(reward, next, self.next_action).map_or(reward, T::target);
        self.q.update(state, action, target);
    }

    #[inline(always)]
    fn end_episode(&mut self) {
        self.next_action = None;
    }

    fn swap_episode(&mut self, other: &mut EpisodeMemory) {
        std::mem::swap(&mut self.next_action, &mut other.next_action);
    }
}
