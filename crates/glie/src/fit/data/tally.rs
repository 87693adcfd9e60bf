//! The rewards of one transition.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::groups::{GROUPS, Groups, spread};
use crate::support::{Extent, NONE, Rng};

/// The next state of an episode's last row, where the log says neither what followed nor whether it ended.
pub(crate) const UNMARKED: u32 = NONE - 1;
/// The next state of a row that did not end its episode, where the log does not say what followed.
pub(crate) const CUT: u32 = NONE - 2;

/// A state, an action and a next state.
pub(crate) type Key = [u32; 3];

/// Rewards are measured from the first of them, so that equal rewards stay exact.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tally {
    pub count: f64,
    pub(super) origin: f64,
    pub(super) sum: f64,
    pub(super) squares: f64,
    /// The lowest and the highest.
    pub extremes: [f64; 2],
    /// Unknown in counts of format 1.
    pub(super) cubes: Option<f64>,
    pub(super) groups: Groups,
}

impl Tally {
    pub(super) fn empty(origin: f64) -> Self {
        let groups = Groups::default();
        Self { count: 0.0, origin, sum: 0.0, squares: 0.0, extremes: [origin; 2], cubes: Some(0.0), groups }
    }

    #[inline]
    pub(super) fn add(&mut self, reward: f64, count: f64, group: usize) {
        self.add_moments(reward, count);
        self.groups.add(group, count, count * (reward - self.origin));
    }

    /// Adds one row that paid the first reward.
    #[inline]
    pub(super) fn add_usual(&mut self, group: usize) {
        self.count += 1.0;
        self.groups.add_usual(group);
    }

    #[inline]
    fn add_moments(&mut self, reward: f64, count: f64) {
        let offset = reward - self.origin;
        self.count += count;
        self.sum += count * offset;
        self.squares += count * offset * offset;
        self.cubes = self.cubes.map(|cubes| cubes + count * offset * offset * offset);
        self.widen([reward; 2]);
    }

    #[inline]
    fn widen(&mut self, [low, high]: [f64; 2]) {
        let Extent { low, high } = self.extent(1.0).merge(Extent { low, high });
        self.extremes = [low, high];
    }

    fn merge(&mut self, other: &Self) {
        self.add_moments(other.mean(), other.count);
        self.squares += other.scatter();
        self.cubes =
            self.cubes.map(|cubes| cubes + other.skew() + 3.0 * other.scatter() * (other.mean() - self.origin));
        self.widen(other.extremes);
        self.groups.merge(&other.groups, other.origin - self.origin);
    }

    #[inline]
    pub fn mean(&self) -> f64 {
        self.origin + self.sum / self.count
    }

    /// The range of the rewards, each times `sign`.
    #[inline]
    pub fn extent(&self, sign: f64) -> Extent {
        let [low, high] = self.extremes;
        if sign > 0.0 { Extent { low, high } } else { Extent { low: -high, high: -low } }
    }

    /// The sum of squared distances from the mean.
    #[inline]
    pub fn scatter(&self) -> f64 {
        (self.squares - self.sum * self.sum / self.count).max(0.0)
    }

    /// The sum of cubed distances from the mean. Where it was not kept, the rewards are taken to have two values.
    #[inline]
    pub fn skew(&self) -> f64 {
        let shift = self.sum / self.count;
        match self.cubes.filter(|cubes| cubes.is_finite()) {
            Some(cubes) => cubes - 3.0 * shift * self.squares + 2.0 * self.count * shift.powi(3),
            None => self.scatter() * (self.extremes[0] + self.extremes[1] - 2.0 * self.mean()),
        }
    }

    /// The rows and their mean reward in the groups that `chosen` marks with 255.
    #[inline]
    pub fn within(&self, chosen: &[u8; GROUPS]) -> (f64, f64) {
        let [rows, offsets] = self.groups.within(chosen);
        (rows, if offsets == 0.0 { self.origin } else { self.origin + offsets / rows })
    }

    /// Adds `per_row + slope * (reward - mean)` for each row to the total of its group.
    #[inline]
    pub fn accumulate(&self, per_row: f64, slope: f64, totals: &mut [f64; GROUPS]) {
        self.groups.accumulate(per_row - slope * self.sum / self.count, slope, totals);
    }

    /// Splits the rows into groups at random. That is exact for rewards of one or two values. Of others, only the two
    /// extremes are known, and the rest are taken to be normal.
    pub(super) fn split(&mut self, rng: &mut Rng) {
        let ([low, high], mean, scatter) = (self.extremes, self.mean(), self.scatter());
        let is_two_valued = scatter >= (1.0 - 1e-9) * self.count * (mean - low) * (high - mean);
        let highs = match is_two_valued {
            _ if low == high => 0.0,
            true => (self.count * (mean - low) / (high - low)).round(),
            false => 1.0,
        };
        let lows = if is_two_valued || low == high { self.count - highs } else { 1.0 };
        let rest = (self.count - lows - highs).max(0.0);
        let middle = mean + (lows * (mean - low) + highs * (mean - high)) / rest.max(1.0);
        let between = lows * (low - mean).powi(2) + highs * (high - mean).powi(2) + rest * (middle - mean).powi(2);
        let deviation = if rest > 1.0 { ((scatter - between).max(0.0) / (rest - 1.0)).sqrt() } else { 0.0 };
        self.groups = Groups::default();
        for (rows, reward, deviation) in [(lows, low, 0.0), (highs, high, 0.0), (rest, middle, deviation)] {
            let shares = spread(rows as u64, rng);
            let draw = |share: f64| deviation * share.sqrt() * rng.sample::<f64, _>(StandardNormal);
            let noise = if deviation > 0.0 { shares.map(draw) } else { [0.0; GROUPS] };
            let excess = noise.iter().sum::<f64>() / rows;
            for (group, &share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
                self.groups.add(group, share, share * (reward - self.origin - excess) + noise[group]);
            }
        }
    }
}

/// The key in another numbering. The codes that are not indices stay as they are.
pub(crate) fn renumbered([state, action, next]: Key, states: &[u32], actions: &[u32]) -> Key {
    let mapped = |index: u32, places: &[u32]| places.get(index as usize).copied().unwrap_or(index);
    [mapped(state, states), mapped(action, actions), mapped(next, states)]
}

/// Sorts the tallies, and merges those with one key.
pub(crate) fn consolidate(tallies: &mut Vec<(Key, Tally)>) {
    tallies.sort_by_cached_key(|&([state, action, next], _)| (u64::from(state) << 32 | u64::from(action), next));
    tallies.dedup_by(|later, earlier| {
        let is_same = later.0 == earlier.0;
        if is_same {
            earlier.1.merge(&later.1);
        }
        is_same
    });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::SeedableRng;

    use super::*;

    fn tally(rows: &[(i8, usize)]) -> Tally {
        let mut tally = Tally::empty(rows[0].0.into());
        rows.iter().for_each(|&(reward, group)| tally.add(reward.into(), 1.0, group));
        tally
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]
        #[test]
        fn merging_and_splitting_keep_the_moments(rows in prop::collection::vec((-3..9i8, 0..GROUPS), 2..200)) {
            let (first, second) = rows.split_at(rows.len() / 2);
            let mut merged = tally(first);
            merged.merge(&tally(second));
            let mean = rows.iter().map(|row| f64::from(row.0)).sum::<f64>() / rows.len() as f64;
            let moment = |power, group: Option<usize>| {
                let rows = rows.iter().filter(|row| group.is_none_or(|group| row.1 == group));
                rows.map(|row| (f64::from(row.0) - mean).powi(power)).sum::<f64>()
            };
            prop_assert!((merged.scatter() - moment(2, None)).abs() < 1e-8);
            prop_assert!((merged.skew() - moment(3, None)).abs() < 1e-7);
            let mut totals = [0.0; GROUPS];
            merged.accumulate(0.0, 1.0, &mut totals);
            prop_assert!((0..GROUPS).all(|group| (totals[group] - moment(1, Some(group))).abs() < 1e-9));
            merged.split(&mut crate::support::Rng::seed_from_u64(0));
            let (count, split_mean) = merged.within(&[255; GROUPS]);
            prop_assert!(count == rows.len() as f64 && (split_mean - mean).abs() < 1e-9);
        }
    }
}
