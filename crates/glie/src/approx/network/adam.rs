//! Fitting a network to targets: Adam (Kingma and Ba 2015), with decoupled weight decay (Loshchilov and Hutter 2019).

use super::matrix::{Row, WIDTH};
use super::perceptron::{Activations, Batch, Perceptron};
use crate::support::{saved_forms, vectorised};

const BETAS: [f32; 2] = [0.9, 0.999];
/// Normalised layers learn ever more slowly as their weights grow, so the weights are drawn towards 0.
const WEIGHT_DECAY: f32 = 0.15;
/// The units of the outputs follow about this many of the latest targets.
const TARGETS_REMEMBERED: f64 = 40_000.0;

/// A network that is being trained.
#[derive(Clone, Debug)]
pub(crate) struct Adam {
    pub network: Perceptron,
    /// The running means of each weight's gradient, and of its square.
    moments: Vec<[Row; 2]>,
    updates: f64,
    gradient: Vec<Row>,
}

saved_forms!(Adam { network: Perceptron, moments: Vec<[Row; 2]>, updates: f64; gradient });

impl Adam {
    pub fn new(network: Perceptron) -> Self {
        Self { network, moments: Vec::new(), updates: 0.0, gradient: Vec::new() }
    }

    /// Measures the outputs from the mean of recent targets, in their standard deviations. So neither the scale nor the
    /// offset of the rewards matters.
    pub fn follow(&mut self, targets: impl ExactSizeIterator<Item = f64> + Clone) {
        let (count, Perceptron { shift, scale, .. }) = (targets.len() as f64, &self.network);
        let mean = targets.clone().sum::<f64>() / count;
        let deviation = (targets.map(|target| (target - mean).powi(2)).sum::<f64>() / count).sqrt();
        // Targets that all agree would otherwise blow rounding errors up.
        let deviation = deviation.max(1e-3 * (mean - shift).abs());
        let rate = if *scale == 0.0 { 1.0 } else { count / (count + TARGETS_REMEMBERED) };
        let (shift, scale) = (shift + rate * (mean - shift), scale + rate * (deviation - scale));
        self.network.set_units(shift, scale.max(1e-9 * shift.abs()));
    }

    /// One step down the squared error between Q(x,action) and the target, for each example x of `batch`.
    pub fn step(&mut self, batch: &Batch, targets: &[(usize, f64)], alpha: f64, room: &mut Activations) {
        // Until the targets differ from the first values, there is nothing to learn.
        if self.network.scale == 0.0 {
            return;
        }
        let rows = self.network.weights.len();
        self.moments.resize(rows, [Row::ZERO; 2]);
        self.gradient.resize(rows, Row::ZERO);
        self.network.gradient(batch, targets, room, &mut self.gradient);
        self.updates += 1.0;
        let [first, second] = BETAS.map(|beta| 1.0 - f64::from(beta).powf(self.updates));
        let (step, kept) = ((alpha * second.sqrt() / first) as f32, 1.0 - alpha as f32 * WEIGHT_DECAY);
        // The weights of an input that no example has are left alone, which keeps wide, sparse inputs cheap.
        let shared = self.network.biases() + 1;
        let mut is_used = vec![false; rows];
        is_used[..shared].fill(true);
        batch.items.iter().for_each(|&(input, _)| is_used[shared + input as usize] = true);
        vectorised(
            #[inline(always)]
            || {
                for (row, &is_used) in is_used.iter().enumerate() {
                    if is_used {
                        descend(
                            &mut self.network.weights[row],
                            &mut self.moments[row],
                            &mut self.gradient[row],
                            step,
                            kept,
                        );
                    }
                }
            },
        );
    }
}

/// Updates one row, and clears its gradient. The tiny terms keep idle moments from becoming subnormal, which is slow.
#[inline(always)]
fn descend(weights: &mut Row, [mean, square]: &mut [Row; 2], gradient: &mut Row, step: f32, kept: f32) {
    for unit in 0..WIDTH {
        let slope = std::mem::take(&mut gradient.0[unit]);
        mean.0[unit] = BETAS[0] * mean.0[unit] + (1.0 - BETAS[0]) * slope + 1e-25;
        square.0[unit] = BETAS[1] * square.0[unit] + (1.0 - BETAS[1]) * (slope * slope + 1e-20);
        weights.0[unit] = kept * weights.0[unit] - step * mean.0[unit] / (square.0[unit].sqrt() + 1e-8);
    }
}
