//! Following a policy in an environment.

use crate::env::{Environment, Percept};
use crate::policy::Policy;
use crate::support::{Result, Rng, invalid};

/// A policy whose actions are matched to an environment's.
pub(crate) struct Follower {
    policy: Policy,
    actions: Vec<u32>,
    action_count: usize,
}

impl Follower {
    pub fn new(policy: &Policy, environment: &(impl Environment + ?Sized)) -> Result<Self> {
        policy.ensure_order(&environment.traits().variables)?;
        let own = environment.actions();
        let mut actions = Vec::new();
        for (action, place) in policy.actions().iter().zip(policy.actions().positions_in(&own)) {
            let Some(place) = place else { invalid!("the policy's action '{action}' is not one of the environment's") };
            actions.push(place);
        }
        Ok(Self { policy: policy.in_order_of(&environment.traits().variables), actions, action_count: own.len() })
    }

    /// The action for the step with this number, from 0, if the policy has one that is allowed.
    pub fn choose(&self, percept: &Percept, step: u64, rng: &mut Rng) -> Result<Option<usize>> {
        let steps_left = self.policy.horizon().map_or(u64::MAX, |horizon| horizon.saturating_sub(step).max(1));
        let own = |allowed: &Vec<u32>| {
            (0..).zip(&self.actions).filter(|own| allowed.binary_search(own.1).is_ok()).map(|own| own.0).collect()
        };
        let allowed: Option<Vec<u32>> = percept.allowed.as_ref().map(own);
        let chosen = self.policy.sample(&percept.observation, allowed.as_deref(), steps_left, rng)?;
        Ok(chosen.map(|action| self.actions[action] as usize))
    }

    /// The action where the policy has none of its own.
    pub fn otherwise(&self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        let fallback =
            self.policy.fallback_among(percept.allowed.as_deref(), |action| Some(self.actions[action as usize]));
        fallback.map_or_else(|| self.any(percept, rng), Ok)
    }

    pub fn any(&self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        percept.any_action(self.action_count, rng)
    }
}
