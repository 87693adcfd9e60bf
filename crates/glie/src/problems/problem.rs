//! A problem in any of the forms that the verbs take.

use std::fmt::Debug;

use dyn_clone::DynClone;

use crate::compare::{Design, Done, Task};
use crate::env::Environment;
use crate::learn::Learner;
use crate::model::{Model, Rules, StepModel};
use crate::solve::{Approach, SolveSettings};
use crate::space::Observation;
use crate::support::{Monitor, Result, invalid};

/// A problem, in whichever form it can be given.
#[derive(Clone, Debug)]
pub enum Problem {
    /// All its transitions are listed.
    Model(Model),
    /// It has continuous observations, and can only be learned.
    Environment(Box<dyn DynEnvironment>),
    /// It has too many states to list, and is solved outward from its start.
    Rules(Box<dyn DynRules>),
    /// It is given by its variables and its step.
    Steps(StepModel),
}

/// Any [`Environment`] that can be cloned and sent to other threads. Its loops are compiled for its own type.
pub trait DynEnvironment: Environment<Observation = Observation> + DynClone + Debug + Send + Sync {
    /// [`Learner::train`] in this environment.
    fn train(&mut self, learner: &mut Learner, monitor: &mut Monitor) -> Result<()>;

    /// [`Problem::run_tasks`] in copies of this environment.
    fn run_tasks(&self, design: &Design, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Result<()>;
}
dyn_clone::clone_trait_object!(DynEnvironment);

impl<E: Environment<Observation = Observation> + Clone + Debug + Send + Sync> DynEnvironment for E {
    fn train(&mut self, learner: &mut Learner, monitor: &mut Monitor) -> Result<()> {
        learner.train(self, monitor)
    }

    fn run_tasks(&self, design: &Design, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Result<()> {
        design.run_in_copies(self, tasks, done, monitor)
    }
}

/// Any [`Rules`] that can be cloned and sent to other threads.
pub trait DynRules: DynClone + Debug + Send + Sync {
    /// [`Rules::name`].
    fn problem_name(&self) -> Option<&str>;

    /// [`Monitor::plan_or_list`] on these rules.
    fn plan_or_list(
        &self,
        settings: &SolveSettings,
        max_states: Option<u64>,
        wants_table: bool,
        monitor: &mut Monitor,
    ) -> Result<Approach>;
}
dyn_clone::clone_trait_object!(DynRules);

impl<R: Rules + Clone + Debug + Send + Sync> DynRules for R {
    fn problem_name(&self) -> Option<&str> {
        self.name()
    }

    fn plan_or_list(
        &self,
        settings: &SolveSettings,
        max_states: Option<u64>,
        wants_table: bool,
        monitor: &mut Monitor,
    ) -> Result<Approach> {
        monitor.plan_or_list(self.clone(), settings, max_states, wants_table)
    }
}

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
            Self::Steps(steps) => steps.name().map(String::from),
            Self::Rules(rules) => rules.problem_name().map(String::from),
        }
    }

    /// What tells it from any other problem, so that a study reuses only its own trials.
    pub fn identity(&self) -> String {
        match self {
            Self::Model(model) => format!("{:x} {:?}", model.fingerprint(), model.discount()),
            Self::Environment(environment) => environment.name(),
            Self::Steps(steps) => format!("{:x?} {:?}", steps.fingerprint(), steps.discount()),
            Self::Rules(rules) => format!("{rules:?}"),
        }
    }

    /// Runs tasks of a study on all threads, and hands over each trial as it finishes.
    pub fn run_tasks(&self, design: &Design, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Result<()> {
        match self {
            Self::Environment(environment) => environment.run_tasks(design, tasks, done, monitor),
            Self::Steps(steps) => design.run_on_steps(steps, tasks, done, monitor),
            listable => design.run_on(&listable.clone().into_model()?, tasks, done, monitor),
        }
    }

    /// The problem as a model, listing its states if that can be done.
    pub fn into_model(self) -> Result<Model> {
        match self {
            Self::Model(model) => Ok(model),
            Self::Steps(steps) => steps.model(&mut Monitor::default()),
            Self::Environment(environment) => {
                invalid!("{} has continuous observations, so it has no table; learn it instead", environment.name())
            }
            Self::Rules(rules) => {
                match rules.plan_or_list(&SolveSettings::default(), None, true, &mut Monitor::default())? {
                    Approach::Listed(model) => Ok(model),
                    Approach::Planned(_) => unreachable!("a table was asked for"),
                }
            }
        }
    }
}
