//! What a factored backup is made of.

use std::sync::Arc;

use super::decision::Decision;
use super::layer::{Layer, Weights};
use crate::steps::expansion::Stages;

/// Its vectors have an entry for every combination of the variables, in an order of its own, and a last for the ending.
pub(crate) struct Factored {
    pub(super) stages: Arc<Stages>,
    pub(super) decision: Decision,
    pub(super) layers: Vec<Layer>,
    /// The states and the first array fall into this many slabs, each of which needs only its own.
    pub(super) slabs: usize,
    /// The best action if nothing followed it. It is `NONE` where there is no state, or a terminal one.
    pub myopic: Vec<u32>,
    /// The place of each of the model's states.
    pub places: Vec<u32>,
    pub has_endings: bool,
    /// About how many transitions it stands for.
    pub transitions: f64,
}

impl std::fmt::Debug for Factored {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Factored({} layers)", self.layers.len())
    }
}

impl Factored {
    pub fn has_many_actions(&self) -> bool {
        self.decision.has_many_actions()
    }

    /// About the cost of improving a policy, in outcomes.
    pub fn work(&self) -> f64 {
        (3 * self.places.len() * self.decision.tries()) as f64 + self.layers.iter().map(Layer::work).sum::<f64>()
    }

    /// The relative error of an expectation, and the most by which rounding moves a reward.
    pub fn rounding(&self) -> (f64, f64) {
        let row = self.layers.iter().map(|layer| (2 * layer.longest_row + 12) as f64 * f64::EPSILON).sum::<f64>();
        (row, 2.0 * row * self.layers.iter().map(|layer| layer.largest_reward).sum::<f64>())
    }

    /// The variables whose next value is shared between two points of a grid.
    pub fn shared(&self) -> impl Iterator<Item = u32> {
        let draws = self.stages.staging.cuts.iter().zip(&self.layers);
        draws.filter(|(_, layer)| layer.longest_row > 1).filter_map(|(cut, _)| cut.draw.shares)
    }

    /// Only the last layer discounts.
    pub(super) fn weights(&self, layer: usize, has_rewards: bool, discount: f64) -> Weights {
        Weights { has_rewards, discount: if layer + 1 == self.layers.len() { discount } else { 1.0 } }
    }

    /// The array of the layer `first`, or `values` if that is past the last. Two arrays in `scratch` take turns.
    pub(super) fn array<'a>(
        &self,
        first: usize,
        values: &'a [f64],
        weights: Weights,
        scratch: &'a mut [Vec<f64>; 2],
    ) -> &'a [f64] {
        let mut size = None;
        for (index, layer) in self.layers.iter().enumerate().skip(first).rev() {
            scratch.swap(0, 1);
            let [out, next] = scratch;
            out.resize(out.len().max(layer.size()), 0.0);
            let own = self.weights(index, weights.has_rewards, weights.discount);
            layer.fill(0, size.map_or(values, |size| &next[..size]), own, &mut out[..layer.size()]);
            size = Some(layer.size());
        }
        size.map_or(values, |size| &scratch[0][..size])
    }
}
