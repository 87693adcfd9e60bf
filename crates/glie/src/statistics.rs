//! Means and their intervals.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The multiple of a standard error that makes a 95% interval, with `freedom` degrees of freedom.
pub(crate) fn t_multiple(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.min(1e5)).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

/// A running mean and variance (Welford 1962).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    count: f64,
    mean: f64,
    squares: f64,
    low: f64,
    high: f64,
}

impl Default for Sample {
    fn default() -> Self {
        Self { count: 0.0, mean: 0.0, squares: 0.0, low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Sample {
    pub fn add(&mut self, value: f64) {
        self.count += 1.0;
        let from_old_mean = value - self.mean;
        self.mean += from_old_mean / self.count;
        self.squares += from_old_mean * (value - self.mean);
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Student's 95% interval, with room for two more values at either extreme. Without that it is too short whenever
    /// successes or failures are rare.
    pub fn interval(&self) -> (f64, f64) {
        if self.count < 2.0 {
            return (f64::NEG_INFINITY, f64::INFINITY);
        }
        let margin = t_multiple(self.count - 1.0) * (self.squares / (self.count - 1.0) / self.count).sqrt();
        let room = 2.0 / (self.count + 2.0);
        (self.mean - margin - room * (self.mean - self.low), self.mean + margin + room * (self.high - self.mean))
    }
}
