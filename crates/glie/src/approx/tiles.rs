//! Action values that are linear in hashed tiles (Albus 1975; Sutton and Barto 2018, section 9.5.4).
//!
//! Each tiling cuts space into boxes, and each box has a weight for every action. Q is the sum over the boxes that a
//! point falls into. The tilings differ in width as well as offset, so that coarse ones spread what is learned and fine
//! ones sharpen it. Boxes are hashed into a fixed table, so memory is bounded however far the observations range.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::approximator::Approximator;
use crate::space::ensure_width;
use crate::support::{Result, Rng, invalid, limits};

/// Tilings are computed in groups of this many, as one SIMD vector.
pub(super) const LANES: usize = 8;
/// The table has 2^17 boxes.
const BITS: u32 = 17;
/// The coarsest and the finest tiling cut a variable's range into this many boxes.
const BOXES: (f64, f64) = (1.0, 6.0);
/// A box over more variables than this is hardly ever met twice, so each tiling then looks at some of them.
const MOST_VARIABLES: usize = 6;
const MOST_ACTIONS: usize = 1024;

/// Where the weights of a point's box lie, in each tiling.
pub(crate) type Active = Vec<[u32; LANES]>;

/// A tile coding with its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Tiles {
    /// The range of each variable, which sets its origin and its unit.
    pub(super) ranges: Vec<(f64, f64)>,
    pub(super) tilings: usize,
    /// For each group of tilings, each variable's cuts.
    pub(super) cuts: Vec<Cuts>,
    pub(super) actions: usize,
    /// One table for each four actions.
    pub(super) weights: Vec<[f32; 4]>,
}

/// How one variable, scaled to its range, is cut by each of a group of tilings.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Cuts {
    pub(super) boxes: [f32; LANES],
    pub(super) offset: [f32; LANES],
    pub(super) multiplier: [u32; LANES],
}

impl Tiles {
    /// With `is_whole`, the variables are integers: the first tilings then take one each, and the rest two or three.
    pub(crate) fn new(ranges: Vec<(f64, f64)>, tilings: usize, actions: usize, is_whole: bool) -> Result<Self> {
        limits::ensure_at_most(actions as f64, MOST_ACTIONS, "actions with tiles")?;
        let (rng, variables) = (&mut Rng::seed_from_u64(0), ranges.len());
        let mut cuts = vec![Cuts::default(); tilings.div_ceil(LANES) * variables];
        let mut shuffled: Vec<_> = (0..variables).collect();
        for tiling in 0..tilings {
            let boxes = BOXES.0 * (BOXES.1 / BOXES.0).powf(tiling as f64 / (tilings - 1).max(1) as f64);
            shuffled.shuffle(rng);
            let seen = match (is_whole, variables <= MOST_VARIABLES) {
                (true, _) if tiling < variables && tilings > variables => &[tiling][..],
                (true, _) => &shuffled[..variables.min(2 + tiling % 2)],
                (false, true) => &shuffled[..],
                (false, false) => &shuffled[..2 + tiling % (MOST_VARIABLES - 1)],
            };
            for &variable in seen {
                let (cuts, lane) = (&mut cuts[tiling / LANES * variables + variable], tiling % LANES);
                let values = ranges[variable].1 - ranges[variable].0;
                cuts.boxes[lane] =
                    if is_whole { values.min(if seen.len() == 1 { 32.0 } else { 2.0 * boxes }) } else { boxes } as f32;
                // Odd multiples keep the offsets of different variables out of step.
                cuts.offset[lane] =
                    ((tiling * (2 * variable + 1)) as f64 * 0.618_033_988_749_895 + 0.25).fract() as f32;
                cuts.multiplier[lane] = rng.random::<u32>() | 1;
            }
        }
        Ok(Self { ranges, tilings, cuts, actions, weights: vec![[0.0; 4]; actions.div_ceil(4) << BITS] })
    }

    /// The values of four actions. Masking an index, though it is already in range, spares a bounds check.
    #[inline(always)]
    fn sum_of_four(&self, active: &Active, four: usize) -> [f32; 4] {
        let table = &self.weights[four << BITS..][..1 << BITS];
        let add =
            |sums: &mut [f32; 4], terms: [f32; 4]| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        let (groups, rest) = active.as_flattened()[..self.tilings].as_chunks::<4>();
        let mut sums = [[0.0; 4]; 4];
        for group in groups {
            for (sums, &place) in sums.iter_mut().zip(group) {
                add(sums, table[place as usize % (1 << BITS)]);
            }
        }
        let [mut first, second, mut third, fourth] = sums;
        rest.iter().for_each(|&place| add(&mut first, table[place as usize % (1 << BITS)]));
        add(&mut first, second);
        add(&mut third, fourth);
        add(&mut first, third);
        first
    }

    /// The value of every action at `point`.
    pub fn q(&self, point: &[f64]) -> Result<Vec<f64>> {
        let (mut active, mut q) = (Active::new(), vec![0.0; self.actions]);
        self.encode(point, &mut active)?;
        self.values(&active, &mut q);
        Ok(q)
    }

    /// The range of each variable that the tiles were sized to.
    pub fn ranges(&self) -> &[(f64, f64)] {
        &self.ranges
    }

    pub(super) fn split(&self) -> (Self, Vec<(u32, f32)>) {
        let weights = (0..).zip(self.weights.as_flattened().iter().copied()).filter(|weight| weight.1 != 0.0).collect();
        (Self { ranges: self.ranges.clone(), cuts: self.cuts.clone(), weights: Vec::new(), ..*self }, weights)
    }

    pub(super) fn joined(mut self, weights: impl IntoIterator<Item = (u32, f32)>, actions: usize) -> Result<Self> {
        let cuts = self.tilings.div_ceil(LANES).checked_mul(self.ranges.len());
        if self.actions != actions || actions > MOST_ACTIONS || self.cuts.is_empty() || cuts != Some(self.cuts.len()) {
            invalid!("the parts of the tile coding do not fit together");
        }
        self.weights = vec![[0.0; 4]; actions.div_ceil(4) << BITS];
        for (index, weight) in weights {
            match self.weights.as_flattened_mut().get_mut(index as usize) {
                Some(place) if weight.is_finite() => *place = weight,
                _ => invalid!("a weight does not fit the tile coding"),
            }
        }
        Ok(self)
    }
}

impl Approximator for Tiles {
    type Features = Active;

    /// Finds the point's box in each tiling.
    #[inline(always)]
    fn encode(&self, point: &[f64], active: &mut Active) -> Result<()> {
        ensure_width(point, self.ranges.len())?;
        // Adding 1.5 * 2^23 leaves the nearest whole number in the low bits, with no conversion that would not
        // vectorise.
        const ROUNDER: f32 = 12_582_912.0;
        active.resize(self.tilings.div_ceil(LANES), [0; LANES]);
        for (tiling, hash) in (0u32..).zip(active.as_flattened_mut()) {
            *hash = tiling.wrapping_mul(0x85eb_ca6b);
        }
        for (variable, (value, (low, high))) in point.iter().zip(&self.ranges).enumerate() {
            let scaled = ((value - low) * (1.0 / (high - low))) as f32;
            for (group, hashes) in active.iter_mut().enumerate() {
                let (cuts, mut sums) = (&self.cuts[group * point.len() + variable], *hashes);
                for (lane, sum) in sums.iter_mut().enumerate() {
                    let place = (scaled * cuts.boxes[lane] + cuts.offset[lane] + ROUNDER).to_bits();
                    *sum = sum.wrapping_add(place.wrapping_mul(cuts.multiplier[lane]));
                }
                *hashes = sums;
            }
        }
        for hashes in active {
            *hashes = hashes.map(|hash| (hash ^ (hash >> 15)).wrapping_mul(0x9e37_79b1) >> (32 - BITS));
        }
        Ok(())
    }

    #[inline(always)]
    fn values(&self, active: &Active, q: &mut [f64]) {
        for (four, q) in q.chunks_mut(4).enumerate() {
            q.iter_mut().zip(self.sum_of_four(active, four)).for_each(|(q, sum)| *q = sum.into());
        }
    }

    #[inline(always)]
    fn move_towards(&mut self, active: &Active, action: usize, target: f64, alpha: f64) -> f64 {
        let change = alpha * (target - f64::from(self.sum_of_four(active, action / 4)[action % 4]));
        // Whole vectors are written, so that the next read of them need not wait for a part.
        const ONLY: [[f32; 4]; 4] =
            [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]];
        let each = ONLY[action % 4].map(|only| only * (change * (1.0 / f64::from(self.tilings as u32))) as f32);
        let table = &mut self.weights[(action / 4) << BITS..][..1 << BITS];
        for &place in &active.as_flattened()[..self.tilings] {
            table[place as usize % (1 << BITS)].iter_mut().zip(each).for_each(|(weight, each)| *weight += each);
        }
        change
    }
}
