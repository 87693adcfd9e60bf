//! Learning with a problem's step as the simulator.

use super::checkpoint::{Checkpoint, Paused};
use super::on_model::usual_episode_limit;
use super::run::Run;
use super::settings::LearnSettings;
use crate::env::StepEnvironment;
use crate::model::{Model, StepModel};
use crate::support::{Monitor, Result};

impl StepModel {
    /// The model to learn on, if there is a small one and the settings allow it. Its policies are scored exactly.
    pub(crate) fn tabled_for(&self, settings: &LearnSettings, monitor: &mut Monitor) -> Result<Option<Model>> {
        let is_live = settings.cuts_observations() || settings.rollouts.is_some();
        if is_live { Ok(None) } else { self.tabled(monitor) }
    }

    /// The environment to learn in. It takes the start out of the settings, and has the limit that a model would.
    pub(crate) fn environment_for(&self, settings: &mut LearnSettings) -> Result<StepEnvironment> {
        let steps = settings.start.take().into_iter().try_fold(self.clone(), StepModel::with_start_state)?;
        let usual = usual_episode_limit(settings.discount.or(self.discount()), 10_000);
        Ok(StepEnvironment::new(&steps.with_episode_limit(self.episode_limit().unwrap_or(usual))?))
    }
}

impl Monitor<'_> {
    /// [`learn`](Self::learn), on a problem that may have far too many states to list.
    pub fn learn_steps(
        &mut self,
        steps: &StepModel,
        settings: &LearnSettings,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Run> {
        let was_live =
            matches!(&checkpoint, Some(Checkpoint(Paused::Live(learner))) if learner.traits.states.is_none());
        if !was_live && let Some(model) = steps.tabled_for(settings, self)? {
            return self.learn(&model, settings, checkpoint);
        }
        let mut settings = settings.clone();
        settings.discount = settings.discount.or(checkpoint.as_ref().and_then(|saved| saved.settings().discount));
        let run = self.learn_from(&mut steps.environment_for(&mut settings)?, &settings, checkpoint)?;
        Ok(Run { notes: [steps.notes(), &run.notes].concat(), ..run })
    }
}
