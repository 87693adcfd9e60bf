//! Policy evaluation: solves x = b + γPx by the cheapest linear solver that works on this chain.
//!
//! Sweeps suit chains that mix fast, elimination those that are narrow, and a Krylov method the rest. Each is tried
//! under a budget, and the one that works is kept for the next policy. Nothing here is trusted: bounds come from the
//! residual of whatever is returned.

mod chain;
mod elimination;
mod krylov;
mod order;

use self::chain::Chain;
use self::elimination::{Budget, Factors};
pub(super) use self::krylov::{Attempt, Krylov, System};
use self::order::Order;
use crate::model::Dynamics;
use crate::solve::operator::Accuracy;
use crate::support::{Extent, Monitor, sum};

/// One way to solve, with its budget.
#[derive(Clone, Copy, PartialEq)]
enum LinearSolver {
    /// Sweeps, if no more than this many gain nine digits.
    Sweeps(f64),
    /// Elimination in the natural order, with this much work for each outcome.
    Narrow(f64),
    /// Plain Krylov iterations, with this much patience. They suit a chain that mixes fast but for a few slow modes.
    Plain(usize),
    /// Krylov iterations, with this much patience, helped by an elimination that drops flows below this share.
    Rough(usize, f64),
    /// Elimination in the order of least fill, with this much work for each outcome.
    Ordered(f64),
}

/// Each solver falls back on the next, which costs more.
const FALLBACKS: [LinearSolver; 11] = [
    LinearSolver::Sweeps(60.0),
    LinearSolver::Narrow(8.0),
    LinearSolver::Plain(16),
    LinearSolver::Narrow(60.0),
    LinearSolver::Rough(12, 0.003),
    LinearSolver::Ordered(400.0),
    LinearSolver::Rough(100, 0.05),
    LinearSolver::Ordered(5000.0),
    LinearSolver::Rough(1000, 0.05),
    LinearSolver::Ordered(f64::INFINITY),
    LinearSolver::Rough(5000, 0.05),
];

/// Rough factors serve later policies too, until this share of the rows has changed.
const STALE: f64 = 0.02;

pub(crate) struct Evaluator<'a> {
    pub chain: Chain<'a>,
    fallback: usize,
    factors: Factors,
    factored: bool,
    /// If the factors are rough ones: how many rows have changed since they were computed.
    stale: Option<usize>,
    /// While this is set, so many sweeps stand in for a solve that would be dear.
    pub sweeps_instead: Option<usize>,
    order: Option<Order>,
    krylov: Krylov,
    scratch: Vec<f64>,
}

impl<'a> Evaluator<'a> {
    pub fn new(dynamics: &'a Dynamics, discount: f64) -> Self {
        Self::of(Chain::new(dynamics, discount))
    }

    pub fn of(chain: Chain<'a>) -> Self {
        let (factors, krylov) = Default::default();
        Self {
            chain,
            fallback: 0,
            factors,
            factored: false,
            stale: None,
            sweeps_instead: None,
            order: None,
            krylov,
            scratch: Vec::new(),
        }
    }

    pub fn follow(&mut self, policy: &[u32]) {
        let changed = self.chain.follow(policy);
        self.factored &= changed == 0;
        self.stale = self.stale.map(|stale| stale + changed);
    }

    /// Whether a few sweeps are enough on this chain.
    pub fn mixes_fast(&self) -> bool {
        matches!(FALLBACKS[self.fallback], LinearSolver::Sweeps(_) | LinearSolver::Plain(_))
    }

    /// Solves by elimination from now on, which no slow mixing can mislead. Says whether that is a change.
    pub fn insist_on_elimination(&mut self) -> bool {
        let is_change = !self.factored && self.fallback < FALLBACKS.len() - 2;
        if is_change {
            (self.fallback, self.stale) = (FALLBACKS.len() - 2, None);
        }
        is_change
    }

    /// One sweep, x ← b + γPx. Returns the extent of the change.
    fn sweep(&mut self, b: &[f64], x: &mut Vec<f64>) -> Extent {
        let states = self.chain.states();
        self.scratch.resize(states + 1, 0.0);
        self.chain.apply(b, x, &mut self.scratch);
        std::mem::swap(x, &mut self.scratch);
        Extent::of_differences(&x[..states], &self.scratch[..states], 1.0)
    }

    /// Solves from 0, as closely as rounding allows.
    pub fn solve_exactly(&mut self, b: &[f64], monitor: &mut Monitor) -> Vec<f64> {
        let mut x = vec![0.0; self.chain.states() + 1];
        self.solve_each(b, &mut x, monitor);
        x
    }

    /// Moves `x` to the solution until each equation holds to about twelve digits of its own terms, however small those
    /// are beside the others'.
    pub fn solve_each(&mut self, b: &[f64], x: &mut Vec<f64>, monitor: &mut Monitor) {
        self.solve(b, x, Accuracy::Absolute(0.0), monitor);
        let mut last_size = f64::INFINITY;
        while !self.factored && !monitor.should_stop() {
            let (row, mut wanted) = (self.chain.rows(), f64::INFINITY);
            let residual = |state: usize| {
                let expected = self.chain.expect(row(state), x);
                let residual = b[state] + expected - x[state];
                let allowed = 1e-12 * (b[state].abs() + expected.abs() + x[state].abs());
                let is_open = residual.abs() > allowed
                    && residual.abs()
                        > 1e-12 * row(state).iter().map(|(next, chance)| (chance * x[next]).abs()).sum::<f64>();
                wanted = if is_open { wanted.min(0.25 * allowed) } else { wanted };
                if is_open { residual } else { 0.0 }
            };
            let residuals: Vec<_> = (0..self.chain.states()).map(residual).collect();
            let size = Extent::of(&residuals).size();
            if size == 0.0 || size > 0.01 * std::mem::replace(&mut last_size, size) {
                break;
            }
            let mut correction = vec![0.0; x.len()];
            self.solve(&residuals, &mut correction, Accuracy::Absolute(wanted), monitor);
            x.iter_mut().zip(correction).for_each(|(x, correction)| *x += correction);
        }
    }

    /// The expected discounted visits to each state from `start`, found by improving on `guess`.
    pub fn visits(&self, start: &[f64], mut guess: Vec<f64>, accuracy: f64, monitor: &mut Monitor) -> Vec<f64> {
        Evaluator::of(self.chain.transposed()).solve(start, &mut guess, Accuracy::Absolute(accuracy), monitor);
        guess.into_iter().map(|count| count.max(0.0)).collect()
    }

    /// Moves `x` to the solution, as closely as asked or as rounding allows. `x` stays finite.
    pub fn solve(&mut self, b: &[f64], x: &mut Vec<f64>, accuracy: Accuracy, monitor: &mut Monitor) {
        let (Accuracy::Absolute(wanted) | Accuracy::Span(wanted)) = accuracy;
        loop {
            let is_solved = match (FALLBACKS[self.fallback], self.sweeps_instead) {
                (LinearSolver::Sweeps(patience), _) => self.iterate(b, x, patience, accuracy, monitor),
                // Where everything is near everything else, elimination is hopeless, and mixing is fast in the end.
                (LinearSolver::Narrow(_), _) if self.chain.spreads_fast() => false,
                (LinearSolver::Narrow(effort), _) => self.eliminate(b, x, effort, true, monitor),
                (LinearSolver::Plain(patience), _) if !self.chain.spreads_fast() => {
                    self.krylov(b, x, accuracy, patience, monitor)
                }
                (_, Some(sweeps)) => {
                    (0..sweeps).any(|_| self.sweep(b, x).span() <= wanted || monitor.should_stop());
                    true
                }
                (LinearSolver::Plain(patience), None) => self.krylov(b, x, accuracy, 20 * patience, monitor),
                (LinearSolver::Ordered(effort), None) => self.eliminate(b, x, effort, false, monitor),
                (LinearSolver::Rough(patience, least), None) => {
                    let is_close = self.stale.is_some_and(|stale| stale as f64 <= STALE * self.chain.states() as f64);
                    (is_close && self.krylov(b, x, accuracy, patience, monitor)) || {
                        let (order, budget) =
                            (Order::natural(&self.chain), Budget { effort: 5.0 * patience as f64, least });
                        (self.factored, self.stale) =
                            (false, self.factors.compute(&self.chain, &order, budget, monitor).then_some(0));
                        self.stale.is_some() && self.krylov(b, x, accuracy, patience, monitor)
                    }
                }
            };
            if is_solved || self.fallback + 1 == FALLBACKS.len() || monitor.should_stop() {
                return;
            }
            (self.fallback, self.stale) = (self.fallback + 1, None);
        }
    }

    /// Krylov iterations, helped by the rough factors if there are any, and otherwise by solving each self-loop.
    fn krylov(
        &mut self,
        b: &[f64],
        x: &mut Vec<f64>,
        accuracy: Accuracy,
        patience: usize,
        monitor: &mut Monitor,
    ) -> bool {
        let (states, mut deflation) = (self.chain.states(), 0.0);
        let (Accuracy::Absolute(wanted) | Accuracy::Span(wanted)) = accuracy;
        // Where a chain spreads fast, the constant mode is by far the slowest.
        if let Accuracy::Span(_) = accuracy
            && self.stale.is_none()
            && self.chain.spreads_fast()
        {
            deflation = self.chain.discount / states as f64;
            let shift = self.sweep(b, x).middle() - deflation * sum(x);
            x[..states].iter_mut().for_each(|x| *x += shift);
        }
        let scales = if self.stale.is_some() { Vec::new() } else { self.chain.self_loop_scales() };
        let precondition = &mut |r: &[f64], z: &mut [f64]| match self.stale {
            Some(_) => self.factors.solve(r, z),
            None => z.iter_mut().zip(r).zip(&scales).for_each(|((z, r), scale)| *z = r * scale),
        };
        self.krylov.solve(&self.chain, b, x, wanted, Attempt { precondition, patience, deflation }, monitor)
    }

    /// Sweeps for as long as that converges quickly, and says whether it got there.
    fn iterate(
        &mut self,
        b: &[f64],
        x: &mut Vec<f64>,
        patience: f64,
        accuracy: Accuracy,
        monitor: &mut Monitor,
    ) -> bool {
        let (Accuracy::Absolute(wanted) | Accuracy::Span(wanted)) = accuracy;
        let slowest_rate = 1e-9f64.powf(1.0 / patience);
        let (mut allowed, mut target) = (f64::INFINITY, 0.0);
        for sweep in 0.. {
            let change = self.sweep(b, x);
            let residual = if let Accuracy::Span(_) = accuracy { change.span() } else { change.size() };
            if sweep % 4 == 0 {
                target = wanted.max(self.chain.noise(x));
            }
            if residual <= target || monitor.should_stop() {
                break;
            }
            // The head start forgives a change that takes a few sweeps to spread.
            allowed = (allowed * slowest_rate).min(residual * 2.5);
            if residual > allowed {
                return residual <= 16.0 * f64::EPSILON * Extent::of(x).size();
            }
        }
        true
    }

    fn eliminate(&mut self, b: &[f64], x: &mut Vec<f64>, effort: f64, is_narrow: bool, monitor: &mut Monitor) -> bool {
        // The last policy's order usually serves this one too.
        let mut compute =
            |order: &Order| self.factors.compute(&self.chain, order, Budget { effort, least: 0.0 }, monitor);
        if !self.factored {
            let kept = self.order.take().filter(|order| order.is_natural == is_narrow).filter(&mut compute);
            let fresh =
                || if is_narrow { Some(Order::natural(&self.chain)) } else { Order::least_fill(&self.chain, effort) };
            self.order = kept.or_else(|| fresh().filter(compute));
            self.factored = self.order.is_some();
        }
        if self.factored {
            self.scratch.resize(x.len(), 0.0);
            self.factors.solve(b, &mut self.scratch);
            if self.scratch.iter().fold(true, |all, value| all & (value.abs() < 1e300)) {
                std::mem::swap(x, &mut self.scratch);
                return true;
            }
        }
        false
    }
}
