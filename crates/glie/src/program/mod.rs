//! A step of a problem as a small program: from a state, an action and random draws to the next state and the reward.
//!
//! A program has no jumps. Both arms of a branch are computed and one is selected, so it runs on many states at once.

mod bounds;
mod builder;
mod code;
mod commands;
mod draw;
mod fold;
mod form;
mod graph;
mod op;
mod radix;
mod runner;
mod saved;
mod slopes;
mod stage;
mod staging;
mod terms;
mod thresholds;

pub(crate) use self::bounds::Bounds;
pub use self::builder::Builder;
pub(crate) use self::code::{Code, LANES, Lanes};
pub use self::commands::{Command, Commands, Update};
pub use self::draw::Distribution;
pub use self::form::{Fault, Program, Rule};
pub use self::graph::Node;
pub(crate) use self::graph::{Graph, as_index};
pub use self::op::Op;
pub(crate) use self::radix::Radix;
pub(crate) use self::runner::Runner;
pub use self::runner::{Drawn, Trace};
pub(crate) use self::slopes::slope;
pub(crate) use self::stage::{Branch, Expander, Stage, merge};
pub(crate) use self::staging::{Cut, Staging};
pub use crate::space::{Product, Variable};
