//! The default agent's loop. It acts greedily on optimistic values of its counts. Those values only steer it: its answer
//! is the solution of the counts themselves.
//!
//! It tries every pair again whenever the run has grown about tenfold, and whenever it sees that the world has changed.

use super::change::{Bets, Detector};
use super::optimism::MISS;
use super::planner::Planner;
use crate::learn::agents::prelude::*;
use crate::learn::agents::{fitted_q, sarsa::Sarsa};
use crate::learn::parts::Rule;
use crate::support::NONE;

/// Everything is tried again when the steps have grown by this factor since it last was, or since the first so many.
const RETRY: (f64, f64) = (9.5, 1200.0);
/// After a change, a pair's counts are worth at most this many tries.
const KEPT_TRIES: f64 = 2.0;
/// An alarm from a pair with fewer tries than this, after a change, is put down to those counts.
const ECHO_TRIES: f64 = 64.0;
/// A routine retry seeks pairs out for this many steps a pair. Those that are harder to reach wait until they are met.
/// After a change, it seeks for much longer.
const SEEKING: f64 = 4.0;

#[derive(Clone, Debug)]
pub(crate) struct Auto {
    /// It holds only the visits.
    q: TabularQ,
    model: TransitionCounts,
    planner: Planner,
    clock: Clock,
    /// None where observations are cut into bins, whose outcomes drift with the policy.
    detector: Option<Detector>,
    /// For each pair, the bets on it, and whether its counts are from before the last change.
    watches: Vec<(Bets, bool)>,
    changes: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
struct Clock {
    steps: f64,
    reviewed_at: f64,
    /// The first tries since then.
    first_tries: f64,
    /// The last step at which it was still trying everything.
    explored_at: f64,
    seeks_until: f64,
}

saved_forms! {
    Auto {
        q: TabularQ, model: TransitionCounts, #[serde(default)] planner: Planner, #[serde(default)] clock: Clock,
        #[serde(default)] detector: Option<Detector>, #[serde(default)] watches: Vec<(Bets, bool)>,
        #[serde(default)] changes: Vec<u64>,
    }
    Clock { steps: f64, reviewed_at: f64, first_tries: f64, explored_at: f64, seeks_until: f64 }
}

impl Auto {
    /// Format 1 has only the counts. All else follows from them.
    #[cold]
    fn rebuild(&mut self) {
        let (table, planner) = (&self.q.table, &mut self.planner);
        self.clock.steps = table.cells().iter().map(|cell| cell.tries).sum();
        (self.clock.explored_at, self.detector) = (self.clock.steps, Some(Detector::default()));
        planner.review(self.clock.steps, self.q.discount);
        for state in 0..table.states() {
            planner.add_state(table.row(state).len());
            for (action, index) in table.pairs(state).enumerate().filter(|&(_, index)| table.cells()[index].tries > 0.0)
            {
                let (tries, outcomes, pair) =
                    (table.cells()[index].tries, self.model.outcomes(index), &mut planner.pairs[index]);
                (pair.tries, pair.missed, pair.is_current) = (tries, MISS.powf(tries), true);
                planner.optimism.repeat(action, tries - 1.0, outcomes.len() > 1);
                outcomes.iter().for_each(|outcome| _ = planner.optimism.widen(outcome.reward, outcome.next == NONE));
                planner.meet(state, self.clock.steps);
            }
        }
        self.watches.resize(planner.pairs.len(), Default::default());
    }

    #[inline(always)]
    fn ensure_built(&mut self) {
        if self.planner.states() < self.q.table.states() {
            self.rebuild();
        }
    }

    fn retry_everything(&mut self, steps_per_pair: f64) {
        self.clock.seeks_until = self.clock.steps + steps_per_pair * self.planner.pairs.len() as f64;
        self.planner.seeks_retries = true;
        self.planner.pairs.iter_mut().for_each(|pair| pair.is_current = false);
        self.planner.start_over();
        self.clock.explored_at = self.clock.steps;
    }

    /// Scales a pair's counts down to at most so many tries.
    fn forget(&mut self, index: usize, kept: f64) {
        let pair = &mut self.planner.pairs[index];
        if pair.tries > kept {
            self.model.scale(index, kept / pair.tries);
            (pair.reward_squares, pair.tries) = (pair.reward_squares * kept / pair.tries, kept);
        }
        self.watches[index] = Default::default();
    }

    /// Forgets what this step shows to be out of date.
    #[inline]
    fn watch(&mut self, index: usize, next: u32, reward: f64) {
        let (Some(detector), (bets, is_old)) = (&mut self.detector, &mut self.watches[index]) else { return };
        let (outcomes, planner) = (self.model.outcomes(index), &self.planner);
        if *is_old {
            let was_sure = outcomes.len() == 1 && planner.pairs[index].reward_squares == 0.0;
            let is_refuted = was_sure && (outcomes[0].next, outcomes[0].reward) != (next, reward);
            self.forget(index, if is_refuted { 0.0 } else { KEPT_TRIES });
        } else if detector
            .sees_change(bets, outcomes, (next, reward), |own| planner.optimism.unscaled(planner.later(own)))
        {
            let is_echo = !self.changes.is_empty() && planner.pairs[index].tries < ECHO_TRIES;
            if !is_echo {
                self.changes.push(self.clock.steps as u64);
                self.watches.iter_mut().for_each(|watch| watch.1 = true);
                self.retry_everything(25.0 * SEEKING);
            }
            self.forget(index, 0.0);
        }
    }

    fn review(&mut self) {
        let Clock { steps, reviewed_at, first_tries, explored_at, .. } = &mut self.clock;
        if std::mem::take(first_tries) > 0.02 * (*steps - *reviewed_at) {
            *explored_at = *steps;
        }
        *reviewed_at = *steps;
        self.planner.review(*steps, self.q.discount);
    }
}

impl Agent for Auto {
    fn about() -> About {
        let (rule, deep) = (Rule::of::<Sarsa>(true), Some(fitted_q::RULE));
        About { rule, deep, model: ModelUse::SolvingShrunk, ..About::taking(&["average"]) }
    }

    fn new(mut q: TabularQ, settings: &Resolved) -> Self {
        q.metrics.epsilon = f64::NAN;
        let (model, mut planner, clock, watches, changes): (_, Planner, _, _, _) = Default::default();
        planner.review(0.0, settings.discount);
        let detector = (!settings.given.cuts_observations()).then(Detector::default);
        Self { q, model, planner, clock, detector, watches, changes }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, _: &mut Rng) {
        self.ensure_built();
        self.q.table.add_state(std::iter::repeat_n(0.0, actions));
        self.planner.add_state(actions);
        self.watches.resize(self.planner.pairs.len(), Default::default());
    }

    #[inline]
    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.ensure_built();
        self.planner.choose(&self.model, state, rng)
    }

    fn observe(&mut self, transition: Transition, _: &mut Rng) {
        self.ensure_built();
        let Transition { state, action, reward, next } = transition;
        let index = self.q.table.pair(state, action);
        self.clock.steps += 1.0;
        self.clock.first_tries += f64::from(self.q.table.count(state, action) == 1.0);
        [Some(state), next].into_iter().flatten().for_each(|met| self.planner.meet(met, self.clock.steps));
        self.watch(index, next.map_or(NONE, |next| next as u32), reward);

        let (is_new, squares) = self.model.record(&self.q.table, transition);
        let pair = &mut self.planner.pairs[index];
        (pair.tries, pair.reward_squares, pair.is_current) = (pair.tries + 1.0, pair.reward_squares + squares, true);
        pair.missed = if pair.missed > 1e-20 { pair.missed * MISS } else { 0.0 };
        if pair.tries > 1.0 {
            self.planner.optimism.repeat(action, 1.0, is_new);
        }
        if self.planner.optimism.widen(reward, next.is_none()) {
            self.planner.start_over();
        }
        if self.clock.steps >= (1.3 * self.clock.reviewed_at).max(self.clock.reviewed_at + 4.0) {
            self.review();
        }
        if self.clock.steps >= RETRY.0 * self.clock.explored_at.max(RETRY.1) {
            self.retry_everything(SEEKING);
        } else if self.planner.seeks_retries && self.clock.steps > self.clock.seeks_until {
            self.planner.seeks_retries = false;
            self.planner.start_over();
        }
        let change = self.planner.update(&self.model, state, action, is_new);
        self.q.metrics.change += self.planner.optimism.unscaled(change.abs());
    }

    fn counts(&self) -> Option<&TransitionCounts> {
        Some(&self.model)
    }

    fn changes(&self) -> &[u64] {
        &self.changes
    }
}
