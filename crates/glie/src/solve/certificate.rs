//! One error bound for all states, under each criterion that has no horizon. It holds for any values at all, however
//! they were found, and allows for rounding.

use super::job::Job;
use super::operator::{Iterate, RowOperator, Sweep};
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

/// The bound of Odoni (1969): the best gain and the greedy policy's both lie within the extent of TU - U, in every
/// state. Returns its middle, and the bound.
pub(crate) fn average(sweep: &Sweep) -> (f64, f64) {
    (
        sweep.residual.middle(),
        MARGIN * (sweep.residual.span() + 2.0 * sweep.rounding) + 4.0 * f64::EPSILON * sweep.residual.size(),
    )
}

/// Certifies values without a discount, where every policy that does not end loses without limit.
///
/// Let W(s) count the steps to the end, so that following the policy lowers W by about 1 a step. If no pair's advantage
/// Q - U exceeds ε times its fall in W, then T(U + εW) ≤ U + εW, and so U* ≤ U + εW. Likewise, if the policy's
/// disadvantage never exceeds δ times its fall in W, it ends, and earns at least U - δW.
#[derive(Default)]
pub(crate) struct Undiscounted {
    steps: Vec<f64>,
}

impl Undiscounted {
    const ROUNDS: usize = 500;
    /// Pairs that lower W by less are not allowed to set ε.
    const LEAST_FALL: f64 = 0.25;

    /// The longest expected episode seen so far.
    pub fn horizon(&self) -> f64 {
        Extent::of(&self.steps).size().max(1.0)
    }

    /// The bound on U itself and on the policy's loss, or infinity if none can be proved.
    pub fn bound(&mut self, operator: &mut impl RowOperator, iterate: &Iterate, job: &mut Job) -> f64 {
        if self.steps.is_empty() {
            // Where every step but the last costs about the same, the values already count the steps.
            let paid = operator.paid(&iterate.policy).fold(Extent::ZERO, Extent::with);
            let (cost, top) = (if paid.low < 0.0 { paid.low } else { f64::INFINITY }, Extent::of(&iterate.values).high);
            let steps = |(value, &choice): (&f64, &u32)| if choice == NONE { 0.0 } else { (value - top) / cost + 1.0 };
            self.steps = iterate.values.iter().zip(&iterate.policy).map(steps).chain([0.0]).collect();
            if let Some(Ok(bound)) = cost.is_finite().then(|| self.bound_by_steps(operator, iterate))
                && bound <= job.tolerance
            {
                return bound;
            }
        }

        // W must fall along every near-best pair, so it follows the slowest of them.
        let mut slowest = iterate.policy.clone();
        for _ in 0..Self::ROUNDS {
            if !operator.count_steps(&slowest, &mut self.steps, job.monitor) {
                break;
            }
            let mut slow = match self.bound_by_steps(operator, iterate) {
                Ok(bound) => return bound,
                Err(slow) => slow,
            };
            slow.sort_by(|a, b| b.fall.total_cmp(&a.fall));
            let before = slowest.clone();
            slow.iter().for_each(|slow| slowest[slow.state] = slow.choice);
            // Past this, rounding alone would take the sixth digit.
            let is_too_long = self.horizon() * operator.rounding().row > DEFAULT_TOLERANCE;
            if slowest == before || is_too_long || job.monitor.should_stop() {
                break;
            }
        }
        f64::INFINITY
    }

    /// The bound that the present W proves, or else the pairs that stand in its way.
    fn bound_by_steps(&self, operator: &impl RowOperator, iterate: &Iterate) -> Result<f64, Vec<Slow>> {
        let (values, steps, extent) = (&iterate.values[..], &self.steps[..], Extent::of(&self.steps));
        let rounding = operator.rounding().of_backup(Extent::of(values).size());
        let relative = operator.rounding().reward_relative + 2.0 * f64::EPSILON;
        let steps_rounding = operator.rounding().row * extent.size();

        let (mut above, mut below, mut slow) = (0.0f64, 0.0f64, Vec::new());
        for (state, &held) in iterate.policy.iter().enumerate() {
            for choice in operator.choices(state, values, steps) {
                let advantage = choice.q - values[state];
                let error = rounding + relative * advantage.abs();
                let fall = steps[state] - choice.expected - steps_rounding;
                let followed = held == choice.number;
                if fall < Self::LEAST_FALL {
                    let advantage = if followed { f64::INFINITY } else { advantage + error };
                    slow.push(Slow { state, choice: choice.number, advantage, fall });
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
    choice: u32,
    advantage: f64,
    fall: f64,
}
