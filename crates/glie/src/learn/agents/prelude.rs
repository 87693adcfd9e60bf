//! What every agent's file needs.

pub(super) use crate::approx::ActionValues;
pub(super) use crate::learn::parts::{
    About, Agent, Backup, ModelUse, TabularQ, Target, Transition, TransitionCounts, holds_q,
};
pub(super) use crate::learn::settings::Resolved;
pub(super) use crate::space::State;
pub(super) use crate::support::{Rng, saved_forms};
