//! How an environment's observations reach an agent: as the states of a table, or through a function.

mod choice;
mod forward_view;
mod state_indexer;
mod warm_up;

pub(crate) use self::choice::Representation;
pub(crate) use self::forward_view::{ForwardView, Visit};
pub(crate) use self::state_indexer::StateIndexer;
pub(crate) use self::warm_up::WarmUp;
