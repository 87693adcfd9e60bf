//! BiCGSTAB (van der Vorst 1992) for x = b + γPx.

use super::chain::Chain;
use crate::support::{Extent, Monitor, dot, sum, vectorised};

/// The fall in the residual that earns more iterations.
const GAIN: f64 = 30.0;

/// The matrix γP.
pub(crate) trait System {
    fn states(&self) -> usize;

    /// The residual that rounding alone leaves in `x`.
    fn noise(&self, x: &[f64]) -> f64;

    /// Sets `out` to `base + sign * (γ P x - offset)`.
    fn apply(&self, base: &[f64], sign: f64, offset: f64, x: &[f64], out: &mut [f64]);
}

impl System for Chain<'_> {
    fn states(&self) -> usize {
        Chain::states(self)
    }

    fn noise(&self, x: &[f64]) -> f64 {
        Chain::noise(self, x)
    }

    fn apply(&self, base: &[f64], sign: f64, offset: f64, x: &[f64], out: &mut [f64]) {
        self.combine(x, out, |state, later| base[state] + sign * (later - offset));
    }
}

/// The vectors of the method, kept between solves because fresh memory is dear.
#[derive(Default)]
pub(crate) struct Krylov {
    vectors: [Vec<f64>; 7],
}

/// A rough way to solve, from a right-hand side to its solution, and how many iterations it may take for each
/// [`GAIN`].
pub(crate) struct Attempt<'a> {
    pub precondition: &'a mut dyn FnMut(&[f64], &mut [f64]),
    pub patience: usize,
    /// Above 0, it solves x = b + γPx - `deflation` Σx. With γ over the number of states, that takes away the slowest
    /// mode, which only adds a constant to every value. Without a discount it also makes the solution unique.
    pub deflation: f64,
}

impl Krylov {
    /// Improves `x` until its residual is at most `wanted`, or as small as rounding allows, and says whether it got
    /// there.
    /// `x` never ends up worse than it began.
    pub fn solve(
        &mut self,
        chain: &impl System,
        b: &[f64],
        x: &mut [f64],
        wanted: f64,
        Attempt { precondition, patience, deflation }: Attempt,
        monitor: &mut Monitor,
    ) -> bool {
        // The residual that the recurrence tracks drifts from the true one, so it aims lower.
        let accuracy = |x: &[f64]| (0.25 * wanted).max(4.0 * chain.noise(x));
        self.vectors.iter_mut().for_each(|vector| vector.resize(chain.states() + 1, 0.0));
        let offset = |x: &[f64]| if deflation > 0.0 { deflation * sum(x) } else { 0.0 };
        // z ≈ A⁻¹ r, and out = A z, where A = I - γP.
        let mut step = |r: &[f64], z: &mut [f64], out: &mut [f64]| {
            precondition(r, z);
            chain.apply(z, -1.0, offset(z), z, out);
        };
        let add = |to: &mut [f64], weight: f64, from: &[f64]| {
            vectorised(
                #[inline(always)]
                || to.iter_mut().zip(from).for_each(|(to, from)| *to += weight * from),
            )
        };
        let size = |r: &[f64]| if dot(r, r).is_finite() { Extent::of(r).size() } else { f64::INFINITY };

        let [r, shadow, p, v, t, z, trial] = &mut self.vectors;
        trial.copy_from_slice(x);
        let (mut best, mut left, mut milestone) = (f64::INFINITY, patience, f64::INFINITY);
        // The recurrence drifts from the true residual and can break down, so each round starts from the true one.
        loop {
            chain.apply(b, 1.0, offset(trial), trial, r);
            add(r, -1.0, trial);
            let residual = size(r);
            if residual >= best {
                return best <= 4.0 * accuracy(x);
            }
            (best, milestone) = (residual, milestone.min(residual / GAIN));
            x.copy_from_slice(trial);
            let mut target = accuracy(trial);
            if best <= target || left == 0 {
                return best <= 4.0 * accuracy(x);
            }
            // A dense shadow cannot be orthogonal to the later residuals, as a sparse first residual can.
            let jitter = |state: usize| 0.5 + (state as f64 * 0.618_033_988_749_895).fract();
            shadow
                .iter_mut()
                .zip(&*r)
                .enumerate()
                .for_each(|(state, (shadow, r))| *shadow = r + 0.1 * best * jitter(state));
            p.copy_from_slice(r);
            let mut rho = dot(shadow, r);
            while left > 0 && !monitor.should_stop() {
                left -= 1;
                step(p, z, v);
                let alpha = rho / dot(shadow, v);
                if !alpha.is_finite() {
                    break;
                }
                add(trial, alpha, z);
                add(r, -alpha, v);
                if size(r) <= target {
                    break;
                }
                step(r, z, t);
                let omega = dot(t, r) / dot(t, t);
                let next_rho = dot(shadow, r) - omega * dot(shadow, t);
                let beta = next_rho / rho * alpha / omega;
                if !beta.is_finite() {
                    break;
                }
                add(trial, omega, z);
                add(r, -omega, t);
                let residual = size(r);
                target = accuracy(trial);
                if residual <= target {
                    break;
                } else if residual < milestone {
                    (left, milestone) = (patience, residual / GAIN);
                }
                p.iter_mut().zip(&*r).zip(&*v).for_each(|((p, r), v)| *p = r + beta * (*p - omega * v));
                rho = next_rho;
            }
        }
    }
}
