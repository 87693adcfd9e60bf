//! A run that is paused, and how it goes on.

use serde::{Deserialize, Serialize};

use super::learner::Learner;
use super::on_model::ModelRun;
use super::settings::LearnSettings;
use crate::env::Environment;
use crate::support::{Result, invalid};

/// Everything needed to go on with a run exactly as if it had never stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint(pub(crate) Paused);

#[derive(Clone, Debug)]
pub(crate) enum Paused {
    OnModel(Box<ModelRun>),
    Live(Box<Learner>),
}

impl Checkpoint {
    /// How many steps have been taken.
    pub fn steps(&self) -> u64 {
        match &self.0 {
            Paused::OnModel(run) => run.trainer.steps(),
            Paused::Live(learner) => learner.steps(),
        }
    }

    /// The seed that the run began with.
    pub fn seed(&self) -> u64 {
        self.settings().seed
    }

    /// The settings that the run began with.
    pub fn settings(&self) -> &LearnSettings {
        match &self.0 {
            Paused::OnModel(run) => &run.trainer.settings.given,
            Paused::Live(learner) => learner.settings(),
        }
    }

    /// Refuses `later` settings that would change how the run learns. Only those that `is_given` names count, so one
    /// that was given counts even where it equals its default.
    pub fn ensure_agrees(&self, later: &LearnSettings, is_given: impl Fn(&str) -> bool) -> Result<()> {
        self.settings().ensure_agrees(later, is_given)
    }
}

impl Learner {
    /// An agent for [`train`](Self::train) to drive in `environment`: a new one, or the one in `checkpoint` with a new
    /// budget, which counts the steps already taken.
    pub fn resumed(
        environment: &(impl Environment + ?Sized),
        settings: &LearnSettings,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Self> {
        let can_score = !settings.cuts_observations() && environment.model().is_some();
        if settings.measurements.is_some_and(|count| count > 0) && !can_score {
            invalid!(
                "measurements are exact values, which need a model of the states; leave them out, and give rollouts"
            );
        }
        let Some(checkpoint) = checkpoint else {
            return Self::with_traits(environment.actions(), environment.traits(), settings, true);
        };
        let mut learner = Self::try_from(checkpoint)?;
        learner.trainer.settings.extend(settings)?;
        Ok(learner)
    }
}

impl From<Learner> for Checkpoint {
    fn from(learner: Learner) -> Self {
        Self(Paused::Live(Box::new(learner)))
    }
}

impl TryFrom<Checkpoint> for Learner {
    type Error = crate::support::Error;

    fn try_from(checkpoint: Checkpoint) -> Result<Self> {
        match checkpoint.0 {
            Paused::Live(learner) => Ok(*learner),
            Paused::OnModel(_) => invalid!("the saved run was made on a model; go on with learn, on that model"),
        }
    }
}
