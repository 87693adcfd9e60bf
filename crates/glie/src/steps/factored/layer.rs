//! The expectation over one draw. All lanes have the same rows, so they are stored once, and many lanes go through
//! SIMD.

use rayon::prelude::*;

use super::layout::Shape;
use crate::program::{Cut, Expander, Graph, LANES, Stage, merge};
use crate::support::{Monitor, Result, span, threads, vectorised};

#[derive(Default)]
pub(super) struct Layer {
    first: Vec<u32>,
    /// Where each outcome leads in the next array, counted from its lane's place there.
    offset: Vec<u32>,
    chance: Vec<f64>,
    /// The expected reward of each row, which is infinite if it has a fault.
    pub reward: Vec<f64>,
    /// Each lane's place in the next array.
    pub lanes: Vec<u32>,
    /// The distinct offsets, and each outcome's place among them.
    targets: Vec<u32>,
    target: Vec<u32>,
    pub longest_row: usize,
    /// The most that a row pays, counting each outcome as a gain.
    pub largest_reward: f64,
}

/// What an entry is made of: `reward` times the row's reward, and `discount` times the expectation.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub has_rewards: bool,
    pub discount: f64,
}

impl Layer {
    /// Offsets are at most `end`, which stands for an ending in the last layer.
    pub fn new(graph: &Graph, cut: &Cut, shape: &Shape, end: u128, monitor: &mut Monitor) -> Result<Self> {
        let copied = shape.lanes.nodes();
        let stage = Stage::draw(graph, cut, shape.rows.clone(), shape.next.only(|node| !copied.contains(&node)));
        let mut layer = Self { first: vec![0], lanes: vec![0], ..Self::default() };
        for digit in &shape.lanes.digits {
            let next = shape.next.digits.iter().find(|next| next.node == digit.node).expect("a lane is copied");
            let places = (0..digit.size as u32)
                .map(|value| (f64::from(value) + digit.low - next.low) as u32 * next.stride as u32);
            layer.lanes =
                layer.lanes.iter().flat_map(|&before| places.clone().map(move |place| before + place)).collect();
        }

        let (rows, mut wave) = (shape.rows.size as usize, 0..0);
        while wave.end < rows {
            wave = wave.end..rows.min(wave.end + (2 * wave.len()).clamp(4 * LANES, 512 * LANES));
            let keys: Vec<_> = wave.clone().map(|row| row as u128).collect();
            let parts = keys
                .par_chunks(2 * LANES)
                .map_init(|| Expander::new(&stage, false), |expander, keys| Self::part(expander, keys, end));
            for part in threads::parallel(|| Vec::from_par_iter(parts)) {
                layer.first.extend(part.first.iter().map(|end| layer.offset.len() as u32 + end));
                layer.offset.extend(part.offset);
                layer.chance.extend(part.chance);
                layer.reward.extend(part.reward);
                layer.longest_row = layer.longest_row.max(part.longest_row);
                layer.largest_reward = layer.largest_reward.max(part.largest_reward);
            }
            monitor.report("rows", wave.end as u64, Some(wave.end as f64 / rows as f64));
            monitor.check()?;
        }
        if layer.lanes.len() > 2 {
            let mut targets = crate::space::Interner::default();
            layer.target = layer.offset.iter().map(|&offset| targets.insert_full(offset).0 as u32).collect();
            layer.targets = targets.into_iter().collect();
        }
        Ok(layer)
    }

    fn part(expander: &mut Expander, keys: &[u128], end: u128) -> Self {
        let mut part = Self::default();
        for keys in keys.chunks(LANES) {
            expander.expand(keys);
            for row in &mut expander.branches[..keys.len()] {
                let paid = row.iter().map(|branch| branch.chance * branch.reward);
                let size: f64 = paid.clone().map(f64::abs).sum();
                part.reward.push(if size.is_finite() { paid.sum() } else { f64::INFINITY });
                part.largest_reward = part.largest_reward.max(if size.is_finite() { size } else { 0.0 });
                row.iter_mut().for_each(|branch| branch.key = branch.key.min(end));
                merge(row, false);
                part.offset.extend(row.iter().map(|branch| branch.key as u32));
                part.chance.extend(row.iter().map(|branch| branch.chance));
                part.first.push(part.offset.len() as u32);
                part.longest_row = part.longest_row.max(row.len());
            }
        }
        part
    }

    pub fn rows(&self) -> usize {
        self.reward.len()
    }

    /// The length of its array.
    pub fn size(&self) -> usize {
        self.rows() * self.lanes.len()
    }

    pub fn row_length(&self) -> f64 {
        self.offset.len() as f64 / self.rows() as f64
    }

    /// About the cost of filling its whole array, in outcomes of a single row.
    pub fn work(&self) -> f64 {
        self.size() as f64 * (2.0 + self.row_length() / self.lanes.len().min(8) as f64)
    }

    /// The offsets and the chances of a row.
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        (&self.offset[span(&self.first, row)], &self.chance[span(&self.first, row)])
    }

    /// The expectation of `next` over one row, in the lane whose place is `lane`.
    #[inline(always)]
    pub fn expect(&self, row: usize, lane: u32, next: &[f64]) -> f64 {
        let (offsets, chances) = self.row(row);
        let ((offsets, offset), (chances, chance)) = (offsets.as_chunks::<2>(), chances.as_chunks::<2>());
        let term = |offset: u32, chance: f64| chance * at(next, lane as usize + offset as usize);
        // Two sums do not wait on each other.
        let mut sums = [offset.first().zip(chance.first()).map_or(0.0, |(&offset, &chance)| term(offset, chance)), 0.0];
        for (offsets, chances) in offsets.iter().zip(chances) {
            sums = [sums[0] + term(offsets[0], chances[0]), sums[1] + term(offsets[1], chances[1])];
        }
        sums[0] + sums[1]
    }

    /// Fills `out` with its array, from the lane `first` on.
    pub fn fill(&self, first: usize, next: &[f64], weights: Weights, out: &mut [f64]) {
        let (rows, lanes) = (self.rows(), &self.lanes[first..first + out.len() / self.rows()]);
        let work = (out.len() as f64 * self.row_length()) as usize;
        match lanes.len() {
            ..=2 => {
                for (&lane, out) in lanes.iter().zip(out.chunks_mut(rows)) {
                    threads::fill(out, work, |first, out| {
                        for (row, out) in (first..).zip(out) {
                            *out = self.paid(row, weights) + weights.discount * self.expect(row, lane, next);
                        }
                    });
                }
            }
            3..=8 => self.fill_lanes::<4>(lanes, next, weights, work, out),
            _ => self.fill_lanes::<16>(lanes, next, weights, work, out),
        }
    }

    #[inline(always)]
    fn paid(&self, row: usize, weights: Weights) -> f64 {
        if weights.has_rewards { self.reward[row] } else { 0.0 }
    }

    fn fill_lanes<const N: usize>(&self, lanes: &[u32], next: &[f64], weights: Weights, work: usize, out: &mut [f64]) {
        let rows = self.rows();
        threads::fill_in_blocks(out, N * rows, work, |first, out| {
            let mut tile = vec![[0.0; N]; self.targets.len()];
            for (lanes, out) in lanes[first / rows..].chunks(N).zip(out.chunks_mut(N * rows)) {
                let places: [usize; N] = std::array::from_fn(|lane| lanes[lane.min(lanes.len() - 1)] as usize);
                vectorised(
                    #[inline(always)]
                    || self.fill_block(&places, &mut tile, next, weights, out),
                );
            }
        });
    }

    /// Gathers what `N` lanes read into `tile`, so that their layout in the next array does not matter.
    #[inline(always)]
    fn fill_block<const N: usize>(
        &self,
        places: &[usize; N],
        tile: &mut [[f64; N]],
        next: &[f64],
        weights: Weights,
        out: &mut [f64],
    ) {
        for (values, &offset) in tile.iter_mut().zip(&self.targets) {
            (0..N).for_each(|lane| values[lane] = at(next, places[lane] + offset as usize));
        }
        let (rows, lanes) = (self.rows(), out.len() / self.rows());
        for row in 0..rows {
            let (outcomes, mut sums) = (span(&self.first, row), [0.0; N]);
            for (&target, &chance) in self.target[outcomes.clone()].iter().zip(&self.chance[outcomes]) {
                let values = &tile[target as usize];
                (0..N).for_each(|lane| sums[lane] += chance * values[lane]);
            }
            let paid = self.paid(row, weights);
            let entries = sums.map(|sum| paid + weights.discount * sum);
            entries[..lanes].iter().enumerate().for_each(|(lane, &entry)| out[lane * rows + row] = entry);
        }
    }
}

/// An entry of an array. Every place past the states is the ending, which comes last.
#[inline(always)]
pub(super) fn at(array: &[f64], place: usize) -> f64 {
    array[place.min(array.len() - 1)]
}
