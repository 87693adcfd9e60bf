//! Solves x = b + γPx exactly, by eliminating states one at a time.
//!
//! This is LU without pivoting, in the form of Grassmann, Taksar and Heyman (1985): each pivot is the sum of what
//! leaves the state, never 1 minus what stays, so no digits cancel however rarely episodes end. It also gives up as
//! soon as it exceeds a budget, which makes it cheap to try.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::chain::Chain;
use crate::Monitor;
use crate::jagged::{Jagged, NONE};

/// The order to eliminate in.
pub(super) struct Order {
    states: Vec<u32>,
    pub is_natural: bool,
}

impl Order {
    /// The given order, which suits queues and stocks, but with states that many others lead to or from kept for last.
    pub fn natural(chain: &Chain) -> Self {
        let (states, row) = (chain.states(), chain.rows());
        let mut degree = vec![0; states + 1];
        for state in 0..states {
            degree[state] += row(state).next.len();
            row(state).next.iter().for_each(|&next| degree[next as usize] += 1);
        }
        let is_hub = |state: &u32| degree[*state as usize] > 16 + 8 * chain.size / states;
        let all = 0..states as u32;
        Self {
            states: all.clone().filter(|state| !is_hub(state)).chain(all.filter(is_hub)).collect(),
            is_natural: true,
        }
    }

    /// The approximate minimum degree order, unless it is predicted to need far more than `effort` for each outcome, or
    /// more memory than there is. The prediction takes every arrow to go both ways, so it can be much too high.
    pub fn least_fill(chain: &Chain, effort: f64) -> Option<Self> {
        let mut pattern = Jagged::default();
        for state in 0..chain.states() {
            pattern.push_row(
                chain.row(state).next.iter().map(|&next| i64::from(next)).filter(|&next| next < chain.states() as i64),
            );
        }
        let starts: Vec<_> = pattern.starts.iter().map(|&start| i64::from(start)).collect();
        let (order, _, info) =
            amd::order(chain.states() as i64, &starts, &pattern.items, &amd::Control::default()).ok()?;
        crate::limits::ensure_fits(64.0 * info.lnz as f64, "", "").ok().filter(|_| info.lnz < 1 << 31)?;
        let is_promising = info.n_mult_subs_lu as f64 <= 4.0 * effort * chain.size as f64;
        is_promising.then(|| Self { states: order.into_iter().map(|state| state as u32).collect(), is_natural: false })
    }
}

/// The factors, with states renumbered by when they were eliminated.
#[derive(Default)]
pub(super) struct Factors {
    order: Vec<u32>,
    lower: Jagged<(u32, f64)>,
    /// Each row is divided by its pivot.
    upper: Jagged<(u32, f64)>,
    inverse_pivot: Vec<f64>,
    scratch: Vec<f64>,
}

impl Factors {
    /// Eliminates every state, and says whether that was done within `effort` for each outcome. In the natural order,
    /// it gives up as soon as the rows so far exceed their own share of it.
    pub fn compute(&mut self, chain: &Chain, order: &Order, effort: f64, monitor: &mut Monitor) -> bool {
        let (states, discount, row_of) = (chain.states(), chain.discount, chain.rows());
        self.order.clone_from(&order.states);
        for factor in [&mut self.lower, &mut self.upper] {
            factor.starts.truncate(1);
            factor.items.clear();
        }
        self.inverse_pivot.clear();
        self.scratch.clear();
        self.scratch.resize(states, 0.0);
        let mut position = vec![NONE; states + 1];
        self.order.iter().zip(0..).for_each(|(&state, at)| position[state as usize] = at);

        let (weight, mut touched_by) = (&mut self.scratch[..], vec![NONE; states]);
        let (mut earlier, mut later, mut leaks) = (BinaryHeap::new(), Vec::new(), Vec::with_capacity(states));
        let mut allowed =
            2000.0 * effort + 4.0 * states as f64 + if order.is_natural { 0.0 } else { effort * chain.size as f64 };
        let (mut work, mut checked) = (0, 0);
        for (at, &state) in (0u32..).zip(&self.order) {
            let row = row_of(state as usize);
            let mut add = |column: u32, amount: f64, weight: &mut [f64], earlier: &mut BinaryHeap<_>| {
                weight[column as usize] += amount;
                if touched_by[column as usize] != at {
                    touched_by[column as usize] = at;
                    if column < at {
                        earlier.push(Reverse(column));
                    } else if column > at {
                        later.push(column);
                    }
                }
            };
            let mut leak = if row.next.is_empty() { 1.0 } else { 1.0 - discount };
            for (next, chance) in row.iter() {
                match position[next] {
                    NONE => leak += discount * chance,
                    column => add(column, discount * chance, weight, &mut earlier),
                }
            }
            while let Some(Reverse(column)) = earlier.pop() {
                let flow = std::mem::take(&mut weight[column as usize]);
                self.lower.items.push((column, flow));
                leak += flow * leaks[column as usize];
                let onward = self.upper.row(column as usize);
                onward.iter().for_each(|&(target, share)| add(target, flow * share, weight, &mut earlier));
                work += 4 + onward.len();
            }
            self.lower.push_row([]);

            weight[at as usize] = 0.0;
            let inverse = 1.0 / later.iter().fold(leak, |pivot, &column| pivot + weight[column as usize]);
            self.upper.push_row(
                later.drain(..).map(|column| (column, inverse * std::mem::take(&mut weight[column as usize]))),
            );
            self.inverse_pivot.push(inverse);
            leaks.push(leak * inverse);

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
        let gather = |start: f64, row: &[(u32, f64)], y: &[f64]| {
            row.iter().fold(start, |sum, &(at, w)| sum + w * y[at as usize])
        };
        for (at, &state) in self.order.iter().enumerate() {
            y[at] = gather(b[state as usize], self.lower.row(at), y) * self.inverse_pivot[at];
        }
        for (at, &state) in self.order.iter().enumerate().rev() {
            y[at] = gather(y[at], self.upper.row(at), y);
            x[state as usize] = y[at];
        }
    }
}
