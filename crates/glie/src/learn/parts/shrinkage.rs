//! Better probabilities from few tries, by empirical Bayes (Robbins 1956; Kiefer and Wolfowitz 1956).
//!
//! Problems tend to reuse a few probabilities across many states: one chance of slipping, one distribution of demand.
//! The frequencies of all outcomes together show whether this one does. Each frequency is then moved to its posterior
//! mean under the distribution of probabilities that best explains them all. Where that distribution is diffuse, or a
//! pair has been tried often, the frequency hardly moves.

use std::f64::consts::FRAC_PI_2;

/// Frequencies are taken on the scale asin √p, on which their noise is nearly normal with variance 1 / 4n. The prior is
/// a mixture of this many narrow normal distributions, evenly spaced.
const ATOMS: usize = 64;
const SPACING: f64 = FRAC_PI_2 / ATOMS as f64;
const ATOM_VARIANCE: f64 = 0.16 * SPACING * SPACING;
/// Stopping the fit early keeps it smooth where there are few frequencies.
const ROUNDS: usize = 20;
const MOST_FITTED: usize = 1000;
/// Below this many tries the noise is far from normal.
const FEWEST_TRIES: f64 = 8.0;

pub(super) struct Prior([f64; ATOMS]);

/// The transformed frequency, its variance, and its likelihood under each atom.
fn evidence(count: f64, tries: f64) -> (f64, f64, [f64; ATOMS]) {
    let (angle, variance) = ((count / tries).sqrt().asin(), 0.25 / tries);
    let likelihood = |atom: usize| match (angle - centre(atom)).powi(2) / (variance + ATOM_VARIANCE) {
        distance @ ..30.0 => (-0.5 * distance).exp(),
        _ => 0.0,
    };
    (angle, variance, std::array::from_fn(likelihood))
}

fn centre(atom: usize) -> f64 {
    (atom as f64 + 0.5) * SPACING
}

fn is_informative(count: f64, tries: f64) -> bool {
    tries >= FEWEST_TRIES && count < tries
}

impl Prior {
    /// Fits the mixture to `(count, tries)` by expectation maximisation.
    pub fn fit(frequencies: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let informative = frequencies.filter(|&(count, tries)| is_informative(count, tries));
        let stride = informative.clone().count().div_ceil(MOST_FITTED).max(1);
        let likelihoods: Vec<_> = informative.step_by(stride).map(|(count, tries)| evidence(count, tries).2).collect();
        let mut weights = [1.0; ATOMS];
        for _ in 0..ROUNDS {
            // A few imagined frequencies, spread evenly, keep a lone real one from confirming itself.
            let mut next = [4.0 / ATOMS as f64; ATOMS];
            for likelihood in &likelihoods {
                let share = 1.0 / crate::support::dot(&weights, likelihood);
                (0..ATOMS).for_each(|atom| next[atom] += weights[atom] * likelihood[atom] * share);
            }
            weights = next;
        }
        Self(weights)
    }

    /// The probability of an outcome that followed `count` of `tries` tries. A pair's still need scaling to sum to 1.
    pub fn probability(&self, count: f64, tries: f64) -> f64 {
        if !is_informative(count, tries) {
            return count / tries;
        }
        let (angle, variance, likelihood) = evidence(count, tries);
        let posterior = (0..ATOMS).map(|atom| (self.0[atom] * likelihood[atom], centre(atom)));
        let (total, sum) =
            posterior.fold((0.0, 0.0), |(total, sum), (weight, centre)| (total + weight, sum + weight * centre));
        (angle + (sum / total - angle) * variance / (variance + ATOM_VARIANCE)).sin().powi(2)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The squared error of the shrunk frequencies, as a share of that of the plain ones.
    fn error_ratio(probability: impl Fn(&mut crate::support::Rng) -> f64, tries: u32) -> f64 {
        let rng = &mut crate::support::Rng::seed_from_u64(0);
        let truth: Vec<_> = (0..500).map(|_| probability(rng)).collect();
        let counts: Vec<_> = truth.iter().map(|&p| (0..tries).filter(|_| rng.random_bool(p)).count() as f64).collect();
        let tries = f64::from(tries);
        let prior = Prior::fit(counts.iter().map(|&count| (count, tries)));
        let error = |estimate: &dyn Fn(f64) -> f64| {
            counts.iter().zip(&truth).map(|(&count, p)| (estimate(count) - p).powi(2)).sum::<f64>()
        };
        error(&|count| prior.probability(count, tries)) / error(&|count| count / tries)
    }

    #[test]
    fn shared_probabilities_are_found_and_unrelated_ones_are_left_alone() {
        assert!(error_ratio(|rng| if rng.random() { 0.15 } else { 0.7 }, 50) < 0.2);
        assert!(error_ratio(|rng| rng.random(), 50) < 1.1);
        assert!(error_ratio(|rng| rng.random(), 20_000) < 1.1);
    }
}
