//! A finite horizon, by backward induction.

use super::Status;
use super::bellman::{Bellman, Iterate};
use super::certify::MARGIN;
use super::extent::Extent;
use super::job::{Answer, Job};
use crate::policy::Weights;
use crate::{Result, limits};

/// From `steps_left` steps upward, `state` takes `pair`, until its next change.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Change {
    pub state: u32,
    pub steps_left: u32,
    pub pair: u32,
}

pub(super) struct Induction {
    pub answer: Answer,
    /// The values with one step fewer left, from which the first step's Q follows.
    pub later_values: Vec<f64>,
    pub changes: Vec<Change>,
}

/// With a `plan`, evaluates it; without, finds the best one.
pub(super) fn solve(
    bellman: Bellman,
    horizon: u64,
    final_values: Vec<f64>,
    mut plan: Option<Weights>,
    job: &mut Job,
) -> Result<Induction> {
    let dynamics = bellman.dynamics;
    let mut iterate = Iterate::new(&bellman);
    iterate.values = final_values;
    let mut held = vec![crate::jagged::NONE; dynamics.states()];
    let (mut changes, mut bound) = (Vec::new(), 0.0);
    let mut chain = plan.as_ref().map(|plan| dynamics.induced(&plan.weights));
    job.max_iterations = u64::MAX;

    let mut steps_left = 0;
    while steps_left < horizon {
        steps_left += 1;
        let sweep = match (&mut plan, &mut chain) {
            (Some(plan), Some(chain)) => {
                if plan.move_to(steps_left) {
                    *chain = dynamics.induced(&plan.weights);
                }
                let following = Bellman::new(chain, bellman.discount);
                let mut step = Iterate::new(&following);
                step.values = std::mem::take(&mut iterate.values);
                let sweep = following.sweep(&mut step);
                (iterate.values, iterate.backed_up) = (step.values, step.backed_up);
                sweep
            }
            _ => bellman.sweep(&mut iterate),
        };
        iterate.advance();
        if plan.is_none() && (steps_left == 1 || sweep.changed > 0) {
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
        let is_steady = sweep.residual.size() == 0.0 && plan.as_ref().is_none_or(Weights::is_steady);
        let repeats = if is_steady { (horizon - steps_left + 1) as f64 } else { 1.0 };
        bound = bellman.discount * bound + 2.0 * sweep.rounding * repeats.min(1.0 / (1.0 - bellman.discount));
        steps_left = if is_steady { horizon } else { steps_left };
        job.iterations += 1;
        job.record(&sweep, MARGIN * bound);
        if job.monitor.report("steps", steps_left, Some(steps_left as f64 / horizon as f64)) && steps_left < horizon {
            bound = f64::INFINITY;
            break;
        }
    }

    let bound = MARGIN * bound + f64::EPSILON * Extent::of(&iterate.values).size();
    let status = match bound {
        f64::INFINITY => Status::Interrupted,
        bound if bound <= job.tolerance => Status::Converged,
        _ => Status::RoundingLimit,
    };
    let answer = Answer { values: iterate.values, policy: iterate.policy, bound, status };
    Ok(Induction { answer, later_values: iterate.backed_up, changes })
}
