//! glie finds the best policy for a Markov decision process, and says truthfully how good it is.
//!
//! | You have | Call | You get |
//! |---|---|---|
//! | A [`Model`] | [`solve()`], [`evaluate()`] | A [`Solution`], with a bound that is true in floating point |
//! | A simulator: a model, or your own [`Environment`] | [`learn()`], [`learn_from`], [`Learner`] | A [`Run`] |
//! | A log, as [`Counts`] | [`fit()`] | A [`Fit`], with an interval for what its policy is worth |
//! | Several agents | [`compare()`], [`compare_in`] | A [`Study`], over many seeds |
//!
//! ```
//! let lake = glie::problems::model("frozen-lake-4x4")?;
//! let best = glie::solve(&lake, &glie::SolveSettings::discounted(0.99))?;
//! assert!((best.start_value() - 0.542026).abs() < 1e-5);
//!
//! let run = glie::learn(&lake, &glie::LearnSettings::new(0.99, 20_000))?;
//! assert!(run.score.unwrap().gap() < 0.03);
//! # Ok::<(), glie::Error>(())
//! ```
//!
//! Each verb is also a method of [`Monitor`], which reports progress and can stop the work. The crate `glie-io` reads
//! and saves files, and `glie-report` makes summaries, figures and pages.
//!
//! Your own types serve as states and actions once they convert to a [`Label`]:
//!
//! ```
//! #[derive(Clone, Copy, Debug)]
//! enum Machine { Good, Worn }
//! use Machine::*;
//!
//! impl From<Machine> for glie::Label {
//!     fn from(machine: Machine) -> Self { format!("{machine:?}").into() }
//! }
//!
//! let mut model = glie::ModelBuilder::default();
//! model.add(Good, "run", Good, 0.9, 10.0).add(Good, "run", Worn, 0.1, 10.0);
//! model.add(Worn, "run", Worn, 1.0, 2.0).add(Worn, "repair", Good, 1.0, -5.0);
//! let best = glie::solve(&model.build()?, &glie::SolveSettings::discounted(0.9))?;
//! assert_eq!(best.policy().get(Worn), Some("repair".into()));
//! assert!((best.value_of(Good).unwrap() - 9.55 / 0.109).abs() < 1e-6);
//! assert!((best.q_of(Worn, "run").unwrap() - 2.0 - 0.9 * best.value_of(Worn).unwrap()).abs() < 1e-6);
//! # Ok::<(), glie::Error>(())
//! ```
//!
//! A method that takes a label answers an unknown one with `None` or an error. One that takes an index panics past the
//! end, as a slice does.

#![deny(unsafe_code)]

// Each layer imports only from those above it.
mod support;

mod space;

pub mod program;

mod steps;

pub mod model;

mod env;

mod approx;

pub mod policy;

mod evaluate;

pub mod solve;

pub mod learn;

pub mod fit;

pub mod compare;

pub mod problems;

pub use rand;

pub use self::compare::{Study, compare, compare_in};
pub use self::env::{Environment, Episode, Step, StepEnvironment};
pub use self::evaluate::{rollouts, simulate};
pub use self::fit::{Counts, Fit, FitSettings, fit};
pub use self::learn::{AgentKind, LearnSettings, Learner, RepresentationKind, Run, learn, learn_from};
pub use self::model::{Model, ModelBuilder, Rules, StepModel};
pub use self::policy::Policy;
pub use self::solve::{Criterion, Method, Plan, PlanSettings, Solution, SolveSettings, evaluate, plan, solve};
pub use self::space::{Label, Labels, Observation, VariableKind, typing, typos};
pub use self::steps::{Outcomes, StepFunction};
pub use self::support::settings::Settings;
pub use self::support::{Error, Monitor, Progress, Result, Rng, limits, lookup, settings, text, threads, unknown_name};

#[cfg(test)]
mod testing {
    use proptest::test_runner::{Config, RngSeed};

    pub fn seeded(cases: u32) -> Config {
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }
}
