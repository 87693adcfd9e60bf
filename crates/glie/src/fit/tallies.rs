//! Tallying transitions at the pace of memory.

use super::counts::{Key, Tally, consolidate};
use crate::cpu::prefetch;
use crate::lookup::Lookup;

/// Transitions wait until there are this many, while what they will need is fetched.
const WAITING: usize = 64;

/// A key that is hashed from registers. An array is hashed as bytes, which waits for its parts to be stored.
type Parts = (u32, u32, u32);

#[derive(Default)]
pub(super) struct Tallies {
    all: Vec<(Key, Tally)>,
    /// Beside its place, each transition has its first reward and how many rows paid that. Most rows go no further.
    places: Lookup<Parts, (f64, f64)>,
    /// Rows with their reward and count: those not yet looked up, and those of another reward than their first.
    arrived: Vec<(Key, f64, f64)>,
    unusual: Vec<(u32, f64, f64)>,
}

impl Tallies {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline(always)]
    pub fn add(&mut self, key: Key, reward: f64, count: f64) {
        self.places.expect(&key.into());
        self.arrived.push((key, reward, count));
        if self.arrived.len() == WAITING {
            self.flush();
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        self.unusual.drain(..).for_each(|(place, reward, count)| self.all[place as usize].1.add(reward, count));
        for (key, reward, count) in self.arrived.drain(..) {
            let (place, (first, rows)) = self.places.entry(key.into(), || {
                self.all.push((key, Tally::empty(reward)));
                (self.all.len() as u32 - 1, (reward, 0.0))
            });
            if reward == *first {
                *rows += count;
            } else {
                prefetch(&self.all, place as usize);
                self.unusual.push((place, reward, count));
            }
        }
    }

    /// The tallies, in the order of their keys.
    pub fn finish(mut self) -> Vec<(Key, Tally)> {
        self.flush();
        let usual = self.places.into_entries().map(|(place, (reward, count))| (place, reward, count));
        self.unusual
            .into_iter()
            .chain(usual)
            .for_each(|(place, reward, count)| self.all[place as usize].1.add(reward, count));
        consolidate(&mut self.all);
        self.all
    }
}
