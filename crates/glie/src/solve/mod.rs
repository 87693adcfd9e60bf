//! Solving a model, and evaluating a policy on it, with a bound that is true in floating point.

mod auto;
mod certificate;
mod criteria;
mod iteration;
mod job;
mod linear;
mod long_run;
mod outlook;
pub(crate) mod plain;
mod refine;
mod saved;
mod search;
mod settings;
mod solution;
mod stored;
mod tolerance;

use self::criteria::{Endless, average, horizon, total};
use self::job::Job;
pub use self::job::{Iteration, Status};
pub use self::outlook::Outlook;
pub(crate) use self::plain::{MarkovChain, best_pairs};
pub use self::search::{Plan, PlanSettings, plan};
pub use self::settings::{Criterion, Method, SolveSettings};
use self::solution::Behaviour;
pub use self::solution::Solution;
use self::stored::Bellman;
pub use self::tolerance::DEFAULT_TOLERANCE;
pub(crate) use self::tolerance::RELATIVE_TOLERANCE;
use self::tolerance::Tolerance;
use crate::model::Model;
use crate::policy::{Policy, Weights};
use crate::support::{Error, Monitor, Result, invalid};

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
        run(model, None, settings, self)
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
            _ => {
                let policy = policy.in_order_of(model.variables());
                run(model, Some((&policy, policy.weights_on(model)?)), settings, self)
            }
        }
    }
}

fn run(
    model: &Model,
    given: Option<(&Policy, Weights)>,
    settings: &SolveSettings,
    monitor: &mut Monitor,
) -> Result<Solution> {
    let criterion = settings.criterion(model)?;
    let tolerance = settings.tolerance.map_or_else(|| Tolerance::usual(model), Tolerance::absolute);
    let mut job = Job::new(monitor);
    job.method = settings.method;
    job.max_iterations = settings.max_iterations.unwrap_or(job.max_iterations);

    let (policy, plan) = given.unzip();
    let chain =
        plan.as_ref().filter(|_| criterion.horizon().is_none()).map(|plan| model.dynamics().induced(&plan.weights));
    let dynamics = chain.as_ref().unwrap_or(model.dynamics());
    let bellman = Bellman::new(dynamics, criterion.discount());
    let (mut gains, mut later_values, mut changes) = (None, None, Vec::new());
    let answer = match criterion {
        Criterion::Discounted(_) => refine::solve(bellman, None, &tolerance, &mut job),
        Criterion::Total => total::solve(dynamics, &tolerance, &mut job).map_err(|endless| refusal(model, &endless))?,
        Criterion::Average => {
            let (answer, gain) = average::solve(dynamics, &tolerance, &mut job);
            gains = Some(gain);
            answer
        }
        Criterion::Horizon { steps, .. } => {
            let induction = horizon::solve(bellman, steps, settings.final_rewards(model)?, plan, &tolerance, &mut job)?;
            (later_values, changes) = (Some(induction.later_values), induction.changes);
            induction.answer
        }
    };

    // With no tolerance asked for, values are solved once they are right to as many digits as rounding allows.
    let (usual, mut tolerance, mut status) = (tolerance, answer.tolerance, answer.status);
    if status == Status::RoundingLimit
        && settings.tolerance.is_none()
        && usual.is_met_to_rounding(dynamics, &answer, gains.as_deref().or(later_values.as_deref()))
    {
        (tolerance, status) = (answer.bound, Status::Converged);
    }
    let as_reported = |mut values: Vec<f64>| {
        values.iter_mut().for_each(|value| *value = model.signed(*value));
        values
    };
    Ok(Solution {
        model: model.clone(),
        settings: settings.clone(),
        criterion,
        values: as_reported(answer.values),
        gains: gains.map(as_reported),
        later_values: later_values.map(as_reported),
        behaviour: policy
            .map_or(Behaviour::Best { pairs: answer.policy, changes }, |policy| Behaviour::Given(policy.clone())),
        error_bound: answer.bound,
        state_bounds: answer.state_bounds,
        tolerance,
        status,
        iterations: job.iterations,
        trace: job.trace,
    })
}

fn refusal(model: &Model, endless: &Endless) -> Error {
    let state = model.states().get(endless.state);
    let fault = match (endless.cancels, model.is_cost()) {
        (true, _) => "whose gains and losses cancel, so the total has no limit",
        (false, false) => "that gains for ever, so the total is infinite",
        (false, true) => "whose costs are negative, so the total is infinite",
    };
    Error::Invalid(format!(
        "with discount 1, state '{state}' is on a loop {fault}; use --average (average=True), a horizon, or a discount below 1"
    ))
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
