//! The saved form of a solution.

use super::criterion::Criterion;
use super::job::{Iteration, Status};
use super::settings::SolveSettings;
use super::solution::{Behaviour, Change, Solution};
use crate::model::Model;
use crate::policy::Policy;
use crate::support::{saved_forms, saved_variants};

saved_forms! {
    Solution {
        model: Model, settings: SolveSettings, criterion: Criterion, values: Vec<f64>, gains: Option<Vec<f64>>,
        later_values: Option<Vec<f64>>, behaviour: Behaviour, error_bound: f64,
        #[serde(default)] state_bounds: Option<Vec<f64>>, tolerance: f64, status: Status, iterations: u64,
        trace: Vec<Iteration>,
    }
    Change { state: u32, steps_left: u32, pair: u32 }
}

saved_variants! {
    Behaviour { Best as "Best" { pairs: Vec<u32>, changes: Vec<Change> }, Given as "Given" (Policy) }
}
