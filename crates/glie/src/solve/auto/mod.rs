//! The automatic method: policy iteration, with heuristics that only save work. The certificate decides when to stop,
//! so none of them can make an answer wrong.

mod creep;
mod inexact;
mod ordered_gauss_seidel;
mod structure;

use self::creep::{Creep, sweep_from_below};
pub(super) use self::inexact::Inexact;
use self::structure::head_start;
use crate::solve::operator::Operator;
use crate::solve::solver::Solver;
use crate::solve::stored::StoredOperator;

/// Few sweeps that seem to be enough can hide a chain that mixes slowly, but not for more iterations than this.
const TRUSTED_ITERATIONS: u64 = 16;
/// Where nothing ends and linear solves are dear, it begins as modified policy iteration, with so many sweeps in each of
/// so many rounds. It stops that sooner once fewer than one state in `SETTLED` changes action.
const EARLY_SWEEPS: usize = 40;
const EARLY_ROUNDS: u64 = 20;
const SETTLED: usize = 1000;
/// With fewer states than this, no linear solve is dear.
const EARLY_STATES: usize = 30_000;

pub(crate) fn automatic(solver: &mut Solver<StoredOperator>) {
    let mut ordered = head_start(solver);
    let (mut creep, mut inexact) = (Creep::new(solver.operator.bellman.dynamics), Inexact::default());
    let (first, mut is_early) =
        (solver.job.iterations, !solver.operator.has_endings() && solver.iterate.policy.len() >= EARLY_STATES);
    while let Some(sweep) = solver.back_up() {
        let fall = inexact.note(&sweep);
        if let Some(sweeper) = ordered.take().filter(|_| fall < 0.2) {
            ordered = sweeper.sweep(&mut solver.iterate, solver.job.tolerance, solver.job.monitor);
            continue;
        }
        let mixes_fast = solver.job.iterations < TRUSTED_ITERATIONS && solver.operator.mixes_fast();
        solver.iterate.advance();
        if creep.calls_for_sweep(sweep.changed, solver.job.iterations, mixes_fast) {
            sweep_from_below(solver, &sweep);
        }
        let (states, rounds) = (solver.iterate.policy.len(), solver.job.iterations - first);
        is_early &= rounds == 1 || (rounds <= EARLY_ROUNDS && sweep.changed > states / SETTLED);
        solver.operator.evaluator().sweeps_instead = is_early.then_some(EARLY_SWEEPS);
        solver.evaluate(solver.enough().max(inexact.residual(&sweep, states, mixes_fast)));
        solver.operator.evaluator().sweeps_instead = None;
    }
}
