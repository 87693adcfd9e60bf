//! A finite Markov decision process, and the ways to build one.

mod command_building;
mod dynamics;
mod layout;
mod mdp;
mod pairs;
mod property;
pub(crate) mod rounded;
mod rows;
mod rules;
mod saved;
mod step_building;
mod step_listing;
mod step_model;

pub(crate) use self::dynamics::{Dynamics, RewardError, Row};
pub use self::layout::{Layout, Square};
pub(crate) use self::mdp::signed;
pub use self::mdp::{Model, Outcome};
pub use self::pairs::{Pairs, Rewards};
pub use self::property::Property;
pub(crate) use self::rounded::is_rounded;
pub use self::rows::{ModelBuilder, Rows};
pub(crate) use self::rules::Listing;
pub use self::rules::Rules;
pub use self::step_model::StepModel;
