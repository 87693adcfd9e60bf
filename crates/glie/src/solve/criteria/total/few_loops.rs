//! A component whose loops pass through few states, as those of protocols do: a long run of steps, and then a retry.
//!
//! With successors first, one Gauss-Seidel sweep is one trip round those loops. The errors then obey a Bellman equation
//! of their own, whose rewards are the residuals, and a solution of that is guessed and checked as in optimistic value
//! iteration (Hartmanns and Kaminski 2020). Each state gets its own bound, so a tiny value keeps its digits.

use crate::model::Dynamics;
use crate::solve::job::Answer;
use crate::solve::operator::Iterate;
use crate::solve::stored::{Bellman, Precise};
use crate::solve::tolerance::Tolerance;
use crate::support::Monitor;

/// It gives up unless the change falls tenfold within about as many sweeps as a linear solve would cost. That grows with
/// the root of the states, between these limits.
const PATIENCE: (usize, usize) = (3, 50);
/// The most sweeps with a fixed policy between two that choose.
const MOST_FOLLOWED: usize = 6;
/// The guess at the errors grows by this factor before each check, and is given up after so many.
const GROWTH: f64 = 1.15;
const CHECKS: usize = 80;
/// Changes must be this far below the tolerance, to leave room for that growth.
const ROOM: f64 = 1e-3;
/// No error is smaller than this, so that the check is strict even where all values are 0.
const LEAST_ERROR: f64 = 1e-295;

/// Solves from the value `start`, if that goes quickly. A low one is best, since no action then seems good merely because
/// it has not been swept yet. Its bounds are those of `Settled`, and not yet twice that.
pub(super) fn solve(dynamics: &Dynamics, start: f64, tolerance: &Tolerance, monitor: &mut Monitor) -> Option<Answer> {
    let (bellman, states) = (Bellman::new(dynamics, 1.0), dynamics.states());
    let mut iterate = Iterate::new(vec![0; states]);
    iterate.values[..states].fill(start);
    // A value of 0 would be neared for ever, so whatever is no more than the rounding of the start begins again there.
    let noise = f64::EPSILON * start.abs();
    settle(&bellman, &mut iterate, |value| noise.max(ROOM * tolerance.of(value)), monitor)?;
    if noise > 0.0 {
        iterate.values.iter_mut().filter(|value| value.abs() < 1e3 * noise).for_each(|value| *value = 0.0);
        settle(&bellman, &mut iterate, |value| ROOM * tolerance.of(value), monitor)?;
    }
    let errors = errors(&bellman, &iterate)?;
    Some(Answer::bounded_by_state(iterate.values, iterate.policy, errors, f64::INFINITY))
}

fn settle(bellman: &Bellman, iterate: &mut Iterate, enough: impl Fn(f64) -> f64, monitor: &mut Monitor) -> Option<()> {
    let (mut milestone, mut idle) = (f64::INFINITY, 0);
    let patience = (iterate.policy.len().isqrt() / 6).clamp(PATIENCE.0, PATIENCE.1);
    while idle < patience && !monitor.should_stop() {
        iterate.backed_up.copy_from_slice(&iterate.values);
        bellman.sweep_in_place(0..iterate.policy.len(), iterate);
        let open = iterate.values.iter().zip(&iterate.backed_up).map(|(&value, before)| {
            let change = (value - before).abs();
            if change.is_finite() && change <= enough(value).max(2.0 * f64::EPSILON * value.abs()) {
                0.0
            } else {
                change
            }
        });
        let open: f64 = open.sum();
        if open == 0.0 || !open.is_finite() {
            return (open == 0.0).then_some(());
        }
        // Following the policy costs one row for each state, however many actions it has.
        for _ in 0..(bellman.reward.len() / iterate.policy.len()).min(MOST_FOLLOWED) {
            for (state, &pair) in iterate.policy.iter().enumerate() {
                iterate.values[state] = bellman.q(pair as usize, &iterate.values);
            }
        }
        (milestone, idle) = if open < milestone { (0.1 * open, 0) } else { (milestone, idle + 1) };
    }
    None
}

/// Errors E with T(U + E) < U + E, and with T_π(U - E) > U - E. Since both are strict, every loop loses, and the policy
/// ends. So the optimum is below U + E, and the policy earns more than U - E.
fn errors(bellman: &Bellman, Iterate { values, policy, .. }: &Iterate) -> Option<Vec<f64>> {
    let (precise, states) = (Precise::new(values), policy.len());
    // The slack that makes the inequalities strict, in spite of the rounding of E itself.
    let slack = |state: usize| 1e-18 * values[state].abs() + LEAST_ERROR;
    let mut residuals = Vec::with_capacity(bellman.reward.len());
    for (state, &held) in policy.iter().enumerate() {
        residuals.extend(bellman.dynamics.pairs(state).map(|pair| {
            let advantage = bellman.advantage(state, pair, &precise);
            let residual =
                advantage.error + if pair == held as usize { advantage.value.abs() } else { advantage.value };
            residual + 1e-3 * residual.abs() + slack(state)
        }));
    }
    let (bellman, mut errors) = (bellman.with_rewards(&residuals), Iterate::new(vec![0; states]));
    for _ in 0..CHECKS {
        errors.values.iter_mut().for_each(|error| *error *= GROWTH);
        errors.backed_up.copy_from_slice(&errors.values);
        bellman.sweep_in_place(0..states, &mut errors);
        // If no error rose, then each was computed from errors that were no smaller than they are now.
        if errors.values.iter().zip(&errors.backed_up).all(|(error, guess)| error <= guess) {
            let is_strict = |state: usize| 4.0 * bellman.row_error() * errors.values[state] < slack(state);
            return (0..states).all(is_strict).then_some(errors.values);
        }
    }
    None
}
