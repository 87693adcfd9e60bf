//! What the graph of a model allows before any iteration.

use super::ordered_gauss_seidel::OrderedGaussSeidel;
use crate::solve::solver::Solver;
use crate::solve::stored::{Bellman, StoredOperator, graph};

/// Solves an acyclic model in one pass. In a model with a goal, it sweeps outward from there, and returns the means to
/// do so again if that would pay.
pub(super) fn head_start<'a>(solver: &mut Solver<StoredOperator<'a>>) -> Option<OrderedGaussSeidel<'a>> {
    let bellman @ Bellman { dynamics, .. } = solver.operator.bellman;
    if let Some(order) = graph::acyclic_order(dynamics) {
        bellman.sweep_in_place(order.iter().map(|&state| state as usize), &mut solver.iterate);
        return None;
    }
    let has_goal = dynamics.shape.has_endings || (0..dynamics.states()).any(|state| dynamics.is_absorbing(state));
    let ordered = (has_goal && !graph::is_well_connected(dynamics))
        .then(|| OrderedGaussSeidel::new(bellman, solver.operator.graph()))?;
    ordered.start_low(&mut solver.iterate);
    ordered.sweep(&mut solver.iterate, solver.job.tolerance, solver.job.monitor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Dynamics;
    use crate::solve::job::Job;
    use crate::solve::tolerance::Tolerance;
    use crate::support::Monitor;

    /// The values after a head start in a corridor of 1,000 cells, where each step costs 1 and may go back.
    fn corridor(back: f64) -> (Vec<f64>, bool) {
        let mut dynamics = Dynamics::ending(0);
        for cell in 0..1000usize {
            let outcomes = [(cell + 1, 1.0 - back), (cell.saturating_sub(1), back)];
            dynamics.push_pair(-1.0, outcomes.into_iter().filter(|outcome| outcome.1 > 0.0));
            dynamics.close_state();
        }
        let (operator, tolerance) =
            (&mut StoredOperator::new(Bellman::new(&dynamics, 1.0), None), Tolerance::absolute(1e-6));
        let monitor = &mut Monitor::default();
        let job = &mut Job::new(monitor);
        let mut solver = Solver::new(operator, &tolerance, job);
        let goes_on = head_start(&mut solver).is_some();
        (solver.iterate.values, goes_on)
    }

    #[test]
    fn an_acyclic_model_is_solved_in_one_pass() {
        assert_eq!(corridor(0.0), ((0..=1000).map(|cell| f64::from(cell - 1000)).collect(), false));
    }

    #[test]
    fn ordered_gauss_seidel_carries_the_values_outward_from_the_goal() {
        // Away from the wall, a cell takes 1 / 0.9 steps.
        let (values, goes_on) = corridor(0.05);
        assert!(goes_on && (values[100] + 900.0 / 0.9).abs() < 1e-3);
    }
}
