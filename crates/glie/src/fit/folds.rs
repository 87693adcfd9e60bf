//! Dealing the rows of a log into folds at random, from the counts alone.
//!
//! Given its state and action, each row's outcome is an independent draw, so rows can be dealt without knowing their
//! episodes. The result therefore does not depend on the order of the log, or on how it was split to be counted.

use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, StandardNormal};

use super::evidence::{Evidence, Sample};
use crate::Rng;

/// Up to this many rows, each has a coin tossed for it.
const FEW_ROWS: u64 = 2048;

/// The folds of `deals` deals, one after the other.
pub(super) fn deal(evidence: &Evidence, folds: usize, deals: usize, seed: u64) -> Vec<Sample> {
    // The counts join the seed, so that similar logs do not all share one deal's luck.
    let rng =
        &mut Rng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(&evidence.all.count), seed));
    (0..deals).flat_map(|_| deal_once(evidence, folds, rng)).collect()
}

fn deal_once(evidence: &Evidence, folds: usize, rng: &mut Rng) -> Vec<Sample> {
    let Sample { count, reward } = &evidence.all;
    let mut dealt = vec![Sample { count: vec![0.0; count.len()], reward: reward.clone() }; folds];
    for (outcome, &rows) in count.iter().enumerate() {
        split(rows as u64, &mut dealt, outcome, rng);
        // Only the mean and scatter of the rewards were kept, so each fold's mean is drawn as if they were normal.
        if evidence.scatter[outcome] > 0.0 {
            let (deviation, mut excess) = ((evidence.scatter[outcome] / (rows - 1.0)).sqrt(), 0.0);
            for fold in dealt.iter_mut().filter(|fold| fold.count[outcome] > 0.0) {
                let noise = deviation * rng.sample::<f64, _>(StandardNormal) / fold.count[outcome].sqrt();
                fold.reward[outcome] += noise;
                excess += noise * fold.count[outcome] / rows;
            }
            dealt.iter_mut().for_each(|fold| fold.reward[outcome] -= excess);
        }
    }
    dealt
}

/// Deals the rows of an outcome to `folds`, whose number is a power of two, by halves.
fn split(rows: u64, folds: &mut [Sample], outcome: usize, rng: &mut Rng) {
    let (first, second) = match folds {
        [only] => return only.count[outcome] = rows as f64,
        _ if rows == 0 => return,
        _ => folds.split_at_mut(folds.len() / 2),
    };
    let heads = match rows {
        ..=FEW_ROWS => (0..rows)
            .step_by(64)
            .map(|tossed| u64::from((rng.random::<u64>() >> (tossed + 64).saturating_sub(rows)).count_ones()))
            .sum(),
        _ => Binomial::new(rows, 0.5).map_or(rows / 2, |binomial| rng.sample(binomial)),
    };
    split(heads, first, outcome, rng);
    split(rows - heads, second, outcome, rng);
}

/// All the rows but those of `held`.
pub(super) fn without(all: &Sample, held: &Sample) -> Sample {
    let count: Vec<_> = all.count.iter().zip(&held.count).map(|(all, held)| all - held).collect();
    let mean = |at: usize| all.reward[at] + held.count[at] * (all.reward[at] - held.reward[at]) / count[at].max(1.0);
    Sample { reward: (0..count.len()).map(mean).collect(), count }
}
