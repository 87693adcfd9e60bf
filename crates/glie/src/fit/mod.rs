//! From a log to a policy, with a confidence interval for its value.
//!
//! The parts, in the order that they run: `data` counts the log, `empirical` makes a model of the counts, `choice`
//! chooses a policy, `estimate` values it, and `checks` asks whether the assumptions hold. `data`, `folds`, `interval`,
//! `independence` and `checks` do not depend on the model.

mod advice;
mod assessment;
mod checks;
mod choice;
mod data;
mod empirical;
mod estimate;
mod folds;
mod given;
mod independence;
mod influence;
mod interval;
mod log;
mod margins;
mod planning;
mod question;
mod result;
mod settings;
mod stops;

pub use self::data::{Counter, Counts, LogRows};
use self::log::Log;
use self::question::Question;
pub use self::result::{Advice, Check, Finding, Fit, Needed, Verdict};
pub use self::settings::{Baseline, DeadEnds, FitMethod, FitSettings};
use self::stops::Stops;
use crate::policy::Policy;
use crate::support::{Monitor, Result, invalid, text};

/// Finds a policy for a log, or evaluates `policy` on it.
///
/// ```
/// use glie::fit::{FitSettings, Verdict};
///
/// // Calling wins a sale 6 times in 10, and mailing 3 times.
/// let sold = |day: usize| f64::from(day / 2 % 10 < [6, 3][day % 2]);
/// let rows = (0..2000).map(|day| ("lead", ["call", "mail"][day % 2], sold(day), None));
/// let settings = FitSettings { discount: Some(1.0), ..Default::default() };
/// let fit = glie::fit(&glie::Counts::from_transitions(rows)?, None, &settings)?;
/// assert_eq!(fit.policy.get("lead"), Some("call".into()));
/// assert!(fit.interval.0 < 0.6 && 0.6 < fit.interval.1 && fit.verdict == Verdict::Better);
/// # Ok::<(), glie::Error>(())
/// ```
pub fn fit(counts: &Counts, policy: Option<&Policy>, settings: &FitSettings) -> Result<Fit> {
    Monitor::default().fit(counts, policy, settings)
}

impl Monitor<'_> {
    /// [`fit`], watched.
    pub fn fit(&mut self, counts: &Counts, given: Option<&Policy>, settings: &FitSettings) -> Result<Fit> {
        settings.check()?;
        if counts.rows() == 0 {
            invalid!("the log has no rows");
        }
        let log = Log::new(counts, settings.start.as_deref(), settings.seed)?;
        let given = given.map(|policy| policy.in_order_of(&counts.variables));
        let (mut settings, mut notes) = (settings.clone(), Vec::new());
        if let Some(policy) = &given {
            notes.extend(given::check(policy, "policy", &log, settings.horizon)?);
        }
        if let Baseline::Policy(policy) = &mut settings.baseline {
            *policy = policy.in_order_of(&counts.variables);
            notes.extend(given::check(policy, "baseline", &log, settings.horizon)?);
        }
        let (question, stops) =
            (Question { log: &log, given, settings: &settings }, Stops::of(&log, settings.dead_ends));
        let mut fit = match (question.fit(&stops.reading, self), &stops.other) {
            (Ok(mut fit), Some(other)) => {
                let other =
                    question.assess(other, self, |planner, found| Ok([found.value.signed(planner), found.improvement]));
                stops.allow_for(&mut fit, other.ok());
                fit
            }
            // Where episodes must end, and do not if they are cut off, they did end.
            (Err(fault), Some(other)) if other.contains(&true) => {
                let mut fit = question.fit(other, self).map_err(|_| fault)?;
                Stops { reading: other.clone(), other: Some(stops.reading), ..stops }.allow_for(&mut fit, None);
                fit
            }
            (fit, _) => fit?,
        };
        self.check()?;

        let failed: Vec<_> = fit.checks.iter().filter(|check| check.finding == Finding::Failed).collect();
        let (low, high) = fit.improvement_interval;
        if failed.is_empty() && (low > 0.0 || high < 0.0) {
            fit.verdict = if low > 0.0 { Verdict::Better } else { Verdict::Worse };
        } else if failed.is_empty() && low < high && !(fit.is_given && fit.is_guess) {
            let margin = if fit.improvement > 0.0 { fit.improvement - low } else { high - fit.improvement };
            // A difference that is lost in the noise is no guide to how many rows would find it.
            let difference = fit.improvement.abs().max(margin / 2.0);
            let rows = interval::rows_needed(fit.rows as f64, margin, difference);
            fit.needed = Some(Needed {
                rows: text::digits(rows, 1).replace(',', "").parse().unwrap_or(rows).ceil() as u64,
                difference,
            });
        }
        let broken = failed.iter().filter(|check| check.is_assumption());
        fit.notes =
            broken.map(|check| check.message.clone()).chain(log.warnings()).chain(notes).chain(fit.notes).collect();
        Ok(fit)
    }
}
