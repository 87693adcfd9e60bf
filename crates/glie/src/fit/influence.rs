//! The delta method: a value as a linear function of the rows, and each row's error in it.

use super::data::GROUPS;
use super::empirical::{Data, Empirical, Subsample};
use super::interval::Errors;
use super::planning::{Planner, StagedPolicy, Valuation};
use crate::support::Extent;

/// A policy's value is `constant`, plus for each pair the mean over its rows of `weight * r + continuation`.
#[derive(Clone)]
pub(super) struct Linearised {
    pub constant: f64,
    /// For each pair, how often the policy takes it, discounted.
    pub weight: Vec<f64>,
    /// For each outcome, that times the discounted value of the next state.
    pub continuation: Vec<f64>,
}

impl Linearised {
    pub fn zero(model: &Empirical) -> Self {
        Self { constant: 0.0, weight: vec![0.0; model.action.len()], continuation: vec![0.0; model.next.len()] }
    }

    /// The doubly robust form (Kallus and Uehara 2020): V(start) + Σ d(s) π(a|s) (r + γV(s') - V(s)). It is right to
    /// first order even if `valuation` is that of other rows, or of a policy that is only near `policy`.
    pub fn new(
        planner: &Planner,
        (sample, policy): (&Subsample, &StagedPolicy),
        Valuation { start_value, values, visits }: &Valuation,
        mut beyond: impl FnMut(usize, usize, f64) -> f64,
    ) -> Self {
        let (model, mut own) = (planner.model, Self::zero(planner.model));
        own.constant = *start_value;
        for left in planner.stages() {
            let (weights, later) = (policy.at(left), values.at(left - 1));
            for (state, &visits) in
                visits.at(left)[..model.states()].iter().enumerate().filter(|(_, visits)| **visits > 0.0)
            {
                let (pairs, missing) = planner.taken(sample, weights, state);
                own.constant -= visits * values.at(left)[state];
                if missing > 0.0 {
                    own.constant += visits * missing * beyond(left, state, visits * missing);
                }
                for pair in pairs {
                    let weight = visits * weights[pair];
                    own.weight[pair] += weight;
                    for at in model.outcomes(pair) {
                        own.continuation[at] += weight * planner.discount * later[model.next[at] as usize];
                    }
                }
            }
        }
        own
    }

    pub fn pairs(&self) -> impl Iterator<Item = usize> {
        (0..self.weight.len()).filter(|&pair| self.weight[pair] > 0.0)
    }

    /// A pair's term, by its rows in `sample`.
    #[inline]
    pub fn term(&self, model: &Empirical, sample: &Subsample, pair: usize) -> f64 {
        let row = |at: usize| sample.count[at] * (self.weight[pair] * sample.reward[at] + self.continuation[at]);
        model.outcomes(pair).map(row).sum::<f64>() / sample.tries[pair]
    }

    pub fn value(&self, model: &Empirical, sample: &Subsample) -> f64 {
        self.constant + self.pairs().map(|pair| self.term(model, sample, pair)).sum::<f64>()
    }

    pub fn scale_pair(&mut self, model: &Empirical, pair: usize, factor: f64) {
        self.weight[pair] *= factor;
        self.continuation[model.outcomes(pair)].iter_mut().for_each(|part| *part *= factor);
    }

    pub fn add(&mut self, other: &Self, share: f64) {
        let add =
            |own: &mut [f64], other: &[f64]| own.iter_mut().zip(other).for_each(|(own, other)| *own += share * other);
        add(&mut self.weight, &other.weight);
        add(&mut self.continuation, &other.continuation);
    }

    /// The variance of each pair's term, by all of its rows.
    pub fn variances(&self, model: &Empirical) -> Vec<f64> {
        let (data, mut variances) = (model.data(), vec![0.0; self.weight.len()]);
        for pair in self.pairs() {
            let mean = self.term(model, &data.all, pair);
            let row = |at: usize| self.row_error(model, data, (pair, at), mean).squares(model, at);
            variances[pair] = model.outcomes(pair).map(row).sum();
        }
        variances
    }

    /// The error of one logged row of an outcome.
    #[inline]
    fn row_error(&self, model: &Empirical, data: &Data, (pair, at): (usize, usize), mean: f64) -> RowError {
        let share = data.all.count[at] / (model.logged.tallies[at].count * data.all.tries[pair]);
        let error = self.weight[pair] * data.all.reward[at] + self.continuation[at] - mean;
        RowError { mean: share * error, slope: share * self.weight[pair] * model.sign }
    }
}

/// `mean + slope * (reward - the outcome's mean reward)`.
#[derive(Clone, Copy, Default)]
struct RowError {
    mean: f64,
    slope: f64,
}

impl RowError {
    #[inline]
    fn squares(self, model: &Empirical, at: usize) -> f64 {
        let tally = model.logged.tallies[at];
        tally.count * self.mean.powi(2) + self.slope.powi(2) * tally.scatter()
    }

    fn cubes(self, model: &Empirical, at: usize) -> f64 {
        let (tally, Self { mean, slope }) = (model.logged.tallies[at], self);
        tally.count * mean.powi(3) + 3.0 * mean * slope.powi(2) * tally.scatter() + slope.powi(3) * tally.skew()
    }
}

/// Each row's error in an estimate.
#[derive(Clone)]
pub(super) struct Influence {
    rows: Vec<RowError>,
    groups: [f64; GROUPS],
    /// For each pair: how often it is taken, and the variance of that and of its term beyond the rows' errors.
    weight: Vec<f64>,
    pub weight_variance: Vec<f64>,
    pub second_order: Vec<f64>,
}

impl Influence {
    /// With `is_behaviour`, the policy is the log's own, so which action a row took is part of its error.
    pub fn new(model: &Empirical, linear: &Linearised, is_behaviour: bool) -> Self {
        let data = if is_behaviour { &model.logged } else { model.data() };
        let (mut rows, mut groups) = (vec![RowError::default(); model.next.len()], [0.0; GROUPS]);
        for state in 0..model.states() {
            let pairs = model.pairs(state).filter(|&pair| linear.weight[pair] > 0.0);
            let total = |part: &dyn Fn(usize) -> f64| pairs.clone().map(part).sum::<f64>();
            let per_row = total(&|pair| linear.term(model, &data.all, pair)) / total(&|pair| data.all.tries[pair]);
            for pair in pairs {
                let mean =
                    if is_behaviour { per_row * data.all.tries[pair] } else { linear.term(model, &data.all, pair) };
                for at in model.outcomes(pair) {
                    rows[at] = linear.row_error(model, data, (pair, at), mean);
                    let per_weight = model.logged.tallies[at].count / data.tallies[at].count;
                    data.tallies[at].accumulate(per_weight * rows[at].mean, per_weight * rows[at].slope, &mut groups);
                }
            }
        }
        let zeros = vec![0.0; linear.weight.len()];
        Self { rows, groups, weight: linear.weight.clone(), weight_variance: zeros.clone(), second_order: zeros }
    }

    /// That of this estimate less another, whose errors are all in the rows.
    pub fn less(mut self, other: &Self) -> Self {
        for (own, other) in self.rows.iter_mut().zip(&other.rows) {
            *own = RowError { mean: own.mean - other.mean, slope: own.slope - other.slope };
        }
        let pairs = self.groups.iter_mut().zip(&other.groups).chain(self.weight.iter_mut().zip(&other.weight));
        pairs.for_each(|(own, other)| *own -= other);
        self
    }

    /// How often each pair is taken, or how much more often.
    pub fn weight(&self) -> &[f64] {
        &self.weight
    }

    /// The errors, and the variance that is due to each state. `values` are those of the next states.
    pub fn errors(&self, planner: &Planner, values: &[f64]) -> (Errors, Vec<f64>) {
        let (model, mut errors) = (planner.model, Errors { groups: self.groups, ..Errors::default() });
        let spreads = spreads(planner, values);
        let mut of_state = |state: usize| {
            let (before, (range, variance)) = (errors.squares + errors.second_order, spreads[state]);
            for pair in model.pairs(state).filter(|&pair| self.weight[pair] != 0.0 || self.weight_variance[pair] > 0.0)
            {
                let mut own = Extent::EMPTY;
                for at in model.outcomes(pair) {
                    errors.squares += self.rows[at].squares(model, at);
                    errors.cubes += self.rows[at].cubes(model, at);
                    model.logged.tallies[at].accumulate(self.rows[at].slope.abs(), 0.0, &mut errors.weights);
                    own = own.merge(planner.target_range(at, values));
                }
                // The scatter of n rows about their own mean has only n - 1 degrees of freedom. The last is filled in
                // with the variance of the state, which also covers a pair whose few rows all came out alike.
                let tries = model.data().all.tries[pair].max(1.0);
                let squared_weight = self.weight[pair].powi(2) + self.weight_variance[pair];
                errors.second_order += self.second_order[pair] + squared_weight * variance / tries.powi(2);
                let beyond =
                    [own.low - range.low, range.high - own.high].map(|gap| gap * self.weight[pair].abs() / tries);
                let flip = usize::from(self.weight[pair] < 0.0);
                errors.unseen = [0, 1].map(|side| errors.unseen[side].max(beyond[side ^ flip]));
            }
            errors.squares + errors.second_order - before
        };
        let by_state = (0..model.states()).map(&mut of_state).collect();
        // A group's rows may all be alike within each of its episodes.
        let pieces = model.log.counts.pieces.filter(|_| model.log.is_by_episode).unwrap_or_default();
        errors.weights = std::array::from_fn(|group| errors.weights[group].powi(2) / pieces[group].max(1.0));
        (errors, by_state)
    }
}

/// The range and the variance of r + γV(s') in each state. The variance has one degree of freedom from the whole log.
fn spreads(planner: &Planner, values: &[f64]) -> Vec<(Extent, f64)> {
    let (model, data) = (planner.model, &planner.model.logged);
    let target = |at: usize| data.all.reward[at] + planner.discount * values[model.next[at] as usize];
    let scatter = |state: usize| {
        let total = |part: &dyn Fn(usize) -> f64| model.outcomes_from(state).map(part).sum::<f64>();
        let rows = total(&|at| data.tallies[at].count).max(1.0);
        let mean = total(&|at| data.tallies[at].count * target(at)) / rows;
        (total(&|at| data.tallies[at].count * (target(at) - mean).powi(2) + data.tallies[at].scatter()), rows)
    };
    let scatters: Vec<_> = (0..model.states()).map(scatter).collect();
    let (total, freedom) =
        scatters.iter().fold((0.0, 0.0), |sums, (scatter, rows)| (sums.0 + scatter, sums.1 + rows - 1.0));
    let spread = |(state, (scatter, rows)): (usize, &(f64, f64))| {
        let range =
            model.outcomes_from(state).map(|at| planner.target_range(at, values)).fold(Extent::EMPTY, Extent::merge);
        (range, (scatter + total / f64::max(freedom, 1.0)) / rows)
    };
    scatters.iter().enumerate().map(spread).collect()
}
