//! The training loop: act, step, observe.

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::agent::{Agent, State, Transition};
use super::curve::Totals;
use super::environment::{Episode, Rng, Step, World};
use crate::Result;

/// An agent as the loop sees it, on observations of any kind.
pub(crate) trait Actor<O> {
    fn act(&mut self, observation: &O, rng: &mut Rng) -> Result<usize>;
    fn observe(&mut self, observation: &O, action: usize, step: &Step<O>, rng: &mut Rng) -> Result<()>;
    fn end_episode(&mut self);
}

impl<A: Agent> Actor<State> for A {
    #[inline(always)]
    fn act(&mut self, &state: &State, rng: &mut Rng) -> Result<usize> {
        Ok(Agent::act(self, state, rng))
    }

    #[inline(always)]
    fn observe(&mut self, &state: &State, action: usize, step: &Step<State>, rng: &mut Rng) -> Result<()> {
        let next = (step.episode != Episode::Terminated).then_some(step.observation);
        Agent::observe(self, Transition { state, action, reward: step.reward, next }, rng);
        Ok(())
    }

    #[inline(always)]
    fn end_episode(&mut self) {
        Agent::end_episode(self);
    }
}

/// Where a run stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Walk<O> {
    pub rng: Rng,
    /// None between episodes.
    pub at: Option<O>,
    pub totals: Totals,
    /// The reward of the episode so far.
    pub reward: f64,
    pub largest_reward: f64,
    pub episode_limit: u64,
}

/// The loop stops when either count is reached.
#[derive(Clone, Copy)]
pub(crate) struct Until {
    pub steps: u64,
    pub episodes: u64,
}

impl<O> Walk<O> {
    pub fn new(seed: u64, episode_limit: u64) -> Self {
        Self {
            rng: Rng::seed_from_u64(seed),
            at: None,
            totals: Totals::default(),
            reward: 0.0,
            largest_reward: f64::MIN,
            episode_limit,
        }
    }

    /// Takes one step, beginning an episode first if need be.
    #[inline(always)]
    pub fn step(&mut self, world: &mut (impl World<O> + ?Sized), agent: &mut impl Actor<O>) -> Result<()> {
        let observation = match self.at.take() {
            Some(observation) => observation,
            None => world.reset(&mut self.rng)?,
        };
        let action = agent.act(&observation, &mut self.rng)?;
        let step = world.step(&observation, action, &mut self.rng)?;
        self.absorb(agent, &observation, action, step)
    }

    /// Shows the agent what an action led to, and keeps the books.
    #[inline(always)]
    pub fn absorb(&mut self, agent: &mut impl Actor<O>, observation: &O, action: usize, step: Step<O>) -> Result<()> {
        agent.observe(observation, action, &step, &mut self.rng)?;
        self.totals.steps += 1;
        self.reward += step.reward;
        self.largest_reward = if step.reward > self.largest_reward { step.reward } else { self.largest_reward };
        if step.episode == Episode::Running && self.totals.steps - self.totals.episode_steps < self.episode_limit {
            self.at = Some(step.observation);
        } else {
            self.end_episode(agent);
        }
        Ok(())
    }

    /// Closes the episode, if one has begun.
    #[inline(always)]
    pub fn end_episode(&mut self, agent: &mut impl Actor<O>) {
        agent.end_episode();
        self.at = None;
        self.totals.episodes += u64::from(self.totals.steps > self.totals.episode_steps);
        self.totals.episode_steps = self.totals.steps;
        self.totals.episode_reward += std::mem::take(&mut self.reward);
    }

    #[inline(always)]
    pub fn train(
        &mut self,
        world: &mut (impl World<O> + ?Sized),
        agent: &mut impl Actor<O>,
        until: Until,
    ) -> Result<()> {
        while self.totals.steps < until.steps && self.totals.episodes < until.episodes {
            self.step(world, agent)?;
        }
        Ok(())
    }
}
