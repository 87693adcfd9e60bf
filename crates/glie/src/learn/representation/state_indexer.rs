//! A tabular agent in an environment whose states are only known once they are met.

use super::lanes::Lanes;
use crate::env::{Episode, Percept, Step};
use crate::learn::agents::AnyAgent;
use crate::learn::interaction::Actor;
use crate::learn::parts::{EpisodeMemory, Transition};
use crate::learn::results::{Learned, Naming};
use crate::learn::settings::Resolved;
use crate::space::{Bins, Interner, Label, Labels, Observation, State};
use crate::support::{Jagged, Result, Rng, invalid, limits};

#[derive(Clone, Debug)]
pub(crate) struct StateIndexer {
    pub agent: AnyAgent,
    pub bins: Option<Bins>,
    pub action_count: usize,
    /// Whether a table was asked for, so that even continuous observations are its states.
    pub takes_points: bool,
    pub states: Interner,
    /// The actions of each state, as they were when it was first met. Empty stands for all of them.
    pub allowed: Jagged<u32>,
    /// How many episodes began in each state.
    pub starts: Vec<u64>,
    pub current: Option<State>,
    pub lanes: Lanes<(Option<State>, EpisodeMemory)>,
}

impl StateIndexer {
    pub fn new(settings: &Resolved, action_count: usize, bins: Option<Bins>) -> Self {
        let (states, allowed, starts, lanes) = Default::default();
        let takes_points = settings.given.representation.is_some();
        Self {
            agent: AnyAgent::new(settings),
            bins,
            action_count,
            takes_points,
            states,
            allowed,
            starts,
            current: None,
            lanes,
        }
    }

    fn meet(&mut self, percept: &Percept, rng: &mut Rng) -> Result<State> {
        let label = match (&self.bins, &percept.observation) {
            (Some(bins), observation) => bins.state_of(&observation.point()?)?,
            (None, Observation::Discrete(label)) => label.clone(),
            (None, Observation::Continuous(_)) if self.takes_points => {
                percept.observation.point()?;
                percept.observation.short_label()
            }
            (None, Observation::Continuous(_)) => {
                invalid!("the observations were states at first, and are now continuous")
            }
        };
        let allowed =
            percept.allowed.as_deref().filter(|allowed| allowed.len() < self.action_count).unwrap_or_default();
        if let Some(state) = self.states.get_index_of(&label) {
            if self.allowed.row(state) != allowed {
                invalid!(
                    "state '{label}' allows other actions than it did before; what decides them must be part of the state"
                );
            }
            return Ok(state);
        }
        let actions = if allowed.is_empty() { self.action_count } else { allowed.len() };
        let pairs = self.agent.values().table.cells().len() + actions;
        if pairs >> 20 > (pairs - actions) >> 20 {
            limits::ensure_at_most(pairs as f64, limits::STATES, "pairs of a state and an action")?;
            limits::ensure_fits(200.0 * pairs as f64, "a table of so many states", "use coarser bins, or a network")?;
        }
        self.agent.add_state(actions, rng);
        self.allowed.push_row(allowed.iter().copied());
        self.starts.push(0);
        Ok(self.states.insert_full(label).0)
    }

    fn action_of(&self, state: State, place: usize) -> u32 {
        self.allowed.row(state).get(place).copied().unwrap_or(place as u32)
    }

    /// States are in the order of `all_states`, or else sorted.
    pub fn learned(
        &self,
        actions: &Labels,
        all_states: Option<&Labels>,
        with_model: bool,
        is_cost: bool,
    ) -> Result<Learned> {
        let places_in = |states: &Labels| {
            self.states.iter().map(|state| Some(states.find(state)? as u32)).collect::<Option<Vec<_>>>()
        };
        let (states, places) = all_states
            .filter(|_| self.bins.is_none())
            .and_then(|all| Some((all.clone(), places_in(all)?)))
            .unwrap_or_else(|| {
                let mut order: Vec<_> = (0..self.states.len()).collect();
                order.sort_by(|&a, &b| Label::natural_order(&self.states[a], &self.states[b]));
                let mut places = vec![0; order.len()];
                order.iter().zip(0..).for_each(|(&state, place)| places[state] = place);
                (order.iter().map(|&state| &self.states[state]).collect(), places)
            });
        let episodes: u64 = self.starts.iter().sum();
        let began = places.iter().zip(&self.starts).filter(|(_, count)| **count > 0);
        let start: Vec<_> = began.map(|(&place, &count)| (place, count as f64 / episodes as f64)).collect();
        let (place, action_of) = (|state: State| places[state], |state, action| self.action_of(state, action));
        let naming =
            Naming { states, actions: actions.clone(), place: &place, action_of: &action_of, start: &start, is_cost };
        let mut learned = Learned::new(&self.agent, &naming, with_model)?;
        if let Some(bins) = &self.bins {
            learned.policy = learned.policy.with_bins(bins.clone());
            learned.model = learned.model.map(|model| model.with_bins(bins.clone()));
        }
        Ok(learned)
    }

    /// Makes it look each lane's state up afresh.
    pub fn forget_episodes(&mut self) {
        (self.current, self.lanes) = Default::default();
    }

    fn enter(&mut self, percept: &Percept, rng: &mut Rng) -> Result<State> {
        if self.current.is_none() {
            let state = self.meet(percept, rng)?;
            self.starts[state] += 1;
            self.current = Some(state);
        }
        Ok(self.current.unwrap_or_default())
    }
}

impl Actor<Percept> for StateIndexer {
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        let state = self.enter(percept, rng)?;
        let place = self.agent.act(state, rng);
        Ok(self.action_of(state, place) as usize)
    }

    fn observe(&mut self, percept: &Percept, action: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        let state = self.enter(percept, rng)?;
        let action = match self.allowed.row(state) {
            [] => action,
            allowed => match allowed.binary_search(&(action as u32)) {
                Ok(place) => place,
                Err(_) => invalid!("state '{}' does not allow the action that was taken", self.states[state]),
            },
        };
        let next = if step.episode == Episode::Terminated { None } else { Some(self.meet(&step.observation, rng)?) };
        self.agent.observe(Transition { state, action, reward: step.reward, next }, rng);
        self.current = next;
        Ok(())
    }

    fn end_episode(&mut self, _: bool) {
        self.agent.end_episode();
        self.current = None;
    }

    fn switch_to(&mut self, lane: usize) {
        self.lanes.switch(lane, |(current, memory)| {
            std::mem::swap(&mut self.current, current);
            self.agent.swap_episode(memory);
        });
    }
}
