//! The default agent: optimism on a learned model, in the line of R-max (Brafman and Tennenholtz 2002) and MBIE-EB
//! (Strehl and Littman 2008).
//!
//! It acts greedily on the values of its counts, with each pair made to look better the less it has been tried. Those
//! values only steer it: its answer is the solution of the counts themselves. Rewards are measured from the highest
//! seen, in units of the range seen, so neither their scale nor their offset matters.

use std::collections::VecDeque;

use rand::RngExt;

use super::prelude::*;
use super::sarsa::Sarsa;
use crate::learn::parts::Rule;

/// R max: what an untried pair is taken to pay at every step.
const R_MAX: f64 = 10.0;
/// A pair tried n times gets a pseudo-count of `bonus_scale` times this over n², with the value V max. That evens out
/// the first visits.
const PSEUDO_COUNT: f64 = 100.0;
/// It also gets a bonus of `bonus_scale` times this over n, which fades more slowly and so revisits close calls.
const BONUS: f64 = 2.0;
/// A state's predecessors are queued once its value changes by this share, beyond the state's own bonus.
const THRESHOLD: f64 = 1e-3;

/// Planning is paid for in outcomes looked at: this many come with each step, more with each new outcome, and only so
/// many can be saved up. The cost of a step is therefore bounded, however large the model.
const BUDGET_PER_STEP: f64 = 40.0;
const BUDGET_PER_OUTCOME: f64 = 600.0;
const MOST_BUDGET: f64 = 60_000.0;

#[derive(Clone, Debug)]
pub(crate) struct Auto {
    q: TabularQ,
    model: TransitionCounts,
    optimism: Optimism,
    /// The value of each state when its predecessors were last queued, and whether it waits in the queue.
    announced: Vec<(f64, bool)>,
    queue: VecDeque<State>,
    /// The states from this one up have not been backed up since the optimism changed.
    stale_from: State,
    budget: f64,
}

/// The constants of the optimistic values, which follow what has been seen.
#[derive(Clone, Debug, Default)]
struct Optimism {
    /// The lowest and highest reward seen. An ending counts as paying 0 for ever.
    rewards: Option<(f64, f64)>,
    steps: f64,
    reviewed_at: f64,
    first_tries: f64,
    second_tries: f64,
    /// The second tries that turned out differently from the first.
    differing: f64,

    discount: f64,
    /// The size of the exploration bonus. It is small in a deterministic world, and grows slowly without limit, so
    /// that every pair is tried for ever but a vanishing share of the time.
    bonus_scale: f64,
    /// The recent share of steps that tried something new. Ending an episode is worth that share of V max, since the
    /// next one may begin somewhere less known.
    novelty: f64,
    highest: f64,
    per_range: f64,
    v_max: f64,
    ending: f64,
}

impl Optimism {
    fn review(&mut self, discount: f64) {
        self.novelty = std::mem::take(&mut self.first_tries) / (self.steps - self.reviewed_at).max(1.0);
        self.bonus_scale = (self.differing + 1.0) / (self.second_tries + 1.0) * (1.0 + self.steps / 1e4).powf(0.25);
        // V max has no limit without a discount, so the horizon grows towards the true one.
        self.discount = discount.min(1.0 - 1.0 / self.steps.sqrt().max(100.0));
        self.reviewed_at = self.steps;
        self.rescale();
    }

    fn rescale(&mut self) {
        let (lowest, highest) = self.rewards.unwrap_or_default();
        let horizon = 1.0 / (1.0 - self.discount);
        self.per_range = if highest > lowest { 1.0 / (highest - lowest) } else { 0.0 };
        (self.highest, self.v_max) = (highest, R_MAX * horizon);
        self.ending = self.novelty * self.v_max - highest * self.per_range * horizon;
    }

    /// Takes in one step, and says whether that changed what values mean.
    fn note(&mut self, transition: Transition, tries: f64, differs: bool, discount: f64) -> bool {
        self.steps += 1.0;
        self.first_tries += f64::from(tries == 1.0);
        self.second_tries += f64::from(tries == 2.0);
        self.differing += f64::from(tries == 2.0 && differs);

        let (reward, after) = (transition.reward, if transition.next.is_some() { transition.reward } else { 0.0 });
        let (lowest, highest) = self.rewards.unwrap_or((reward, reward));
        let rewards = Some((lowest.min(reward).min(after), highest.max(reward).max(after)));
        let is_wider = std::mem::replace(&mut self.rewards, rewards) != rewards;
        let is_due = self.steps >= (1.5 * self.reviewed_at).max(16.0);
        match (is_due, is_wider) {
            (true, _) => self.review(discount),
            (false, true) => self.rescale(),
            (false, false) => {}
        }
        is_due || is_wider
    }
}

impl Auto {
    /// Sets Q(s,a) to its optimistic value on the counts, with any self-loop solved exactly.
    #[inline]
    fn revalue(&mut self, state: State, action: usize) {
        let Optimism { discount, bonus_scale, highest, per_range, v_max, ending, .. } = self.optimism;
        let (tries, outcomes) =
            (self.q.table.row(state).tries(action), self.model.outcomes(self.q.table.pair(state, action)));
        let (mut sum, mut stays) = (0.0, 0.0);
        for successor in outcomes {
            let is_stay = successor.next() == Some(state);
            let next_value = successor.next().map_or(ending, |next| self.q.table.row(next).max());
            sum += successor.count
                * ((successor.reward - highest) * per_range + discount * f64::from(!is_stay) * next_value);
            stays += successor.count * f64::from(is_stay);
        }
        let pseudo_count = bonus_scale * PSEUDO_COUNT;
        let value = match tries * tries {
            0.0 => v_max,
            squared => {
                (squared * (sum + bonus_scale * BONUS) + pseudo_count * v_max)
                    / (squared * (tries - discount * stays) + pseudo_count)
            }
        };
        self.budget -= 1.0 + outcomes.len() as f64;
        self.q.table.set(state, action, value);
    }

    fn back_up(&mut self, state: State) {
        (0..self.q.table.row(state).len()).for_each(|action| self.revalue(state, action));
        self.queue_predecessors(state);
    }

    #[inline]
    fn queue_predecessors(&mut self, state: State) {
        let row = self.q.table.row(state);
        let above_worst = row.max() + self.optimism.v_max / R_MAX;
        let change = (row.max() - self.announced[state].0).abs() - THRESHOLD * above_worst.abs();
        if change > 0.0 && change * row.tries(row.greedy(0)).max(1.0) > self.optimism.bonus_scale * BONUS {
            self.announced[state].0 = row.max();
            // A state that everything leads to would break the bound, so its oldest predecessors wait for a visit.
            for (predecessor, _) in self.model.predecessors(state).rev().take(1000) {
                self.budget -= 0.25;
                if !std::mem::replace(&mut self.announced[predecessor].1, true) {
                    self.queue.push_back(predecessor);
                }
            }
        }
    }

    fn plan(&mut self) {
        while self.budget > 0.0 {
            let is_stale = self.stale_from < self.announced.len();
            if is_stale {
                self.stale_from += 1;
                self.back_up(self.stale_from - 1);
            }
            match self.queue.pop_front() {
                Some(state) => {
                    self.announced[state].1 = false;
                    self.back_up(state);
                }
                None if is_stale => {}
                None => return,
            }
        }
    }
}

saved_forms! {
    Auto {
        q: TabularQ, model: TransitionCounts, optimism as "outlook": Optimism, announced as "told": Vec<(f64, bool)>,
        queue: VecDeque<State>, stale_from: State, budget as "credit": f64,
    }
    Optimism {
        rewards: Option<(f64, f64)>, steps: f64, reviewed_at: f64, first_tries: f64, second_tries: f64,
        differing as "surprises": f64, discount: f64, bonus_scale as "doubt": f64, novelty as "freshness": f64,
        highest: f64, per_range: f64, v_max as "hope": f64, ending: f64,
    }
}

impl Agent for Auto {
    fn about() -> About {
        let (rule, deep) = (Rule::of::<Sarsa>(true), Some(super::fitted_q::RULE));
        About { rule, deep, model: ModelUse::SolvingShrunk, ..About::taking(&[]) }
    }

    fn new(mut q: TabularQ, settings: &Resolved) -> Self {
        let mut optimism = Optimism::default();
        optimism.review(settings.discount);
        q.metrics.epsilon = f64::NAN;
        let (model, announced, queue) = Default::default();
        Self { q, model, optimism, announced, queue, stale_from: 0, budget: MOST_BUDGET }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, _: &mut Rng) {
        self.q.table.add_state(std::iter::repeat_n(self.optimism.v_max, actions));
        self.announced.push((if actions == 0 { f64::NAN } else { self.optimism.v_max }, false));
    }

    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        if self.budget > -0.1 * MOST_BUDGET {
            self.back_up(state);
        }
        self.q.table.row(state).greedy(rng.random())
    }

    fn observe(&mut self, transition: Transition, _: &mut Rng) {
        let Transition { state, action, reward, .. } = transition;
        let tries = self.q.table.count(state, action);
        let is_new = self.model.record(&self.q.table, transition);
        let differs = is_new || self.model.outcomes(self.q.table.pair(state, action))[0].reward != reward;
        if self.optimism.note(transition, tries, differs, self.q.discount) {
            self.stale_from = 0;
        }

        let before = self.q.get(state, action);
        self.revalue(state, action);
        self.q.metrics.change +=
            (self.q.get(state, action) - before).abs() * self.optimism.rewards.map_or(0.0, |(low, high)| high - low);
        self.queue_predecessors(state);
        self.budget = MOST_BUDGET.min(self.budget + BUDGET_PER_STEP + f64::from(is_new) * BUDGET_PER_OUTCOME);
        self.plan();
    }

    fn counts(&self) -> Option<&TransitionCounts> {
        Some(&self.model)
    }
}
