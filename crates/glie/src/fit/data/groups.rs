//! Episodes are hashed into a few groups. Groups are independent, so they serve as folds and as clusters.

use rand::RngExt;
use rand_distr::Binomial;

use crate::support::Rng;

pub(crate) const GROUPS: usize = 30;
const MOST_SPARSE: usize = 4;

/// How many groups of equal size would be as informative as groups of these sizes (Kish 1965).
pub(crate) fn effective_groups(sizes: &[f64; GROUPS]) -> f64 {
    sizes.iter().sum::<f64>().powi(2) / sizes.iter().map(|size| size * size).sum::<f64>().max(f64::MIN_POSITIVE)
}

/// A multinomial draw: how many of `rows` fall into each group.
pub(super) fn spread(mut rows: u64, rng: &mut Rng) -> [f64; GROUPS] {
    let mut shares = [0.0; GROUPS];
    if rows <= 4 * GROUPS as u64 {
        (0..rows).for_each(|_| shares[rng.random_range(0..GROUPS)] += 1.0);
        return shares;
    }
    for (group, share) in shares.iter_mut().enumerate() {
        let drawn = Binomial::new(rows, 1.0 / (GROUPS - group) as f64).map_or(rows, |binomial| rng.sample(binomial));
        (*share, rows) = (drawn as f64, rows - drawn);
    }
    shares
}

/// One transition's rows in each group. Rewards are offsets from the transition's first.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Groups {
    /// Rows with no offset, which are most.
    pub(super) usual: [u8; GROUPS],
    /// A bit for each group that has other rows, and for each of those the rows and the sum of their offsets.
    pub(super) present: u32,
    pub(super) others: Vec<[f64; 2]>,
}

impl Groups {
    #[inline]
    pub(super) fn add(&mut self, group: usize, rows: f64, offsets: f64) {
        let place = if self.others.len() == GROUPS { group } else { self.make_room(group) };
        let [own_rows, own_offsets] = &mut self.others[place];
        (*own_rows, *own_offsets) = (*own_rows + rows, *own_offsets + offsets);
    }

    #[inline]
    pub(super) fn add_usual(&mut self, group: usize) {
        if self.usual[group] == u8::MAX {
            self.add(group, u8::MAX.into(), 0.0);
            self.usual[group] = 0;
        }
        self.usual[group] += 1;
    }

    /// The place of a group among the others. Once a few have one, all get one.
    fn make_room(&mut self, group: usize) -> usize {
        if self.others.len() >= MOST_SPARSE {
            let mut all = vec![[0.0; 2]; GROUPS];
            self.others().for_each(|(group, cell)| all[group] = cell);
            (self.others, self.present) = (all, (1 << GROUPS) - 1);
        }
        let place = (self.present & ((1 << group) - 1)).count_ones() as usize;
        if self.present & (1 << group) == 0 {
            self.present |= 1 << group;
            self.others.insert(place, [0.0; 2]);
        }
        place
    }

    /// Adds groups whose first reward is higher by `shift`.
    pub(super) fn merge(&mut self, other: &Self, shift: f64) {
        for (group, &rows) in other.usual.iter().enumerate().filter(|(_, rows)| **rows > 0) {
            match self.usual[group].checked_add(rows).filter(|_| shift == 0.0) {
                Some(sum) => self.usual[group] = sum,
                None => self.add(group, rows.into(), f64::from(rows) * shift),
            }
        }
        other.others().for_each(|(group, [rows, offsets])| self.add(group, rows, offsets + rows * shift));
    }

    #[inline]
    fn others(&self) -> impl Iterator<Item = (usize, [f64; 2])> {
        let mut left = self.present;
        self.others.iter().map(move |&cell| {
            let group = left.trailing_zeros() as usize;
            left &= left - 1;
            (group, cell)
        })
    }

    /// The rows and the sum of offsets in the groups that `chosen` marks with 255.
    #[inline]
    pub(super) fn within(&self, chosen: &[u8; GROUPS]) -> [f64; 2] {
        let usual: u16 = self.usual.iter().zip(chosen).map(|(rows, chosen)| u16::from(rows & chosen)).sum();
        self.others().fold([usual.into(), 0.0], |[rows, offsets], (group, cell)| {
            let share = f64::from(chosen[group] & 1);
            [rows + share * cell[0], offsets + share * cell[1]]
        })
    }

    /// Adds `per_row + slope * offset` for each row to the total of its group.
    #[inline]
    pub(super) fn accumulate(&self, per_row: f64, slope: f64, totals: &mut [f64; GROUPS]) {
        totals.iter_mut().zip(self.usual).for_each(|(total, rows)| *total += per_row * f64::from(rows));
        self.others().for_each(|(group, [rows, offsets])| totals[group] += per_row * rows + slope * offsets);
    }
}
