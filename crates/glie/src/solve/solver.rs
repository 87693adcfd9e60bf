//! What every method is written in: the operators as steps on an iterate, and the rule for stopping.
//!
//! Under the total criterion, the model must be one in which some policy ends from every state, and any that does not
//! loses without limit.

use super::certificate;
use super::certificate::Undiscounted;
use super::job::{Answer, Job, Status};
use super::operator::{Accuracy, Iterate, Operator, RowOperator, Sweep};
use super::settings::Method;
use super::tolerance::Tolerance;
use crate::support::{Extent, NONE};

pub(crate) struct Solver<'s, 'm, 'w, O> {
    pub operator: &'s mut O,
    pub iterate: Iterate,
    pub job: &'s mut Job<'m, 'w>,
    tolerance: &'s Tolerance,
    /// Whether the method solves for the value of each policy.
    evaluates: bool,
    rounds: u64,
    stall: Stall,
    /// About how many steps count: 1 / (1 - γ), or the longest expected episode seen so far.
    horizon: f64,
    total: Option<Total<O>>,
    /// That certificate costs a linear solve, so after a failure it waits for a residual with a smaller span than this.
    retry_below: f64,
    /// Why it stopped, the constant to add to TU or else the gain, and the bound.
    stopped: (Status, f64, f64),
}

/// What the total criterion needs of an operator that has rows.
struct Total<O> {
    certificate: Undiscounted,
    bound: fn(&mut Undiscounted, &mut O, &Iterate, &mut Job) -> f64,
    make_proper: fn(&O, &mut [u32]),
}

/// Notices when rounding keeps the residual from falling.
struct Stall {
    least_span: f64,
    idle_rounds: usize,
}

impl Stall {
    fn is_reached(&mut self, sweep: &Sweep, horizon: f64, evaluates: bool) -> bool {
        let span = sweep.residual.span();
        let is_noise = span <= sweep.rounding * horizon.max(1e6) || (evaluates && sweep.changed == 0);
        self.idle_rounds = if span < self.least_span { 0 } else { self.idle_rounds + usize::from(is_noise) };
        // A linear solver that iterates leaves a residual of a few times the rounding.
        let is_repeat =
            evaluates && sweep.changed == 0 && span > 0.5 * self.least_span && span <= 16.0 * sweep.rounding;
        self.least_span = self.least_span.min(span);
        span <= 2.0 * sweep.rounding || is_repeat || self.idle_rounds > if evaluates { 4 } else { 50 }
    }
}

impl<'s, 'm, 'w, O: RowOperator> Solver<'s, 'm, 'w, O> {
    /// Starts from U = 0. Without a discount, the criterion is the total reward.
    pub fn new(operator: &'s mut O, tolerance: &'s Tolerance, job: &'s mut Job<'m, 'w>) -> Self {
        let total =
            Total { certificate: Undiscounted::default(), bound: Undiscounted::bound, make_proper: O::make_proper };
        Self { total: (operator.discount() == 1.0).then_some(total), ..Self::without_rows(operator, tolerance, job) }
    }

    /// A Gauss-Seidel sweep in each direction, since nothing says which way the values flow.
    pub fn back_up_in_place(&mut self) {
        let states = 0..self.iterate.policy.len();
        self.operator.back_up_in_place(states.clone().rev().chain(states), &mut self.iterate);
    }
}

impl<'s, 'm, 'w, O: Operator> Solver<'s, 'm, 'w, O> {
    /// Starts from U = 0. Without a discount, the criterion is the average, and all states must have one gain.
    pub fn without_rows(operator: &'s mut O, tolerance: &'s Tolerance, job: &'s mut Job<'m, 'w>) -> Self {
        let (iterate, discount) = (Iterate::new(operator.myopic_policy()), operator.discount());
        job.tolerance = tolerance.at_first(operator.paid(&iterate.policy));
        Self {
            evaluates: matches!(job.method, Method::Auto | Method::PolicyIteration),
            rounds: 0,
            stall: Stall { least_span: f64::INFINITY, idle_rounds: 0 },
            horizon: if discount < 1.0 { 1.0 / (1.0 - discount) } else { 1.0 },
            total: None,
            retry_below: f64::INFINITY,
            stopped: (Status::Interrupted, 0.0, f64::INFINITY),
            operator,
            iterate,
            job,
            tolerance,
        }
    }

    /// Computes TU and the greedy policy π, and bounds their error. Returns nothing once it is time to stop.
    pub fn back_up(&mut self) -> Option<Sweep> {
        let is_average = self.is_average();
        let Self { operator, iterate, job, .. } = self;
        let sweep = operator.back_up(iterate);
        let (span, is_stalled) = (sweep.residual.span(), self.stall.is_reached(&sweep, self.horizon, self.evaluates));
        let halt = job.count_iteration().or(is_stalled.then_some(Status::RoundingLimit));
        self.rounds += 1;

        let (shift, mut bound) = match self.total {
            Some(_) => (0.0, f64::INFINITY),
            None if is_average => certificate::average(&sweep),
            None => certificate::discounted(operator.discount(), &sweep),
        };
        // The tolerance follows the values. That costs much of a sweep, so a method that only sweeps asks seldom.
        if (self.evaluates && self.rounds > 1) || halt.is_some() || bound.min(span * self.horizon) <= job.tolerance {
            let Iterate { backed_up, policy, .. } = &*iterate;
            let value = |state: usize| {
                if policy[state] == NONE {
                    0.0
                } else if is_average {
                    shift
                } else {
                    backed_up[state] + shift
                }
            };
            job.tolerance = self.tolerance.at(operator.paid(policy), value);
        }
        if let Some(Total { certificate, bound: prove, .. }) = &mut self.total
            && (halt.is_some() || (span * self.horizon <= job.tolerance && span < self.retry_below))
        {
            bound = prove(certificate, operator, iterate, job);
            (self.horizon, self.retry_below) = (certificate.horizon(), 0.5 * span);
        }
        job.record(&sweep, bound);
        let status = (bound <= job.tolerance).then_some(Status::Converged).or(halt);
        self.stopped = (status.unwrap_or(Status::RoundingLimit), shift, bound);
        status.is_none().then_some(sweep)
    }

    pub fn is_average(&self) -> bool {
        self.total.is_none() && self.operator.discount() == 1.0
    }

    /// Under the average criterion, the gain after the last backup.
    pub fn gain(&self) -> f64 {
        self.stopped.1
    }

    /// U ← (T_π)^k U, or fewer sweeps if the values settle.
    pub fn back_up_policy(&mut self, sweeps: usize) {
        let (states, enough) = (self.iterate.policy.len(), self.enough());
        let ending = if self.operator.has_endings() { Extent::ZERO } else { Extent::EMPTY };
        self.operator.follow(&self.iterate.policy);
        for _ in 0..sweeps {
            self.operator.back_up_policy(&mut self.iterate);
            let change = Extent::of_differences(&self.iterate.backed_up[..states], &self.iterate.values[..states], 1.0);
            self.iterate.advance();
            if change.merge(ending).span() <= enough {
                return;
            }
        }
    }

    /// U ← the value of π, to within this residual.
    pub fn evaluate(&mut self, residual: f64) {
        let Self { operator, iterate, job, .. } = self;
        if let Some(total) = &self.total {
            (total.make_proper)(operator, &mut iterate.policy);
        }
        operator.follow(&iterate.policy);
        let accuracy = if operator.has_endings() { Accuracy::Absolute(residual) } else { Accuracy::Span(residual) };
        operator.evaluate(&mut iterate.values, accuracy, job.monitor);
        // Where nothing ends, the bound takes no notice of a constant in the values, but rounding does.
        let extent = Extent::of(&iterate.values[..iterate.policy.len()]);
        let is_felt = operator.rounding().of_backup(extent.size()) > 0.05 * job.tolerance * (1.0 - operator.discount());
        if is_felt && !operator.has_endings() {
            self.shift(-0.5 * (extent.low + extent.high));
        }
    }

    /// U ← U + `constant`, in every state that is not terminal.
    pub fn shift(&mut self, constant: f64) {
        let states = self.iterate.values.iter_mut().zip(&self.iterate.policy);
        states.filter(|(_, choice)| **choice != NONE).for_each(|(value, _)| *value += constant);
    }

    /// A residual that is small enough for the tolerance.
    pub fn enough(&self) -> f64 {
        0.25 * self.job.tolerance / if self.total.is_none() { self.horizon } else { self.horizon.max(1e3) }
    }

    /// The answer, right after a [`back_up`](Self::back_up).
    pub fn answer(mut self) -> Answer {
        let (status, shift, bound) = self.stopped;
        if self.operator.discount() < 1.0 {
            self.iterate.advance();
            self.shift(shift);
        }
        Answer { status, ..Answer::bounded(self.iterate.values, self.iterate.policy, bound, self.job.tolerance) }
    }
}
