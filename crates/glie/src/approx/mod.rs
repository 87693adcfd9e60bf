//! Ways to hold action values: a table, or a function of the observation.

mod action_values;
mod approximator;
mod network;
mod q_function;
mod saved;
mod table;
mod tiles;

pub(crate) use self::action_values::{ActionValues, ValueSlice};
pub(crate) use self::approximator::Approximator;
pub use self::network::Network;
pub(crate) use self::network::{Activations, Adam, Batch, Inputs, Perceptron, Reading, usual_size};
pub use self::q_function::QFunction;
pub(crate) use self::q_function::best_among;
pub(crate) use self::table::{Table, TableRow};
pub(crate) use self::tiles::Active;
pub use self::tiles::Tiles;
