//! What an agent sees of the world.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::exploration::any_of;
use crate::{Label, Labels, Result, invalid};

/// The random number generator: wyrand, named so that a seed means the same in every release.
pub type Rng = wyrand::WyRand;

/// The numbers of a continuous observation.
pub type Point = SmallVec<[f64; 8]>;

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

/// A state, or a point among continuous observations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Observation {
    /// One of a countable set of states.
    Discrete(Label),
    /// Measurements, which are binned or tile-coded.
    Continuous(Point),
}

impl<L: Into<Label>> From<L> for Observation {
    fn from(label: L) -> Self {
        Self::Discrete(label.into())
    }
}

impl Observation {
    /// A continuous observation.
    pub fn continuous(measurements: &[f64]) -> Self {
        Self::Continuous(measurements.into())
    }

    /// The observation as a label.
    pub(crate) fn label(&self) -> Label {
        match self {
            Self::Discrete(label) => label.clone(),
            Self::Continuous(point) => Label::Tuple(point.iter().map(|&value| value.into()).collect()),
        }
    }

    /// The observation as finite numbers.
    pub fn point(&self) -> Result<Point> {
        self.numbers(&mut Point::new()).map(Point::from_slice)
    }

    /// As [`point`](Self::point), copying into `flattened` only if it has to.
    #[inline(always)]
    pub(crate) fn numbers<'a>(&'a self, flattened: &'a mut Point) -> Result<&'a [f64]> {
        fn flatten(label: &Label, point: &mut Point) {
            match label {
                Label::Tuple(parts) => parts.iter().for_each(|part| flatten(part, point)),
                single => point.push(single.number().unwrap_or(f64::NAN)),
            }
        }
        let point = match self {
            Self::Continuous(measurements) => measurements,
            Self::Discrete(label) => {
                flatten(label, flattened);
                flattened
            }
        };
        match (point.iter().position(|value| !value.is_finite()), self) {
            (None, _) => Ok(point),
            (Some(_), Self::Discrete(label)) => {
                invalid!("bins and tiles need finite numbers, but the observation is '{label}'")
            }
            (Some(at), _) => invalid!("number {at} of an observation is {}; it must be finite", point[at]),
        }
    }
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
pub trait Environment {
    /// What the agent sees: anything that makes a [`Label`], or an [`Observation`].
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
    fn model(&self) -> Option<crate::Model> {
        None
    }

    /// Returns to the moment at which `observation` was made, if that is possible, so that a saved run can go on in
    /// mid-episode.
    fn restore(&mut self, _observation: &Observation) -> bool {
        false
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
    /// The lowest and highest value of each measurement; either may be infinite.
    pub bounds: Vec<(f64, f64)>,
    /// The name of each measurement.
    pub variables: Vec<String>,
}

/// An observation, with the actions that are allowed there if not all are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Percept {
    pub observation: Observation,
    pub allowed: Option<Vec<u32>>,
}

impl Percept {
    /// `action_count` is only asked for if there is a mask to check.
    #[inline(always)]
    pub fn new(
        observation: Observation,
        mut allowed: Option<Vec<u32>>,
        action_count: impl FnOnce() -> usize,
    ) -> Result<Self> {
        if let Some(allowed) = &mut allowed {
            allowed.sort_unstable();
            allowed.dedup();
            let count = action_count();
            if allowed.last().is_some_and(|&last| last as usize >= count) {
                invalid!("an allowed action is past the last of the {count} actions");
            }
        }
        Ok(Self { observation, allowed })
    }

    #[inline]
    pub fn ensure_actions(&self) -> Result<()> {
        if self.allowed.as_ref().is_some_and(Vec::is_empty) {
            invalid!("no action is allowed, but the episode has not ended");
        }
        Ok(())
    }

    /// A uniformly random action among those allowed, out of `action_count`.
    pub fn any_action(&self, action_count: usize, rng: &mut Rng) -> Result<usize> {
        self.ensure_actions()?;
        Ok(match &self.allowed {
            Some(allowed) => allowed[any_of(allowed.len(), rng)] as usize,
            None => any_of(action_count, rng),
        })
    }
}

/// The two calls of the training loop, on observations of any kind.
pub(crate) trait World<O> {
    fn reset(&mut self, rng: &mut Rng) -> Result<O>;
    fn step(&mut self, from: &O, action: usize, rng: &mut Rng) -> Result<Step<O>>;
}

impl<E: Environment + ?Sized> World<Percept> for E {
    fn reset(&mut self, rng: &mut Rng) -> Result<Percept> {
        let observation = Environment::reset(self, rng)?.into();
        Percept::new(observation, self.allowed(), || self.actions().len())
    }

    #[inline]
    fn step(&mut self, _: &Percept, action: usize, rng: &mut Rng) -> Result<Step<Percept>> {
        let Step { observation, reward, episode } = Environment::step(self, action, rng)?;
        let observation = Percept::new(observation.into(), self.allowed(), || self.actions().len())?;
        Ok(Step { observation, reward: checked_reward(reward)?, episode })
    }
}

#[inline]
pub(crate) fn checked_reward(reward: f64) -> Result<f64> {
    if reward.is_nan() || reward.abs() > 1e150 {
        invalid!("the environment gave a reward of {reward}; it must be a finite number");
    }
    Ok(reward)
}
