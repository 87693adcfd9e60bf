//! What agents are made of.

mod agent;
mod counts;
mod deep_q;
mod memory;
mod one_step;
mod replay;
mod shrinkage;
mod tabular_q;
mod target;
mod traces;
mod transition;

pub(crate) use self::agent::{About, Agent, EpisodeMemory, ModelUse, holds_q};
pub(crate) use self::counts::{Successor, TransitionCounts};
pub(crate) use self::deep_q::{DeepQ, DeepRule, Example};
pub(crate) use self::memory::{Memory, Moment};
pub(crate) use self::one_step::OneStep;
pub(crate) use self::replay::{Move, Stream};
pub(crate) use self::tabular_q::{Metrics, TabularQ};
pub(crate) use self::target::{Backup, Rule, Target};
pub(crate) use self::traces::Traces;
pub(crate) use self::transition::Transition;
