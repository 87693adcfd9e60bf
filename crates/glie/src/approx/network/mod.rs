//! Action values as a neural network.

mod adam;
mod greedy;
mod inputs;
mod matrix;
mod perceptron;

pub(crate) use self::adam::Adam;
pub use self::greedy::Network;
pub(crate) use self::inputs::{Inputs, Reading, usual_size};
pub(crate) use self::perceptron::{Activations, Batch, Perceptron};
