//! A problem given by its step: its transitions, worked out when they are wanted, and its backup in factored form.

mod command_expansion;
mod definition;
mod expansion;
mod factored;
mod function;

pub(crate) use self::command_expansion::CommandExpansion;
pub(crate) use self::definition::{Definition, Step};
pub(crate) use self::expansion::{Expanded, Expansion, Stages};
pub(crate) use self::factored::{Backup, Chain, Factored, Layout, Search};
pub use self::function::{Outcomes, StepFunction};
