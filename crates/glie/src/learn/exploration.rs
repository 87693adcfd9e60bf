//! How an action is chosen, given the action values.

use rand::{Rng as _, RngExt};
use serde::{Deserialize, Serialize};

use super::environment::Rng;
use super::schedule::Rate;
use crate::settings::choices;

choices! {
    /// How actions are chosen. Ties always break at random.
    Exploration, "exploration" {
        /// The best action, but a random one with chance epsilon
        EpsilonGreedy = "epsilon-greedy",
        /// Always the best action
        Greedy = "greedy",
        /// Always a random action
        Random = "random",
        /// Each action with a chance in proportion to exp(Q / temperature)
        Boltzmann = "boltzmann",
        /// The best of Q + confidence * sqrt(ln n(s) / n(s,a)), untried actions first
        Ucb = "ucb",
    }
}

/// What is known of one state's actions.
pub(crate) trait Choices: Copy {
    fn len(self) -> usize;
    fn q(self, action: usize) -> f64;
    fn tries(self, action: usize) -> f64;
    /// How often the state has been acted in, counting this time.
    fn visits(self) -> f64;

    fn max(self) -> f64 {
        (0..self.len()).map(|action| self.q(action)).fold(f64::NEG_INFINITY, f64::max)
    }

    /// A best action. `luck` breaks ties.
    #[inline(always)]
    fn greedy(self, luck: u32) -> usize {
        among_best(self.len(), |action| self.q(action), self.max(), luck)
    }
}

/// Scales 32 random bits to an index below `len`.
#[inline(always)]
pub(crate) fn below(len: usize, luck: u32) -> usize {
    ((u64::from(luck) * len as u64) >> 32) as usize
}

/// One of the actions that score `best`, without a branch that luck decides.
#[inline(always)]
pub(crate) fn among_best(len: usize, score: impl Fn(usize) -> f64, best: f64, luck: u32) -> usize {
    let wanted = below((0..len).filter(|&action| score(action) == best).count(), luck);
    let mut passed = 0;
    let before = (0..len).filter(|&action| {
        passed += usize::from(score(action) == best);
        passed <= wanted
    });
    before.count().min(len - 1)
}

/// A way of choosing, at one moment of the run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Chooser {
    /// Greedy and random are the cases ε = 0 and ε = 1.
    EpsilonGreedy(Rate),
    Boltzmann(Rate),
    Ucb(f64),
}

impl Chooser {
    /// An action, and the ε that applied, if any did.
    #[inline(always)]
    pub fn choose(&self, choices: impl Choices, rng: &mut Rng) -> (usize, f64) {
        let bits = rng.next_u64();
        let Self::EpsilonGreedy(epsilon) = self else { return (self.choose_by_weight(choices, bits), f64::NAN) };
        let (epsilon, luck) = (epsilon.at(choices.visits()), (bits >> 32) as u32);
        let explores = f64::from(bits as u32) < epsilon * 4_294_967_296.0;
        (if explores { below(choices.len(), luck) } else { choices.greedy(luck) }, epsilon)
    }

    #[cold]
    #[inline(never)]
    fn choose_by_weight(&self, choices: impl Choices, bits: u64) -> usize {
        let weights: smallvec::SmallVec<[f64; 16]> = (0..choices.len()).map(self.weight(choices)).collect();
        let mut left = weights.iter().sum::<f64>() * ((bits >> 11) as f64 / (1u64 << 53) as f64);
        let drawn = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        drawn.or(weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
    }

    /// A function in proportion to the chance of each action.
    fn weight(self, choices: impl Choices) -> impl Fn(usize) -> f64 {
        let log_visits = if let Self::Ucb(_) = self { choices.visits().ln() } else { 0.0 };
        let score = move |action: usize| match (self, choices.tries(action)) {
            (Self::Ucb(_), 0.0) => f64::INFINITY,
            (Self::Ucb(confidence), tries) => choices.q(action) + confidence * (log_visits / tries).sqrt(),
            _ => choices.q(action),
        };
        let best = (0..choices.len()).map(score).fold(f64::NEG_INFINITY, f64::max);
        let ties = (0..choices.len()).filter(|&action| score(action) == best).count() as f64;
        let rate =
            if let Self::EpsilonGreedy(rate) | Self::Boltzmann(rate) = self { rate.at(choices.visits()) } else { 0.0 };
        move |action| match self {
            Self::Boltzmann(_) if rate > 0.0 => ((score(action) - best) / rate).exp(),
            _ => rate / choices.len() as f64 + (1.0 - rate) * f64::from(score(action) == best) / ties,
        }
    }

    /// The mean of Q over the action that would be chosen.
    #[inline]
    pub fn expected_q(self, choices: impl Choices) -> f64 {
        let actions = 0..choices.len();
        if let Self::EpsilonGreedy(epsilon) = self {
            let (epsilon, mean) = (
                epsilon.at(choices.visits()),
                actions.map(|action| choices.q(action)).sum::<f64>() / choices.len() as f64,
            );
            return epsilon * mean + (1.0 - epsilon) * choices.max();
        }
        let weights = actions.map(self.weight(choices)).enumerate();
        let (total, sum) = weights
            .fold((0.0, 0.0), |(total, sum), (action, weight)| (total + weight, sum + weight * choices.q(action)));
        sum / total
    }
}

/// A uniformly random index below `len`.
pub(crate) fn any_of(len: usize, rng: &mut Rng) -> usize {
    below(len, rng.random())
}
