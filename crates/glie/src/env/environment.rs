//! What an agent sees of the world.

use serde::{Deserialize, Serialize};

use crate::space::{Labels, Observation};
use crate::support::{Result, Rng};

/// Where an episode stands after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Episode {
    /// It goes on.
    Running,
    /// It was cut short, as by a time limit. The future still has a value.
    Truncated,
    /// It ended. Nothing follows.
    Terminated,
}

/// The result of one action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<O> {
    /// What is seen next.
    pub observation: O,
    /// The reward for the step.
    pub reward: f64,
    /// Whether the episode goes on.
    pub episode: Episode,
}

/// A simulator, or a real system, that an agent acts in.
///
/// ```
/// use glie::{Environment, Episode, Labels, LearnSettings, Result, Rng, Step};
///
/// /// Five cells, with a prize at the right-hand end.
/// struct Corridor { cell: i64 }
///
/// impl Environment for Corridor {
///     type Observation = i64;
///
///     fn actions(&self) -> Labels { ["left", "right"].into_iter().collect() }
///
///     fn reset(&mut self, _: &mut Rng) -> Result<i64> {
///         self.cell = 0;
///         Ok(self.cell)
///     }
///
///     fn step(&mut self, action: usize, _: &mut Rng) -> Result<Step<i64>> {
///         self.cell = (self.cell + [-1, 1][action]).max(0);
///         let (reward, episode) = if self.cell == 4 { (1.0, Episode::Terminated) } else { (0.0, Episode::Running) };
///         Ok(Step { observation: self.cell, reward, episode })
///     }
/// }
///
/// let run = glie::learn_from(&mut Corridor { cell: 0 }, &LearnSettings::new(0.9, 1_000))?;
/// assert_eq!(run.policy.get(0), Some("right".into()));
/// # Ok::<(), glie::Error>(())
/// ```
#[auto_impl::auto_impl(&mut, Box)]
pub trait Environment {
    /// What the agent sees: anything that makes a [`Label`](crate::Label), or an [`Observation`].
    type Observation: Into<Observation>;

    /// The actions, which [`step`](Self::step) takes by index.
    fn actions(&self) -> Labels;

    /// Begins an episode.
    fn reset(&mut self, rng: &mut Rng) -> Result<Self::Observation>;

    /// Takes an action.
    fn step(&mut self, action: usize, rng: &mut Rng) -> Result<Step<Self::Observation>>;

    /// The indices of the actions that are allowed now, if not all are.
    fn allowed(&self) -> Option<Vec<u32>> {
        None
    }

    /// Whatever else is known beforehand.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// The true model, if it is known and its states are those of [`Traits::states`]. It only serves to score the
    /// agent.
    fn model(&self) -> Option<crate::model::Model> {
        None
    }

    /// Returns to the moment at which `observation` was made, if that is possible, so that a saved run can go on in
    /// mid-episode.
    fn restore(&mut self, _observation: &Observation) -> bool {
        false
    }

    /// Its copies, if it is a vector environment.
    fn copies(&mut self) -> Option<&mut dyn VectorEnvironment> {
        None
    }
}

/// What an environment may say about itself. None of it is needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traits {
    /// Its name, for summaries and reports.
    pub name: Option<String>,
    /// The discount that applies when none is given.
    pub discount: Option<f64>,
    /// The step at which episodes are cut short.
    pub episode_limit: Option<u64>,
    /// All the states, which fixes the order of a run's arrays.
    pub states: Option<Labels>,
    /// The lowest and highest value of each variable; either may be infinite.
    pub bounds: Vec<(f64, f64)>,
    /// The name of each variable.
    pub variables: Vec<String>,
    /// Whether its rewards are costs that have been negated. Results are then reported as costs.
    #[serde(default)]
    pub is_cost: bool,
}

/// An observation, and the indices of the actions that are allowed there if not all are.
pub type Seen = (Observation, Option<Vec<u32>>);

/// What happened in one copy while all were stepped.
#[derive(Clone, Debug)]
pub struct Tick {
    /// What its action led to. None if it ignored the action, and only began a new episode.
    pub step: Option<Step<Seen>>,
    /// Where its next episode begins, if it has been reset.
    pub start: Option<Seen>,
}

/// Several copies of an environment that step together, each beginning its next episode by itself. [`Vectorised`](crate::learn::Vectorised) makes
/// an [`Environment`] of it.
pub trait VectorEnvironment {
    /// The actions of one copy.
    fn actions(&self) -> Labels;

    /// Begins an episode in every copy.
    fn reset(&mut self, rng: &mut Rng) -> Result<Vec<Seen>>;

    /// Takes one action in each copy.
    fn step(&mut self, actions: &[usize], rng: &mut Rng) -> Result<Vec<Tick>>;

    /// Whatever else is known of one copy.
    fn traits(&self) -> Traits {
        Traits::default()
    }
}
