//! The Bellman operator of a model in factored form. A choice is the index of an action.

use std::cell::RefCell;

use crate::solve::linear::{Attempt, Krylov, System};
use crate::solve::operator::{Accuracy, Iterate, Operator, Rounding, Sweep};
use crate::steps::{Backup, Chain, Factored, Search};
use crate::support::{Extent, Monitor, NONE, threads};

/// Sweeps go on while every so many of them shrink the residual by this factor. A Krylov method then takes over.
const WINDOW: (usize, f64) = (8, 0.3);
/// The iterations that it may take to shrink the residual well.
const PATIENCE: usize = 400;
/// The half steps that are taken where it fails, as on a chain with several closed classes.
const HALF_STEPS: usize = 64;

pub(super) struct FactoredOperator<'a> {
    pub factored: &'a Factored,
    discount: f64,
    /// The only action of each state, when a policy is evaluated.
    given: Option<Vec<u32>>,
    /// The chain of the policy that was last asked about.
    chain: RefCell<Chain>,
    scratch: [Vec<f64>; 2],
    swept: Vec<f64>,
    krylov: Krylov,
    /// With this, an evaluation is at most so many sweeps, as in modified policy iteration.
    pub sweeps: Option<usize>,
    /// Whether sweeps have proved too slow.
    pub mixes_slowly: bool,
    /// The cost of the evaluations so far, in outcomes.
    pub work: f64,
}

impl<'a> FactoredOperator<'a> {
    pub fn new(factored: &'a Factored, discount: f64, given: Option<Vec<u32>>) -> Self {
        let (chain, scratch, swept, krylov) = Default::default();
        Self { factored, discount, given, chain, scratch, swept, krylov, sweeps: None, mixes_slowly: false, work: 0.0 }
    }

    /// Whether a local search saves much of a backup.
    pub fn climbs(&self) -> bool {
        self.given.is_none() && self.factored.has_many_actions()
    }

    /// The extent of `after - before` over the states that have an action, and over the ending if it can be reached.
    fn residual(&self, after: &[f64], before: &[f64]) -> Extent {
        let (policy, mut parts) = (&self.factored.myopic, [Extent::EMPTY; 64]);
        let share = policy.len().div_ceil(parts.len());
        threads::fill(&mut parts, policy.len(), |first, parts| {
            for (part, extent) in (first..).zip(parts) {
                let own = (part * share).min(policy.len())..((part + 1) * share).min(policy.len());
                *extent = match policy[own.clone()].contains(&NONE) {
                    true => own
                        .filter(|&at| policy[at] != NONE)
                        .fold(Extent::EMPTY, |all, at| all.with(after[at] - before[at])),
                    false => Extent::of_differences(&after[own.clone()], &before[own], 1.0),
                };
            }
        });
        parts.into_iter().fold(if self.has_endings() { Extent::ZERO } else { Extent::EMPTY }, Extent::merge)
    }

    pub fn search(&mut self, search: Search, iterate: &mut Iterate) -> Sweep {
        let size = Extent::of(&iterate.values).size();
        let margin = 0.5 * self.rounding().of_backup(size);
        let changed = if self.given.is_some() {
            self.follow(&iterate.policy);
            self.back_up_policy(iterate);
            0
        } else {
            let how = Backup { discount: self.discount, has_rewards: true, search, margin, should_stop: &|| false };
            self.factored.back_up(&iterate.values, how, &mut self.scratch, &mut iterate.policy, &mut iterate.backed_up)
        };
        let size = size.max(Extent::of(&iterate.backed_up).size());
        Sweep {
            residual: self.residual(&iterate.backed_up, &iterate.values),
            changed,
            rounding: margin + self.rounding().of_backup(size),
        }
    }

    /// About how many sweeps cost as much as improving the policy.
    pub fn sweeps_of_a_backup(&self) -> usize {
        (self.factored.work() / self.chain.borrow().work) as usize
    }

    /// Sweeps x ← b + γPx so many times, or until the residual is as `wanted`.
    fn sweep(&mut self, b: &[f64], x: &mut Vec<f64>, (sweeps, wanted): (usize, f64), monitor: &mut Monitor) {
        self.swept.resize(x.len(), 0.0);
        for sweep in 1..=sweeps {
            // Without a discount, a half step now and then keeps a periodic chain from oscillating.
            let (kept, old) = (if self.discount == 1.0 && sweep % 16 == 0 { 0.5 } else { 0.0 }, &x[..]);
            let combine = |state: usize, later: f64| {
                if kept > 0.0 { kept * (old[state] + b[state] + later) } else { b[state] + later }
            };
            self.chain.get_mut().apply(self.factored, self.discount, old, &mut self.swept, combine);
            self.work += self.chain.get_mut().work;
            std::mem::swap(x, &mut self.swept);
            if (sweep % (sweeps / 8).max(3) == 0 && self.residual(x, &self.swept).span() <= wanted)
                || monitor.should_stop()
            {
                return;
            }
        }
    }

    /// Moves `x` to the solution of x = b + γPx, up to a constant if nothing ends, and returns the last residual.
    pub fn solve(&mut self, b: &[f64], x: &mut Vec<f64>, wanted: f64, monitor: &mut Monitor) -> Extent {
        let (mut swept, mut half_steps, mut earlier) = (std::mem::take(&mut self.swept), 0, f64::INFINITY);
        swept.resize(x.len(), 0.0);
        let (factored, discount, has_endings) = (self.factored, self.discount, self.has_endings());
        let noise = 0.25 * self.rounding().row * Extent::of(x).size();
        for sweep in 0.. {
            self.chain.get_mut().apply(factored, discount, x, &mut swept, |state, later| b[state] + later);
            self.work += self.chain.get_mut().work;
            let residual = self.residual(&swept, x);
            if half_steps > 0 {
                swept.iter_mut().zip(&*x).for_each(|(new, old)| *new = 0.5 * (*new + old));
                half_steps += 1;
            }
            if residual.span() <= wanted.max(noise) || half_steps > HALF_STEPS || monitor.should_stop() {
                std::mem::swap(x, &mut swept);
                self.swept = swept;
                return residual;
            }
            let is_due = half_steps == 0 && sweep % WINDOW.0 == 0;
            if is_due && (self.mixes_slowly || residual.span() > WINDOW.1 * earlier) {
                self.mixes_slowly = true;
                let live = factored.myopic.iter().filter(|&&action| action != NONE).count() as f64;
                let deflation = if has_endings { 0.0 } else { discount / live };
                let shift = if has_endings { 0.0 } else { residual.middle() - deflation * x.iter().sum::<f64>() };
                x.iter_mut()
                    .zip(&factored.myopic)
                    .filter(|(_, action)| **action != NONE)
                    .for_each(|(x, _)| *x += shift);
                let system = Counted {
                    factored,
                    chain: &self.chain,
                    discount,
                    noise: 0.25 * self.rounding().row,
                    sweeps: 0.0.into(),
                };
                let attempt = Attempt { precondition: &mut |r, z| z.copy_from_slice(r), patience: PATIENCE, deflation };
                let is_solved = self.krylov.solve(&system, b, x, 0.5 * wanted, attempt, monitor);
                self.work += 2.0 * system.sweeps.get() * self.chain.borrow().work;
                half_steps = if is_solved { HALF_STEPS } else { 1 };
                continue;
            }
            earlier = if is_due { residual.span() } else { earlier };
            std::mem::swap(x, &mut swept);
        }
        unreachable!("the residual falls, or the half steps run out")
    }
}

/// The chain that is followed, with a count of its sweeps.
struct Counted<'a> {
    factored: &'a Factored,
    chain: &'a RefCell<Chain>,
    discount: f64,
    noise: f64,
    sweeps: std::cell::Cell<f64>,
}

impl System for Counted<'_> {
    fn states(&self) -> usize {
        self.factored.myopic.len()
    }

    fn noise(&self, x: &[f64]) -> f64 {
        0.1 * self.noise * Extent::of(x).size()
    }

    fn apply(&self, base: &[f64], sign: f64, offset: f64, x: &[f64], out: &mut [f64]) {
        let combine = |state: usize, later: f64| base[state] + sign * (later - offset);
        self.chain.borrow_mut().apply(self.factored, self.discount, x, out, combine);
        self.sweeps.update(|sweeps| sweeps + 1.0);
    }
}

impl Operator for FactoredOperator<'_> {
    fn discount(&self) -> f64 {
        self.discount
    }

    fn has_endings(&self) -> bool {
        self.factored.has_endings
    }

    fn rounding(&self) -> Rounding {
        let (row, reward_absolute) = self.factored.rounding();
        Rounding { row, reward_relative: 2.0 * f64::EPSILON, reward_absolute }
    }

    fn myopic_policy(&self) -> Vec<u32> {
        self.given.as_ref().unwrap_or(&self.factored.myopic).clone()
    }

    fn paid(&self, policy: &[u32]) -> impl Iterator<Item = f64> {
        self.chain.borrow_mut().follow(self.factored, policy);
        let chain = self.chain.borrow();
        (0..policy.len()).map(move |state| chain.paid[state])
    }

    fn back_up(&mut self, iterate: &mut Iterate) -> Sweep {
        self.search(Search::Exact, iterate)
    }

    fn follow(&mut self, policy: &[u32]) {
        self.chain.get_mut().follow(self.factored, policy);
    }

    fn back_up_policy(&mut self, Iterate { values, backed_up, .. }: &mut Iterate) {
        let chain = self.chain.get_mut();
        let paid = std::mem::take(&mut chain.paid);
        chain.apply(self.factored, self.discount, values, backed_up, |state, later| paid[state] + later);
        chain.paid = paid;
    }

    fn evaluate(&mut self, values: &mut Vec<f64>, accuracy: Accuracy, monitor: &mut Monitor) {
        let (Accuracy::Absolute(wanted) | Accuracy::Span(wanted)) = accuracy;
        let paid = std::mem::take(&mut self.chain.get_mut().paid);
        if let Some(sweeps) = self.sweeps {
            self.sweep(&paid, values, (sweeps, wanted), monitor);
        } else {
            self.solve(&paid, values, wanted, monitor);
        }
        self.chain.get_mut().paid = paid;
    }
}
