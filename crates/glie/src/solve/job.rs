//! The budget, trace and answer that every solver shares.

use serde::{Deserialize, Serialize};

use super::operator::Sweep;
use super::settings::{Method, SolveSettings};
use crate::support::{Monitor, choices};

/// The trace holds every iteration up to this one, and one in a thousand after it.
const FULL_TRACE: u64 = 10_000;
pub(crate) const MAX_ITERATIONS: u64 = 10_000_000;

pub(crate) struct Job<'m, 'w> {
    pub method: Method,
    /// The bound that is being aimed at, which may follow the values.
    pub tolerance: f64,
    pub max_iterations: u64,
    pub iterations: u64,
    pub trace: Vec<Iteration>,
    pub monitor: &'m mut Monitor<'w>,
}

/// Values with a last 0 for the ending, a pair for each state, and a bound on the error of both.
pub(crate) struct Answer {
    pub values: Vec<f64>,
    pub policy: Vec<u32>,
    pub bound: f64,
    /// A bound for each state, where one for all of them was not enough.
    pub state_bounds: Option<Vec<f64>>,
    /// The bound that was aimed at.
    pub tolerance: f64,
    pub status: Status,
}

impl Answer {
    /// An answer that more work would not improve.
    pub fn bounded(values: Vec<f64>, policy: Vec<u32>, bound: f64, tolerance: f64) -> Self {
        let status = if bound <= tolerance { Status::Converged } else { Status::RoundingLimit };
        Self { values, policy, bound, state_bounds: None, tolerance, status }
    }

    pub fn bounded_by_state(values: Vec<f64>, policy: Vec<u32>, bounds: Vec<f64>, tolerance: f64) -> Self {
        let bound = bounds.iter().copied().fold(0.0, f64::max);
        Self { state_bounds: Some(bounds), ..Self::bounded(values, policy, bound, tolerance) }
    }

    pub fn bound_at(&self, state: usize) -> f64 {
        self.state_bounds.as_ref().map_or(self.bound, |bounds| bounds[state])
    }
}

impl<'m, 'w> Job<'m, 'w> {
    pub fn new(monitor: &'m mut Monitor<'w>) -> Self {
        Self {
            method: Method::Auto,
            tolerance: 0.0,
            max_iterations: MAX_ITERATIONS,
            iterations: 0,
            trace: Vec::new(),
            monitor,
        }
    }

    /// The job that the user asked for.
    pub fn of(settings: &SolveSettings, monitor: &'m mut Monitor<'w>) -> Self {
        Self {
            method: settings.method,
            max_iterations: settings.max_iterations.unwrap_or(MAX_ITERATIONS),
            ..Self::new(monitor)
        }
    }

    /// A job for a problem met along the way, whose iterations are not the user's.
    pub fn aside(&mut self) -> Job<'_, 'w> {
        Job::new(self.monitor)
    }

    /// Counts an iteration, and says if it has to be the last.
    pub fn count_iteration(&mut self) -> Option<Status> {
        self.iterations += 1;
        // The bound falls about geometrically, so digits gained measure the way gone.
        let share = self.trace.first().zip(self.trace.last()).map(|(first, last)| {
            ((first.error_bound / last.error_bound).ln() / (first.error_bound / self.tolerance).ln()).clamp(0.0, 1.0)
        });
        if self.monitor.report("iterations", self.iterations, share.filter(|share| share.is_finite())) {
            return Some(Status::Interrupted);
        }
        (self.iterations >= self.max_iterations).then_some(Status::IterationLimit)
    }

    pub fn record(&mut self, sweep: &Sweep, error_bound: f64) {
        // The latest iteration always stands last, and gives way unless it is one to keep.
        self.trace.pop_if(|last| last.iteration > FULL_TRACE && last.iteration % 1000 != 0);
        let (residual, policy_changes) = (sweep.residual.size(), sweep.changed as u64);
        self.trace.push(Iteration { iteration: self.iterations, residual, error_bound, policy_changes });
    }

    /// Makes this the bound of the latest iteration.
    pub fn record_bound(&mut self, error_bound: f64) {
        if let Some(last) = self.trace.last_mut() {
            *last = Iteration { iteration: self.iterations, error_bound, ..*last };
        }
    }
}

/// One line of the trace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// Which iteration, from 1.
    pub iteration: u64,
    /// The largest change that a backup made to a value.
    pub residual: f64,
    /// The bound at this point, or infinity if none was worked out.
    pub error_bound: f64,
    /// How many states changed action.
    pub policy_changes: u64,
}

choices! {
    /// Why a solver stopped.
    Status, "status" {
        /// The bound is within the tolerance.
        Converged = "converged",
        /// Floating point cannot prove a bound as small as the tolerance.
        RoundingLimit = "rounding-limit",
        /// It reached `max_iterations`.
        IterationLimit = "iteration-limit",
        /// A plan reached `max_states`.
        StateLimit = "state-limit",
        /// The monitor stopped it.
        Interrupted = "interrupted",
    }
}
