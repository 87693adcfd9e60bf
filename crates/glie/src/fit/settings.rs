//! What can be asked of `fit`.

use serde::{Deserialize, Serialize};

use crate::policy::Policy;
use crate::support::{Result, Settings, choices, invalid, limits, settings};

choices! {
    /// How a policy is chosen from the counts.
    FitMethod, "method" {
        /// Prefer actions that many rows support (pessimism)
        Cautious = "cautious",
        /// Solve the empirical model as it is, for comparison
        Plain = "plain",
    }
}

choices! {
    /// How to read the last row of an episode, in a log that has no terminated column.
    DeadEnds, "reading of dead ends" {
        /// Terminated where episodes always stop, and truncated elsewhere
        Auto = "auto",
        /// The episode terminated
        Ending = "ending",
        /// The episode was truncated
        CutOff = "cut-off",
    }
}

/// What an improvement is measured against.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Baseline {
    /// What was done in the log.
    #[default]
    Logged,
    /// The action that the log took most often in each state.
    Usual,
    /// This policy.
    Policy(Policy),
}

impl Baseline {
    /// `logged` or `usual`.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Logged, Self::Usual].into_iter().find(|baseline| baseline.name() == name)
    }

    /// `logged`, `usual` or `policy`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Logged => "logged",
            Self::Usual => "usual",
            Self::Policy(_) => "policy",
        }
    }
}

/// The settings of [`fit`](crate::fit()).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct FitSettings {
    /// The weight of the next step against this one, from 0 to 1
    #[cfg_attr(feature = "clap", arg(long, value_name = "G"))]
    pub discount: Option<f64>,
    /// Count only this many steps; without a discount, nothing is discounted
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub horizon: Option<u64>,
    /// How to choose the policy
    #[cfg_attr(feature = "clap", arg(long, value_name = "M", default_value_t))]
    pub method: FitMethod,
    /// How to read the last row of an episode, in a log that has no terminated column
    #[cfg_attr(feature = "clap", arg(long, value_name = "READING", default_value_t))]
    pub dead_ends: DeadEnds,
    /// Give values from this state, in place of where the log's episodes began
    #[cfg_attr(feature = "clap", arg(long, value_name = "STATE", allow_hyphen_values = true))]
    #[serde(deserialize_with = "settings::optional_text")]
    pub start: Option<String>,
    /// The most that one step could lose or cost, though the log may never have shown it
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true))]
    pub worst_loss: Option<f64>,
    /// Decides which episodes are held out to evaluate the policy; the policy itself does not depend on it
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", default_value_t))]
    #[serde(deserialize_with = "settings::count")]
    pub seed: u64,
    /// What the improvement is measured against.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub baseline: Baseline,
}

impl Settings for FitSettings {}

impl FitSettings {
    /// Checks the settings, so that a long log is not read in vain, and returns the discount.
    pub fn check(&self) -> Result<f64> {
        if self.horizon == Some(0) {
            invalid!("the horizon must be at least 1 step");
        }
        limits::ensure_at_most(self.horizon.unwrap_or(0) as f64, limits::HORIZON as usize, "steps in the horizon")?;
        if let Some(loss) = self.worst_loss.filter(|loss| !(0.0..=1e150).contains(loss)) {
            invalid!(
                "the worst loss is {loss}; give its size, a number of 0 or more, such as 500 for a reward of -500"
            );
        }
        settings::checked_discount(self.discount.or(self.horizon.map(|_| 1.0)))
    }
}
