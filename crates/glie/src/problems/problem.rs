//! A problem in any of the forms that the verbs take.

use std::fmt::Debug;

use dyn_clone::DynClone;

use crate::compare::{Design, Done, Task};
use crate::env::Environment;
use crate::model::{Model, Rules};
use crate::space::{Label, Observation};
use crate::support::{Monitor, Result, invalid, limits};

/// A problem, in whichever form it can be given.
#[derive(Clone, Debug)]
pub enum Problem {
    /// All its transitions are listed.
    Model(Model),
    /// It has continuous observations, and can only be learned.
    Environment(Box<dyn DynEnvironment>),
    /// It has too many states to list, and is solved outward from its start.
    Rules(Box<dyn DynRules>),
}

/// Any [`Environment`] that can be cloned and sent to other threads.
pub trait DynEnvironment: Environment<Observation = Observation> + DynClone + Debug + Send + Sync {}
impl<E: Environment<Observation = Observation> + Clone + Debug + Send + Sync> DynEnvironment for E {}
dyn_clone::clone_trait_object!(DynEnvironment);

/// Any [`Rules`] over labels that can be cloned and sent to other threads.
pub trait DynRules: Rules<State = Label, Action = Label> + DynClone + Debug + Send + Sync {}
impl<R: Rules<State = Label, Action = Label> + Clone + Debug + Send + Sync> DynRules for R {}
dyn_clone::clone_trait_object!(DynRules);

impl dyn DynEnvironment {
    /// Its name, or nothing if it has none.
    pub fn name(&self) -> String {
        self.traits().name.unwrap_or_default()
    }
}

impl From<Model> for Problem {
    fn from(model: Model) -> Self {
        Self::Model(model)
    }
}

impl Problem {
    /// Its name, if it has one.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::Model(model) => model.name().map(String::from),
            Self::Environment(environment) => environment.traits().name,
            Self::Rules(rules) => rules.name().map(String::from),
        }
    }

    /// What tells it from any other problem, so that a study reuses only its own trials.
    pub fn identity(&self) -> String {
        match self {
            Self::Model(model) => format!("{:x} {:?}", model.fingerprint(), model.discount()),
            Self::Environment(environment) => environment.name(),
            Self::Rules(rules) => format!("{rules:?}"),
        }
    }

    /// Runs tasks of a study on all threads, and hands over each trial as it finishes.
    pub fn run_tasks(&self, design: &Design, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Result<()> {
        match self {
            Self::Environment(environment) => design.run_in_copies(environment, tasks, done, monitor),
            listable => design.run_on(&listable.clone().into_model()?, tasks, done, monitor),
        }
    }

    /// The problem as a model, listing its states if that can be done.
    pub fn into_model(self) -> Result<Model> {
        match self {
            Self::Model(model) => Ok(model),
            Self::Environment(environment) => {
                invalid!("{} has continuous observations, so it has no table; learn it instead", environment.name())
            }
            Self::Rules(rules) => Model::from_rules(rules, limits::LISTED_STATES, &mut Monitor::default()),
        }
    }
}
