//! Episodes that never end: what they are worth, and the refusal of those that have no total.

use crate::model::Model;
use crate::support::Error;

/// What an episode that never ends is worth.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unending {
    /// The sum of its rewards.
    Sum,
    /// -∞, as an infinite cost is.
    Worst,
    /// +∞.
    Best,
}

impl Unending {
    pub fn of(model: &Model) -> Self {
        match (model.property().is_some_and(|property| property.must_end), model.is_cost()) {
            (false, _) => Self::Sum,
            (true, true) => Self::Worst,
            (true, false) => Self::Best,
        }
    }

    /// The value of going round a loop for ever that pays `reward` each time, unless it gains without limit.
    pub fn value(self, reward: f64) -> Option<f64> {
        match self {
            Self::Best => Some(f64::INFINITY),
            _ if reward > 0.0 => None,
            Self::Sum if reward == 0.0 => Some(0.0),
            _ => Some(f64::NEG_INFINITY),
        }
    }
}

/// A state on a loop whose total reward has no finite limit.
pub(super) struct Endless {
    pub state: usize,
    /// Whether its gains and losses cancel. Otherwise it gains for ever.
    pub cancels: bool,
}

impl Endless {
    pub fn refusal(&self, model: &Model) -> Error {
        let state = model.states().get(self.state);
        let fault = match (self.cancels, model.is_cost()) {
            (true, _) => "whose gains and losses cancel, so the total has no limit",
            (false, false) => "that gains for ever, so the total is infinite",
            (false, true) => "whose costs are negative, so the total is infinite",
        };
        Error::Invalid(format!(
            "with discount 1, state '{state}' is on a loop {fault}; use --average (average=True), a horizon, or a discount below 1"
        ))
    }
}
