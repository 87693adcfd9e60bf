//! What to do in each state.

mod act;
mod kinds;
mod saved;
mod table;
mod weights;

pub use self::kinds::Policy;
pub use self::table::Entry;
pub(crate) use self::table::pick;
pub(crate) use self::weights::Weights;
pub use crate::approx::{Network, QFunction};
