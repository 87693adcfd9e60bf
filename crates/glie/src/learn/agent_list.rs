//! Every agent, by name. To add one, write its file in `agents/`, and give it a line here.

use crate::support::choices;

/// Hands the list to the macro `then`. Each line has the agent's help text, its names, and its type within `agents/`.
macro_rules! with_agents {
    ($then:ident) => {
        $then! {
            /// Learns a model, and explores where it is least sure. Needs no settings
            Auto = "auto" => auto::Auto,
            /// Q-learning
            QLearning = "q-learning" => OneStep<q_learning::QLearning>,
            /// Acts at random, counts, then solves the counts
            ModelBased = "model-based" => model_based::ModelBased,
            /// SARSA
            Sarsa = "sarsa" => OneStep<sarsa::Sarsa>,
            /// Expected SARSA
            ExpectedSarsa = "expected-sarsa" => OneStep<expected_sarsa::ExpectedSarsa>,
            /// Double Q-learning
            DoubleQ = "double-q" => double_q::DoubleQ,
            /// SARSA with eligibility traces
            SarsaLambda = "sarsa-lambda" => Traces<sarsa::Sarsa>,
            /// Watkins's Q-learning with eligibility traces
            QLambda = "q-lambda" => Traces<q_learning::QLearning>,
            /// On-policy first-visit Monte Carlo control
            MonteCarlo = "monte-carlo" => monte_carlo::MonteCarlo,
            /// Q-learning that also replays from a learned model
            DynaQ = "dyna-q" => dyna_q::DynaQ,
            /// Plans backward from the largest Bellman errors
            PrioritizedSweeping = "prioritized-sweeping" => prioritized_sweeping::PrioritizedSweeping,
        }
    };
}
pub(crate) use with_agents;

macro_rules! names {
    ($($(#[$doc:meta])* $variant:ident = $name:literal => $type:ty,)*) => {
        choices! {
            /// Which agent learns.
            AgentKind, "agent" { $($(#[$doc])* $variant = $name,)* }
        }
    };
}
with_agents!(names);
