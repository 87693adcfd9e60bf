//! The backup of every state.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::decision::{Later, Search};
use super::layer::Weights;
use super::parts::Factored;
use crate::support::{PARALLEL_TRANSITIONS, threads};

/// Slabs are taken together until their part of the first array has this many entries, which still fit in the cache.
const GROUP_ENTRIES: usize = 1 << 16;
/// The pairs of one parallel task.
const TASK_PAIRS: usize = 1 << 15;

#[derive(Clone, Copy)]
pub(crate) struct Backup<'a> {
    pub discount: f64,
    pub has_rewards: bool,
    pub search: Search,
    /// A state keeps its action unless another is better by more than this.
    pub margin: f64,
    /// It is asked before each task, and leaves the backup unfinished.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Factored {
    /// Backs up each state that has an action in `policy`, and returns how many changed it.
    pub fn back_up(
        &self,
        values: &[f64],
        how: Backup,
        scratch: &mut [Vec<f64>; 2],
        policy: &mut [u32],
        backed_up: &mut [f64],
    ) -> usize {
        let Backup { discount, has_rewards, search, margin, should_stop } = how;
        let (next, layer) = (self.array(1, values, Weights { has_rewards, discount }, scratch), &self.layers[0]);
        let (states, lanes) = (policy.len() / self.slabs, layer.lanes.len() / self.slabs);
        // A group is made of whole blocks of lanes where it can be.
        let together = Some(GROUP_ENTRIES / (lanes * layer.rows()))
            .filter(|&slabs| slabs * lanes >= 16)
            .unwrap_or((16 / lanes).max(1));
        let (task, changed) = ((TASK_PAIRS / self.decision.actions).max(1).next_multiple_of(256), AtomicUsize::new(0));
        let is_large = policy.len() * self.decision.actions + layer.work() as usize >= PARALLEL_TRANSITIONS;

        let group = |array: &mut Vec<f64>, (index, (policy, backed_up)): (usize, (&mut [u32], &mut [f64]))| {
            if policy.iter().all(|&action| action == crate::support::NONE) || should_stop() {
                return;
            }
            array.resize(policy.len() / states * lanes * layer.rows(), 0.0);
            layer.fill(index * together * lanes, next, self.weights(0, has_rewards, discount), array);
            let pruning = self.decision.pruning.as_ref().filter(|_| search == Search::Exact && has_rewards);
            let base = index * together * lanes * layer.rows();
            let ranges = pruning.map(|pruning| pruning.ranges(array, base));
            let later = Later { values: array, base, ranges, has_rewards, search, margin };
            let choose = |(part, (policy, backed_up))| {
                let first: usize = index * together * states + task * part;
                changed.fetch_add(
                    if should_stop() { 0 } else { self.decision.choose(first, &later, policy, backed_up) },
                    Ordering::Relaxed,
                );
            };
            match is_large {
                true => policy.par_chunks_mut(task).zip(backed_up.par_chunks_mut(task)).enumerate().for_each(choose),
                false => choose((0usize, (policy, backed_up))),
            }
        };
        let (size, backed_up) = (together * states, &mut backed_up[..policy.len()]);
        if is_large {
            threads::parallel(|| {
                policy
                    .par_chunks_mut(size)
                    .zip(backed_up.par_chunks_mut(size))
                    .enumerate()
                    .for_each_init(Vec::new, group)
            });
        } else {
            policy
                .chunks_mut(size)
                .zip(backed_up.chunks_mut(size))
                .enumerate()
                .for_each(|part| group(&mut Vec::new(), part));
        }
        changed.into_inner()
    }
}
