//! What is asked of a log, answered under one reading of where it stops.

use super::assessment::{Assessment, Bounded};
use super::empirical::Empirical;
use super::log::{Log, Reading};
use super::planning::Planner;
use super::result::{Fit, Verdict};
use super::settings::{Baseline, FitMethod, FitSettings};
use super::{advice, checks};
use crate::policy::Policy;
use crate::support::{Monitor, Result, limits, threads};

const OWN_CHOICE: &str = "The policy is very like one fitted to this log, so it may be overfitted to it. It was evaluated as such a policy is, on held-out episodes.";

pub(super) struct Question<'a> {
    pub log: &'a Log<'a>,
    /// The policy to evaluate, if none is to be found.
    pub given: Option<Policy>,
    pub settings: &'a FitSettings,
}

impl Question<'_> {
    /// Estimates the policy's value, and hands that to `then` with the planner that it came from.
    pub fn assess<T>(
        &self,
        reading: &Reading,
        monitor: &mut Monitor,
        then: impl FnOnce(&Planner, Assessment) -> Result<T>,
    ) -> Result<T> {
        let (discount, horizon) = (self.settings.check()?, self.settings.horizon.map(|steps| steps as usize));
        let model = Empirical::new(self.log, reading, discount == 1.0 && horizon.is_none())?;
        let per_stage = 8 * (4 + 3 * threads::count()) * (model.states() + model.action.len() + 8);
        let bytes = per_stage as f64 * horizon.unwrap_or(1) as f64;
        limits::ensure_fits(bytes, "a fit with this horizon", "shorten it, or give a discount instead")?;
        let planner = Planner::new(&model, discount, horizon);
        then(&planner, Assessment::new(&planner, self.given.as_ref(), self.settings, monitor)?)
    }

    /// The whole result, with no verdict yet.
    pub fn fit(&self, reading: &Reading, monitor: &mut Monitor) -> Result<Fit> {
        self.assess(reading, monitor, |planner, found| self.result(planner, found))
    }

    fn result(&self, planner: &Planner, found: Assessment) -> Result<Fit> {
        let (&Self { log, ref given, settings }, model) = (self, planner.model);
        let signed = |value: f64| model.sign * value + 0.0;
        let policy = given.clone().unwrap_or_else(|| {
            let values = match settings.method {
                FitMethod::Cautious => advice::values(planner, &found),
                FitMethod::Plain => found.claimed.values.first()[..model.states()].to_vec(),
            };
            planner.policy(&found.policy).with_values(values.into_iter().map(signed).collect())
        });
        let Bounded { value, interval } = found.value.signed(planner);
        Ok(Fit {
            settings: settings.clone(),
            policy,
            is_given: given.is_some(),
            value,
            interval,
            is_guess: found.is_guess,
            claimed_value: signed(found.claimed.start_value),
            logged_value: signed(found.logged_value),
            other_baseline: (settings.baseline != Baseline::Logged)
                .then(|| (settings.baseline.name().into(), signed(found.baseline_value))),
            improvement: found.improvement.value,
            improvement_interval: found.improvement.interval,
            verdict: Verdict::CannotTell,
            needed: None,
            checks: checks::checks(log, &advice::cases(planner, &found), model.has_choice()),
            uncovered: found.uncovered,
            advice: advice::advice(planner, &found),
            notes: found.is_own_choice.then(|| OWN_CHOICE.into()).into_iter().collect(),
            model: model.model(settings.check()?)?,
            rows: log.counts.rows(),
            episodes: log.counts.episodes(),
            files: log.counts.files.clone(),
        })
    }
}
