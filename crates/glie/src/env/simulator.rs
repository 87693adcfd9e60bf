//! A model used as a simulator. Each draw takes constant time, by Walker's alias method.

use rand::Rng as _;

use super::environment::{Episode, Step};
use super::world::World;
use crate::model::Model;
use crate::space::State;
use crate::support::{Result, Rng, invalid, limits, prefetch};

/// Marks a next state at which the episode is over.
const OVER: u32 = 1 << 31;

/// One column of an alias table, with both of its outcomes, so that a draw reads one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct AliasColumn {
    /// The second outcome is drawn from this fraction of 2^64 upward.
    threshold: u64,
    next: [u32; 2],
    reward: [f64; 2],
}

/// Draws a model's starts and transitions.
pub struct Simulator {
    /// The first column of each state, and how many each of its actions has. Giving them all as many lets the column be
    /// drawn before the action is known. The start distribution comes last.
    tables: Vec<[u32; 2]>,
    columns: Vec<AliasColumn>,
    /// How many columns each state has, if that is the same for all.
    stride: Option<usize>,
}

impl Simulator {
    /// For training and logs, where steps in which nothing more can happen would be wasted. An episode also ends in an
    /// absorbing state that pays nothing, and never begins in a terminal one.
    pub(crate) fn new(model: &Model) -> Result<Self> {
        Self::build(model, true)
    }

    /// Draws exactly what [`Model::start`] and [`Model::transitions`] list.
    pub fn as_listed(model: &Model) -> Result<Self> {
        Self::build(model, false)
    }

    /// The state that an episode begins in.
    pub fn start(&self, rng: &mut Rng) -> usize {
        self.draw(self.tables.len() - 1, 0, rng).0 as State
    }

    /// One step from a state that has transitions, by the action at this `place` among the state's own. Costs are
    /// negated, and an ending that names no state leads past the last one.
    #[inline(always)]
    pub fn sample(&self, state: usize, place: usize, rng: &mut Rng) -> Step<usize> {
        let (next, reward) = self.draw(state, place, rng);
        match next & OVER {
            0 => Step { observation: next as State, reward, episode: Episode::Running },
            _ => Step { observation: (next & !OVER) as State, reward, episode: Episode::Terminated },
        }
    }

    fn build(model: &Model, skips_idle: bool) -> Result<Self> {
        let dynamics = model.dynamics();
        let width = |state: usize| dynamics.pairs(state).map(|pair| dynamics.outcomes(pair).len()).max().unwrap_or(0);
        let size: usize = (0..dynamics.states()).map(|state| width(state) * dynamics.pairs(state).len()).sum();
        limits::ensure_at_most(size as f64, limits::TRANSITIONS, "transitions to simulate")?;
        limits::ensure_fits(32.0 * size as f64, "simulating this model", "solve it instead")?;
        let is_final: Vec<_> = (0..=dynamics.states())
            .map(|state| if skips_idle { dynamics.is_final(state) } else { dynamics.is_over(state) })
            .collect();
        let start = model.start();
        let mut simulator = Self {
            tables: Vec::with_capacity(dynamics.states() + 1),
            columns: Vec::with_capacity(size + start.len()),
            stride: None,
        };
        let mut scratch = Default::default();
        for state in 0..dynamics.states() {
            let width = width(state);
            simulator.tables.push([simulator.columns.len() as u32, width as u32]);
            for pair in dynamics.pairs(state) {
                let outcomes = dynamics.outcomes(pair).map(|outcome| {
                    let mut next = dynamics.next[outcome];
                    if is_final[next as usize] {
                        next = OVER | model.outcome(state, pair, outcome).next.unwrap_or(dynamics.end()) as u32;
                    }
                    (dynamics.probability[outcome], next, model.outcome_reward(pair, outcome))
                });
                let padding = outcomes.clone().map(|(_, next, reward)| (0.0, next, reward)).cycle();
                simulator.add_table(outcomes.chain(padding).take(width), &mut scratch);
            }
        }
        let running = start.iter().filter(|&&(state, _)| !(skips_idle && dynamics.is_over(state as usize)));
        let total: f64 = running.clone().map(|start| start.1).sum();
        if total == 0.0 {
            invalid!("every episode would begin in a terminal state; give another start");
        }
        simulator.tables.push([simulator.columns.len() as u32, running.clone().count() as u32]);
        simulator.add_table(running.map(|&(state, chance)| (chance / total, state, 0.0)), &mut scratch);
        let is_regular =
            |stride: &usize| simulator.tables.iter().zip(0..).all(|(table, at)| table[0] as usize == at * stride);
        simulator.stride = Some(size / dynamics.states()).filter(is_regular);
        Ok(simulator)
    }

    /// Vose's construction: each column that holds less than its share is topped up from one that holds more.
    fn add_table(
        &mut self,
        outcomes: impl Iterator<Item = (f64, u32, f64)>,
        scratch: &mut (Vec<f64>, Vec<usize>, Vec<usize>),
    ) {
        let (mass, light, heavy) = scratch;
        let first = self.columns.len();
        for (chance, next, reward) in outcomes {
            self.columns.push(AliasColumn { threshold: u64::MAX, next: [next; 2], reward: [reward; 2] });
            mass.push(chance);
        }
        let columns = &mut self.columns[first..];
        for (index, mass) in mass.iter_mut().enumerate() {
            *mass *= columns.len() as f64;
            if *mass < 1.0 { light.push(index) } else { heavy.push(index) }
        }
        while let (Some(short), Some(&donor)) = (light.pop(), heavy.last()) {
            columns[short].threshold = (mass[short] * u64::MAX as f64) as u64;
            (columns[short].next[1], columns[short].reward[1]) = (columns[donor].next[0], columns[donor].reward[0]);
            mass[donor] -= 1.0 - mass[short];
            if mass[donor] < 1.0 {
                light.extend(heavy.pop());
            }
        }
        [light, heavy].into_iter().for_each(Vec::clear);
        mass.clear();
    }

    /// Whether draws mostly miss the CPU's own cache.
    pub(crate) fn is_large(&self) -> bool {
        size_of_val(&self.columns[..]) > 1 << 20
    }

    /// Starts to fetch where the columns of `state` lie.
    #[inline(always)]
    pub(crate) fn prefetch(&self, state: State) {
        prefetch(&self.tables, state);
    }

    /// The same simulator, fetching each state's columns while the agent is still choosing among them. That needs their
    /// place without a wait, so it is for large models whose states all have the same few.
    pub(crate) fn prefetching(&self) -> Option<Prefetching<'_>> {
        let stride = self.stride.filter(|&stride| self.is_large() && stride <= 16)?;
        Some(Prefetching { simulator: self, stride })
    }

    /// Starts to fetch the column that a step with this generator will read.
    #[inline(always)]
    pub(crate) fn prefetch_step(&self, state: State, action: usize, rng: &Rng) {
        prefetch(&self.columns, self.draw_column(state, action, &mut rng.clone()).0);
    }

    /// A column's place, and the fraction of 2^64 that chooses within it.
    #[inline(always)]
    fn draw_column(&self, table: usize, action: usize, rng: &mut Rng) -> (usize, u64) {
        let [first, count] = self.tables[table];
        let scaled = u128::from(rng.next_u64()) * u128::from(count);
        (first as usize + (scaled >> 64) as usize + action * count as usize, scaled as u64)
    }

    #[inline(always)]
    fn draw(&self, table: usize, action: usize, rng: &mut Rng) -> (u32, f64) {
        let (place, fraction) = self.draw_column(table, action, rng);
        let column = &self.columns[place];
        let second = fraction >= column.threshold;
        (column.next[usize::from(second)], column.reward[usize::from(second)])
    }
}

impl World<State> for &Simulator {
    #[inline]
    fn reset(&mut self, rng: &mut Rng) -> Result<State> {
        Ok(self.start(rng))
    }

    #[inline(always)]
    fn step(&mut self, &from: &State, action: usize, rng: &mut Rng) -> Result<Step<State>> {
        Ok(self.sample(from, action, rng))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Prefetching<'a> {
    simulator: &'a Simulator,
    stride: usize,
}

impl World<State> for Prefetching<'_> {
    fn reset(&mut self, rng: &mut Rng) -> Result<State> {
        self.simulator.reset(rng)
    }

    #[inline(always)]
    fn step(&mut self, from: &State, action: usize, rng: &mut Rng) -> Result<Step<State>> {
        let step = self.simulator.step(from, action, rng)?;
        let first = step.observation * self.stride;
        (first..first + self.stride).step_by(2).for_each(|column| prefetch(&self.simulator.columns, column));
        Ok(step)
    }
}
