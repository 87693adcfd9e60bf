//! Asks the log whether the assumptions hold.

use super::data::Record;
use super::independence::{Datum, p_value};
use super::log::Log;
use super::result::{Check, Finding};
use crate::support::NONE;

/// Eight tests at this level raise a false alarm in at most 2% of sound logs, which leaves room for their normal
/// approximation to be poor on thin ones.
const SIGNIFICANCE: f64 = 0.02 / 8.0;
/// Dates and propensities are cut into a few levels, which show a trend. Many show a pattern, such as weekends.
const FEW_LEVELS: usize = 8;
const MANY_LEVELS: usize = 1024;

/// A row of the excerpt, with what came of it.
pub(super) struct Case<'a> {
    pub record: &'a Record,
    pub block: u32,
    pub pair: u32,
    /// r + γV(s'), if that can be told.
    pub target: Option<f64>,
    /// The policy's chance of the row's action, and its own likeliest action.
    pub agreement: f64,
    pub advised: u32,
}

pub(super) fn checks(log: &Log, cases: &[Case], has_alternatives: bool) -> Vec<Check> {
    let alternatives = match has_alternatives {
        true => (Finding::Passed, "More than one action was tried in the same state."),
        false => (
            Finding::Failed,
            "The log never tried two actions in the same state, so it cannot compare them. Log some rows with another action.",
        ),
    };
    let found = [
        ("history", history(log, cases)),
        ("propensity", propensity(cases)),
        ("date", date(cases)),
        ("alternatives", alternatives),
    ];
    found.map(|(name, (finding, message))| Check { name: name.into(), finding, message: message.into() }).into()
}

/// Whether `level` predicts what follows a state and action, if that can be told.
fn predicts_outcome(cases: &[Case], level: impl Fn(&Case) -> Option<[u32; 3]>) -> Option<f64> {
    let observe = |case: &Case| {
        let (block, outcome) = (case.block, case.target.filter(|_| case.record.count == 1.0)?);
        Some(Datum { block, stratum: case.pair, level: level(case)?, outcome })
    };
    p_value(&cases.iter().filter_map(observe).collect::<Vec<_>>())
}

/// Whether `level` predicts which action was taken in a state, if that can be told.
fn predicts_action(cases: &[Case], level: impl Fn(&Case) -> Option<u32>) -> Option<f64> {
    let observe = |case: &Case| {
        let Case { record, agreement, advised, .. } = *case;
        let level = [level(case).filter(|_| record.key[1] != NONE && record.count == 1.0)?, advised, 0];
        // Weighted by its propensity, each action is as common at one level as at any other.
        let outcome = if record.propensity.is_nan() { agreement } else { agreement / record.propensity };
        Some(Datum { block: case.block, stratum: record.key[0], level, outcome })
    };
    p_value(&cases.iter().filter_map(observe).collect::<Vec<_>>())
}

fn history<'a>(log: &Log, cases: &[Case<'a>]) -> (Finding, &'static str) {
    let by = |level: fn([u32; 2], u32) -> [u32; 3]| {
        predicts_outcome(cases, |case| Some(level(case.record.before?, case.pair)))
    };
    // Where episodes are the unit of sampling, the intervals allow for how they differ.
    // Elsewhere rows are, so each is a block of its own.
    let alone = |(block, case): (u32, &Case<'a>)| Case { block, ..*case };
    let single: Vec<_> = (0..).zip(cases).filter(|_| !log.is_by_episode).map(alone).collect();
    let tests = [
        (
            by(|[_, action], _| [action, 0, 0]),
            "The last action still predicts what follows, so the state does not hold all that matters. Add the last action to the state, or whatever it changes.",
        ),
        (
            by(|[state, _], _| [state, 0, 0]),
            "The last state still predicts what follows, so the state does not hold all that matters. Add the last state to the state, or whatever sets the episodes apart, such as a type of customer.",
        ),
        (
            by(|[state, action], pair| [state, action, pair]),
            "The last state and action still predict what follows, so the state does not hold all that matters. Add them to the state, or whatever sets the episodes apart, such as a type of customer.",
        ),
        (
            predicts_outcome(&single, |case| Some([case.record.group.into(), 0, 0])),
            "The episodes differ in what follows the same state and action, and are too few to allow for that. Add whatever sets them apart to the state, or log more episodes.",
        ),
        (
            predicts_action(&single, |case| Some(case.record.group.into())),
            "The episodes differ in which actions they take, and are too few to tell an action from its episode. Log more episodes, or vary the action within each.",
        ),
    ];
    match tests.iter().filter_map(|&(p, message)| Some((p?, message))).find(|test| test.0 < SIGNIFICANCE) {
        Some((_, message)) => (Finding::Failed, message),
        None if tests[0].0.is_some() => (Finding::Passed, "The last state and action do not predict what follows."),
        None if log.counts.episodes.longest.0 <= 1.0 => (Finding::Untested, "No row follows another."),
        None => (Finding::Untested, "Too few rows are known to follow another."),
    }
}

/// The level of each number among the `known` ones, by quantile. NaN has none.
fn levels(known: impl Iterator<Item = f64>, count: usize) -> impl Fn(f64) -> Option<u32> {
    let mut known: Vec<_> = known.filter(|number| !number.is_nan()).collect();
    known.sort_unstable_by(f64::total_cmp);
    let cuts: Vec<_> = (1..count).filter_map(|level| known.get(level * known.len() / count).copied()).collect();
    // A value that is so common as to be a cut has a level of its own.
    let level =
        move |number: f64| cuts.partition_point(|&cut| cut < number) + cuts.partition_point(|&cut| cut <= number);
    move |number| (!number.is_nan()).then(|| level(number) as u32)
}

fn propensity(cases: &[Case]) -> (Finding, &'static str) {
    let mut first = foldhash::HashMap::default();
    let mut given = cases.iter().filter(|case| !case.record.propensity.is_nan());
    let varies = given.any(|case| {
        (*first.entry(case.pair).or_insert(case.record.propensity) / case.record.propensity - 1.0).abs() > 0.01
    });
    if !varies {
        return match first.is_empty() {
            true => (Finding::Untested, "There is no propensity column."),
            false => (Finding::Passed, "The propensities depend only on the state and action."),
        };
    }
    let level = levels(cases.iter().map(|case| case.record.propensity), FEW_LEVELS);
    match predicts_outcome(cases, |case| Some([level(case.record.propensity)?, case.record.key[1], 0])) {
        Some(p) if p >= SIGNIFICANCE => (
            Finding::Passed,
            "The propensities vary within a state, but do not predict what follows. Rows are weighted by them.",
        ),
        _ => (
            Finding::Failed,
            "The propensities show that actions were chosen on something outside the state, which may bear on what follows. Add whatever the propensity was computed from to the state.",
        ),
    }
}

fn date(cases: &[Case]) -> (Finding, &'static str) {
    let test = |count: usize| {
        let level = levels(cases.iter().map(|case| case.record.time), count);
        predicts_action(cases, |case| level(case.record.time))
    };
    match [FEW_LEVELS, MANY_LEVELS].into_iter().filter_map(test).reduce(f64::min) {
        Some(p) if p < SIGNIFICANCE => (
            Finding::Failed,
            "The date predicts which action was taken, so an action gets the credit for its period. Add the period, such as the month or the day of the week, to the state.",
        ),
        Some(_) => (Finding::Passed, "The date does not predict which action was taken."),
        None if cases.iter().all(|case| case.record.time.is_nan()) => (Finding::Untested, "There are no dates."),
        None => (Finding::Untested, "Too few episodes have a date."),
    }
}
