//! Means and their intervals.

use rand::SeedableRng;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::extent::Extent;
use super::random::{Rng, any_of};
use super::saved::saved_forms;

/// The multiple of a standard error that makes a 95% interval, with `freedom` degrees of freedom.
pub(crate) fn t_multiple(freedom: f64) -> f64 {
    t_quantile(freedom, 0.025)
}

fn t_quantile(freedom: f64, tail: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.clamp(0.0, 1e5)).map_or(f64::INFINITY, |t| t.inverse_cdf(1.0 - tail))
}

pub(crate) fn mean(values: &mut [f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The middle value, or the lower of the middle two, so that it is defined among infinities.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() { f64::NAN } else { *values.select_nth_unstable_by((values.len() - 1) / 2, f64::total_cmp).1 }
}

/// A 95% bootstrap interval for a statistic. The percentiles are moved outward as Student's t is from the normal
/// (Hesterberg 2015), because the plain ones are too close together with few values.
pub(crate) fn bootstrap(values: &[f64], statistic: fn(&mut [f64]) -> f64) -> (f64, f64) {
    let count = values.len();
    if count < 2 {
        return (f64::NEG_INFINITY, f64::INFINITY);
    }
    let (rng, mut resample) = (&mut Rng::seed_from_u64(0), vec![0.0; count]);
    let draw = |_| {
        resample.fill_with(|| values[any_of(count, rng)]);
        statistic(&mut resample)
    };
    let mut draws: Vec<_> = (0..(200_000 / count).clamp(400, 2000)).map(draw).collect();
    draws.sort_by(f64::total_cmp);
    let tail = Normal::standard().cdf(-(count as f64 / (count - 1) as f64).sqrt() * t_multiple((count - 1) as f64));
    let skipped = (tail * draws.len() as f64) as usize;
    (draws[skipped], draws[draws.len() - 1 - skipped])
}

/// Student's 95% interval for the mean. It is unbounded if any value is.
pub(crate) fn student(values: &[f64]) -> (f64, f64) {
    let sample = RunningMean::from_iter(values);
    let margin = t_multiple(sample.count - 1.0) * sample.variance_of_mean().sqrt();
    if margin.is_finite() { (sample.mean - margin, sample.mean + margin) } else { (f64::NEG_INFINITY, f64::INFINITY) }
}

/// The first mean less the second, with Welch's interval. It is widened so that this many such intervals all hold with
/// 95% confidence (Bonferroni).
pub(crate) fn difference(first: &[f64], second: &[f64], intervals: usize) -> (f64, f64, f64) {
    let (a, b) = (RunningMean::from_iter(first), RunningMean::from_iter(second));
    let (lead, variance) =
        (mean(&mut first.to_vec()) - mean(&mut second.to_vec()), a.variance_of_mean() + b.variance_of_mean());
    let freedom = variance.powi(2)
        / (a.variance_of_mean().powi(2) / (a.count - 1.0) + b.variance_of_mean().powi(2) / (b.count - 1.0));
    match if variance == 0.0 { 0.0 } else { t_quantile(freedom, 0.025 / intervals as f64) * variance.sqrt() } {
        margin if margin.is_finite() => (lead, lead - margin, lead + margin),
        _ => (lead, f64::NEG_INFINITY, f64::INFINITY),
    }
}

/// Whether values of the first kind are clearly the higher, by Welch's test on their ranks, which infinities have too.
pub(crate) fn ranks_higher(first: &[f64], second: &[f64], tests: usize) -> bool {
    let mut all = [first, second].concat();
    all.sort_by(f64::total_cmp);
    let rank =
        |value: &f64| (all.partition_point(|other| other < value) + all.partition_point(|other| other <= value)) as f64;
    let [first, second] = [first, second].map(|values| values.iter().map(rank).collect::<Vec<_>>());
    difference(&first, &second, tests).1 > 0.0
}

/// A running mean and variance (Welford 1962).
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RunningMean {
    count: f64,
    mean: f64,
    squares: f64,
    range: Extent,
}

saved_forms!(RunningMean { count: f64, mean: f64, squares: f64, range: Extent });

impl<'a> FromIterator<&'a f64> for RunningMean {
    fn from_iter<I: IntoIterator<Item = &'a f64>>(values: I) -> Self {
        let mut sample = Self::default();
        values.into_iter().for_each(|&value| sample.add(value));
        sample
    }
}

impl RunningMean {
    pub fn variance_of_mean(&self) -> f64 {
        self.squares / (self.count - 1.0) / self.count
    }

    pub fn add(&mut self, value: f64) {
        self.count += 1.0;
        let from_old_mean = value - self.mean;
        self.mean += from_old_mean / self.count;
        self.squares += from_old_mean * (value - self.mean);
        self.range = self.range.with(value);
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// An interval for the mean, cut to what is `possible`, or to the values seen once there are eight. If half of all
    /// values lie on either side of the mean, eight fall on one side less than 1% of the time.
    pub fn confine(&self, ends: (f64, f64), possible: Extent) -> (f64, f64) {
        let Extent { low, high } = if self.count < 8.0 { possible.merge(self.range) } else { self.range };
        (ends.0.max(low), ends.1.min(high))
    }

    /// Student's 95% interval, with room for two more values at either extreme. Without that it is too short whenever
    /// successes or failures are rare.
    pub fn interval(&self) -> (f64, f64) {
        if self.count < 2.0 {
            return (f64::NEG_INFINITY, f64::INFINITY);
        }
        let margin = t_multiple(self.count - 1.0) * self.variance_of_mean().sqrt();
        let (Extent { low, high }, room) = (self.range, 2.0 / (self.count + 2.0));
        (self.mean - margin - room * (self.mean - low), self.mean + margin + room * (high - self.mean))
    }
}
