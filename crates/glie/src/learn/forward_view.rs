//! Linear SARSA(λ) and Q(λ) over tiles, in the forward view (van Seijen 2016; Sutton and Barto 2018, section 12.3).
//!
//! Each step's λ-return gathers the errors δ = R + γ Q(S',A') - Q(S,A) that follow it, fading by γλ. Once the rest is
//! negligible, w ← w + α (return - Q(S,A)) ∇Q(S,A). That is one update a step, where a trace would make dozens.
//! With λ = 0 it is one-step SARSA or Q-learning.

use serde::{Deserialize, Serialize};

use super::agents::{AgentKind, Target};
use super::curve::Metrics;
use super::exploration::{Exploration, Explorer};
use super::interaction::Actor;
use super::resolved::Resolved;
use super::schedule::{Init, Rate, Schedule};
use crate::approx::{ActionValues, Active, Approximator, QFunction, Tiles};
use crate::env::{Episode, Percept, Step};
use crate::policy::Policy;
use crate::space::{Labels, Point, range_of};
use crate::support::{Result, Rng, dot_in_lanes, invalid};

const TILINGS: usize = 32;
const DEFAULT_ALPHA: Schedule = Schedule::Linear(0.5, 0.0);
const DEFAULT_EPSILON: Schedule = Schedule::Linear(0.25, 0.0);
/// A return is complete once further errors would weigh less than this.
const NEGLIGIBLE: f64 = 0.02;
const LONGEST_WAIT: usize = 200;
/// Without a budget, the schedules are half way down after this many steps.
const OPEN_ENDED_STEPS: f64 = 100_000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ForwardView {
    tiles: Tiles,
    target: Target,
    discount: f64,
    alpha: Rate,
    chooser: Explorer,
    pub gauges: Metrics,
    steps: f64,
    largest_reward: f64,
    /// The powers of γλ, from 1 down.
    fading: Vec<f64>,
    /// The error of each step whose return is not complete, oldest first. Earlier entries are spent.
    errors: Vec<f64>,
    /// A ring. The latest is the step now being taken, and the `waiting` before it await their returns.
    visits: Vec<Visit>,
    latest: usize,
    waiting: usize,
    has_chosen: bool,
    /// The values of the allowed actions at the latest visit.
    q: Vec<f64>,
    action_count: usize,
    /// Where the last few episodes began.
    starts: Vec<Point>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Visit {
    active: Active,
    action: usize,
    q: f64,
}

/// Tiles count no visits, so schedules count steps.
#[derive(Clone, Copy)]
struct Values<'a> {
    q: &'a [f64],
    steps: f64,
}

impl ActionValues for Values<'_> {
    #[inline(always)]
    fn len(self) -> usize {
        self.q.len()
    }

    #[inline(always)]
    fn q(self, action: usize) -> f64 {
        self.q[action]
    }

    fn tries(self, _: usize) -> f64 {
        self.steps
    }

    #[inline(always)]
    fn visits(self) -> f64 {
        self.steps
    }
}

impl ForwardView {
    pub fn check(recipe: &Resolved) -> Result<()> {
        if recipe.exploration == Exploration::Ucb {
            invalid!("ucb counts visits to states, and tiles have none; give bins, or explore in another way");
        }
        if recipe.init != Init::Constant(0.0) {
            invalid!("the weights of tiles start at zero; give bins, or leave init out");
        }
        Ok(())
    }

    /// Sizes the tiles to `sample`. Bounds on continuous measurements say little about what matters, and are not used.
    pub fn new(
        recipe: &Resolved,
        action_count: usize,
        sample: &[Point],
        bounds: &[(f64, f64)],
        is_whole: bool,
    ) -> Result<Self> {
        let measurements = sample[0].len();
        let ranges =
            (0..measurements).map(|index| range_of(sample, index, bounds.get(index).filter(|_| is_whole))).collect();
        let tilings = recipe.settings.tilings.map_or(TILINGS.max(3 * measurements), |tilings| tilings as usize);
        let is_one_step = matches!(recipe.agent, AgentKind::QLearning | AgentKind::Sarsa);
        let fade = if is_one_step { 0.0 } else { recipe.trace_decay * recipe.discount };
        let powers = std::iter::successors(Some(1.0), |power| Some(power * fade).filter(|&power| power >= NEGLIGIBLE));
        let fading: Vec<_> = powers.take(LONGEST_WAIT).collect();
        let mut linear = Self {
            tiles: Tiles::new(ranges, tilings, action_count, is_whole)?,
            target: Target::of(recipe.agent),
            discount: recipe.discount,
            alpha: Rate::Fixed(0.0),
            chooser: recipe.chooser(0.0),
            gauges: Metrics::default(),
            steps: 1.0,
            largest_reward: 0.0,
            errors: Vec::new(),
            visits: vec![Visit::default(); (fading.len() + 1).next_power_of_two()],
            fading,
            latest: 0,
            waiting: 0,
            has_chosen: false,
            q: Vec::new(),
            action_count,
            starts: Vec::new(),
        };
        linear.retune(recipe, 0.0);
        Ok(linear)
    }

    pub fn retune(&mut self, recipe: &Resolved, progress: f64) {
        let progress = if recipe.has_budget() { progress } else { self.steps / (self.steps + OPEN_ENDED_STEPS) };
        self.alpha = recipe.settings.alpha.unwrap_or(DEFAULT_ALPHA).at_progress(progress);
        self.chooser = match (recipe.exploration, recipe.settings.epsilon) {
            (Exploration::EpsilonGreedy, None) => Explorer::EpsilonGreedy(DEFAULT_EPSILON.at_progress(progress)),
            _ => recipe.chooser(progress),
        };
    }

    pub fn policy(&self, actions: &Labels) -> Policy {
        Policy::greedy(QFunction::Tiles(self.tiles.clone()), actions.clone())
    }

    pub fn start_value(&self) -> f64 {
        let best = |point: &Point| self.tiles.q(point).into_iter().flatten().fold(f64::NEG_INFINITY, f64::max);
        self.starts.iter().map(best).sum::<f64>() / self.starts.len() as f64
    }

    #[inline(always)]
    fn ring(&self, back: usize) -> usize {
        self.latest.wrapping_sub(back) & (self.visits.len() - 1)
    }

    /// Fills in the latest visit, and returns the place of its action among the allowed ones.
    #[inline(always)]
    fn choose(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        let mut flattened = Point::new();
        let point = percept.observation.numbers(&mut flattened)?;
        let visit = &mut self.visits[self.latest];
        self.tiles.encode(point, &mut visit.active)?;
        self.q.resize(self.action_count, 0.0);
        self.tiles.values(&visit.active, &mut self.q);
        if let Some(allowed) = percept.allowed.as_ref().filter(|allowed| !allowed.is_empty()) {
            self.q = allowed.iter().map(|&action| self.q[action as usize]).collect();
        }
        let (place, epsilon) = self.chooser.choose(Values { q: &self.q, steps: self.steps }, rng);
        visit.action =
            percept.allowed.as_ref().and_then(|allowed| allowed.get(place)).map_or(place, |&action| action as usize);
        visit.q = self.q[place];
        self.gauges.epsilon += epsilon;
        self.has_chosen = true;
        Ok(place)
    }

    /// Learns from the oldest waiting steps, until only `keep` wait.
    #[inline(always)]
    fn complete_returns(&mut self, keep: usize) {
        while self.waiting > keep {
            let errors = &self.errors[self.errors.len() - self.waiting..];
            let gathered = dot_in_lanes(errors, &self.fading[..errors.len()]);
            let (visit, alpha) = (&self.visits[self.ring(self.waiting)], self.alpha.at(self.steps));
            self.gauges.change += self.tiles.move_towards(&visit.active, visit.action, visit.q + gathered, alpha).abs();
            self.gauges.alpha += alpha;
            self.waiting -= 1;
        }
    }

    #[inline(always)]
    fn learn(&mut self, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        // This needs nothing from the step, so the processor does it while it still waits for that.
        self.complete_returns(self.fading.len() - 1);
        let q = self.visits[self.latest].q;
        (self.latest, self.has_chosen) = (self.ring(usize::MAX), false);
        let (mut next_value, mut goes_on) = (0.0, false);
        if step.episode != Episode::Terminated {
            let place = self.choose(&step.observation, rng)?;
            (next_value, goes_on) = self.target.next_value(Values { q: &self.q, steps: self.steps }, place);
        }
        self.largest_reward = self.largest_reward.max(step.reward.abs());
        if next_value.is_nan()
            || next_value.abs() > 100.0 * self.largest_reward * self.steps.min(1.0 / (1.0 - self.discount))
        {
            invalid!(
                "the weights diverged after {} steps; use a smaller alpha, sarsa-lambda, or a lower discount",
                self.steps
            );
        }
        if self.errors.len() == 4 * LONGEST_WAIT {
            self.errors.drain(..3 * LONGEST_WAIT);
        }
        self.errors.push(step.reward + self.discount * next_value - q);
        self.waiting += 1;
        self.steps += 1.0;
        if !goes_on {
            self.complete_returns(0);
        }
        Ok(())
    }
}

impl Actor<Percept> for ForwardView {
    #[inline]
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        if !self.has_chosen {
            self.choose(percept, rng)?;
            self.starts.truncate(19);
            self.starts.insert(0, percept.observation.point()?);
        }
        Ok(self.visits[self.latest].action)
    }

    fn observe(&mut self, _: &Percept, _: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        crate::support::vectorised(
            #[inline(always)]
            || self.learn(step, rng),
        )
    }

    fn end_episode(&mut self) {
        self.complete_returns(0);
        self.has_chosen = false;
    }
}
