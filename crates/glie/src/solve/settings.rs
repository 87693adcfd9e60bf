//! What to optimise, and how.

use serde::{Deserialize, Serialize};

use super::criterion::Criterion;
use crate::model::Model;
use crate::support::{Result, Settings, choices, invalid, limits, settings};

choices! {
    /// How a model is solved. Every method returns the same kind of bound.
    Method, "method" {
        /// Look at the model and do the least work
        Auto = "auto",
        /// Back up every state until the values settle
        ValueIteration = "value-iteration",
        /// Evaluate the policy exactly, improve it, and repeat
        PolicyIteration = "policy-iteration",
        /// Policy iteration with 20 sweeps in place of each evaluation
        ModifiedPolicyIteration = "modified-policy-iteration",
        /// Value iteration in place, sweeping in both directions
        GaussSeidel = "gauss-seidel",
    }
}

/// The settings of [`solve`](crate::solve()) and [`evaluate`](crate::evaluate()).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct SolveSettings {
    /// The weight of the next step against this one, from 0 to 1 [default: the problem's own, if it has one]
    #[cfg_attr(feature = "clap", arg(long, value_name = "G"))]
    pub discount: Option<f64>,
    /// Count only this many steps; without a discount, nothing is discounted
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub horizon: Option<u64>,
    /// Count the average reward per step in the long run
    #[cfg_attr(feature = "clap", arg(long))]
    pub average: bool,
    /// How to solve
    #[cfg_attr(feature = "clap", arg(long, value_name = "M", default_value_t))]
    pub method: Method,
    /// The error bound to reach [default: 1e-6, and less where values are small; or the closest that rounding allows]
    #[cfg_attr(feature = "clap", arg(long, value_name = "T"))]
    pub tolerance: Option<f64>,
    /// Stop short after this many iterations [default: 10M]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub max_iterations: Option<u64>,
    /// What each state is worth if the episode is still running at the horizon, in the order of the model's states.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_values: Option<Vec<f64>>,
}

impl Settings for SolveSettings {}

impl SolveSettings {
    /// The defaults, with a discount.
    pub fn discounted(discount: f64) -> Self {
        Self { discount: Some(discount), ..Self::default() }
    }

    /// Whether they ask for anything that needs every state to be listed.
    pub fn need_listing(&self) -> bool {
        *self != Self { discount: self.discount, tolerance: self.tolerance, ..Self::default() }
    }

    /// Checks the settings, and says which criterion they mean for `model`.
    pub fn criterion(&self, model: &Model) -> Result<Criterion> {
        if let Some(tolerance) = self.tolerance.filter(|tolerance| !(*tolerance > 0.0 && tolerance.is_finite())) {
            invalid!("the tolerance is {tolerance}; it must be above 0, such as 1e-6");
        }
        if self.max_iterations == Some(0) {
            invalid!("max_iterations must be at least 1");
        }
        let horizon = self.horizon.or(model.property().and_then(|property| property.horizon).filter(|_| !self.average));
        if self.final_values.is_some() && horizon.is_none() {
            invalid!("final values are paid at the horizon; give a horizon too");
        }
        if self.average {
            if self.horizon.is_some() || self.discount.is_some_and(|discount| discount != 1.0) {
                invalid!("the average per step has no discount and no horizon; give only one of them");
            }
            return Ok(Criterion::Average);
        }
        if let Some(steps) = horizon {
            if steps == 0 {
                invalid!("the horizon must be at least 1 step");
            }
            if self.max_iterations.is_some_and(|most| most < steps) {
                invalid!(
                    "a horizon takes one iteration for each step; leave max_iterations out, or shorten the horizon"
                );
            }
            limits::ensure_at_most(steps as f64, limits::HORIZON as usize, "steps in the horizon")?;
            return Ok(Criterion::Horizon {
                steps,
                discount: settings::checked_discount(self.discount.or(Some(1.0)))?,
            });
        }
        match self.discount.or(model.discount()) {
            None => invalid!(
                "the discount is part of the problem and is never guessed; give a discount (such as 0.99, or 1 for \
                 none), a horizon, or average. For a PRISM file, a property will do"
            ),
            Some(1.0) => Ok(Criterion::Total),
            discount => Ok(Criterion::Discounted(settings::checked_discount(discount)?)),
        }
    }

    /// The final values as rewards, with a last 0 for the ending. An episode that is over gets none.
    pub(super) fn final_rewards(&self, model: &Model) -> Result<Vec<f64>> {
        let states = model.states().len();
        let Some(values) = &self.final_values else {
            let (dynamics, pays) = (model.dynamics(), model.property().is_some_and(|property| property.is_probability));
            let prize = |state: usize| match pays && !dynamics.is_over(state) && model.is_terminal(state) {
                true => dynamics.reward[dynamics.pairs(state).start],
                false => 0.0,
            };
            return Ok((0..=states).map(prize).collect());
        };
        if values.len() != states {
            invalid!("there are {} final values for {states} states", values.len());
        }
        if let Some(state) = values.iter().position(|value| value.is_nan() || value.abs() > 1e150) {
            invalid!(
                "state '{}': the final value is {}; it must be a finite number",
                model.states().get(state),
                values[state]
            );
        }
        Ok((0..=states)
            .map(|state| {
                if state == states || (model.dynamics().is_over(state) && model.is_terminal(state)) {
                    0.0
                } else {
                    model.signed(values[state])
                }
            })
            .collect())
    }
}
