//! How far a value, and its lead over a baseline, may be from their estimates.

use super::choice::after_loss;
use super::estimate::OffPolicyEstimate;
use super::influence::Influence;
use super::planning::Planner;

/// Each is downward and upward, at 95%.
pub(super) struct Margins {
    pub value: [f64; 2],
    pub improvement: [f64; 2],
    /// The part of the value's that is due to sampling, and the variance of that for each state.
    pub sampling: [f64; 2],
    pub variances: Vec<f64>,
}

impl Margins {
    pub fn new(
        planner: &Planner,
        estimate: &OffPolicyEstimate,
        baseline: &OffPolicyEstimate,
        worst_loss: Option<f64>,
    ) -> Self {
        let loss = |influence: &Influence, side: f64| unseen_loss(planner, estimate, influence, side, worst_loss);
        let (mut errors, variances) = estimate.influence.errors(planner, &estimate.values);
        errors.other = estimate.split_variance + start_variance(planner, &estimate.values);
        let (design_effect, unknown) = (errors.design_effect(), estimate.unknown.margins());
        let sampling = errors.margins(design_effect);
        let value = [sampling[0] + unknown[0] + loss(&estimate.influence, 1.0), sampling[1] + unknown[1]];

        let difference = estimate.influence.clone().less(&baseline.influence);
        let gains: Vec<_> = estimate.values.iter().zip(&baseline.values).map(|(own, other)| own - other).collect();
        let mut errors = difference.errors(planner, &estimate.values).0;
        errors.other = estimate.split_variance + start_variance(planner, &gains);
        // The folds share rows, so a term that is due to choosing can count twice (Efron and Stein 1981). The verdict
        // must hold even then.
        errors.second_order *= 2.0;
        let (own, other) = (errors.margins(design_effect), baseline.unknown.margins());
        let improvement = [(0, 1.0), (1, -1.0)]
            .map(|(side, sign)| own[side] + unknown[side] + other[1 - side] + loss(&difference, sign));
        Self { value, improvement, sampling, variances }
    }
}

/// The variance that is due to which start states the log happened to draw.
fn start_variance(planner: &Planner, values: &[f64]) -> f64 {
    let (log, mean) = (planner.model.log, planner.at_start(values));
    let variance: f64 = log.start.iter().zip(values).map(|(chance, value)| chance * (value - mean).powi(2)).sum();
    variance / (log.episodes - 1.0).max(1.0)
}

/// How much a loss that the log has not shown may take away. After n rows without it, its chance is about 1/(n + 1) for
/// each pair, and at most three times that: the rule of three. Over many pairs the error adds in quadrature.
fn unseen_loss(
    planner: &Planner,
    estimate: &OffPolicyEstimate,
    influence: &Influence,
    side: f64,
    loss: Option<f64>,
) -> f64 {
    let (model, Some(loss)) = (planner.model, loss) else { return 0.0 };
    let of_state = |state: usize| {
        let fall = (estimate.values[state] - after_loss(planner, loss, estimate.values[state])).max(0.0);
        model
            .pairs(state)
            .map(move |pair| fall * (side * influence.weight()[pair]).max(0.0) / (model.logged.all.tries[pair] + 1.0))
    };
    let parts = (0..model.states()).flat_map(of_state);
    parts.clone().sum::<f64>() + 2.0 * parts.map(|part| part * part).sum::<f64>().sqrt()
}
