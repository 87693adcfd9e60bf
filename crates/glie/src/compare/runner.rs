//! Running the trials of a study.

use std::sync::mpsc;

use rayon::prelude::*;

use super::design::Design;
use super::trial::{Outcome, Task, Trial};
use crate::env::Environment;
use crate::learn::{LearnSettings, ModelRun, SimulatedModel, resolve_for};
use crate::model::Model;
use crate::support::{Error, Monitor, Result, invalid, threads};

/// The episodes that judge a final policy where no model is known, unless `rollouts` says otherwise.
const ROLLOUTS: u64 = 100;

impl Design {
    fn settings_of(&self, task: Task) -> LearnSettings {
        LearnSettings { seed: task.seed, ..self.arms[task.arm].settings.clone() }
    }

    /// Runs one task in an environment.
    #[doc(hidden)]
    pub fn attempt(
        &self,
        environment: &mut (impl Environment + ?Sized),
        task: Task,
        monitor: &mut Monitor,
    ) -> Result<Outcome> {
        let mut settings = self.settings_of(task);
        if environment.model().is_none() || settings.bins.is_some() || settings.tilings.is_some() {
            settings.rollouts = settings.rollouts.or(Some(ROLLOUTS));
        }
        let run = monitor.learn_from(environment, &settings, None)?;
        monitor.check().map(|()| Outcome::of(run))
    }

    /// Runs tasks in copies of an environment on all threads, and hands over each trial as it finishes.
    #[doc(hidden)]
    pub fn run_in_copies<E: Environment + Clone + Sync>(
        &self,
        environment: &E,
        tasks: &[Task],
        done: &mut Done,
        monitor: &mut Monitor,
    ) -> Result<()> {
        let batches: Vec<_> = tasks.chunks(1).collect();
        run_batches(&batches, done, monitor, |batch, monitor| {
            match self.attempt(&mut environment.clone(), batch[0], monitor) {
                Err(Error::Interrupted) => Vec::new(),
                outcome => vec![Trial { task: batch[0], outcome: outcome.map_err(|cause| cause.to_string()) }],
            }
        })
    }

    /// Runs tasks on a model on all threads, and hands over each trial as it finishes.
    #[doc(hidden)]
    pub fn run_on(&self, model: &Model, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Result<()> {
        let resolved = self.arms.iter().map(|arm| resolve_for(model, &arm.settings)).collect::<Result<Vec<_>>>()?;
        let Some(settings) = resolved.first() else { invalid!("a study needs at least one agent") };
        let simulated = SimulatedModel::new(model, settings, monitor)?;
        let lanes = tasks.len().div_ceil(threads::count()).clamp(1, simulated.lanes());
        let batches: Vec<_> = tasks.chunk_by(|a, b| a.arm == b.arm).flat_map(|tasks| tasks.chunks(lanes)).collect();
        run_batches(&batches, done, monitor, |batch, monitor| {
            let run = |task: &Task| {
                let mut settings = resolved[task.arm].clone();
                settings.given.seed = task.seed;
                ModelRun::new(&simulated, settings)
            };
            let mut runs: Vec<_> = batch.iter().map(run).collect();
            let trained = simulated.train(&mut runs, monitor).map_err(|cause| cause.to_string());
            let trial = |(&task, run): (&Task, ModelRun)| {
                let run = trained.clone().and_then(|()| simulated.finish(run).map_err(|cause| cause.to_string()));
                Trial { task, outcome: run.map(Outcome::of) }
            };
            batch.iter().zip(runs).filter(|(_, run)| trained.is_err() || run.trainer.is_finished()).map(trial).collect()
        })
    }
}

/// Receives each trial, on the calling thread. An error stops the study.
#[doc(hidden)]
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
