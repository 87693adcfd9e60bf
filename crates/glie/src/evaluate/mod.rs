//! Following a policy: rollouts, and simulated logs.

mod follower;
mod rollout;
pub mod simulate;

pub use self::rollout::{RolloutSettings, Rollouts, rollouts};
