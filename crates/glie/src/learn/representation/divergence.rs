//! Noticing that a function's values have run away.

use crate::support::{Result, invalid};

/// Refuses a target that is over `slack` times what rewards of the size seen could add up to.
#[inline(always)]
pub(super) fn ensure_bounded(target: f64, slack: f64, largest_reward: f64, discount: f64, steps: f64) -> Result<()> {
    if target.is_nan() || target.abs() > slack * largest_reward * steps.min(1.0 / (1.0 - discount)) {
        invalid!("the weights diverged after {steps} steps; use a smaller alpha, another agent, or a lower discount");
    }
    Ok(())
}
