//! A model as a table of transitions in any order.

use super::mdp::{Model, signed};
use super::pairs::{Pairs, Rewards};
use crate::space::{Interner, Label, Labels};
use crate::support::{Error, Jagged, NONE, Result, invalid, limits};

/// One row for each transition, in any order, with states and actions given by index.
/// Rows that repeat a state, action and next state add up, each with its own reward.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// The state that each row leaves.
    pub state: Vec<u32>,
    /// The action, or [`Model::NO_ACTION`].
    pub action: Vec<u32>,
    /// The next state, or [`Model::END`].
    pub next: Vec<u32>,
    /// The probability.
    pub probability: Vec<f64>,
    /// The reward.
    pub reward: Vec<f64>,
    /// The rows, rising, that end the episode although they name a next state.
    pub terminating: Vec<u32>,
}

impl Rows {
    /// Adds a row.
    pub fn push(&mut self, state: u32, action: u32, next: u32, probability: f64, reward: f64) {
        self.state.push(state);
        self.action.push(action);
        self.next.push(next);
        self.probability.push(probability);
        self.reward.push(reward);
    }

    /// Makes the row added last end the episode.
    pub fn terminate_last(&mut self) {
        self.terminating.extend((self.state.len() as u32).checked_sub(1));
    }

    /// Validates the rows and makes the model. An [`Error::Row`] counts rows in the order given.
    pub fn build(mut self, states: Labels, actions: Labels) -> Result<Model> {
        let len = self.state.len();
        limits::ensure_at_most(len as f64, limits::TRANSITIONS, "transitions")?;
        if [self.action.len(), self.next.len(), self.probability.len(), self.reward.len()] != [len; 4]
            || self.state.iter().any(|&state| state as usize >= states.len())
        {
            invalid!("the columns differ in length, or name a state that has no label");
        }
        let order = (!self.state.iter().zip(&self.action).is_sorted()).then(|| self.sort(states.len()));
        self.into_pairs(&states).and_then(|pairs| pairs.build(states, actions)).map_err(|error| match (error, order) {
            (Error::Row { row, message }, Some(order)) => Error::Row { row: order[row] as usize, message },
            (error, _) => error,
        })
    }

    /// Builds an estimated model, from rewards that are to be reported as costs if `is_cost` is set.
    pub(crate) fn build_estimate(mut self, states: Labels, actions: Labels, is_cost: bool) -> Result<Model> {
        self.reward.iter_mut().for_each(|reward| *reward = signed(is_cost, *reward));
        self.build(states, actions).map(|model| if is_cost { model.into_costs() } else { model }.into_estimate())
    }

    /// Sorts by state and action, and returns where each row came from.
    fn sort(&mut self, states: usize) -> Vec<u32> {
        let mut by_state =
            Jagged::group(states, self.state.iter().zip(0u32..).map(|(&state, row)| (state as usize, row)));
        for state in 0..states {
            by_state.row_mut(state).sort_by_key(|&row| self.action[row as usize]);
        }
        let order = by_state.items;
        fn reorder<T: Copy>(column: &mut Vec<T>, order: &[u32]) {
            *column = order.iter().map(|&row| column[row as usize]).collect();
        }
        [&mut self.state, &mut self.action, &mut self.next].into_iter().for_each(|column| reorder(column, &order));
        [&mut self.probability, &mut self.reward].into_iter().for_each(|column| reorder(column, &order));
        if !self.terminating.is_empty() {
            let terminates = |&row: &u32| self.terminating.binary_search(&order[row as usize]).is_ok();
            self.terminating = (0..order.len() as u32).filter(terminates).collect();
        }
        order
    }

    fn into_pairs(self, states: &Labels) -> Result<Pairs> {
        let (mut first_pair, mut action, mut first_outcome) =
            (Vec::with_capacity(states.len() + 1), Vec::new(), Vec::new());
        let mut previous = None;
        for (row, (&state, &own_action)) in self.state.iter().zip(&self.action).enumerate() {
            if previous == Some((state, own_action)) {
                continue;
            }
            if own_action == NONE && previous.is_some_and(|(earlier, _)| earlier == state) {
                let state = states.get(state as usize);
                let message =
                    format!("state '{state}': this row has no action, but the state's other rows do; name it");
                return Err(Error::Row { row, message });
            }
            first_pair.resize(state as usize + 1, action.len() as u32);
            action.push(own_action);
            first_outcome.push(row as u32);
            previous = Some((state, own_action));
        }
        first_pair.resize(states.len() + 1, action.len() as u32);
        first_outcome.push(self.state.len() as u32);
        let Self { next, probability, reward, terminating, .. } = self;
        let rewards = Rewards::PerOutcome(reward);
        Ok(Pairs { first_pair, action, first_outcome, next, probability, rewards, terminating })
    }
}

/// Builds a model from labelled transitions. States and actions are numbered as they first appear.
///
/// ```
/// let mut machine = glie::ModelBuilder::default();
/// machine.add("good", "run", "good", 0.9, 10.0).add("good", "run", "worn", 0.1, 10.0);
/// machine.add("worn", "run", "worn", 1.0, 2.0).add("worn", "repair", "good", 1.0, -5.0);
/// let model = machine.build()?;
/// assert_eq!(model.states().len(), 2);
/// # Ok::<(), glie::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ModelBuilder {
    states: Interner,
    actions: Interner,
    rows: Rows,
}

impl ModelBuilder {
    /// Declares a state, which fixes its place in the order, and returns that place.
    pub fn state(&mut self, label: impl Into<Label>) -> u32 {
        self.states.insert_full(label.into()).0 as u32
    }

    /// Declares an action, which fixes its place in the order, and returns that place.
    pub fn action(&mut self, label: impl Into<Label>) -> u32 {
        self.actions.insert_full(label.into()).0 as u32
    }

    /// Adds a transition. A state that is given none is terminal and worth 0.
    pub fn add(
        &mut self,
        state: impl Into<Label>,
        action: impl Into<Label>,
        next_state: impl Into<Label>,
        probability: f64,
        reward: f64,
    ) -> &mut Self {
        let (state, action, next) = (self.state(state), self.action(action), self.state(next_state));
        self.rows.push(state, action, next, probability, reward);
        self
    }

    /// Adds an outcome that ends the episode.
    pub fn add_ending(
        &mut self,
        state: impl Into<Label>,
        action: impl Into<Label>,
        probability: f64,
        reward: f64,
    ) -> &mut Self {
        let (state, action) = (self.state(state), self.action(action));
        self.rows.push(state, action, Model::END, probability, reward);
        self
    }

    /// Adds a terminal state that is worth its own reward R(s).
    pub fn add_terminal(&mut self, state: impl Into<Label>, reward: f64) -> &mut Self {
        let state = self.state(state);
        self.rows.push(state, Model::NO_ACTION, Model::END, 1.0, reward);
        self
    }

    /// Validates the transitions and makes the model.
    pub fn build(self) -> Result<Model> {
        let (states, actions): (Labels, Labels) =
            (self.states.into_iter().collect(), self.actions.into_iter().collect());
        states.ensure_told_apart("states")?;
        actions.ensure_told_apart("actions")?;
        self.rows.build(states, actions)
    }
}
