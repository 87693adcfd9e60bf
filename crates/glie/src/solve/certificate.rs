//! One error bound for all states, under discounted and total rewards. It holds for any values at all, however they were
//! found, and allows for rounding.

use super::job::Job;
use super::linear::{Accuracy, Evaluator};
use super::stored::{Bellman, Graph, Iterate, Sweep};
use super::tolerance::DEFAULT_TOLERANCE;
use crate::support::{Extent, NONE};

/// Covers the rounding of the few operations that compute a bound.
pub(crate) const MARGIN: f64 = 1.0 + 1e-9;

/// The bound of MacQueen (1966) and Porteus (1971): both U* and the greedy policy's value lie within
/// TU + γ/(1-γ) [min, max] of TU - U. Returns the constant to add to TU, and the bound.
pub(crate) fn discounted(discount: f64, sweep: &Sweep) -> (f64, f64) {
    let Extent { low, high } = sweep.residual;
    let reach = discount / (1.0 - discount);
    // Leaving TU alone where it is inside the interval keeps exact values exact.
    let shift = if low <= 0.0 && 0.0 <= high { 0.0 } else { reach * 0.5 * (low + high) };
    // The constant is as sensitive as any value to a discount or a row's sum that was rounded when it was typed.
    let rounding = 2.0 * sweep.rounding + 4.0 * f64::EPSILON * reach * sweep.residual.size();
    (shift, MARGIN * (reach * (high - low) + rounding / (1.0 - discount)))
}

/// Certifies values without a discount, where every policy that does not end loses without limit.
///
/// Let W(s) count the steps to the end, so that following the policy lowers W by about 1 a step. If no pair's advantage
/// Q - U exceeds ε times its fall in W, then T(U + εW) ≤ U + εW, and so U* ≤ U + εW. Likewise, if the policy's
/// disadvantage never exceeds δ times its fall in W, it ends, and earns at least U - δW.
pub(crate) struct Undiscounted<'a> {
    evaluator: Evaluator<'a>,
    steps: Vec<f64>,
}

impl<'a> Undiscounted<'a> {
    const ROUNDS: usize = 500;
    /// Pairs that lower W by less are not allowed to set ε.
    const LEAST_FALL: f64 = 0.25;

    pub fn new(bellman: &Bellman<'a>) -> Self {
        Self { evaluator: Evaluator::new(bellman.dynamics, 1.0), steps: Vec::new() }
    }

    /// The longest expected episode seen so far.
    pub fn horizon(&self) -> f64 {
        Extent::of(&self.steps).size().max(1.0)
    }

    /// The bound on U itself and on the policy's loss, or infinity if none can be proved.
    pub fn bound(&mut self, bellman: &Bellman, graph: &Graph, iterate: &Iterate, job: &mut Job) -> f64 {
        let ones: Vec<_> = iterate.policy.iter().map(|&pair| f64::from(pair != NONE)).collect();
        if self.steps.is_empty() {
            // Where every step but the last costs about the same, the values already count the steps.
            let paid = iterate.policy.iter().filter_map(|&pair| bellman.reward.get(pair as usize));
            let paid = paid.fold(Extent::ZERO, |extent, &reward| extent.with(reward));
            let cost = if paid.low < 0.0 && paid.high == 0.0 { paid.low } else { f64::INFINITY };
            self.steps = iterate.values.iter().zip(&ones).map(|(value, one)| value / cost + one).chain([0.0]).collect();
            if let Some(Ok(bound)) = cost.is_finite().then(|| self.bound_by_steps(bellman, iterate))
                && bound <= job.tolerance
            {
                return bound;
            }
        }

        // W must fall along every near-best pair, so it follows the slowest of them.
        let mut slowest = iterate.policy.clone();
        for _ in 0..Self::ROUNDS {
            if graph.stranded(&slowest).is_some() {
                break;
            }
            self.evaluator.follow(&slowest);
            self.evaluator.solve(&ones, &mut self.steps, Accuracy::Absolute(0.25), job.monitor);
            let mut slow = match self.bound_by_steps(bellman, iterate) {
                Ok(bound) => return bound,
                Err(slow) => slow,
            };
            slow.sort_by(|a, b| b.fall.total_cmp(&a.fall));
            let before = slowest.clone();
            slow.iter().for_each(|slow| slowest[slow.state] = slow.pair as u32);
            // Past this, rounding alone would take the sixth digit.
            let is_too_long = self.horizon() * bellman.row_error() > DEFAULT_TOLERANCE;
            if slowest == before || is_too_long || job.monitor.should_stop() {
                break;
            }
        }
        f64::INFINITY
    }

    /// The bound that the present W proves, or else the pairs that stand in its way.
    fn bound_by_steps(&self, bellman: &Bellman, iterate: &Iterate) -> Result<f64, Vec<Slow>> {
        let (values, steps, extent) = (&iterate.values[..], &self.steps[..], Extent::of(&self.steps));
        let rounding = bellman.rounding(Extent::of(values).size());
        let relative = bellman.reward_error().relative + 2.0 * f64::EPSILON;
        let steps_rounding = bellman.row_error() * extent.size();

        let (mut above, mut below, mut slow) = (0.0f64, 0.0f64, Vec::new());
        for (state, &held) in iterate.policy.iter().enumerate() {
            for pair in bellman.dynamics.pairs(state) {
                let advantage = bellman.q(pair, values) - values[state];
                let error = rounding + relative * advantage.abs();
                let fall = steps[state] - bellman.expect(pair, steps) - steps_rounding;
                let followed = held as usize == pair;
                if fall < Self::LEAST_FALL {
                    let advantage = if followed { f64::INFINITY } else { advantage + error };
                    slow.push(Slow { state, pair, advantage, fall });
                } else {
                    above = above.max((advantage + error) / fall);
                    below = if followed { below.max((error - advantage) / fall) } else { below };
                }
            }
        }
        let (above, below) = (MARGIN * above, MARGIN * below);
        slow.retain(|slow| slow.advantage > (above * slow.fall).min(MARGIN * above * slow.fall));
        if slow.is_empty() { Ok(MARGIN * (above + below) * extent.size()) } else { Err(slow) }
    }
}

/// A pair along which W hardly falls.
struct Slow {
    state: usize,
    pair: usize,
    advantage: f64,
    fall: f64,
}
