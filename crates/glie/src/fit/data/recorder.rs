//! Takes each transition to its group's tally, and to the excerpt.

use rand::SeedableRng;

use super::excerpt::{Excerpt, Record};
use super::groups::{GROUPS, spread};
use super::rows::{LogRow, RowRun};
use super::tallies::Tallies;
use super::tally::{Key, Tally};
use crate::support::Rng;

/// A longer episode is split into pieces of this many rows, each with its own group.
const PIECE: u64 = 4096;
/// The excerpt takes this many consecutive rows of an episode together.
const BLOCK: u64 = 64;

impl LogRow {
    #[inline(always)]
    fn record(self, next: u32, block: u32, group: u8) -> Record {
        let Self { state, action, reward, count, propensity, time, step, .. } = self;
        Record { block, group, key: [state, action, next], before: None, reward, count, propensity, time, step }
    }
}

/// The finaliser of SplitMix64 (Steele, Lea and Flood 2014). Saved counts rely on it staying the same.
#[inline(always)]
fn hash(episode: u64, part: u64) -> u32 {
    let mixed = episode.wrapping_add(part.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
}

/// Tallies as they are, and with each row weighted by one over its propensity.
#[derive(Default)]
pub(super) struct Recorder {
    plain: Tallies,
    weighted: Tallies,
    excerpt: Excerpt,
    /// How many pieces of episodes each group has.
    pub pieces: [f64; GROUPS],
}

impl Recorder {
    pub fn transitions(&self) -> usize {
        self.plain.len() + self.weighted.len()
    }

    /// Without `is_named`, a row that is repeated stands for rows of as many episodes.
    #[inline(always)]
    pub fn record(&mut self, row: LogRow, next: u32, is_named: bool) {
        let (block, group) = self.place(row);
        if self.excerpt.wants(block) {
            self.excerpt.add(row.record(next, block, group));
        }
        let record = row.record(next, block, group);
        if is_named || row.count == 1.0 { self.tally(record) } else { self.split(record) }
    }

    /// Records single rows that follow each other in one episode, given the next state of each.
    #[inline(never)]
    pub fn record_run(&mut self, run: RowRun, next: &[u32]) {
        let (rows, mut first) = (run.rows, 0);
        while first < next.len() {
            let (block, group) = self.place(run.row(first));
            let end = next.len().min(first + (BLOCK - run.row(first).index % BLOCK) as usize);
            let records = (first..end).map(|at| run.row(at).record(next[at], block, group));
            if self.excerpt.wants(block) {
                records.clone().for_each(|record| self.excerpt.add(record));
            }
            if rows.propensity.is_some() {
                records.for_each(|record| self.tally(record));
            } else {
                let own = run.first + first..run.first + end;
                let pairs = rows.state[own.clone()].iter().zip(&rows.action[own.clone()]);
                for (((&state, &action), &next), &reward) in pairs.zip(&next[first..end]).zip(&rows.reward[own]) {
                    self.plain.add([state, action, next], group, reward, 1.0);
                }
            }
            first = end;
        }
    }

    /// The block and the group of a row.
    #[inline(always)]
    fn place(&mut self, LogRow { episode, index, .. }: LogRow) -> (u32, u8) {
        let group = ((u64::from(hash(episode, !(index / PIECE) - 1)) * GROUPS as u64) >> 32) as u8;
        self.pieces[group as usize] += f64::from(index.is_multiple_of(PIECE));
        (hash(episode, index / BLOCK), group)
    }

    #[inline(always)]
    pub fn tally(&mut self, Record { key, group, reward, count, propensity, .. }: Record) {
        self.plain.add(key, group, reward, count);
        if !propensity.is_nan() {
            self.weighted.add(key, group, reward, count / propensity);
        }
    }

    #[inline(never)]
    pub fn split(&mut self, record: Record) {
        let shares = spread(record.count as u64, &mut Rng::seed_from_u64(record.block.into()));
        for (group, count) in (0..).zip(shares).filter(|share| share.1 > 0.0) {
            self.tally(Record { group, count, ..record });
        }
    }

    pub fn finish(self) -> ([Vec<(Key, Tally)>; 2], Excerpt) {
        ([self.plain.finish(), self.weighted.finish()], self.excerpt.finish())
    }
}
