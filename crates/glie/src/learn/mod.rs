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

pub use self::agent_list::AgentKind;
pub use self::checkpoint::Checkpoint;
use self::checkpoint::Paused;
pub use self::learner::Learner;
pub(crate) use self::on_model::{ModelRun, SimulatedModel, resolve_for};
pub use self::results::{CurvePoint, Measurement, PairEstimate, Score};
pub use self::run::Run;
pub use self::settings::{Exploration, Init, LearnSettings, Schedule};
pub use crate::approx::Tiles;
pub use crate::env::{Environment, Episode, Step, Traits};
pub use crate::evaluate::{RolloutSettings, Rollouts, rollouts};
use crate::model::Model;
pub use crate::space::{BinSettings, Bins, Cut, Observation, Point};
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
