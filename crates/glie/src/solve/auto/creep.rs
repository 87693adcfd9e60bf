//! A change of action may creep along a few states in each round. A sweep in place carries it across many at once.

use std::ops::Range;

use crate::model::Dynamics;
use crate::solve::operator::{RowOperator, Sweep};
use crate::solve::solver::Solver;

/// With more transitions than this for each state, a sweep in place costs more than the rounds that it saves.
const SPARSE: usize = 64;
const LAST_ITERATION: u64 = 300;

pub(super) struct Creep {
    last_changed: usize,
    /// The iterations that may have such a sweep. It can also hold a change back, so a plain round follows each, and in
    /// the end all are plain.
    allowed: Range<u64>,
}

impl Creep {
    pub fn new(dynamics: &Dynamics) -> Self {
        let is_sparse = dynamics.next.len() < SPARSE * dynamics.states();
        Self { last_changed: 0, allowed: 0..if is_sparse { LAST_ITERATION } else { 0 } }
    }

    /// Whether the count of states that `changed` action is falling only slowly, on a chain that mixes slowly.
    pub fn calls_for_sweep(&mut self, changed: usize, iteration: u64, mixes_fast: bool) -> bool {
        let is_creeping = (changed.max(1)..=2 * changed).contains(&std::mem::replace(&mut self.last_changed, changed));
        let is_due = is_creeping && !mixes_fast && self.allowed.contains(&iteration);
        self.allowed.start = if is_due { iteration + 2 } else { self.allowed.start };
        is_due
    }
}

/// Unlike a backup, a sweep in place is misled by a constant in the values, and an evaluation leaves that open where
/// nothing ends. So it starts from MacQueen's lower bound, from which it can only improve.
pub(super) fn sweep_from_below(solver: &mut Solver<impl RowOperator>, last: &Sweep) {
    if !solver.operator.has_endings() {
        let discount = solver.operator.discount();
        solver.shift(discount * last.residual.low / (1.0 - discount));
    }
    solver.back_up_in_place();
}

#[test]
fn only_a_slow_fall_in_changes_calls_for_a_sweep_and_never_twice_running() {
    let mut creep = Creep { last_changed: 0, allowed: 0..9 };
    let changes = (1..).zip([90, 10, 9, 8, 7, 0, 0, 5, 5]);
    let swept: Vec<_> =
        changes.filter(|&(iteration, changed)| creep.calls_for_sweep(changed, iteration, false)).collect();
    assert_eq!(swept, [(3, 9), (5, 7)]);
}
