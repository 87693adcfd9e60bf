//! What the log says about each state, in figures that add up to those of the whole.

use super::assessment::{Assessment, reliability};
use super::checks::Case;
use super::data::Record;
use super::planning::{Planner, likeliest};
use super::result::Advice;
use crate::support::NONE;

/// By the performance difference lemma, the improvement is the sum over states of the policy's visits times its
/// advantage over the baseline. On the rows that chose it those are biased upward, so they are scaled to the held-out
/// total.
pub(super) fn advice(planner: &Planner, found: &Assessment) -> Vec<Advice> {
    let (model, variance) = (planner.model, found.variances.iter().sum::<f64>().max(f64::MIN_POSITIVE));
    let (sample, tries) = (&model.data().all, &model.logged.all.tries);
    let gain = |state: usize, left: usize| {
        let advantage = |pair: usize| {
            let q = model.targets(sample, pair, planner.discount, found.baseline.at(left - 1)) / sample.tries[pair];
            found.policy.at(left)[pair] * (q - found.baseline.at(left)[state])
        };
        let is_change = found.policy.at(left)[model.pairs(state)] != found.baseline_policy.at(left)[model.pairs(state)];
        if is_change {
            found.claimed.visits.at(left)[state] * model.pairs(state).map(advantage).sum::<f64>()
        } else {
            0.0
        }
    };
    let advise = |state: usize| {
        let (usual, chosen) = (likeliest(planner, tries, state)?, likeliest(planner, found.policy.first(), state));
        let state_rows: f64 = tries[model.pairs(state)].iter().sum();
        Some(Advice {
            state,
            action: chosen.map(|pair| model.action[pair] as usize),
            rows: chosen.map_or(0.0, |pair| tries[pair]).round() as u64,
            state_rows: state_rows.round() as u64,
            usual_action: model.action[usual] as usize,
            usual_share: tries[usual] / state_rows,
            gain: planner.stages().map(|left| gain(state, left)).sum(),
            uncertainty: found.variances[state] / variance,
        })
    };
    let mut advice: Vec<_> = (0..model.states()).filter_map(advise).collect();
    advice.sort_by(|a, b| b.gain.abs().total_cmp(&a.gain.abs()));
    let (claimed, size) =
        advice.iter().fold((0.0, 0.0), |sums, advice| (sums.0 + advice.gain, sums.1 + advice.gain.abs()));
    let scale = reliability(found.improvement.value, claimed);
    let rest = (found.improvement.value - scale * claimed) / f64::max(size, f64::MIN_POSITIVE);
    advice
        .iter_mut()
        .filter(|advice| advice.gain != 0.0)
        .for_each(|advice| advice.gain = scale * advice.gain + rest * advice.gain.abs());
    advice
}

/// Each state's value, between the baseline's and the claim, so that from the start they give the held-out value.
pub(super) fn values(planner: &Planner, found: &Assessment) -> Vec<f64> {
    let (claimed, baseline) = (found.claimed.values.first(), found.baseline.first());
    let (claim, base) = (planner.at_start(claimed), planner.at_start(baseline));
    let scale = reliability(found.value.value - base, claim - base);
    let rest = found.value.value - base - scale * (claim - base);
    (0..planner.model.states())
        .map(|state| baseline[state] + scale * (claimed[state] - baseline[state]) + rest)
        .collect()
}

/// The rows of the log's excerpt, with what came of each.
pub(super) fn cases<'a>(planner: &Planner<'a>, found: &Assessment) -> Vec<Case<'a>> {
    let (model, weights) = (planner.model, found.policy.first());
    let (values, count) = (found.baseline.first(), &model.logged.all.count);
    let going_on = |pair: usize| {
        let outcomes = model.outcomes(pair).filter(|&at| (model.next[at] as usize) < model.states());
        let rows: f64 = outcomes.clone().map(|at| count[at]).sum();
        (rows > 0.0).then(|| outcomes.map(|at| count[at] * values[model.next[at] as usize]).sum::<f64>() / rows)
    };
    let case = |record: &'a Record| {
        let ([state, action, next], pairs) = (record.key, model.pairs(record.key[0] as usize));
        let pair = pairs.start + model.action[pairs].binary_search(&action).ok()?;
        // Without the rows that were cut off, those near the end of a study would all seem to be endings.
        let later =
            if next == NONE { Some(0.0) } else { values.get(next as usize).copied().or_else(|| going_on(pair)) };
        Some(Case {
            record,
            block: record.block,
            pair: pair as u32,
            target: later.map(|later| model.sign * record.reward + planner.discount * later),
            agreement: weights[pair],
            advised: likeliest(planner, weights, state as usize).map_or(NONE, |pair| model.action[pair]),
        })
    };
    model.log.records.iter().filter_map(case).collect()
}
