//! A model as an environment, for agents that read its states as observations.

use std::sync::Arc;

use super::environment::{Environment, Step, Traits};
use super::simulator::Simulator;
use crate::model::Model;
use crate::space::{Label, Labels, Observation, State};
use crate::support::{Result, Rng};

#[derive(Clone)]
pub(crate) struct ModelEnvironment {
    model: Model,
    simulator: Arc<Simulator>,
    episode_limit: u64,
    state: State,
}

impl ModelEnvironment {
    pub fn new(model: Model, episode_limit: u64) -> Result<Self> {
        Ok(Self { simulator: Simulator::new(&model)?.into(), model, episode_limit, state: 0 })
    }

    fn actions_here(&self) -> &[u32] {
        self.model.actions_in(self.state)
    }
}

impl Environment for ModelEnvironment {
    type Observation = Label;

    fn actions(&self) -> Labels {
        self.model.actions().clone()
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Label> {
        self.state = self.simulator.start(rng);
        Ok(self.model.states().get(self.state))
    }

    fn step(&mut self, action: usize, rng: &mut Rng) -> Result<Step<Label>> {
        let place = self.actions_here().binary_search(&(action as u32)).unwrap_or(0);
        let Step { observation: next, reward, episode } = self.simulator.sample(self.state, place, rng);
        // An ending may name no state.
        self.state = if next < self.model.states().len() { next } else { self.state };
        Ok(Step { observation: self.model.states().get(self.state), reward, episode })
    }

    /// A state that moves on by itself takes the first action to mean that.
    fn allowed(&self) -> Option<Vec<u32>> {
        Some(if self.actions_here().is_empty() { vec![0] } else { self.actions_here().to_vec() })
    }

    fn traits(&self) -> Traits {
        Traits {
            name: self.model.name().map(String::from),
            discount: self.model.discount(),
            episode_limit: Some(self.episode_limit),
            states: Some(self.model.states().clone()),
            bounds: Vec::new(),
            variables: self.model.variables().to_vec(),
            is_cost: self.model.is_cost(),
        }
    }

    fn model(&self) -> Option<Model> {
        Some(self.model.clone())
    }

    fn restore(&mut self, observation: &Observation) -> bool {
        self.model.states().find(&observation.label()).map(|state| self.state = state).is_some()
    }
}
