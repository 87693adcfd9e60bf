//! The approximators that a policy can be greedy on. To add one, write its file and give it a variant here.

use serde::{Deserialize, Serialize};

use super::tiles::Tiles;
use crate::support::Result;

/// Q(s,a) for any vector of numbers s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QFunction {
    /// It is linear in tiles.
    Tiles(Tiles),
}

impl QFunction {
    /// The value of every action at `point`.
    pub fn q(&self, point: &[f64]) -> Result<Vec<f64>> {
        let Self::Tiles(tiles) = self;
        tiles.q(point)
    }

    /// The range of each variable that it was made for.
    pub fn ranges(&self) -> &[(f64, f64)] {
        let Self::Tiles(tiles) = self;
        tiles.ranges()
    }

    /// The function without its weights, and the `(index, weight)` of those that are not 0.
    pub fn split(&self) -> (Self, Vec<(u32, f32)>) {
        let Self::Tiles(tiles) = self;
        let (coding, weights) = tiles.split();
        (Self::Tiles(coding), weights)
    }

    /// Puts together what [`split`](Self::split) took apart, checking that it fits and serves this many actions.
    pub fn joined(self, weights: impl IntoIterator<Item = (u32, f32)>, actions: usize) -> Result<Self> {
        let Self::Tiles(tiles) = self;
        tiles.joined(weights, actions).map(Self::Tiles)
    }

    /// The best action at `point`, among `allowed` if that is given.
    pub fn best_action(&self, point: &[f64], allowed: Option<&[u32]>) -> Result<Option<usize>> {
        let q = self.q(point)?;
        let actions =
            (0..q.len()).rev().filter(|&action| allowed.is_none_or(|allowed| allowed.contains(&(action as u32))));
        Ok(actions.max_by(|&a, &b| q[a].total_cmp(&q[b])))
    }
}
