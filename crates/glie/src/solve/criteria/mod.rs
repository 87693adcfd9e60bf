//! What each criterion adds to the methods.
//!
//! To add one, give it a variant in `../criterion.rs` and a setting in `../settings.rs` that selects it. Then write its
//! file here, and call that from the `match` below.

mod average;
mod gain_bound;
pub(crate) mod horizon;
pub(crate) mod refine;
mod total;

use crate::model::{Dynamics, Model, Row};
use crate::policy::{Policy, Weights};
use crate::solve::criterion::Criterion;
use crate::solve::job::{Answer, Job, Status};
use crate::solve::settings::SolveSettings;
use crate::solve::solution::{Behaviour, Solution};
use crate::solve::stored::{Bellman, StoredOperator};
use crate::solve::tolerance::{DEFAULT_TOLERANCE, NEGLIGIBLE, Tolerance};
use crate::support::{Monitor, Result, reachable};

/// Evaluates the policy that is given, or else finds the best one.
pub(super) fn solve_listed(
    model: &Model,
    policy: Option<&Policy>,
    settings: &SolveSettings,
    monitor: &mut Monitor,
) -> Result<Solution> {
    let criterion = settings.criterion(model)?;
    let tolerance = settings.tolerance.map_or_else(|| Tolerance::usual(model), Tolerance::absolute);
    let mut job = Job::of(settings, monitor);

    let weights = policy.map(|policy| policy.weights_on(model)).transpose()?;
    let chain = weights.as_ref().filter(|_| criterion.horizon().is_none()).map(Weights::chain);
    let dynamics = chain.as_ref().unwrap_or(model.dynamics());
    let bellman = Bellman::new(dynamics, criterion.discount());
    let (mut gains, mut later_values, mut changes) = (None, None, Vec::new());
    let answer = match criterion {
        Criterion::Discounted(_) => refine::solve(bellman, None, &tolerance, &mut job),
        Criterion::Total => total::solve(model, dynamics, &tolerance, &mut job)?,
        Criterion::Average => {
            let (answer, gain) = average::solve(dynamics, &tolerance, &mut job);
            gains = Some(gain);
            answer
        }
        Criterion::Horizon { steps, .. } => {
            let (operator, last) = (&mut StoredOperator::new(bellman, None), settings.final_rewards(model)?);
            let induction = horizon::solve(operator, steps, last, weights, &tolerance, &mut job)?;
            (later_values, changes) = (Some(induction.later_values), induction.changes);
            induction.answer
        }
    };

    // With no tolerance asked for, values are solved once they are right to as many digits as rounding allows.
    let (usual, mut tolerance, mut status) = (tolerance, answer.tolerance, answer.status);
    if status == Status::RoundingLimit
        && settings.tolerance.is_none()
        && is_met_to_rounding(&usual.start, dynamics, &answer, gains.as_deref().or(later_values.as_deref()))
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

/// Whether the bounds are within a millionth of the numbers that the values are made of, both over all states and
/// over those that the policy can reach from the start. `more` holds a further such number for each state.
fn is_met_to_rounding(start: &[(u32, f64)], dynamics: &Dynamics, answer: &Answer, more: Option<&[f64]>) -> bool {
    let largest_over = |states: &mut dyn Iterator<Item = usize>| {
        let finite = states.filter(|&state| answer.values[state].is_finite());
        finite.fold((0.0f64, 0.0f64), |(bound, size), state| {
            // Huge rewards that cancel leave small values, but as few digits.
            let cancelled = dynamics.pairs(state).map(|pair| dynamics.reward_error_of(pair).absolute / f64::EPSILON);
            let paid = cancelled
                .fold(dynamics.reward.get(answer.policy[state] as usize).map_or(0.0, |paid| paid.abs()), f64::max);
            let own = answer.values[state].abs().max(paid).max(more.map_or(0.0, |more| more[state].abs()));
            (bound.max(answer.bound_at(state)), size.max(own))
        })
    };
    let (bound, size) = largest_over(&mut (0..dynamics.states()));
    let taken = |state: usize| (!dynamics.is_over(state)).then(|| dynamics.row(answer.policy[state] as usize));
    let next = |state: usize| taken(state).into_iter().flat_map(Row::iter).map(|(next, _)| next);
    let is_reached = reachable(dynamics.states() + 1, start.iter().map(|start| start.0 as usize), next);
    let (near_bound, near_size) = largest_over(&mut (0..dynamics.states()).filter(|&state| is_reached[state]));
    // Where the start meets no reward at all, the smallest reward in the model tells the unit.
    let unit = || dynamics.reward.iter().map(|reward| reward.abs()).filter(|&size| size > 0.0).fold(size, f64::min);
    bound <= NEGLIGIBLE.max(DEFAULT_TOLERANCE * size)
        && near_bound <= NEGLIGIBLE.max(DEFAULT_TOLERANCE * if near_size > 0.0 { near_size } else { unit() })
}
