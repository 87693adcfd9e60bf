//! The scalar fields of each result, under the names that `--json` and Python share.

use glie::learn::Rollouts;
use glie::{Fit, Plan, Run, Solution, Study};
use serde_json::Value;

/// Declares [`Field`], with a conversion from what each kind holds.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($holds:ty),)*) => {
        /// One field's value.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Field {
            /// It does not apply.
            None,
            /// A low and a high number.
            Interval(f64, f64),
            $($(#[$doc])* $kind($holds),)*
        }

        $(impl From<$holds> for Field {
            fn from(value: $holds) -> Self {
                Self::$kind(value)
            }
        })*
    };
}

kinds! {
    /// True or false.
    Bool(bool),
    /// A count.
    Count(u64),
    /// A number.
    Number(f64),
    /// A name.
    Text(String),
    /// Sentences.
    Notes(Vec<String>),
    /// A word for each of some names.
    Words(Vec<(String, String)>),
}

impl From<(f64, f64)> for Field {
    fn from((low, high): (f64, f64)) -> Self {
        Self::Interval(low, high)
    }
}

impl<T: Into<Field>> From<Option<T>> for Field {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

/// JSON has no infinity, so that is written as the text `"inf"` or `"-inf"`. NaN is null.
pub(crate) fn json_number(number: f64) -> Value {
    if number.is_infinite() { number.to_string().into() } else { number.into() }
}

impl From<Field> for Value {
    fn from(field: Field) -> Self {
        match field {
            Field::None => Self::Null,
            Field::Bool(value) => value.into(),
            Field::Count(value) => value.into(),
            Field::Number(value) => json_number(value),
            Field::Text(value) => value.into(),
            Field::Interval(low, high) => vec![json_number(low), json_number(high)].into(),
            Field::Notes(notes) => notes.into(),
            Field::Words(words) => words.into_iter().collect(),
        }
    }
}

/// A result that has scalar fields.
pub trait Fields {
    /// Each field by name.
    fn fields(&self) -> Vec<(&'static str, Field)>;

    /// The fields as one JSON object.
    fn to_json(&self) -> Value {
        self.fields().into_iter().collect()
    }
}

macro_rules! fields {
    ($type:ty, |$this:ident| $($name:ident: $value:expr,)*) => {
        impl Fields for $type {
            fn fields(&self) -> Vec<(&'static str, Field)> {
                let $this = self;
                vec![$((stringify!($name), $value.into())),*]
            }
        }
    };
}

fields!(Solution, |solution|
    start_value: solution.start_value(),
    gain: solution.gain(),
    error_bound: solution.error_bound(),
    start_error_bound: solution.start_error_bound(),
    tolerance: solution.tolerance(),
    converged: solution.converged(),
    status: solution.status().to_string(),
    iterations: solution.iterations(),
    criterion: solution.criterion().name().to_string(),
    discount: solution.criterion().discount(),
    horizon: solution.criterion().horizon(),
    method: solution.settings().method.to_string(),
);

fields!(Plan, |plan|
    start_value: plan.start_value,
    interval: plan.interval,
    error_bound: plan.error_bound,
    tolerance: plan.tolerance,
    converged: plan.status == glie::solve::Status::Converged,
    status: plan.status.to_string(),
    iterations: plan.iterations,
    states_met: plan.states,
    discount: plan.discount,
);

fields!(Run, |run|
    value: run.score.map(|score| score.learned.value).or(run.rollouts.map(|tried| tried.value)),
    optimal_value: run.score.map(|score| score.optimal_value),
    random_value: run.score.map(|score| score.random_value),
    gap: run.score.map(|score| score.gap()),
    share_of_optimal: run.score.map(|score| score.share_of(score.learned.value)),
    regret: run.score.map(|score| score.learned.regret),
    q_error: run.score.map(|score| score.learned.q_error),
    claimed_value: run.claimed_value,
    interval: run.rollouts.map(|tried| tried.interval),
    episode_return: run.rollouts.map(|tried| tried.episode_return),
    steps: run.steps,
    episodes: run.episodes,
    seconds: run.seconds,
    interrupted: run.interrupted,
    changes: run.changes.len() as u64,
    average: run.settings.average,
    recent_return: run.recent_return().map(|recent| recent.0),
    agent: run.settings.agent.to_string(),
    representation: run.representation().to_string(),
    discount: run.settings.discount,
    seed: run.settings.seed,
);

fields!(Rollouts, |tried|
    value: tried.value,
    interval: tried.interval,
    episode_return: tried.episode_return,
    return_interval: tried.return_interval,
    episode_length: tried.episode_length,
    episodes: tried.episodes,
    truncated: tried.truncated,
    uncovered: tried.uncovered,
    discount: tried.discount,
);

fields!(Fit, |fit|
    value: fit.value,
    interval: fit.interval,
    logged_value: fit.logged_value,
    baseline: fit.baseline().0.to_string(),
    baseline_value: fit.baseline().1,
    improvement: fit.improvement,
    improvement_interval: fit.improvement_interval,
    verdict: fit.verdict.to_string(),
    rows_needed: fit.needed.map(|needed| needed.rows),
    checks: fit.checks.iter().map(|check| (check.name.clone(), check.finding.to_string())).collect::<Vec<_>>(),
    claimed_value: fit.claimed_value,
    uncovered: fit.uncovered,
    rows: fit.rows,
    episodes: fit.episodes,
    discount: fit.discount(),
    horizon: fit.settings.horizon,
    method: fit.settings.method.to_string(),
    notes: fit.notes.clone(),
);

fields!(Study, |study|
    best: study.standings.first().filter(|best| best.is_final && best.trials > 0).map(|best| study.design.arms[best.arm].agent.clone()),
    optimal_value: study.any_outcome().and_then(|outcome| Some(outcome.score?.optimal_value)),
    seeds: study.design.settings.seeds,
    mark: study.design.settings.mark,
    failed: study.trials.iter().filter(|trial| trial.outcome.is_err()).count() as u64,
    interrupted: study.interrupted,
);
