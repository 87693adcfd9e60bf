//! Whether observations repeat often enough for a table.
//!
//! A table knows nothing of a state that it has not met, and next to nothing of one that it met once. So the test is the
//! share of its states that were met only once, which also estimates how many more there are (Good 1953).

use indexmap::IndexMap;

use super::network_agent::first_steps;
use crate::env::{Episode, Percept, Step};
use crate::learn::settings::{DEFAULT_STEPS, Resolved};
use crate::space::{Label, Observation, Part};
use crate::support::{Extent, Result, saved_forms};

/// A table is left above the first share of states met only once, and taken up again below the second.
const MET_ONCE: (f64, f64) = (0.2, 0.1);
/// The tries that a table needs of each pair, where outcomes are random. Otherwise it needs one.
const TRIES: f64 = 20.0;
/// The census ends after this many steps, and with it any change of mind.
const MOST_STEPS: usize = 1 << 20;
/// While a network learns, it also ends when its states hold this many values.
const MOST_VALUES: usize = 1 << 22;

/// A step between numbered states.
#[derive(Clone, Copy, Debug)]
struct Logged {
    lane: u32,
    is_first: bool,
    state: u32,
    action: u32,
    reward: f64,
    /// None for an ending.
    next: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Census {
    /// How often each state was met, and the actions that it allowed.
    states: IndexMap<Label, (u32, Option<Vec<u32>>), foldhash::fast::RandomState>,
    met_once: usize,
    /// The range of each variable, which is huge unless its values are whole numbers.
    ranges: Vec<Extent>,
    /// The first step from each state and action, until some other has turned out differently.
    first_tries: Option<IndexMap<(u32, u32), u32, foldhash::fast::RandomState>>,
    /// Whether some state allowed other actions at another time, which no table can hold.
    has_shifting_actions: bool,
    log: Vec<Logged>,
    /// The state in each copy of the environment, and whether its episode has just begun.
    at: Vec<Option<(u32, bool)>>,
}

saved_forms! {
    Logged { lane: u32, is_first: bool, state: u32, action: u32, reward: f64, next: Option<u32> }
    Census {
        states: IndexMap<Label, (u32, Option<Vec<u32>>), foldhash::fast::RandomState>, met_once: usize,
        ranges: Vec<Extent>, first_tries: Option<IndexMap<(u32, u32), u32, foldhash::fast::RandomState>>,
        has_shifting_actions: bool, log: Vec<Logged>, at: Vec<Option<(u32, bool)>>,
    }
}

/// Whether the declared `bounds` of whole numbers leave so few states that a table is sure to serve, uncounted.
pub(super) fn surely_fits_table(
    first: &Observation,
    bounds: &[(f64, f64)],
    actions: usize,
    settings: &Resolved,
) -> bool {
    let possible: f64 = bounds.iter().map(|(low, high)| high - low + 1.0).product();
    let is_whole = matches!(first, Observation::Discrete(label) if !label.has_float());
    is_whole && !bounds.is_empty() && Census::default().affords(possible, actions, settings)
}

impl Census {
    pub fn new() -> Self {
        Self { first_tries: Some(IndexMap::default()), ..Self::default() }
    }

    fn meet(&mut self, Percept { observation, allowed }: &Percept) -> u32 {
        let entry = self.states.entry(observation.short_label());
        let state = entry.index() as u32;
        let (count, known) = entry.or_insert_with(|| (0, allowed.clone()));
        *count += 1;
        self.has_shifting_actions |= known != allowed;
        self.met_once = self.met_once + usize::from(*count == 1) - usize::from(*count == 2);
        if *count == 1 {
            let mut variable = 0;
            observation.for_each_part(|part| {
                let value = match part {
                    Part::Number(value) if value.fract() == 0.0 => value,
                    // Any other value tells no states apart while it stays the same, and countless ones once it changes.
                    Part::Name(label) => xxhash_rust::xxh3::xxh3_64(label.to_string().as_bytes()) as f64,
                    Part::Number(value) => value.to_bits() as f64,
                };
                self.ranges.resize(self.ranges.len().max(variable + 1), Extent::EMPTY);
                self.ranges[variable] = self.ranges[variable].with(value);
                variable += 1;
            });
        }
        state
    }

    /// A state as a table sees it.
    fn percept(&self, state: u32) -> Percept {
        let (label, (_, allowed)) = self.states.get_index(state as usize).expect("the state was met");
        Percept { observation: Observation::Discrete(label.clone()), allowed: allowed.clone() }
    }

    /// The state of this lane as a table sees it. Its episode begins at `percept` if none has.
    pub fn enter(&mut self, lane: usize, percept: &Percept) -> Percept {
        self.at.resize(self.at.len().max(lane + 1), None);
        let (state, is_first) = self.at[lane].unwrap_or_else(|| (self.meet(percept), true));
        self.at[lane] = Some((state, is_first));
        self.percept(state)
    }

    /// Counts a step, and returns it as a table sees it.
    pub fn count(
        &mut self,
        lane: usize,
        percept: &Percept,
        action: usize,
        step: &Step<Percept>,
    ) -> (Percept, Step<Percept>) {
        self.enter(lane, percept);
        let (state, is_first) = self.at[lane].unwrap_or_default();
        let next = (step.episode != Episode::Terminated).then(|| self.meet(&step.observation));
        self.at[lane] = next.map(|next| (next, false));
        let logged = Logged { lane: lane as u32, is_first, state, action: action as u32, reward: step.reward, next };
        let first =
            self.first_tries.as_mut().map(|all| *all.entry((state, logged.action)).or_insert(self.log.len() as u32));
        self.log.push(logged);
        if first
            .map(|first| self.log[first as usize])
            .is_some_and(|first| (first.next, first.reward) != (next, step.reward))
        {
            self.first_tries = None;
        }
        self.as_step(logged)
    }

    fn as_step(&self, Logged { state, reward, next, .. }: Logged) -> (Percept, Step<Percept>) {
        let episode = if next.is_some() { Episode::Running } else { Episode::Terminated };
        (self.percept(state), Step { observation: self.percept(next.unwrap_or(state)), reward, episode })
    }

    pub fn end_episode(&mut self, lane: usize) {
        if let Some(at) = self.at.get_mut(lane) {
            *at = None;
        }
    }

    /// Shows every step so far: its lane, whether it begins an episode, where it was taken, its action and its outcome.
    pub fn replay(
        &self,
        mut show: impl FnMut(usize, bool, &Percept, usize, &Step<Percept>) -> Result<()>,
    ) -> Result<()> {
        self.log.iter().try_for_each(|&logged| {
            let (percept, step) = self.as_step(logged);
            show(logged.lane as usize, logged.is_first, &percept, logged.action as usize, &step)
        })
    }

    pub fn steps(&self) -> usize {
        self.log.len()
    }

    /// Whether the steps that are left suffice for a table of this many states.
    fn affords(&self, states: f64, actions: usize, settings: &Resolved) -> bool {
        let (tries, taken) = (if self.first_tries.is_some() { 1.0 } else { TRIES }, self.steps() as u64);
        let left = settings.given.steps.map_or(DEFAULT_STEPS.max(taken), |budget| budget.saturating_sub(taken));
        states * actions as f64 * tries <= left as f64
    }

    fn share_met_once(&self) -> f64 {
        self.met_once as f64 / self.states.len() as f64
    }

    pub fn has_shifting_actions(&self) -> bool {
        self.has_shifting_actions
    }

    /// Whether a table should give way to a network. A small one never does, nor one whose variables leave room for so
    /// few states that it can try them all.
    pub fn outgrows_table(&self, actions: usize, settings: &Resolved) -> bool {
        let possible = || self.ranges.iter().map(|range| range.span() + 1.0).product();
        let is_sparse = self.met_once as u64 >= first_steps(settings).max(32) && self.share_met_once() > MET_ONCE.0;
        is_sparse && !self.affords(possible(), actions, settings)
    }

    /// Whether a network should give way to a table.
    pub fn fits_table(&self, actions: usize, settings: &Resolved) -> bool {
        self.share_met_once() < MET_ONCE.1 && self.affords(self.states.len() as f64, actions, settings)
    }

    /// Whether counting any further is of no use to the table, or to the network, that is learning.
    pub fn is_over(&self, has_table: bool, actions: usize, settings: &Resolved) -> bool {
        let is_too_large = || {
            let width =
                self.states.first().map_or(0, |(label, _)| if label.parts().len() > 1 { self.ranges.len() } else { 1 });
            self.states.len() * width > MOST_VALUES || !self.affords(self.states.len() as f64, actions, settings)
        };
        self.steps() >= MOST_STEPS || (!has_table && (self.has_shifting_actions || is_too_large()))
    }
}
