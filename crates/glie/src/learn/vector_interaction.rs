//! The training loop in a vector environment, whose copies all step at once.

use std::collections::VecDeque;

use super::interaction::{Actor, Position, Until};
use crate::env::{Episode, Percept, Step, Tick, VectorEnvironment, checked_reward};
use crate::support::Result;

/// The episode of one copy.
#[derive(Clone, Default)]
struct Lane {
    at: Option<Percept>,
    reward: f64,
    steps: u64,
}

/// The agent is shown the copies' outcomes one at a time, so a run can stop after any number of steps.
#[derive(Default)]
pub(super) struct VectorLoop {
    lanes: Vec<Lane>,
    actions: Vec<usize>,
    waiting: VecDeque<(usize, Tick)>,
}

impl VectorLoop {
    pub fn interact(
        &mut self,
        copies: &mut dyn VectorEnvironment,
        position: &mut Position<Percept>,
        agent: &mut impl Actor<Percept>,
        action_count: usize,
        until: Until,
    ) -> Result<()> {
        while position.totals.steps < until.steps && position.totals.episodes < until.episodes {
            let Some((index, Tick { step, start })) = self.waiting.pop_front() else {
                self.step_all(copies, position, agent)?;
                continue;
            };
            let (lane, percept) =
                (&mut self.lanes[index], |(seen, allowed)| Percept::new(seen, allowed, || action_count));
            agent.switch_to(index);
            if let (Some(Step { observation, reward, episode }), Some(from)) = (step, lane.at.take()) {
                let step = Step { observation: percept(observation)?, reward: checked_reward(reward)?, episode };
                position.learn(agent, &from, self.actions[index], &step)?;
                (lane.reward, lane.steps) = (lane.reward + std::mem::take(&mut position.reward), lane.steps + 1);
                lane.at = Some(step.observation);
                if episode != Episode::Running {
                    let (Lane { reward, steps, .. }, totals) = (std::mem::take(lane), &mut position.totals);
                    (totals.episodes, totals.episode_steps) = (totals.episodes + 1, totals.episode_steps + steps);
                    totals.episode_reward += reward;
                    agent.end_episode(true);
                }
            }
            if let Some(start) = start {
                agent.end_episode(false);
                *lane = Lane { at: Some(percept(start)?), ..Lane::default() };
            }
        }
        Ok(())
    }

    fn step_all(
        &mut self,
        copies: &mut dyn VectorEnvironment,
        position: &mut Position<Percept>,
        agent: &mut impl Actor<Percept>,
    ) -> Result<()> {
        for (index, (lane, action)) in self.lanes.iter().zip(&mut self.actions).enumerate() {
            if let Some(at) = &lane.at {
                agent.switch_to(index);
                *action = agent.act(at, &mut position.rng)?;
            }
        }
        let ticks = Tick::all(copies, Some(&self.actions[..]).filter(|all| !all.is_empty()), &mut position.rng)?;
        self.lanes.resize(ticks.len(), Lane::default());
        self.actions.resize(ticks.len(), 0);
        self.waiting.extend(ticks.into_iter().enumerate());
        Ok(())
    }

    /// Gives up the episodes that are under way, which cannot be returned to.
    pub fn leave(self, agent: &mut impl Actor<Percept>) {
        for lane in (0..self.lanes.len()).rev() {
            agent.switch_to(lane);
            agent.end_episode(false);
        }
    }
}
