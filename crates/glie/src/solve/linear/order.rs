//! The order to eliminate states in.

use super::chain::Chain;
use crate::support::Jagged;

pub(super) struct Order {
    pub states: Vec<u32>,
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
        crate::support::ensure_fits(64.0 * info.lnz as f64, "", "").ok().filter(|_| info.lnz < 1 << 31)?;
        let is_promising = info.n_mult_subs_lu as f64 <= 4.0 * effort * chain.size as f64;
        is_promising.then(|| Self { states: order.into_iter().map(|state| state as u32).collect(), is_natural: false })
    }
}
