//! An agent for an environment, in whichever representation the settings or the observations call for.

use super::adaptive::Adaptive;
use super::census::surely_fits_table;
use super::forward_view::ForwardView;
use super::network_agent::NetworkAgent;
use super::state_indexer::StateIndexer;
use super::warm_up::{Chosen, WarmUp};
use crate::approx::{QFunction, Tiles};
use crate::env::{Percept, Step, Traits};
use crate::learn::agent_list::AgentKind;
use crate::learn::interaction::Actor;
use crate::learn::parts::Metrics;
use crate::learn::results::Learned;
use crate::learn::settings::{RepresentationKind, Resolved};
use crate::learn::trainer::Trainee;
use crate::model::{Model, signed};
use crate::policy::Policy;
use crate::space::Labels;
use crate::support::{Result, Rng, text};

#[derive(Clone, Debug)]
pub(crate) enum Representation {
    WarmingUp(Box<WarmUp>),
    Table(Box<StateIndexer>),
    Tiles(Box<ForwardView<Tiles>>),
    Network(Box<NetworkAgent>),
    Adaptive(Box<Adaptive>),
}

/// The agent that is learning now.
enum Current<'a> {
    None,
    Table(&'a StateIndexer),
    Tiles(&'a ForwardView<Tiles>),
    Network(&'a NetworkAgent),
}

/// Calls a method of whichever agent there is, or evaluates the last expression during the warm-up.
macro_rules! delegate {
    ($self:ident.$method:ident($($argument:expr),*), |$warm_up:ident| $otherwise:expr) => {
        match $self {
            Self::WarmingUp($warm_up) => $otherwise,
            Self::Table(agent) => agent.$method($($argument),*),
            Self::Tiles(agent) => agent.$method($($argument),*),
            Self::Network(agent) => agent.$method($($argument),*),
            Self::Adaptive(agent) => agent.$method($($argument),*),
        }
    };
}

impl Representation {
    pub fn new(settings: &Resolved, action_count: usize, traits: &Traits) -> Self {
        match settings.given.uses_network() {
            true => Self::Network(NetworkAgent::new(settings, action_count, traits.states.is_some()).into()),
            false => Self::WarmingUp(WarmUp::new(settings, action_count, &traits.bounds).into()),
        }
    }

    /// Gives the warm-up its next observation, and hands over to the agent once it has chosen.
    #[inline]
    fn warm_up(&mut self, percept: &Percept) -> Result<()> {
        let Self::WarmingUp(warm_up) = self else { return Ok(()) };
        let is_free =
            warm_up.settings.agent == AgentKind::Auto && warm_up.settings.given.fixed_representation().is_none();
        let is_adaptive = is_free
            && warm_up.sample.is_empty()
            && !percept.observation.is_name()
            && !surely_fits_table(&percept.observation, &warm_up.bounds, warm_up.action_count, &warm_up.settings);
        let chosen = if is_adaptive { None } else { warm_up.see(&percept.observation)? };
        let WarmUp { ref settings, action_count, lane, .. } = **warm_up;
        *self = match chosen {
            Some(Chosen::Table(bins)) => Self::Table(StateIndexer::new(settings, action_count, bins).into()),
            Some(Chosen::Tiles(tiles)) => Self::Tiles(ForwardView::new(settings, tiles, action_count).into()),
            None if is_adaptive => Self::Adaptive(Adaptive::new(settings, action_count).into()),
            None => return Ok(()),
        };
        self.switch_to(lane);
        Ok(())
    }

    fn current(&self) -> Current<'_> {
        match self {
            Self::WarmingUp(_) => Current::None,
            Self::Table(indexer) => Current::Table(indexer),
            Self::Tiles(agent) => Current::Tiles(agent),
            Self::Network(agent) => Current::Network(agent),
            Self::Adaptive(agent) => match (&agent.table, &agent.network) {
                (Some(indexer), _) => Current::Table(indexer),
                (None, network) => network.as_ref().map_or(Current::None, Current::Network),
            },
        }
    }

    pub fn is_network(&self) -> bool {
        matches!(self.current(), Current::Network(_))
    }

    /// What a summary should say of its choices.
    pub fn notes(&self) -> Vec<String> {
        let (mut notes, step) = (Vec::new(), |step: u64| text::count(step as f64));
        if let Self::Adaptive(agent) = self
            && let Some(&last) = agent.changes.last()
        {
            let (kind, why) = match agent.table {
                Some(_) => (RepresentationKind::Table, "had come to repeat"),
                None => (RepresentationKind::Network, "did not repeat enough for a table"),
            };
            notes.push(format!("At step {} it chose a {kind}, since the observations {why}.", step(last)));
        }
        if let Current::Network(agent) = self.current()
            && let Some((_, Some(kept))) = agent.network()
        {
            notes.push(format!("The policy is that of step {}, which beat the last one in test episodes.", step(kept)));
        }
        let has_begun = match self.current() {
            Current::None => false,
            Current::Network(agent) => agent.network().is_some(),
            Current::Table(_) | Current::Tiles(_) => true,
        };
        if !has_begun {
            notes.push(
                "The run ended during its first random steps, so the policy acts at random. Give it more steps.".into(),
            );
        }
        notes
    }

    /// What it has learned. A table's states are in the order of `states`, if those are all that it met.
    pub fn learned(
        &self,
        actions: &Labels,
        states: Option<&Labels>,
        with_model: bool,
        is_cost: bool,
    ) -> Result<Learned> {
        let learned = match self.current() {
            Current::None => None,
            Current::Table(indexer) => Some(indexer.learned(actions, states, with_model, is_cost)?),
            Current::Tiles(agent) => Some(Learned::only(
                Policy::greedy(QFunction::Tiles(agent.function.clone()), actions.clone()),
                signed(is_cost, agent.start_value()?),
            )),
            Current::Network(agent) => agent.learned(actions, is_cost)?,
        };
        let nothing = Learned::only(Policy::new(Labels::default(), actions.clone(), &[])?, f64::NAN);
        Ok(Learned { is_cost, ..learned.unwrap_or(nothing) })
    }
}

impl Trainee for Representation {
    fn metrics(&self) -> Metrics {
        match self.current() {
            Current::None => Metrics::default(),
            Current::Table(indexer) => indexer.agent.values().metrics,
            Current::Tiles(agent) => agent.metrics,
            Current::Network(agent) => agent.metrics(),
        }
    }

    fn follow_schedules(&mut self, settings: &Resolved, progress: f64, largest_reward: f64) {
        match self {
            Self::WarmingUp(warm_up) => warm_up.note_progress(&settings.given, progress),
            Self::Table(indexer) => indexer.agent.values_mut().follow_schedules(settings, progress, largest_reward),
            Self::Tiles(agent) => agent.follow_schedules(settings, progress),
            Self::Network(agent) => agent.follow_schedules(settings, progress),
            Self::Adaptive(agent) => {
                agent.settings.clone_from(settings);
                agent.network.iter_mut().for_each(|network| network.follow_schedules(settings, progress));
            }
        }
    }

    fn learned_on(&self, model: &Model) -> Result<Option<Learned>> {
        match self.current() {
            Current::Table(indexer) => {
                let learned = indexer.learned(model.actions(), Some(model.states()), false, false)?;
                Ok(Some(learned).filter(|learned| learned.policy.states() == model.states()))
            }
            Current::Network(agent) => agent.learned_on(model),
            Current::None | Current::Tiles(_) => Ok(None),
        }
    }
}

impl Actor<Percept> for Representation {
    #[inline]
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        percept.ensure_actions()?;
        self.warm_up(percept)?;
        delegate!(self.act(percept, rng), |warm_up| percept.any_action(warm_up.action_count, rng))
    }

    #[inline]
    fn observe(&mut self, percept: &Percept, action: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        delegate!(self.observe(percept, action, step, rng), |warm_up| {
            warm_up.in_episode = true;
            Ok(())
        })
    }

    fn end_episode(&mut self, is_whole: bool) {
        delegate!(self.end_episode(is_whole), |warm_up| warm_up.in_episode = false)
    }

    fn switch_to(&mut self, lane: usize) {
        delegate!(self.switch_to(lane), |warm_up| warm_up.lane = lane)
    }
}
