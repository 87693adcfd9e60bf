//! The Bellman operator of a model whose rows are stored, and what can be read from its graph.

mod action_elimination;
mod advantage;
mod bellman;
mod duplicate_rows;
mod gauss_seidel;
pub(crate) mod graph;
mod reduce;

pub(crate) use self::advantage::Precise;
pub(crate) use self::bellman::{Bellman, Iterate, Sweep};
pub(crate) use self::graph::{Components, Graph, reaches};
pub(crate) use self::reduce::Reduced;
