//! Learning from experience alone.

mod action_values;
mod agent;
mod agents;
mod bins;
mod brain;
mod curve;
mod discovery;
pub(crate) mod environment;
pub(crate) mod estimate;
mod experience;
pub(crate) mod exploration;
mod learner;
mod linear;
pub(crate) mod recipe;
pub(crate) mod rollout;
mod run;
mod schedule;
mod score;
mod session;
pub(crate) mod settings;
mod shrinkage;
pub(crate) mod simulator;
mod table;
mod tiles;
mod train;
pub(crate) mod training;

pub use self::agents::AgentKind;
pub use self::bins::{BinSettings, Bins, Cut};
pub use self::curve::{CurvePoint, Measurement};
pub use self::environment::{Environment, Episode, Observation, Point, Rng, Step, Traits};
pub use self::estimate::PairEstimate;
pub use self::exploration::Exploration;
pub use self::learner::Learner;
pub use self::rollout::{RolloutSettings, Rollouts, rollouts};
use self::run::Saved;
pub use self::run::{Checkpoint, Run};
pub use self::schedule::{Init, Schedule};
pub use self::score::Score;
pub use self::settings::LearnSettings;
pub use self::tiles::Tiles;
use self::training::{Arena, Training};
use crate::{Model, Monitor, Result, invalid};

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
        let (arena, training) = match checkpoint.map(|checkpoint| checkpoint.0) {
            None => {
                let recipe = training::recipe_for(model, settings)?;
                let arena = Arena::new(model, &recipe, self)?;
                let training = Training::new(&arena, recipe);
                (arena, training)
            }
            Some(Saved::OnModel(mut training)) => {
                training.session.recipe.extend(settings)?;
                let arena = Arena::new(model, &training.session.recipe, self)?;
                training.ensure_belongs_to(&arena)?;
                (arena, *training)
            }
            Some(Saved::Live(_)) => invalid!("the saved run was made in an environment, not on a model"),
        };
        let mut trainings = [training];
        arena.train(&mut trainings, self)?;
        let [training] = trainings;
        arena.finish(training)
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
