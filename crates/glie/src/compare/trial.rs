//! One run of a study: a pure function of its settings and seed.

use std::sync::mpsc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Design;
use crate::learn::training::{Arena, Training, recipe_for};
use crate::learn::{CurvePoint, Score};
use crate::{Environment, Error, LearnSettings, Model, Monitor, Result, Run, invalid, threads};

/// The episodes that judge a final policy where no model is known, unless `rollouts` says otherwise.
const ROLLOUTS: u64 = 100;

/// An arm and a seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Task {
    /// The arm's index in the design.
    pub arm: usize,
    /// The seed.
    pub seed: u64,
    /// Whether it is one of the fresh seeds for the best of a grid.
    pub is_confirmation: bool,
}

/// What a study keeps of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The final policy's value at the start: exact where the model is known, and otherwise from rollouts.
    pub value: f64,
    /// The mean undiscounted return of those rollouts.
    pub episode_return: Option<f64>,
    /// The exact score, where the model is known.
    pub score: Option<Score>,
    /// Whether values are costs.
    pub is_cost: bool,
    /// The steps taken.
    pub steps: u64,
    /// The time spent learning.
    pub seconds: f64,
    /// How learning went.
    pub curve: Vec<CurvePoint>,
}

impl Outcome {
    fn of(run: Run) -> Self {
        let value = run
            .score
            .map(|score| score.learned.value)
            .or(run.rollouts.map(|rollouts| rollouts.value))
            .unwrap_or(f64::NAN);
        let (episode_return, is_cost) = (run.rollouts.map(|rollouts| rollouts.episode_return), run.is_cost());
        Self {
            value,
            episode_return,
            score: run.score,
            is_cost,
            steps: run.steps,
            seconds: run.seconds,
            curve: run.curve,
        }
    }

    /// The value, signed so that more is better.
    pub fn merit(&self) -> f64 {
        crate::model::signed(self.is_cost, self.value)
    }

    /// The reward lost while learning, where the model is known.
    pub fn regret(&self) -> Option<f64> {
        Some(self.score?.learned.regret)
    }

    /// The first measured step at which the policy had come `mark` of the way from random to best; infinite if none
    /// was.
    pub fn steps_to(&self, mark: f64) -> Option<f64> {
        let score = self.score?;
        let reached = self
            .curve
            .iter()
            .find(|point| point.measurement.is_some_and(|measured| score.share_of(measured.value) >= mark));
        Some(reached.map_or(f64::INFINITY, |point| point.steps as f64))
    }
}

/// A finished task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// What was run.
    pub task: Task,
    /// What came of it, or why it failed.
    pub outcome: std::result::Result<Outcome, String>,
}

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
        let recipes = self.arms.iter().map(|arm| recipe_for(model, &arm.settings)).collect::<Result<Vec<_>>>()?;
        let Some(recipe) = recipes.first() else { invalid!("a study needs at least one agent") };
        let arena = Arena::new(model, recipe, monitor)?;
        let lanes = tasks.len().div_ceil(threads::count()).clamp(1, arena.lanes());
        let batches: Vec<_> = tasks.chunk_by(|a, b| a.arm == b.arm).flat_map(|tasks| tasks.chunks(lanes)).collect();
        run_batches(&batches, done, monitor, |batch, monitor| {
            let training = |task: &Task| {
                let mut recipe = recipes[task.arm].clone();
                recipe.settings.seed = task.seed;
                Training::new(&arena, recipe)
            };
            let mut trainings: Vec<_> = batch.iter().map(training).collect();
            let trained = arena.train(&mut trainings, monitor).map_err(|cause| cause.to_string());
            let trial = |(&task, training): (&Task, Training)| {
                let run = trained.clone().and_then(|()| arena.finish(training).map_err(|cause| cause.to_string()));
                Trial { task, outcome: run.map(Outcome::of) }
            };
            batch
                .iter()
                .zip(trainings)
                .filter(|(_, training)| trained.is_err() || training.session.is_finished())
                .map(trial)
                .collect()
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
