//! All that `fit` needs of a log: how often each transition happened, and where episodes began.

use std::hash::Hash;

use rand::SeedableRng;
use xxhash_rust::xxh3::Xxh3;

use super::excerpt::{Excerpt, Record};
use super::groups::{GROUPS, effective_groups};
use super::recorder::Recorder;
use super::tally::{Key, Tally, consolidate, renumbered};
use crate::space::{Interner, Label, reordering};
use crate::support::{Result, Rng, invalid};

/// Smaller logs can be equal by chance.
const TELLING_ROWS: f64 = 100.0;
/// With fewer groups of episodes than this, rows are grouped anew.
const FEWEST_GROUPS: f64 = 10.0;
const FEWEST_BLOCK_ROWS: f64 = 10.0;

/// What a log shows about its episodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Episodes {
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
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// Labels are as they were read. Whether they are integers is settled once all are known.
    pub(crate) states: Vec<Label>,
    pub(crate) actions: Vec<Label>,
    pub(crate) tallies: Vec<(Key, Tally)>,
    pub(crate) starts: Vec<f64>,
    pub(crate) episodes: Episodes,
    pub(crate) is_cost: bool,
    pub(crate) variables: Vec<String>,
    /// A hash of each log that was counted.
    pub(crate) parts: Vec<u64>,
    /// The tallies with each row weighted by one over its propensity, if it has one.
    pub(crate) weighted: Vec<(Key, Tally)>,
    pub(crate) excerpt: Excerpt,
    /// How many episodes, or pieces of long ones, each group has; if every row is in a group.
    pub(crate) pieces: Option<[f64; GROUPS]>,
    pub(crate) files: Vec<String>,
    pub(crate) has_unread_dates: bool,
}

impl Counts {
    /// Takes the numbers given as rewards to be costs.
    pub fn into_costs(self) -> Self {
        Self { is_cost: true, ..self }
    }

    /// Names the variables that make up a state.
    pub fn with_variables(self, variables: Vec<String>) -> Self {
        Self { variables, ..self }
    }

    /// Names the file that the log came from.
    pub fn with_file(self, name: String) -> Self {
        Self { files: vec![name], ..self }
    }

    /// Says that the log has dates that could not be read, and so cannot be checked.
    pub fn with_unread_dates(self) -> Self {
        Self { has_unread_dates: true, ..self }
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
    pub fn merge(&mut self, mut other: Counts) -> Result<()> {
        if self.rows() == 0 {
            *self = other;
            return Ok(());
        }
        if other.rows() == 0 {
            return Ok(());
        }
        if self.is_cost != other.is_cost {
            invalid!("one log has costs and another has rewards; give all of them the same column");
        }
        if let Some(reordered) = reordering(&other.variables, &self.variables) {
            other.states = other.states.into_iter().map(reordered).collect();
        } else if self.variables.is_empty() {
            self.variables = other.variables;
        }
        let unite = |mine: &mut Vec<Label>, theirs: &[Label]| {
            let mut all: Interner = mine.drain(..).collect();
            let places: Vec<_> = theirs.iter().map(|label| all.insert_full(label.clone()).0 as u32).collect();
            mine.extend(all);
            places
        };
        let (states, actions) = (unite(&mut self.states, &other.states), unite(&mut self.actions, &other.actions));
        let add = |mine: &mut Vec<(Key, Tally)>, theirs: Vec<(Key, Tally)>| {
            mine.extend(theirs.into_iter().map(|(key, tally)| (renumbered(key, &states, &actions), tally)));
            consolidate(mine);
        };
        // The rows of a log without propensities weigh 1.
        if self.weighted.is_empty() && !other.weighted.is_empty() {
            self.weighted = self.tallies.clone();
        }
        if !self.weighted.is_empty() {
            add(&mut self.weighted, if other.weighted.is_empty() { other.tallies.clone() } else { other.weighted });
        }
        add(&mut self.tallies, other.tallies);
        self.excerpt.merge(other.excerpt, &states, &actions);
        self.pieces =
            self.pieces.zip(other.pieces).map(|(own, other)| std::array::from_fn(|group| own[group] + other[group]));
        self.has_unread_dates |= other.has_unread_dates;
        self.files.extend(other.files);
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
    pub(crate) fn marked(self) -> Self {
        let mut hash = Xxh3::new();
        (&self.states, &self.actions).hash(&mut hash);
        self.tallies.iter().for_each(|(key, tally)| {
            hash.update(bytemuck::bytes_of(&[key[0].into(), key[1].into(), key[2].into(), tally.count, tally.mean()]))
        });
        Self { parts: Vec::from_iter((self.episodes.rows >= TELLING_ROWS).then(|| hash.digest())), ..self }
    }

    /// The plain and the weighted tallies, in enough groups to make folds of, and whether those are groups of episodes.
    /// Failing that they are blocks of consecutive rows, or the counts are split at random.
    pub(crate) fn grouped(&self, seed: u64) -> ([Vec<(Key, Tally)>; 2], bool) {
        let mut sizes = [0.0; GROUPS];
        self.tallies.iter().for_each(|(_, tally)| tally.accumulate(1.0, 0.0, &mut sizes));
        if self.pieces.is_some() && effective_groups(&sizes) >= FEWEST_GROUPS {
            return ([self.tallies.clone(), self.weighted.clone()], true);
        }
        let has_blocks = self.episodes.rows >= FEWEST_BLOCK_ROWS * GROUPS as f64 || !self.weighted.is_empty();
        if self.pieces.is_some() && self.excerpt.is_whole() && has_blocks {
            let (mut recorder, records) = (Recorder::default(), &self.excerpt.records);
            for (at, record) in records.iter().enumerate() {
                let propensity =
                    if record.propensity.is_nan() && !self.weighted.is_empty() { 1.0 } else { record.propensity };
                let record = Record { group: (at * GROUPS / records.len()) as u8, propensity, ..*record };
                if record.count == 1.0 {
                    recorder.tally(record)
                } else {
                    recorder.split(Record { block: at as u32, ..record })
                }
            }
            return (recorder.finish().0, false);
        }
        let (mut tallies, rng) = (self.tallies.clone(), &mut Rng::seed_from_u64(seed));
        tallies.iter_mut().for_each(|(_, tally)| tally.split(rng));
        ([tallies, Vec::new()], false)
    }

    pub(crate) fn has_repeated_part(&self) -> bool {
        self.parts.iter().collect::<foldhash::HashSet<_>>().len() < self.parts.len()
    }
}
