//! Value iteration, policy iteration and their relatives (Puterman 1994, chapters 6 and 7).
//!
//! They share one loop: back up every state, bound the error, and stop if it is small enough. They differ only in what
//! they do between backups. Without a discount, the model must be one in which some policy ends from every state, and
//! any that does not loses without limit.

use std::hash::BuildHasher;

use super::auto::OrderedGaussSeidel;
use super::certificate;
use super::certificate::Undiscounted;
use super::job::{Answer, Job, Status};
use super::linear::{Accuracy, Evaluator};
use super::settings::Method;
use super::stored::{Bellman, Graph, Iterate, Sweep, graph};
use super::tolerance::Tolerance;
use crate::support::{Extent, NONE};

/// The sweeps with a fixed policy between two backups of modified policy iteration.
pub(crate) const POLICY_SWEEPS: usize = 20;
/// After so many rounds the automatic method no longer sweeps in place, which can hold a change of action back.
const CREEPING_ROUNDS: u64 = 300;

/// Solves to the tolerance, or as closely as one bound for all states can prove.
pub(crate) fn iterate<'g>(
    bellman: Bellman,
    graph: &'g dyn Fn() -> &'g Graph<'g>,
    tolerance: &Tolerance,
    job: &mut Job,
) -> Answer {
    Solver::new(bellman, graph).run(tolerance, job)
}

/// The policies that policy iteration has met. Exact arithmetic never returns to one; if rounding does, nothing more
/// can be gained.
#[derive(Default)]
pub(crate) struct Tried(foldhash::HashSet<u64>);

impl Tried {
    pub fn is_new(&mut self, policy: &[u32]) -> bool {
        self.0.insert(foldhash::quality::FixedState::default().hash_one(policy))
    }
}

struct Solver<'a, 'g> {
    bellman: Bellman<'a>,
    /// Built when it is first needed.
    graph: &'g dyn Fn() -> &'g Graph<'g>,
    iterate: Iterate,
    evaluator: Option<Evaluator<'a>>,
    /// Kept for as long as it settles the values.
    wave: Option<OrderedGaussSeidel<'a>>,
    last_changed: usize,
    swept_in_place: bool,
    policy_reward: Vec<f64>,
}

impl<'a, 'g> Solver<'a, 'g> {
    fn new(bellman: Bellman<'a>, graph: &'g dyn Fn() -> &'g Graph<'g>) -> Self {
        Self {
            bellman,
            graph,
            iterate: Iterate::new(&bellman),
            evaluator: None,
            wave: None,
            last_changed: 0,
            swept_in_place: false,
            policy_reward: Vec::new(),
        }
    }

    fn graph(&self) -> &'g Graph<'g> {
        (self.graph)()
    }

    fn run(mut self, tolerance: &Tolerance, job: &mut Job) -> Answer {
        job.tolerance = tolerance.at_first(self.bellman.reward, &self.iterate.policy);
        let discount = self.bellman.discount;
        let mut undiscounted = (discount == 1.0).then(|| Undiscounted::new(&self.bellman));
        let mut horizon = if discount < 1.0 { 1.0 / (1.0 - discount) } else { 1.0 };
        let evaluates = matches!(job.method, Method::Auto | Method::PolicyIteration);
        match job.method {
            Method::Auto => self.head_start(job),
            // Without a discount it is only sure to converge from the value of a policy that ends.
            Method::ModifiedPolicyIteration if discount == 1.0 => self.evaluate(0.0, job),
            _ => {}
        }

        let ([mut least_span, mut last_span, mut refused_span], mut idle) = ([f64::INFINITY; 3], 0);
        for round in 0.. {
            let sweep = self.bellman.sweep(&mut self.iterate);
            let span = sweep.residual.span();
            let is_noise = span <= sweep.rounding * horizon.max(1e6) || (evaluates && sweep.changed == 0);
            idle = if span < least_span { 0 } else { idle + usize::from(is_noise) };
            let stalled = span <= 2.0 * sweep.rounding || idle > if evaluates { 4 } else { 50 };
            let halt = job.count_iteration().or(stalled.then_some(Status::RoundingLimit));

            let (shift, mut bound) =
                if discount < 1.0 { certificate::discounted(discount, &sweep) } else { (0.0, f64::INFINITY) };
            // The tolerance follows the values. That costs much of a sweep, so a method that only sweeps asks seldom.
            if (evaluates && round > 0) || halt.is_some() || bound.min(span * horizon) <= job.tolerance {
                let Iterate { backed_up, policy, .. } = &self.iterate;
                let value = |state: usize| if policy[state] == NONE { 0.0 } else { backed_up[state] + shift };
                job.tolerance = tolerance.at(self.bellman.reward, policy, value);
            }
            // This certificate costs a linear solve, so it waits until it is likely to succeed.
            if let Some(certifier) = &mut undiscounted
                && (halt.is_some() || (span * horizon <= job.tolerance && span < refused_span))
            {
                bound = certifier.bound(&self.bellman, self.graph(), &self.iterate, job);
                (horizon, refused_span) = (certifier.horizon(), 0.5 * span);
            }
            job.record(&sweep, bound);
            if let Some(status) = (bound <= job.tolerance).then_some(Status::Converged).or(halt) {
                return Answer { status, ..self.answer(shift, bound, job.tolerance) };
            }

            let enough = 0.25 * job.tolerance / if discount < 1.0 { horizon } else { horizon.max(1e3) };
            match job.method {
                Method::ValueIteration => self.iterate.advance(),
                Method::GaussSeidel => {
                    self.iterate.advance();
                    self.sweep_in_place();
                }
                Method::ModifiedPolicyIteration => self.sweep_policy(enough),
                Method::PolicyIteration => self.evaluate(0.0, job),
                Method::Auto if self.wave.is_some() && span < 0.2 * last_span => self.roll(job),
                Method::Auto => {
                    // Rough evaluations could cycle, so they are only trusted while the residual falls.
                    let is_progress = round < 2 || span < if round < 30 { last_span } else { least_span };
                    self.wave = None;
                    self.improve_and_evaluate(&sweep, round == 0, is_progress, enough, job);
                }
            }
            (least_span, last_span) = (least_span.min(span), span);
        }
        unreachable!("the iterations are capped")
    }

    fn answer(mut self, shift: f64, bound: f64, tolerance: f64) -> Answer {
        if self.bellman.discount < 1.0 {
            self.iterate.advance();
            let states = self.iterate.values.iter_mut().zip(&self.iterate.policy);
            states.filter(|(_, pair)| **pair != NONE).for_each(|(value, _)| *value += shift);
        }
        Answer::bounded(self.iterate.values, self.iterate.policy, bound, tolerance)
    }

    /// Solves an acyclic model in one pass, and sweeps outward from the goal in a model that has one.
    fn head_start(&mut self, job: &mut Job) {
        let dynamics = self.bellman.dynamics;
        let has_goal =
            || dynamics.shape.has_endings || (0..dynamics.states()).any(|state| dynamics.is_absorbing(state));
        if let Some(order) = graph::acyclic_order(dynamics) {
            self.bellman.sweep_in_place(order.iter().map(|&state| state as usize), &mut self.iterate);
        } else if has_goal() && !graph::is_well_connected(dynamics) {
            self.wave.insert(OrderedGaussSeidel::new(self.bellman, (self.graph)())).start_low(&mut self.iterate);
            self.roll(job);
        }
    }

    fn roll(&mut self, job: &mut Job) {
        self.wave.take_if(|wave| !wave.roll(&mut self.iterate, job.tolerance, job.monitor));
    }

    /// A Gauss-Seidel sweep in each direction, since nothing says which way the values flow.
    fn sweep_in_place(&mut self) {
        let states = 0..self.bellman.dynamics.states();
        self.bellman.sweep_in_place(states.clone().rev().chain(states), &mut self.iterate);
    }

    /// Policy iteration that evaluates only as closely as the policy deserves while it is still changing.
    fn improve_and_evaluate(&mut self, sweep: &Sweep, is_first: bool, is_progress: bool, enough: f64, job: &mut Job) {
        let dynamics = self.bellman.dynamics;
        // Few sweeps that seem to be enough can hide a chain that mixes slowly, but not for many rounds.
        let mixes_fast = job.iterations < 16 && self.evaluator.as_ref().is_none_or(Evaluator::mixes_fast);
        // A change of action may creep along a few states at a time. Sweeps in place carry it across many at once.
        let is_creeping =
            (sweep.changed..=2 * sweep.changed).contains(&std::mem::replace(&mut self.last_changed, sweep.changed));
        let is_sparse = dynamics.next.len() < 64 * dynamics.states();
        self.iterate.advance();
        // They can also hold a change back, so a plain round follows each.
        let may_sweep = !self.swept_in_place && is_sparse && job.iterations < CREEPING_ROUNDS;
        self.swept_in_place = may_sweep && !mixes_fast && is_creeping && sweep.changed > 0;
        if self.swept_in_place {
            // Unlike a backup, they are misled by a constant in the values. From a lower bound they can only improve.
            if !dynamics.shape.has_endings {
                let offset = self.bellman.discount * sweep.residual.low / (1.0 - self.bellman.discount);
                self.iterate.values[..dynamics.states()].iter_mut().for_each(|value| *value += offset);
            }
            self.sweep_in_place();
        }
        let changing = if is_first { 1.0 } else { sweep.changed as f64 / dynamics.states() as f64 };
        let rough = match (is_progress, mixes_fast) {
            (false, _) => 0.0,
            (true, true) => changing.min(0.1),
            (true, false) => changing.sqrt().min(0.02),
        };
        self.evaluate(enough.max(rough * sweep.residual.span()), job);
    }

    fn follow_policy(&mut self) {
        let evaluator =
            self.evaluator.get_or_insert_with(|| Evaluator::new(self.bellman.dynamics, self.bellman.discount));
        evaluator.follow(&self.iterate.policy);
        let reward = |&pair: &u32| self.bellman.reward.get(pair as usize).copied().unwrap_or(0.0);
        self.policy_reward.clear();
        self.policy_reward.extend(self.iterate.policy.iter().map(reward));
    }

    /// U ← the value of the policy.
    fn evaluate(&mut self, accuracy: f64, job: &mut Job) {
        if self.bellman.discount == 1.0 {
            self.graph().make_proper(&mut self.iterate.policy);
        }
        self.follow_policy();
        let any_offset = !self.bellman.dynamics.shape.has_endings;
        let accuracy = if any_offset { Accuracy::Span(accuracy) } else { Accuracy::Absolute(accuracy) };
        if let Some(evaluator) = &mut self.evaluator {
            evaluator.solve(&self.policy_reward, &mut self.iterate.values, accuracy, job.monitor);
        }
        // The bound takes no notice of a constant in the values, but rounding does.
        let values = &mut self.iterate.values[..self.iterate.policy.len()];
        let extent = Extent::of(values);
        if any_offset && self.bellman.rounding(extent.size()) > 0.05 * job.tolerance * (1.0 - self.bellman.discount) {
            values.iter_mut().for_each(|value| *value -= 0.5 * (extent.low + extent.high));
        }
    }

    /// U ← (T_π)^k TU.
    fn sweep_policy(&mut self, enough: f64) {
        self.iterate.advance();
        self.follow_policy();
        let ending = if self.bellman.dynamics.shape.has_endings { Extent::ZERO } else { Extent::EMPTY };
        if let Some(evaluator) = &mut self.evaluator {
            (0..POLICY_SWEEPS).find(|_| {
                evaluator.sweep(&self.policy_reward, &mut self.iterate.values).merge(ending).span() <= enough
            });
        }
    }
}
