//! How close an answer has to be.

use crate::model::Model;

/// By default no error is larger than this, unless rounding forbids it.
pub const DEFAULT_TOLERANCE: f64 = 1e-6;
/// By default no error is a larger share of the values that matter, so that six printed digits are right.
pub(crate) const RELATIVE_TOLERANCE: f64 = 1e-7;
/// By default a bound this small is enough, since it is near where floats end.
pub(crate) const NEGLIGIBLE: f64 = 1e-280;

/// A limit on the error, in the unit of the rewards and as a share of the values' scale. Both must be met.
#[derive(Clone)]
pub(crate) struct Tolerance {
    pub absolute: f64,
    pub relative: Option<f64>,
    pub start: Vec<(u32, f64)>,
    /// If rounding leaves a bound at no more than this many times the limit, it is not refined.
    pub leeway: f64,
}

impl Tolerance {
    pub fn absolute(absolute: f64) -> Self {
        Self { absolute, relative: None, start: Vec::new(), leeway: 1.0 }
    }

    pub fn relative(relative: f64) -> Self {
        Self { relative: Some(relative), ..Self::absolute(f64::INFINITY) }
    }

    /// The default for `model`.
    pub fn usual(model: &Model) -> Self {
        Self {
            relative: Some(RELATIVE_TOLERANCE),
            start: model.start().into_owned(),
            ..Self::absolute(DEFAULT_TOLERANCE)
        }
    }

    /// The size of the smallest value that matters: that of the start, or of a state in which the policy is `paid`.
    /// Unlike the largest value, it takes no notice of a penalty that is avoided.
    fn scale(&self, paid: impl Iterator<Item = f64>, value: impl Fn(usize) -> f64) -> f64 {
        let at_start =
            self.start.iter().map(|&(state, chance)| chance * value(state as usize).abs()).reduce(|a, b| a + b);
        paid.map(f64::abs).enumerate().fold(at_start.unwrap_or(f64::INFINITY), |least, (state, paid)| {
            // A value may cross 0, and then the reward tells its size.
            let size = paid.max(value(state).abs());
            if paid > 0.0 && size < least { size } else { least }
        })
    }

    /// The bound to reach, if these are about the values.
    pub fn at(&self, paid: impl Iterator<Item = f64>, value: impl Fn(usize) -> f64) -> f64 {
        self.relative.map_or(self.absolute, |relative| self.absolute.min(relative * self.scale(paid, value)))
    }

    /// The bound that gives one value of this size its digits.
    pub fn of(&self, value: f64) -> f64 {
        self.relative.map_or(self.absolute, |relative| self.absolute.min(relative * value.abs()))
    }

    /// A `share` of it, for a part of the model that has no start.
    pub fn times(&self, share: f64) -> Self {
        Self {
            absolute: share * self.absolute,
            relative: self.relative.map(|relative| share * relative),
            start: Vec::new(),
            ..*self
        }
    }

    /// The bound to aim at while nothing is known of the values.
    pub fn at_first(&self, paid: impl Iterator<Item = f64>) -> f64 {
        let largest = paid.fold(0.0, |largest: f64, reward| largest.max(reward.abs()));
        self.relative.filter(|_| largest > 0.0).map_or(self.absolute, |relative| self.absolute.min(relative * largest))
    }
}
