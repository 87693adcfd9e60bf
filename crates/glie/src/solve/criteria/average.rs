//! Average reward, by multichain policy iteration (Howard 1960; Puterman 1994, section 9.2).
//!
//! The chosen method finds a good first policy. Policy iteration then gives the exact gain and bias, and a bound on the
//! gain is proved from the bias alone.

use super::gain_bound::Claim;
use super::refine;
use crate::model::Dynamics;
use crate::solve::iterate::VisitedPolicies;
use crate::solve::job::{Answer, Job, Status};
use crate::solve::methods::relative_value_iteration;
use crate::solve::operator::Sweep;
use crate::solve::settings::Method;
use crate::solve::stored::{Bellman, Graph, LongRun, StoredOperator};
use crate::solve::tolerance::Tolerance;
use crate::support::{Extent, NONE, threads};

/// Returns the bias and policy with the bound on the gain, and the gain of every state.
pub(crate) fn solve(dynamics: &Dynamics, tolerance: &Tolerance, job: &mut Job) -> (Answer, Vec<f64>) {
    let bellman = Bellman::new(dynamics, 1.0);
    let graph = Graph::new(dynamics);
    let mut policy = first_policy(bellman, tolerance, job);
    let mut tried = VisitedPolicies::default();
    loop {
        let mut long_run = LongRun::new(dynamics, &graph, &policy, job.monitor);
        let (gain, bias) = long_run.gain_and_bias(&Vec::from_iter(bellman.paid(&policy)), job.monitor);
        job.tolerance = tolerance.at(bellman.paid(&policy), |state| gain[state]);
        let claim = Claim { bellman, graph: &graph, policy: &policy, gain: &gain, bias: &bias };
        let (improved, sweep) = improve(&claim, &Noise::of(&claim, &mut long_run, job));
        let halt = job.count_iteration();
        if halt.is_none() && tried.is_new(&improved) && sweep.changed > 0 {
            job.record(&sweep, f64::INFINITY);
            policy = improved;
            continue;
        }
        let mut answer = claim.certify(&mut long_run, job);
        job.record(&sweep, answer.bound);
        answer.status = match halt {
            // The bias may then be unfinished, whatever the bound on the gain.
            Some(Status::Interrupted) => Status::Interrupted,
            Some(halt) if sweep.changed > 0 && answer.status != Status::Converged => halt,
            _ => answer.status,
        };
        return (answer, gain);
    }
}

fn first_policy(bellman: Bellman, tolerance: &Tolerance, job: &mut Job) -> Vec<u32> {
    let dynamics = bellman.dynamics;
    if (0..dynamics.states()).all(|state| dynamics.pairs(state).len() <= 1) {
        return bellman.myopic_policy();
    }
    match job.method {
        // A careless first policy can take longer than the age of the universe to reach its recurrent states, and then
        // has a bias that no float can hold. The best policy for a discount near 1 does not.
        Method::Auto | Method::PolicyIteration => {
            refine::solve(Bellman::new(dynamics, 1.0 - 1e-6), None, &Tolerance::relative(1e-6), &mut job.aside()).policy
        }
        _ => relative_value_iteration(&mut StoredOperator::new(bellman, None), tolerance, job),
    }
}

/// Whether every state has the same gain, so that no action can change it.
fn is_level(dynamics: &Dynamics, gain: &[f64]) -> bool {
    Extent::of(&gain[..dynamics.states() + usize::from(dynamics.shape.has_endings)]).span() == 0.0
}

/// By how much one action can seem better than another through rounding alone.
struct Noise {
    anywhere: f64,
    /// The errors of each state's gain and bias, where those of the largest would hide differences that matter.
    by_state: Option<[Vec<f64>; 2]>,
}

impl Noise {
    fn of(&Claim { bellman, policy, gain, bias, .. }: &Claim, long_run: &mut LongRun, job: &mut Job) -> Self {
        let taken = || policy.iter().enumerate().map(|(state, &pair)| (pair != NONE).then_some((state, pair as usize)));
        let inexact = |(state, pair): (usize, usize)| (bellman.q(pair, bias) - bias[state] - gain[state]).abs();
        let rounding = bellman.rounding().of_backup(Extent::of(bias).size() + Extent::of(gain).size());
        let anywhere = 4.0 * (rounding + taken().flatten().map(inexact).fold(0.0, f64::max));
        let by_state = (anywhere > 0.25 * job.tolerance).then(|| {
            let sizes: Vec<_> = bias.iter().zip(gain).map(|(bias, gain)| bias.abs() + gain.abs()).collect();
            let residual = |(state, pair): (usize, usize)| {
                let rounding = bellman.row_error() * (sizes[state] + bellman.expect(pair, &sizes));
                inexact((state, pair)) + rounding + bellman.error_of_reward(pair)
            };
            let is_level = is_level(bellman.dynamics, gain);
            let drift = |(state, pair): (usize, usize)| match is_level {
                true => 0.0,
                false => (bellman.expect(pair, gain) - gain[state]).abs() + bellman.row_error() * gain[state].abs(),
            };
            let each =
                |of: &dyn Fn((usize, usize)) -> f64| taken().map(|taken| taken.map_or(0.0, of)).collect::<Vec<_>>();
            long_run.errors(&each(&drift), &each(&residual), job.monitor)
        });
        Self { anywhere, by_state }
    }

    /// The noise in a pair's effect on the gain (0) or on the bias (1).
    fn at(&self, bellman: &Bellman, (state, pair): (usize, usize), which: usize) -> f64 {
        let own = |errors: &[Vec<f64>; 2]| 4.0 * (errors[which][state] + bellman.expect(pair, &errors[which]));
        self.by_state.as_ref().map_or(self.anywhere, |errors| own(errors).min(self.anywhere))
    }
}

/// Improves the gain if that can be done, and otherwise the bias among the actions that keep the gain.
fn improve(&Claim { bellman, policy, gain, bias, .. }: &Claim, noise: &Noise) -> (Vec<u32>, Sweep) {
    let dynamics = bellman.dynamics;
    let greedy = |which: usize, score: &(dyn Fn(usize, usize) -> f64 + Sync)| {
        let mut chosen: Vec<_> = policy.iter().map(|&pair| (0.0, pair)).collect();
        threads::fill(&mut chosen, dynamics.next.len(), |first, chosen| {
            for (state, chosen) in (first..).zip(chosen).filter(|(_, chosen)| chosen.1 != NONE) {
                let held = score(state, chosen.1 as usize);
                for pair in dynamics.pairs(state) {
                    let lead = score(state, pair) - held;
                    if lead > chosen.0 && lead > noise.at(&bellman, (state, pair), which) {
                        *chosen = (lead, pair as u32);
                    }
                }
            }
        });
        let (leads, improved): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
        let changed = leads.iter().filter(|&&lead| lead > 0.0).count();
        (improved, Sweep { residual: Extent::of(&leads), changed, rounding: noise.anywhere })
    };

    let is_level = is_level(dynamics, gain);
    let for_gain = (!is_level).then(|| greedy(0, &|_, pair| bellman.expect(pair, gain)));
    for_gain.filter(|(_, sweep)| sweep.changed > 0).unwrap_or_else(|| {
        greedy(1, &|state, pair| {
            let is_free = is_level || policy[state] as usize == pair;
            let keeps_gain =
                is_free || bellman.expect(pair, gain) >= gain[state] - noise.at(&bellman, (state, pair), 0);
            if keeps_gain { bellman.q(pair, bias) } else { f64::NEG_INFINITY }
        })
    })
}
