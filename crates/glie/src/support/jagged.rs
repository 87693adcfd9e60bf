//! Rows of unequal length in one allocation.

use std::ops::Range;

use super::saved::saved_forms;

/// The index that means "no such state, pair or action".
pub(crate) const NONE: u32 = u32::MAX;

/// Row `row` of a compressed layout whose rows begin at `starts`.
#[inline(always)]
pub(crate) fn span(starts: &[u32], row: usize) -> Range<usize> {
    starts[row] as usize..starts[row + 1] as usize
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Jagged<T> {
    pub starts: Vec<u32>,
    pub items: Vec<T>,
}

saved_forms! {
    Jagged<T> { starts: Vec<u32>, items: Vec<T> }
}

impl<T> Default for Jagged<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T: Copy + Default> Jagged<T> {
    /// Sorts `(row, item)` entries into rows, keeping their order within each.
    pub fn group(rows: usize, entries: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut grouping = Grouping::new(rows, entries.clone().map(|(row, _)| row));
        entries.for_each(|(row, item)| grouping.put(row, item));
        grouping.finish()
    }
}

/// Rows of known lengths that are being filled. A row's end stands for where its next item goes.
pub(crate) struct Grouping<T>(Jagged<T>);

impl<T: Copy + Default> Grouping<T> {
    /// Makes room for an item in each of `wanted`.
    pub fn new(rows: usize, wanted: impl Iterator<Item = usize>) -> Self {
        let mut starts = vec![0u32; rows + 2];
        wanted.for_each(|row| starts[row + 2] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        starts.pop();
        Self(Jagged { starts, items: vec![T::default(); total as usize] })
    }

    #[inline(always)]
    pub fn put(&mut self, row: usize, item: T) {
        let place = &mut self.0.starts[row + 1];
        self.0.items[*place as usize] = item;
        *place += 1;
    }

    pub fn finish(self) -> Jagged<T> {
        self.0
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

    pub fn clear(&mut self) {
        self.starts.truncate(1);
        self.items.clear();
    }

    /// Removes the first `count` rows.
    pub fn drop_rows(&mut self, count: usize) {
        let dropped = self.starts[count];
        self.items.drain(..dropped as usize);
        self.starts.drain(..count);
        self.starts.iter_mut().for_each(|start| *start -= dropped);
    }

    pub fn push_row(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.starts.push(self.items.len() as u32);
    }
}
