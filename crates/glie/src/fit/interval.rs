//! From the errors of an estimate to a 95% interval. Nothing here knows of a model.

use super::data::{GROUPS, effective_groups};
use crate::support::t_multiple;

/// How an estimate depends on the rows, each of which adds its own error to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Errors {
    /// The sums of the squares and of the cubes of the rows' errors.
    pub squares: f64,
    pub cubes: f64,
    /// The sum of the errors in each group of episodes, and the share of the variance that it may be expected to have.
    pub groups: [f64; GROUPS],
    pub weights: [f64; GROUPS],
    /// Variance that is due to the rows but not linear in them, such as that of choosing a policy.
    pub second_order: f64,
    /// Variance that is not due to them, such as that of the start states.
    pub other: f64,
    /// The largest error, downward and upward, of one more row with an outcome that its pair has not shown yet.
    pub unseen: [f64; 2],
}

impl Errors {
    /// The cluster-robust variance (Liang and Zeger 1986), with its effective degrees of freedom (Carter, Schnepel and
    /// Steigerwald 2017).
    fn clustered(&self) -> (f64, f64) {
        let freedom = (effective_groups(&self.weights) - 1.0).max(1.0);
        (self.groups.iter().map(|error| error * error).sum::<f64>() * (freedom + 1.0) / freedom, freedom)
    }

    /// How many times larger the variance is because rows of one episode are alike.
    pub fn design_effect(&self) -> f64 {
        if self.squares > 0.0 { (self.clustered().0 / self.squares).max(1.0) } else { 1.0 }
    }

    /// How far the interval reaches below and above the estimate.
    ///
    /// Each side takes the wider of two intervals, as Angrist and Pischke (2009) advise: one for independent rows, with
    /// the Cornish-Fisher term for skew, and one for independent groups.
    pub fn margins(&self, design_effect: f64) -> [f64; 2] {
        let (clustered, freedom) = self.clustered();
        let by_groups = t_multiple(freedom).powi(2) * clustered;
        let z = t_multiple(f64::INFINITY);
        let by_groups = (by_groups + z * z * (design_effect * self.second_order + self.other)).sqrt();
        [(-1.0, self.unseen[0]), (1.0, self.unseen[1])].map(|(side, unseen)| {
            let variance = self.squares + self.second_order + self.other + unseen * unseen;
            let skew = (side * self.cubes + unseen.powi(3)) / variance;
            let skew = if skew.is_finite() { skew.max(0.0) } else { 0.0 };
            (z * variance.sqrt() + (2.0 * z * z + 1.0) / 6.0 * skew).max(by_groups)
        })
    }
}

/// How many more rows than `rows` would find `difference` four times in five, if the margin is now `margin`.
pub(super) fn rows_needed(rows: f64, margin: f64, difference: f64) -> f64 {
    const POWER: f64 = (1.96 + 0.84) / 1.96;
    rows * ((POWER * margin / difference).powi(2) - 1.0)
}
