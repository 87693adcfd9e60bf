//! The Bellman operator of a model whose rows are stored, and what can be read from its graph.

mod action_elimination;
mod advantage;
mod bellman;
mod duplicate_rows;
pub(crate) mod graph;
mod long_run;
mod reduce;
mod stored_operator;
mod sweep;

pub(crate) use self::advantage::{Precise, two_sum};
pub(crate) use self::bellman::Bellman;
pub(crate) use self::graph::{Components, Graph, reaches};
pub(crate) use self::long_run::{LongRun, visits};
pub(crate) use self::reduce::Reduced;
pub(crate) use self::stored_operator::StoredOperator;
