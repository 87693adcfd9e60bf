//! Built-in problems, and grid worlds from a text map.
//!
//! A problem is named with its parameters after a colon: `forest:states=100,fire=0.05`.

mod board;
mod cards;
mod catalogue;
mod chains;
mod control;
mod lakes;
mod map;
mod operations;
mod parameters;
mod problem;
mod puzzle;
mod racetrack;
mod taxi;

pub use self::catalogue::{CATALOGUE, Entry, model};
pub use self::map::from_map;
pub use self::problem::{DynEnvironment, DynRules, Problem};
pub use crate::model::{Layout, Square};
