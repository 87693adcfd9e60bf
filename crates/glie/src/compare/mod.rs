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
        Ok(design.conclude(&design.complete(Vec::new(), run, |_| Ok(()), self)?, model.name()))
    }

    /// [`compare_in`], watched.
    pub fn compare_in(&mut self, environment: &(impl Environment + Clone + Sync), design: &Design) -> Result<Study> {
        let run = |tasks: &[Task], done: &mut Done, monitor: &mut Monitor| {
            design.run_in_copies(environment, tasks, done, monitor)
        };
        Ok(design.conclude(&design.complete(Vec::new(), run, |_| Ok(()), self)?, environment.traits().name.as_deref()))
    }
}

impl Design {
    /// Adds to `trials` until the study is complete or the monitor stops it. `run` runs some tasks, as
    /// [`run_on`](Self::run_on) does, and `keep` sees each new trial as it finishes.
    #[doc(hidden)]
    pub fn complete(
        &self,
        mut trials: Vec<Trial>,
        mut run: impl FnMut(&[Task], &mut Done, &mut Monitor) -> Result<()>,
        mut keep: impl FnMut(&Trial) -> Result<()>,
        monitor: &mut Monitor,
    ) -> Result<Vec<Trial>> {
        let size = self.size();
        loop {
            let tasks = self.pending(&trials);
            if tasks.is_empty() || monitor.should_stop() {
                return Ok(trials);
            }
            let mut done = |trial: Trial, monitor: &mut Monitor| {
                keep(&trial)?;
                trials.push(trial);
                monitor.report("trials", trials.len() as u64, Some((trials.len() as f64 / size as f64).min(1.0)));
                Ok(())
            };
            run(&tasks, &mut done, monitor)?;
        }
    }
}
