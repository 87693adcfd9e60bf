//! Action values as a function of a vector of numbers.

use crate::support::Result;

/// A function approximator that can be trained. Learning needs nothing else of one.
pub(crate) trait Approximator {
    /// What it makes of an observation, such as the tiles that the observation falls into.
    type Features: Clone + Default + std::fmt::Debug;

    fn encode(&self, point: &[f64], features: &mut Self::Features) -> Result<()>;

    /// Sets `q` to the value of every action.
    fn values(&self, features: &Self::Features, q: &mut [f64]);

    /// Moves an action's value `alpha` of the way to `target`, and returns the change.
    fn move_towards(&mut self, features: &Self::Features, action: usize, target: f64, alpha: f64) -> f64;
}
