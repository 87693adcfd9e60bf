//! A trained network, as a policy holds it.

use super::inputs::{Inputs, Named};
use super::matrix::Row;
use super::perceptron::{Activations, Batch, Perceptron};
use crate::space::Observation;
use crate::support::{Result, invalid, saved_forms};

/// A neural network that gives the value of every action.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    inputs: Inputs,
    perceptron: Perceptron,
}

saved_forms!(Network { inputs: Inputs, perceptron: Perceptron });

impl Network {
    pub(crate) fn new(inputs: Inputs, perceptron: Perceptron) -> Self {
        Self { inputs, perceptron }
    }

    /// The value of every action. A label that it never saw counts for nothing, unless a number belongs in its place.
    pub fn q(&self, observation: &Observation) -> Result<Vec<f64>> {
        let (q, unknown) = self.values(observation)?;
        unknown.iter().try_for_each(|label| self.inputs.ensure_named(label)).map(|()| q)
    }

    /// The value of every action, and the labels that it never saw.
    pub(crate) fn values(&self, observation: &Observation) -> Result<(Vec<f64>, Vec<Named>)> {
        let (mut readings, mut batch, mut q) = (Vec::new(), Batch::default(), Vec::new());
        let unknown = self.inputs.read(observation, &mut readings)?;
        batch.push_row(self.inputs.scaled(&readings));
        self.perceptron.values(&batch, &mut Activations::default(), &mut q);
        Ok((q, unknown))
    }

    /// The range of each variable early in learning, or nothing if some are labels.
    pub fn ranges(&self) -> &[(f64, f64)] {
        if self.inputs.has_labels() { &[] } else { &self.inputs.ranges }
    }

    pub(crate) fn split(&self) -> (Self, Vec<(u32, f32)>) {
        let weights = (0..).zip(bytemuck::cast_slice(&self.perceptron.weights).iter().copied()).collect();
        (Self::new(self.inputs.clone(), Perceptron { weights: Vec::new(), ..self.perceptron }), weights)
    }

    pub(crate) fn joined(mut self, weights: impl IntoIterator<Item = (u32, f32)>, actions: usize) -> Result<Self> {
        let weights: Vec<f32> = weights.into_iter().map(|weight| weight.1).collect();
        let (rows, rest) = weights.as_chunks();
        let fits = self.perceptron.actions == actions && rows.len() == self.perceptron.biases() + 1 + self.inputs.len();
        if !(fits && rest.is_empty() && self.inputs.is_sound() && weights.iter().all(|weight| weight.is_finite())) {
            invalid!("the parts of the network do not fit together");
        }
        self.perceptron.weights = rows.iter().copied().map(Row).collect();
        Ok(self)
    }
}
