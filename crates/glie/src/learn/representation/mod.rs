//! How an environment's observations reach an agent: as the states of a table, or through a function.

mod adaptive;
mod census;
mod choice;
mod divergence;
mod forward_view;
mod lanes;
mod network_agent;
mod network_results;
mod selection;
mod state_indexer;
mod warm_up;

pub(crate) use self::adaptive::Adaptive;
pub(crate) use self::choice::Representation;
pub(crate) use self::forward_view::{ForwardView, Visit};
pub(crate) use self::network_agent::NetworkAgent;
pub(crate) use self::state_indexer::StateIndexer;
pub(crate) use self::warm_up::WarmUp;
