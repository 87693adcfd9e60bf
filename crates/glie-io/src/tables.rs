//! Results as tidy tables.

use glie::compare::{Estimate, Outcome, Standing, Trial};
use glie::learn::CurvePoint;
use glie::simulate::Simulation;
use glie::solve::Outlook;
use glie::{Episode, Fit, Model, Policy, Result, Run, Solution, Study};

use crate::table::{Column, Table};

fn payoff(is_cost: bool) -> &'static str {
    if is_cost { "cost" } else { "reward" }
}

/// One row for each transition. Reading it gives the model again.
pub fn model(model: &Model) -> Table {
    let rows = model.transitions();
    let table = Table::default()
        .with("state", Column::labels(model.states(), rows.clone().map(|row| Some(row.state))))
        .with("action", Column::labels(model.actions(), rows.clone().map(|row| row.action)))
        .with("next_state", Column::labels(model.states(), rows.clone().map(|row| row.next)))
        .with_floats("probability", rows.clone().map(|row| row.probability))
        .with_floats(payoff(model.is_cost()), rows.clone().map(|row| row.reward));
    let has_flags = rows.clone().any(|row| row.terminated && row.next.is_some());
    let table = if has_flags { table.with_flags("terminated", rows.map(|row| row.terminated)) } else { table };
    table.with_variables(model.variables(), model.bins())
}

/// One row for each entry. With a horizon, a row applies from its `steps_left` upward until the state's next one; every
/// state has one at the horizon itself, which carries the value.
pub fn policy(policy: &Policy) -> Table {
    let (mut rows, horizon) = (Vec::new(), policy.horizon().unwrap_or(1));
    for state in 0..policy.states().len() {
        rows.extend(policy.entries(state).iter().map(|&entry| (state, entry)));
        let first = policy.entries_at(state, horizon).iter().filter(|entry| u64::from(entry.steps_left) < horizon);
        rows.extend(first.map(|&entry| (state, glie::policy::Entry { steps_left: horizon as u32, ..entry })));
    }
    let value = |&(state, entry): &(usize, glie::policy::Entry)| {
        policy.values().filter(|_| u64::from(entry.steps_left) >= horizon).map_or(f64::NAN, |values| values[state])
    };
    let mut table = Table::default()
        .with("state", Column::labels(policy.states(), rows.iter().map(|row| Some(row.0))))
        .with("action", Column::labels(policy.actions(), rows.iter().map(|row| Some(row.1.action as usize))))
        .with_floats("value", rows.iter().map(value));
    if policy.is_stochastic() {
        table = table.with_floats("probability", rows.iter().map(|row| row.1.probability));
    }
    if policy.horizon().is_some() || policy.changes_with_time() {
        table = table.with_counts("steps_left", rows.iter().map(|row| row.1.steps_left.into()));
    }
    with_fallback(table, policy, rows.len()).with_variables(policy.variables(), policy.bins())
}

/// Every row names the action for the states that have no row, so that sorting or filtering cannot lose it.
fn with_fallback(table: Table, policy: &Policy, rows: usize) -> Table {
    let column = |&action: &u32| Column::labels(policy.actions(), std::iter::repeat_n(Some(action as usize), rows));
    policy.fallback().first().into_iter().fold(table, |table, action| table.with("fallback", column(action)))
}

/// One row for each state, terminal ones too.
pub fn values(solution: &Solution) -> Table {
    let (states, policy) = (solution.model().states(), solution.policy());
    let choice = |state: usize| {
        policy.choice(if policy.states() == states { state } else { policy.states().find(&states.get(state))? })
    };
    let table = Table::default()
        .with("state", Column::labels(states, (0..states.len()).map(Some)))
        .with("action", Column::labels(policy.actions(), (0..states.len()).map(choice)))
        .with_floats("value", solution.values().iter().copied());
    let table =
        solution.gains().into_iter().fold(table, |table, gains| table.with_floats("gain", gains.iter().copied()));
    table.with_variables(solution.model().variables(), solution.model().bins())
}

/// One row for each state and action, with whether it ties for best.
pub fn q(solution: &Solution) -> Table {
    let model = solution.model();
    Table::default()
        .with("state", Column::labels(model.states(), model.pairs().map(|pair| Some(pair.0))))
        .with("action", Column::labels(model.actions(), model.pairs().map(|pair| pair.1)))
        .with_floats("q", solution.pair_values())
        .with_flags("best", solution.ties())
        .with_variables(model.variables(), model.bins())
}

/// One row for each iteration.
pub fn trace(solution: &Solution) -> Table {
    let trace = solution.trace().iter();
    Table::default()
        .with_counts("iteration", trace.clone().map(|line| line.iteration))
        .with_floats("residual", trace.clone().map(|line| line.residual))
        .with_floats("error_bound", trace.clone().map(|line| line.error_bound))
        .with_counts("policy_changes", trace.map(|line| line.policy_changes))
}

/// One row for each state: how often it is visited, and the chance of ending there.
pub fn outlook(model: &Model, outlook: &Outlook) -> Table {
    let mut endings = vec![0.0; model.states().len()];
    outlook.endings.iter().for_each(|&(state, chance)| endings[state] = chance);
    Table::default()
        .with("state", Column::labels(model.states(), (0..endings.len()).map(Some)))
        .with_floats("visits", outlook.visits.iter().copied())
        .with_floats("share", outlook.share.iter().copied())
        .with_floats("ending", endings)
        .with_variables(model.variables(), model.bins())
}

/// One row for each state and action that the agent knows of.
pub fn learned_q(run: &Run) -> Table {
    let pairs = (0..run.states().len()).flat_map(|state| run.pairs(state).iter().map(move |pair| (state, pair)));
    Table::default()
        .with("state", Column::labels(run.states(), pairs.clone().map(|(state, _)| Some(state))))
        .with("action", Column::Labels(run.actions().clone(), pairs.clone().map(|(_, pair)| pair.action).collect()))
        .with_floats("q", pairs.clone().map(|(_, pair)| pair.q))
        .with_counts("visits", pairs.map(|(_, pair)| pair.visits))
        .with_variables(&run.variables, run.policy.bins())
}

fn with_curve<'a>(table: Table, points: impl Iterator<Item = &'a CurvePoint> + Clone) -> Table {
    type Figure = fn(&CurvePoint) -> Option<f64>;
    let figures: [(&str, Figure); 8] = [
        ("episode_return", |point| Some(point.episode_return)),
        ("episode_length", |point| Some(point.episode_length)),
        ("alpha", |point| Some(point.alpha)),
        ("epsilon", |point| Some(point.epsilon)),
        ("q_change", |point| Some(point.q_change)),
        ("value", |point| Some(point.measurement?.value)),
        ("q_error", |point| Some(point.measurement?.q_error)),
        ("regret", |point| Some(point.measurement?.regret)),
    ];
    let table = table
        .with_counts("steps", points.clone().map(|point| point.steps))
        .with_counts("episodes", points.clone().map(|point| point.episodes));
    figures.into_iter().fold(table, |table, (name, figure)| {
        table.with_floats(name, points.clone().map(|point| figure(point).unwrap_or(f64::NAN)))
    })
}

/// One row for each stretch of a run.
pub fn curve(run: &Run) -> Table {
    with_curve(Table::default(), run.curve.iter())
}

/// One row for each state of a log, those that matter most first.
pub fn advice(fit: &Fit) -> Table {
    let (model, advice) = (&fit.model, fit.advice.iter());
    let value = |state: usize| fit.policy.values().filter(|_| !fit.is_given).map_or(f64::NAN, |values| values[state]);
    let table = Table::default()
        .with("state", Column::labels(model.states(), advice.clone().map(|advice| Some(advice.state))))
        .with_variables(model.variables(), None)
        .with("action", Column::labels(model.actions(), advice.clone().map(|advice| advice.action)))
        .with_floats("value", advice.clone().map(|advice| value(advice.state)))
        .with_counts("rows", advice.clone().map(|advice| advice.rows))
        .with_counts("state_rows", advice.clone().map(|advice| advice.state_rows))
        .with("usual_action", Column::labels(model.actions(), advice.clone().map(|advice| Some(advice.usual_action))))
        .with_floats("usual_share", advice.clone().map(|advice| advice.usual_share))
        .with_floats("gain", advice.clone().map(|advice| advice.gain))
        .with_floats("uncertainty", advice.map(|advice| advice.uncertainty));
    with_fallback(table, &fit.policy, fit.advice.len())
}

/// Up to `most` further rows of a simulated log.
pub fn log(simulation: &mut Simulation, most: usize, monitor: &mut glie::Monitor) -> Result<Table> {
    let (states, rows) = simulation.next_rows(most, monitor)?;
    Ok(Table::default()
        .with_counts("episode", rows.iter().map(|row| row.episode))
        .with_counts("step", rows.iter().map(|row| row.step))
        .with("state", Column::Labels(states.clone(), rows.iter().map(|row| row.state).collect()))
        .with("action", Column::Labels(simulation.actions(), rows.iter().map(|row| row.action).collect()))
        .with_floats(payoff(simulation.is_cost()), rows.iter().map(|row| row.reward))
        .with("next_state", Column::Labels(states, rows.iter().map(|row| row.next).collect()))
        .with_flags("terminated", rows.iter().map(|row| row.outcome == Episode::Terminated))
        .with_flags("truncated", rows.iter().map(|row| row.outcome == Episode::Truncated))
        .with_variables(simulation.variables(), None))
}

/// The columns that say which arm a row is about.
fn arms(study: &Study, rows: impl Iterator<Item = (usize, bool)> + Clone) -> Table {
    let arms = &study.design.arms;
    Table::default()
        .with("agent", Column::text(rows.clone().map(|(arm, _)| Some(arms[arm].agent.clone()))))
        .with("setting", Column::text(rows.clone().map(|(arm, _)| Some(arms[arm].setting()))))
        .with_flags("confirmation", rows.map(|(_, is_confirmation)| is_confirmation))
}

fn tasks<'a>(study: &Study, trials: impl Iterator<Item = &'a Trial> + Clone) -> Table {
    arms(study, trials.clone().map(|trial| (trial.task.arm, trial.task.is_confirmation)))
        .with_counts("seed", trials.map(|trial| trial.task.seed))
}

/// One row for each trial.
pub fn trials(study: &Study) -> Table {
    let trials = study.trials.iter();
    let figure = |figure: &dyn Fn(&Outcome) -> Option<f64>| {
        trials.clone().map(|trial| trial.outcome.as_ref().ok().and_then(figure).unwrap_or(f64::NAN)).collect::<Vec<_>>()
    };
    tasks(study, trials.clone())
        .with_floats("value", figure(&|outcome| Some(outcome.value)))
        .with_floats("share_of_optimal", figure(&|outcome| Some(outcome.score?.share_of(outcome.value))))
        .with_floats("episode_return", figure(&|outcome| outcome.episode_return))
        .with_floats("steps_to_mark", figure(&|outcome| outcome.steps_to(study.design.settings.mark)))
        .with_floats("regret", figure(&Outcome::regret))
        .with_counts("steps", trials.clone().map(|trial| trial.outcome.as_ref().map_or(0, |outcome| outcome.steps)))
        .with_floats("seconds", figure(&|outcome| Some(outcome.seconds)))
        .with("error", Column::text(trials.map(|trial| trial.outcome.as_ref().err().cloned())))
}

/// One row for each stretch of each trial.
pub fn curves(study: &Study) -> Table {
    let points = study
        .trials
        .iter()
        .flat_map(|trial| trial.outcome.iter().flat_map(|outcome| &outcome.curve).map(move |point| (trial, point)));
    with_curve(tasks(study, points.clone().map(|(trial, _)| trial)), points.map(|(_, point)| point))
}

/// One row for each agent and setting, with 95% intervals.
pub fn standings(study: &Study) -> Table {
    type Figure = fn(&Standing) -> Option<Estimate>;
    let figures: [(&str, Figure); 5] = [
        ("value", |standing| Some(standing.value)),
        ("episode_return", |standing| standing.episode_return),
        ("steps_to_mark", |standing| standing.steps_to_mark),
        ("regret", |standing| standing.regret),
        ("seconds", |standing| Some(standing.seconds)),
    ];
    let rows = study.standings.iter();
    let mut table = arms(study, rows.clone().map(|standing| (standing.arm, standing.is_confirmation)))
        .with_flags("final", rows.clone().map(|standing| standing.is_final))
        .with_counts("trials", rows.clone().map(|standing| standing.trials))
        .with_counts("failed", rows.clone().map(|standing| standing.failed));
    for (name, figure) in figures {
        let part =
            |part: fn(Estimate) -> f64| rows.clone().map(move |standing| figure(standing).map_or(f64::NAN, part));
        table = table.with_floats(name, part(|estimate| estimate.value));
        table = table
            .with_floats(&format!("{name}_low"), part(|estimate| estimate.low))
            .with_floats(&format!("{name}_high"), part(|estimate| estimate.high));
    }
    table
}

/// One row for each pair of agents.
pub fn comparisons(study: &Study) -> Table {
    let rows = study.comparisons.iter();
    Table::default()
        .with("ahead", Column::text(rows.clone().map(|row| Some(row.ahead.clone()))))
        .with("behind", Column::text(rows.clone().map(|row| Some(row.behind.clone()))))
        .with_floats("lead", rows.clone().map(|row| row.lead.value))
        .with_floats("lead_low", rows.clone().map(|row| row.lead.low))
        .with_floats("lead_high", rows.clone().map(|row| row.lead.high))
        .with_flags("clear", rows.map(|row| row.is_clear))
}
