//! Cutting continuous actions into levels.

use crate::support::{Result, invalid};

/// The levels of each dimension, when there are one, two or three. An odd count includes the middle, often "do nothing".
const COUNTS: [usize; 3] = [9, 5, 5];

/// Equally spaced levels for each dimension of a continuous action, from its lowest value to its highest.
///
/// ```
/// assert_eq!(glie::learn::action_levels(&[(-2.0, 2.0), (0.0, 1.0)])?[0], [-2.0, -1.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), glie::Error>(())
/// ```
pub fn action_levels(bounds: &[(f64, f64)]) -> Result<Vec<Vec<f64>>> {
    let Some(&count) = COUNTS.get(bounds.len().saturating_sub(1)) else {
        invalid!(
            "continuous actions are cut into levels, and {} dimensions are past the limit of {}; wrap the environment to offer fewer",
            bounds.len(),
            COUNTS.len()
        )
    };
    let levels = |&(low, high): &(f64, f64)| {
        if !(low <= high && high - low < 1e30) {
            invalid!(
                "a continuous action from {low} to {high} cannot be cut into levels; give its space finite bounds"
            );
        }
        let shares = (0..if low < high { count } else { 1 }).map(|level| level as f64 / (count - 1) as f64);
        Ok(shares.map(|share| (low * (1.0 - share) + high * share).clamp(low, high)).collect())
    };
    bounds.iter().map(levels).collect()
}
