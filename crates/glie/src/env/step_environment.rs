//! A problem's step as an environment, which lists no states.

use rand::RngExt;

use super::environment::{Environment, Episode, Step, Traits};
use crate::model::{StepModel, signed};
use crate::program::{Lanes, Node, Runner};
use crate::space::{Labels, Observation};
use crate::steps::{self, Outcomes};
use crate::support::{Result, Rng, by_chance, invalid};

/// How many random combinations are tried for a first state that allows an action.
const START_TRIES: usize = 100_000;

/// A [`StepModel`], one step at a time. An observation is the tuple of the variables' values.
#[derive(Clone, Debug)]
pub struct StepEnvironment {
    steps: StepModel,
    compiled: Option<(Runner, Vec<Lanes<1>>, Vec<Lanes>)>,
    scratch: Outcomes,
    state: Vec<i64>,
    /// The actions that the state allows, unless every state allows them all.
    allowed: Option<Vec<u32>>,
}

impl StepEnvironment {
    /// The environment of `steps`.
    pub fn new(steps: &StepModel) -> Self {
        let compiled = steps.program().map(Runner::new).map(|runner| {
            let (step, allowed) = (runner.step.registers(), runner.allowed.registers());
            (runner, step, allowed)
        });
        let allowed = steps.program().is_none_or(|program| program.allowed != Node::ONE).then(Vec::new);
        let state = steps.product().variables().iter().map(|variable| variable.codes().start).collect();
        Self { steps: steps.clone(), compiled, scratch: Outcomes::new(steps.product()), state, allowed }
    }

    /// Goes to the state with these codes, and returns the actions that it allows, unless every state allows them all.
    pub(crate) fn enter(&mut self, state: impl IntoIterator<Item = i64>) -> Result<Option<&[u32]>> {
        self.state.iter_mut().zip(state).for_each(|(own, code)| *own = code);
        match (&mut self.allowed, &mut self.compiled) {
            (Some(allowed), Some((runner, _, registers))) => {
                runner.list_allowed(registers, &self.state, self.steps.actions().len(), allowed)
            }
            (Some(allowed), None) => *allowed = self.steps.definition.allowed(&self.state)?,
            (None, _) => {}
        }
        Ok(self.allowed.as_deref())
    }

    /// The codes of a first state.
    pub(crate) fn begin(&mut self, rng: &mut Rng) -> Result<&[i64]> {
        for _ in 0..START_TRIES {
            match by_chance(&self.steps.start, |start| start.1, rng.random()) {
                Some((codes, _)) => self.state.copy_from_slice(codes),
                None => (self.state.iter_mut().zip(self.steps.product().variables()))
                    .for_each(|(code, it)| *code = rng.random_range(it.codes())),
            }
            if self.enter([])?.is_none_or(|allowed| !allowed.is_empty()) {
                return Ok(&self.state);
            }
        }
        invalid!("no state was found to start in that allows an action; give such a start")
    }

    fn observation(&self) -> Observation {
        Observation::Discrete(self.steps.product().label(&self.state))
    }
}

impl Environment for StepEnvironment {
    type Observation = Observation;

    fn actions(&self) -> Labels {
        self.steps.actions().clone()
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Observation> {
        self.begin(rng)?;
        Ok(self.observation())
    }

    fn step(&mut self, action: usize, rng: &mut Rng) -> Result<Step<Observation>> {
        let (definition, state) = (&self.steps.definition, &mut self.state);
        if self
            .allowed
            .as_ref()
            .map_or(action >= definition.actions.len(), |all| all.binary_search(&(action as u32)).is_err())
        {
            invalid!("state {} does not allow action number {action}", definition.product.describe(state));
        }
        let (reward, is_over) = match (&definition.step, &mut self.compiled) {
            (steps::Step::Program(program), Some((runner, registers, _))) => {
                runner.advance(program, registers, state, action, rng)?
            }
            (steps::Step::Function(function), _) => function
                .sample(state, action, &mut self.scratch, rng)
                .map_err(|error| definition.placed(error, state, action))?,
            (steps::Step::Program(_), None) => unreachable!("a program has a runner"),
        };
        let is_over = is_over || self.enter([])?.is_some_and(<[u32]>::is_empty);
        let episode = if is_over { Episode::Terminated } else { Episode::Running };
        Ok(Step { observation: self.observation(), reward: signed(self.steps.is_cost(), reward), episode })
    }

    fn allowed(&self) -> Option<Vec<u32>> {
        self.allowed.clone()
    }

    fn traits(&self) -> Traits {
        let (steps, variables) = (&self.steps, self.steps.product().variables());
        let bounds = variables.iter().map(|variable| match (variable.listed(), variable.numbers()) {
            (None, _) => Some((variable.codes().start as f64, variable.codes().end as f64 - 1.0)),
            (_, numbers) => numbers.map(|all| crate::support::Extent::of(&all)).map(|extent| (extent.low, extent.high)),
        });
        Traits {
            name: steps.name().map(String::from),
            discount: steps.discount(),
            episode_limit: steps.episode_limit(),
            states: None,
            bounds: bounds.collect::<Option<_>>().unwrap_or_default(),
            variables: steps.product().names(),
            is_cost: steps.is_cost(),
        }
    }

    fn restore(&mut self, observation: &Observation) -> bool {
        self.steps.product().codes(&observation.label()).is_some_and(|codes| self.enter(codes).is_ok())
    }
}
