//! A policy's value and improvement with their intervals, under one reading of the log.

use super::choice::PolicyChooser;
use super::estimate::Estimator;
use super::given::{self, Agreement};
use super::margins::Margins;
use super::planning::{Planner, Staged, StagedPolicy, Valuation};
use super::settings::{Baseline, FitMethod, FitSettings};
use crate::policy::Policy;
use crate::support::{Monitor, Result};

/// A number with a 95% interval, in rewards.
#[derive(Clone, Copy)]
pub(super) struct Bounded {
    pub value: f64,
    pub interval: (f64, f64),
}

impl Bounded {
    /// In the user's sign.
    pub fn signed(self, planner: &Planner) -> Self {
        let [value, low, high] =
            [self.value, self.interval.0, self.interval.1].map(|own| planner.model.sign * own + 0.0);
        Self { value, interval: (low.min(high), low.max(high)) }
    }
}

pub(super) struct Assessment {
    pub policy: StagedPolicy,
    pub baseline_policy: StagedPolicy,
    pub value: Bounded,
    pub improvement: Bounded,
    /// Whether more of the value's interval is due to guesses than to sampling.
    pub is_guess: bool,
    /// Whether a given policy was evaluated as one that the log chose, and that made a difference.
    pub is_own_choice: bool,
    pub uncovered: f64,
    pub logged_value: f64,
    pub baseline_value: f64,
    /// The policy on the empirical model, and the baseline's values there.
    pub claimed: Valuation,
    pub baseline: Staged,
    /// The variance that is due to each state.
    pub variances: Vec<f64>,
}

impl Assessment {
    pub fn new(
        planner: &Planner,
        given: Option<&Policy>,
        settings: &FitSettings,
        monitor: &mut Monitor,
    ) -> Result<Self> {
        let (model, all) = (planner.model, &planner.model.data().all);
        let (estimator, logged) = Estimator::new(planner, settings.worst_loss, monitor);
        monitor.check()?;
        let chooser = PolicyChooser::new(planner, &estimator.logged, settings.worst_loss);
        let policy = match given {
            Some(policy) => given::staged(policy, planner),
            None => chooser.choose(all, settings.method, monitor),
        };
        let (claim, claimed) = estimator.plug_in(&policy, monitor);

        let baseline_policy = match &settings.baseline {
            Baseline::Logged => estimator.behaviour.clone(),
            Baseline::Usual => given::usual_policy(planner),
            Baseline::Policy(policy) => given::staged(policy, planner),
        };
        let (baseline, baseline_values) = match settings.baseline {
            Baseline::Logged => (logged.clone(), estimator.logged.clone()),
            _ => {
                let (estimate, valuation) = estimator.plug_in(&baseline_policy, monitor);
                (estimate, valuation.values)
            }
        };
        let acts_alike = |left: usize| {
            let mut visited = (0..model.states()).filter(|&state| claimed.visits.at(left)[state] > 0.0);
            visited.all(|state| policy.at(left)[model.pairs(state)] == baseline_policy.at(left)[model.pairs(state)])
        };
        let is_unchanged = planner.stages().all(acts_alike);

        // The plug-in value of a policy that the rows chose is biased upward, whether it was chosen now or is given
        // back later.
        let suspect = |method| {
            Some((method, Agreement::if_suspect(model, &policy, |sample| chooser.choose(sample, method, monitor))?))
        };
        let chosen = match given {
            None => Some((settings.method, Agreement::whole(model.states()))),
            Some(_) => [FitMethod::Cautious, FitMethod::Plain]
                .into_iter()
                .filter_map(suspect)
                .min_by_key(|found| found.1.differences()),
        };
        let (mut estimate, mut more_rows) = (claim.clone(), 0.0);
        if let Some((method, agreement)) = chosen.filter(|_| model.has_choice()) {
            let choose = |sample: &_, monitor: &mut Monitor| {
                agreement.mix(planner, &policy, chooser.choose(sample, method, monitor))
            };
            let (held_out, folds_claim) = estimator.cross_fitted(choose, settings.seed, monitor)?;
            // The policy of all the rows is likely a little better than those of the folds. Of what the rows claim for
            // that, as much is allowed as came true of their claim for the folds' own gain.
            more_rows = (claim.value - folds_claim).max(0.0)
                * reliability(held_out.value - logged.value, folds_claim - logged.value);
            estimate = held_out;
        }

        let Margins { value, improvement, sampling, variances } =
            Margins::new(planner, &estimate, &baseline, settings.worst_loss);
        let rounding = 1e-9 * (estimate.value.abs() + planner.mean_size);
        let bounded = |value: f64, [below, above]: [f64; 2]| Bounded {
            value,
            interval: (value - below - rounding, value + above + more_rows + rounding),
        };
        let improvement =
            match is_unchanged && claim.unknown.chance <= logged.unknown.chance.max(baseline.unknown.chance) + 1e-9 {
                true => Bounded { value: 0.0, interval: (0.0, 0.0) },
                false => bounded(estimate.value - baseline.value, improvement),
            };
        let (value, unknown) = (bounded(estimate.value, value), estimate.unknown.margins());
        // Without a discount, a policy that loops on the counts has no value to speak of.
        let is_endless = planner.horizon.is_none()
            && estimate.influence.weight().iter().sum::<f64>() > 1e3 * model.log.counts.episodes.rows
            && settings.discount == Some(1.0);
        monitor.check()?;
        Ok(Self {
            policy,
            baseline_policy,
            is_guess: is_endless || unknown[0] + unknown[1] > sampling[0] + sampling[1] + 2.0 * rounding,
            is_own_choice: given.is_some() && claim.value - estimate.value > 0.5 * sampling[0],
            uncovered: if estimate.unknown.chance < 1e-9 { 0.0 } else { estimate.unknown.chance.min(1.0) },
            logged_value: logged.value,
            baseline_value: value.value - improvement.value,
            value,
            improvement,
            claimed,
            baseline: baseline_values,
            variances,
        })
    }
}

/// The share of a claimed gain that is taken to be real.
pub(super) fn reliability(found: f64, claimed: f64) -> f64 {
    if claimed == 0.0 { 1.0 } else { (found / claimed).clamp(0.0, 1.0) }
}
