//! The backup of a program without its transition matrix.
//!
//! Each cut of the program has an array of values, with an entry for each combination of its numbers. A layer takes
//! the expectation over one draw, from the array after it to the array before it. The decision then runs the first
//! part of the program again, and looks up the value of each post-decision state.

mod backup;
mod build;
mod chain;
mod decision;
mod layer;
mod layout;
mod parts;
mod pruning;

pub(crate) use self::backup::Backup;
pub(crate) use self::chain::Chain;
pub(crate) use self::decision::Search;
pub(crate) use self::layout::Layout;
pub(crate) use self::parts::Factored;
