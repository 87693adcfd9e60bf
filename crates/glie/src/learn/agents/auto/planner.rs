//! The optimistic values of the counts, kept up to date by a bounded amount of planning at each step.

use std::collections::VecDeque;

use rand::RngExt;

use super::optimism::{Optimism, novelty};
use crate::learn::parts::{Successor, TransitionCounts};
use crate::space::State;
use crate::support::{Rng, saved_forms};

/// The variance of a random action where it has shown only one outcome, in multiples of the usual one.
const UNSEEN_VARIANCE: f64 = 100.0;
/// A choice stands until its pair's tries have grown by this share, or the state's values change.
const RECONSIDER: f64 = 1.0 / 32.0;
/// Planning is paid for in outcomes looked at: this many come with each step, more with each new outcome, and only so
/// many can be saved up. The cost of a step is therefore bounded, however large the model.
const BUDGET_PER_STEP: f64 = 40.0;
const BUDGET_PER_OUTCOME: f64 = 120.0;
const MOST_BUDGET: f64 = 300_000.0;
/// Past this many pairs each look waits for memory, so a step pays for fewer.
const CACHED_PAIRS: usize = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pair {
    /// The sum of its counts, and of its rewards' squared distances from the means for their outcomes.
    pub tries: f64,
    pub reward_squares: f64,
    /// The chance that its tries have missed an outcome, if it is random.
    pub missed: f64,
    /// Whether it has been tried since the last call to try everything. If not, it is tried at the next chance.
    pub is_current: bool,
    q: f64,
    /// The sum of the squared deviations of r + γU(s').
    squares: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    first: u32,
    actions: u32,
    value: f64,
    /// Its value when its predecessors were last queued.
    announced: f64,
    is_queued: bool,
    /// The action that was last chosen, and for how many more visits that stands.
    choice: [u32; 2],
    met: Option<f64>,
    novelty: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Planner {
    pub optimism: Optimism,
    pub pairs: Vec<Pair>,
    /// Whether the pairs that await a retry are worth V max, and so a journey.
    pub seeks_retries: bool,
    nodes: Vec<Node>,
    queue: VecDeque<State>,
    /// The states from this one up have not been backed up since the optimism changed.
    stale_from: State,
    /// How far the budget is below its most.
    spent: f64,
    /// How often a value has fallen while it was above any real one.
    falls: usize,
}

saved_forms! {
    Pair { tries: f64, reward_squares: f64, missed: f64, is_current: bool, q: f64, squares: f64 }
    Node {
        first: u32, actions: u32, value: f64, announced: f64, is_queued: bool, choice: [u32; 2], met: Option<f64>,
        novelty: f64,
    }
    Planner {
        optimism: Optimism, pairs: Vec<Pair>, seeks_retries: bool, nodes: Vec<Node>, queue: VecDeque<State>, stale_from: State, spent: f64,
        falls: usize,
    }
}

impl Planner {
    pub fn states(&self) -> usize {
        self.nodes.len()
    }

    pub fn add_state(&mut self, actions: usize) {
        let (first, value) = (self.pairs.len() as u32, self.optimism.v_max);
        self.optimism.add_actions(actions);
        self.pairs.resize(self.pairs.len() + actions, Pair { q: value, missed: 1.0, ..Pair::default() });
        self.nodes.push(Node {
            first,
            actions: actions as u32,
            value,
            announced: value,
            novelty: 1.0,
            ..Node::default()
        });
    }

    #[inline]
    pub fn meet(&mut self, state: State, steps: f64) {
        self.nodes[state].met.get_or_insert(steps);
    }

    /// Has every state backed up again.
    pub fn start_over(&mut self) {
        self.stale_from = 0;
    }

    pub fn review(&mut self, steps: f64, discount: f64) {
        // No real value is above 0. Where V max shows through, the variance is mostly its own, so it is capped.
        let variance = |pair: &Pair| (pair.squares / (pair.tries - 1.0)).min(if pair.q > 0.0 { 0.1 } else { f64::MAX });
        let variances = self.pairs.iter().filter(|pair| pair.tries > 1.0).map(variance);
        let (count, sum) = variances.fold((0.0, 0.0), |(count, sum), variance| (count + 1.0, sum + variance));
        self.optimism.review(steps, discount, sum / f64::max(count, 1.0));
        self.nodes.iter_mut().for_each(|node| node.novelty = node.met.map_or(1.0, |met| novelty(met, steps)));
        self.start_over();
    }

    /// γU(s') for an outcome.
    #[inline]
    pub fn later(&self, outcome: &Successor) -> f64 {
        self.optimism.discount * outcome.next().map_or(self.optimism.ending, |next| self.nodes[next].value)
    }

    /// Sets Q(s,a) to its optimistic value on the counts, with any self-loop solved exactly.
    #[inline]
    fn revalue(&mut self, model: &TransitionCounts, state: State, action: usize) {
        let (Optimism { discount, bonus, variance, per_range, v_max, .. }, node) = (&self.optimism, &self.nodes[state]);
        let index = node.first as usize + action;
        let Pair { tries, reward_squares, missed, is_current, .. } = self.pairs[index];
        self.spent += 1.0;
        if tries == 0.0 || (!is_current && self.seeks_retries) {
            self.pairs[index].q = *v_max;
            return;
        }
        // Sums are taken from the state's own value, so that the squares lose no digits.
        let (mut sum, mut squares, mut stays, outcomes) = (0.0, 0.0, 0.0, model.outcomes(index));
        for outcome in outcomes {
            let lead = self.optimism.scaled(outcome.reward) + self.later(outcome) - node.value;
            (sum, squares) = (sum + outcome.count * lead, squares + outcome.count * lead * lead);
            stays += discount * outcome.count * f64::from(outcome.next() == Some(state));
        }
        let among_outcomes = if outcomes.len() > 1 { (squares - sum * sum / tries).max(0.0) } else { 0.0 };
        let squares = among_outcomes + reward_squares * per_range * per_range;
        let known = sum + node.value * (tries - stays) + bonus * (squares + variance).sqrt();
        let unseen = missed * node.novelty * self.optimism.doubt(action);
        let q = ((1.0 - unseen) * known + unseen * tries * v_max) / (tries - (1.0 - unseen) * stays);
        (self.pairs[index].q, self.pairs[index].squares) = (q.min(*v_max), squares);
        self.spent += outcomes.len() as f64;
    }

    /// Takes the state's value from its pairs, and queues its predecessors if that moved by more than it is known to.
    fn settle(&mut self, model: &TransitionCounts, state: State) {
        let node = &mut self.nodes[state];
        let pairs = self.pairs[node.first as usize..][..node.actions as usize].iter();
        let Some(best) = pairs.reduce(|best, pair| if pair.q > best.q { pair } else { best }) else { return };
        self.falls += usize::from(best.q > 0.0 && best.q < 0.997 * node.value);
        (node.value, node.choice[1]) = (best.q, 0);
        let (change, horizon) = ((best.q - node.announced).abs(), 1.0 / (1.0 - self.optimism.discount));
        if change > 1e-5 * horizon.min(100.0) + 3e-3 * best.q.max(0.0)
            && change * change * best.tries.max(1.0) > 0.1 * self.optimism.variance
        {
            node.announced = best.q;
            // A state that everything leads to would break the bound, so its oldest predecessors wait for a visit.
            for (predecessor, _) in model.predecessors(state).rev().take(1000) {
                self.spent += 0.25;
                if !std::mem::replace(&mut self.nodes[predecessor].is_queued, true) {
                    self.queue.push_back(predecessor);
                }
            }
        }
    }

    fn back_up(&mut self, model: &TransitionCounts, state: State) {
        (0..self.nodes[state].actions as usize).for_each(|action| self.revalue(model, state, action));
        self.settle(model, state);
    }

    #[inline]
    pub fn choose(&mut self, model: &TransitionCounts, state: State, rng: &mut Rng) -> usize {
        let [action, left] = &mut self.nodes[state].choice;
        if *left > 0 {
            *left -= 1;
            return *action as usize;
        }
        self.choose_afresh(model, state, rng)
    }

    /// The best action, once those that are seldom taken here have a further bonus of their standard error times
    /// √ln(n(s)/n(s,a)), as in KL-UCB+ (Garivier and Cappé
    /// 2011). It is not passed back, and vanishes for the usual action.
    fn choose_afresh(&mut self, model: &TransitionCounts, state: State, rng: &mut Rng) -> usize {
        if self.spent < 1.02 * MOST_BUDGET {
            self.back_up(model, state);
        }
        let (node, variance) = (&mut self.nodes[state], self.optimism.variance);
        let pairs = &self.pairs[node.first as usize..][..node.actions as usize];
        let visits: f64 = pairs.iter().map(|pair| pair.tries).sum();
        let is_noisy = pairs.iter().any(|pair| pair.reward_squares > 0.0);
        let (mut chosen, mut best, mut ties) = (0, f64::NEG_INFINITY, 0);
        for (action, pair) in pairs.iter().enumerate() {
            // A pair that has always turned out the same has no variance to go by. It is given a large one if its action
            // is random elsewhere, and Bernstein's term for the range if its neighbours' rewards are.
            let is_alike = pair.reward_squares == 0.0 && model.outcomes(node.first as usize + action).len() == 1;
            let score = match pair.squares + variance {
                _ if !pair.is_current => f64::INFINITY,
                0.0 if !is_noisy => pair.q,
                squares => {
                    let log = (visits / pair.tries).ln();
                    let unseen =
                        UNSEEN_VARIANCE * variance * self.optimism.doubt(action) + 0.5 * log * f64::from(is_noisy);
                    pair.q + ((squares + if is_alike { unseen } else { 0.0 }) * log).sqrt() / pair.tries
                }
            };
            ties = if score > best { 1 } else { ties + u32::from(score == best) };
            if score > best || (score == best && rng.random_ratio(1, ties)) {
                (chosen, best) = (action, score);
            }
        }
        node.choice = [chosen as u32, if best.is_finite() { (RECONSIDER * pairs[chosen].tries) as u32 } else { 0 }];
        chosen
    }

    /// Takes in that the pair's counts have grown, and plans. Returns the change in its Q.
    #[inline]
    pub fn update(&mut self, model: &TransitionCounts, state: State, action: usize, is_new: bool) -> f64 {
        let Node { first, choice, .. } = self.nodes[state];
        let before = self.pairs[first as usize + action].q;
        if is_new || choice[1] == 0 {
            self.revalue(model, state, action);
            self.settle(model, state);
        }
        let change = self.pairs[first as usize + action].q - before;
        let share = if self.pairs.len() > CACHED_PAIRS { 0.125 } else { 1.0 };
        self.spent = (self.spent - share * (BUDGET_PER_STEP + f64::from(is_new) * BUDGET_PER_OUTCOME)).max(0.0);
        if !self.queue.is_empty() || self.stale_from < self.nodes.len() {
            self.plan(model);
        }
        change
    }

    fn plan(&mut self, model: &TransitionCounts) {
        while self.spent < MOST_BUDGET {
            if self.falls > 5 * self.nodes.len() {
                self.deflate(model.has_ended);
            }
            let is_stale = self.stale_from < self.nodes.len();
            if is_stale {
                self.stale_from += 1;
                self.back_up(model, self.stale_from - 1);
            }
            match self.queue.pop_front() {
                Some(state) => {
                    self.nodes[state].is_queued = false;
                    self.back_up(model, state);
                }
                None if is_stale => {}
                None => return,
            }
        }
    }

    /// Optimism that has lost its source circles in loops, and fades only by the discount. Removing it all is quicker,
    /// since what does have a source spreads again in a few sweeps.
    fn deflate(&mut self, episodes_end: bool) {
        let plain = if episodes_end { self.optimism.ending.min(0.0) } else { 0.0 };
        for node in self.nodes.iter_mut().filter(|node| node.value > 0.0 && node.met.is_some()) {
            (node.value, node.announced) = (plain, plain);
        }
        self.falls = 0;
        self.start_over();
    }
}
