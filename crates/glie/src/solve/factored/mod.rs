//! Solving a model that stores no transitions, with the same methods and certificates as one that does.

mod auto;
mod operator;

#[cfg(test)]
mod tests;

use self::auto::automatic;
use self::operator::FactoredOperator;
use crate::model::Model;
use crate::policy::Policy;
use crate::solve::criteria::{horizon, solve_listed};
use crate::solve::criterion::Criterion;
use crate::solve::job::{Answer, Job, Status};
use crate::solve::methods::{modified_policy_iteration, policy_iteration, relative_value_iteration, value_iteration};
use crate::solve::operator::Operator;
use crate::solve::settings::{Method, SolveSettings};
use crate::solve::solution::{Behaviour, Change, Solution};
use crate::solve::solver::Solver;
use crate::solve::tolerance::{DEFAULT_TOLERANCE, RELATIVE_TOLERANCE, Tolerance};
use crate::steps::Factored;
use crate::support::{Error, Extent, Monitor, NONE, Result, invalid};

/// Listing and solving one transition takes about as long as this many outcomes of a sweep, and more with the
/// bandwidth.
const LISTING_COST: f64 = 200.0;
/// More transitions than this are not listed only to save time.
const MOST_LISTED: f64 = 50e6;

/// Evaluates the policy that is given, or else finds the best one. It lists the model for what needs the rows.
pub(super) fn solve_unlisted(
    model: &Model,
    given: Option<&Policy>,
    settings: &SolveSettings,
    monitor: &mut Monitor,
) -> Result<Solution> {
    let (criterion, model) = (settings.criterion(model)?, &model.rebuilt(monitor)?);
    let by_rows = |monitor: &mut Monitor| solve_listed(&model.listed(monitor)?, given, settings, monitor);
    let needs_graph = |factored: &&Factored| match criterion {
        Criterion::Discounted(_) => settings.method == Method::GaussSeidel,
        Criterion::Horizon { .. } => false,
        Criterion::Total => true,
        Criterion::Average => factored.has_endings,
    };
    let Some(factored) = model.factored().filter(|factored| !needs_graph(factored)) else { return by_rows(monitor) };
    let actions = match given.map(|policy| sure_actions(model, factored, policy)) {
        Some(None) => return by_rows(monitor),
        actions => actions.flatten(),
    };
    let mut operator = FactoredOperator::new(factored, criterion.discount(), actions);
    let paid: Vec<_> = if given.is_some() { operator.paid(&operator.myopic_policy()).collect() } else { Vec::new() };
    if let Some(state) =
        factored.places.iter().position(|&place| paid.get(place as usize).is_some_and(|paid| paid.is_nan()))
    {
        let action = model.actions().get(operator.myopic_policy()[factored.places[state] as usize] as usize);
        invalid!("state '{}' does not allow the policy's action '{action}'", model.states().get(state));
    }

    let solution = solve(model, &mut operator, given, settings, monitor)?;
    drop(operator);
    if solution.status != Status::RoundingLimit {
        return Ok(solution);
    }
    // Stored rows have more exact certificates, and better linear solvers.
    match by_rows(monitor) {
        Err(Error::Invalid(_)) => Ok(solution),
        listed => listed,
    }
}

/// The action of each of the operator's states, if the policy always takes one and the same.
fn sure_actions(model: &Model, factored: &Factored, policy: &Policy) -> Option<Vec<u32>> {
    if policy.is_stochastic() || policy.changes_with_time() || !policy.is_plain_table() {
        return None;
    }
    let (mut chosen, actions) = (vec![NONE; factored.myopic.len()], policy.actions().positions_in(model.actions()));
    for (own, state) in policy.states().positions_in(model.states()).into_iter().enumerate() {
        let Some(action) = policy.choice(own) else { continue };
        let place = factored.places[state? as usize] as usize;
        chosen[place] = if factored.myopic[place] == NONE { NONE } else { actions[action]? };
    }
    chosen.iter().zip(&factored.myopic).all(|(own, any)| (*own == NONE) == (*any == NONE)).then_some(chosen)
}

fn solve(
    model: &Model,
    operator: &mut FactoredOperator,
    given: Option<&Policy>,
    settings: &SolveSettings,
    monitor: &mut Monitor,
) -> Result<Solution> {
    let (criterion, factored) = (settings.criterion(model)?, operator.factored);
    let places = &factored.places;
    let mut usual = Tolerance::usual(model);
    usual.start.iter_mut().for_each(|start| start.0 = places[start.0 as usize]);
    let tolerance = settings.tolerance.map(Tolerance::absolute);
    let (tolerance, mut job) = (tolerance.as_ref().unwrap_or(&usual), Job::of(settings, monitor));

    let (mut gain, mut later_values, mut changes) = (None, None, Vec::new());
    let mut answer = if let Some(steps) = criterion.horizon() {
        let mut last = vec![0.0; factored.myopic.len() + 1];
        places.iter().zip(settings.final_rewards(model)?).for_each(|(&place, value)| last[place as usize] = value);
        let induction = horizon::solve_with_one_bound(operator, steps, last, tolerance, &mut job)?;
        (later_values, changes) = (Some(induction.later_values), induction.changes);
        induction.answer
    } else {
        let answer;
        (answer, gain) = iterate(
            operator,
            model.states().combinations().map_or(0.0, |it| it.product.bandwidth()),
            tolerance,
            &mut job,
        );
        answer
    };
    // With no tolerance asked for, values are solved once they are right to as many digits as rounding allows.
    if answer.status == Status::RoundingLimit && settings.tolerance.is_none() {
        let digits = Tolerance { start: usual.start, ..Tolerance::relative(DEFAULT_TOLERANCE) };
        if answer.bound <= digits.at(operator.paid(&answer.policy), |state| gain.unwrap_or(answer.values[state])) {
            (answer.tolerance, answer.status) = (answer.bound, Status::Converged);
        }
    }

    let reported = |of: &dyn Fn(usize) -> f64| {
        Vec::from_iter(places.iter().map(|&place| model.signed(of(place as usize))).chain([0.0]))
    };
    let mut states = vec![NONE; if changes.is_empty() { 0 } else { factored.myopic.len() }];
    places.iter().zip(0..).take(states.len()).for_each(|(&place, state)| states[place as usize] = state);
    let changes = changes.into_iter().map(|change| Change { state: states[change.state as usize], ..change }).collect();
    let pairs = places.iter().map(|&place| answer.policy[place as usize]).collect();
    Ok(Solution {
        model: model.clone(),
        settings: settings.clone(),
        criterion,
        values: reported(&|place| answer.values[place]),
        gains: gain.map(|gain| reported(&|place| if answer.policy[place] == NONE { 0.0 } else { gain })),
        later_values: later_values.map(|values| reported(&|place| values[place])),
        behaviour: given.map_or(Behaviour::Best { pairs, changes }, |policy| Behaviour::Given(policy.clone())),
        error_bound: answer.bound,
        state_bounds: None,
        tolerance: answer.tolerance,
        status: answer.status,
        iterations: job.iterations,
        trace: job.trace,
    })
}

/// Runs the job's method with a discount, or under the average criterion, for which it also returns the gain.
fn iterate(
    operator: &mut FactoredOperator,
    bandwidth: f64,
    tolerance: &Tolerance,
    job: &mut Job,
) -> (Answer, Option<f64>) {
    let is_average = operator.discount() == 1.0;
    let is_swept = is_average && !matches!(job.method, Method::Auto | Method::PolicyIteration);
    let first = is_swept.then(|| relative_value_iteration(operator, tolerance, job));
    let (transitions, method) = (operator.factored.transitions, job.method);
    job.method = if is_swept { Method::Auto } else { method };
    let mut solver = Solver::without_rows(operator, tolerance, job);
    if let Some(policy) = first {
        solver.iterate.policy = policy;
        solver.evaluate(solver.enough());
    }
    match method {
        Method::ValueIteration if !is_average => value_iteration(&mut solver),
        Method::ModifiedPolicyIteration if !is_average => modified_policy_iteration(&mut solver),
        Method::PolicyIteration if !is_average => policy_iteration(&mut solver),
        _ => automatic(
            &mut solver,
            if transitions <= MOST_LISTED { (LISTING_COST + bandwidth) * transitions } else { f64::INFINITY },
        ),
    }
    let gain = is_average.then(|| solver.gain());
    let mut answer = solver.answer();
    if is_average && answer.status == Status::Converged {
        // The bias is the solution whose long-run mean is 0, and that mean is the gain of being paid it.
        operator.follow(&answer.policy);
        let (mut scratch, close) = (
            vec![0.0; answer.values.len()],
            answer.tolerance.max(RELATIVE_TOLERANCE * Extent::of(&answer.values).span()),
        );
        let mean = operator.solve(&answer.values, &mut scratch, close, job.monitor).middle();
        answer
            .values
            .iter_mut()
            .zip(&answer.policy)
            .filter(|(_, action)| **action != NONE)
            .for_each(|(value, _)| *value -= mean);
    }
    (answer, gain)
}
