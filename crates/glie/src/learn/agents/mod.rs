//! The tabular agents. To add one, write its file and give it a line in the list below.

mod auto;
mod double_q;
mod dyna_q;
mod expected_sarsa;
mod model_based;
mod monte_carlo;
mod prioritized_sweeping;
mod q_learning;
mod sarsa;
pub(super) mod traces;

#[cfg(test)]
mod tests;

/// What every agent's file needs.
mod prelude {
    pub(super) use serde::{Deserialize, Serialize};

    pub(super) use crate::approx::ActionValues;
    pub(super) use crate::learn::agent::{Agent, Transition, holds_q};
    pub(super) use crate::learn::counts::TransitionCounts;
    pub(super) use crate::learn::resolved::{Part, Resolved};
    pub(super) use crate::learn::tabular_q::TabularQ;
    pub(super) use crate::space::State;
    pub(super) use crate::support::Rng;
}

use self::prelude::*;
pub(crate) use self::traces::Target;
use crate::support::choices;

/// Work that is compiled once for each kind of agent, so that its loop holds no dispatch.
pub(crate) trait ForAgents {
    type Output;
    fn apply<A: Agent>(self, agents: &mut [&mut A]) -> Self::Output;
}

macro_rules! agents {
    ($($(#[$doc:meta])* $variant:ident = $name:literal => $type:ty,)*) => {
        choices! {
            /// Which agent learns.
            AgentKind, "agent" { $($(#[$doc])* $variant = $name,)* }
        }

        impl AgentKind {
            pub(crate) fn parts(self) -> &'static [Part] {
                match self { $(Self::$variant => <$type>::PARTS,)* }
            }
        }

        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) enum AnyAgent { $(#[serde(rename = $name)] $variant(Box<$type>),)* }

        impl AnyAgent {
            pub fn new(recipe: &Resolved) -> Self {
                let q = TabularQ::new(recipe);
                match recipe.agent { $(AgentKind::$variant => Self::$variant(Box::new(<$type>::new(q, recipe))),)* }
            }

            /// Applies `work` to agents that are all of one kind.
            pub fn apply<'a, W: ForAgents>(agents: impl IntoIterator<Item = &'a mut Self>, work: W) -> W::Output {
                let mut agents = agents.into_iter().peekable();
                match agents.peek().expect("there is at least one agent") {
                    $(Self::$variant(_) => {
                        let own = agents.filter_map(|agent| if let Self::$variant(agent) = agent { Some(&mut **agent) } else { None });
                        work.apply(&mut own.collect::<smallvec::SmallVec<[_; 8]>>())
                    })*
                }
            }

            pub fn values(&self) -> &TabularQ {
                match self { $(Self::$variant(agent) => agent.values(),)* }
            }

            pub fn values_mut(&mut self) -> &mut TabularQ {
                match self { $(Self::$variant(agent) => agent.values_mut(),)* }
            }

            pub fn act(&mut self, state: State, rng: &mut Rng) -> usize {
                match self { $(Self::$variant(agent) => agent.act(state, rng),)* }
            }

            pub fn observe(&mut self, transition: Transition, rng: &mut Rng) {
                match self { $(Self::$variant(agent) => agent.observe(transition, rng),)* }
            }

            pub fn end_episode(&mut self) {
                match self { $(Self::$variant(agent) => agent.end_episode(),)* }
            }

            pub fn add_state(&mut self, actions: usize, rng: &mut Rng) {
                match self { $(Self::$variant(agent) => agent.add_state(actions, rng),)* }
            }

            /// The counts, if the agent keeps any, and whether its answer comes from solving them.
            pub fn experience(&self) -> Option<(&TransitionCounts, bool)> {
                match self { $(Self::$variant(agent) => Some((agent.experience()?, agent.answers_from_counts())),)* }
            }
        }
    };
}

agents! {
    /// Learns a model, and explores where it is least sure. Needs no settings
    Auto = "auto" => auto::Auto,
    /// Q-learning
    QLearning = "q-learning" => q_learning::QLearning,
    /// Acts at random, counts, then solves the counts
    ModelBased = "model-based" => model_based::ModelBased,
    /// SARSA
    Sarsa = "sarsa" => sarsa::Sarsa,
    /// Expected SARSA
    ExpectedSarsa = "expected-sarsa" => expected_sarsa::ExpectedSarsa,
    /// Double Q-learning
    DoubleQ = "double-q" => double_q::DoubleQ,
    /// SARSA with eligibility traces
    SarsaLambda = "sarsa-lambda" => traces::Traces,
    /// Watkins's Q-learning with eligibility traces
    QLambda = "q-lambda" => traces::Traces,
    /// On-policy first-visit Monte Carlo control
    MonteCarlo = "monte-carlo" => monte_carlo::MonteCarlo,
    /// Q-learning that also replays from a learned model
    DynaQ = "dyna-q" => dyna_q::DynaQ,
    /// Plans backward from the largest surprises
    PrioritizedSweeping = "prioritized-sweeping" => prioritized_sweeping::PrioritizedSweeping,
}
