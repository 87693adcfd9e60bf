//! What an agent with a network has seen, and how the network reads it.

use super::replay::{Replay, Stream};
use crate::approx::{Batch, Inputs, Perceptron, Reading, usual_size};
use crate::support::{Result, Rng, limits, saved_forms};

const MOST_ACTIONS: usize = 10_000;
/// The inputs are measured on about this many moments.
const SAMPLE: usize = 2000;

/// A stream of the replay memory, and a place in it.
pub(crate) type Moment<'a> = (&'a Stream, usize);

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub inputs: Inputs,
    pub replay: Replay,
}

saved_forms!(Memory { inputs: Inputs, replay: Replay });

impl Memory {
    /// Sets `batch` to the inputs of these moments.
    pub fn gather<'a>(&self, moments: impl Iterator<Item = Moment<'a>>, batch: &mut Batch) {
        batch.clear();
        moments.for_each(|(stream, at)| batch.push_row(self.inputs.scaled(stream.readings(at))));
    }

    fn sample(&self) -> impl Iterator<Item = &[Reading]> {
        // An odd stride, so as not to fall in step with episodes.
        self.replay.readings().step_by((self.replay.len() / SAMPLE) | 1)
    }

    /// Measures the inputs afresh, and returns those whose medians moved, each with how far.
    pub fn measure(&mut self) -> Vec<(u32, f32)> {
        let measured = self.inputs.measured(self.sample());
        let old = std::mem::replace(&mut self.inputs, measured);
        let moved = old.moved(&self.inputs);
        if !moved.is_empty() {
            self.replay.rewrite(|readings| old.reread(&moved, readings));
        }
        old.scaled(&moved).collect()
    }

    /// An untrained network that suits what has been seen.
    pub fn new_network(&self, actions: usize, discount: f64, rng: &mut Rng) -> Result<Perceptron> {
        let inputs = &self.inputs;
        limits::ensure_at_most(actions as f64, MOST_ACTIONS, "actions with a network")?;
        limits::ensure_fits(4096.0 * inputs.len() as f64, "a network with so many inputs", "make them fewer")?;
        let length = |readings| inputs.scaled(readings).map(|(_, x)| f64::from(x * x)).sum::<f64>().sqrt().max(1e-9);
        let length = usual_size(self.sample().map(length).collect()) as f32;
        Ok(Perceptron::new(inputs.len(), length, self.replay.first_value(discount), actions, rng))
    }
}
