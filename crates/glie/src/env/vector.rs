//! A vector environment, as an environment like any other.

use super::environment::{Environment, Episode, Step, Tick, Traits, VectorEnvironment};
use crate::space::{Labels, Observation};
use crate::support::{Result, Rng, invalid};

impl Tick {
    /// Steps all copies, or without `actions` resets them.
    pub(crate) fn all(
        copies: &mut dyn VectorEnvironment,
        actions: Option<&[usize]>,
        rng: &mut Rng,
    ) -> Result<Vec<Self>> {
        let ticks: Vec<_> = match actions {
            Some(actions) => copies.step(actions, rng)?,
            None => copies.reset(rng)?.into_iter().map(|seen| Self { step: None, start: Some(seen) }).collect(),
        };
        if ticks.is_empty() || actions.is_some_and(|actions| actions.len() != ticks.len()) {
            invalid!("a vector environment must give one outcome for each of its copies, and gave {}", ticks.len());
        }
        Ok(ticks)
    }
}

/// A [`VectorEnvironment`] as an [`Environment`]. Learning uses all its copies. Rollouts and logs follow the first,
/// while the others take any allowed action.
#[derive(Clone, Debug)]
pub struct Vectorised<V> {
    copies: V,
    allowed: Vec<Option<Vec<u32>>>,
}

impl<V: VectorEnvironment> Vectorised<V> {
    /// The environment of `copies`.
    pub fn new(copies: V) -> Self {
        Self { copies, allowed: Vec::new() }
    }

    fn first(&mut self, actions: Option<&[usize]>, rng: &mut Rng) -> Result<Step<Observation>> {
        let mut ticks = Tick::all(&mut self.copies, actions, rng)?;
        let latest = |tick: &Tick| tick.start.as_ref().or(tick.step.as_ref().map(|step| &step.observation))?.1.clone();
        self.allowed = ticks.iter().map(latest).collect();
        Ok(match ticks.swap_remove(0) {
            Tick { step: Some(Step { observation, reward, episode }), .. } => {
                self.allowed[0] = observation.1;
                Step { observation: observation.0, reward, episode }
            }
            Tick { start: Some(seen), .. } => Step { observation: seen.0, reward: 0.0, episode: Episode::Running },
            _ => invalid!("a copy of a vector environment neither stepped nor began an episode"),
        })
    }
}

impl<V: VectorEnvironment> Environment for Vectorised<V> {
    type Observation = Observation;

    fn actions(&self) -> Labels {
        self.copies.actions()
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Observation> {
        Ok(self.first(None, rng)?.observation)
    }

    fn step(&mut self, action: usize, rng: &mut Rng) -> Result<Step<Observation>> {
        let any = |allowed: &Option<Vec<u32>>| allowed.iter().flatten().next().map_or(0, |&action| action as usize);
        let actions: Vec<_> = [action].into_iter().chain(self.allowed.iter().skip(1).map(any)).collect();
        self.first(Some(&actions), rng)
    }

    fn allowed(&self) -> Option<Vec<u32>> {
        self.allowed.first()?.clone()
    }

    fn traits(&self) -> Traits {
        self.copies.traits()
    }

    fn copies(&mut self) -> Option<&mut dyn VectorEnvironment> {
        Some(&mut self.copies)
    }
}
