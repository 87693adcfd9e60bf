//! The settings of a run, checked, with every default filled in.

use super::exploration::{Exploration, Explorer};
use super::given::LearnSettings;
use super::schedule::{Init, Rate, Schedule};
use crate::learn::agent_list::AgentKind;
use crate::support::{Result, Settings, checked_discount, invalid};

pub(crate) const DEFAULT_STEPS: u64 = 100_000;
/// Σα = ∞ and Σα² < ∞, so Q converges; the delay keeps early targets, which are wrong, from lingering.
const DEFAULT_ALPHA: Schedule = Schedule::Harmonic(30.0);
/// ε → 0 while Σε = ∞ in every state: greedy in the limit with infinite exploration.
const DEFAULT_EPSILON: Schedule = Schedule::Harmonic(600.0);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resolved {
    /// As given, with the discount and the budget filled in.
    pub given: LearnSettings,
    pub agent: AgentKind,
    pub discount: f64,
    pub episode_limit: u64,
    pub init: Init,
    pub alpha: Schedule,
    pub exploration: Exploration,
    pub epsilon: Schedule,
    pub temperature: Schedule,
    pub confidence: f64,
    /// Whether the observations are still to be seen. They may call for a function, whose defaults fall over the run.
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
        settings.average |= given.agent == AgentKind::DifferentialQ;
        let discount = match (settings.average, given.discount) {
            (true, Some(_)) => invalid!("the average per step has no discount; give only one of them"),
            (true, None) => 1.0,
            (false, own) => checked_discount(own.or(discount))?,
        };
        settings.discount = (!settings.average).then_some(discount);
        let agent = if settings.average && given.agent == AgentKind::QLearning {
            AgentKind::DifferentialQ
        } else {
            given.agent
        };
        if is_driven && !given.has_budget() {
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
        settings.check()?;
        let [alpha, epsilon] = match (agent, exploration) {
            // An agent for a world that changes must not slow down.
            (AgentKind::DynaQPlus, _) => [0.5, 0.1].map(Schedule::Constant),
            // Q-learning's targets do not depend on how it explores, so it can explore less, with larger steps.
            (AgentKind::QLearning, Exploration::EpsilonGreedy) => [100.0, 150.0].map(Schedule::Harmonic),
            _ => [DEFAULT_ALPHA, DEFAULT_EPSILON],
        };
        Ok(Self {
            agent,
            discount,
            episode_limit: given.episode_limit.or(episode_limit).unwrap_or(u64::MAX),
            init: given.init.unwrap_or(Init::Constant(0.0)),
            alpha: given.alpha.unwrap_or(alpha),
            exploration,
            epsilon: given.epsilon.unwrap_or(epsilon),
            temperature: given.temperature.unwrap_or(DEFAULT_EPSILON),
            confidence: given.confidence.unwrap_or(2.0),
            is_live: false,
            given: settings,
        })
    }

    /// The discount for tiles or a network, whose values would grow without end under the average criterion.
    pub fn function_discount(&self) -> f64 {
        if self.given.average { 0.99 } else { self.discount }
    }

    pub fn follows_run(&self) -> bool {
        self.is_live || [self.alpha, self.epsilon, self.temperature].into_iter().any(Schedule::follows_run)
    }

    /// The share of the run that a function's schedules take to be over. Without a budget, they are half way down after
    /// the steps of a default one.
    pub fn open_ended(&self, progress: f64, steps: f64) -> f64 {
        if self.given.has_budget() { progress } else { steps / (steps + DEFAULT_STEPS as f64) }
    }

    /// As [`explorer`](Self::explorer), for an agent whose default ε is now `epsilon`.
    pub fn explorer_or(&self, epsilon: f64, progress: f64) -> Explorer {
        match (self.exploration, self.given.epsilon) {
            (Exploration::EpsilonGreedy, None) => Explorer::EpsilonGreedy(Rate::Fixed(epsilon)),
            _ => self.explorer(progress),
        }
    }

    pub fn explorer(&self, progress: f64) -> Explorer {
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
        self.given.ensure_agrees(later, |name| given[name] != usual[name])?;
        let settings = &mut self.given;
        if later.has_budget() {
            (settings.steps, settings.episodes, settings.seconds) = (later.steps, later.episodes, later.seconds);
        }
        settings.measurements = later.measurements.or(settings.measurements);
        settings.rollouts = later.rollouts.or(settings.rollouts);
        settings.check()
    }
}
