//! Average reward, by multichain policy iteration (Howard 1960; Puterman 1994, section 9.2).
//!
//! The chosen method finds a good first policy. Policy iteration then gives the exact gain and bias, and a bound on the
//! gain is proved from the bias alone.

use std::hash::BuildHasher;

use super::bellman::{Bellman, Iterate, Sweep};
use super::certify::MARGIN;
use super::extent::Extent;
use super::graph::{Components, Graph};
use super::iteration::{self, POLICY_SWEEPS};
use super::job::{Answer, Job};
use super::linear::Evaluator;
use super::long_run::LongRun;
use super::reduce::Reduced;
use super::{Method, Status};
use crate::jagged::NONE;
use crate::model::dynamics::{Dynamics, RewardError};

/// Returns the bias and policy with the bound on the gain, and the gain of every state.
pub(super) fn solve(dynamics: &Dynamics, job: &mut Job) -> (Answer, Vec<f64>) {
    let bellman = Bellman::new(dynamics, 1.0);
    let graph = Graph::new(dynamics);
    let mut policy = first_policy(bellman, job);
    let mut tried = foldhash::HashSet::default();
    loop {
        let mut long_run = LongRun::new(dynamics, &graph, &policy, job.monitor);
        let (gain, bias) = long_run.gain_and_bias(&rewards_under(dynamics, &policy), job.monitor);
        let (improved, sweep) = improve(bellman, &policy, &gain, &bias);
        let halt = job.count_iteration();
        // Exact arithmetic never returns to a policy. If rounding does, nothing more can be gained.
        let is_new = tried.insert(foldhash::quality::FixedState::default().hash_one(&improved));
        if halt.is_none() && is_new && sweep.changed > 0 {
            job.record(&sweep, f64::INFINITY);
            policy = improved;
            continue;
        }
        let bound = certify(bellman, &graph, &long_run.classes, &policy, &gain, &bias, job);
        job.record(&sweep, bound);
        let status = match halt {
            // The bias may then be unfinished, whatever the bound on the gain.
            Some(Status::Interrupted) => Status::Interrupted,
            _ if bound <= job.tolerance => Status::Converged,
            halt => halt.filter(|_| sweep.changed > 0).unwrap_or(Status::RoundingLimit),
        };
        return (Answer { values: bias, policy, bound, status }, gain);
    }
}

fn rewards_under(dynamics: &Dynamics, policy: &[u32]) -> Vec<f64> {
    policy.iter().map(|&pair| dynamics.reward.get(pair as usize).copied().unwrap_or(0.0)).collect()
}

fn first_policy(bellman: Bellman, job: &mut Job) -> Vec<u32> {
    let dynamics = bellman.dynamics;
    let mut iterate = Iterate::new(&bellman);
    if (0..dynamics.states()).all(|state| dynamics.pairs(state).len() <= 1) {
        return iterate.policy;
    }
    match job.method {
        // A careless first policy can take longer than the age of the universe to reach its recurrent states, and then
        // has a bias that no float can hold. The best policy for a discount near 1 does not.
        Method::Auto | Method::PolicyIteration => {
            let scale = Extent::of(&rewards_under(dynamics, &iterate.policy)).size();
            iteration::solve(Bellman::new(dynamics, 1.0 - 1e-6), None, &mut job.aside(scale)).policy
        }
        method => {
            relative_value_iteration(bellman, &mut iterate, method == Method::ModifiedPolicyIteration, job);
            iterate.policy
        }
    }
}

/// Iterates until TU - U, which tends to the gain, stops moving. Half steps keep a periodic chain from oscillating.
fn relative_value_iteration(bellman: Bellman, iterate: &mut Iterate, modified: bool, job: &mut Job) {
    let dynamics = bellman.dynamics;
    let mut evaluator = Evaluator::new(dynamics, 1.0);
    let (mut estimate, mut previous) = (vec![0.0; dynamics.states()], vec![f64::INFINITY; dynamics.states()]);
    let half_step =
        |values: &mut [f64], target: &[f64]| values.iter_mut().zip(target).for_each(|(u, t)| *u = 0.5 * (*u + t));
    while job.iterations + 1 < job.max_iterations && job.count_iteration().is_none() {
        let sweep = bellman.sweep(iterate);
        job.record(&sweep, MARGIN * (sweep.residual.span() + 2.0 * sweep.rounding));
        estimate.iter_mut().zip(iterate.backed_up.iter().zip(&iterate.values)).for_each(|(gain, (t, u))| *gain = t - u);
        let moved = Extent::of_differences(&estimate, &previous, 1.0).size();
        if sweep.residual.span() <= job.tolerance || moved <= (0.01 * job.tolerance).max(4.0 * sweep.rounding) {
            return;
        }
        std::mem::swap(&mut estimate, &mut previous);
        half_step(&mut iterate.values, &iterate.backed_up);
        if modified {
            evaluator.follow(&iterate.policy);
            let reward = rewards_under(dynamics, &iterate.policy);
            for _ in 0..POLICY_SWEEPS {
                evaluator.chain.apply(&reward, 1.0, &iterate.values, &mut iterate.backed_up);
                half_step(&mut iterate.values, &iterate.backed_up);
            }
        }
    }
}

/// Improves the gain if that can be done, and otherwise the bias among the actions that keep the gain.
fn improve(bellman: Bellman, policy: &[u32], gain: &[f64], bias: &[f64]) -> (Vec<u32>, Sweep) {
    let dynamics = bellman.dynamics;
    let size = Extent::of(bias).size() + Extent::of(gain).size();
    let inexact = |state: usize| (bellman.q(policy[state] as usize, bias) - bias[state] - gain[state]).abs();
    let inexact = (0..policy.len()).filter(|&state| policy[state] != NONE).map(inexact).fold(0.0, f64::max);
    let slack = 4.0 * (bellman.rounding(size) + inexact);
    let greedy = |reward: &[f64], values: &[f64]| {
        let bellman = Bellman { reward, ..bellman };
        let mut iterate = Iterate::new(&bellman);
        iterate.values.copy_from_slice(values);
        iterate.policy.copy_from_slice(policy);
        let sweep = bellman.sweep_with_slack(&mut iterate, size, slack);
        (iterate.policy, sweep)
    };

    let mut reward = vec![0.0; dynamics.reward.len()];
    let (for_gain, sweep) = greedy(&reward, gain);
    if sweep.changed > 0 {
        return (for_gain, sweep);
    }
    for (state, pair) in dynamics.all_pairs() {
        let keeps_gain = policy[state] as usize == pair || bellman.expect(pair, gain) >= gain[state] - slack;
        reward[pair] = if keeps_gain { dynamics.reward[pair] - gain[state] } else { f64::NEG_INFINITY };
    }
    greedy(&reward, bias)
}

/// Bounds the error of `gain` and the policy's loss.
///
/// Whatever h is, no policy that stays in a set of states averages more than the largest r + Ph - h there, or less than
/// the smallest along its own actions (Odoni 1969). Every policy ends up in an end component, or ends; so the gain is
/// bounded by the best mix of the components' ceilings, and the policy's by its own mix of its classes' floors.
fn certify(
    bellman: Bellman,
    graph: &Graph,
    classes: &Components,
    policy: &[u32],
    gain: &[f64],
    bias: &[f64],
    job: &mut Job,
) -> f64 {
    let dynamics = bellman.dynamics;
    let rounding = bellman.rounding(Extent::of(bias).size());
    let relative = bellman.reward_error.relative + 2.0 * f64::EPSILON;
    let earning = |state: usize, pair: usize| {
        let earning = bellman.q(pair, bias) - bias[state];
        let error = rounding + relative * earning.abs();
        Extent { low: earning - error, high: earning + error }
    };
    let within = |components: &Components| {
        let mut extents = vec![Extent::EMPTY; components.count];
        for (state, pair) in dynamics.all_pairs().filter(|&(_, pair)| components.inside[pair]) {
            let extent = &mut extents[components.of_state[state] as usize];
            *extent = extent.merge(earning(state, pair));
        }
        extents
    };
    let floors = within(classes);
    let ending = if dynamics.shape.has_endings { Extent::ZERO } else { Extent::EMPTY };
    let claimed = Extent::of(&gain[..policy.len()]).merge(ending);
    let highest = dynamics.all_pairs().fold(claimed.high, |high, (state, pair)| high.max(earning(state, pair).high));
    let overall = MARGIN * (highest - floors.iter().fold(claimed.low, |low, floor| low.min(floor.low)));
    if overall <= job.tolerance.max(8.0 * rounding) {
        return overall;
    }

    let mut mix = |components: &Components, used: &dyn Fn(usize) -> bool, staying: &dyn Fn(usize) -> f64| {
        let merged = Reduced::merged(dynamics, components, |pair| used(pair).then_some(0.0), staying);
        let exact = Bellman { reward_error: RewardError::default(), ..Bellman::new(&merged.dynamics, 1.0) };
        let answer = iteration::solve(exact, None, &mut job.aside(0.25 * job.tolerance));
        (merged.lift_values(&answer.values, 0.0), answer.bound)
    };
    let components = graph.end_components(|_| true);
    let ceilings = within(&components);
    let (upper, upper_error) = mix(&components, &|_| true, &|component| ceilings[component].high);
    let (lower, lower_error) =
        mix(classes, &|pair| policy[graph.owner(pair)] as usize == pair, &|class| floors[class].low);
    let gap = |state: usize| gain[state].max(upper[state] + upper_error) - gain[state].min(lower[state] - lower_error);
    let widest = (0..policy.len()).map(gap).fold(0.0, f64::max);
    overall.min(MARGIN * widest + 4.0 * f64::EPSILON * claimed.size())
}
