//! A bounded random sample of a log's rows, in blocks, for the questions that counts cannot answer.

use serde::{Deserialize, Serialize};

use super::tally::{Key, renumbered};
use crate::support::NONE;

const MOST_ROWS: usize = 1 << 16;

/// One row, with what it followed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "SavedRecord", into = "SavedRecord")]
pub(crate) struct Record {
    /// A hash of the episode and of the block of its rows. The lowest are kept.
    pub block: u32,
    pub group: u8,
    pub key: Key,
    /// The state and action of the row before.
    pub before: Option<[u32; 2]>,
    pub reward: f64,
    pub count: f64,
    /// NaN where the log has none.
    pub propensity: f64,
    pub time: f64,
    /// The row's place in its episode, until it is linked to the row before.
    pub(super) step: f64,
}

/// Without the names of its fields, a record takes a third of the room.
type SavedRecord = (u32, u8, Key, Option<[u32; 2]>, f64, u64, Option<f64>, Option<f64>);

impl From<Record> for SavedRecord {
    fn from(Record { block, group, key, before, reward, count, propensity, time, .. }: Record) -> Self {
        let known = |number: f64| Some(number).filter(|number| !number.is_nan());
        (block, group, key, before, reward, count as u64, known(propensity), known(time))
    }
}

impl From<SavedRecord> for Record {
    fn from((block, group, key, before, reward, count, propensity, time): SavedRecord) -> Self {
        let [propensity, time] = [propensity, time].map(|number| number.unwrap_or(f64::NAN));
        Self { block, group, key, before, reward, count: count as f64, propensity, time, step: 0.0 }
    }
}

impl Record {
    pub fn renumbered(self, states: &[u32], actions: &[u32]) -> Self {
        let before = self.before.map(|[state, action]| renumbered([state, action, NONE], states, actions));
        Self { key: renumbered(self.key, states, actions), before: before.map(|key| [key[0], key[1]]), ..self }
    }
}

/// Bottom-k sampling, which gives the same rows however the log is ordered or split.
#[derive(Clone, Debug, Default)]
pub(crate) struct Excerpt {
    /// By block, once it is finished.
    pub records: Vec<Record>,
    /// The lowest block that was left out.
    pub(super) limit: Option<u32>,
}

impl Excerpt {
    /// Whether it holds every row.
    pub fn is_whole(&self) -> bool {
        self.limit.is_none()
    }

    #[inline(always)]
    pub(super) fn wants(&self, block: u32) -> bool {
        self.limit.is_none_or(|limit| block < limit)
    }

    #[inline(never)]
    pub(super) fn add(&mut self, record: Record) {
        self.records.push(record);
        if self.records.len() == 2 * MOST_ROWS {
            self.trim(None);
        }
    }

    fn trim(&mut self, limit: Option<u32>) {
        let crowded = (self.records.len() > MOST_ROWS).then(|| {
            *self.records.iter().map(|record| record.block).collect::<Vec<_>>().select_nth_unstable(MOST_ROWS).1
        });
        self.limit = [self.limit, limit, crowded].into_iter().flatten().min();
        self.limit.into_iter().for_each(|limit| self.records.retain(|record| record.block < limit));
    }

    /// Links each row to the one that led to it.
    pub(super) fn finish(mut self) -> Self {
        self.trim(None);
        self.records.sort_by(|a, b| a.block.cmp(&b.block).then(a.step.total_cmp(&b.step)));
        for at in 1..self.records.len() {
            let (earlier, own) = (self.records[at - 1], &mut self.records[at]);
            let is_linked = (earlier.block, earlier.key[2]) == (own.block, own.key[0]) && earlier.step < own.step;
            own.before = is_linked.then_some([earlier.key[0], earlier.key[1]]);
        }
        let is_bare = |record: &Record| record.before.is_none() && record.propensity.is_nan() && record.time.is_nan();
        if !self.is_whole() && self.records.iter().all(is_bare) {
            self.records = Vec::new();
        }
        self
    }

    pub(super) fn merge(&mut self, other: Self, states: &[u32], actions: &[u32]) {
        self.records.extend(other.records.iter().map(|record| record.renumbered(states, actions)));
        self.trim(other.limit);
        self.records.sort_by_key(|record| record.block);
    }
}
