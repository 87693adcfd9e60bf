//! What the user may say about a learning run.

use serde::{Deserialize, Serialize};

use super::exploration::Exploration;
use super::schedule::{Init, Schedule};
use crate::learn::agent_list::AgentKind;
use crate::space::BinSettings;
use crate::support::{Result, Settings, choices, invalid, limits, settings};

choices! {
    /// How an agent holds its action values.
    RepresentationKind, "representation" {
        /// One row for each distinct observation
        Table = "table",
        /// A table over intervals of each variable
        Bins = "bins",
        /// A linear function of overlapping tiles
        Tiles = "tiles",
        /// A neural network
        Network = "network",
    }
}

/// The settings of [`learn`](crate::learn()). One that is left out takes a default that suits the agent, and one that
/// means nothing to the agent is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct LearnSettings {
    /// The weight of the next step against this one, from 0 to 1; a built-in problem brings its own
    #[cfg_attr(feature = "clap", arg(long, value_name = "G"))]
    pub discount: Option<f64>,
    /// Seek the best average reward per step in the long run, in place of a discount
    #[cfg_attr(feature = "clap", arg(long))]
    pub average: bool,
    /// Which agent learns
    #[cfg_attr(feature = "clap", arg(long, value_name = "A", default_value_t))]
    pub agent: AgentKind,
    /// Stop after this many steps; 100k if no budget is given
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub steps: Option<u64>,
    /// Stop after this many episodes
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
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
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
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
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count, help_heading = "Agent"))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub planning_steps: Option<u64>,
    /// The kappa of dyna-q-plus, in units of reward; 0.001 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "KAPPA", help_heading = "Agent"))]
    pub bonus: Option<f64>,
    /// How action values are held; by default the agent chooses from what it sees
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", help_heading = "Agent"))]
    pub representation: Option<RepresentationKind>,
    /// Bin observations: auto, a count, or for each variable COUNT, COUNT:LOW:HIGH or EDGE|EDGE|..., with commas
    /// between
    #[cfg_attr(feature = "clap", arg(long, allow_hyphen_values = true, help_heading = "Agent"))]
    pub bins: Option<BinSettings>,
    /// Tile-code observations with this many tilings
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count, help_heading = "Agent"))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub tilings: Option<u64>,

    /// How often along the way to work out the policy's exact value on a model; by default, as often as is cheap
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub measurements: Option<u64>,
    /// Afterwards, try the policy for this many episodes in an environment that has no model
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub rollouts: Option<u64>,
}

impl Settings for LearnSettings {}

impl LearnSettings {
    /// The defaults, with a discount and a budget of steps.
    pub fn new(discount: f64, steps: u64) -> Self {
        Self { discount: Some(discount), steps: Some(steps), ..Self::default() }
    }

    pub(crate) fn lambda(&self) -> f64 {
        self.trace_decay.unwrap_or(0.8)
    }

    pub(crate) fn planning_updates(&self) -> u64 {
        self.planning_steps.unwrap_or(10)
    }

    /// Whether observations are cut into bins or tiles, so that they are no longer the states of a model.
    pub(crate) fn cuts_observations(&self) -> bool {
        let is_named = matches!(self.representation, Some(RepresentationKind::Bins | RepresentationKind::Tiles));
        is_named || self.bins.is_some() || self.tilings.is_some()
    }

    pub(crate) fn has_budget(&self) -> bool {
        (self.steps, self.episodes, self.seconds) != (None, None, None)
    }

    /// Refuses values that are out of range, and settings that exclude each other.
    pub(super) fn check(&self) -> Result<()> {
        let schedules =
            [("alpha", self.alpha, 1.0), ("epsilon", self.epsilon, 1.0), ("temperature", self.temperature, f64::MAX)];
        for (name, schedule, highest) in schedules {
            let Some((schedule, ends)) = schedule.map(|schedule| (schedule, schedule.ends())) else { continue };
            if !ends.iter().all(|end| (0.0..=highest).contains(end)) || (name == "alpha" && ends[0] == 0.0) {
                let range = if highest == 1.0 { "from 0 to 1" } else { "0 or more" };
                invalid!(
                    "{name} is {schedule}; it must stay {range}, and alpha and exponential schedules must start above 0"
                );
            }
            if schedule.follows_run() && !self.has_budget() {
                invalid!("{name} is {schedule}, which falls over the run; say how long that is with steps or episodes");
            }
        }
        let counts = [
            ("steps", self.steps),
            ("episodes", self.episodes),
            ("episode_limit", self.episode_limit),
            ("tilings", self.tilings),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
            invalid!("{name} must be at least 1");
        }
        if self.seconds.is_some_and(|seconds| !(seconds > 0.0 && seconds.is_finite())) {
            invalid!("seconds must be above 0");
        }
        if !(0.0..=1.0).contains(&self.lambda()) {
            invalid!("trace_decay is {}; it must be from 0 to 1", self.lambda());
        }
        for (name, value) in [("confidence", self.confidence), ("bonus", self.bonus)] {
            if let Some(value) = value.filter(|value| !(0.0..=f64::MAX).contains(value)) {
                invalid!("{name} is {value}; it must be 0 or more");
            }
        }
        if self.agent == AgentKind::PrioritizedSweeping && self.planning_updates() == 0 {
            invalid!("prioritized-sweeping learns only by planning; planning_steps must be at least 1");
        }
        if self.bins.is_some() && self.tilings.is_some() {
            invalid!("observations are either binned or tile-coded; give bins or tilings, not both");
        }
        limits::ensure_at_most(self.planning_updates() as f64, 1_000_000, "planning steps")?;
        limits::ensure_at_most(self.measurements.unwrap_or(0) as f64, 100_000, "measurements")?;
        limits::ensure_at_most(self.tilings.unwrap_or(0) as f64, 256, "tilings")
    }

    /// Refuses the settings of `later` that were given, and that differ from these in more than the budget.
    pub(crate) fn ensure_agrees(&self, later: &Self, is_given: impl Fn(&str) -> bool) -> Result<()> {
        let (mine, free) = (self.to_named(), ["steps", "episodes", "seconds", "measurements", "rollouts"]);
        let differs =
            |(name, value): &(String, _)| !free.contains(&name.as_str()) && is_given(name) && *value != mine[name];
        let Some((name, value)) = later.to_named().into_iter().find(differs) else { return Ok(()) };
        let saved = if mine[&name].is_null() { "the default".into() } else { settings::as_typed(&mine[&name]) };
        invalid!(
            "the saved run has {saved} for {name}, not {}; leave it out, or start a new run",
            settings::as_typed(&value)
        )
    }
}
