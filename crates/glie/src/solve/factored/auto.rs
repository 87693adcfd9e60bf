//! The automatic method on a factored model. It is modified policy iteration until the policy settles, and then
//! inexact policy iteration. Where actions are many, a local search stands in for most backups.

use super::operator::FactoredOperator;
use crate::solve::auto::Inexact;
use crate::solve::operator::Sweep;
use crate::solve::solver::Solver;
use crate::steps::Search;

/// The most rounds of local search between two exact backups.
const CLIMBS: usize = 60;
/// A few sweeps are enough while every so many rounds shrink the residual by this factor. After that it takes many.
const PROGRESS: (usize, f64) = (3, 0.2);
const MANY_SWEEPS: usize = 100;
/// A policy has settled once fewer than one state in this many change, or after so many rounds. Solving for one sooner
/// can give values so far off that the next is worse.
const SETTLED: (usize, usize) = (1000, 200);
/// It gives up after this many solved policies that do not halve the bound, as where gains differ from state to state.
const PATIENCE: usize = 50;

#[derive(Default)]
struct Rounds {
    inexact: Inexact,
    spans: Vec<f64>,
    is_slow: bool,
}

impl Rounds {
    /// Evaluates the policy that `sweep` found, as closely as it deserves.
    fn evaluate(&mut self, solver: &mut Solver<FactoredOperator>, sweep: &Sweep) {
        self.inexact.note(sweep);
        // The first residual is only the rewards.
        let earlier = self.spans.iter().skip(1).rev().nth(PROGRESS.0 - 1);
        self.is_slow |= earlier.is_some_and(|earlier| sweep.residual.span() > PROGRESS.1 * earlier);
        let states = solver.operator.factored.places.len();
        let is_settled =
            sweep.changed <= if self.is_slow { states / SETTLED.0 } else { 0 } || self.spans.len() > SETTLED.1;
        let few = solver.operator.sweeps_of_a_backup().saturating_mul(2).clamp(6, MANY_SWEEPS);
        solver.operator.sweeps =
            (!is_settled || self.spans.is_empty()).then_some(if self.is_slow { MANY_SWEEPS } else { few });
        self.spans.push(sweep.residual.span());
        let residual = self.inexact.residual(sweep, states, !solver.operator.mixes_slowly);
        solver.iterate.advance();
        solver.evaluate(solver.enough().max(residual));
    }
}

/// It also gives up once its evaluations have cost `budget`.
pub(super) fn automatic(solver: &mut Solver<FactoredOperator>, budget: f64) {
    let (mut rounds, mut least, mut idle) = (Rounds::default(), f64::INFINITY, 0);
    loop {
        // The certificate needs an exact backup, but the way to the answer does not.
        let mut reach = u32::MAX;
        for climb in 0..if solver.operator.climbs() { CLIMBS } else { 0 } {
            let before = solver.iterate.policy.clone();
            let sweep = solver.operator.search(Search::Local(reach), &mut solver.iterate);
            // Actions move less and less as the values settle.
            let moved = before.iter().zip(&solver.iterate.policy).map(|(old, new)| old.abs_diff(*new)).max();
            reach = moved.filter(|_| climb > 0).map_or(u32::MAX, |moved| moved + 1);
            let is_last = solver.job.iterations + 1 >= solver.job.max_iterations || solver.job.monitor.should_stop();
            if sweep.residual.span() <= 2.0 * solver.enough() || is_last {
                break;
            }
            rounds.evaluate(solver, &sweep);
            if sweep.changed == 0 && climb > 0 {
                break;
            }
        }
        let Some(sweep) = solver.back_up() else { return };
        (least, idle) = if sweep.residual.span() < 0.5 * least {
            (sweep.residual.span(), 0)
        } else {
            (least, idle + usize::from(solver.operator.sweeps.is_none()))
        };
        if (idle > PATIENCE && solver.is_average()) || solver.operator.work > budget {
            return;
        }
        rounds.evaluate(solver, &sweep);
    }
}
