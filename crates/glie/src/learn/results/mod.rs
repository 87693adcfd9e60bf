//! What is measured of a run.

mod curve;
mod learned;
mod score;

pub(crate) use self::curve::{Curve, Snapshot, Totals};
pub use self::curve::{CurvePoint, Measurement};
pub use self::learned::PairEstimate;
pub(crate) use self::learned::{Learned, Naming};
pub use self::score::Score;
pub(crate) use self::score::Scorer;
