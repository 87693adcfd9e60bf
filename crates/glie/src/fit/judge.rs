//! Choosing a policy from some of the rows, and judging it on the others.
//!
//! The judgement is doubly robust (Kallus and Uehara 2020): the policy's value on the rows that chose it, corrected by
//! the errors r + γU(s') - Q(s,a) of the other rows, each weighted by how much more often the policy takes its pair
//! than the log does. No correction reaches a pair that the log hardly shows. So it is done twice, once from a low
//! guess at what thin data hides and once from a high one, and the interval spans both.

use super::evidence::{Evidence, Sample};
use crate::Monitor;
use crate::jagged::NONE;
use crate::model::dynamics::Dynamics;
use crate::solve::plain::{Linear, best_pairs};

/// The chance of each pair. What a state's chances lack of 1 goes to actions that the log does not show there.
pub(super) type Weights = Vec<f64>;

/// What is assumed where there are no rows.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    /// How many imagined rows each pair gets, and what each is worth.
    pub imagined: f64,
    pub imagined_value: f64,
    /// The value of a state that is never acted in.
    pub state: f64,
    /// The value of an action that the log does not show in its state.
    pub action: f64,
}

pub(super) struct Judge<'a> {
    pub evidence: &'a Evidence,
    pub discount: f64,
    pub start: &'a [f64],
    pub low: Guess,
    pub high: Guess,
    /// How closely values are worth computing.
    pub accuracy: f64,
}

/// A policy's standing on some rows.
pub(super) struct Valuation {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub visits: Vec<f64>,
}

/// The logging policy, against which improvements are measured.
pub(super) struct Baseline {
    pub values: Vec<f64>,
    /// Each state's discounted visits for each row that it has.
    pub visits_per_row: Vec<f64>,
}

/// One fold's share of the account.
#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub low: f64,
    pub high: f64,
    pub improvement_variance: f64,
    /// The share of the time that its policy acts otherwise than the one chosen from all the rows.
    pub disagreement: f64,
    /// The variance of the value that is due to each state's rows.
    pub variances: Vec<f64>,
    /// The middle of each state's low and high value.
    pub values: Vec<f64>,
}

impl Judge<'_> {
    /// The sum of r + γU(s') over a pair's rows.
    #[inline]
    pub fn targets(&self, sample: &Sample, pair: usize, values: &[f64]) -> f64 {
        let target = |at: usize| {
            sample.count[at] * (sample.reward[at] + self.discount * values[self.evidence.next[at] as usize])
        };
        self.evidence.outcomes(pair).map(target).sum()
    }

    /// Adds one pair's outcomes to the row being built, and returns its part of the reward and of the chance of ending.
    #[inline]
    fn add_pair(
        &self,
        dynamics: &mut Dynamics,
        sample: &Sample,
        pair: usize,
        weight: f64,
        guess: &Guess,
    ) -> (f64, f64) {
        let per_row = weight / (self.evidence.tries(sample, pair) + guess.imagined);
        let (mut reward, mut ending) = (per_row * guess.imagined * guess.imagined_value, per_row * guess.imagined);
        for at in self.evidence.outcomes(pair).filter(|&at| sample.count[at] > 0.0) {
            reward += per_row * sample.count[at] * sample.reward[at];
            match self.evidence.next[at] {
                next if next as usize == self.evidence.states() => ending += per_row * sample.count[at],
                next => dynamics.push_outcome(next as usize, per_row * sample.count[at]),
            }
        }
        (reward, ending)
    }

    fn finish_pair(&self, dynamics: &mut Dynamics, (reward, ending): (f64, f64)) {
        dynamics.push_pair(reward, (ending > 0.0).then_some((self.evidence.states(), ending)));
    }

    /// The best policy on `sample`, over the actions that it shows.
    pub fn choose(&self, sample: &Sample, guess: &Guess, monitor: &mut Monitor) -> Weights {
        let (evidence, mut dynamics, mut origin) =
            (self.evidence, Dynamics::ending(self.evidence.next.len()), Vec::new());
        for state in 0..evidence.states() {
            for pair in evidence.pairs(state).filter(|&pair| evidence.tries(sample, pair) > 0.0) {
                let row = self.add_pair(&mut dynamics, sample, pair, 1.0, guess);
                self.finish_pair(&mut dynamics, row);
                origin.push(pair as u32);
            }
            if origin.len() == dynamics.first_pair[state] as usize {
                self.finish_pair(&mut dynamics, (guess.state, 1.0));
                origin.push(NONE);
            }
            dynamics.close_state();
        }
        let mut weights = vec![0.0; evidence.action.len()];
        let chosen = best_pairs(&dynamics, self.discount, self.accuracy / (1.0 - self.discount).max(1e-2), monitor);
        chosen
            .iter()
            .filter(|&&pair| origin[pair as usize] != NONE)
            .for_each(|&pair| weights[origin[pair as usize] as usize] = 1.0);
        weights
    }

    /// The chain of a policy on `sample`: one pair for each state.
    pub fn chain(&self, sample: &Sample, weights: &[f64], guess: &Guess) -> Dynamics {
        let (evidence, mut chain) = (self.evidence, Dynamics::ending(self.evidence.next.len() / 2));
        for state in 0..evidence.states() {
            let (mut reward, mut ending, mut covered) = (0.0, 0.0, 0.0);
            for pair in evidence.pairs(state).filter(|&pair| weights[pair] > 0.0 && evidence.tries(sample, pair) > 0.0)
            {
                let part = self.add_pair(&mut chain, sample, pair, weights[pair], guess);
                (reward, ending, covered) = (reward + part.0, ending + part.1, covered + weights[pair]);
            }
            let is_seen = covered > 0.0 || evidence.pairs(state).any(|pair| evidence.tries(sample, pair) > 0.0);
            let missing = if covered > 1.0 - 1e-12 { 0.0 } else { 1.0 - covered };
            self.finish_pair(
                &mut chain,
                (reward + missing * if is_seen { guess.action } else { guess.state }, ending + missing),
            );
            chain.close_state();
        }
        chain
    }

    /// `like` is a valuation to start from, which saves iterations.
    pub fn value(
        &self,
        sample: &Sample,
        weights: &[f64],
        like: Option<&Valuation>,
        monitor: &mut Monitor,
    ) -> Valuation {
        let zeros = vec![0.0; self.evidence.states() + 1];
        let (low_chain, high_chain) = (self.chain(sample, weights, &self.low), self.chain(sample, weights, &self.high));
        let low = Linear::new(&low_chain, self.discount).values(
            &low_chain.reward,
            like.map_or(&zeros, |like| &like.low),
            self.accuracy,
            monitor,
        );
        let mut hopeful = Linear::new(&high_chain, self.discount);
        let high = hopeful.values(&high_chain.reward, like.map_or(&zeros, |like| &like.high), self.accuracy, monitor);
        let visits = hopeful.visits(
            self.start,
            like.map_or(&zeros, |like| &like.visits),
            1e-3 / self.evidence.states() as f64,
            monitor,
        );
        Valuation { low, high, visits }
    }

    pub fn at_start(&self, values: &[f64]) -> f64 {
        self.start.iter().zip(values).map(|(chance, value)| chance * value).sum()
    }

    /// Judges, on `held`, a policy that was chosen and valued on `kept`. `held` is one of `folds` equal parts.
    pub fn judge(
        &self,
        weights: &[f64],
        valuation: &Valuation,
        (kept, held): (&Sample, &Sample),
        folds: f64,
        baseline: &Baseline,
    ) -> Verdict {
        let (evidence, Valuation { low, high, visits }) = (self.evidence, valuation);
        let values: Vec<_> = low.iter().zip(high).map(|(low, high)| 0.5 * (low + high)).collect();
        let variances = vec![0.0; evidence.states()];
        let mut verdict = Verdict {
            low: self.at_start(low) / folds,
            high: self.at_start(high) / folds,
            variances,
            ..Verdict::default()
        };
        for (state, visits) in visits.iter().enumerate().take(evidence.states()) {
            for pair in evidence.pairs(state) {
                let (tries, held_tries) = (evidence.tries(kept, pair), evidence.tries(held, pair));
                let (mut weight, mut q) = (0.0, 0.0);
                if weights[pair] > 0.0 && tries > 0.0 && held_tries > 0.0 {
                    weight = visits * weights[pair] * (folds - 1.0) / (folds * tries);
                    for (total, values, guess) in
                        [(&mut verdict.low, low, &self.low), (&mut verdict.high, high, &self.high)]
                    {
                        let own_q = (self.targets(kept, pair, values) + guess.imagined * guess.imagined_value)
                            / (tries + guess.imagined);
                        *total += weight * (self.targets(held, pair, values) - held_tries * own_q);
                        q += 0.5 * own_q;
                    }
                }
                for at in evidence.outcomes(pair).filter(|&at| held.count[at] > 0.0) {
                    let error = |values: &[f64], expected: f64| {
                        evidence.all.reward[at] + self.discount * values[evidence.next[at] as usize] - expected
                    };
                    let (own, logged) = (
                        weight * error(&values, q),
                        baseline.visits_per_row[state] * error(&baseline.values, baseline.values[state]),
                    );
                    let noise = evidence.scatter[at] / evidence.all.count[at];
                    verdict.variances[state] += held.count[at] * (own * own + weight * weight * noise);
                    verdict.improvement_variance += held.count[at]
                        * ((own - logged).powi(2) + (weight - baseline.visits_per_row[state]).powi(2) * noise);
                }
            }
        }
        Verdict { values, ..verdict }
    }
}
