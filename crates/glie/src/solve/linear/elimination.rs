//! Solves x = b + γPx exactly, by eliminating states one at a time.
//!
//! This is LU without pivoting, in the form of Grassmann, Taksar and Heyman (1985): each pivot is the sum of what
//! leaves the state, never 1 minus what stays, so no digits cancel however rarely episodes end. It also gives up as
//! soon as it exceeds a budget, which makes it cheap to try.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::chain::Chain;
use super::order::Order;
use crate::model::Row;
use crate::support::{Jagged, Monitor, NONE, span};

/// Sparse rows, each with its columns rising.
#[derive(Default)]
struct Triangle {
    columns: Jagged<u32>,
    entries: Vec<f64>,
}

impl Triangle {
    fn clear(&mut self) {
        self.columns.starts.truncate(1);
        self.columns.items.clear();
        self.entries.clear();
    }

    #[inline(always)]
    fn push(&mut self, column: u32, entry: f64) {
        self.columns.items.push(column);
        self.entries.push(entry);
    }

    #[inline(always)]
    fn close_row(&mut self) {
        self.columns.starts.push(self.entries.len() as u32);
    }

    #[inline(always)]
    fn row(&self, at: usize) -> Row<'_> {
        let entries = span(&self.columns.starts, at);
        Row { next: &self.columns.items[entries.clone()], probability: &self.entries[entries] }
    }
}

/// A set of columns that gives them up in rising order. Neighbours share a word, so the heap stays small.
struct Columns {
    words: Vec<u64>,
    used: BinaryHeap<Reverse<u32>>,
}

impl Columns {
    #[inline(always)]
    fn insert(&mut self, column: u32) {
        let word = &mut self.words[column as usize / 64];
        if *word == 0 {
            self.used.push(Reverse(column / 64));
        }
        *word |= 1 << (column % 64);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<u32> {
        let Reverse(place) = *self.used.peek()?;
        let word = &mut self.words[place as usize];
        let column = 64 * place + word.trailing_zeros();
        *word &= *word - 1;
        if *word == 0 {
            self.used.pop();
        }
        Some(column)
    }
}

/// The factors, with states renumbered by when they were eliminated.
#[derive(Default)]
pub(super) struct Factors {
    order: Vec<u32>,
    lower: Triangle,
    /// Each row is divided by its pivot.
    upper: Triangle,
    inverse_pivot: Vec<f64>,
    scratch: Vec<f64>,
}

/// `weight += flow * row`.
#[inline(always)]
fn pour(weight: &mut [f64], flow: f64, row: Row) {
    match row.run(8) {
        Some(run) => weight[run].iter_mut().zip(row.probability).for_each(|(weight, share)| *weight += flow * share),
        None => row.iter().for_each(|(column, share)| weight[column] += flow * share),
    }
}

pub(super) struct Budget {
    /// The work allowed for each outcome.
    pub effort: f64,
    /// A flow below this share of what leaves its state is taken to end the episode. Above 0, the factors are only
    /// rough, but they stay sparse (Saad 1994).
    pub least: f64,
}

impl Factors {
    /// Eliminates every state, and says whether that was done within the budget. In the natural order,
    /// it gives up as soon as the rows so far exceed their own share of it.
    pub fn compute(
        &mut self,
        chain: &Chain,
        order: &Order,
        Budget { effort, least }: Budget,
        monitor: &mut Monitor,
    ) -> bool {
        let (states, discount, row_of) = (chain.states(), chain.discount, chain.rows());
        self.order.clone_from(&order.states);
        self.lower.clear();
        self.upper.clear();
        self.inverse_pivot.clear();
        self.scratch.clear();
        self.scratch.resize(states, 0.0);
        let mut position = vec![NONE; states + 1];
        self.order.iter().zip(0..).for_each(|(&state, at)| position[state as usize] = at);

        let weight = &mut self.scratch[..];
        let mut columns = Columns { words: vec![0; states.div_ceil(64)], used: BinaryHeap::new() };
        // For each row done, the chance of ending, and how many of its columns tell a later row where it fills in. Once
        // a row and one of its columns lead to each other, that column tells of all after it (Eisenstat and Liu 1992).
        let mut done: Vec<(f64, u32)> = Vec::with_capacity(states);
        let mut allowed =
            2000.0 * effort + 4.0 * states as f64 + if order.is_natural { 0.0 } else { effort * chain.size as f64 };
        let is_exact = least == 0.0;
        let (mut work, mut checked) = (0, 0);
        for (at, &state) in (0u32..).zip(&self.order) {
            let row = row_of(state as usize);
            let least =
                if is_exact { f64::NEG_INFINITY } else { least / row.self_loop_scale(state as usize, discount) };
            let mut leak = if row.next.is_empty() { 1.0 } else { 1.0 - discount };
            for (next, chance) in row.iter() {
                match position[next] {
                    NONE => leak += discount * chance,
                    column => {
                        weight[column as usize] += discount * chance;
                        columns.insert(column);
                    }
                }
            }
            let (first, mut onward_flow) = (self.upper.entries.len(), 0.0);
            while let Some(column) = columns.pop() {
                let flow = std::mem::take(&mut weight[column as usize]);
                if column == at {
                    continue;
                } else if flow < least {
                    leak += flow;
                } else if column > at {
                    self.upper.push(column, flow);
                    onward_flow += flow;
                } else {
                    let (onward, (own_leak, telling)) = (self.upper.row(column as usize), &mut done[column as usize]);
                    self.lower.push(column, flow);
                    leak += flow * *own_leak;
                    pour(weight, flow, onward);
                    for (&target, told) in onward.next[..*telling as usize].iter().zip(1..) {
                        columns.insert(target);
                        if target == at && is_exact {
                            *telling = told;
                        }
                    }
                    work += 4 + onward.next.len();
                }
            }
            let inverse = 1.0 / (leak + onward_flow);
            self.upper.entries[first..].iter_mut().for_each(|share| *share *= inverse);
            self.lower.close_row();
            self.upper.close_row();
            self.inverse_pivot.push(inverse);
            done.push((leak * inverse, (self.upper.entries.len() - first) as u32));

            allowed += if order.is_natural { effort * row.next.len() as f64 } else { 0.0 };
            let due = work >> 20 > std::mem::replace(&mut checked, work >> 20);
            if work as f64 > allowed || !(inverse > 0.0 && inverse.is_finite()) || (due && monitor.should_stop()) {
                return false;
            }
        }
        true
    }

    pub fn solve(&mut self, b: &[f64], x: &mut [f64]) {
        let y = &mut self.scratch[..];
        for (at, &state) in self.order.iter().enumerate() {
            y[at] = (b[state as usize] + self.lower.row(at).expect(y, true)) * self.inverse_pivot[at];
        }
        for (at, &state) in self.order.iter().enumerate().rev() {
            y[at] += self.upper.row(at).expect(y, true);
            x[state as usize] = y[at];
        }
    }
}
