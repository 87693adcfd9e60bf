//! The steps of a policy on a model, one episode after another.

use rand::{RngExt, SeedableRng};

use crate::env::{Episode, Simulator, Step};
use crate::model::Model;
use crate::policy::{Policy, pick};
use crate::support::{Result, Rng, any_of};

/// In a model too large for the cache, each step waits for memory. So this many episodes are run side by side.
const LANES: u64 = 32;
/// The most steps that are kept ahead.
const AHEAD: u64 = 1 << 20;

/// A state, an action, and what came of it.
pub(super) type Taken = (u32, u32, Step<u32>);

pub(super) struct Episodes {
    pub model: Model,
    simulator: Simulator,
    /// In the model's own numbering.
    policy: Policy,
    horizon: Option<u64>,
    epsilon: f64,
    at: usize,
    /// Episodes that have been run ahead, and the lane and the place of the next step.
    ahead: Vec<Vec<Taken>>,
    next: (usize, usize),
}

impl Episodes {
    pub fn new(model: Model, policy: &Policy, epsilon: f64) -> Result<Self> {
        let (simulator, matched) = (Simulator::new(&model)?, policy.on(&model)?.weights_on(&model)?.policy);
        Ok(Self {
            model,
            simulator,
            policy: matched,
            horizon: policy.horizon(),
            epsilon,
            at: 0,
            ahead: Vec::new(),
            next: (0, 0),
        })
    }

    /// The `step` of an episode, counted from 0. Episodes are cut at `limit`, and so many steps are `left` to take.
    #[inline(always)]
    pub fn take(&mut self, step: u64, limit: u64, left: u64, rng: &mut Rng) -> Taken {
        if step == 0 && self.next.0 == self.ahead.len() && self.simulator.is_large() {
            // Every episode that is begun is sure to be wanted.
            let lanes = LANES.min(left.min(AHEAD) / limit);
            self.run_ahead(if lanes > 1 { lanes as usize } else { 0 }, limit, rng);
        }
        if let Some(episode) = self.ahead.get(self.next.0) {
            let (lane, place) = self.next;
            self.next = if place + 1 == episode.len() { (lane + 1, 0) } else { (lane, place + 1) };
            return episode[place];
        }
        let explores = self.explores(rng);
        let state = if step == 0 { self.simulator.start(rng) } else { self.at };
        let taken = self.act(state, self.choose(state, step, explores, rng), rng);
        self.at = taken.2.observation as usize;
        taken
    }

    fn run_ahead(&mut self, lanes: usize, limit: u64, rng: &mut Rng) {
        let mut ahead = std::mem::take(&mut self.ahead);
        ahead.resize_with(lanes, Vec::new);
        ahead.iter_mut().for_each(Vec::clear);
        let begun = ahead.iter_mut().map(|steps| (steps, self.simulator.start(rng), 0, Rng::from_rng(rng)));
        let mut running: Vec<_> = begun.collect();
        for step in 0..limit {
            for (_, state, place, rng) in &mut running {
                *place = self.choose(*state, step, self.explores(rng), rng);
                self.simulator.prefetch_step(*state, *place, rng);
            }
            running.retain_mut(|(steps, state, place, rng)| {
                let taken = self.act(*state, *place, rng);
                steps.push(taken);
                *state = taken.2.observation as usize;
                taken.2.episode == Episode::Running
            });
            if running.is_empty() {
                break;
            }
        }
        (self.ahead, self.next) = (ahead, (0, 0));
    }

    #[inline(always)]
    fn explores(&self, rng: &mut Rng) -> bool {
        self.epsilon > 0.0 && rng.random_bool(self.epsilon)
    }

    /// The place of an action among the state's own.
    #[inline(always)]
    fn choose(&self, state: usize, step: u64, explores: bool, rng: &mut Rng) -> usize {
        let steps_left = self.horizon.map_or(u64::MAX, |horizon| horizon.saturating_sub(step).max(1));
        let (actions, chosen) = (self.model.actions_in(state), pick(self.policy.entries_at(state, steps_left), rng));
        let place = chosen.filter(|_| !explores).and_then(|entry| actions.binary_search(&entry.action).ok());
        place.unwrap_or_else(|| any_of(actions.len(), rng))
    }

    #[inline(always)]
    fn act(&self, state: usize, place: usize, rng: &mut Rng) -> Taken {
        let Step { observation, reward, episode } = self.simulator.sample(state, place, rng);
        self.simulator.prefetch(observation);
        let next = if observation < self.model.states().len() { observation as u32 } else { Model::END };
        let action = self.model.actions_in(state).get(place).copied().unwrap_or(Model::NO_ACTION);
        (state as u32, action, Step { observation: next, reward: self.model.signed(reward), episode })
    }
}
