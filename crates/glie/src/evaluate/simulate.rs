//! Making a log from a problem and a policy.

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::episodes::{Episodes, Taken};
use super::follower::Follower;
use super::streams::{Row, Streams};
use crate::env::{Environment, Episode, Percept, Step, StepEnvironment, World};
use crate::model::{Model, StepModel, signed};
use crate::policy::Policy;
use crate::space::{Interner, Labels};
use crate::support::{Monitor, Result, Rng, Settings, invalid, settings};

pub use crate::env::Simulator;

/// Where nothing else limits them, episodes are cut here, so that a log is not all one trap.
const EPISODE_LIMIT: u64 = 1000;

/// The settings of a [`Simulation`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct SimulateSettings {
    /// How many rows to write
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().steps, value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::count")]
    pub steps: u64,
    /// The chance of a random action in place of the policy's
    #[cfg_attr(feature = "clap", arg(long, value_name = "E", default_value_t))]
    pub epsilon: f64,
    /// The same seed gives the same log
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", default_value_t))]
    #[serde(deserialize_with = "settings::count")]
    pub seed: u64,
    /// Begin every episode in this state
    #[cfg_attr(feature = "clap", arg(long, value_name = "STATE", allow_hyphen_values = true))]
    #[serde(deserialize_with = "settings::optional_text")]
    pub start: Option<String>,
    /// Cut episodes short after this many steps; by default the problem's own limit, or 1000
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub episode_limit: Option<u64>,
}

impl Default for SimulateSettings {
    fn default() -> Self {
        Self { steps: 10_000, epsilon: 0.0, seed: 0, start: None, episode_limit: None }
    }
}

impl Settings for SimulateSettings {}

/// One row of a simulated log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Logged {
    /// The episode, from 0.
    pub episode: u64,
    /// The step within it, from 0.
    pub step: u64,
    /// The state's index.
    pub state: u32,
    /// The action's index, or [`Model::NO_ACTION`].
    pub action: u32,
    /// The reward, or the cost in a model of costs.
    pub reward: f64,
    /// The next state's index, or [`Model::END`].
    pub next: u32,
    /// Whether the episode goes on.
    pub outcome: Episode,
}

enum Source<'a> {
    Model(Box<Episodes>),
    Environment {
        world: Box<dyn World<Percept> + 'a>,
        actions: Labels,
        follower: Follower,
        at: Option<Percept>,
    },
    /// `at` is the lane and the place of the next row.
    Program {
        steps: StepModel,
        streams: Box<Streams>,
        at: (usize, usize),
        keys: Option<Interner<u64>>,
    },
}

/// A log that is made batch by batch, so that it need not fit in memory.
pub struct Simulation<'a> {
    source: Source<'a>,
    variables: Vec<String>,
    is_cost: bool,
    settings: SimulateSettings,
    limit: u64,
    rng: Rng,
    rows: u64,
    episode: u64,
    step: u64,
}

impl<'a> Simulation<'a> {
    /// Follows `policy` on a model.
    pub fn of_model(model: &Model, policy: &Policy, settings: &SimulateSettings) -> Result<Self> {
        let model = model.listed(&mut Monitor::default())?;
        let model = settings.start.iter().try_fold(model, Model::with_start_state)?;
        let variables = if model.bins().is_some() { Vec::new() } else { model.variables().to_vec() };
        let (limit, is_cost) = (model.episode_limit(), model.is_cost());
        let source = Source::Model(Episodes::new(model, policy, settings.epsilon)?.into());
        Ok(Self { variables, is_cost, ..Self::new(source, policy, limit, settings)? })
    }

    /// Follows `policy` through a problem's step, without listing its states.
    pub fn of_steps(steps: &StepModel, policy: &Policy, settings: &SimulateSettings) -> Result<Self> {
        let steps = settings.start.iter().try_fold(steps.clone(), StepModel::with_start_state)?;
        let settings = SimulateSettings { start: None, ..settings.clone() };
        let mut simulation = Self::of_owned(StepEnvironment::new(&steps), policy, &settings)?;
        if let Some(streams) = Streams::new(&steps, policy, settings.epsilon, simulation.limit) {
            simulation.source = Source::Program { steps, streams: streams.into(), at: (0, 0), keys: None };
        }
        Ok(simulation)
    }

    /// Follows `policy` in an environment.
    pub fn of_environment(
        environment: &'a mut (impl Environment + ?Sized),
        policy: &Policy,
        settings: &SimulateSettings,
    ) -> Result<Self> {
        Self::of_owned(environment, policy, settings)
    }

    fn of_owned(environment: impl Environment + 'a, policy: &Policy, settings: &SimulateSettings) -> Result<Self> {
        if settings.start.is_some() {
            invalid!("start is for a model; an environment decides for itself where episodes begin");
        }
        let (traits, follower) = (environment.traits(), Follower::new(policy, &environment)?);
        let (actions, world) = (environment.actions(), Box::new(environment));
        let source = Source::Environment { world, actions, follower, at: None };
        Ok(Self {
            variables: traits.variables,
            is_cost: traits.is_cost,
            ..Self::new(source, policy, traits.episode_limit, settings)?
        })
    }

    fn new(source: Source<'a>, policy: &Policy, limit: Option<u64>, settings: &SimulateSettings) -> Result<Self> {
        let limit = settings.episode_limit.or(policy.horizon()).or(limit).unwrap_or(EPISODE_LIMIT);
        if !(0.0..=1.0).contains(&settings.epsilon) {
            invalid!("epsilon is {}; it must be from 0 to 1", settings.epsilon);
        }
        if limit == 0 || settings.steps == 0 {
            invalid!("steps and episode_limit must be at least 1");
        }
        let (settings, rng, variables) = (settings.clone(), Rng::seed_from_u64(settings.seed), Vec::new());
        Ok(Self { source, variables, is_cost: false, settings, limit, rng, rows: 0, episode: 0, step: 0 })
    }

    /// The actions that rows are numbered by.
    pub fn actions(&self) -> Labels {
        match &self.source {
            Source::Model(episodes) => episodes.model.actions().clone(),
            Source::Environment { actions, .. } => actions.clone(),
            Source::Program { steps, .. } => steps.actions().clone(),
        }
    }

    /// The names of the variables that make up a state, where they are known.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Whether the rewards are costs.
    pub fn is_cost(&self) -> bool {
        self.is_cost
    }

    /// How many rows have been made, and how many will be.
    pub fn progress(&self) -> (u64, u64) {
        (self.rows, self.settings.steps)
    }

    /// How many episodes are over.
    pub fn episodes(&self) -> u64 {
        self.episode
    }

    /// Up to `most` further rows, with the states that they are numbered by. There are none once the log is complete.
    pub fn next_rows(&mut self, most: usize, monitor: &mut Monitor) -> Result<(Labels, Vec<Logged>)> {
        let left = (self.settings.steps - self.rows).min(1 << 26) as usize;
        let (mut rows, mut met) = (Vec::with_capacity(most.min(left)), Interner::default());
        if let Source::Program { steps, keys, .. } = &mut self.source {
            // Rows are numbered by all the states, unless those are many more than the rows.
            *keys = (steps.product().size() > 4.0 * most.min(left) as f64).then(Interner::default);
        }
        while rows.len() < most && self.rows < self.settings.steps {
            let (state, action, Step { observation: next, reward, episode: mut outcome }) = self.take_step(&mut met)?;
            self.rows += 1;
            if self.rows.is_multiple_of(64) {
                monitor.report("rows", self.rows, Some(self.rows as f64 / self.settings.steps as f64));
                monitor.check()?;
            }
            if outcome == Episode::Running && (self.step + 1 == self.limit || self.rows == self.settings.steps) {
                outcome = Episode::Truncated;
            }
            rows.push(Logged { episode: self.episode, step: self.step, state, action, reward, next, outcome });
            (self.episode, self.step) =
                if outcome == Episode::Running { (self.episode, self.step + 1) } else { (self.episode + 1, 0) };
        }
        let states = match &mut self.source {
            Source::Model(episodes) => episodes.model.states().clone(),
            Source::Environment { .. } => met.into_iter().collect(),
            Source::Program { steps, keys, .. } => {
                Labels::combined(steps.product(), keys.take().map(|keys| keys.into_iter().map(u128::from).collect()))
            }
        };
        Ok((states, rows))
    }

    #[inline(always)]
    fn take_step(&mut self, met: &mut Interner) -> Result<Taken> {
        let rng = &mut self.rng;
        match &mut self.source {
            Source::Model(episodes) => Ok(episodes.take(self.step, self.limit, self.settings.steps - self.rows, rng)),
            Source::Environment { world, follower, at, .. } => {
                let explores = self.settings.epsilon > 0.0 && rng.random_bool(self.settings.epsilon);
                let percept = at.take().filter(|_| self.step > 0).map_or_else(|| world.reset(rng), Ok)?;
                let chosen = if explores {
                    Some(follower.any(&percept, rng)?)
                } else {
                    follower.choose(&percept, self.step, rng)?
                };
                let action = chosen.map_or_else(|| follower.otherwise(&percept, rng), Ok)?;
                let Step { observation, reward, episode } = world.step(&percept, action, rng)?;
                let mut number = |percept: &Percept| met.insert_full(percept.observation.label()).0 as u32;
                let (state, next) = (number(&percept), number(at.insert(observation)));
                Ok((state, action as u32, Step { observation: next, reward: signed(self.is_cost, reward), episode }))
            }
            Source::Program { streams, at, keys, .. } => {
                while streams.rows.get(at.0).is_none_or(|rows| at.1 == rows.len()) {
                    *at = (at.0 + 1, 0);
                    if at.0 >= streams.rows.len() {
                        streams.fill(self.settings.steps - self.rows, rng)?;
                        at.0 = 0;
                    }
                }
                let Row { state, next, reward, action, episode } = streams.rows[at.0][at.1];
                at.1 += 1;
                let mut number = |key: u64| keys.as_mut().map_or(key as u32, |keys| keys.insert_full(key).0 as u32);
                Ok((
                    number(state),
                    action,
                    Step { observation: next.map_or(Model::END, |next| number(next.get() - 1)), reward, episode },
                ))
            }
        }
    }
}
