//! Rows that are copies of each other, whose expectation a sweep needs only once.
//!
//! They are common wherever an action has a sure effect and chance follows: all the ways to stock up to one level, or
//! to save one amount, have one row.

use std::hash::BuildHasher;
use std::ops::Range;

use rayon::prelude::*;

use super::bellman::Bellman;
use crate::model::{Dynamics, Row};
use crate::support::{PARALLEL_TRANSITIONS, threads};

/// Finding duplicates costs more than a sweep, which only pays if a row has about this many.
const FEWEST_COPIES: usize = 5;
/// This times √pairs rows are sampled. With c copies of each, about c - 1 times half its square find a duplicate.
const SAMPLING: usize = 4;
/// A large model is searched in this many shares, whatever the threads. A row is found again in each that has it.
const SHARES: usize = 2;

pub(crate) struct DuplicateRows {
    /// One pair for each distinct row, and each pair's place among those.
    distinct: Vec<u32>,
    place: Vec<u32>,
    expected: Vec<f64>,
}

/// Tells most rows apart without reading all of them.
fn rough_hash(Row { next, probability }: Row) -> u64 {
    let at = |at: usize| probability[at].to_bits() ^ u64::from(next[at]);
    foldhash::fast::FixedState::default().hash_one((next.len(), at(0), at(3.min(next.len() - 1))))
}

fn are_common(dynamics: &Dynamics) -> bool {
    let pairs = dynamics.reward.len();
    let stride = (pairs.isqrt() / SAMPLING).max(1);
    let jitter = |first: usize| foldhash::quality::FixedState::default().hash_one(first) as usize % stride;
    let sampled = (0..pairs - stride).step_by(stride).map(|first| rough_hash(dynamics.row(first + jitter(first))));
    let mut sample: Vec<_> = sampled.collect();
    sample.sort_unstable();
    let repeats = sample.windows(2).filter(|pair| pair[0] == pair[1]).count();
    repeats >= (FEWEST_COPIES - 1) * SAMPLING * SAMPLING / 2
}

/// The distinct rows among `pairs`. Each pair's place among them goes in `places`.
fn sort_out(dynamics: &Dynamics, pairs: Range<usize>, places: &mut [u32]) -> Vec<u32> {
    let (mut distinct, mut known) = (Vec::<u32>::new(), foldhash::HashMap::default());
    for (pair, place) in pairs.zip(places) {
        let row = dynamics.row(pair);
        let known = known.entry(rough_hash(row)).or_insert(u32::MAX);
        if !distinct.get(*known as usize).is_some_and(|&other| dynamics.row(other as usize).is_copy_of(row)) {
            *known = distinct.len() as u32;
            distinct.push(pair as u32);
        }
        *place = *known;
    }
    distinct
}

impl DuplicateRows {
    /// The duplicates, if there are enough of them to pay.
    pub fn find(dynamics: &Dynamics) -> Option<Self> {
        if !are_common(dynamics) {
            return None;
        }
        let mut place = vec![0; dynamics.reward.len()];
        let share = place.len().div_ceil(if dynamics.next.len() < PARALLEL_TRANSITIONS { 1 } else { SHARES });
        let sort_out =
            |(part, places): (usize, &mut [u32])| sort_out(dynamics, part * share..dynamics.reward.len(), places);
        let parts: Vec<_> = match share == place.len() {
            true => vec![sort_out((0, &mut place))],
            false => threads::parallel(|| place.par_chunks_mut(share).enumerate().map(sort_out).collect()),
        };
        let mut distinct = Vec::new();
        for (part, places) in parts.into_iter().zip(place.chunks_mut(share)) {
            places.iter_mut().for_each(|place| *place += distinct.len() as u32);
            distinct.extend(part);
        }
        (2 * distinct.len() < place.len()).then(|| Self { expected: vec![0.0; distinct.len()], distinct, place })
    }

    /// Computes γ Σ P(s'|s,a) U(s') for each distinct row.
    pub fn move_to(&mut self, bellman: &Bellman, values: &[f64]) {
        threads::fill(&mut self.expected, self.distinct.len() * bellman.dynamics.row_length(), |first, expected| {
            for (expected, &pair) in expected.iter_mut().zip(&self.distinct[first..]) {
                *expected = bellman.discount * bellman.expect(pair as usize, values);
            }
        });
    }

    /// γ Σ P(s'|s,a) U(s') for each of `pairs`.
    #[inline(always)]
    pub fn expected(&self, pairs: Range<usize>) -> impl Iterator<Item = f64> + Clone {
        self.place[pairs].iter().map(|&place| self.expected[place as usize])
    }
}
