//! BiCGSTAB (van der Vorst 1992) for x = b + γPx, preconditioned by a Gauss-Seidel sweep in each direction.

use super::chain::Chain;
use crate::Monitor;
use crate::model::dynamics::dot;
use crate::solve::bellman::Extent;

/// The vectors of the method, kept between solves because fresh memory is dear.
#[derive(Default)]
pub(super) struct Krylov {
    vectors: [Vec<f64>; 7],
    scale: Vec<f64>,
}

impl Krylov {
    /// Improves `x` until its residual is at most `accuracy(x)` or `iterations` are spent, and returns the residual.
    /// `x` never ends up worse than it began.
    pub fn solve(
        &mut self,
        chain: &Chain,
        b: &[f64],
        x: &mut [f64],
        accuracy: &dyn Fn(&[f64]) -> f64,
        iterations: usize,
        monitor: &mut Monitor,
    ) -> f64 {
        let (states, row) = (chain.states(), chain.rows());
        self.vectors.iter_mut().for_each(|vector| vector.resize(states + 1, 0.0));
        self.scale.clear();
        self.scale.extend((0..states).map(|state| match row(state) {
            row if row.next.is_empty() => 1.0,
            row => 1.0 / (1.0 - chain.discount + chain.discount * row.chance_of_leaving(state)),
        }));
        let scale = &self.scale;
        // z ≈ A⁻¹ r, and out = A z, where A = I - γP.
        let step = |r: &[f64], z: &mut [f64], out: &mut [f64]| {
            z.fill(0.0);
            let mut relax = |state: usize| {
                z[state] = 0.0;
                z[state] = (r[state] + chain.expect(row(state), z)) * scale[state];
            };
            (0..states).for_each(&mut relax);
            (0..states).rev().for_each(&mut relax);
            chain.apply(z, -1.0, z, out);
        };
        let add = |to: &mut [f64], weight: f64, from: &[f64]| {
            to.iter_mut().zip(from).for_each(|(to, from)| *to += weight * from)
        };
        let size = |r: &[f64]| if dot(r, r).is_finite() { Extent::of(r).size() } else { f64::INFINITY };

        let [r, shadow, p, v, t, z, trial] = &mut self.vectors;
        trial.copy_from_slice(x);
        let (mut best, mut left) = (f64::INFINITY, iterations);
        // The recurrence drifts from the true residual and can break down, so each round starts from the true one.
        loop {
            chain.apply(b, 1.0, trial, r);
            add(r, -1.0, trial);
            let residual = size(r);
            if residual >= best {
                return best;
            }
            best = residual;
            x.copy_from_slice(trial);
            let mut target = accuracy(trial);
            if best <= target || left == 0 {
                return best;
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
                target = accuracy(trial);
                if size(r) <= target {
                    break;
                }
                p.iter_mut().zip(&*r).zip(&*v).for_each(|((p, r), v)| *p = r + beta * (*p - omega * v));
                rho = next_rho;
            }
        }
    }
}
