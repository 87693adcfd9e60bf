//! What the user may say about a learning run.

use serde::{Deserialize, Serialize};

use super::agents::AgentKind;
use super::exploration::Exploration;
use super::resolved::Part;
use super::schedule::{Init, Schedule};
use crate::space::BinSettings;
use crate::support::{Settings, settings};

#[cfg(feature = "clap")]
use crate::support::parse_count;

/// The settings of [`learn`](crate::learn()). One that is left out takes a default that suits the agent, and one that
/// means nothing to the agent is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct LearnSettings {
    /// The weight of the next step against this one, from 0 to 1; a built-in problem brings its own
    #[cfg_attr(feature = "clap", arg(long, value_name = "G"))]
    pub discount: Option<f64>,
    /// Which agent learns
    #[cfg_attr(feature = "clap", arg(long, value_name = "A", default_value_t))]
    pub agent: AgentKind,
    /// Stop after this many steps; 100k if no budget is given
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub steps: Option<u64>,
    /// Stop after this many episodes
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub episodes: Option<u64>,
    /// Stop after this many seconds
    #[cfg_attr(feature = "clap", arg(long, value_name = "S"))]
    pub seconds: Option<f64>,
    /// The same seed gives the same run
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", default_value_t))]
    #[serde(deserialize_with = "settings::count")]
    pub seed: u64,
    /// Begin every episode of a model in this state, in place of the model's own start or else a random state
    #[cfg_attr(feature = "clap", arg(long, value_name = "STATE", allow_hyphen_values = true))]
    #[serde(deserialize_with = "settings::optional_text")]
    pub start: Option<String>,
    /// Cut episodes short after this many steps, in place of the problem's own limit
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub episode_limit: Option<u64>,

    /// How Q starts: zero (the default), a number, random or optimistic
    #[cfg_attr(feature = "clap", arg(long, value_name = "Q", allow_hyphen_values = true, help_heading = "Agent"))]
    pub init: Option<Init>,
    /// The step size: 0.1, 1/n, polynomial:0.7, harmonic:30, linear:0.5:0.01 or exponential:0.5:0.01
    #[cfg_attr(feature = "clap", arg(long, value_name = "SCHEDULE", help_heading = "Agent"))]
    pub alpha: Option<Schedule>,
    /// How actions are chosen; epsilon-greedy by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", help_heading = "Agent"))]
    pub exploration: Option<Exploration>,
    /// The chance of a random action, written as for alpha
    #[cfg_attr(feature = "clap", arg(long, value_name = "SCHEDULE", help_heading = "Agent"))]
    pub epsilon: Option<Schedule>,
    /// The temperature of Boltzmann exploration, in units of reward, written as for alpha
    #[cfg_attr(feature = "clap", arg(long, value_name = "SCHEDULE", help_heading = "Agent"))]
    pub temperature: Option<Schedule>,
    /// The weight of UCB's bonus, in units of reward; 2 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "C", help_heading = "Agent"))]
    pub confidence: Option<f64>,
    /// The lambda of eligibility traces, from 0 to 1; 0.8 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "LAMBDA", help_heading = "Agent"))]
    pub trace_decay: Option<f64>,
    /// The planning updates after each real step; 10 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count, help_heading = "Agent"))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub planning_steps: Option<u64>,
    /// Bin observations: auto, a count, or for each measurement COUNT, COUNT:LOW:HIGH or EDGE|EDGE|..., with commas
    /// between
    #[cfg_attr(feature = "clap", arg(long, allow_hyphen_values = true, help_heading = "Agent"))]
    pub bins: Option<BinSettings>,
    /// Tile-code observations with this many tilings, as continuous ones are by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count, help_heading = "Agent"))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub tilings: Option<u64>,

    /// How often along the way to work out the policy's exact value on a model; by default, as often as is cheap
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub measurements: Option<u64>,
    /// Afterwards, try the policy for this many episodes in an environment that has no model
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub rollouts: Option<u64>,
}

impl Settings for LearnSettings {}

impl LearnSettings {
    /// The defaults, with a discount and a budget of steps.
    pub fn new(discount: f64, steps: u64) -> Self {
        Self { discount: Some(discount), steps: Some(steps), ..Self::default() }
    }

    /// Refuses the settings of `later` that were given, and that differ from these in more than the budget.
    pub(super) fn ensure_agrees(&self, later: &Self, is_given: impl Fn(&str) -> bool) -> crate::support::Result<()> {
        let (mine, free) = (self.to_named(), ["steps", "episodes", "seconds", "measurements", "rollouts"]);
        let differs =
            |(name, value): &(String, _)| !free.contains(&name.as_str()) && is_given(name) && *value != mine[name];
        let Some((name, value)) = later.to_named().into_iter().find(differs) else { return Ok(()) };
        let saved = if mine[&name].is_null() { "the default".into() } else { settings::as_typed(&mine[&name]) };
        crate::support::invalid!(
            "the saved run has {saved} for {name}, not {}; leave it out, or start a new run",
            settings::as_typed(&value)
        )
    }

    /// Whether the run will have an estimated model, given whether its observations are continuous.
    #[doc(hidden)]
    pub fn keeps_counts(&self, is_continuous: bool) -> bool {
        let uses_tiles = self.tilings.is_some()
            || (is_continuous && self.bins.is_none() && self.agent.parts().contains(&Part::Tiles));
        self.agent.parts().contains(&Part::Counts) && !uses_tiles
    }
}
