//! One file for each agent or update rule. `../agent_list.rs` gives them their names.

mod auto;
mod differential_q;
mod double_q;
mod dqn;
mod dyna_q;
mod dyna_q_plus;
mod expected_sarsa;
mod fitted_q;
mod model_based;
mod monte_carlo;
mod prelude;
mod prioritized_sweeping;
mod q_learning;
mod sarsa;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::learn::agent_list::{AgentKind, with_agents};
use crate::learn::parts::{About, Agent, ModelUse, OneStep, TabularQ, Traces};
use crate::learn::settings::{Exploration, LearnSettings, RepresentationKind, Resolved};
use crate::support::{Result, Settings, invalid};

/// Work that is compiled once for each kind of agent, so that its loop holds no dispatch.
pub(crate) trait ForAgents {
    type Output;
    fn apply<A: Agent>(self, agents: &mut [&mut A]) -> Self::Output;
}

macro_rules! dispatch {
    ($($(#[$doc:meta])* $variant:ident = $name:literal => $type:ty,)*;
     $($(#[$deep_doc:meta])* $deep:ident = $deep_name:literal => $file:ident,)*) => {
        impl AgentKind {
            pub(crate) fn about(self) -> About {
                match self { $(Self::$variant => <$type>::about(),)* $(Self::$deep => $file::about(),)* }
            }

            pub(crate) fn has_table(self) -> bool {
                !matches!(self, $(Self::$deep)|*)
            }
        }

        /// A tabular agent of any kind. It is saved under its public name.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) enum AnyAgent { $(#[serde(rename = $name)] $variant(Box<$type>),)* }

        impl AnyAgent {
            pub fn new(settings: &Resolved) -> Self {
                let q = TabularQ::new(settings);
                match settings.agent {
                    $(AgentKind::$variant => Self::$variant(Box::new(<$type>::new(q, settings))),)*
                    $(AgentKind::$deep)|* => unreachable!("the settings allow this agent no table"),
                }
            }

            pub fn about(&self) -> About {
                match self { $(Self::$variant(_) => <$type>::about(),)* }
            }

            /// Applies `work` to agents that are all of one kind.
            pub fn apply<'a, W: ForAgents>(agents: impl IntoIterator<Item = &'a mut Self>, work: W) -> W::Output {
                let mut agents = agents.into_iter().peekable();
                match agents.peek().expect("there is at least one agent") {
                    $(Self::$variant(_) => {
                        let own = |agent: &'a mut Self| if let Self::$variant(own) = agent { Some(&mut **own) } else { None };
                        work.apply(&mut agents.filter_map(own).collect::<smallvec::SmallVec<_, 8>>())
                    })*
                }
            }
        }

        impl std::ops::Deref for AnyAgent {
            type Target = dyn Agent;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$variant(agent) => &**agent,)* }
            }
        }

        impl std::ops::DerefMut for AnyAgent {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self { $(Self::$variant(agent) => &mut **agent,)* }
            }
        }
    };
}
with_agents!(dispatch);

impl LearnSettings {
    /// Checks the settings and fills in their defaults, as [`Resolved::new`] does. One that only other agents take is
    /// refused.
    pub(crate) fn resolve(
        &self,
        discount: Option<f64>,
        episode_limit: Option<u64>,
        is_driven: bool,
    ) -> Result<Resolved> {
        for (name, _) in self.to_named().iter().filter(|(_, value)| !value.is_null() && **value != false) {
            let takers = AgentKind::ALL.iter().filter(|agent| agent.about().takes(name));
            let takers: Vec<_> = takers.map(AgentKind::to_string).collect();
            if !takers.is_empty() && !self.agent.about().takes(name) {
                let takers = takers.join(" or ");
                invalid!(
                    "{name} means nothing to the agent {}; leave it out, or choose the agent {takers}",
                    self.agent
                );
            }
        }
        self.check_representation()?;
        Resolved::new(self, discount, episode_limit, is_driven)
    }

    /// The representation that the settings leave no choice about.
    pub(crate) fn fixed_representation(&self) -> Option<RepresentationKind> {
        self.representation.or(self.implied_representation().map(|implied| implied.1))
    }

    fn implied_representation(&self) -> Option<(String, RepresentationKind)> {
        match (&self.bins, self.tilings) {
            _ if !self.agent.has_table() => Some((format!("the agent {}", self.agent), RepresentationKind::Network)),
            (Some(_), _) => Some(("bins".into(), RepresentationKind::Bins)),
            (_, Some(_)) => Some(("tilings".into(), RepresentationKind::Tiles)),
            (None, None) => None,
        }
    }

    fn check_representation(&self) -> Result<()> {
        let (Some(kind), agent) = (self.fixed_representation(), self.agent) else { return Ok(()) };
        let given = self.bins.as_ref().filter(|_| !agent.has_table()).map_or(kind, |_| RepresentationKind::Bins);
        if let Some((source, implied)) = self.implied_representation().filter(|implied| implied.1 != given) {
            invalid!("{source} means the representation {implied}, not {given}; leave one of them out");
        }
        if self.average && agent == AgentKind::QLearning && kind == RepresentationKind::Tiles {
            invalid!("differential Q-learning needs a table or bins; for tiles, choose the agent auto");
        }
        let serves = |agent: &&AgentKind| match kind {
            RepresentationKind::Tiles => agent.about().rule.is_some(),
            RepresentationKind::Network => agent.about().deep.is_some(),
            RepresentationKind::Table | RepresentationKind::Bins => agent.has_table(),
        };
        if !serves(&&agent) {
            let others: Vec<_> = AgentKind::ALL.iter().filter(serves).map(AgentKind::to_string).collect();
            invalid!("the agent {agent} has no representation {kind}; choose the agent {}", others.join(" or "));
        }
        if kind == RepresentationKind::Network
            && (self.exploration == Some(Exploration::Ucb) || self.confidence.is_some())
        {
            invalid!("ucb counts visits to states, and a network has none; explore in another way");
        }
        Ok(())
    }

    pub(crate) fn uses_network(&self) -> bool {
        self.fixed_representation() == Some(RepresentationKind::Network)
    }

    /// Whether the run will have an estimated model, given whether its observations are continuous.
    pub fn estimates_model(&self, is_continuous: bool) -> bool {
        let About { rule, model, .. } = self.agent.about();
        let uses_function = match self.fixed_representation() {
            Some(kind) => matches!(kind, RepresentationKind::Tiles | RepresentationKind::Network),
            None => is_continuous && rule.is_some(),
        };
        model != ModelUse::None && !uses_function
    }
}
