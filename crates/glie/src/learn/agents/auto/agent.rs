//! The default agent's loop. It acts greedily on optimistic values of its counts. Those values only steer it: its answer
//! is the solution of the counts themselves.
//!
//! It tries every pair again whenever the run has grown about tenfold. When it sees that the world has changed, it explores
//! as if anew, and each pair's old counts stand only until its next try.

use super::change::{Bets, Detector};
use super::optimism::MISS;
use super::planner::Planner;
use crate::approx::ActionValues;
use crate::learn::agents::fitted_q::RULE;
use crate::learn::agents::sarsa::Sarsa;
use crate::learn::parts::{About, Agent, ModelUse, Rule, Successor, TabularQ, Transition, TransitionCounts, holds_q};
use crate::learn::settings::Resolved;
use crate::space::State;
use crate::support::{NONE, Rng, saved_forms};

/// Everything is tried again when the steps have grown by this factor since it last was, or since the first so many.
const RETRY: (f64, f64) = (9.5, 1200.0);
/// A routine retry seeks pairs out for this many steps a pair. Those that are harder to reach wait until they are met.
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
    bets: Vec<Bets>,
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
    /// The step of the last retry or change. Reviews are frequent after it.
    unsettled_at: f64,
}

saved_forms! {
    Auto {
        q: TabularQ, model: TransitionCounts, #[serde(default)] planner: Planner, #[serde(default)] clock: Clock,
        #[serde(default)] detector: Option<Detector>, #[serde(default)] bets: Vec<Bets>,
        #[serde(default)] changes: Vec<u64>,
    }
    Clock { steps: f64, reviewed_at: f64, first_tries: f64, explored_at: f64, unsettled_at: f64 }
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
                planner.meet(state, 0.0);
            }
        }
        planner.review(self.clock.steps, self.q.discount);
        self.bets.resize(planner.pairs.len(), Default::default());
    }

    #[inline(always)]
    fn ensure_built(&mut self) {
        if self.planner.states() < self.q.table.states() {
            self.rebuild();
        }
    }

    /// The steps since the world last changed.
    #[inline]
    fn age(&self) -> f64 {
        self.clock.steps - self.changes.last().map_or(0.0, |&step| step as f64)
    }

    fn unsettle(&mut self) {
        let now = self.clock.steps;
        self.clock = Clock { steps: now, reviewed_at: now, first_tries: 0.0, explored_at: now, unsettled_at: now };
    }

    fn retry_everything(&mut self) {
        self.planner.pairs.iter_mut().for_each(|pair| pair.is_current = false);
        self.planner.seeks_retries = true;
        self.planner.start_over();
        self.unsettle();
    }

    #[cold]
    fn begin_anew(&mut self) {
        self.changes.push(self.clock.steps as u64);
        self.unsettle();
        self.planner = Planner::default();
        self.planner.review(0.0, self.q.discount);
        (0..self.q.table.states()).for_each(|state| self.planner.add_state(self.q.table.row(state).len()));
        self.bets.fill(Bets::default());
    }

    /// Looks for a change, and forgets the pair's counts if they are from before one.
    #[inline]
    fn watch(&mut self, index: usize, next: u32, reward: f64) {
        let (Some(detector), planner) = (&mut self.detector, &self.planner) else { return };
        let later = |outcome: &Successor| planner.optimism.unscaled(planner.later(outcome));
        let is_tried = planner.pairs[index].tries > 0.0;
        if is_tried && detector.sees_change(&mut self.bets[index], self.model.outcomes(index), (next, reward), later) {
            self.begin_anew();
        }
        if self.planner.pairs[index].tries == 0.0 {
            self.model.forget(index);
        }
    }

    fn review(&mut self) {
        let Clock { steps, reviewed_at, first_tries, explored_at, .. } = &mut self.clock;
        if std::mem::take(first_tries) > 0.02 * (*steps - *reviewed_at) {
            *explored_at = *steps;
        }
        *reviewed_at = *steps;
        self.planner.review(self.age(), self.q.discount);
    }
}

impl Agent for Auto {
    fn about() -> About {
        let (rule, deep) = (Rule::of::<Sarsa>(true), Some(RULE));
        About { rule, deep, model: ModelUse::SolvingShrunk, ..About::taking(&["average"]) }
    }

    fn new(mut q: TabularQ, settings: &Resolved) -> Self {
        q.metrics.epsilon = f64::NAN;
        let (model, mut planner, clock, bets, changes): (_, Planner, _, _, _) = Default::default();
        planner.review(0.0, settings.discount);
        let detector = (!settings.given.cuts_observations()).then(Detector::default);
        Self { q, model, planner, clock, detector, bets, changes }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, _: &mut Rng) {
        self.ensure_built();
        self.q.table.add_state(std::iter::repeat_n(0.0, actions));
        self.planner.add_state(actions);
        self.bets.resize(self.planner.pairs.len(), Default::default());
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
        self.watch(index, next.map_or(NONE, |next| next as u32), reward);
        let age = self.age();
        [Some(state), next].into_iter().flatten().for_each(|met| self.planner.meet(met, age));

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
        let Clock { steps, reviewed_at, unsettled_at, .. } = self.clock;
        if steps - reviewed_at >= (0.3 * (reviewed_at - unsettled_at)).max(4.0) {
            self.review();
        }
        if self.clock.steps >= RETRY.0 * self.clock.explored_at.max(RETRY.1) {
            self.retry_everything();
        } else if self.planner.seeks_retries && steps > unsettled_at + SEEKING * self.planner.pairs.len() as f64 {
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
