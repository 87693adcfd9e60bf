//! Learning with a model as the simulator. The agent sees only its transitions; the model serves to score it.

use smallvec::SmallVec;

use super::agents::{AnyAgent, ForAgents};
use super::interaction::{LANES, Position, Until, step_in_lockstep};
use super::parts::{Agent, Metrics};
use super::results::{Learned, Naming, Scorer};
use super::settings::{LearnSettings, Resolved};
use super::trainer::{Batch, Trainee, Trainer, train};
use crate::env::{Simulator, World};
use crate::model::Model;
use crate::space::State;
use crate::support::{Monitor, NONE, Result, invalid};

/// Runs that are trained together hold all their tables at once.
const MOST_PAIRS_TOGETHER: usize = 8_000_000;

/// What all the runs on one model, start and discount can share.
pub(crate) struct SimulatedModel {
    pub model: Model,
    simulator: Simulator,
    pub scorer: Scorer,
    pub fingerprint: u64,
}

/// One agent's run on a model.
#[derive(Clone, Debug)]
pub(crate) struct ModelRun {
    pub trainer: Trainer<State>,
    pub agent: AnyAgent,
    pub fingerprint: u64,
}

/// Episodes are cut once the discount has made the rest negligible, so that the agent is neither trapped for good nor
/// kept from the start.
pub(super) fn usual_episode_limit(discount: Option<f64>, states: usize) -> u64 {
    match discount {
        Some(discount @ ..1.0) => (10.0 / (1.0 - discount)).round().clamp(100.0, 1e5) as u64,
        _ => 1000.max(10 * states as u64),
    }
}

/// The settings for a model.
pub(crate) fn resolve_for(model: &Model, settings: &LearnSettings) -> Result<Resolved> {
    if settings.cuts_observations() {
        invalid!("bins and tiles are for observations that cannot be listed; a model's states need neither");
    }
    if settings.rollouts.is_some() {
        invalid!("a policy learned on a model is scored exactly, so it needs no rollouts; leave them out");
    }
    let limit =
        usual_episode_limit(settings.discount.or(model.discount()).filter(|_| !settings.average), model.states().len());
    settings.resolve(model.discount(), model.episode_limit().or(Some(limit)), true)
}

impl SimulatedModel {
    pub fn new(model: &Model, settings: &Resolved, monitor: &mut Monitor) -> Result<Self> {
        let model = settings.given.start.iter().try_fold(model.listed(monitor)?, Model::with_start_state)?;
        let (simulator, scorer) = (Simulator::new(&model)?, Scorer::new(&model, &settings.given, monitor)?);
        Ok(Self { fingerprint: model.fingerprint(), model, simulator, scorer })
    }

    /// Trains runs that differ only in their seeds.
    pub fn train(&self, runs: &mut [ModelRun], monitor: &mut Monitor) -> Result<()> {
        let mut runs: Vec<_> = runs.iter_mut().map(|run| (&mut run.trainer, &mut run.agent)).collect();
        let interact = |batches: &mut [Batch<State, AnyAgent>]| {
            let parts = batches.iter_mut().map(|batch| (&mut *batch.agent, (&mut *batch.position, batch.until)));
            let (agents, mut positions): (SmallVec<_, 8>, SmallVec<_, 8>) = parts.unzip();
            AnyAgent::apply(agents, Interaction { simulator: &self.simulator, positions: &mut positions })
        };
        train(&mut runs, interact, Some(&self.scorer), monitor)
    }

    /// How many runs are best trained together.
    pub fn lanes(&self) -> usize {
        if self.simulator.is_large() { (MOST_PAIRS_TOGETHER / self.model.pair_count()).clamp(1, LANES) } else { 1 }
    }
}

impl AnyAgent {
    /// What it has learned, as an agent whose states are those of `model`.
    pub fn learned(&self, model: &Model, with_model: bool) -> Result<Learned> {
        let naming = Naming {
            states: model.states().clone(),
            actions: model.actions().clone(),
            place: &|state| state as u32,
            action_of: &|state, action| model.actions_in(state).get(action).copied().unwrap_or(NONE),
            start: &model.start(),
            is_cost: model.is_cost(),
        };
        Learned::new(self, &naming, with_model)
    }
}

impl Trainee for AnyAgent {
    fn metrics(&self) -> Metrics {
        self.values().metrics
    }

    fn follow_schedules(&mut self, settings: &Resolved, progress: f64, largest_reward: f64) {
        self.values_mut().follow_schedules(settings, progress, largest_reward);
    }

    fn learned_on(&self, model: &Model) -> Result<Option<Learned>> {
        self.learned(model, false).map(Some)
    }
}

/// One batch of the training loop for each of several runs, compiled for their kind of agent.
struct Interaction<'a, 'p> {
    simulator: &'a Simulator,
    positions: &'a mut [(&'p mut Position<State>, Until)],
}

impl ForAgents for Interaction<'_, '_> {
    type Output = Result<()>;

    fn apply<A: Agent>(self, agents: &mut [&mut A]) -> Result<()> {
        let (simulator, mut steps) = (self.simulator, self.positions[0].0.totals.steps..self.positions[0].1.steps);
        let is_in_step = |(position, own): &(&mut Position<State>, Until)| {
            (position.totals.steps..own.steps) == steps && own.episodes == u64::MAX
        };
        if simulator.is_large() && agents.len() > 1 && self.positions.iter().all(is_in_step) {
            let runs = self.positions.iter_mut().zip(agents);
            let mut runs: Vec<_> = runs.map(|(run, agent)| (&mut *run.0, &mut **agent)).collect();
            return steps.try_for_each(|_| step_in_lockstep(simulator, &mut runs));
        }
        agents.iter_mut().zip(self.positions).try_for_each(|(agent, (position, until))| match simulator.prefetching() {
            Some(prefetching) => alone(prefetching, *agent, position, *until),
            None => alone(simulator, *agent, position, *until),
        })
    }
}

/// As a function of its own with a local copy of the position, the loop keeps the generator and the counters in
/// registers.
#[inline(never)]
fn alone<A: Agent>(
    mut world: impl World<State>,
    agent: &mut A,
    position: &mut Position<State>,
    until: Until,
) -> Result<()> {
    let mut local = position.clone();
    let result = local.interact(&mut world, agent, until);
    *position = local;
    result
}

impl ModelRun {
    pub fn new(simulated: &SimulatedModel, settings: Resolved) -> Self {
        let (mut agent, mut trainer) = (AnyAgent::new(&settings), Trainer::new(settings));
        let dynamics = simulated.model.dynamics();
        (0..dynamics.states())
            .for_each(|state| agent.add_state(dynamics.pairs(state).len(), &mut trainer.position.rng));
        Self { trainer, agent, fingerprint: simulated.fingerprint }
    }
}
