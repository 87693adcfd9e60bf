//! An environment as the loops that step it see it.

use super::environment::{Environment, Step};
use crate::space::Observation;
use crate::support::limits::REWARD;
use crate::support::{Result, Rng, any_of, invalid};

/// An observation, with the actions that are allowed there if not all are.
#[derive(Clone, Debug, PartialEq)]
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
    if reward.is_nan() || reward.abs() > REWARD {
        invalid!("the environment gave a reward of {reward:e}; it must be a finite number, within {REWARD:e} of 0");
    }
    Ok(reward)
}
