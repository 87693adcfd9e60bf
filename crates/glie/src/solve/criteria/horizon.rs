//! A finite horizon, by backward induction.

use crate::policy::Weights;
use crate::solve::certificate::MARGIN;
use crate::solve::job::{Answer, Job, Status};
use crate::solve::operator::{Choice, Iterate, Operator, RowOperator, Sweep};
use crate::solve::solution::Change;
use crate::solve::stored::{Bellman, StoredOperator};
use crate::solve::tolerance::Tolerance;
use crate::support::{Extent, NONE, Result, limits};

pub(crate) struct Induction {
    pub answer: Answer,
    /// The values with one step fewer left, from which the first step's Q follows.
    pub later_values: Vec<f64>,
    pub changes: Vec<Change>,
}

/// Evaluates the policy that is `given`, or else finds the best one.
pub(crate) fn solve(
    operator: &mut impl RowOperator,
    horizon: u64,
    final_values: Vec<f64>,
    given: Option<Weights>,
    tolerance: &Tolerance,
    job: &mut Job,
) -> Result<Induction> {
    let chain = given.as_ref().map(Weights::chain);
    let mut induction = induct(operator, horizon, final_values.clone(), given.clone(), None, back_up, job)?;
    let wanted = |operator: &_, tolerance: &Tolerance, answer: &Answer| match &chain {
        Some(chain) => tolerance.at(Bellman::new(chain, 1.0).paid(&answer.policy), |state| answer.values[state]),
        None => tolerance.at(Operator::paid(operator, &answer.policy), |state| answer.values[state]),
    };
    // A bound for each state costs as much again. It only gains where some values are far larger than others.
    let digits =
        Tolerance { absolute: tolerance.relative.map_or(tolerance.absolute, |_| f64::INFINITY), ..tolerance.clone() };
    if induction.answer.bound.is_finite() && induction.answer.bound > wanted(&*operator, &digits, &induction.answer) {
        (job.iterations, job.trace) = (0, Vec::new());
        let errors = Some(vec![0.0; final_values.len()]);
        induction = induct(operator, horizon, final_values, given, errors, back_up, job)?;
    }
    let wanted = wanted(&*operator, tolerance, &induction.answer);
    Ok(induction.held_to(wanted))
}

/// As [`solve`], for an operator that has no rows from which to bound each state.
pub(crate) fn solve_with_one_bound(
    operator: &mut impl Operator,
    horizon: u64,
    final_values: Vec<f64>,
    tolerance: &Tolerance,
    job: &mut Job,
) -> Result<Induction> {
    let induction = induct(
        operator,
        horizon,
        final_values,
        None,
        None,
        |operator, iterate, _| (operator.back_up(iterate), true),
        job,
    )?;
    let wanted = tolerance.at(operator.paid(&induction.answer.policy), |state| induction.answer.values[state]);
    Ok(induction.held_to(wanted))
}

impl Induction {
    fn held_to(mut self, tolerance: f64) -> Self {
        self.answer.tolerance = tolerance;
        self.answer.status = match self.answer.bound {
            f64::INFINITY => Status::Interrupted,
            bound if bound <= tolerance => Status::Converged,
            _ => Status::RoundingLimit,
        };
        self
    }
}

/// A backup that also carries forward, in `errors` if it is given them, how far each value can be from the optimum and
/// from what the policy earns. Says whether those errors have stopped growing.
fn back_up(operator: &mut impl RowOperator, iterate: &mut Iterate, errors: Option<&mut [f64]>) -> (Sweep, bool) {
    let Some(errors) = errors else { return (operator.back_up(iterate), true) };
    let (Iterate { values, backed_up, policy }, row_error) = (iterate, operator.rounding().row);
    let carried: Vec<_> =
        errors.iter().zip(&*values).map(|(error, value)| error + row_error * (error + value.abs())).collect();
    let (mut changed, mut is_steady) = (0, true);
    for (state, chosen) in policy.iter_mut().enumerate().filter(|(_, chosen)| **chosen != NONE) {
        let (mut best, mut held, mut ceiling) = ((f64::NEG_INFINITY, 0.0, NONE), (0.0, 0.0), f64::NEG_INFINITY);
        for Choice { number, q, expected, reward_error } in operator.choices(state, values, &carried) {
            let error = operator.discount() * expected + reward_error;
            let error = error + if error > 0.0 { f64::MIN_POSITIVE } else { 0.0 };
            ceiling = ceiling.max(q + error);
            held = if number == *chosen { (q, error) } else { held };
            best = if q > best.0 { (q, error, number) } else { best };
        }
        if best.0 > held.0 + 0.5 * row_error * best.0.abs() {
            (held, *chosen, changed) = ((best.0, best.1), best.2, changed + 1);
        }
        let error = (ceiling - best.0).max(best.0 - held.0 + held.1);
        is_steady &= std::mem::replace(&mut errors[state], error) == error;
        backed_up[state] = best.0;
    }
    (Sweep { residual: Extent::of_differences(backed_up, values, 1.0), changed, rounding: 0.0 }, is_steady)
}

/// Backward induction, with one bound for all states, or with one for each if it is given their `errors`.
fn induct<O: Operator>(
    operator: &mut O,
    horizon: u64,
    final_values: Vec<f64>,
    mut given: Option<Weights>,
    mut errors: Option<Vec<f64>>,
    step: impl Fn(&mut O, &mut Iterate, Option<&mut [f64]>) -> (Sweep, bool),
    job: &mut Job,
) -> Result<Induction> {
    let mut iterate = Iterate { values: final_values, ..Iterate::new(operator.myopic_policy()) };
    let (mut held, discount) = (vec![NONE; iterate.policy.len()], operator.discount());
    let (mut changes, mut bound) = (Vec::new(), 0.0);
    let mut chain = given.as_ref().map(Weights::chain);
    job.max_iterations = u64::MAX;

    let mut steps_left = 0;
    while steps_left < horizon {
        steps_left += 1;
        let (sweep, are_errors_steady) = match (&mut given, &mut chain) {
            (Some(given), Some(chain)) => {
                if given.move_to(steps_left) {
                    *chain = given.chain();
                }
                let following = &mut StoredOperator::new(Bellman::new(chain, discount), None);
                iterate.policy = following.myopic_policy();
                back_up(following, &mut iterate, errors.as_deref_mut())
            }
            _ => step(operator, &mut iterate, errors.as_deref_mut()),
        };
        iterate.advance();
        if given.is_none() && (steps_left == 1 || sweep.changed > 0) {
            if changes.len() > changes.capacity().saturating_sub(held.len()) {
                limits::ensure_fits(
                    64.0 * changes.len() as f64,
                    "a policy that changes so often",
                    "shorten the horizon",
                )?;
            }
            for ((state, held), &pair) in (0..).zip(&mut held).zip(&iterate.policy) {
                if std::mem::replace(held, pair) != pair {
                    changes.push(Change { state, steps_left: steps_left as u32, pair });
                }
            }
        }

        // Once the values stop moving, every further step would repeat this one.
        let is_steady =
            sweep.residual.size() == 0.0 && are_errors_steady && given.as_ref().is_none_or(Weights::is_steady);
        let repeats = if is_steady { (horizon - steps_left + 1) as f64 } else { 1.0 };
        bound = discount * bound + 2.0 * sweep.rounding * repeats.min(1.0 / (1.0 - discount));
        bound = errors.as_ref().map_or(bound, |errors| 2.0 * Extent::of(errors).size());
        steps_left = if is_steady { horizon } else { steps_left };
        job.iterations += 1;
        job.record(&sweep, MARGIN * bound);
        if job.monitor.report("steps", steps_left, Some(steps_left as f64 / horizon as f64)) && steps_left < horizon {
            bound = f64::INFINITY;
            break;
        }
    }

    let with_margin = |bound: f64, size: f64| MARGIN * bound + f64::EPSILON * size;
    let answer = match errors.filter(|_| bound.is_finite()) {
        Some(errors) => {
            let bounds = errors
                .iter()
                .zip(&iterate.values)
                .map(|(error, value)| with_margin(2.0 * error, value.abs()))
                .collect();
            Answer::bounded_by_state(iterate.values, iterate.policy, bounds, 0.0)
        }
        None => {
            let bound = with_margin(bound, Extent::of(&iterate.values).size());
            Answer::bounded(iterate.values, iterate.policy, bound, 0.0)
        }
    };
    Ok(Induction { answer, later_values: iterate.backed_up, changes })
}
