//! Small problems that are rows of states.

use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, Normal};

use super::parameters::{Parameters, ensure_room};
use crate::model::{Model, ModelBuilder, Rows};
use crate::space::Labels;
use crate::support::{Result, Rng, limits};

const EPISODE_LIMIT: u64 = 200;

/// The state is the forest's age. Waiting risks a fire, and pays only when the forest is at its oldest.
pub(super) fn forest(parameters: &Parameters) -> Result<Model> {
    let (states, fire) = (parameters.count("states", 2..=limits::STATES)?, parameters.chance("fire")?);
    let oldest_rewards = (parameters.number("wait_reward")?, parameters.number("cut_reward")?);
    ensure_room(3.0 * states as f64)?;
    let (mut rows, oldest) = (Rows::default(), states as u32 - 1);
    for age in 0..=oldest {
        let (waiting, cutting) = if age == oldest { oldest_rewards } else { (0.0, f64::from(age > 0)) };
        rows.push(age, 0, 0, fire, waiting);
        rows.push(age, 0, oldest.min(age + 1), 1.0 - fire, waiting);
        rows.push(age, 1, 0, 1.0, cutting);
    }
    let model = rows.build(Labels::range(states), ["wait", "cut"].into_iter().collect())?;
    model.with_variables(["age"]).with_start([(0, 1.0)])?.with_episode_limit(EPISODE_LIMIT)
}

/// Drifting left is sure and pays a little at the bank. Swimming right often fails, and pays 1 at the far end.
pub(super) fn river_swim(parameters: &Parameters) -> Result<Model> {
    let states = parameters.count("states", 2..=limits::STATES)?;
    ensure_room(4.0 * states as f64)?;
    let (mut rows, last) = (Rows::default(), states as u32 - 1);
    for state in 0..=last {
        rows.push(state, 0, state.saturating_sub(1), 1.0, if state == 0 { 0.005 } else { 0.0 });
        let outcomes: &[_] = match state {
            0 => &[(0, 0.4, 0.0), (1, 0.6, 0.0)],
            _ if state == last => &[(last - 1, 0.4, 0.0), (last, 0.6, 1.0)],
            _ => &[(state - 1, 0.05, 0.0), (state, 0.6, 0.0), (state + 1, 0.35, 0.0)],
        };
        outcomes.iter().for_each(|&(next, chance, reward)| rows.push(state, 1, next, chance, reward));
    }
    let model = rows.build(Labels::range(states), ["left", "right"].into_iter().collect())?;
    model.with_variables(["position"]).with_start([(0, 1.0)])?.with_episode_limit(EPISODE_LIMIT.max(10 * states as u64))
}

/// Each step sinks one row. Moving right costs a little, and doing so every time pays 1. Which of the two actions moves
/// right is drawn for each state.
pub(super) fn deep_sea(parameters: &Parameters) -> Result<Model> {
    let size = parameters.count("size", 1..=10_000)?;
    ensure_room(2.0 * (size * size) as f64)?;
    let rng = &mut Rng::seed_from_u64(parameters.count("seed", 0..=usize::MAX)? as u64);
    let squares = || (0..size).flat_map(|depth| (0..=depth).map(move |column| (depth, column)));
    let mut rows = Rows::default();
    for ((depth, column), state) in squares().zip(0..) {
        let right = u32::from(rng.random::<bool>());
        for action in 0..2 {
            let (next, cost) =
                if action == right { (column + 1, 0.01 / size as f64) } else { (column.saturating_sub(1), 0.0) };
            let below = if depth + 1 == size { Model::END } else { ((depth + 1) * (depth + 2) / 2 + next) as u32 };
            rows.push(state, action, below, 1.0, f64::from(next == size) - cost);
        }
    }
    rows.build(squares().collect(), Labels::range(2))?.with_variables(["depth", "column"]).with_start([(0, 1.0)])
}

/// From A, right ends with 0. Left leads to B, where every action ends with a reward of mean -0.1 and variance 1. A
/// model has finitely many outcomes, so that reward is one of 100 quantiles of the normal distribution.
pub(super) fn maximization_bias(parameters: &Parameters) -> Result<Model> {
    let quantiles: Vec<_> =
        (0..100).map(|rank| Normal::standard().inverse_cdf((f64::from(rank) + 0.5) / 100.0)).collect();
    let deviation = (quantiles.iter().map(|z| z * z).sum::<f64>() / 100.0).sqrt();
    let mut builder = ModelBuilder::default();
    builder.add("A", "left", "B", 1.0, 0.0).add_ending("A", "right", 1.0, 0.0);
    for action in 1..=parameters.count("actions", 1..=10_000)? {
        for z in &quantiles {
            builder.add_ending("B", format!("bet {action}"), 0.01, z / deviation - 0.1);
        }
    }
    builder.build()?.with_start([(0, 1.0)])
}
