//! From a log to a policy, with an honest account of what it is worth.
//!
//! The parts, in the order that they run: `data` counts the log, `empirical` makes a model of the counts, `choice` chooses
//! a policy, `estimate` values it, and `checks` asks whether the assumptions hold. `data`, `folds`, `interval`,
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
mod result;
mod settings;
mod stops;

use self::assessment::{Assessment, Bounded};
pub use self::data::{Counter, Counts, LogRows};
use self::empirical::Empirical;
use self::log::Log;
use self::planning::Planner;
pub use self::result::{Advice, Check, Finding, Fit, Needed, Verdict};
pub use self::settings::{Baseline, DeadEnds, FitMethod, FitSettings};
use self::stops::{Reading, Stops};
use crate::policy::Policy;
use crate::support::{Monitor, Result, invalid, limits, text, threads};

/// Finds a policy for a log, or judges `policy` on it.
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
        let stops = Stops::of(&log, settings.dead_ends);
        let mut read = |reading: &Reading| fit_as(&log, reading, given.as_ref(), settings, self);
        let mut fit = match (read(&stops.reading), &stops.other) {
            (Ok(mut fit), Some(other)) => {
                let note = allow_for(&mut fit, read(other).ok(), &stops);
                fit.notes.extend(note);
                fit
            }
            // Where episodes must end, and do not if they are cut off, they did end.
            (Err(fault), Some(other)) if other.iter().any(|&is_ending| is_ending) => {
                let mut fit = read(other).map_err(|_| fault)?;
                let note =
                    allow_for(&mut fit, None, &Stops { reading: other.clone(), other: Some(stops.reading), ..stops });
                fit.notes.extend(note);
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
        fit.notes = broken.map(|check| check.message.clone()).chain(log.doubts()).chain(fit.notes).collect();
        Ok(fit)
    }
}

/// The fit under one reading of the log's stops, with no verdict yet.
fn fit_as(
    log: &Log,
    reading: &Reading,
    given: Option<&Policy>,
    settings: &FitSettings,
    monitor: &mut Monitor,
) -> Result<Fit> {
    let (discount, horizon) = (settings.check()?, settings.horizon.map(|steps| steps as usize));
    let model = Empirical::new(log, reading, discount == 1.0 && horizon.is_none())?;
    let per_stage = 8 * (4 + 3 * threads::count()) * (model.states() + model.action.len() + 8);
    limits::ensure_fits(
        per_stage as f64 * horizon.unwrap_or(1) as f64,
        "a fit with this horizon",
        "shorten it, or give a discount instead",
    )?;
    let planner = Planner::new(&model, discount, horizon);
    let found = Assessment::new(&planner, given, settings, monitor)?;

    let signed = |value: f64| model.sign * value + 0.0;
    let policy = given.cloned().unwrap_or_else(|| {
        let values = match settings.method {
            FitMethod::Cautious => advice::values(&planner, &found),
            FitMethod::Plain => found.claimed.values.first()[..model.states()].to_vec(),
        };
        planner.policy(&found.plan).with_values(values.into_iter().map(signed).collect())
    });
    let mut notes = Vec::new();
    let named = if let Baseline::Policy(policy) = &settings.baseline {
        Some(policy.in_order_of(&log.counts.variables))
    } else {
        None
    };
    for (policy, name) in [(given, "policy"), (named.as_ref(), "baseline")] {
        notes.extend(policy.map(|policy| given::mismatches(policy, name, &model)).transpose()?.unwrap_or_default());
    }
    if found.is_own_choice {
        let note = "The policy is so like one fitted to this log that it may share the log's luck. It was judged as such a policy, on episodes that did not choose it.";
        notes.push(note.into());
    }
    let Bounded { value, interval: (low, high) } = found.value;
    Ok(Fit {
        settings: settings.clone(),
        policy,
        is_given: given.is_some(),
        value: signed(value),
        interval: (signed(low).min(signed(high)), signed(low).max(signed(high))),
        is_guess: found.is_guess,
        claimed_value: signed(found.claimed.start_value),
        logged_value: signed(found.logged_value),
        other_baseline: (settings.baseline != Baseline::Logged)
            .then(|| (settings.baseline.name().into(), signed(found.baseline_value))),
        improvement: found.improvement.value,
        improvement_interval: found.improvement.interval,
        verdict: Verdict::CannotTell,
        needed: None,
        checks: checks::checks(log, &advice::cases(&planner, &found), model.has_choice()),
        uncovered: found.uncovered,
        advice: advice::advice(&planner, &found),
        notes,
        model: model.model(discount)?,
        rows: log.counts.rows(),
        episodes: log.counts.episodes(),
        files: log.counts.files.clone(),
    })
}

/// Says if the other reading of the stops gives another answer, and widens the intervals to hold that one too unless the
/// log makes the reading clear.
fn allow_for(fit: &mut Fit, other: Option<Fit>, stops: &Stops) -> Option<String> {
    let width = fit.interval.1 - fit.interval.0;
    if other.as_ref().is_some_and(|other| (other.value - fit.value).abs() <= 0.05 * width) {
        return None;
    }
    let has_endings = |reading: &Reading| reading.contains(&true);
    let (taken, rejected) = match (has_endings(&stops.reading), stops.other.as_ref().is_some_and(has_endings)) {
        (true, true) => ("endings where episodes always stop, and elsewhere as cut off", "all endings"),
        (true, false) => ("endings", "cut off"),
        (false, _) => ("cut off", "endings"),
    };
    let times = text::counted(stops.rows as u64, "time");
    let mut note = format!(
        "The log marks no endings, and stops {times} with no word on what followed. Those were read as {taken}"
    );
    if let Some(other) = other {
        note += &format!("; as {rejected}, the value would be {}", text::digits(other.value, 4));
        if !stops.is_clear {
            let span = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
            fit.interval = span(fit.interval, other.interval);
            fit.improvement_interval = span(fit.improvement_interval, other.improvement_interval);
            fit.is_guess |= fit.interval.1 - fit.interval.0 > 2.0 * width;
            note += ", so the intervals cover both";
        }
    }
    Some(
        note + ". Settle it with --dead-ends ending or --dead-ends cut-off (dead_ends= in Python), or add a terminated column.",
    )
}
