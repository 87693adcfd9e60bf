//! The distributions that a program draws from: their outcomes, and samples of them.

use rand::RngExt;
use rand::distr::Distribution as _;
use rand_distr::weighted::WeightedAliasIndex;
use serde::{Deserialize, Serialize};

use super::op::Span;
use crate::support::{Result, Rng, invalid, limits};

/// A tail is cut where its chance falls below this, which is far less than the rounding of the other chances.
pub(super) const NEGLIGIBLE: f64 = 1e-20;

/// A distribution. Its parameters are given with each draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// The place of one of its parameters, which are the chances.
    Categorical,
    /// A whole number from 0, below its one parameter.
    Integers,
    /// Its parameter is the mean.
    Poisson,
    /// The successes in n trials of chance p.
    Binomial,
    /// The failures before n successes, in trials of chance p.
    NegativeBinomial,
    /// A number from 0 to 1. A program that only compares it with other numbers can still be solved.
    Uniform,
    /// The standard normal distribution.
    Normal,
    /// Its parameter is the shape, and its scale is 1.
    Gamma,
}

impl Distribution {
    pub(super) fn is_continuous(self) -> bool {
        matches!(self, Self::Uniform | Self::Normal | Self::Gamma)
    }

    pub(super) fn is_unbounded(self) -> bool {
        matches!(self, Self::Poisson | Self::NegativeBinomial)
    }

    /// What it can give, with 0 for a draw that is not reached.
    pub(super) fn span(self, parameters: &[Span]) -> Span {
        let most = limits::DRAW as f64;
        // The tail is longest at one corner of the parameters, and one more outcome covers the rounding of its cut.
        let tail = |corner: &[f64]| {
            let mut outcomes = Vec::new();
            if self.reach(corner) <= most {
                self.outcomes(corner, &mut outcomes);
            }
            outcomes.last().map_or(most, |last| last.0 + f64::from(parameters.iter().any(|span| span.low < span.high)))
        };
        match self {
            Self::Categorical => Span::whole(0.0, parameters.len() as f64 - 1.0),
            Self::Integers => Span::whole(0.0, parameters[0].high - 1.0),
            Self::Binomial => Span::whole(0.0, parameters[0].high),
            Self::Poisson => Span::whole(0.0, tail(&[parameters[0].high])),
            Self::NegativeBinomial => Span::whole(0.0, tail(&[parameters[0].high, parameters[1].low])),
            Self::Uniform => Span::real(0.0, 1f64.next_down()),
            Self::Normal => Span::real(-40.0, 40.0),
            Self::Gamma => Span::real(0.0, 1e3 + 2.0 * parameters[0].high),
        }
    }

    /// A number that is past the cut of an unbounded distribution.
    pub(super) fn reach(self, parameters: &[f64]) -> f64 {
        match self {
            Self::Poisson => 2.0 * parameters[0] + 100.0,
            _ => (2.0 * parameters[0] + 100.0) / parameters[1],
        }
    }

    /// Each value of a discrete distribution with its chance, rising. The parameters must be valid.
    pub fn listed(self, parameters: &[f64]) -> Result<Vec<(f64, f64)>> {
        let (spans, mut outcomes) = (Vec::from_iter(parameters.iter().map(|&it| Span::of([it]))), Vec::new());
        if self.is_continuous() || self.span(&spans).high >= limits::DRAW as f64 {
            invalid!("a draw has too many outcomes to list; use learn or simulate, which list none");
        }
        self.outcomes(parameters, &mut outcomes);
        Ok(outcomes)
    }

    /// Sets `out` to each `(value, chance)`, rising. The parameters of a uniform draw are the numbers that it is
    /// compared with, and the middle of each interval between them stands for all of it.
    pub(super) fn outcomes(self, parameters: &[f64], out: &mut Vec<(f64, f64)>) {
        out.clear();
        match (self, parameters) {
            (Self::Categorical, _) => out.extend((0..).map(f64::from).zip(parameters.iter().copied())),
            (Self::Integers, &[count]) => out.extend((0..count as u32).map(|value| (value.into(), 1.0))),
            (Self::Poisson, &[mean]) => from_mode(mean.floor(), NEGLIGIBLE, |k| mean / (k + 1.0), out),
            (Self::Binomial, &[n, 1.0]) => out.push((n, 1.0)),
            (Self::Binomial, &[n, p]) => {
                let mode = ((n + 1.0) * p).floor().min(n);
                // It has no tail to cut: a rare outcome may be all that the model is about.
                from_mode(mode, f64::MIN_POSITIVE, |k| (n - k) / (k + 1.0) * p / (1.0 - p), out);
            }
            (Self::NegativeBinomial, &[n, p]) => {
                let mode = ((n - 1.0) * (1.0 - p) / p).floor().max(0.0);
                from_mode(mode, NEGLIGIBLE * p, |k| (n + k) / (k + 1.0) * (1.0 - p), out);
            }
            (Self::Uniform, _) => {
                out.extend(parameters.iter().filter(|&&edge| 0.0 < edge && edge < 1.0).map(|&edge| (edge, 0.0)));
                out.push((1.0, 0.0));
                out.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let mut last = 0.0;
                for outcome in &mut *out {
                    (last, *outcome) = (outcome.0, (f64::midpoint(last, outcome.0), outcome.0 - last));
                }
            }
            _ => {}
        }
        out.retain(|outcome| outcome.1 > 0.0);
        let total: f64 = out.iter().map(|outcome| outcome.1).sum();
        out.iter_mut().for_each(|outcome| outcome.1 /= total);
    }

    /// One value. The parameters must be valid.
    pub(super) fn sample(self, mut parameters: impl ExactSizeIterator<Item = f64> + Clone, rng: &mut Rng) -> f64 {
        let all = parameters.clone();
        let (first, second) = (parameters.next().unwrap_or(0.0), parameters.next().unwrap_or(0.0));
        let poisson = |mean: f64, rng: &mut Rng| rand_distr::Poisson::new(mean).map_or(0.0, |it| it.sample(rng));
        let gamma = |shape: f64, rng: &mut Rng| rand_distr::Gamma::new(shape, 1.0).map_or(0.0, |it| it.sample(rng));
        match self {
            Self::Categorical => {
                let (at, mut sum) = (rng.random::<f64>() * all.clone().sum::<f64>(), 0.0);
                let passed = all.clone().take(all.len() - 1).map(|chance| {
                    sum += chance;
                    f64::from(sum <= at)
                });
                passed.sum()
            }
            Self::Integers => rng.random_range(0..first as u64) as f64,
            Self::Poisson => poisson(first, rng),
            Self::Binomial => rand_distr::Binomial::new(first as u64, second).map_or(0.0, |it| it.sample(rng) as f64),
            Self::NegativeBinomial => poisson(gamma(first, rng) * (1.0 - second) / second, rng),
            Self::Uniform => rng.random(),
            Self::Normal => rng.sample(rand_distr::StandardNormal),
            Self::Gamma => gamma(first, rng),
        }
    }
}

/// Weights outward from the mode, given each one's `ratio` to the one before, until they fall below `least`. No weight
/// overflows that way, and none is lost to underflow.
fn from_mode(mode: f64, least: f64, ratio: impl Fn(f64) -> f64, out: &mut Vec<(f64, f64)>) {
    let is_kept = |&(value, weight): &(f64, f64)| value >= 0.0 && weight >= least;
    let down = |&(k, weight): &(f64, f64)| Some((k - 1.0, weight / ratio(k - 1.0))).filter(is_kept);
    let up = |&(k, weight): &(f64, f64)| Some((k + 1.0, weight * ratio(k))).filter(is_kept);
    out.extend(std::iter::successors(Some((mode, 1.0)), down).skip(1));
    out.reverse();
    out.extend(std::iter::successors(Some((mode, 1.0)), up));
}

/// Samples in constant time where the parameters never change, by Walker's alias method.
#[derive(Clone, Debug)]
pub(super) struct Alias(Vec<f64>, WeightedAliasIndex<f64>);

impl Alias {
    pub fn new(distribution: Distribution, parameters: &[f64]) -> Option<Self> {
        let mut outcomes = Vec::new();
        let is_short = parameters.first().is_some_and(|&first| first <= 1e6);
        if is_short && !distribution.is_continuous() && distribution != Distribution::Integers {
            distribution.outcomes(parameters, &mut outcomes);
        }
        let (values, chances) = outcomes.into_iter().unzip();
        Some(Self(values, WeightedAliasIndex::new(chances).ok()?))
    }

    #[inline(always)]
    pub fn sample(&self, rng: &mut Rng) -> f64 {
        self.0[self.1.sample(rng)]
    }
}
