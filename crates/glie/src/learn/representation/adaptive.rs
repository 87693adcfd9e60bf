//! The default agent in an environment: a table while observations repeat, and a network while they do not.
//!
//! It begins with the table, which acts at random wherever all is new. The network's memory and the census both keep
//! every step, so whichever takes over has all the experience.

use super::census::Census;
use super::network_agent::NetworkAgent;
use super::state_indexer::StateIndexer;
use crate::env::{Percept, Step};
use crate::learn::interaction::Actor;
use crate::learn::settings::Resolved;
use crate::support::{Result, Rng, saved_forms};

#[derive(Clone, Debug)]
pub(crate) struct Adaptive {
    pub settings: Resolved,
    action_count: usize,
    /// It is the one that learns, if it is there.
    pub table: Option<StateIndexer>,
    /// It is dropped, with the census, once the table is there for good.
    pub network: Option<NetworkAgent>,
    census: Option<Census>,
    /// The steps at which it changed from one to the other.
    pub changes: Vec<u64>,
    lane: usize,
}

saved_forms! {
    Adaptive {
        settings: Resolved, action_count: usize, table: Option<StateIndexer>, network: Option<NetworkAgent>,
        census: Option<Census>, changes: Vec<u64>, lane: usize,
    }
}

impl Adaptive {
    pub fn new(settings: &Resolved, action_count: usize) -> Self {
        Self {
            settings: settings.clone(),
            action_count,
            table: Some(StateIndexer::new(settings, action_count, None)),
            network: Some(NetworkAgent::new(settings, action_count, false)),
            census: Some(Census::new()),
            changes: Vec::new(),
            lane: 0,
        }
    }

    fn reconsider(&mut self, rng: &mut Rng) -> Result<()> {
        let Some(census) = &self.census else { return Ok(()) };
        let (settings, actions, steps) = (&self.settings, self.action_count, census.steps() as u64);
        // Each choice lasts at least as long as all before it, so that changing costs little.
        let may_change = self.changes.last().is_none_or(|last| steps >= 2 * last);
        let has_table = self.table.is_some();
        if has_table && (census.has_shifting_actions() || (may_change && census.outgrows_table(actions, settings))) {
            self.table = None;
            self.changes.push(steps);
        } else if census.is_over(has_table, actions, settings) {
            self.census = None;
            self.network.take_if(|_| has_table);
        } else if !has_table && may_change && census.fits_table(actions, settings) {
            let mut table = StateIndexer::new(settings, actions, None);
            census.replay(|lane, is_first, percept, action, step| {
                table.switch_to(lane);
                if is_first {
                    table.end_episode(true);
                }
                table.observe(percept, action, step, rng)
            })?;
            table.forget_episodes();
            table.switch_to(self.lane);
            self.table = Some(table);
            self.changes.push(steps);
        }
        Ok(())
    }

    fn network(&mut self) -> &mut NetworkAgent {
        self.network.as_mut().expect("there is a network wherever there is no table")
    }
}

/// A percept as the table sees it, once there is no census to ask.
fn as_state(percept: &Percept) -> Percept {
    Percept { observation: percept.observation.short_label().into(), allowed: percept.allowed.clone() }
}

impl Actor<Percept> for Adaptive {
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        let state = self.census.as_mut().map(|census| census.enter(self.lane, percept));
        self.reconsider(rng)?;
        match &mut self.table {
            Some(table) => table.act(&state.unwrap_or_else(|| as_state(percept)), rng),
            None => self.network().act(percept, rng),
        }
    }

    fn observe(&mut self, percept: &Percept, action: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        if self.table.is_none() {
            self.network().observe(percept, action, step, rng)?;
        } else if let Some(Err(cause)) = self.network.as_mut().map(|network| network.record(percept, action, step)) {
            // Labels that no network can read, such as tuples of several lengths, still make a table.
            if [percept, &step.observation].iter().any(|seen| seen.observation.label().has_float()) {
                return Err(cause);
            }
            (self.network, self.census) = (None, None);
        }
        let counted = self.census.as_mut().map(|census| census.count(self.lane, percept, action, step));
        let Some(table) = &mut self.table else { return Ok(()) };
        let (from, step) = counted.unwrap_or_else(|| {
            (
                as_state(percept),
                Step { observation: as_state(&step.observation), reward: step.reward, episode: step.episode },
            )
        });
        table.observe(&from, action, &step, rng)
    }

    fn end_episode(&mut self, is_whole: bool) {
        self.census.iter_mut().for_each(|census| census.end_episode(self.lane));
        self.table.iter_mut().for_each(|table| table.end_episode(is_whole));
        self.network.iter_mut().for_each(|network| network.end_episode(is_whole && self.table.is_none()));
    }

    fn switch_to(&mut self, lane: usize) {
        self.lane = lane;
        self.table.iter_mut().for_each(|table| table.switch_to(lane));
        self.network.iter_mut().for_each(|network| network.switch_to(lane));
    }
}
