//! Random numbers.

use rand::RngExt;

/// The random number generator: wyrand, named so that a seed means the same in every release.
pub type Rng = wyrand::WyRand;

/// Scales 32 random bits to an index below `len`.
#[inline(always)]
pub(crate) fn below(len: usize, bits: u32) -> usize {
    ((u64::from(bits) * len as u64) >> 32) as usize
}

/// A uniformly random index below `len`.
pub(crate) fn any_of(len: usize, rng: &mut Rng) -> usize {
    below(len, rng.random())
}

/// The item whose share of the chances holds `uniform`, a number from 0 to 1. The last takes what rounding leaves.
#[inline]
pub(crate) fn by_chance<T>(items: &[T], chance: impl Fn(&T) -> f64, mut uniform: f64) -> Option<&T> {
    let drawn = items.iter().find(|item| {
        uniform -= chance(item);
        uniform < 0.0
    });
    drawn.or(items.last())
}
