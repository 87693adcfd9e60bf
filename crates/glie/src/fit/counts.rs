//! All that `fit` needs of a log: how often each transition happened, and where episodes began.

use std::hash::Hash;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::counter::{Counter, LogRows};
use crate::jagged::NONE;
use crate::label::Interner;
use crate::{Label, Result, invalid};

/// The next state of an episode's last row, where the log says neither what followed nor whether it ended.
pub(super) const UNMARKED: u32 = NONE - 1;
/// The next state of a row that did not end its episode, where the log does not say what followed.
pub(super) const CUT: u32 = NONE - 2;
/// Smaller logs can be equal by chance.
const TELLING_ROWS: f64 = 100.0;

/// A state, an action and a next state.
pub(super) type Key = [u32; 3];

/// The rewards of one transition, measured from the first of them so that equal rewards stay exact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub count: f64,
    origin: f64,
    sum: f64,
    squares: f64,
    /// The lowest and the highest.
    pub extremes: [f64; 2],
}

impl Tally {
    pub fn empty(origin: f64) -> Self {
        Self { count: 0.0, origin, sum: 0.0, squares: 0.0, extremes: [origin; 2] }
    }

    #[inline]
    pub fn add(&mut self, reward: f64, count: f64) {
        let offset = reward - self.origin;
        self.count += count;
        self.sum += count * offset;
        self.squares += count * offset * offset;
        self.widen([reward; 2]);
    }

    #[inline]
    fn widen(&mut self, [lowest, highest]: [f64; 2]) {
        let [low, high] = self.extremes;
        self.extremes = [if lowest < low { lowest } else { low }, if highest > high { highest } else { high }];
    }

    pub fn merge(&mut self, other: &Self) {
        self.add(other.mean(), other.count);
        self.squares += other.scatter();
        self.widen(other.extremes);
    }

    /// The same rewards, as if from `count` rows.
    pub fn thinned(self, count: f64) -> Self {
        let variance = self.scatter() / (self.count - 1.0).max(1.0);
        Self { count, origin: self.mean(), sum: 0.0, squares: variance * (count - 1.0).max(0.0), ..self }
    }

    pub fn mean(&self) -> f64 {
        self.origin + self.sum / self.count
    }

    /// The sum of squared distances from the mean.
    pub fn scatter(&self) -> f64 {
        (self.squares - self.sum * self.sum / self.count).max(0.0)
    }
}

/// What a log shows about its episodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Episodes {
    pub rows: f64,
    /// Whether any row is marked as an ending.
    pub has_endings: bool,
    /// The starts that were only inferred from a break in the chain.
    pub breaks: f64,
    /// The length of the longest episodes, and how many are that long.
    pub longest: (f64, f64),
}

impl Episodes {
    pub fn note_length(&mut self, (length, episodes): (f64, f64)) {
        if length >= self.longest.0 {
            self.longest = (length, episodes + if length == self.longest.0 { self.longest.1 } else { 0.0 });
        }
    }
}

/// The counts of a log. They merge and serialise, so a log can be counted in parts, or added to later.
///
/// ```
/// let monday = glie::Counts::from_transitions([("new", "call", 0.0, Some("warm")), ("warm", "offer", 9.0, None)])?;
/// let mut week = monday.clone();
/// week.merge(monday)?;
/// assert_eq!(week.rows(), 4);
/// # Ok::<(), glie::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Labels are as they were read. Whether they are integers is settled once all are known.
    pub(super) states: Vec<Label>,
    pub(super) actions: Vec<Label>,
    pub(super) tallies: Vec<(Key, Tally)>,
    pub(super) starts: Vec<f64>,
    pub(super) episodes: Episodes,
    pub(super) is_cost: bool,
    pub(super) variables: Vec<String>,
    /// A hash of each log that was counted.
    pub(super) parts: Vec<u64>,
}

impl Counts {
    /// Counts `(state, action, reward, next state)` in the order that they happened. No next state ends the episode.
    pub fn from_transitions<S: Into<Label>, A: Into<Label>>(
        log: impl IntoIterator<Item = (S, A, f64, Option<S>)>,
    ) -> Result<Self> {
        let (mut states, mut actions) = (Interner::<Label>::default(), Interner::<Label>::default());
        let (mut state, mut action, mut reward, mut next) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for row in log {
            state.push(states.insert_full(row.0.into()).0 as u32);
            action.push(actions.insert_full(row.1.into()).0 as u32);
            reward.push(row.2);
            next.push(row.3.map_or(NONE, |next| states.insert_full(next.into()).0 as u32));
        }
        let mut counter = Counter::default();
        counter.add(&LogRows {
            state: &state,
            action: &action,
            reward: &reward,
            next: Some(&next),
            ..LogRows::default()
        })?;
        counter.finish(states.into_iter().collect(), actions.into_iter().collect())
    }

    /// Takes the numbers given as rewards to be costs.
    pub fn into_costs(self) -> Self {
        Self { is_cost: true, ..self }
    }

    /// Names the variables that make up a state.
    pub fn with_variables(self, variables: Vec<String>) -> Self {
        Self { variables, ..self }
    }

    /// How many rows were counted.
    pub fn rows(&self) -> u64 {
        self.episodes.rows as u64
    }

    /// How many episodes began.
    pub fn episodes(&self) -> u64 {
        self.starts.iter().sum::<f64>() as u64
    }

    /// How many distinct transitions there are.
    pub fn transitions(&self) -> usize {
        self.tallies.len()
    }

    /// Adds the counts of other episodes.
    pub fn merge(&mut self, other: Counts) -> Result<()> {
        if self.rows() == 0 {
            *self = other;
            return Ok(());
        }
        if other.rows() > 0 && self.is_cost != other.is_cost {
            invalid!("one log has costs and another has rewards; give all of them the same column");
        }
        let unite = |mine: &mut Vec<Label>, theirs: &[Label]| {
            let mut all: Interner = mine.drain(..).collect();
            let places: Vec<_> = theirs.iter().map(|label| all.insert_full(label.clone()).0 as u32).collect();
            mine.extend(all);
            places
        };
        let (states, actions) = (unite(&mut self.states, &other.states), unite(&mut self.actions, &other.actions));
        self.tallies.extend(other.tallies.iter().map(|&(key, tally)| (renumbered(key, &states, &actions), tally)));
        consolidate(&mut self.tallies);
        self.starts.resize(self.states.len(), 0.0);
        states.iter().zip(&other.starts).for_each(|(&state, count)| self.starts[state as usize] += count);
        self.episodes.rows += other.episodes.rows;
        self.episodes.breaks += other.episodes.breaks;
        self.episodes.has_endings |= other.episodes.has_endings;
        self.episodes.note_length(other.episodes.longest);
        self.parts.extend(other.parts);
        Ok(())
    }

    /// The counts of one log, marked so that it is noticed if it is counted again.
    pub(super) fn marked(self) -> Self {
        let mut hash = Xxh3::new();
        (&self.states, &self.actions).hash(&mut hash);
        self.tallies.iter().for_each(|(key, tally)| {
            hash.update(bytemuck::bytes_of(&[key[0].into(), key[1].into(), key[2].into(), tally.count, tally.mean()]))
        });
        Self { parts: Vec::from_iter((self.episodes.rows >= TELLING_ROWS).then(|| hash.digest())), ..self }
    }

    pub(super) fn has_repeated_part(&self) -> bool {
        self.parts.iter().collect::<foldhash::HashSet<_>>().len() < self.parts.len()
    }
}

/// The key in another numbering. The codes that are not indices stay as they are.
pub(super) fn renumbered([state, action, next]: Key, states: &[u32], actions: &[u32]) -> Key {
    let mapped = |index: u32, places: &[u32]| places.get(index as usize).copied().unwrap_or(index);
    [mapped(state, states), mapped(action, actions), mapped(next, states)]
}

/// Sorts the tallies, and merges those with one key.
pub(super) fn consolidate(tallies: &mut Vec<(Key, Tally)>) {
    tallies.sort_by_key(|&([state, action, next], _)| (u64::from(state) << 32 | u64::from(action), next));
    tallies.dedup_by(|later, earlier| {
        let is_same = later.0 == earlier.0;
        if is_same {
            earlier.1.merge(&later.1);
        }
        is_same
    });
}
