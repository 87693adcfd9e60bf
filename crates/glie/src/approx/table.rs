//! A table of Q(s,a) that knows each state's best action without looking.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::action_values::{ActionValues, among_best};
use crate::space::State;
use crate::support::{NONE, prefetch};

#[derive(Clone, Copy, Debug)]
pub(super) struct RowHeader {
    pub(super) first: u32,
    pub(super) actions: u32,
    /// The best action twice, or the two that tie. The second is `NONE` if more do.
    pub(super) best: [u32; 2],
    pub(super) max: f64,
    /// No other action is above this. It equals `max` only when actions tie.
    pub(super) runner_up: f64,
    /// Counts are floats because they are only ever divided by.
    pub(super) visits: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub q: f64,
    pub tries: f64,
}

/// States are numbered as they are added, and an action by its place among its state's own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub(super) headers: Vec<RowHeader>,
    pub(super) cells: Vec<Cell>,
}

/// One state's row.
#[derive(Clone, Copy)]
pub(crate) struct TableRow<'a> {
    header: &'a RowHeader,
    table: &'a Table,
}

impl RowHeader {
    fn pairs(&self) -> Range<usize> {
        self.first as usize..(self.first + self.actions) as usize
    }

    #[inline(never)]
    fn among_many(&self, cells: &[Cell], bits: u32) -> usize {
        let cells = &cells[self.pairs()];
        among_best(cells.len(), |action| cells[action].q, self.max, bits)
    }

    #[inline(never)]
    fn rank(&mut self, cells: &[Cell]) {
        let (mut best, mut max, mut runner_up) = (0, f64::NEG_INFINITY, f64::NEG_INFINITY);
        for (&Cell { q, .. }, action) in cells[self.pairs()].iter().zip(0..) {
            let lesser = if q < max { q } else { max };
            runner_up = if lesser > runner_up { lesser } else { runner_up };
            best = select_unpredictable(q > max, action, best);
            max = if q > max { q } else { max };
        }
        let mut tied = cells[self.pairs()].iter().zip(0..).filter(|&(cell, action)| cell.q == max && action != best);
        let second = if runner_up < max {
            best
        } else {
            tied.next().filter(|_| tied.next().is_none()).map_or(NONE, |(_, action)| action)
        };
        (self.best, self.max, self.runner_up) = ([best, second], max, runner_up);
    }
}

/// One pair, looked up once.
struct Slot<'a> {
    header: &'a mut RowHeader,
    cells: &'a mut [Cell],
    pair: usize,
    action: u32,
}

impl Slot<'_> {
    #[inline(always)]
    fn count(&mut self) -> f64 {
        self.header.visits += 1.0;
        self.cells[self.pair].tries += 1.0;
        self.cells[self.pair].tries
    }

    /// The row is only searched when the best action may have changed, which is rare, so the next choice of action need
    /// not wait for this update.
    #[inline(always)]
    fn set(self, update: impl FnOnce(f64) -> f64) {
        let Self { header, cells, pair, action } = self;
        let (before, was_best) = (cells[pair].q, action == header.best[0]);
        let q = update(before);
        cells[pair].q = q;
        let stands = match was_best {
            true => header.runner_up < std::mem::replace(&mut header.max, q) && header.runner_up < q,
            false => {
                header.runner_up = if q > header.runner_up { q } else { header.runner_up };
                header.runner_up < header.max
            }
        };
        if !stands {
            std::hint::cold_path();
            // Left to itself, the compiler would test this first, and near convergence it cannot be predicted.
            if std::hint::black_box(q) != before {
                header.rank(cells);
            }
        }
    }
}

impl Table {
    pub fn add_state(&mut self, initial: impl Iterator<Item = f64>) {
        let first = self.cells.len() as u32;
        self.cells.extend(initial.map(|q| Cell { q, tries: 0.0 }));
        let actions = self.cells.len() as u32 - first;
        let mut header = RowHeader { first, actions, best: [0; 2], max: 0.0, runner_up: 0.0, visits: 1.0 };
        header.rank(&self.cells);
        self.headers.push(header);
    }

    pub fn states(&self) -> usize {
        self.headers.len()
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    #[inline(always)]
    pub fn pairs(&self, state: State) -> Range<usize> {
        self.headers[state].pairs()
    }

    #[inline(always)]
    pub fn pair(&self, state: State, action: usize) -> usize {
        self.headers[state].first as usize + action
    }

    #[inline(always)]
    pub fn row(&self, state: State) -> TableRow<'_> {
        TableRow { header: &self.headers[state], table: self }
    }

    #[inline(always)]
    fn entry(&mut self, state: State, action: usize) -> Slot<'_> {
        let header = &mut self.headers[state];
        Slot { pair: header.first as usize + action, action: action as u32, header, cells: &mut self.cells }
    }

    /// Counts a try of the action, and returns how many it has now had.
    #[inline(always)]
    pub fn count(&mut self, state: State, action: usize) -> f64 {
        self.entry(state, action).count()
    }

    #[cfg(test)]
    pub fn set(&mut self, state: State, action: usize, q: f64) {
        self.entry(state, action).set(|_| q);
    }

    #[inline(always)]
    pub fn add(&mut self, state: State, action: usize, change: f64) {
        self.entry(state, action).set(|q| q + change);
    }

    /// Counts a try of the action, and sets Q(s,a) to `update(tries, q)`.
    #[inline(always)]
    pub fn update(&mut self, state: State, action: usize, update: impl FnOnce(f64, f64) -> f64) {
        let mut entry = self.entry(state, action);
        let tries = entry.count();
        entry.set(|q| update(tries, q));
    }

    /// Starts to fetch what an update from `state` to `next` reads.
    #[inline(always)]
    pub fn prefetch(&self, state: State, action: usize, next: State) {
        prefetch(&self.cells, self.pair(state, action));
        prefetch(&self.headers, next);
        prefetch(&self.headers, next + 1);
    }

    /// Adds `change` to every Q.
    pub fn raise(&mut self, change: f64) {
        self.cells.iter_mut().for_each(|cell| cell.q += change);
        self.headers.iter_mut().for_each(|header| header.rank(&self.cells));
    }
}

impl ActionValues for TableRow<'_> {
    #[inline(always)]
    fn len(self) -> usize {
        self.header.actions as usize
    }

    #[inline(always)]
    fn q(self, action: usize) -> f64 {
        self.table.cells[self.header.first as usize + action].q
    }

    #[inline(always)]
    fn tries(self, action: usize) -> f64 {
        self.table.cells[self.header.first as usize + action].tries
    }

    #[inline(always)]
    fn visits(self) -> f64 {
        self.header.visits
    }

    #[inline(always)]
    fn max(self) -> f64 {
        self.header.max
    }

    #[inline(always)]
    fn greedy(self, bits: u32) -> usize {
        if self.header.best[1] != NONE {
            return self.header.best[(bits >> 31) as usize] as usize;
        }
        self.header.among_many(&self.table.cells, bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]
        #[test]
        fn the_remembered_best_is_the_best(updates in prop::collection::vec((0..4usize, -2..3i32, any::<u32>()), 1..60)) {
            let (mut table, mut plain) = (Table::default(), [0.0; 4]);
            table.add_state(plain.into_iter());
            for (action, change, bits) in updates {
                table.add(0, action, change.into());
                plain[action] += f64::from(change);
                let max = plain.into_iter().fold(f64::MIN, f64::max);
                let ties: Vec<_> = (0..4).filter(|&action| plain[action] == max).collect();
                prop_assert_eq!(table.row(0).max(), max);
                prop_assert_eq!(table.row(0).greedy(bits), ties[(bits as usize * ties.len()) >> 32]);
            }
        }
    }
}
