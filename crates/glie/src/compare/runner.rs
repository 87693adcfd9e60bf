//! Running the trials of a study.

use std::sync::mpsc;

use rayon::prelude::*;

use super::design::Design;
use super::study::Study;
use super::trial::{Outcome, Task, Trial};
use crate::env::Environment;
use crate::learn::{LearnSettings, ModelRun, SimulatedModel, resolve_for};
use crate::model::{Model, StepModel};
use crate::support::{Error, Monitor, Result, invalid, threads};

/// The episodes that evaluate a final policy where no model is known, unless `rollouts` says otherwise.
const ROLLOUTS: u64 = 100;

impl Design {
    fn settings_of(&self, task: Task) -> LearnSettings {
        LearnSettings { seed: task.seed, ..self.arms[task.arm].settings.clone() }
    }

    /// Adds to the trials that were `kept` until the study is complete or the monitor stops it, and sums them up. `run`
    /// runs some tasks, as [`run_on`](Self::run_on) does, and `keep` sees each new trial as it finishes.
    pub fn complete(
        &self,
        name: Option<&str>,
        kept: Vec<Trial>,
        mut run: impl FnMut(&[Task], &mut Done, &mut Monitor) -> Result<()>,
        mut keep: impl FnMut(&Trial) -> Result<()>,
        monitor: &mut Monitor,
    ) -> Result<Study> {
        let (mut trials, size) = (kept, self.size());
        while let Some(tasks) = Some(self.pending(&trials)).filter(|tasks| !tasks.is_empty() && !monitor.should_stop())
        {
            let mut done = |trial: Trial, monitor: &mut Monitor| {
                keep(&trial)?;
                trials.push(trial);
                monitor.report("trials", trials.len() as u64, Some((trials.len() as f64 / size as f64).min(1.0)));
                Ok(())
            };
            match run(&tasks, &mut done, monitor) {
                Err(Error::Interrupted) => break,
                ran => ran?,
            }
        }
        Ok(self.conclude(&trials, name))
    }

    /// Runs one task in an environment.
    pub fn attempt(
        &self,
        environment: &mut (impl Environment + ?Sized),
        task: Task,
        monitor: &mut Monitor,
    ) -> Result<Outcome> {
        let mut settings = self.settings_of(task);
        if environment.model().is_none() || settings.cuts_observations() {
            settings.rollouts = settings.rollouts.or(Some(ROLLOUTS));
        }
        let run = monitor.learn_from(environment, &settings, None)?;
        monitor.check().map(|()| Outcome::of(run))
    }

    /// Runs tasks in copies of an environment on all threads, and hands over each trial as it finishes.
    pub fn run_in_copies<E: Environment + Clone + Sync>(
        &self,
        environment: &E,
        tasks: &[Task],
        done: &mut Done,
        monitor: &mut Monitor,
    ) -> Result<()> {
        let batches: Vec<_> = tasks.chunks(1).collect();
        run_batches(&batches, done, monitor, |batch, monitor| {
            finished(batch[0], self.attempt(&mut environment.clone(), batch[0], monitor))
        })
    }

    /// Runs tasks on a problem's step, as [`learn_steps`](Monitor::learn_steps) would, on all threads.
    pub fn run_on_steps(
        &self,
        steps: &StepModel,
        tasks: &[Task],
        done: &mut Done,
        monitor: &mut Monitor,
    ) -> Result<()> {
        let tabled =
            self.arms.iter().map(|arm| steps.tabled_for(&arm.settings, monitor)).collect::<Result<Option<Vec<_>>>>()?;
        if let Some([model, ..]) = tabled.as_deref() {
            return self.run_on(model, tasks, done, monitor);
        }
        let mut design = self.clone();
        let environments =
            design.arms.iter_mut().map(|arm| steps.environment_for(&mut arm.settings)).collect::<Result<Vec<_>>>()?;
        environments.first().map_or(Ok(()), |environment| design.run_in_copies(environment, tasks, done, monitor))
    }

    /// Runs tasks on a model on all threads, and hands over each trial as it finishes.
    pub fn run_on(&self, model: &Model, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Result<()> {
        let resolved = self.arms.iter().map(|arm| resolve_for(model, &arm.settings)).collect::<Result<Vec<_>>>()?;
        let Some(first) = resolved.first() else { invalid!("a study needs at least one agent") };
        if resolved.iter().any(|other| other.given.average != first.given.average) {
            invalid!("differential-q seeks the average per step; give average for the whole study");
        }
        let simulated = SimulatedModel::new(model, first, monitor)?;
        let lanes = tasks.len().div_ceil(threads::count()).clamp(1, simulated.lanes());
        let uses_network = |tasks: &[Task]| self.arms[tasks[0].arm].settings.uses_network();
        let batches: Vec<_> = tasks
            .chunk_by(|a, b| a.arm == b.arm)
            .flat_map(|tasks| tasks.chunks(if uses_network(tasks) { 1 } else { lanes }))
            .collect();
        run_batches(&batches, done, monitor, |batch, monitor| {
            if uses_network(batch) {
                let run = monitor.learn(model, &self.settings_of(batch[0]), None);
                return finished(batch[0], run.and_then(|run| monitor.check().map(|()| Outcome::of(run))));
            }
            let seeded = |task: &Task| {
                let mut settings = resolved[task.arm].clone();
                settings.given.seed = task.seed;
                ModelRun::new(&simulated, settings)
            };
            let mut runs: Vec<_> = batch.iter().map(seeded).collect();
            let trained = simulated.train(&mut runs, monitor).map_err(|cause| cause.to_string());
            let trial = |(&task, run): (&Task, ModelRun)| {
                let run = trained.clone().and_then(|()| simulated.finish(run).map_err(|cause| cause.to_string()));
                Trial { task, outcome: run.map(Outcome::of) }
            };
            batch.iter().zip(runs).filter(|(_, run)| trained.is_err() || run.trainer.is_finished()).map(trial).collect()
        })
    }
}

/// The task's trial, unless it was interrupted.
fn finished(task: Task, outcome: Result<Outcome>) -> Vec<Trial> {
    match outcome {
        Err(Error::Interrupted) => Vec::new(),
        outcome => vec![Trial { task, outcome: outcome.map_err(|cause| cause.to_string()) }],
    }
}

/// Receives each trial, on the calling thread. An error stops the study.
pub type Done<'a> = dyn FnMut(Trial, &mut Monitor) -> Result<()> + 'a;

fn run_batches(
    batches: &[&[Task]],
    done: &mut Done,
    monitor: &mut Monitor,
    run: impl Fn(&[Task], &mut Monitor) -> Vec<Trial> + Sync,
) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    let mut failure: Option<Error> = None;
    let receive = |trial, monitor: &mut Monitor| {
        if let Err(cause) = done(trial, monitor) {
            failure.get_or_insert(cause);
            monitor.stop();
        }
    };
    let run = &run;
    threads::relay(monitor, receiver, receive, move |watch| {
        batches.par_iter().with_max_len(1).for_each(|batch| {
            let mut monitor = watch();
            if !monitor.should_stop() {
                // The receiver outlives this work, so sending cannot fail.
                run(batch, &mut monitor).into_iter().for_each(|trial| drop(sender.send(trial)));
            }
        });
    });
    failure.map_or(Ok(()), Err)
}
