//! How close an answer has to be.

use super::job::Answer;
use super::stored::Reduced;
use crate::model::{Dynamics, Model};
use crate::support::NONE;

/// By default no error is larger than this, unless rounding forbids it.
pub const DEFAULT_TOLERANCE: f64 = 1e-6;
/// By default no error is a larger share of the values that matter, so that six printed digits are right.
pub(crate) const RELATIVE_TOLERANCE: f64 = 1e-7;

/// A limit on the error, in the unit of the rewards and as a share of the [`scale`](Self::scale). Both must be met.
#[derive(Clone)]
pub(crate) struct Tolerance {
    pub absolute: f64,
    pub relative: Option<f64>,
    pub start: Vec<(u32, f64)>,
}

impl Tolerance {
    pub fn absolute(absolute: f64) -> Self {
        Self { absolute, relative: None, start: Vec::new() }
    }

    pub fn relative(relative: f64) -> Self {
        Self { relative: Some(relative), ..Self::absolute(f64::INFINITY) }
    }

    /// The default for `model`.
    pub fn usual(model: &Model) -> Self {
        Self { absolute: DEFAULT_TOLERANCE, relative: Some(RELATIVE_TOLERANCE), start: model.start().into_owned() }
    }

    /// The same for a reduced model.
    pub fn on(&self, reduced: &Reduced) -> Self {
        let start = self.start.iter().map(|&(state, chance)| (reduced.node_of[state as usize], chance));
        Self { start: start.filter(|start| start.0 != NONE).collect(), ..*self }
    }

    /// The size of the smallest value that matters: that of the start, or of a state in which `policy` is paid. Unlike
    /// the largest value, it takes no notice of a penalty that is avoided.
    pub fn scale(&self, reward: &[f64], policy: &[u32], value: impl Fn(usize) -> f64) -> f64 {
        let at_start =
            self.start.iter().map(|&(state, chance)| chance * value(state as usize).abs()).reduce(|a, b| a + b);
        policy.iter().enumerate().fold(at_start.unwrap_or(f64::INFINITY), |least, (state, &pair)| {
            // A value may cross 0, and then the reward tells its size.
            let paid = reward.get(pair as usize).map_or(0.0, |reward| reward.abs());
            let size = paid.max(value(state).abs());
            if paid > 0.0 && size < least { size } else { least }
        })
    }

    /// The bound to reach, if these are about the values.
    pub fn at(&self, reward: &[f64], policy: &[u32], value: impl Fn(usize) -> f64) -> f64 {
        self.relative.map_or(self.absolute, |relative| self.absolute.min(relative * self.scale(reward, policy, value)))
    }

    /// Whether the bounds are within a millionth of the numbers that the values are made of, both over all states and
    /// over those that the policy can reach from the start. `more` holds a further such number for each state.
    pub fn is_met_to_rounding(&self, dynamics: &Dynamics, answer: &Answer, more: Option<&[f64]>) -> bool {
        let largest_over = |states: &mut dyn Iterator<Item = usize>| {
            let finite = states.filter(|&state| answer.values[state].is_finite());
            finite.fold((0.0f64, 0.0f64), |(bound, size), state| {
                // Huge rewards that cancel leave small values, but as few digits.
                let cancelled =
                    dynamics.pairs(state).map(|pair| dynamics.reward_error_of(pair).absolute / f64::EPSILON);
                let paid = cancelled
                    .fold(dynamics.reward.get(answer.policy[state] as usize).map_or(0.0, |paid| paid.abs()), f64::max);
                let own = answer.values[state].abs().max(paid).max(more.map_or(0.0, |more| more[state].abs()));
                (bound.max(answer.bound_at(state)), size.max(own))
            })
        };
        let (bound, size) = largest_over(&mut (0..dynamics.states()));
        let mut is_reached = vec![false; dynamics.states() + 1];
        let mut open: Vec<_> = self.start.iter().map(|start| start.0 as usize).collect();
        while let Some(state) = open.pop() {
            if !std::mem::replace(&mut is_reached[state], true) && !dynamics.is_over(state) {
                open.extend(dynamics.row(answer.policy[state] as usize).iter().map(|(next, _)| next));
            }
        }
        let (near_bound, near_size) = largest_over(&mut (0..dynamics.states()).filter(|&state| is_reached[state]));
        // Where the start meets no reward at all, the smallest reward in the model tells the unit.
        let unit = || dynamics.reward.iter().map(|reward| reward.abs()).filter(|&size| size > 0.0).fold(size, f64::min);
        bound <= DEFAULT_TOLERANCE * size
            && near_bound <= DEFAULT_TOLERANCE * if near_size > 0.0 { near_size } else { unit() }
    }

    /// The bound to aim at while nothing is known of the values.
    pub fn at_first(&self, reward: &[f64], policy: &[u32]) -> f64 {
        let paid = policy.iter().filter_map(|&pair| reward.get(pair as usize));
        let largest = paid.fold(0.0, |largest: f64, reward| largest.max(reward.abs()));
        self.relative.filter(|_| largest > 0.0).map_or(self.absolute, |relative| self.absolute.min(relative * largest))
    }
}
