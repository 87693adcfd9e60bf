//! What the user may say about a run, and what it then means.

mod exploration;
mod given;
mod resolved;
mod schedule;

pub use self::exploration::Exploration;
pub(crate) use self::exploration::Explorer;
pub use self::given::{LearnSettings, RepresentationKind};
pub(crate) use self::resolved::{DEFAULT_STEPS, Resolved};
pub(crate) use self::schedule::Rate;
pub use self::schedule::{Init, Schedule};
