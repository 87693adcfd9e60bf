//! The error bound under the average criterion.
//!
//! Whatever h is, no policy that stays in a set of states averages more than the largest r + Ph - h there, or less than
//! the smallest along its own actions (Odoni 1969). Every policy ends up in an end component, or ends; so the gain is
//! bounded by the best mix of the components' ceilings, and the policy's by its own mix of its classes' floors.

use super::refine;
use crate::solve::certificate::MARGIN;
use crate::solve::job::{Answer, Job};
use crate::solve::stored::{Bellman, Components, Graph, LongRun, Precise, Reduced};
use crate::solve::tolerance::Tolerance;
use crate::support::{Extent, NONE, threads};

/// A policy with what is said to be its gain and bias.
pub(crate) struct Claim<'a> {
    pub bellman: Bellman<'a>,
    pub graph: &'a Graph<'a>,
    pub policy: &'a [u32],
    pub gain: &'a [f64],
    pub bias: &'a [f64],
}

/// The extent of the earnings within each component.
fn within(graph: &Graph, components: &Components, earnings: &[Extent]) -> Vec<Extent> {
    let mut extents = vec![Extent::EMPTY; components.count];
    for (pair, &earning) in earnings.iter().enumerate().filter(|&(pair, _)| components.inside[pair]) {
        let extent = &mut extents[components.of_state[graph.owner(pair)] as usize];
        *extent = extent.merge(earning);
    }
    extents
}

impl Claim<'_> {
    /// The range in which r + Ph - h lies for each pair.
    fn earnings(&self, bias: &Precise) -> Vec<Extent> {
        let mut earnings = vec![Extent::EMPTY; self.bellman.reward.len()];
        threads::fill(&mut earnings, self.bellman.dynamics.next.len(), |first, earnings| {
            for (pair, earning) in (first..).zip(earnings) {
                let advantage = self.bellman.advantage(self.graph.owner(pair), pair, bias);
                *earning = Extent { low: advantage.value - advantage.error, high: advantage.value + advantage.error };
            }
        });
        earnings
    }

    /// The earnings under a bias that shares each state's residual, and its rounding times `lean`, among all the steps
    /// of the long run. A state that is seldom or never visited then cannot set the bound.
    fn levelled(&self, earnings: &[Extent], lean: f64, long_run: &mut LongRun, job: &mut Job) -> Vec<Extent> {
        let residual = |(&pair, gain): (&u32, &f64)| match pair {
            NONE => 0.0,
            _ => {
                0.5 * (earnings[pair as usize].low + earnings[pair as usize].high) - gain
                    + lean * earnings[pair as usize].span()
            }
        };
        let residuals: Vec<_> = self.policy.iter().zip(self.gain).map(residual).collect();
        let mut bias = Precise::new(self.bias);
        bias.add(long_run.gain_and_bias(&residuals, job.monitor).1);
        self.earnings(&bias)
    }

    /// Bounds the error of the gain and the policy's loss.
    pub fn certify(&self, long_run: &mut LongRun, job: &mut Job) -> Answer {
        let Self { bellman: Bellman { dynamics, .. }, graph, policy, gain, bias } = *self;
        let earnings = self.earnings(&Precise::new(bias));
        let floors = within(graph, &long_run.classes, &earnings);
        let ending = if dynamics.shape.has_endings { Extent::ZERO } else { Extent::EMPTY };
        let claimed = Extent::of(&gain[..policy.len()]).merge(ending);
        let highest = earnings.iter().fold(claimed.high, |high, earning| high.max(earning.high));
        let lowest = floors.iter().fold(claimed.low, |low, floor| low.min(floor.low));
        let overall = MARGIN * (highest - lowest) + 2.0 * f64::EPSILON * claimed.size();
        if overall <= job.tolerance {
            return Answer::bounded(bias.to_vec(), policy.to_vec(), overall, job.tolerance);
        }

        let components = graph.end_components(|_| true);
        let raised = self.levelled(&earnings, 1.0, long_run, job);
        let ceilings = [within(graph, &components, &earnings), within(graph, &components, &raised)];
        let lowered = self.levelled(&earnings, -1.0, long_run, job);
        let floors = [floors, within(graph, &long_run.classes, &lowered)];
        let tolerance = Tolerance::absolute(0.125 * job.tolerance);
        let mut mix = |components: &Components, used: &dyn Fn(usize) -> bool, staying: &dyn Fn(usize) -> f64| {
            let merged =
                Reduced::merged(dynamics, components, |pair| used(pair).then_some(0.0), |at| Some(staying(at)));
            let exact = Bellman::new(&merged.dynamics, 1.0).with_rewards(&merged.dynamics.reward);
            merged.lift(refine::solve(exact, None, &tolerance, &mut job.aside()), Vec::new(), 0.0)
        };
        let upper = mix(&components, &|_| true, &|at| ceilings[0][at].high.min(ceilings[1][at].high));
        let is_taken = |pair: usize| policy[graph.owner(pair)] as usize == pair;
        let lower = mix(&long_run.classes, &is_taken, &|at| floors[0][at].low.max(floors[1][at].low));
        let bound = |(state, gain): (usize, &f64)| {
            let high = gain.max(upper.values[state] + upper.bound_at(state));
            let low = gain.min(lower.values[state] - lower.bound_at(state));
            overall.min(MARGIN * (high - low) + 4.0 * f64::EPSILON * gain.abs())
        };
        Answer::bounded_by_state(
            bias.to_vec(),
            policy.to_vec(),
            gain.iter().enumerate().map(bound).collect(),
            job.tolerance,
        )
    }
}
