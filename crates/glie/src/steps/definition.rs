//! All that decides the states, transitions and rewards of a problem that is given by its step.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::function::StepFunction;
use crate::program::{Program, Runner};
use crate::space::{Labels, Product};
use crate::support::{Error, Result, saved_forms};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Program(Arc<Program>),
    #[serde(skip)]
    Function(Arc<dyn StepFunction>),
}

impl std::fmt::Debug for Step {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(if let Self::Program(_) = self { "Program" } else { "Function" })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub product: Product,
    pub actions: Labels,
    pub step: Step,
    /// The states are those that can be reached from this one, or else all combinations.
    pub root: Option<Vec<i64>>,
    pub is_cost: bool,
}

saved_forms! {
    Definition { product: Product, actions: Labels, step: Step, root: Option<Vec<i64>>, is_cost: bool }
}

impl Definition {
    /// The indices of the actions that `state` allows.
    pub fn allowed(&self, state: &[i64]) -> Result<Vec<u32>> {
        let mut allowed = Vec::new();
        match &self.step {
            Step::Program(program) => {
                let runner = Runner::new(program);
                runner.list_allowed(&mut runner.allowed.registers(), state, self.actions.len(), &mut allowed);
            }
            Step::Function(function) => {
                for action in 0..self.actions.len() {
                    allowed.extend(function.allows(state, action)?.then_some(action as u32));
                }
            }
        }
        Ok(allowed)
    }

    /// Adds the state and the action to a message of glie's own.
    pub fn placed(&self, error: Error, state: &[i64], action: usize) -> Error {
        let Error::Invalid(message) = error else { return error };
        let (state, action) = (self.product.describe(state), self.actions.get(action));
        Error::Invalid(format!("{message}. That is in state {state}, with action {action}"))
    }
}
