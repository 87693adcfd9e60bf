//! Environments, and a model as one.

mod environment;
mod model_environment;
mod simulator;
mod step_environment;
mod vector;
mod world;

pub use self::environment::{Environment, Episode, Seen, Step, Tick, Traits, VectorEnvironment};
pub(crate) use self::model_environment::ModelEnvironment;
pub use self::simulator::Simulator;
pub use self::step_environment::StepEnvironment;
pub use self::vector::Vectorised;
pub(crate) use self::world::{Percept, World, checked_reward};
