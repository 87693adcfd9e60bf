//! Agents, settings and seeds, compared fairly.

mod design;
mod study;
mod trial;

pub use self::design::{Agents, Arm, Design, StudySettings};
pub use self::study::{Comparison, Estimate, Standing, Study};
pub use self::trial::{Done, Outcome, Task, Trial};
use crate::{Model, Monitor, Result};

/// Runs a study on a model, on all threads.
///
/// ```
/// use glie::compare::Design;
/// use serde_json::{from_value, json};
///
/// let agents = from_value(json!({"auto": {}, "q": {"agent": "q-learning", "alpha": [0.1, 0.5]}}))?;
/// let design = Design::new(&from_value(json!({"steps": 500, "seeds": 10}))?, &agents)?;
/// let study = glie::compare(&glie::problems::model("river-swim")?, &design)?;
/// assert_eq!(study.trials.len(), 40);
/// assert!(study.comparisons[0].ahead == "auto" && study.comparisons[0].is_clear);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compare(model: &Model, design: &Design) -> Result<Study> {
    let run = |tasks: &[Task], done: &mut Done, monitor: &mut Monitor| design.run_on(model, tasks, done, monitor);
    Ok(design.conclude(&design.complete(Vec::new(), run, |_| Ok(()), &mut Monitor::default())?, model.name()))
}

impl Design {
    /// Adds to `trials` until the study is complete or the monitor stops it. `run` runs some tasks, as
    /// [`run_on`](Self::run_on) does, and `keep` sees each new trial as it finishes.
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
