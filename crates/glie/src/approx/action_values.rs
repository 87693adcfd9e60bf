//! Q(s,·): the values of one state's actions.

use crate::support::below;

/// What is known of one state's actions.
pub(crate) trait ActionValues: Copy {
    fn len(self) -> usize;
    fn q(self, action: usize) -> f64;
    fn tries(self, action: usize) -> f64;
    /// How often the state has been acted in, counting this time.
    fn visits(self) -> f64;

    fn max(self) -> f64 {
        (0..self.len()).map(|action| self.q(action)).fold(f64::NEG_INFINITY, f64::max)
    }

    /// A best action. `bits` breaks ties.
    #[inline(always)]
    fn greedy(self, bits: u32) -> usize {
        among_best(self.len(), |action| self.q(action), self.max(), bits)
    }
}

/// One of the actions that score `best`, without a branch that bits decides.
#[inline(always)]
pub(crate) fn among_best(len: usize, score: impl Fn(usize) -> f64, best: f64, bits: u32) -> usize {
    let wanted = below((0..len).filter(|&action| score(action) == best).count(), bits);
    let mut passed = 0;
    let before = (0..len).filter(|&action| {
        passed += usize::from(score(action) == best);
        passed <= wanted
    });
    before.count().min(len - 1)
}

/// The values that a function gives. It counts no visits, so schedules count steps.
#[derive(Clone, Copy)]
pub(crate) struct ValueSlice<'a> {
    pub q: &'a [f64],
    pub steps: f64,
}

impl ActionValues for ValueSlice<'_> {
    #[inline(always)]
    fn len(self) -> usize {
        self.q.len()
    }

    #[inline(always)]
    fn q(self, action: usize) -> f64 {
        self.q[action]
    }

    fn tries(self, _: usize) -> f64 {
        self.steps
    }

    #[inline(always)]
    fn visits(self) -> f64 {
        self.steps
    }
}
