//! Every agent, by name. To add one, write its file in `agents/`, and give it a line here.

use crate::support::choices;

/// Hands the list to the macro `then`. Each line has the agent's help text, its names, and its type within `agents/`. An
/// agent that has only a network comes after the semicolon, with its file.
macro_rules! with_agents {
    ($then:ident) => {
        $then! {
            /// Learns a model where states repeat, and a network where they do not. Needs no settings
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
            /// Dyna-Q with a bonus for what has long gone untried, for a world that changes
            DynaQPlus = "dyna-q-plus" => dyna_q_plus::DynaQPlus,
            /// Q-learning for the average reward per step
            DifferentialQ = "differential-q" => differential_q::DifferentialQ,
            /// Plans backward from the largest Bellman errors
            PrioritizedSweeping = "prioritized-sweeping" => prioritized_sweeping::PrioritizedSweeping,
            ;
            /// Deep Q-learning: a network, experience replay and a target network
            Dqn = "dqn" => dqn,
        }
    };
}
pub(crate) use with_agents;

macro_rules! names {
    ($($(#[$doc:meta])* $variant:ident = $name:literal => $type:ty,)*;
     $($(#[$deep_doc:meta])* $deep:ident = $deep_name:literal => $file:ident,)*) => {
        choices! {
            /// Which agent learns.
            AgentKind, "agent" { $($(#[$doc])* $variant = $name,)* $($(#[$deep_doc])* $deep = $deep_name,)* }
        }
    };
}
with_agents!(names);
