//! What to do in each state.

mod act;
mod kinds;
mod weights;

pub(crate) use self::act::pick;
pub use self::kinds::{Entry, Perception, Policy};
pub(crate) use self::weights::Weights;
