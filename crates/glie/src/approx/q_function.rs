//! The approximators that a policy can be greedy on. To add one, write its file and give it a variant here.

use serde::{Deserialize, Serialize};

use super::network::Network;
use super::tiles::Tiles;
use crate::space::Observation;
use crate::support::Result;

/// Q(s,a) for any observation s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QFunction {
    /// It is linear in tiles.
    Tiles(Tiles),
    /// It is a neural network.
    Network(Box<Network>),
}

impl QFunction {
    /// The value of every action at `point`.
    pub fn q(&self, point: &[f64]) -> Result<Vec<f64>> {
        self.q_at(&Observation::continuous(point))
    }

    /// The value of every action, for an observation of any kind.
    pub fn q_at(&self, observation: &Observation) -> Result<Vec<f64>> {
        match self {
            Self::Tiles(tiles) => tiles.q(&observation.point()?),
            Self::Network(network) => network.q(observation),
        }
    }

    /// The range of each variable that it was made for, or nothing if some are not numbers.
    pub fn ranges(&self) -> &[(f64, f64)] {
        match self {
            Self::Tiles(tiles) => tiles.ranges(),
            Self::Network(network) => network.ranges(),
        }
    }

    /// The function without its weights, and their `(index, weight)`. Those that are 0 may be left out.
    pub fn split(&self) -> (Self, Vec<(u32, f32)>) {
        match self {
            Self::Tiles(tiles) => {
                let (coding, weights) = tiles.split();
                (Self::Tiles(coding), weights)
            }
            Self::Network(network) => {
                let (shape, weights) = network.split();
                (Self::Network(shape.into()), weights)
            }
        }
    }

    /// Puts together what [`split`](Self::split) took apart, checking that it fits and serves this many actions.
    pub fn joined(self, weights: impl IntoIterator<Item = (u32, f32)>, actions: usize) -> Result<Self> {
        Ok(match self {
            Self::Tiles(tiles) => Self::Tiles(tiles.joined(weights, actions)?),
            Self::Network(network) => Self::Network(network.joined(weights, actions)?.into()),
        })
    }

    /// The best action at `point`, among `allowed` if that is given.
    pub fn best_action(&self, point: &[f64], allowed: Option<&[u32]>) -> Result<Option<usize>> {
        self.best_action_at(&Observation::continuous(point), allowed)
    }

    /// As [`best_action`](Self::best_action), for an observation of any kind.
    pub fn best_action_at(&self, observation: &Observation, allowed: Option<&[u32]>) -> Result<Option<usize>> {
        Ok(best_among(&self.q_at(observation)?, allowed))
    }
}

/// The first action with the highest value, among `allowed` if that is given.
#[inline]
pub(crate) fn best_among(q: &[f64], allowed: Option<&[u32]>) -> Option<usize> {
    let better = |best: usize, action: usize| if q[action] > q[best] { action } else { best };
    match allowed {
        Some(allowed) => {
            allowed.iter().map(|&action| action as usize).filter(|&action| action < q.len()).reduce(better)
        }
        None => (0..q.len()).reduce(better),
    }
}
