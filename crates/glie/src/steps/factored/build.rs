//! Building a factored backup: its layers, the states that count, and a first backup that meets any fault.

use std::sync::Arc;

use super::backup::Backup;
use super::decision::{Decision, Search};
use super::layer::Layer;
use super::layout::{Layout, slabs};
use super::parts::Factored;
use crate::program::{LANES, Node, as_index};
use crate::steps::expansion::Stages;
use crate::support::{Monitor, NONE, Result, threads};

impl Factored {
    /// With a `root`, it also returns the keys of the states that can be reached from that, rising.
    pub fn new(
        stages: Arc<Stages>,
        layout: Layout,
        root: Option<&[i64]>,
        monitor: &mut Monitor,
    ) -> Result<(Self, Option<Vec<u128>>)> {
        let Layout { states, shapes, transitions, .. } = layout;
        let (size, mut layers) = (states.size as usize, Vec::new());
        for (index, (cut, shape)) in stages.staging.cuts.iter().zip(&shapes).enumerate() {
            let end = if index + 1 == shapes.len() { states.size } else { u128::MAX };
            layers.push(Layer::new(&stages.staging.graph, cut, shape, end, monitor)?);
        }
        let mut places = vec![0];
        for &node in stages.program.body.state() {
            let digit = states.digits.iter().find(|digit| digit.node == node).expect("each variable is a digit");
            let own = (0..digit.size as u32).map(|value| value * digit.stride as u32);
            places = places.iter().flat_map(|&before| own.clone().map(move |place| before + place)).collect();
        }
        let (slabs, decision) = (slabs(&shapes[0].lanes, &states), Decision::new(&stages, states, &shapes[0].all));
        let mut factored =
            Self { stages, decision, layers, slabs, myopic: vec![0; size], places, has_endings: true, transitions };

        let mut keys = None;
        if let Some(root) = root {
            let root = factored.places[factored.stages.program.body.product.key(root) as usize];
            factored.myopic = factored.reach(root, monitor)?;
            let reached = (0..).zip(&factored.places).filter(|(_, place)| factored.myopic[**place as usize] != NONE);
            let (own, places) = reached.map(|(key, &place)| (key as u128, place)).unzip();
            (keys, factored.places) = (Some(own), places);
            factored.transitions *= factored.places.len() as f64 / size as f64;
        }
        factored.inspect(keys.as_deref(), monitor)?;
        Ok((factored, keys))
    }

    /// 0 for each state that can be reached from `root`, and `NONE` for the others.
    fn reach(&self, root: u32, monitor: &mut Monitor) -> Result<Vec<u32>> {
        let sizes = self.layers.iter().map(Layer::size).chain([self.myopic.len()]);
        let mut frontiers: Vec<_> =
            sizes.map(|size| Frontier { is_met: vec![0; size.div_ceil(64)], size, open: Vec::new() }).collect();
        let (mut loaded, mut reached, mut count) = (self.decision.loaded(), vec![NONE; self.myopic.len()], 0);
        frontiers[self.layers.len()].meet(root as usize);
        loop {
            let mut states = std::mem::take(&mut frontiers[self.layers.len()].open);
            if states.is_empty() {
                return Ok(reached);
            }
            states.sort_unstable();
            for states in states.chunks(LANES) {
                states.iter().for_each(|&state| reached[state as usize] = 0);
                loaded.load(std::array::from_fn(|lane| states[lane.min(states.len() - 1)].into()));
                for action in 0..self.decision.actions as u32 {
                    let [_, allowed, post] = loaded.take([action.into(); LANES]);
                    let posts = post.iter().zip(allowed).filter(|pair| *pair.1 != 0.0);
                    posts.for_each(|(&post, _)| frontiers[0].meet(as_index(post)));
                }
                for (index, layer) in self.layers.iter().enumerate() {
                    let [own, next, ..] = &mut frontiers[index..] else { unreachable!() };
                    for entry in own.open.drain(..) {
                        let (lane, row) =
                            (layer.lanes[(entry / layer.rows() as u32) as usize], entry % layer.rows() as u32);
                        layer.row(row as usize).0.iter().for_each(|&offset| next.meet(lane as usize + offset as usize));
                    }
                }
                count += states.len() as u64;
                monitor.report("states", count, None);
                monitor.check()?;
            }
        }
    }

    /// Finds the faults, the terminal states, the myopic policy, and whether an episode can end.
    fn inspect(&mut self, keys: Option<&[u128]>, monitor: &mut Monitor) -> Result<()> {
        let (mut policy, mut best) = (self.myopic.clone(), vec![0.0; self.myopic.len()]);
        self.watched_backup(&[0.0], true, &mut policy, &mut best, monitor)?;
        if let Some(state) = self.places.iter().position(|&place| best[place as usize] == f64::INFINITY) {
            let action = policy[self.places[state] as usize];
            return Err(self.stages.fault(keys.map_or(state as u128, |keys| keys[state]), action as usize));
        }
        let terminal = policy.iter_mut().zip(&best).filter(|(_, best)| **best == f64::NEG_INFINITY);
        let has_terminal = terminal.map(|(action, _)| *action = NONE).count() > 0;
        self.has_endings = has_terminal || self.stages.staging.last[0] != Node::ZERO;
        self.myopic = policy.clone();
        // Terminal combinations that nothing leads to are common, and would loosen every bound.
        if self.has_endings && self.decision.pruning.is_none() {
            let is_over: Vec<_> = policy.iter().map(|&action| f64::from(action == NONE)).chain([1.0]).collect();
            best.fill(0.0);
            self.watched_backup(&is_over, false, &mut policy, &mut best, monitor)?;
            self.has_endings = best.iter().any(|&chance| chance > 0.0);
        }
        Ok(())
    }

    fn watched_backup(
        &self,
        values: &[f64],
        has_rewards: bool,
        policy: &mut [u32],
        best: &mut [f64],
        monitor: &mut Monitor,
    ) -> Result<()> {
        threads::watched(monitor, policy.len() * self.decision.actions / 1000, |watch| {
            let should_stop = &|| watch().should_stop();
            let how = Backup { discount: 1.0, has_rewards, search: Search::Exact, margin: 0.0, should_stop };
            self.back_up(values, how, &mut Default::default(), policy, best)
        });
        monitor.check()
    }
}

/// The entries of one array that have been met, and those of them that are still to be followed.
struct Frontier {
    is_met: Vec<u64>,
    size: usize,
    open: Vec<u32>,
}

impl Frontier {
    #[inline(always)]
    fn meet(&mut self, entry: usize) {
        if entry < self.size && self.is_met[entry / 64] >> (entry % 64) & 1 == 0 {
            self.is_met[entry / 64] |= 1 << (entry % 64);
            self.open.push(entry as u32);
        }
    }
}
