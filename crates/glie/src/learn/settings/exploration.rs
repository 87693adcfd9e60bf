//! How an action is chosen, given the action values.

use rand::Rng as _;

use super::schedule::Rate;
use crate::approx::ActionValues;
use crate::support::{Rng, below, choices};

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

/// A way of choosing, at one moment of the run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Explorer {
    /// Greedy and random are the cases ε = 0 and ε = 1.
    EpsilonGreedy(Rate),
    Boltzmann(Rate),
    Ucb(f64),
}

impl Explorer {
    /// An action, and the ε that applied, if any did.
    #[inline(always)]
    pub fn choose(&self, choices: impl ActionValues, rng: &mut Rng) -> (usize, f64) {
        let bits = rng.next_u64();
        let Self::EpsilonGreedy(epsilon) = self else { return (self.choose_by_weight(choices, bits), f64::NAN) };
        let (epsilon, high_bits) = (epsilon.at(choices.visits()), (bits >> 32) as u32);
        let explores = f64::from(bits as u32) < epsilon * 4_294_967_296.0;
        (if explores { below(choices.len(), high_bits) } else { choices.greedy(high_bits) }, epsilon)
    }

    #[cold]
    #[inline(never)]
    fn choose_by_weight(&self, choices: impl ActionValues, bits: u64) -> usize {
        let weights: smallvec::SmallVec<f64, 16> = (0..choices.len()).map(self.weight(choices)).collect();
        let mut left = weights.iter().sum::<f64>() * ((bits >> 11) as f64 / (1u64 << 53) as f64);
        let drawn = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        drawn.or(weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
    }

    /// A function in proportion to the chance of each action.
    fn weight(self, choices: impl ActionValues) -> impl Fn(usize) -> f64 {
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
    pub fn expected_q(self, choices: impl ActionValues) -> f64 {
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
