//! Learning from experience alone.

mod agent;
mod agents;
mod counts;
mod curve;
mod exploration;
mod forward_view;
mod interaction;
mod learned;
mod learner;
mod representation;
mod resolved;
mod run;
mod schedule;
mod score;
mod session;
mod settings;
mod shrinkage;
mod state_indexer;
mod tabular_q;
mod training;

pub use self::agents::AgentKind;
pub use self::curve::{CurvePoint, Measurement};
pub use self::exploration::Exploration;
pub use self::learned::PairEstimate;
pub use self::learner::Learner;
pub(crate) use self::resolved::Resolved;
use self::run::Saved;
pub use self::run::{Checkpoint, Run};
pub use self::schedule::{Init, Schedule};
pub use self::score::Score;
pub use self::settings::LearnSettings;
pub(crate) use self::training::{Arena, Training, recipe_for};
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
