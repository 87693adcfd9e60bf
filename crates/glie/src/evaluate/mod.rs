//! Following a policy: rollouts, and simulated logs.

mod episodes;
mod follower;
mod rollout;
pub mod simulate;
mod streams;

pub use self::rollout::{RolloutSettings, Rollouts, rollouts};
