//! Backups in place, in an order that carries values outward from the goal.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::bellman::{Bellman, Iterate};
use super::graph::Graph;
use crate::Monitor;
use crate::jagged::Jagged;

/// The most work that a wave may do, in sweeps. A model that needs more is better served by policy iteration.
pub(super) const WAVE_SWEEPS: usize = 100;
/// One pass in this many looks at every action. The others follow the policy, at a fraction of the cost.
const PASSES_PER_CHOICE: usize = 3;
/// With no more levels than this, the window is the whole model.
const FEW_LEVELS: usize = 32;
/// Smaller models are solved exactly in the time of a few sweeps, so their wave only has to find a good policy.
pub(super) const SMALL_STATES: usize = 200;

pub(crate) struct GaussSeidel<'a> {
    bellman: Bellman<'a>,
    /// 1 / (1 - γ P(s|s,a)), which solves each pair's self-loop exactly.
    scale: Vec<f64>,
}

impl<'a> GaussSeidel<'a> {
    pub fn new(bellman: Bellman<'a>) -> Self {
        let Bellman { dynamics, discount, .. } = bellman;
        let mut scale = Vec::with_capacity(dynamics.reward.len());
        dynamics.all_pairs().for_each(|(state, pair)| {
            scale.push(1.0 / (1.0 - discount + discount * dynamics.row(pair).chance_of_leaving(state)));
        });
        Self { bellman, scale }
    }

    /// Backs up one state over `pairs`, and returns how far its value moved.
    #[inline(always)]
    fn relax(&self, state: usize, pairs: Range<usize>, values: &mut [f64], policy: &mut [u32]) -> f64 {
        if pairs.is_empty() {
            return 0.0;
        }
        let before = std::mem::take(&mut values[state]);
        let (mut best, mut best_pair) = (f64::NEG_INFINITY, pairs.start);
        for pair in pairs {
            let q = self.bellman.q(pair, values) * self.scale[pair];
            best_pair = select_unpredictable(q > best, pair, best_pair);
            best = if q > best { q } else { best };
        }
        (values[state], policy[state]) = (best, best_pair as u32);
        (best - before).abs()
    }

    pub fn sweep(&self, order: impl Iterator<Item = usize>, iterate: &mut Iterate) {
        for state in order {
            self.relax(state, self.bellman.dynamics.pairs(state), &mut iterate.values, &mut iterate.policy);
        }
    }

    /// Sets every value low, so that in a wave the actions that lead towards settled states win.
    pub fn start_low(&self, levels: usize, iterate: &mut Iterate) {
        let Bellman { dynamics, reward, discount, .. } = self.bellman;
        let chosen = iterate.policy.iter().filter_map(|&pair| reward.get(pair as usize));
        let low = chosen.fold(0.0, |low, &reward| reward.min(low)) * (1.0 / (1.0 - discount)).min(10.0 * levels as f64);
        (0..dynamics.states()).filter(|&state| !dynamics.is_over(state)).for_each(|state| iterate.values[state] = low);
    }

    /// Sweeps a window that moves outward through `levels`: its front takes in a level each time, and its back lets go
    /// of the states that move by no more than `settled`. Returns how many full sweeps that was worth.
    pub fn wave(&self, levels: &Jagged<u32>, iterate: &mut Iterate, settled: f64, monitor: &mut Monitor) -> usize {
        let Jagged { starts: levels, items: order } = levels;
        let (Iterate { values, policy, .. }, dynamics) = (iterate, self.bellman.dynamics);
        let sweeps = if order.len() < SMALL_STATES { WAVE_SWEEPS / 16 } else { WAVE_SWEEPS };
        let is_whole = levels.len() <= FEW_LEVELS;
        let (mut back, mut level, mut work, mut checked) = (0, if is_whole { levels.len() } else { 0 }, 0, 0);
        // The fronts of the last two passes. A state behind both has heard from the level after its own.
        let mut fronts = [0; 2];
        for pass in 0.. {
            if back == order.len() || (work >= sweeps * order.len() && level + 1 >= levels.len()) {
                break;
            }
            // A window that has grown wide is not settling, and must hurry to reach the last state within the budget.
            let hurried = fronts[1] + (fronts[1] - back) / sweeps;
            level = (level + 1).min(levels.len() - 1);
            while level + 1 < levels.len() && (levels[level] as usize) < hurried {
                level += 1;
            }
            let front = levels[level] as usize;
            let is_choosing = pass % PASSES_PER_CHOICE == 1;
            let choosing = if is_choosing { back } else { back.max(fronts[0]) };
            for &state in &order[back..choosing] {
                let pair = policy[state as usize] as usize;
                self.relax(state as usize, pair..self.scale.len().min(pair + 1), values, policy);
            }
            let mut unsettled = if is_whole { front } else { fronts[0].max(back) };
            for (position, &state) in (choosing..).zip(&order[choosing..front]) {
                let moved = self.relax(state as usize, dynamics.pairs(state as usize), values, policy);
                if position < unsettled && moved > settled.max(f64::EPSILON * values[state as usize].abs()) {
                    unsettled = position;
                }
            }
            work += front - back;
            if is_choosing && (!is_whole || unsettled == front) {
                back = unsettled;
            }
            fronts = [fronts[1], front];
            if work >> 14 > std::mem::replace(&mut checked, work >> 14) && monitor.should_stop() {
                break;
            }
        }
        work / order.len()
    }

    /// The states by their distance from the best place to end, then from any other ending, then the rest.
    pub fn levels(&self, graph: &Graph) -> Jagged<u32> {
        let Bellman { dynamics, reward, .. } = self.bellman;
        let mut levels = Jagged::default();
        let mut placed = vec![false; dynamics.states()];
        let absorbing: Vec<_> = (0..dynamics.states()).filter(|&state| dynamics.is_absorbing(state)).collect();
        absorbing.iter().for_each(|&state| placed[state] = true);
        levels.push_row(absorbing.iter().map(|&state| state as u32));

        let mut exits = Vec::new();
        for &sink in absorbing.iter().chain([&dynamics.end()]) {
            let own = if dynamics.is_over(sink) { 0.0 } else { reward[dynamics.pairs(sink).start] };
            let entries = graph.leading_to(sink).filter(|&(state, _)| !placed[state]);
            exits.extend(entries.map(|(state, pair)| (reward[pair] + own, state)));
        }
        let best = exits.iter().fold(f64::NEG_INFINITY, |best, exit| best.max(exit.0));
        for least in [best, f64::NEG_INFINITY] {
            let mut unplaced = |state: usize| (!std::mem::replace(&mut placed[state], true)).then_some(state as u32);
            let mut level: Vec<_> =
                exits.iter().filter(|exit| exit.0 >= least).filter_map(|exit| unplaced(exit.1)).collect();
            while !level.is_empty() {
                levels.push_row(level.drain(..));
                for &target in levels.row(levels.len() - 1) {
                    level.extend(graph.leading_to(target as usize).filter_map(|(state, _)| unplaced(state)));
                }
            }
        }
        levels.push_row((0..dynamics.states() as u32).filter(|&state| !placed[state as usize]));
        levels
    }
}
