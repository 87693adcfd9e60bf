//! Environments, and a model as one.

mod environment;
mod simulator;
mod step_environment;
mod world;

pub use self::environment::{Environment, Episode, Step, Traits};
pub use self::simulator::Simulator;
pub use self::step_environment::StepEnvironment;
pub(crate) use self::world::{Percept, World, checked_reward};
