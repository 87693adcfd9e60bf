//! Learning from experience alone.

mod agent_list;
mod agents;
mod checkpoint;
mod finish;
mod interaction;
mod learner;
mod on_model;
mod on_steps;
mod parts;
mod representation;
mod results;
mod run;
mod saved;
mod settings;
mod trainer;
mod vector_interaction;

pub use self::agent_list::AgentKind;
pub use self::checkpoint::Checkpoint;
use self::checkpoint::Paused;
pub use self::learner::Learner;
pub(crate) use self::on_model::{ModelRun, SimulatedModel, resolve_for};
pub use self::results::{CurvePoint, Measurement, PairEstimate, Score};
pub use self::run::Run;
pub use self::settings::{Exploration, Init, LearnSettings, RepresentationKind, Schedule};
pub use crate::approx::Tiles;
use crate::env::ModelEnvironment;
pub use crate::env::{Environment, Episode, Seen, Step, Tick, Traits, VectorEnvironment, Vectorised};
pub use crate::evaluate::{RolloutSettings, Rollouts, rollouts};
use crate::model::Model;
pub use crate::space::{BinSettings, Bins, Cut, Observation, Point, action_levels};
pub use crate::support::Rng;
use crate::support::{Monitor, Result, invalid};

/// Learns with `model` as a simulator, and scores the result against it.
///
/// ```
/// let model = glie::problems::model("cliff-walking")?;
/// let run = glie::learn(&model, &glie::LearnSettings::new(1.0, 2_000))?;
/// assert!((run.score.unwrap().learned.value + 13.0).abs() < 1e-6);
/// # Ok::<(), glie::Error>(())
/// ```
pub fn learn(model: &Model, settings: &LearnSettings) -> Result<Run> {
    Monitor::default().learn(model, settings, None)
}

/// Learns in any [`Environment`].
pub fn learn_from(environment: &mut (impl Environment + ?Sized), settings: &LearnSettings) -> Result<Run> {
    Monitor::default().learn_from(environment, settings, None)
}

impl Monitor<'_> {
    /// [`learn`], watched, and going on from `checkpoint` if there is one; the budget then counts the steps already
    /// taken. If it is stopped, the run says so and holds what was learned.
    pub fn learn(&mut self, model: &Model, settings: &LearnSettings, checkpoint: Option<Checkpoint>) -> Result<Run> {
        if checkpoint.as_ref().map_or(settings, Checkpoint::settings).uses_network() {
            return self.learn_network_on(model, settings, checkpoint);
        }
        let (simulated, mut run) = match checkpoint.map(|checkpoint| checkpoint.0) {
            None => {
                let settings = resolve_for(model, settings)?;
                let simulated = SimulatedModel::new(model, &settings, self)?;
                let run = ModelRun::new(&simulated, settings);
                (simulated, run)
            }
            Some(Paused::OnModel(mut run)) => {
                run.trainer.settings.extend(settings)?;
                (SimulatedModel::new(model, &run.trainer.settings, self)?, *run)
            }
            Some(Paused::Live(_)) => invalid!("the saved run was made in an environment, not on a model"),
        };
        if run.fingerprint != simulated.fingerprint {
            invalid!("the saved run was made on another problem; give the same one, or start a new run");
        }
        simulated.train(std::slice::from_mut(&mut run), self)?;
        simulated.finish(run)
    }

    /// A network reads the model's states as it would an environment's observations.
    fn learn_network_on(
        &mut self,
        model: &Model,
        settings: &LearnSettings,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Run> {
        let saved = checkpoint.as_ref().map(Checkpoint::settings);
        let first = resolve_for(model, saved.unwrap_or(settings))?;
        if let Some(saved) = saved.filter(|_| settings.start.is_some()) {
            saved.ensure_agrees(settings, |name| name == "start")?;
        }
        let model = first.given.start.iter().try_fold(model.listed(self)?, Model::with_start_state)?;
        let environment = &mut ModelEnvironment::new(model.clone(), first.episode_limit)?;
        let mut learner =
            Learner::resumed(environment, &LearnSettings { start: None, ..settings.clone() }, checkpoint)?;
        learner.trainer.settings.given.start = first.given.start;
        learner.train(environment, self)?;
        let mut run = learner.finish(environment, self)?;
        run.notes.extend_from_slice(model.notes());
        Ok(run)
    }

    /// [`learn_from`], watched, and going on from `checkpoint` if there is one.
    pub fn learn_from(
        &mut self,
        environment: &mut (impl Environment + ?Sized),
        settings: &LearnSettings,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Run> {
        let mut learner = Learner::resumed(environment, settings, checkpoint)?;
        learner.train(environment, self)?;
        learner.finish(environment, self)
    }
}
