//! The textbook methods (Puterman 1994, chapters 6 to 8). They differ only in what they do between two backups.

use super::certificate::MARGIN;
use super::job::Job;
use super::operator::{Iterate, Operator, RowOperator};
use super::settings::Method;
use super::solver::Solver;
use super::tolerance::Tolerance;
use crate::support::Extent;

/// The sweeps with a fixed policy between two backups of modified policy iteration.
const POLICY_SWEEPS: usize = 20;

/// U ← TU.
pub(crate) fn value_iteration(solver: &mut Solver<impl Operator>) {
    while solver.back_up().is_some() {
        solver.iterate.advance();
    }
}

/// Value iteration that uses each new value at once.
pub(crate) fn gauss_seidel(solver: &mut Solver<impl RowOperator>) {
    while solver.back_up().is_some() {
        solver.iterate.advance();
        solver.back_up_in_place();
    }
}

/// π ← greedy(U), and U ← the value of π.
pub(crate) fn policy_iteration(solver: &mut Solver<impl Operator>) {
    while solver.back_up().is_some() {
        solver.evaluate(0.0);
    }
}

/// π ← greedy(U), and U ← (T_π)^k TU.
pub(crate) fn modified_policy_iteration(solver: &mut Solver<impl Operator>) {
    // Without a discount it is only sure to converge from the value of a policy that ends.
    if solver.operator.discount() == 1.0 {
        solver.evaluate(0.0);
    }
    while solver.back_up().is_some() {
        solver.iterate.advance();
        solver.back_up_policy(POLICY_SWEEPS);
    }
}

/// U ← (U + TU) / 2, until TU - U, which tends to the gain, stops moving. The half steps keep a periodic chain from
/// oscillating. Returns the greedy policy.
pub(crate) fn relative_value_iteration(operator: &mut impl Operator, tolerance: &Tolerance, job: &mut Job) -> Vec<u32> {
    let mut iterate = Iterate::new(operator.myopic_policy());
    let mut previous = vec![f64::INFINITY; iterate.policy.len()];
    let half_step = |iterate: &mut Iterate| {
        iterate.values.iter_mut().zip(&iterate.backed_up).for_each(|(u, t)| *u = 0.5 * (*u + t))
    };
    while job.iterations + 1 < job.max_iterations && job.count_iteration().is_none() {
        let sweep = operator.back_up(&mut iterate);
        job.record(&sweep, MARGIN * (sweep.residual.span() + 2.0 * sweep.rounding));
        let gain: Vec<_> =
            iterate.backed_up.iter().zip(&iterate.values).map(|(t, u)| t - u).take(previous.len()).collect();
        job.tolerance = tolerance.at(operator.paid(&iterate.policy), |state| gain[state]);
        let moved = Extent::of_differences(&gain, &previous, 1.0).size();
        if sweep.residual.span() <= job.tolerance || moved <= (0.01 * job.tolerance).max(4.0 * sweep.rounding) {
            break;
        }
        previous = gain;
        half_step(&mut iterate);
        if job.method == Method::ModifiedPolicyIteration {
            operator.follow(&iterate.policy);
            for _ in 0..POLICY_SWEEPS {
                operator.back_up_policy(&mut iterate);
                half_step(&mut iterate);
            }
        }
    }
    iterate.policy
}
