//! Iterative refinement, for answers that rounding keeps from the tolerance.
//!
//! The rounding of a plain backup follows the largest value in the model, and adds up over the longest episode. Here
//! each state gets a bound of its own. Policy iteration on rewards that are raised by more than their rounding gives
//! values with TU ≤ U, which are above the optimum. Evaluating the policy on rewards that are lowered gives values
//! below what it earns. As in `certificate.rs`, only those inequalities are trusted, and not how the values were found.

use crate::solve::certificate::MARGIN;
use crate::solve::iterate::{VisitedPolicies, iterate};
use crate::solve::job::{Answer, Job, Status};
use crate::solve::linear::Evaluator;
use crate::solve::operator::Accuracy;
use crate::solve::stored::{Bellman, Graph, Precise, Reduced, StoredOperator};
use crate::solve::tolerance::{DEFAULT_TOLERANCE, Tolerance};
use crate::support::{Extent, NONE, threads};

/// Refinement goes on while it shrinks the residual by this factor within so many rounds.
const GAIN: f64 = 100.0;
const PATIENCE: usize = 12;
/// A residual may be left at one times its noise, so rewards that are moved by this many times it keep a margin.
const LEAN: f64 = 2.5;
/// The costs of a step that are tried in turn, as shares of the value of its state.
const STEP_COSTS: [f64; 7] = [1e-8, 1e-10, 1e-12, 1e-14, 1e-16, 1e-19, 1e-22];
/// Values that differ by these shares are in turn taken to be equal.
const LEVELS: [f64; 3] = [1e-20, 1e-17, 1e-14];

/// Solves by the job's method, and refines the answer if it needs that. `graph` saves building one that the caller
/// already has.
pub(crate) fn solve(bellman: Bellman, graph: Option<&Graph>, tolerance: &Tolerance, job: &mut Job) -> Answer {
    let mut operator = StoredOperator::new(bellman, graph);
    let rough = iterate(&mut operator, tolerance, job);
    if rough.status != Status::RoundingLimit || rough.bound <= tolerance.leeway * rough.tolerance {
        return rough;
    }
    let mut best = Candidate { values: Precise::new(&rough.values), policy: rough.policy.clone() };
    let (evaluator, graph) = (operator.followed.take(), operator.into_graph());
    let refiner = Refiner::new(bellman, &graph, job);
    // It knows which linear solver suits this model, and may still have its factors.
    let mut refiner = Refiner { evaluator: evaluator.unwrap_or(refiner.evaluator), ..refiner };
    match refiner.run(&mut best, rough.bound, tolerance) {
        Ok(refined) => {
            job.record_bound(refined.bound);
            refined
        }
        Err(status) if rough.bound.is_finite() => Answer { status, ..rough },
        Err(status) => {
            // Corrections may have run away. Elimination subtracts nothing, so it still gives what the policy earns.
            let (Refiner { mut evaluator, job, .. }, mut values) = (refiner, best.values.rounded());
            if status == Status::RoundingLimit && bellman.discount == 1.0 {
                graph.make_proper(&mut best.policy);
                evaluator.follow(&best.policy);
                evaluator.insist_on_elimination();
                values = evaluator.solve_exactly(&Vec::from_iter(bellman.paid(&best.policy)), job.monitor);
            }
            Answer { values, policy: best.policy, status, ..rough }
        }
    }
}

/// What is added to every reward: `lean` times the pair's noise, which is its rounding plus `floor`.
#[derive(Clone, Copy, Default)]
struct Perturbation {
    lean: f64,
    floor: f64,
}

#[derive(Clone)]
struct Candidate {
    values: Precise,
    policy: Vec<u32>,
}

struct Refiner<'a, 'j, 'm, 'w> {
    bellman: Bellman<'a>,
    graph: &'a Graph<'a>,
    evaluator: Evaluator<'a>,
    job: &'j mut Job<'m, 'w>,
}

/// A pair's perturbed advantage, and how far rounding can move it.
#[derive(Clone, Copy, Default)]
struct Residual {
    value: f64,
    noise: f64,
}

impl Residual {
    #[inline]
    fn of(bellman: &Bellman, (state, pair): (usize, usize), values: &Precise, by: Perturbation) -> Self {
        let advantage = bellman.advantage(state, pair, values);
        let noise = advantage.error + f64::EPSILON * f64::EPSILON * values.get(state).abs() + by.floor;
        Self { value: advantage.value + by.lean * noise, noise }
    }

    /// The residual, or 0 if it is within this share of its noise. What is left out then hides no smaller residual.
    fn beyond(self, share: f64) -> f64 {
        if self.value.abs() <= share * self.noise { 0.0 } else { self.value }
    }
}

impl<'a, 'j, 'm, 'w> Refiner<'a, 'j, 'm, 'w> {
    fn new(bellman: Bellman<'a>, graph: &'a Graph<'a>, job: &'j mut Job<'m, 'w>) -> Self {
        Self { bellman, graph, evaluator: Evaluator::new(bellman.dynamics, bellman.discount), job }
    }

    /// Improves on `best`, whose error is at most `bound`.
    fn run(&mut self, best: &mut Candidate, bound: f64, tolerance: &Tolerance) -> Result<Answer, Status> {
        let bellman @ Bellman { reward, discount, .. } = self.bellman;
        let wanted = |best: &Candidate| tolerance.at(bellman.paid(&best.policy), |state| best.values.get(state));
        // With a discount, residuals this small add up to a small part of the tolerance.
        let leaning =
            |lean: f64, best: &Candidate| Perturbation { lean, floor: wanted(best) * (1.0 - discount) / 32.0 };
        let size = Extent::of(&best.values.rounded()).size();
        let has_choice = reward.len() > best.policy.iter().filter(|&&pair| pair != NONE).count();
        let mut quicker = Vec::new();
        if discount == 1.0 && has_choice && bound > DEFAULT_TOLERANCE * size {
            quicker = self.lower_step_costs(best, size)?;
            self.evaluate(bellman, best, Perturbation::default())?;
        } else {
            if let Some(bound) = self.solve_remainders(best, bound, wanted)? {
                return Ok(Answer::bounded(best.values.rounded(), best.policy.clone(), bound, wanted(best)));
            }
            self.optimise(bellman, best, leaning(0.0, best))?;
        }

        let (upper, values) = (self.upper_bound(best, leaning(LEAN, best))?, best.values.rounded());
        let reported = Precise::new(&values);
        let mut bounded = |mut lower: Candidate| {
            self.evaluate(bellman, &mut lower, leaning(-LEAN, best))?;
            let Candidate { values: lower, policy } = lower;
            let bound = |at| upper.above(&lower, at).max(upper.above(&reported, at)).max(reported.above(&lower, at));
            Ok((policy, (0..values.len()).map(|state| MARGIN * bound(state)).collect::<Vec<_>>()))
        };
        let ((mut policy, mut bounds), wanted) = (bounded(best.clone())?, wanted(best));
        for candidate in quicker {
            let quick = bounded(candidate)?;
            if quick.1.iter().zip(&bounds).all(|(quick, best)| *quick <= wanted.max(2.0 * best)) {
                (policy, bounds) = quick;
                break;
            }
        }
        Ok(Answer::bounded_by_state(values, policy, bounds, wanted))
    }

    /// Values with TU ≤ U. Without a discount, a policy may wander among states of equal value for so long that the
    /// raised rewards add up. Merging those states only adds to what a policy can do, and leaves no step to raise.
    fn upper_bound(&mut self, best: &Candidate, raised: Perturbation) -> Result<Precise, Status> {
        let bellman @ Bellman { dynamics, discount, .. } = self.bellman;
        for &closeness in if discount == 1.0 { &LEVELS[..] } else { &[] } {
            let level = |state: usize, next: usize| {
                !dynamics.is_over(next) && best.values.gap(state, next) <= closeness * best.values.get(state).abs()
            };
            let plateaus = self.graph.connected_by(|pair| bellman.reward[pair] == 0.0, level);
            if plateaus.count == 0 {
                continue;
            }
            let merged =
                Reduced::merged(dynamics, &plateaus, |pair| Some(bellman.reward[pair]), |_| None).without_free_loops();
            let (graph, smaller) = (Graph::new(&merged.dynamics), Bellman::new(&merged.dynamics, 1.0));
            let values = best.values.gathered(&merged.members());
            let lead = |node, pair| (smaller.advantage(node, pair, &values).value, pair as u32);
            let greedy =
                |node| merged.dynamics.pairs(node).map(|pair| lead(node, pair)).max_by(|a, b| a.0.total_cmp(&b.0));
            let policy = (0..merged.dynamics.states()).map(|node| greedy(node).map_or(NONE, |best| best.1)).collect();
            let mut upper = Candidate { values, policy };
            match Refiner::new(smaller, &graph, self.job).optimise(smaller, &mut upper, raised) {
                Err(Status::RoundingLimit) => {}
                done => return done.map(|()| upper.values.gathered(&merged.node_of)),
            }
        }
        let mut upper = best.clone();
        self.optimise(bellman, &mut upper, raised).map(|()| upper.values)
    }

    /// Takes the advantages as rewards, whose optimal values are U* - U. Those are small, so the usual methods find
    /// further digits. Returns a bound if one for all states is then enough.
    fn solve_remainders(
        &mut self,
        best: &mut Candidate,
        bound: f64,
        wanted: impl Fn(&Candidate) -> f64,
    ) -> Result<Option<f64>, Status> {
        let (bellman, dynamics) = (self.bellman, self.bellman.dynamics);
        if bellman.discount == 1.0 && bound > DEFAULT_TOLERANCE * Extent::of(&best.values.rounded()).size() {
            return Ok(None);
        }
        best.values.clear_below(bound);
        let (mut last_excess, mut reached) = (f64::INFINITY, f64::INFINITY);
        let mut residuals = vec![Residual::default(); bellman.reward.len()];
        loop {
            threads::fill(&mut residuals, dynamics.next.len(), |first, residuals| {
                for (pair, own) in (first..).zip(residuals) {
                    *own =
                        Residual::of(&bellman, (self.graph.owner(pair), pair), &best.values, Perturbation::default());
                }
            });
            let (mut excess, mut range) = (0.0f64, Extent::ZERO);
            for (state, &held) in best.policy.iter().enumerate().filter(|(_, held)| **held != NONE) {
                let (own, held) = (&residuals[dynamics.pairs(state)], residuals[held as usize]);
                excess = excess.max(own.iter().fold(f64::NEG_INFINITY, |most, own| most.max(own.beyond(1.0))).abs());
                range.high = own.iter().fold(range.high, |high, own| high.max(own.value + own.noise));
                range.low = range.low.min(held.value - held.noise);
            }
            let (wanted, size) = (wanted(best), Extent::of(&best.values.rounded()).size());
            let bound = MARGIN * range.span() / (1.0 - bellman.discount) + f64::EPSILON * size;
            if bound <= wanted {
                return Ok(Some(bound));
            } else if excess == 0.0 || excess * GAIN > last_excess || reached <= wanted {
                return Ok(None);
            }
            let advantages: Vec<_> = residuals.iter().map(|residual| residual.beyond(1.0)).collect();
            let remainder = self.solve_plainly(&advantages, &Tolerance::absolute(0.25 * wanted))?;
            if !remainder.bound.is_finite() {
                return Ok(None);
            }
            best.values.add(remainder.values);
            best.values.clear_below(remainder.bound);
            (best.policy, last_excess, reached) = (remainder.policy, excess, remainder.bound);
        }
    }

    /// Without a discount, the best policy may wait longer than the age of the universe for a gain in the twentieth
    /// digit. A small cost on each step rules such policies out. Returns the best policy for each of a falling series
    /// of costs, the quickest first, and leaves `best` at the last.
    fn lower_step_costs(&mut self, best: &mut Candidate, size: f64) -> Result<Vec<Candidate>, Status> {
        let (bellman, first_cost) = (self.bellman, DEFAULT_TOLERANCE * size);
        let charged = |cost: &dyn Fn(usize) -> f64| -> Vec<_> {
            bellman.dynamics.all_pairs().map(|(state, pair)| bellman.reward[pair] - cost(state)).collect()
        };
        let first = self.solve_plainly(&charged(&|_| first_cost), &Tolerance::absolute(first_cost))?;
        *best = Candidate { values: Precise::new(&first.values), policy: first.policy };
        let mut candidates = Vec::<Candidate>::new();
        for share in STEP_COSTS {
            let reward = charged(&|state| share * best.values.get(state).abs());
            self.optimise(bellman.with_rewards(&reward), best, Perturbation::default())?;
            candidates.extend(candidates.last().is_none_or(|last| last.policy != best.policy).then(|| best.clone()));
        }
        Ok(candidates)
    }

    fn solve_plainly(&mut self, reward: &[f64], tolerance: &Tolerance) -> Result<Answer, Status> {
        let bellman = self.bellman.with_rewards(reward);
        let answer = iterate(&mut StoredOperator::new(bellman, Some(self.graph)), tolerance, self.job);
        if matches!(answer.status, Status::Converged | Status::RoundingLimit) { Ok(answer) } else { Err(answer.status) }
    }

    /// Policy iteration, until no perturbed advantage is above its noise.
    fn optimise(&mut self, bellman: Bellman, candidate: &mut Candidate, by: Perturbation) -> Result<(), Status> {
        let mut tried = VisitedPolicies::default();
        if bellman.discount == 1.0 {
            self.graph.make_proper(&mut candidate.policy);
        }
        loop {
            self.evaluate(bellman, candidate, by)?;
            let mut improved = candidate.policy.clone();
            threads::fill(&mut improved, bellman.dynamics.next.len(), |first, chosen| {
                for (state, chosen) in (first..).zip(chosen) {
                    let gain =
                        |pair| (Residual::of(&bellman, (state, pair), &candidate.values, by).beyond(1.0), pair as u32);
                    let richer = |best: (f64, u32), other: (f64, u32)| if other.0 > best.0 { other } else { best };
                    *chosen = bellman.dynamics.pairs(state).map(gain).fold((0.0, *chosen), richer).1;
                }
            });
            if improved == candidate.policy {
                return Ok(());
            } else if !tried.is_new(&improved) || (bellman.discount == 1.0 && self.graph.stranded(&improved).is_some())
            {
                return Err(Status::RoundingLimit);
            }
            self.job.count_iteration().map_or(Ok(()), Err)?;
            candidate.policy = improved;
        }
    }

    /// Corrects the values until the perturbed advantage of each of the policy's pairs is within its noise.
    fn evaluate(
        &mut self,
        bellman: Bellman,
        Candidate { values, policy }: &mut Candidate,
        by: Perturbation,
    ) -> Result<(), Status> {
        let mut residuals = vec![Residual::default(); policy.len()];
        self.evaluator.follow(policy);
        let (mut milestone, mut idle) = (f64::INFINITY, 0);
        loop {
            threads::fill(&mut residuals, self.evaluator.chain.size, |first, residuals| {
                for (state, own) in (first..).zip(residuals).filter(|(state, _)| policy[*state] != NONE) {
                    *own = Residual::of(&bellman, (state, policy[state] as usize), values, by);
                }
            });
            if residuals.iter().all(|residual| residual.beyond(1.0) == 0.0) {
                return Ok(());
            } else if self.job.monitor.should_stop() {
                return Err(Status::Interrupted);
            }
            // Those near the edge are corrected too, since a change in the values would push them over it.
            let open: Vec<_> = residuals.iter().map(|residual| residual.beyond(0.5)).collect();
            let size = Extent::of(&open).size();
            (milestone, idle) = if size < milestone { (size / GAIN, 0) } else { (milestone, idle + 1) };
            if idle > 1 && self.evaluator.insist_on_elimination() {
                (milestone, idle) = (f64::INFINITY, 0);
            } else if idle > PATIENCE || !(size > 0.0 && size.is_finite()) {
                return Err(Status::RoundingLimit);
            }
            let noises =
                residuals.iter().zip(&open).filter(|(_, open)| **open != 0.0).map(|(residual, _)| residual.noise);
            let accuracy = Accuracy::Absolute(0.25 * noises.fold(f64::INFINITY, f64::min) / size);
            // Scaled to 1, so that no product in the solver underflows.
            let (scaled, mut correction): (Vec<_>, _) =
                (open.iter().map(|open| open / size).collect(), vec![0.0; policy.len() + 1]);
            self.evaluator.solve(&scaled, &mut correction, accuracy, self.job.monitor);
            values.add(correction.into_iter().map(|correction| correction * size));
        }
    }
}
