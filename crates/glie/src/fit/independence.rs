//! Whether a feature still predicts an outcome within strata. Nothing here knows of a model.
//!
//! It is the projected covariance measure (Lundborg, Kim, Shah and Samworth 2024): half of the blocks learn each
//! level's effect, and the other half test whether that effect goes with their residuals. It takes no view on the shape
//! of the outcome, or on how alike the rows of a block are.

use foldhash::HashMap;
use statrs::distribution::{ContinuousCDF, Normal};

/// With fewer blocks in a half, there is no test.
const FEWEST_BLOCKS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Datum {
    /// Rows of one block are together, and may depend on each other. Its lowest bit is as good as a coin.
    pub block: u32,
    pub stratum: u32,
    /// The feature's value.
    pub level: [u32; 3],
    pub outcome: f64,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    rows: f64,
    outcome: f64,
    effect: f64,
}

/// The p-value of the feature predicting nothing, if there are rows enough to tell.
pub(super) fn p_value(rows: &[Datum]) -> Option<f64> {
    let mut levels = HashMap::default();
    let numbered = |row: &Datum| {
        let next = levels.len();
        (*row, *levels.entry(row.level).or_insert(next))
    };
    let (even, odd): (Vec<_>, Vec<_>) = rows.iter().map(numbered).partition(|(row, _)| row.block % 2 == 0);
    let sizes = (rows.iter().map(|row| row.stratum as usize + 1).max()?, levels.len());
    // The two scores are at most perfectly correlated, so their mean has a variance of at most 1.
    Some(Normal::standard().sf(0.5 * (score(&even, &odd, sizes)? + score(&odd, &even, sizes)?)))
}

fn score(learning: &[(Datum, usize)], testing: &[(Datum, usize)], (strata, levels): (usize, usize)) -> Option<f64> {
    let blocks = || testing.chunk_by(|a, b| a.0.block == b.0.block);
    blocks().nth(FEWEST_BLOCKS - 1)?;
    let mut effects = vec![Sums::default(); levels];
    let sums = |rows: &[(Datum, usize)], effects: &[Sums]| {
        let mut sums = vec![Sums::default(); strata];
        for (row, level) in rows {
            let own = &mut sums[row.stratum as usize];
            *own = Sums {
                rows: own.rows + 1.0,
                outcome: own.outcome + row.outcome,
                effect: own.effect + effects[*level].effect,
            };
        }
        sums
    };
    // Rounding leaves a pattern in outcomes that are all the same.
    let residual =
        |outcome: f64, mean: f64| if (outcome - mean).abs() > 1e-9 * mean.abs() { outcome - mean } else { 0.0 };
    let means = sums(learning, &effects);
    for (row, level) in learning {
        let (stratum, own) = (means[row.stratum as usize], &mut effects[*level]);
        (own.rows, own.outcome) = (own.rows + 1.0, own.outcome + residual(row.outcome, stratum.outcome / stratum.rows));
        // Shrunk, so that the noise of rare levels does not drown the rest.
        own.effect = own.outcome / (own.rows + 20.0);
    }

    // A row's outcome decides what its later rows follow. So residuals are from the mean of the other blocks, and
    // effects from their mean in the other half, or many thin strata would add up to a false alarm.
    let (learned, tested) = (sums(learning, &effects), sums(testing, &effects));
    let (mut own, mut offsets) = (vec![Sums::default(); strata], vec![0.0; strata]);
    let (mut total, mut variance) = (0.0, 0.0);
    for block in blocks() {
        for (row, _) in block {
            let own = &mut own[row.stratum as usize];
            (own.rows, own.outcome) = (own.rows + 1.0, own.outcome + row.outcome);
        }
        let mut sum = 0.0;
        for (row, level) in block {
            let at = row.stratum as usize;
            let (learned, tested, own) = (learned[at], tested[at], own[at]);
            if learned.rows > 0.0 && tested.rows > own.rows {
                let error = residual(row.outcome, (tested.outcome - own.outcome) / (tested.rows - own.rows));
                let product = (effects[*level].effect - tested.effect / tested.rows) * error;
                total += product;
                // Blocks are tied through each other's means, which this factor allows for.
                sum += product * (tested.rows / (tested.rows - own.rows)).sqrt();
                offsets[at] += (tested.effect / tested.rows - learned.effect / learned.rows) * error;
            }
        }
        block.iter().for_each(|(row, _)| own[row.stratum as usize] = Sums::default());
        variance += sum * sum;
    }
    let variance = variance + offsets.iter().map(|offset| offset * offset).sum::<f64>();
    Some(if variance > 0.0 { (total + offsets.iter().sum::<f64>()) / variance.sqrt() } else { 0.0 })
}
