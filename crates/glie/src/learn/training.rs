//! Learning with a model as the simulator. The agent sees only its transitions; the model serves to score it.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::agents::{AnyAgent, ForAgents};
use super::interaction::{LANES, Position, Until, step_abreast};
use super::learned::{Learned, Naming};
use super::resolved::Resolved;
use super::run::{Checkpoint, Run, Saved};
use super::score::Scorer;
use super::session::{Pace, Session};
use super::settings::LearnSettings;
use crate::env::{Simulator, World};
use crate::model::Model;
use crate::space::State;
use crate::support::{Monitor, NONE, Result, invalid};

/// Runs that are trained together hold all their tables at once.
const MOST_PAIRS_ABREAST: usize = 8_000_000;

/// What all the runs on one model, start and discount can share.
pub(crate) struct Arena {
    model: Model,
    simulator: Simulator,
    scorer: Scorer,
    fingerprint: u64,
}

/// One agent's run on a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Training {
    pub session: Session<State>,
    agent: AnyAgent,
    fingerprint: u64,
}

/// The settings for a model. Without a limit, episodes are cut once the discount has made the rest negligible, so that
/// the agent is neither trapped for good nor kept from the start.
pub(crate) fn recipe_for(model: &Model, settings: &LearnSettings) -> Result<Resolved> {
    if settings.bins.is_some() || settings.tilings.is_some() {
        invalid!("bins and tilings are for observations that cannot be listed; a model's states need neither");
    }
    if settings.rollouts.is_some() {
        invalid!("a policy learned on a model is scored exactly, so it needs no rollouts; leave them out");
    }
    let limit = match settings.discount.or(model.discount()) {
        Some(discount @ ..1.0) => (10.0 / (1.0 - discount)).round().clamp(100.0, 1e5) as u64,
        _ => 1000.max(10 * model.states().len() as u64),
    };
    Resolved::new(settings, model.discount(), model.episode_limit().or(Some(limit)), true)
}

impl Arena {
    pub fn new(model: &Model, recipe: &Resolved, monitor: &mut Monitor) -> Result<Self> {
        let model = recipe
            .settings
            .start
            .as_deref()
            .map_or(Ok(model.clone()), |start| model.clone().with_start_state(start))?;
        let (simulator, scorer) = (Simulator::new(&model)?, Scorer::new(&model, recipe.discount, monitor)?);
        Ok(Self { fingerprint: model.fingerprint(), model, simulator, scorer })
    }

    /// How many runs are best trained together.
    pub fn lanes(&self) -> usize {
        if self.simulator.is_large() { (MOST_PAIRS_ABREAST / self.model.pair_count()).clamp(1, LANES) } else { 1 }
    }

    fn estimate(&self, agent: &AnyAgent, with_model: bool) -> Result<Learned> {
        let model = &self.model;
        let naming = Naming {
            states: model.states().clone(),
            actions: model.actions().clone(),
            place: &|state| state as u32,
            action_of: &|state, action| model.actions_in(state).get(action).copied().unwrap_or(NONE),
            start: &model.start(),
            is_cost: model.is_cost(),
        };
        Learned::new(agent, &naming, with_model)
    }

    /// Runs trainings that differ only in their seeds until their budgets are spent, or the monitor stops them.
    pub fn train(&self, trainings: &mut [Training], monitor: &mut Monitor) -> Result<()> {
        let mut pace = Pace::new();
        loop {
            let mut running: smallvec::SmallVec<[_; 8]> =
                trainings.iter_mut().filter(|training| !training.session.is_finished()).collect();
            let Some(first) = running.first().map(|training| &training.session) else { return Ok(()) };
            if monitor.report("steps", first.walk.totals.steps, Some(first.progress())) {
                return Ok(());
            }
            let (began, before, count) = (Instant::now(), first.walk.totals.steps, running.len());
            let (agents, walks): (smallvec::SmallVec<[_; 8]>, smallvec::SmallVec<[_; 8]>) = (running.iter_mut())
                .map(|Training { session, agent, .. }| {
                    let until = session.next_stop(pace.batch);
                    (agent, (&mut session.walk, until))
                })
                .unzip();
            AnyAgent::apply(agents, Stretch { simulator: &self.simulator, walks: &mut { walks } })?;
            let seconds = pace.took(running[0].session.walk.totals.steps - before, began);

            for Training { session, agent, .. } in running {
                session.seconds += seconds / count as f64;
                if let Some(progress) = session.take_tuning() {
                    agent.values_mut().retune(&session.recipe, progress, session.walk.largest_reward);
                }
                if session.is_mark_due() {
                    let measured = self.scorer.is_due(session);
                    let score = measured.then(|| self.scorer.score(&self.estimate(agent, false)?)).transpose()?;
                    session.curve.push(session.mark(agent.values().gauges, score.map(|score| score.learned)));
                }
            }
        }
    }

    pub fn finish(&self, training: Training) -> Result<Run> {
        let estimate = self.estimate(&training.agent, true)?;
        let score = self.scorer.score(&estimate)?;
        let now = training.session.mark(training.agent.values().gauges, Some(score.learned));
        let mut run = Run::new(&training.session, now, estimate, &self.model.start(), self.model.is_cost());
        (run.score, run.problem) = (Some(score), Some(self.model.clone()));
        run.name = self.model.name().map(String::from);
        (run.variables, run.policy) = (self.model.variables().to_vec(), run.policy.of_model(&self.model));
        run.interrupted = !training.session.is_finished();
        run.checkpoint = Some(Checkpoint(Saved::OnModel(Box::new(training))));
        Ok(run)
    }
}

/// One stretch of the training loop for each of several runs.
struct Stretch<'a, 'w> {
    simulator: &'a Simulator,
    walks: &'a mut [(&'w mut Position<State>, Until)],
}

impl ForAgents for Stretch<'_, '_> {
    type Output = Result<()>;

    fn apply<A: Agent>(self, agents: &mut [&mut A]) -> Result<()> {
        let (simulator, until) = (self.simulator, self.walks[0].1);
        let is_in_step = |(walk, own): &(&mut Position<State>, Until)| {
            (walk.totals.steps, own.steps, own.episodes) == (self.walks[0].0.totals.steps, until.steps, u64::MAX)
        };
        if simulator.is_large() && agents.len() > 1 && self.walks.iter().all(is_in_step) {
            let mut steps = self.walks[0].0.totals.steps..until.steps;
            let mut runs: Vec<_> =
                self.walks.iter_mut().zip(agents).map(|(run, agent)| (&mut *run.0, &mut **agent)).collect();
            return steps.try_for_each(|_| step_abreast(simulator, &mut runs));
        }
        for (agent, (walk, until)) in agents.iter_mut().zip(self.walks) {
            match simulator.foreseeing() {
                Some(foreseeing) => alone(foreseeing, *agent, walk, *until)?,
                None => alone(simulator, *agent, walk, *until)?,
            }
        }
        Ok(())
    }
}

/// As a function of its own with a local copy of the walk, the loop keeps the generator and the counters in registers.
#[inline(never)]
fn alone<A: Agent>(
    mut world: impl World<State>,
    agent: &mut A,
    walk: &mut Position<State>,
    until: Until,
) -> Result<()> {
    let mut local = walk.clone();
    let result = local.train(&mut world, agent, until);
    *walk = local;
    result
}

impl Training {
    pub fn new(arena: &Arena, recipe: Resolved) -> Self {
        let (mut agent, mut session) = (AnyAgent::new(&recipe), Session::new(recipe));
        let dynamics = arena.model.dynamics();
        (0..dynamics.states()).for_each(|state| agent.add_state(dynamics.pairs(state).len(), &mut session.walk.rng));
        Self { session, agent, fingerprint: arena.fingerprint }
    }

    pub fn ensure_belongs_to(&self, arena: &Arena) -> Result<()> {
        if self.fingerprint != arena.fingerprint {
            invalid!("the saved run was made on another problem; give the same one, or start a new run");
        }
        Ok(())
    }
}
