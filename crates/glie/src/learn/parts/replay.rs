//! The replay memory (Lin 1992): past steps, in the order in which they were taken.

use std::ops::Range;

use crate::approx::Reading;
use crate::support::{Extent, Jagged, Rng, any_of, saved_forms};

/// Past either of these, the oldest quarter of the memory is forgotten.
const MOST_MOMENTS: usize = 1_000_000;
const MOST_BYTES: usize = 1 << 30;

/// What was done at one observation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub action: usize,
    pub reward: f64,
    /// If not, the next moment of the stream is where it led.
    pub is_terminal: bool,
}

/// The moments of one copy of the environment. A moment without a move is the last that was seen of its episode.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stream {
    readings: Jagged<Reading>,
    /// Empty stands for all actions.
    allowed: Jagged<u32>,
    pub moves: Vec<Option<Move>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Replay {
    pub streams: Vec<Stream>,
}

saved_forms! {
    Move { action: usize, reward: f64, is_terminal: bool }
    Stream { readings: Jagged<Reading>, allowed: Jagged<u32>, moves: Vec<Option<Move>> }
    Replay { streams: Vec<Stream> }
}

impl Stream {
    pub fn len(&self) -> usize {
        self.moves.len()
    }

    pub fn push(&mut self, readings: &[Reading], allowed: Option<&[u32]>) {
        self.readings.push_row(readings.iter().copied());
        self.allowed.push_row(allowed.unwrap_or_default().iter().copied());
        self.moves.push(None);
    }

    #[inline]
    pub fn readings(&self, moment: usize) -> &[Reading] {
        self.readings.row(moment)
    }

    #[inline]
    pub fn allowed(&self, moment: usize) -> Option<&[u32]> {
        Some(self.allowed.row(moment)).filter(|allowed| !allowed.is_empty())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.readings.items[..]) + size_of_val(&self.allowed.items[..])
    }
}

impl Replay {
    pub fn len(&self) -> usize {
        self.streams.iter().map(Stream::len).sum()
    }

    pub fn readings(&self) -> impl Iterator<Item = &[Reading]> {
        self.streams.iter().flat_map(|stream| stream.readings.rows())
    }

    /// Where a network's values should start: at 0, unless the rewards differ, and lie so far from 0 that climbing to
    /// their values would drown those differences.
    pub fn first_value(&self, discount: f64) -> f64 {
        let moves = || self.streams.iter().flat_map(|stream| stream.moves.iter().flatten());
        let lost: f64 = moves().map(|step| if step.is_terminal { 1.0 } else { 1.0 - discount }).sum();
        let rewards = moves().fold(Extent::EMPTY, |extent, step| extent.with(step.reward));
        let nearest = if rewards.span() > 0.0 { 0f64.clamp(rewards.low, rewards.high) } else { 0.0 };
        nearest * moves().count() as f64 / lost.max(1.0)
    }

    pub fn rewrite(&mut self, change: impl Fn(&[Reading]) -> Vec<Reading>) {
        for stream in &mut self.streams {
            let old = std::mem::take(&mut stream.readings);
            old.rows().for_each(|readings| stream.readings.push_row(change(readings)));
        }
    }

    pub fn keep_within_bounds(&mut self) {
        if self.len() > MOST_MOMENTS || self.streams.iter().map(Stream::bytes).sum::<usize>() > MOST_BYTES {
            for stream in &mut self.streams {
                let oldest = stream.len() / 4;
                stream.readings.drop_rows(oldest);
                stream.allowed.drop_rows(oldest);
                stream.moves.drain(..oldest);
            }
        }
    }

    /// Up to `length` moments in a row, from the `latest` share of the memory. Each is as likely as any other to be in.
    pub fn draw(&self, length: usize, latest: f64, rng: &mut Rng) -> (&Stream, Range<usize>) {
        let mut place = any_of(self.len(), rng);
        let holds = |stream: &&Stream| place.checked_sub(stream.len()).map(|rest| place = rest).is_none();
        let stream = self.streams.iter().find(holds).expect("the memory is not empty");
        let among = ((latest * stream.len() as f64).ceil() as usize).min(stream.len());
        let end = stream.len() - among + 1 + any_of(among + length - 1, rng);
        (stream, end.saturating_sub(length)..end.min(stream.len()))
    }
}

#[test]
fn every_moment_is_drawn_as_often_and_forgetting_keeps_the_rest_in_line() {
    let (mut replay, rng) = (Replay { streams: vec![Stream::default(); 2] }, &mut rand::SeedableRng::seed_from_u64(0));
    let add = |replay: &mut Replay, moments: Range<u32>| {
        moments.for_each(|at| replay.streams[at as usize % 2].push(&[(at, 1.0)], Some(&[at])));
    };
    add(&mut replay, 0..40);
    let mut draws = [0; 40];
    for _ in 0..100_000 {
        let (stream, moments) = replay.draw(5, 1.0, rng);
        moments.for_each(|moment| draws[stream.readings(moment)[0].0 as usize] += 1);
    }
    assert!(draws.iter().all(|&count| (f64::from(count) * 48.0 / 500_000.0 - 1.0).abs() < 0.04), "{draws:?}");
    add(&mut replay, 40..1_000_008);
    replay.keep_within_bounds();
    let stream = &replay.streams[1];
    assert_eq!(
        (replay.len(), stream.readings(0), stream.allowed(0)),
        (750_006, &[(250_003, 1.0)][..], Some(&[250_003][..]))
    );
}
