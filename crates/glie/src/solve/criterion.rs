//! What a policy's value means. `criteria/` solves each.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::support::text;

/// What a policy's value means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    /// The expected sum of rewards, each step weighing less than the last by this discount, which is below 1.
    Discounted(f64),
    /// The expected sum of all rewards: discount 1.
    Total,
    /// The expected discounted sum over a fixed number of steps.
    Horizon {
        /// How many steps count.
        steps: u64,
        /// The discount, which may be 1.
        discount: f64,
    },
    /// The long-run average reward per step.
    Average,
}

impl Criterion {
    /// The discount, which is 1 for total and average rewards.
    pub fn discount(self) -> f64 {
        match self {
            Self::Discounted(discount) | Self::Horizon { discount, .. } => discount,
            Self::Total | Self::Average => 1.0,
        }
    }

    /// The horizon, if it is finite.
    pub fn horizon(self) -> Option<u64> {
        if let Self::Horizon { steps, .. } = self { Some(steps) } else { None }
    }

    /// One word for the criterion.
    pub fn name(self) -> &'static str {
        match self {
            Self::Discounted(_) => "discounted",
            Self::Total => "total",
            Self::Horizon { .. } => "horizon",
            Self::Average => "average",
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Discounted(discount) => write!(out, "discount {discount}"),
            Self::Total => out.write_str("no discount"),
            Self::Horizon { steps, discount: 1.0 } => write!(out, "a horizon of {}", text::counted(steps, "step")),
            Self::Horizon { steps, discount } => {
                write!(out, "a horizon of {}, discount {discount}", text::counted(steps, "step"))
            }
            Self::Average => out.write_str("the average per step"),
        }
    }
}
