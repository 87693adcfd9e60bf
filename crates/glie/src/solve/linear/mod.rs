//! Policy evaluation: solves x = b + γPx by the cheapest means that works on this chain.
//!
//! Sweeps suit chains that mix fast, elimination those that are narrow, and a Krylov method the rest. Each is tried
//! under a budget, and the one that works is kept for the next policy. Nothing here is trusted: bounds come from the
//! residual of whatever is returned.

mod chain;
mod elimination;
mod krylov;

pub(crate) use self::chain::Chain;
use self::elimination::{Factors, Order};
use self::krylov::Krylov;
use super::bellman::Extent;
use crate::Monitor;
use crate::model::dynamics::Dynamics;

/// Sweeps are given up when they would take more than this many to gain nine digits.
const SWEEPS: f64 = 70.0;
/// The Krylov iterations to spend before working out what elimination would cost.
const KRYLOV_ITERATIONS: usize = 80;

#[derive(Clone, Copy, PartialEq)]
enum Means {
    Sweeps,
    NarrowElimination,
    Krylov,
    OrderedElimination,
}

/// How well a solution has to satisfy its equations.
#[derive(Clone, Copy)]
pub(crate) enum Accuracy {
    /// No residual is larger than this.
    Absolute(f64),
    /// No two residuals differ by more than this, so the solution may be off by a constant.
    Span(f64),
}

pub(crate) struct Evaluator<'a> {
    pub chain: Chain<'a>,
    means: Means,
    factors: Factors,
    factored: bool,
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
        Self { chain, means: Means::Sweeps, factors, factored: false, order: None, krylov, scratch: Vec::new() }
    }

    pub fn follow(&mut self, policy: &[u32]) {
        self.factored &= !self.chain.follow(policy);
    }

    /// Whether a few sweeps are enough on this chain.
    pub fn mixes_fast(&self) -> bool {
        self.means == Means::Sweeps
    }

    /// One sweep, x ← b + γPx. Returns the extent of the change.
    pub fn sweep(&mut self, b: &[f64], x: &mut Vec<f64>) -> Extent {
        let states = self.chain.states();
        self.scratch.resize(states + 1, 0.0);
        self.chain.apply(b, 1.0, x, &mut self.scratch);
        std::mem::swap(x, &mut self.scratch);
        Extent::of_differences(&x[..states], &self.scratch[..states], 1.0)
    }

    /// Solves from 0, as closely as rounding allows.
    pub fn solve_exactly(&mut self, b: &[f64], monitor: &mut Monitor) -> Vec<f64> {
        let mut x = vec![0.0; self.chain.states() + 1];
        self.solve(b, &mut x, Accuracy::Absolute(0.0), monitor);
        x
    }

    /// Moves `x` to the solution, as closely as asked or as rounding allows. `x` stays finite.
    pub fn solve(&mut self, b: &[f64], x: &mut Vec<f64>, accuracy: Accuracy, monitor: &mut Monitor) {
        let (Accuracy::Absolute(wanted) | Accuracy::Span(wanted)) = accuracy;
        let noise = f64::EPSILON * (2.0 + (self.chain.longest_row() as f64).sqrt());
        let reachable = |x: &[f64]| wanted.max(noise * Extent::of(x).size());

        if self.means == Means::Sweeps {
            if self.iterate(b, x, matches!(accuracy, Accuracy::Span(_)), &reachable, monitor) {
                return;
            }
            self.means = Means::NarrowElimination;
        }
        if self.means != Means::Krylov {
            if self.eliminate(b, x, monitor) {
                return;
            }
            self.means = Means::Krylov;
        }

        // A residual that is small in the norm of the Krylov method can hide a large error, so it aims lower.
        let reachable = |x: &[f64]| (0.25 * wanted).max(4.0 * noise * Extent::of(x).size());
        let (mut iterations, mut before) = (KRYLOV_ITERATIONS, f64::INFINITY);
        let mut order = None;
        loop {
            let residual = self.krylov.solve(&self.chain, b, x, &reachable, iterations, monitor);
            if residual <= 4.0 * reachable(x) || monitor.should_stop() {
                return;
            }
            let stuck = residual > 0.5 * before;
            let order = order.get_or_insert_with(|| Order::least_fill(&self.chain));
            let affordable = krylov::PASSES * iterations as f64 * if stuck { 400.0 } else { 4.0 };
            if let Some(order) = order.take_if(|order| order.effort <= affordable) {
                (self.order, self.means) = (Some(order), Means::OrderedElimination);
                if self.eliminate(b, x, monitor) {
                    return;
                }
                self.means = Means::Krylov;
            }
            if stuck && iterations >= 16 * KRYLOV_ITERATIONS {
                return;
            }
            (iterations, before) = (2 * iterations, residual);
        }
    }

    /// Sweeps for as long as that converges quickly, and says whether it got there.
    fn iterate(
        &mut self,
        b: &[f64],
        x: &mut Vec<f64>,
        any_offset: bool,
        reachable: &dyn Fn(&[f64]) -> f64,
        monitor: &mut Monitor,
    ) -> bool {
        let slowest_rate = 1e-9f64.powf(1.0 / SWEEPS);
        let (mut allowed, mut target) = (f64::INFINITY, 0.0);
        for sweep in 0.. {
            let change = self.sweep(b, x);
            let residual = if any_offset { change.span() } else { change.size() };
            if sweep % 4 == 0 {
                target = reachable(x);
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

    fn eliminate(&mut self, b: &[f64], x: &mut Vec<f64>, monitor: &mut Monitor) -> bool {
        let paced = self.means == Means::NarrowElimination;
        // The last policy's order usually serves this one too.
        let mut compute = |order: &Order| self.factors.compute(&self.chain, order, paced, monitor);
        self.factored = self.factored || self.order.as_ref().is_some_and(&mut compute) || {
            self.order = if paced { Some(Order::natural(&self.chain)) } else { None };
            self.order.as_ref().is_some_and(compute)
        };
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
