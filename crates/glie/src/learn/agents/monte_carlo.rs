//! On-policy first-visit Monte Carlo control (Sutton and Barto 2018, section 5.4).
//!
//! After each episode, Q(S,A) moves towards the return G that followed the first visit to (S,A). With α = 1/n it is the
//! mean of those returns. An episode that was cut short takes the rest of its return from Q.

use super::prelude::*;
use crate::learn::parts::EpisodeMemory;

/// An episode this long is learned from in parts, so that memory stays bounded.
const LONGEST_EPISODE: usize = 100_000;

#[derive(Clone, Debug)]
pub(crate) struct MonteCarlo {
    q: TabularQ,
    /// Each step's state, action and reward, and whether it was the first visit to its pair.
    episode: Vec<(State, usize, f64, bool)>,
    last_state: Option<State>,
    /// For each pair, how many returns it has had, and whether this episode has visited it.
    returns: Vec<(f64, bool)>,
}

saved_forms! {
    MonteCarlo {
        q: TabularQ, episode: Vec<(State, usize, f64, bool)>, last_state: Option<State>, returns: Vec<(f64, bool)>,
    }
}

impl Agent for MonteCarlo {
    fn about() -> About {
        About::taking(&["init", "alpha", "exploration"])
    }

    fn new(q: TabularQ, _: &Resolved) -> Self {
        Self { q, episode: Vec::new(), last_state: None, returns: Vec::new() }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.q.add_state(actions, rng);
        self.returns.resize(self.q.table.cells().len(), (0.0, false));
    }

    #[inline(always)]
    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.q.choose_softly(state, rng)
    }

    fn observe(&mut self, Transition { state, action, reward, next }: Transition, _: &mut Rng) {
        let is_first = !std::mem::replace(&mut self.returns[self.q.table.pair(state, action)].1, true);
        self.q.count(state, action);
        self.episode.push((state, action, reward, is_first));
        self.last_state = next;
        if self.episode.len() == LONGEST_EPISODE {
            self.end_episode();
        }
    }

    fn swap_episode(&mut self, other: &mut EpisodeMemory) {
        std::mem::swap(&mut self.episode, &mut other.steps);
        std::mem::swap(&mut self.last_state, &mut other.last_state);
    }

    fn end_episode(&mut self) {
        let mut sum = self.q.expected(self.last_state);
        while let Some((state, action, reward, is_first)) = self.episode.pop() {
            sum = reward + self.q.discount * sum;
            if is_first {
                let returns = &mut self.returns[self.q.table.pair(state, action)];
                *returns = (returns.0 + 1.0, false);
                self.q.add(state, action, self.q.alpha.at(returns.0) * (sum - self.q.get(state, action)));
            }
        }
    }
}
