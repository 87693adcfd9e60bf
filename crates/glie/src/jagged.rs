//! Rows of unequal length in one allocation.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The index that means "no such state, pair or action".
pub(crate) const NONE: u32 = u32::MAX;

/// Row `row` of a compressed layout whose rows begin at `starts`.
#[inline(always)]
pub(crate) fn span(starts: &[u32], row: usize) -> Range<usize> {
    starts[row] as usize..starts[row + 1] as usize
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Jagged<T> {
    pub starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Jagged<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T: Copy + Default> Jagged<T> {
    /// Sorts `(row, item)` entries into rows, keeping their order within each.
    pub fn group(rows: usize, entries: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0u32; rows + 2];
        entries.clone().for_each(|(row, _)| starts[row + 2] += 1);
        for row in 2..rows + 2 {
            starts[row] += starts[row - 1];
        }
        let mut items = vec![T::default(); starts[rows + 1] as usize];
        entries.for_each(|(row, item)| {
            items[starts[row + 1] as usize] = item;
            starts[row + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }
}

impl<T> Jagged<T> {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.items[span(&self.starts, row)]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.items[span(&self.starts, row)]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[T]> + Clone {
        (0..self.len()).map(|row| self.row(row))
    }

    pub fn push_row(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.starts.push(self.items.len() as u32);
    }
}
