//! The network's layers, and the gradient of its loss.
//!
//! x → linear, RMS normalisation, ReLU → the same again → Q(x,a) = shift + scale (V + A(a))
//!
//! The normalisation keeps bootstrapping stable (Gallici et al. 2025), and V lets every step inform all actions (Wang et
//! al. 2016). The last unit of each hidden layer is always 1, so its weights are the next layer's biases.

use rand::RngExt;

use super::matrix::{Matrix, Row, WIDTH};
use crate::support::{Jagged, Rng, saved_forms, vectorised};

/// The `(input, value)` of each example's inputs that are not 0.
pub(crate) type Batch = Jagged<(u32, f32)>;

/// The row of V's weights. The second layer's come before it, and then each action's, the biases, and each input's.
const VALUE: usize = WIDTH;
/// The first layer's weights begin within this of 0.
const FIRST_WEIGHTS: f32 = 0.3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Perceptron {
    pub(super) weights: Vec<Row>,
    pub actions: usize,
    /// They take the outputs to the units of the rewards.
    pub(super) shift: f64,
    pub(super) scale: f64,
}

saved_forms!(Perceptron { weights: Vec<Row>, actions: usize, shift: f64, scale: f64 });

/// One hidden layer, for each example.
#[derive(Clone, Debug, Default)]
struct Layer {
    normalised: Vec<Row>,
    inverse_rms: Vec<f32>,
    output: Vec<Row>,
    /// The derivative of the loss.
    slope: Vec<Row>,
}

/// Room to work in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Activations {
    first: Layer,
    second: Layer,
    heads: Vec<f32>,
}

impl Layer {
    fn reserve(&mut self, examples: usize) {
        if self.output.len() < examples {
            for rows in [&mut self.normalised, &mut self.output, &mut self.slope] {
                rows.resize(examples, Row::ZERO);
            }
            self.inverse_rms.resize(examples, 0.0);
        }
    }

    #[inline(always)]
    fn activate(&mut self, example: usize) {
        let (row, output) = (&mut self.normalised[example], &mut self.output[example]);
        let inverse_rms = 1.0 / (row.dot(row) / WIDTH as f32 + 1e-6).sqrt();
        rectify(row, inverse_rms, output);
        self.inverse_rms[example] = inverse_rms;
    }

    /// Takes an example's slope from the layer's output back to its sums.
    #[inline(always)]
    fn backward(&mut self, example: usize) {
        unrectify(&mut self.slope[example], &self.normalised[example], self.inverse_rms[example]);
    }
}

#[inline(always)]
fn rectify(row: &mut Row, inverse_rms: f32, output: &mut Row) {
    for unit in 0..WIDTH {
        row.0[unit] *= inverse_rms;
        let positive = if row.0[unit] > 0.0 { row.0[unit] } else { 0.0 };
        output.0[unit] = if unit == WIDTH - 1 { 1.0 } else { positive };
    }
}

#[inline(always)]
fn unrectify(slope: &mut Row, row: &Row, inverse_rms: f32) {
    for unit in 0..WIDTH {
        slope.0[unit] = if (row.0[unit] > 0.0) & (unit != WIDTH - 1) { slope.0[unit] } else { 0.0 };
    }
    let along = slope.dot(row) / WIDTH as f32;
    for unit in 0..WIDTH {
        slope.0[unit] = inverse_rms * (slope.0[unit] - along * row.0[unit]);
    }
}

fn random_row(size: f32, rng: &mut Rng) -> Row {
    Row(std::array::from_fn(|_| size * rng.random_range(-1.0..1.0)))
}

impl Perceptron {
    /// A network whose every value is `value`. `length` is the usual length of an example's vector of inputs.
    pub fn new(inputs: usize, length: f32, value: f64, actions: usize, rng: &mut Rng) -> Self {
        let sizes = [
            (WIDTH, 1.0 / (WIDTH as f32).sqrt()),
            (1 + actions, 0.0),
            (1, FIRST_WEIGHTS),
            (inputs, FIRST_WEIGHTS / length.max(1.0)),
        ];
        let sizes = sizes.into_iter().flat_map(|(rows, size)| std::iter::repeat_n(size, rows));
        Self { weights: sizes.map(|size| random_row(size, rng)).collect(), actions, shift: value, scale: 0.0 }
    }

    /// The row of the first layer's biases.
    pub(super) fn biases(&self) -> usize {
        VALUE + 1 + self.actions
    }

    /// Makes room for this many inputs. New ones have no effect until they are learned.
    pub fn widen(&mut self, inputs: usize) {
        self.weights.resize(self.biases() + 1 + inputs, Row::ZERO);
    }

    /// Keeps the values as they are when an input becomes smaller by `by` in every example.
    pub fn shift_input(&mut self, input: usize, by: f32) {
        let biases = self.biases();
        let weights = self.weights[biases + 1 + input];
        self.weights[biases].add(by, &weights);
    }

    /// Changes the units of the outputs, but not the values (van Hasselt et al. 2016).
    pub(super) fn set_units(&mut self, shift: f64, scale: f64) {
        let heads = VALUE..self.biases();
        if self.scale > 0.0 {
            self.weights[heads].iter_mut().for_each(|row| row.scale((self.scale / scale) as f32));
            self.weights[VALUE].0[WIDTH - 1] += ((self.shift - shift) / scale) as f32;
        }
        (self.shift, self.scale) = (shift, scale);
    }

    /// Moves its weights this share of the way to those of `other`.
    pub fn approach(&mut self, other: &Self, share: f32) {
        self.set_units(other.shift, other.scale);
        vectorised(
            #[inline(always)]
            || {
                for (mine, theirs) in self.weights.iter_mut().zip(&other.weights) {
                    mine.scale(1.0 - share);
                    mine.add(share, theirs);
                }
            },
        );
    }

    #[inline(always)]
    fn forward(&self, batch: &Batch, Activations { first, second, .. }: &mut Activations) {
        let (examples, inputs) = (batch.len(), &self.weights[self.biases()..]);
        first.reserve(examples);
        second.reserve(examples);
        for example in 0..examples {
            // Only the inputs that are not 0 cost anything.
            let mut sums = inputs[0];
            for &(input, value) in batch.row(example) {
                sums.add(value, &inputs[1 + input as usize]);
            }
            first.normalised[example] = sums;
            first.activate(example);
        }
        Matrix::of(&first.output[..examples])
            .times(Matrix::of(&self.weights[..WIDTH]), &mut second.normalised[..examples]);
        for example in 0..examples {
            second.activate(example);
        }
    }

    /// Sets `q` to the value of every action, for one example after another.
    pub fn values(&self, batch: &Batch, room: &mut Activations, q: &mut Vec<f64>) {
        vectorised(
            #[inline(always)]
            || self.forward(batch, room),
        );
        room.heads.resize(batch.len() * (1 + self.actions), 0.0);
        Matrix::of(&room.second.output[..batch.len()])
            .times(Matrix::transposed(&self.weights[VALUE..self.biases()]), &mut room.heads);
        q.clear();
        for heads in room.heads.chunks(1 + self.actions) {
            q.extend(heads[1..].iter().map(|&own| self.shift + self.scale * (f64::from(heads[0]) + f64::from(own))));
        }
    }

    /// The gradient of the mean of ½ ((Q(x,action) - target) / scale)². The rows of `gradient` past the second layer's
    /// must be 0 beforehand.
    pub(super) fn gradient(
        &self,
        batch: &Batch,
        targets: &[(usize, f64)],
        room: &mut Activations,
        gradient: &mut [Row],
    ) {
        vectorised(
            #[inline(always)]
            || {
                self.forward(batch, room);
                let (Activations { first, second, .. }, examples) = (room, targets.len());
                for (example, &(action, target)) in targets.iter().enumerate() {
                    let (mut head, output) = (self.weights[VALUE], &second.output[example]);
                    head.add(1.0, &self.weights[VALUE + 1 + action]);
                    let error = (head.dot(output) - ((target - self.shift) / self.scale) as f32) / examples as f32;
                    gradient[VALUE].add(error, output);
                    gradient[VALUE + 1 + action].add(error, output);
                    head.scale(error);
                    second.slope[example] = head;
                    second.backward(example);
                }
                let slopes = Matrix::of(&second.slope[..examples]);
                Matrix::transposed(&first.output[..examples]).times(slopes, &mut gradient[..WIDTH]);
                slopes.times(Matrix::transposed(&self.weights[..WIDTH]), &mut first.slope[..examples]);
                let inputs = &mut gradient[self.biases()..];
                for example in 0..examples {
                    first.backward(example);
                    let slope = first.slope[example];
                    inputs[0].add(1.0, &slope);
                    for &(input, value) in batch.row(example) {
                        inputs[1 + input as usize].add(value, &slope);
                    }
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::SeedableRng;

    use super::*;
    use crate::support::Rng;

    /// A network with no weight at 0, and examples that leave some inputs out.
    fn case(seed: u64) -> (Perceptron, Batch, Vec<(usize, f64)>) {
        let rng = &mut Rng::seed_from_u64(seed);
        let mut network = Perceptron { scale: 7.0, ..Perceptron::new(6, 1.7, 30.0, 3, rng) };
        network.weights[VALUE..VALUE + 4].fill_with(|| random_row(0.1, rng));
        let (mut batch, examples) = (Batch::default(), rng.random_range(1..9));
        for _ in 0..examples {
            batch.push_row(
                (0..6).map(|input| (input, rng.random_range(-2.0..2.0f32))).filter(|input| input.1.abs() > 0.8),
            );
        }
        (network, batch, (0..examples).map(|_| (rng.random_range(0..3), rng.random_range(0.0..60.0))).collect())
    }

    /// Q in double precision, straight from the formula.
    fn plain(weights: &[Vec<f64>], inputs: &[(u32, f32)], action: usize) -> f64 {
        let layer = |terms: Vec<(usize, f64)>| -> Vec<f64> {
            let sums: Vec<f64> =
                (0..WIDTH).map(|unit| terms.iter().map(|&(row, x)| x * weights[row][unit]).sum()).collect();
            let rms = (sums.iter().map(|sum| sum * sum).sum::<f64>() / WIDTH as f64 + 1e-6).sqrt();
            sums[..WIDTH - 1].iter().map(|sum| (sum / rms).max(0.0)).chain([1.0]).collect()
        };
        let inputs = inputs.iter().map(|&(input, value)| (VALUE + 5 + input as usize, value.into()));
        let hidden = layer(layer(inputs.chain([(VALUE + 4, 1.0)]).collect()).into_iter().enumerate().collect());
        let head = |row: usize| hidden.iter().zip(&weights[row]).map(|(x, weight)| x * weight).sum::<f64>();
        30.0 + 7.0 * (head(VALUE) + head(VALUE + 1 + action))
    }

    fn values(network: &Perceptron, batch: &Batch) -> Vec<f64> {
        let mut q = Vec::new();
        network.values(batch, &mut Activations::default(), &mut q);
        q
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(12))]
        #[test]
        fn values_match_the_formula_and_the_gradient_matches_finite_differences(seed: u64) {
            let (network, batch, targets) = case(seed);
            let mut weights: Vec<Vec<f64>> = network.weights.iter().map(|row| row.0.map(f64::from).into()).collect();
            for (at, q) in values(&network, &batch).into_iter().enumerate() {
                prop_assert!((q - plain(&weights, batch.row(at / 3), at % 3)).abs() < 1e-4);
            }
            let mut gradient = vec![Row::ZERO; weights.len()];
            network.gradient(&batch, &targets, &mut Activations::default(), &mut gradient);
            for row in 0..weights.len() {
                for unit in [(seed as usize % WIDTH + 7 * row) % WIDTH, WIDTH - 1] {
                    let (original, step) = (weights[row][unit], 1e-7);
                    let [above, below, _] = [step, -step, 0.0].map(|change| {
                        weights[row][unit] = original + change;
                        let errors = batch.rows().zip(&targets).map(|(x, &(action, target))| plain(&weights, x, action) - target);
                        errors.map(|error| 0.5 * (error / 7.0).powi(2)).sum::<f64>() / targets.len() as f64
                    });
                    let (expected, found) = ((above - below) / (2.0 * step), f64::from(gradient[row].0[unit]));
                    prop_assert!((found - expected).abs() < 1e-5 + 1e-3 * expected.abs(), "row {row}: {found} for {expected}");
                }
            }
        }

        #[test]
        fn new_units_change_no_value(seed: u64, shift in -50.0..50.0, scale in 0.5..90.0) {
            let (mut network, batch, _) = case(seed);
            let before = values(&network, &batch);
            network.set_units(shift, scale);
            prop_assert!(values(&network, &batch).iter().zip(before).all(|(after, before)| (after - before).abs() < 1e-3));
        }
    }
}
