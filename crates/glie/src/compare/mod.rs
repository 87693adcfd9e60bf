//! Agents, settings and seeds, compared fairly.

mod design;
mod runner;
mod study;
mod trial;

pub use self::design::{Agents, Arm, Design, StudySettings};
pub use self::runner::Done;
pub use self::study::{Comparison, Estimate, Standing, Study};
pub use self::trial::{Outcome, Task, Trial};
use crate::env::Environment;
use crate::model::Model;
use crate::support::{Monitor, Result};

/// Runs a study on a model, on all threads.
///
/// ```
/// use glie::compare::{Design, StudySettings};
/// use glie::{AgentKind, LearnSettings};
///
/// let auto = LearnSettings::new(0.99, 500);
/// let q = LearnSettings { agent: AgentKind::QLearning, ..auto.clone() };
/// let design = Design::of(&StudySettings::default(), [("auto", auto), ("q", q)])?;
/// let study = glie::compare(&glie::problems::model("river-swim")?, &design)?;
/// assert_eq!(study.trials.len(), 40);
/// assert!(study.comparisons[0].ahead == "auto" && study.comparisons[0].is_clear);
/// # Ok::<(), glie::Error>(())
/// ```
pub fn compare(model: &Model, design: &Design) -> Result<Study> {
    Monitor::default().compare(model, design)
}

/// Runs a study in copies of an environment, on all threads.
pub fn compare_in(environment: &(impl Environment + Clone + Sync), design: &Design) -> Result<Study> {
    Monitor::default().compare_in(environment, design)
}

impl Monitor<'_> {
    /// [`compare`], watched. If it is stopped, the study says so and holds the trials that finished.
    pub fn compare(&mut self, model: &Model, design: &Design) -> Result<Study> {
        let run = |tasks: &[Task], done: &mut Done, monitor: &mut Monitor| design.run_on(model, tasks, done, monitor);
        design.complete(model.name(), Vec::new(), run, |_| Ok(()), self)
    }

    /// [`compare_in`], watched.
    pub fn compare_in(&mut self, environment: &(impl Environment + Clone + Sync), design: &Design) -> Result<Study> {
        let run = |tasks: &[Task], done: &mut Done, monitor: &mut Monitor| {
            design.run_in_copies(environment, tasks, done, monitor)
        };
        design.complete(environment.traits().name.as_deref(), Vec::new(), run, |_| Ok(()), self)
    }
}
