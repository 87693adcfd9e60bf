//! Following a policy: rollouts, and simulated logs.

mod rollout;
pub mod simulate;

pub use self::rollout::{RolloutSettings, Rollouts, rollouts};
