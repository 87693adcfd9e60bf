//! What the user may say about a run, and what it then means.

mod exploration;
mod given;
mod resolved;
mod schedule;

pub use self::exploration::Exploration;
pub(crate) use self::exploration::Explorer;
pub use self::given::LearnSettings;
pub(crate) use self::resolved::Resolved;
pub(crate) use self::schedule::Rate;
pub use self::schedule::{Init, Schedule};
