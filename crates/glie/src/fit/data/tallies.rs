//! Tallying transitions at the pace of memory.

use rayon::prelude::*;

use super::tally::{Key, Tally, consolidate};
use crate::support::{Lookup, prefetch, threads};

/// Transitions wait until there are this many, while what they will need is fetched.
const WAITING: usize = 64;
const GROUP_BITS: usize = 5;
/// Tallies are updated a bucket at a time, which fits in the cache, once there are some bytes of rows for each.
const BUCKET: usize = 1 << (16 - GROUP_BITS);
const BYTES_FOR_EACH: usize = 192;
const PARALLEL_BYTES: usize = 1 << 20;

/// A key that is hashed from registers. An array is hashed as bytes, which waits for its parts to be stored.
type Parts = (u32, u32, u32);

/// The rows that wait for some neighbouring tallies, each with its place among those and its group in one number.
#[derive(Default)]
struct Bucket {
    /// Single rows that paid their transition's first reward, as most do.
    usual: Vec<u16>,
    /// Other single rows, with the bytes of their reward, which need no padding.
    single: Vec<(u16, [u8; 8])>,
    repeated: Vec<(u16, f64, f64)>,
}

impl Bucket {
    fn empty_into(&mut self, tallies: &mut [(Key, Tally)]) {
        let parts = |place: u16| (usize::from(place) >> GROUP_BITS, usize::from(place) % (1 << GROUP_BITS));
        self.usual.drain(..).map(parts).for_each(|(at, group)| tallies[at].1.add_usual(group));
        let mut add = |(at, group): (usize, usize), reward: f64, count: f64| tallies[at].1.add(reward, count, group);
        for (place, reward) in self.single.drain(..) {
            add(parts(place), f64::from_ne_bytes(reward), 1.0);
        }
        self.repeated.drain(..).for_each(|(place, reward, count)| add(parts(place), reward, count));
    }
}

#[derive(Default)]
pub(super) struct Tallies {
    all: Vec<(Key, Tally)>,
    /// Beside its place, each transition has its first reward.
    places: Lookup<Parts, f64>,
    /// Rows with their group, reward and count, that are not yet looked up.
    arrived: Vec<(Key, u8, f64, f64)>,
    buckets: Vec<Bucket>,
    bytes: usize,
}

impl Tallies {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline(always)]
    pub fn add(&mut self, key: Key, group: u8, reward: f64, count: f64) {
        self.places.expect(&key.into());
        self.arrived.push((key, group, reward, count));
        if self.arrived.len() == WAITING {
            self.look_up();
        }
    }

    #[inline(never)]
    fn look_up(&mut self) {
        // Apart from the stores that depend on them, the lookups overlap.
        let mut found = [(0, 0.0); WAITING];
        for (found, &(key, _, reward, _)) in found.iter_mut().zip(&self.arrived) {
            let (place, &mut first) = self.places.entry(key.into(), || {
                self.all.push((key, Tally::empty(reward)));
                (self.all.len() as u32 - 1, reward)
            });
            *found = (place, first);
        }
        self.buckets.resize_with(self.all.len().div_ceil(BUCKET), Bucket::default);
        let mut bytes = self.bytes;
        for (&(_, group, reward, count), (place, first)) in self.arrived.iter().zip(found) {
            let bucket = &mut self.buckets[place as usize / BUCKET];
            let place = (place << GROUP_BITS) as u16 | u16::from(group);
            bytes += match (count == 1.0, reward == first) {
                (true, true) => push(&mut bucket.usual, place),
                (true, false) => push(&mut bucket.single, (place, reward.to_ne_bytes())),
                (false, _) => push(&mut bucket.repeated, (place, reward, count)),
            };
        }
        self.bytes = bytes;
        self.arrived.clear();
        if self.bytes > BYTES_FOR_EACH * self.all.len().max(BUCKET) {
            self.empty_buckets();
        }
    }

    fn empty_buckets(&mut self) {
        let empty = |(bucket, tallies): (&mut Bucket, _)| bucket.empty_into(tallies);
        if std::mem::take(&mut self.bytes) < PARALLEL_BYTES {
            self.buckets.iter_mut().zip(self.all.chunks_mut(BUCKET)).for_each(empty);
        } else {
            threads::parallel(|| self.buckets.par_iter_mut().zip(self.all.par_chunks_mut(BUCKET)).for_each(empty));
        }
    }

    /// The tallies, in the order of their keys.
    pub fn finish(mut self) -> Vec<(Key, Tally)> {
        self.look_up();
        self.empty_buckets();
        consolidate(&mut self.all);
        self.all
    }
}

/// Returns the bytes that it took.
#[inline(always)]
fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    prefetch(list, list.len() + 128 / size_of::<T>());
    list.push(item);
    size_of::<T>()
}
