//! The settings of a run, checked, with every default filled in.

use serde::{Deserialize, Serialize};

use super::agents::AgentKind;
use super::exploration::{Exploration, Explorer};
use super::schedule::{Init, Rate, Schedule};
use super::settings::LearnSettings;
use crate::support::{Result, Settings, checked_discount, invalid, limits};

const DEFAULT_STEPS: u64 = 100_000;
/// Σα = ∞ and Σα² < ∞, so Q converges; the delay keeps early targets, which are wrong, from lingering.
const DEFAULT_ALPHA: Schedule = Schedule::Harmonic(30.0);
/// ε → 0 while Σε = ∞ in every state: greedy in the limit with infinite exploration.
const DEFAULT_EPSILON: Schedule = Schedule::Harmonic(600.0);

/// A group of settings that some agents have and others do not.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Init,
    Alpha,
    Exploration,
    TraceDecay,
    PlanningSteps,
    Tiles,
    /// Not a setting: the agent estimates a model.
    Counts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resolved {
    /// As given, with the discount and the budget filled in.
    pub settings: LearnSettings,
    pub agent: AgentKind,
    pub discount: f64,
    pub episode_limit: u64,
    pub init: Init,
    pub alpha: Schedule,
    pub exploration: Exploration,
    pub epsilon: Schedule,
    pub temperature: Schedule,
    pub confidence: f64,
    pub trace_decay: f64,
    pub planning_steps: u64,
    /// Whether the observations are still to be seen. They may call for tiles, whose defaults fall over the run.
    pub is_live: bool,
}

impl Resolved {
    /// `discount` and `episode_limit` are the problem's own. `is_driven` is false in the user's loop, which needs no
    /// budget.
    pub fn new(
        given: &LearnSettings,
        discount: Option<f64>,
        episode_limit: Option<u64>,
        is_driven: bool,
    ) -> Result<Self> {
        let mut settings = given.clone();
        let discount = checked_discount(given.discount.or(discount))?;
        settings.discount = Some(discount);
        if is_driven && (given.steps, given.episodes, given.seconds) == (None, None, None) {
            settings.steps = Some(DEFAULT_STEPS);
        }
        let implied = [
            (given.epsilon.is_some(), "epsilon", Exploration::EpsilonGreedy),
            (given.temperature.is_some(), "temperature", Exploration::Boltzmann),
            (given.confidence.is_some(), "confidence", Exploration::Ucb),
        ];
        let mut implied = implied.into_iter().filter(|setting| setting.0);
        let usual = if given.agent == AgentKind::ModelBased { Exploration::Random } else { Exploration::EpsilonGreedy };
        let exploration = given.exploration.or(implied.clone().next().map(|setting| setting.2)).unwrap_or(usual);
        if let Some((_, name, owner)) = implied.find(|setting| setting.2 != exploration) {
            invalid!(
                "{name} belongs to {owner} exploration, and means nothing to {exploration}; leave one of them out"
            );
        }
        let recipe = Self {
            agent: given.agent,
            discount,
            episode_limit: given.episode_limit.or(episode_limit).unwrap_or(u64::MAX),
            init: given.init.unwrap_or(Init::Constant(0.0)),
            alpha: given.alpha.unwrap_or(DEFAULT_ALPHA),
            exploration,
            epsilon: given.epsilon.unwrap_or(DEFAULT_EPSILON),
            temperature: given.temperature.unwrap_or(DEFAULT_EPSILON),
            confidence: given.confidence.unwrap_or(2.0),
            trace_decay: given.trace_decay.unwrap_or(0.8),
            planning_steps: given.planning_steps.unwrap_or(10),
            is_live: false,
            settings,
        };
        recipe.check_parts()?;
        recipe.check_ranges()?;
        Ok(recipe)
    }

    fn check_parts(&self) -> Result<()> {
        let given = self.settings.to_named();
        let owners = [
            (Part::Init, &["init"][..]),
            (Part::Alpha, &["alpha"]),
            (Part::Exploration, &["exploration", "epsilon", "temperature", "confidence"]),
            (Part::TraceDecay, &["trace_decay"]),
            (Part::PlanningSteps, &["planning_steps"]),
            (Part::Tiles, &["tilings"]),
        ];
        for (part, names) in owners.into_iter().filter(|(part, _)| !self.agent.parts().contains(part)) {
            if let Some(name) = names.iter().find(|name| !given[**name].is_null()) {
                let users = AgentKind::ALL.iter().filter(|agent| agent.parts().contains(&part));
                let users: Vec<_> = users.map(AgentKind::to_string).collect();
                invalid!(
                    "{name} means nothing to the agent {}; leave it out, or choose the agent {}",
                    self.agent,
                    users.join(" or ")
                );
            }
        }
        if self.settings.bins.is_some() && self.settings.tilings.is_some() {
            invalid!("observations are either binned or tile-coded; give bins or tilings, not both");
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        let settings = &self.settings;
        let schedules =
            [("alpha", self.alpha, 1.0), ("epsilon", self.epsilon, 1.0), ("temperature", self.temperature, f64::MAX)];
        for (name, schedule, highest) in schedules {
            let ends = schedule.ends();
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
            ("steps", settings.steps),
            ("episodes", settings.episodes),
            ("episode_limit", settings.episode_limit),
            ("tilings", settings.tilings),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
            invalid!("{name} must be at least 1");
        }
        if settings.seconds.is_some_and(|seconds| !(seconds > 0.0 && seconds.is_finite())) {
            invalid!("seconds must be above 0");
        }
        if !(0.0..=1.0).contains(&self.trace_decay) {
            invalid!("trace_decay is {}; it must be from 0 to 1", self.trace_decay);
        }
        if !(0.0..=f64::MAX).contains(&self.confidence) {
            invalid!("confidence is {}; it must be 0 or more", self.confidence);
        }
        if self.agent == AgentKind::PrioritizedSweeping && self.planning_steps == 0 {
            invalid!("prioritized-sweeping learns only by planning; planning_steps must be at least 1");
        }
        limits::ensure_at_most(self.planning_steps as f64, 1_000_000, "planning steps")?;
        limits::ensure_at_most(settings.measurements.unwrap_or(0) as f64, 100_000, "measurements")?;
        limits::ensure_at_most(settings.tilings.unwrap_or(0) as f64, 256, "tilings")
    }

    pub fn has_budget(&self) -> bool {
        (self.settings.steps, self.settings.episodes, self.settings.seconds) != (None, None, None)
    }

    pub fn follows_run(&self) -> bool {
        self.is_live || [self.alpha, self.epsilon, self.temperature].into_iter().any(Schedule::follows_run)
    }

    pub fn chooser(&self, progress: f64) -> Explorer {
        match self.exploration {
            Exploration::EpsilonGreedy => Explorer::EpsilonGreedy(self.epsilon.at_progress(progress)),
            Exploration::Greedy => Explorer::EpsilonGreedy(Rate::Fixed(0.0)),
            Exploration::Random => Explorer::EpsilonGreedy(Rate::Fixed(1.0)),
            Exploration::Boltzmann => Explorer::Boltzmann(self.temperature.at_progress(progress)),
            Exploration::Ucb => Explorer::Ucb(self.confidence),
        }
    }

    /// Takes the budget of `later`, which must agree in everything that shapes the learning.
    pub fn extend(&mut self, later: &LearnSettings) -> Result<()> {
        let (given, usual) = (later.to_named(), LearnSettings::default().to_named());
        self.settings.ensure_agrees(later, |name| given[name] != usual[name])?;
        let settings = &mut self.settings;
        if (later.steps, later.episodes, later.seconds) != (None, None, None) {
            (settings.steps, settings.episodes, settings.seconds) = (later.steps, later.episodes, later.seconds);
        }
        settings.measurements = later.measurements.or(settings.measurements);
        settings.rollouts = later.rollouts.or(settings.rollouts);
        self.check_ranges()
    }
}
