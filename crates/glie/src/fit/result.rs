//! What `fit` returns.

use serde::{Deserialize, Serialize};

use super::settings::FitSettings;
use crate::model::Model;
use crate::policy::Policy;
use crate::support::choices;

choices! {
    /// What the log says about changing to the policy.
    Verdict, "verdict" {
        /// The interval for the improvement includes 0, or a check failed.
        CannotTell = "cannot-tell",
        /// The policy is better than the baseline.
        Better = "better",
        /// The policy is worse than the baseline.
        Worse = "worse",
    }
}

choices! {
    /// How a check of the assumptions came out.
    Finding, "finding" {
        /// The log has nothing to test it with.
        Untested = "untested",
        /// The log shows nothing against it.
        Passed = "passed",
        /// The log shows that it does not hold.
        Failed = "failed",
    }
}

/// One question that the log was asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `history`, `propensity`, `date` or `alternatives`.
    pub name: String,
    /// How it came out.
    pub finding: Finding,
    /// The same in words, with what to do if it failed.
    pub message: String,
}

impl Check {
    /// Whether the values and their intervals rest on it, and not only the verdict.
    pub fn is_assumption(&self) -> bool {
        self.name != "alternatives"
    }
}

/// What the log says about one state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    /// The state's index in the model.
    pub state: usize,
    /// The policy's action, at the first step. A given policy has none here if the log never shows what it does.
    pub action: Option<usize>,
    /// The rows that show that action in this state.
    pub rows: u64,
    /// All the rows of this state.
    pub state_rows: u64,
    /// The action that was taken most often.
    pub usual_action: usize,
    /// The share of the state's rows that took it.
    pub usual_share: f64,
    /// This state's part of the improvement. Positive is better, also for costs.
    pub gain: f64,
    /// This state's share of the estimate's variance: more rows help most where it is high.
    pub uncertainty: f64,
}

/// Roughly the sample size that would give a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Needed {
    /// With this many more rows of the same kind,
    pub rows: u64,
    /// a difference of this size would be found four times in five.
    pub difference: f64,
}

/// A policy for a log, and what it is worth. Values are costs in a log of costs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// The settings that were given.
    pub settings: FitSettings,
    /// The policy. In the log's states it only takes actions that the log shows there, unless it was given.
    pub policy: Policy,
    /// Whether the policy was given, not chosen.
    pub is_given: bool,
    /// The policy's value at the start, estimated on held-out episodes.
    pub value: f64,
    /// A 95% interval for it.
    pub interval: (f64, f64),
    /// Whether `value` rests more on guesses than on rows, so that only the interval is worth stating.
    #[serde(default)]
    pub is_guess: bool,
    /// The plug-in estimate: the policy's value on the empirical model. It is too good if the log chose the policy.
    pub claimed_value: f64,
    /// The value of what was done in the log.
    pub logged_value: f64,
    /// The name and the value of the baseline, if that is not what was done.
    #[serde(default)]
    pub other_baseline: Option<(String, f64)>,
    /// How much better the policy is than the baseline. Positive is better, also for costs.
    pub improvement: f64,
    /// A 95% interval for it.
    pub improvement_interval: (f64, f64),
    /// Whether the log supports a change.
    pub verdict: Verdict,
    /// Where it cannot tell for want of rows, how many would do.
    #[serde(default)]
    pub needed: Option<Needed>,
    /// The checks of the assumptions.
    #[serde(default)]
    pub checks: Vec<Check>,
    /// The discounted chance that the policy comes to a state, or takes an action, that the log does not show.
    pub uncovered: f64,
    /// Each state that has a choice, those that matter most first.
    pub advice: Vec<Advice>,
    /// What had to be assumed about the log, where that matters, and the assumptions that failed their checks.
    pub notes: Vec<String>,
    /// The empirical model.
    pub model: Model,
    /// How many rows the log has.
    pub rows: u64,
    /// How many episodes began in it.
    pub episodes: u64,
    /// The files that it was read from.
    #[serde(default)]
    pub files: Vec<String>,
}

impl Fit {
    /// The baseline's name and value.
    pub fn baseline(&self) -> (&str, f64) {
        self.other_baseline.as_ref().map_or(("logged", self.logged_value), |(name, value)| (name, *value))
    }

    /// The discount that applied.
    pub fn discount(&self) -> f64 {
        self.settings.discount.unwrap_or(1.0)
    }
}
