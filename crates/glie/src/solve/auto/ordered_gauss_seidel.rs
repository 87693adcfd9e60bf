//! Gauss-Seidel backups in a window that moves outward from the goal, and carries the values with it.

use std::hint::select_unpredictable;

use crate::solve::operator::Iterate;
use crate::solve::stored::{Bellman, Graph};
use crate::support::{Jagged, Monitor, NONE, prefetch};

/// The work that it may do in any model, in sweeps.
const SWEEPS: usize = 100;
/// Values settle outward at a speed of their own. Once they prove slower than that allows, the window's front waits one
/// more pass for each so many levels that are in the window.
const WINDOW_LEVELS: usize = 48;
/// One pass in this many looks at every action. The others follow the policy, at a fraction of the cost.
const PASSES_PER_CHOICE: usize = 3;
/// With no more levels than this, the window is the whole model.
const FEW_LEVELS: usize = 32;
/// Smaller models are solved exactly in the time of a few sweeps, so their sweep only has to find a good policy.
const SMALL_STATES: usize = 200;

pub(crate) struct OrderedGaussSeidel<'a> {
    bellman: Bellman<'a>,
    /// The states by their distance from the best place to end, then from any other ending, then the rest.
    levels: Jagged<u32>,
}

impl<'a> OrderedGaussSeidel<'a> {
    pub fn new(bellman: Bellman<'a>, graph: &Graph) -> Self {
        let Bellman { dynamics, reward, .. } = bellman;
        let mut levels = Jagged::default();
        let mut placed = vec![false; dynamics.states()];
        let absorbing: Vec<_> = (0..dynamics.states()).filter(|&state| dynamics.is_absorbing(state)).collect();
        absorbing.iter().for_each(|&state| placed[state] = true);
        levels.push_row(absorbing.iter().filter(|&&state| !dynamics.is_over(state)).map(|&state| state as u32));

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
                levels.row(levels.len() - 1).iter().for_each(|&target| graph.prefetch(target as usize));
                for &target in levels.row(levels.len() - 1) {
                    graph.leading_to(target as usize).for_each(|(state, _)| level.extend(unplaced(state)));
                }
            }
        }
        levels.push_row((0..dynamics.states() as u32).filter(|&state| !placed[state as usize]));
        Self { bellman, levels }
    }

    fn horizon(&self) -> f64 {
        (1.0 / (1.0 - self.bellman.discount)).min(10.0 * self.levels.len() as f64)
    }

    /// A model that needs more work than this is better served by policy iteration. The linear systems of that are dear
    /// where the levels are both many and wide.
    fn most_sweeps(&self) -> usize {
        SWEEPS.max(2 * self.levels.len().min(4 * self.levels.items.len() / self.levels.len()))
    }

    /// Sets every value low, so that the actions that lead towards settled states win.
    pub fn start_low(&self, iterate: &mut Iterate) {
        let (Bellman { dynamics, reward, discount, .. }, horizon) = (self.bellman, self.horizon());
        // A pair that may end the episode is not taken for as long.
        let repeats = |pair: usize| match discount < 1.0 {
            true => horizon,
            false => horizon.min(1.0 / dynamics.chance_of_ending(pair)),
        };
        let taken = iterate.policy.iter().filter(|&&pair| pair != NONE).map(|&pair| pair as usize);
        let low =
            taken.fold(
                0.0,
                |low: f64, pair| if reward[pair] * horizon < low { low.min(reward[pair] * repeats(pair)) } else { low },
            );
        self.levels.items.iter().for_each(|&state| iterate.values[state as usize] = low);
    }

    /// Sweeps the window across the model once, and returns itself if doing so again would be worth it.
    pub fn sweep(self, iterate: &mut Iterate, tolerance: f64, monitor: &mut Monitor) -> Option<Self> {
        let Bellman { dynamics, discount, .. } = self.bellman;
        let settled = tolerance / 8.0 * if discount < 1.0 { 1.0 - discount } else { 1.0 / self.horizon() };
        let is_done = match dynamics.shape.longest_row.min(dynamics.row_length() + 2) {
            1 => self.sweep_with::<1>(iterate, settled, monitor),
            2 => self.sweep_with::<2>(iterate, settled, monitor),
            3 => self.sweep_with::<3>(iterate, settled, monitor),
            _ => self.sweep_with::<4>(iterate, settled, monitor),
        };
        (is_done && self.levels.items.len() >= SMALL_STATES).then_some(self)
    }

    /// The window's front takes in a level each time, and its back lets go of the states that move by no more than
    /// `settled`. Says whether that was done within the budget.
    fn sweep_with<const N: usize>(&self, iterate: &mut Iterate, settled: f64, monitor: &mut Monitor) -> bool {
        let Jagged { starts: levels, items: order } = &self.levels;
        let mut sweeps = if order.len() < SMALL_STATES { SWEEPS / 16 } else { self.most_sweeps() };
        let is_whole = levels.len() <= FEW_LEVELS;
        let mut window = Window::<N>::default();
        let (mut back, mut level, mut work, mut checked) = (0, if is_whole { levels.len() } else { 0 }, 0, 0);
        // The fronts of the last two passes. A state behind both has heard from the level after its own.
        let (mut fronts, mut waited) = ([0; 2], 0);
        for pass in 0.. {
            if back == order.len() || (work >= sweeps * order.len() && level + 1 >= levels.len()) {
                break;
            }
            // A window that has grown wide is not settling, and must hurry to reach the last state within the budget.
            let hurried = fronts[1] + (fronts[1] - back) / sweeps;
            let width = level - levels[..level].partition_point(|&first| (first as usize) < back);
            waited += 1;
            if waited > width / WINDOW_LEVELS
                || work < SWEEPS * fronts[1]
                || sweeps <= SWEEPS
                || hurried >= levels[(level + 1).min(levels.len() - 1)] as usize
            {
                (level, waited) = ((level + 1).min(levels.len() - 1), 0);
            }
            while level + 1 < levels.len() && (levels[level] as usize) < hurried {
                level += 1;
            }
            let front = levels[level] as usize;
            window.take_in(&self.bellman, &order[fronts[1]..front]);

            let is_choosing = pass % PASSES_PER_CHOICE == 1;
            let choosing = if is_choosing { back } else { back.max(fronts[0]) };
            window.follow(choosing - back, &mut iterate.values);
            let (still, moved) = window.choose(choosing - back, settled, iterate);
            let moving = choosing + still;
            // Waiting is no help where a few slow states hold back a window that has otherwise settled.
            if is_choosing && width > 2 * WINDOW_LEVELS && 2 * moved < front - back {
                sweeps = sweeps.min(SWEEPS);
            }
            work += front - back;
            if is_choosing && (!is_whole || moving == front) {
                let unsettled = if is_whole { front } else { moving.min(fronts[0].max(back)) };
                window.let_go(unsettled - std::mem::replace(&mut back, unsettled));
            }
            fronts = [fronts[1], front];
            if work >> 14 > std::mem::replace(&mut checked, work >> 14) && monitor.should_stop() {
                break;
            }
        }
        work < sweeps * order.len()
    }
}

/// `N` outcomes of a pair, with the discount and any self-loop already solved for. A longer row takes several, and only
/// the last names its pair. Equal lengths spare the mispredicted branches that are most of the cost of short rows.
#[derive(Clone, Copy)]
struct Terms<const N: usize> {
    reward: f64,
    weight: [f64; N],
    next: [u32; N],
    pair: u32,
}

impl<const N: usize> Terms<N> {
    #[inline(always)]
    fn sum(&self, values: &[f64]) -> f64 {
        (0..N).fold(self.reward, |sum, at| sum + self.weight[at] * values[self.next[at] as usize])
    }
}

/// A state in the window: where its terms begin and end, and where those of its action do.
struct Member {
    state: u32,
    terms: [u32; 2],
    held: [u32; 2],
}

/// A copy of the window's rows, in the order that they are swept.
#[derive(Default)]
struct Window<const N: usize> {
    terms: Vec<Terms<N>>,
    members: Vec<Member>,
    /// How many of the members have been let go.
    gone: usize,
    has_long_rows: bool,
}

impl<const N: usize> Window<N> {
    fn take_in(&mut self, bellman: &Bellman, states: &[u32]) {
        let Bellman { dynamics, discount, .. } = *bellman;
        let blank = Terms { reward: 0.0, weight: [0.0; N], next: [dynamics.end() as u32; N], pair: NONE };
        self.terms.reserve(states.iter().map(|&state| dynamics.pairs(state as usize).len()).sum());
        for (place, &state) in states.iter().enumerate() {
            // The states lie scattered. Where a row lies must be fetched before the row can be.
            let later = |ahead: usize| states.get(place + ahead).map(|&later| dynamics.first_pair[later as usize]);
            if let Some((soon, later)) = later(4).zip(later(8)) {
                dynamics.prefetch_row(soon);
                prefetch(&dynamics.first_outcome, later as usize);
                prefetch(bellman.reward, later as usize);
            }
            let first = self.terms.len() as u32;
            for pair in dynamics.pairs(state as usize) {
                let row = dynamics.row(pair);
                let scale = row.self_loop_scale(state as usize, discount);
                let (mut terms, mut filled) = (blank, 0);
                for (next, chance) in row.iter().filter(|&(next, _)| next != state as usize) {
                    if filled == N {
                        self.terms.push(std::mem::replace(&mut terms, blank));
                        (filled, self.has_long_rows) = (0, true);
                    }
                    (terms.weight[filled], terms.next[filled]) = (discount * chance * scale, next as u32);
                    filled += 1;
                }
                self.terms.push(Terms { reward: bellman.reward[pair] * scale, pair: pair as u32, ..terms });
            }
            self.members.push(Member { state, terms: [first, self.terms.len() as u32], held: [first; 2] });
        }
    }

    fn let_go(&mut self, count: usize) {
        self.gone += count;
        if let Some(first) = self.members.get(self.gone).filter(|_| 2 * self.gone > self.members.len()) {
            let freed = first.terms[0];
            self.terms.drain(..freed as usize);
            self.members.drain(..std::mem::take(&mut self.gone));
            for member in &mut self.members {
                member.terms.iter_mut().chain(&mut member.held).for_each(|at| *at -= freed);
            }
        }
    }

    /// Backs up the first `count` states by the actions that they hold.
    fn follow(&self, count: usize, values: &mut [f64]) {
        for &Member { state, held: [first, last], .. } in &self.members[self.gone..][..count] {
            let mut q = self.terms[last as usize].sum(values);
            if first < last {
                q += self.terms[first as usize..last as usize].iter().map(|terms| terms.sum(values)).sum::<f64>();
            }
            values[state as usize] = q;
        }
    }

    /// Backs up the states after the first `skipped` by their best actions. Returns how many of them come before the
    /// first that moves by more than `settled`, and how many do.
    fn choose(&mut self, skipped: usize, settled: f64, Iterate { values, policy, .. }: &mut Iterate) -> (usize, usize) {
        let (values, members) = (&mut values[..], &mut self.members[self.gone + skipped..]);
        let (mut still, mut count) = (members.len(), 0);
        for (place, Member { state, terms: [first, end], held }) in members.iter_mut().enumerate() {
            let own = &self.terms[*first as usize..*end as usize];
            let (mut best, mut best_at, mut earlier) = (f64::NEG_INFINITY, own.len() - 1, 0.0);
            for (at, terms) in own.iter().enumerate() {
                let q = terms.sum(values) + std::mem::take(&mut earlier);
                if terms.pair == NONE {
                    earlier = q;
                    continue;
                }
                best_at = select_unpredictable(q > best, at, best_at);
                best = if q > best { q } else { best };
            }
            let longer =
                own[..best_at].iter().rev().take_while(|terms| self.has_long_rows && terms.pair == NONE).count();
            *held = [best_at - longer, best_at].map(|at| *first + at as u32);
            policy[*state as usize] = own[best_at].pair;
            let moved = (best - std::mem::replace(&mut values[*state as usize], best)).abs();
            let is_moving = moved > settled.max(f64::EPSILON * best.abs());
            (still, count) = (if is_moving { still.min(place) } else { still }, count + usize::from(is_moving));
        }
        (still, count)
    }
}
