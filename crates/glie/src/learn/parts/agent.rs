//! What a tabular agent is.

use super::counts::TransitionCounts;
use super::deep_q::DeepRule;
use super::tabular_q::TabularQ;
use super::target::Rule;
use super::transition::Transition;
use crate::learn::settings::Resolved;
use crate::space::State;
use crate::support::Rng;

/// What is known of a kind of agent before one is made.
pub(crate) struct About {
    /// The agent settings that it takes. A setting that any agent lists here is refused by all that do not.
    pub settings: &'static [&'static str],
    /// How it trains tiles. Without a rule, it puts continuous observations into bins.
    pub rule: Option<Rule>,
    /// How it trains a network.
    pub deep: Option<DeepRule>,
    pub model: ModelUse,
}

/// What an agent does with its [counts](Agent::counts).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ModelUse {
    /// It keeps none.
    None,
    /// It plans on them, and answers from its table.
    Planning,
    /// Its answer is their solution.
    Solving,
    /// Its answer is their solution, after shrinking the frequencies by empirical Bayes.
    SolvingShrunk,
}

impl About {
    pub fn taking(settings: &'static [&'static str]) -> Self {
        Self { settings, rule: None, deep: None, model: ModelUse::None }
    }

    pub fn takes(&self, setting: &str) -> bool {
        match setting {
            "tilings" => self.rule.is_some(),
            "epsilon" | "temperature" | "confidence" => self.takes("exploration"),
            _ => self.settings.contains(&setting),
        }
    }
}

/// All that any agent remembers of the episode that it is in.
#[derive(Clone, Debug, Default)]
pub(crate) struct EpisodeMemory {
    pub next_action: Option<usize>,
    pub traces: Vec<(State, usize, f64)>,
    pub steps: Vec<(State, usize, f64, bool)>,
    pub last_state: Option<State>,
}

/// The loop calls `act` and then `observe` for each step, and `end_episode` after the last step of an episode.
pub(crate) trait Agent {
    fn about() -> About
    where
        Self: Sized;

    fn new(q: TabularQ, settings: &Resolved) -> Self
    where
        Self: Sized;

    fn values(&self) -> &TabularQ;

    fn values_mut(&mut self) -> &mut TabularQ;

    #[inline(always)]
    fn act(&mut self, state: State, rng: &mut Rng) -> usize {
        self.values_mut().choose(state, rng)
    }

    fn observe(&mut self, transition: Transition, rng: &mut Rng);

    /// The episode is over, whether it ended or was cut short.
    #[inline(always)]
    fn end_episode(&mut self) {}

    /// Exchanges what it remembers of its episode for `other`, so that it can take turns in several.
    fn swap_episode(&mut self, _other: &mut EpisodeMemory) {}

    fn add_state(&mut self, actions: usize, rng: &mut Rng) {
        self.values_mut().add_state(actions, rng);
    }

    /// The counts, if the agent keeps any.
    fn counts(&self) -> Option<&TransitionCounts> {
        None
    }

    /// Its estimate of the average reward per step, if it keeps one.
    fn gain(&self) -> Option<f64> {
        None
    }

    /// The steps at which it saw that the world had changed.
    fn changes(&self) -> &[u64] {
        &[]
    }
}

/// The accessors of an agent that keeps its action values in a field `q`.
macro_rules! holds_q {
    () => {
        #[inline(always)]
        fn values(&self) -> &TabularQ {
            &self.q
        }

        #[inline(always)]
        fn values_mut(&mut self) -> &mut TabularQ {
            &mut self.q
        }
    };
}
pub(crate) use holds_q;
