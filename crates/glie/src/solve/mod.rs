//! Solving a model, and evaluating a policy on it, with a bound that is true in floating point.

mod auto;
mod certificate;
mod criteria;
mod criterion;
mod factored;
mod iterate;
mod job;
mod linear;
mod methods;
mod operator;
mod outlook;
pub(crate) mod plain;
mod saved;
mod search;
mod settings;
mod solution;
mod solver;
mod stored;
mod tolerance;

#[cfg(test)]
mod tests;

use self::criteria::solve_listed;
pub use self::criterion::Criterion;
use self::factored::solve_unlisted;
pub use self::job::{Iteration, Status};
pub use self::outlook::Outlook;
pub(crate) use self::plain::{MarkovChain, best_pairs};
pub use self::search::{Approach, Plan, PlanSettings, plan};
pub use self::settings::{Method, SolveSettings};
use self::solution::Behaviour;
pub use self::solution::Solution;
pub use self::tolerance::DEFAULT_TOLERANCE;
pub(crate) use self::tolerance::RELATIVE_TOLERANCE;
use crate::model::Model;
use crate::policy::Policy;
use crate::support::{Monitor, Result, invalid};

/// Finds the best policy and its values.
///
/// ```
/// let model = glie::problems::model("forest")?;
/// let solution = glie::solve(&model, &glie::SolveSettings::discounted(0.9))?;
/// assert!((solution.values()[0] - 26.244).abs() <= solution.error_bound());
/// assert_eq!(solution.policy().get(0), Some("wait".into()));
/// # Ok::<(), glie::Error>(())
/// ```
pub fn solve(model: &Model, settings: &SolveSettings) -> Result<Solution> {
    Monitor::default().solve(model, settings)
}

/// Finds the exact values of `policy`. Where it has no entry, it acts uniformly at random.
pub fn evaluate(model: &Model, policy: &Policy, settings: &SolveSettings) -> Result<Solution> {
    Monitor::default().evaluate(model, policy, settings)
}

impl Monitor<'_> {
    /// [`solve`], watched. If it is stopped, the solution says so, and its bound is still true.
    pub fn solve(&mut self, model: &Model, settings: &SolveSettings) -> Result<Solution> {
        self.solve_or_evaluate(model, None, settings)
    }

    fn solve_or_evaluate(
        &mut self,
        model: &Model,
        given: Option<&Policy>,
        settings: &SolveSettings,
    ) -> Result<Solution> {
        (if model.is_listed() { solve_listed } else { solve_unlisted })(model, given, settings, self)
    }

    /// [`evaluate`], watched.
    pub fn evaluate(&mut self, model: &Model, policy: &Policy, settings: &SolveSettings) -> Result<Solution> {
        let horizon = settings.criterion(model)?.horizon();
        match (policy.horizon(), horizon) {
            (Some(planned), Some(asked)) if asked > planned => {
                invalid!("the policy was made for {planned} steps, and does not say what to do with {asked} left")
            }
            (Some(planned), None) if policy.changes_with_time() => invalid!(
                "the policy depends on the steps left; give a horizon of up to {planned}, or take the policy of one step"
            ),
            _ => self.solve_or_evaluate(model, Some(&policy.on(model)?), settings),
        }
    }
}

impl Solution {
    /// With a horizon, the solution when `steps_left` steps are left.
    pub fn at(&self, steps_left: u64) -> Result<Solution> {
        let Criterion::Horizon { steps, discount } = self.criterion else {
            invalid!("only a solution with a horizon depends on the steps left");
        };
        if !(1..=steps).contains(&steps_left) {
            invalid!("steps_left is {steps_left}; it must be from 1 to the horizon, {steps}");
        }
        let settings = SolveSettings { horizon: Some(steps_left), discount: Some(discount), ..self.settings.clone() };
        match &self.behaviour {
            Behaviour::Best { .. } => solve(&self.model, &settings),
            Behaviour::Given(policy) => evaluate(&self.model, policy, &settings),
        }
    }
}
