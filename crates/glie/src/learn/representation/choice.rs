//! An agent for an environment, in whichever representation the warm-up chooses.

use super::forward_view::ForwardView;
use super::state_indexer::StateIndexer;
use super::warm_up::{Chosen, WarmUp};
use crate::approx::{QFunction, Tiles};
use crate::env::{Percept, Step};
use crate::learn::interaction::Actor;
use crate::learn::parts::Metrics;
use crate::learn::results::Learned;
use crate::learn::settings::Resolved;
use crate::learn::trainer::Trainee;
use crate::model::{Model, signed};
use crate::policy::Policy;
use crate::space::Labels;
use crate::support::{Result, Rng};

#[derive(Clone, Debug)]
pub(crate) enum Representation {
    WarmingUp(Box<WarmUp>),
    Table(Box<StateIndexer>),
    Tiles(Box<ForwardView<Tiles>>),
}

impl Representation {
    /// Gives the warm-up its next observation, and hands over to the agent once it has chosen.
    #[inline]
    fn warm_up(&mut self, percept: &Percept) -> Result<()> {
        let Self::WarmingUp(warm_up) = self else { return Ok(()) };
        let (chosen, WarmUp { settings, action_count, .. }) = (warm_up.see(&percept.observation)?, &**warm_up);
        match chosen {
            Some(Chosen::Table(bins)) => *self = Self::Table(StateIndexer::new(settings, *action_count, bins).into()),
            Some(Chosen::Tiles(tiles)) => *self = Self::Tiles(ForwardView::new(settings, tiles, *action_count).into()),
            None => {}
        }
        Ok(())
    }

    /// What it has learned. A table's states are in the order of `states`, if those are all that it met.
    pub fn learned(
        &self,
        actions: &Labels,
        states: Option<&Labels>,
        with_model: bool,
        is_cost: bool,
    ) -> Result<Learned> {
        let learned = match self {
            Self::WarmingUp(_) => Learned::only(Policy::new(Labels::default(), actions.clone(), &[])?, f64::NAN),
            Self::Table(indexer) => indexer.learned(actions, states, with_model, is_cost)?,
            Self::Tiles(agent) => Learned::only(
                Policy::greedy(QFunction::Tiles(agent.function.clone()), actions.clone()),
                signed(is_cost, agent.start_value()?),
            ),
        };
        Ok(Learned { is_cost, ..learned })
    }
}

impl Trainee for Representation {
    fn metrics(&self) -> Metrics {
        match self {
            Self::WarmingUp(_) => Metrics::default(),
            Self::Table(indexer) => indexer.agent.values().metrics,
            Self::Tiles(agent) => agent.metrics,
        }
    }

    fn follow_schedules(&mut self, settings: &Resolved, progress: f64, largest_reward: f64) {
        match self {
            Self::WarmingUp(warm_up) => warm_up.note_progress(&settings.given, progress),
            Self::Table(indexer) => indexer.agent.values_mut().follow_schedules(settings, progress, largest_reward),
            Self::Tiles(agent) => agent.follow_schedules(settings, progress),
        }
    }

    fn learned_on(&self, model: &Model) -> Result<Option<Learned>> {
        let Self::Table(indexer) = self else { return Ok(None) };
        let learned = indexer.learned(model.actions(), Some(model.states()), false, false)?;
        Ok(Some(learned).filter(|learned| learned.policy.states() == model.states()))
    }
}

impl Actor<Percept> for Representation {
    #[inline]
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        percept.ensure_actions()?;
        self.warm_up(percept)?;
        match self {
            Self::WarmingUp(warm_up) => percept.any_action(warm_up.action_count, rng),
            Self::Table(indexer) => indexer.act(percept, rng),
            Self::Tiles(agent) => agent.act(percept, rng),
        }
    }

    #[inline]
    fn observe(&mut self, percept: &Percept, action: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        match self {
            Self::WarmingUp(warm_up) => {
                warm_up.in_episode = true;
                Ok(())
            }
            Self::Table(indexer) => indexer.observe(percept, action, step, rng),
            Self::Tiles(agent) => agent.observe(percept, action, step, rng),
        }
    }

    fn end_episode(&mut self) {
        match self {
            Self::WarmingUp(warm_up) => warm_up.in_episode = false,
            Self::Table(indexer) => indexer.end_episode(),
            Self::Tiles(agent) => agent.end_episode(),
        }
    }
}
