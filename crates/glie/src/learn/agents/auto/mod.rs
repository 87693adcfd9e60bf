//! The default agent: optimism on a learned model.

mod agent;
mod change;
mod optimism;
mod planner;

pub(crate) use self::agent::Auto;
