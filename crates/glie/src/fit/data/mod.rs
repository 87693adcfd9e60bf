//! What is kept of a log: counts for each group of episodes, and an excerpt of its rows.

mod counter;
mod counts;
mod excerpt;
mod groups;
mod recorder;
mod rows;
mod saved;
mod tallies;
mod tally;

pub use self::counter::Counter;
pub use self::counts::Counts;
pub(crate) use self::excerpt::Record;
pub(crate) use self::groups::{GROUPS, effective_groups};
pub(crate) use self::rows::BLANK_ACTION;
pub use self::rows::LogRows;
pub(crate) use self::tally::{CUT, Key, Tally, UNMARKED, consolidate, renumbered};
