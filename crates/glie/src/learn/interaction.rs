//! The training loop: act, step, observe.

use rand::SeedableRng;

use super::parts::{Agent, Transition};
use super::results::Totals;
use crate::env::{Episode, Simulator, Step, World};
use crate::space::State;
use crate::support::{Result, Rng};

/// An agent as the loop sees it, on observations of any kind.
pub(crate) trait Actor<O> {
    fn act(&mut self, observation: &O, rng: &mut Rng) -> Result<usize>;
    fn observe(&mut self, observation: &O, action: usize, step: &Step<O>, rng: &mut Rng) -> Result<()>;
    /// `is_whole` is false for an episode that was given up before it ended or reached its time limit.
    fn end_episode(&mut self, is_whole: bool);

    /// The calls that follow are about this copy of a vector environment.
    fn switch_to(&mut self, _lane: usize) {}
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
    fn end_episode(&mut self, _: bool) {
        Agent::end_episode(self);
    }
}

/// Where a run stands.
#[derive(Clone, Debug)]
pub(crate) struct Position<O> {
    pub rng: Rng,
    /// None between episodes.
    pub at: Option<O>,
    pub totals: Totals,
    /// The reward of the episode so far.
    pub reward: f64,
    pub largest_reward: f64,
    pub smallest_reward: f64,
    pub episode_limit: u64,
}

/// The loop stops when either count is reached.
#[derive(Clone, Copy)]
pub(crate) struct Until {
    pub steps: u64,
    pub episodes: u64,
}

impl<O> Position<O> {
    pub fn new(seed: u64, episode_limit: u64) -> Self {
        Self {
            rng: Rng::seed_from_u64(seed),
            at: None,
            totals: Totals::default(),
            reward: 0.0,
            largest_reward: f64::MIN,
            smallest_reward: f64::MAX,
            episode_limit,
        }
    }

    /// What the next action is taken on, which begins an episode if need be.
    #[inline(always)]
    fn begin(&mut self, world: &mut (impl World<O> + ?Sized)) -> Result<O> {
        self.at.take().map_or_else(|| world.reset(&mut self.rng), Ok)
    }

    /// Shows the agent what an action led to, and adds it to the totals.
    #[inline(always)]
    pub fn learn(&mut self, agent: &mut impl Actor<O>, observation: &O, action: usize, step: &Step<O>) -> Result<()> {
        agent.observe(observation, action, step, &mut self.rng)?;
        self.totals.steps += 1;
        self.reward += step.reward;
        self.largest_reward = if self.largest_reward > step.reward { self.largest_reward } else { step.reward };
        self.smallest_reward = if self.smallest_reward < step.reward { self.smallest_reward } else { step.reward };
        Ok(())
    }

    /// The count of steps at which the episode is cut short.
    #[inline(always)]
    fn deadline(&self) -> u64 {
        self.totals.episode_steps.saturating_add(self.episode_limit)
    }

    /// Goes to where `step` led, or closes the episode.
    #[inline(always)]
    pub fn move_on(&mut self, agent: &mut impl Actor<O>, step: Step<O>) {
        if step.episode == Episode::Running && self.totals.steps < self.deadline() {
            self.at = Some(step.observation);
        } else {
            self.end_episode(agent, true);
        }
    }

    /// Closes the episode, if one has begun.
    #[inline(always)]
    pub fn end_episode(&mut self, agent: &mut impl Actor<O>, is_whole: bool) {
        agent.end_episode(is_whole);
        self.at = None;
        self.totals.episodes += u64::from(self.totals.steps > self.totals.episode_steps);
        self.totals.episode_steps = self.totals.steps;
        self.totals.episode_reward += std::mem::take(&mut self.reward);
    }

    #[inline(always)]
    pub fn interact(
        &mut self,
        world: &mut (impl World<O> + ?Sized),
        agent: &mut impl Actor<O>,
        until: Until,
    ) -> Result<()> {
        while self.totals.steps < until.steps && self.totals.episodes < until.episodes {
            let (mut observation, pause) = (self.begin(world)?, self.deadline().min(until.steps));
            let last = loop {
                let action = agent.act(&observation, &mut self.rng)?;
                let step = world.step(&observation, action, &mut self.rng)?;
                self.learn(agent, &observation, action, &step)?;
                if step.episode != Episode::Running || self.totals.steps >= pause {
                    break step;
                }
                observation = step.observation;
            };
            self.move_on(agent, last);
        }
        Ok(())
    }
}

/// How many runs may take their steps in lockstep.
pub(crate) const LANES: usize = 16;

/// Takes one step of each run, a stage at a time, so that their waits on memory overlap. Each run goes exactly as it
/// would alone.
#[inline(always)]
pub(crate) fn step_in_lockstep<A: Agent>(
    mut world: &Simulator,
    runs: &mut [(&mut Position<State>, &mut A)],
) -> Result<()> {
    let mut moves = [(0, 0, Step { observation: 0, reward: 0.0, episode: Episode::Running }); LANES];
    for ((position, agent), (state, action, _)) in runs.iter_mut().zip(&mut moves) {
        *state = position.begin(&mut world)?;
        *action = Agent::act(*agent, *state, &mut position.rng);
        world.prefetch_step(*state, *action, &position.rng);
    }
    for ((position, agent), (state, action, step)) in runs.iter_mut().zip(&mut moves) {
        *step = world.step(state, *action, &mut position.rng)?;
        agent.values().table.prefetch(*state, *action, step.observation);
        world.prefetch(step.observation);
    }
    for ((position, agent), (state, action, step)) in runs.iter_mut().zip(moves) {
        position.learn(*agent, &state, action, &step)?;
        position.move_on(*agent, step);
    }
    Ok(())
}
