//! The default agent: optimism on a learned model, in the line of R-max (Brafman and Tennenholtz 2002) and MBIE-EB
//! (Strehl and Littman 2008).
//!
//! It acts greedily on the values of its counts, with each pair made to look better the less it has been tried. Those
//! values only steer it: its answer is the solution of the counts themselves. Rewards are measured from the highest
//! seen, in units of the range seen, so neither their scale nor their offset matters.

use std::collections::VecDeque;

use rand::RngExt;

use super::prelude::*;

/// What an untried pair is hoped to pay at every step.
const HOPED_REWARD: f64 = 10.0;
/// A pair tried n times gets `doubt` times this over n² imagined tries that go as hoped. That evens out the first
/// tries.
const IMAGINED_TRIES: f64 = 100.0;
/// It also gets a bonus of `doubt` times this over n, which fades more slowly and so revisits close calls.
const BONUS: f64 = 2.0;
/// A state's predecessors hear of a change once it is this share of the value, beyond the state's own bonus.
const NEWS: f64 = 1e-3;

/// Planning is paid for in outcomes looked at: this many come with each step, more with each new outcome, and only so
/// many can be saved up. The cost of a step is therefore bounded, however large the model.
const CREDIT_PER_STEP: f64 = 40.0;
const CREDIT_PER_DISCOVERY: f64 = 600.0;
const MOST_CREDIT: f64 = 60_000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Auto {
    q: TabularQ,
    model: TransitionCounts,
    outlook: Optimism,
    /// The value of each state as its predecessors last heard it, and whether it waits in the queue.
    told: Vec<(f64, bool)>,
    queue: VecDeque<State>,
    /// The states from this one up have not been backed up since the outlook changed.
    stale_from: State,
    credit: f64,
}

/// What the agent believes of the world as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Optimism {
    /// The lowest and highest reward seen. An ending counts as paying 0 for ever.
    rewards: Option<(f64, f64)>,
    steps: f64,
    reviewed_at: f64,
    first_tries: f64,
    second_tries: f64,
    /// The second tries that turned out differently from the first.
    surprises: f64,

    discount: f64,
    /// How much to distrust a count. It is small in a world that repeats itself, and grows slowly without limit, so
    /// that every pair is tried for ever but a vanishing share of the time.
    doubt: f64,
    /// The recent share of steps that tried something new. Ending an episode is worth that much hope, since the next
    /// one may begin somewhere less known.
    freshness: f64,
    highest: f64,
    per_range: f64,
    hope: f64,
    ending: f64,
}

impl Optimism {
    fn review(&mut self, discount: f64) {
        self.freshness = std::mem::take(&mut self.first_tries) / (self.steps - self.reviewed_at).max(1.0);
        self.doubt = (self.surprises + 1.0) / (self.second_tries + 1.0) * (1.0 + self.steps / 1e4).powf(0.25);
        // Hope has no limit without a discount, so the horizon grows towards the true one.
        self.discount = discount.min(1.0 - 1.0 / self.steps.sqrt().max(100.0));
        self.reviewed_at = self.steps;
        self.rescale();
    }

    fn rescale(&mut self) {
        let (lowest, highest) = self.rewards.unwrap_or_default();
        let horizon = 1.0 / (1.0 - self.discount);
        self.per_range = if highest > lowest { 1.0 / (highest - lowest) } else { 0.0 };
        (self.highest, self.hope) = (highest, HOPED_REWARD * horizon);
        self.ending = self.freshness * self.hope - highest * self.per_range * horizon;
    }

    /// Takes in one step, and says whether that changed what values mean.
    fn note(&mut self, transition: Transition, tries: f64, is_surprise: bool, discount: f64) -> bool {
        self.steps += 1.0;
        self.first_tries += f64::from(tries == 1.0);
        self.second_tries += f64::from(tries == 2.0);
        self.surprises += f64::from(tries == 2.0 && is_surprise);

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
        let Optimism { discount, doubt, highest, per_range, hope, ending, .. } = self.outlook;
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
        let imagined = doubt * IMAGINED_TRIES;
        let value = match tries * tries {
            0.0 => hope,
            squared => {
                (squared * (sum + doubt * BONUS) + imagined * hope) / (squared * (tries - discount * stays) + imagined)
            }
        };
        self.credit -= 1.0 + outcomes.len() as f64;
        self.q.table.set(state, action, value);
    }

    fn back_up(&mut self, state: State) {
        (0..self.q.table.row(state).len()).for_each(|action| self.revalue(state, action));
        self.tell_predecessors(state);
    }

    #[inline]
    fn tell_predecessors(&mut self, state: State) {
        let row = self.q.table.row(state);
        let above_worst = row.max() + self.outlook.hope / HOPED_REWARD;
        let news = (row.max() - self.told[state].0).abs() - NEWS * above_worst.abs();
        if news > 0.0 && news * row.tries(row.greedy(0)).max(1.0) > self.outlook.doubt * BONUS {
            self.told[state].0 = row.max();
            // A state that everything leads to would break the bound, so its oldest predecessors wait for a visit.
            for (predecessor, _) in self.model.predecessors(state).rev().take(1000) {
                self.credit -= 0.25;
                if !std::mem::replace(&mut self.told[predecessor].1, true) {
                    self.queue.push_back(predecessor);
                }
            }
        }
    }

    fn plan(&mut self) {
        while self.credit > 0.0 {
            let is_stale = self.stale_from < self.told.len();
            if is_stale {
                self.stale_from += 1;
                self.back_up(self.stale_from - 1);
            }
            match self.queue.pop_front() {
                Some(state) => {
                    self.told[state].1 = false;
                    self.back_up(state);
                }
                None if is_stale => {}
                None => return,
            }
        }
    }
}

impl Agent for Auto {
    const PARTS: &[Part] = &[Part::Counts, Part::Tiles];

    fn new(mut q: TabularQ, recipe: &Resolved) -> Self {
        let mut outlook = Optimism::default();
        outlook.review(recipe.discount);
        q.gauges.epsilon = f64::NAN;
        let (model, told, queue) = Default::default();
        Self { q, model, outlook, told, queue, stale_from: 0, credit: MOST_CREDIT }
    }

    holds_q!();

    fn add_state(&mut self, actions: usize, _: &mut Rng) {
        self.q.table.add_state(std::iter::repeat_n(self.outlook.hope, actions));
        self.told.push((if actions == 0 { f64::NAN } else { self.outlook.hope }, false));
    }

    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        if self.credit > -0.1 * MOST_CREDIT {
            self.back_up(state);
        }
        self.q.table.row(state).greedy(rng.random())
    }

    fn observe(&mut self, transition: Transition, _: &mut Rng) {
        let Transition { state, action, reward, .. } = transition;
        let tries = self.q.table.count(state, action);
        let is_new = self.model.record(&self.q.table, transition);
        let is_surprise = is_new || self.model.outcomes(self.q.table.pair(state, action))[0].reward != reward;
        if self.outlook.note(transition, tries, is_surprise, self.q.discount) {
            self.stale_from = 0;
        }

        let before = self.q.get(state, action);
        self.revalue(state, action);
        self.q.gauges.change +=
            (self.q.get(state, action) - before).abs() * self.outlook.rewards.map_or(0.0, |(low, high)| high - low);
        self.tell_predecessors(state);
        self.credit = MOST_CREDIT.min(self.credit + CREDIT_PER_STEP + f64::from(is_new) * CREDIT_PER_DISCOVERY);
        self.plan();
    }

    fn experience(&self) -> Option<&TransitionCounts> {
        Some(&self.model)
    }

    fn answers_from_counts(&self) -> bool {
        true
    }
}
