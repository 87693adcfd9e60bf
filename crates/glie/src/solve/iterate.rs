//! Running the method that was asked for on a stored model.

use std::hash::BuildHasher;

use super::auto::automatic;
use super::job::{Answer, Job};
use super::methods::{gauss_seidel, modified_policy_iteration, policy_iteration, value_iteration};
use super::settings::Method;
use super::solver::Solver;
use super::stored::StoredOperator;
use super::tolerance::Tolerance;

/// Solves to the tolerance, or as closely as one bound for all states can prove.
pub(crate) fn iterate(operator: &mut StoredOperator, tolerance: &Tolerance, job: &mut Job) -> Answer {
    let mut solver = Solver::new(operator, tolerance, job);
    match solver.job.method {
        Method::Auto => automatic(&mut solver),
        Method::ValueIteration => value_iteration(&mut solver),
        Method::GaussSeidel => gauss_seidel(&mut solver),
        Method::PolicyIteration => policy_iteration(&mut solver),
        Method::ModifiedPolicyIteration => modified_policy_iteration(&mut solver),
    }
    solver.answer()
}

/// The policies that policy iteration has met. Exact arithmetic never returns to one; if rounding does, nothing more
/// can be gained.
#[derive(Default)]
pub(crate) struct VisitedPolicies(foldhash::HashSet<u64>);

impl VisitedPolicies {
    pub fn is_new(&mut self, policy: &[u32]) -> bool {
        self.0.insert(foldhash::quality::FixedState::default().hash_one(policy))
    }
}
