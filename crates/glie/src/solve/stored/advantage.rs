//! The advantage Q(s,a) - U(s), with a rounding error that depends only on the pair and the states that it leads to.
//!
//! It is computed from the differences between values, which are held to twice the usual precision. So a large value
//! elsewhere, or a large part that all the values share, costs no digits.

use super::bellman::Bellman;

/// Values as the sum of two floats (Dekker 1971), with a last 0 for the ending.
#[derive(Clone)]
pub(crate) struct Precise(Vec<[f64; 2]>);

/// A sum, and exactly what rounding took from it (Knuth's two-sum).
#[inline(always)]
pub(crate) fn two_sum(a: f64, b: f64) -> [f64; 2] {
    let sum = a + b;
    let from_b = sum - a;
    [sum, (a - (sum - from_b)) + (b - from_b)]
}

impl Precise {
    pub fn new(values: &[f64]) -> Self {
        Self(values.iter().map(|&value| [value, 0.0]).collect())
    }

    /// The nearest float to a state's value.
    pub fn get(&self, state: usize) -> f64 {
        self.0[state][0]
    }

    pub fn rounded(&self) -> Vec<f64> {
        self.0.iter().map(|value| value[0]).collect()
    }

    pub fn add(&mut self, corrections: impl IntoIterator<Item = f64>) {
        for (value, correction) in self.0.iter_mut().zip(corrections) {
            let [high, low] = two_sum(value[0], correction);
            *value = two_sum(high, low + value[1]);
        }
    }

    /// Sets to 0 the values that are no larger than their `error`, since no correction would ever land on exactly 0.
    pub fn clear_below(&mut self, error: f64) {
        self.0.iter_mut().filter(|value| value[0].abs() <= error).for_each(|value| *value = [0.0; 2]);
    }

    /// The values of these states, in this order.
    pub fn gathered(&self, states: &[u32]) -> Self {
        Self(states.iter().map(|&state| self.0[state as usize]).collect())
    }

    /// How far apart two states' values are.
    pub fn gap(&self, state: usize, other: usize) -> f64 {
        ((self.0[state][0] - self.0[other][0]) + (self.0[state][1] - self.0[other][1])).abs()
    }

    /// At least the amount by which a state's value exceeds that in `other`.
    pub fn above(&self, other: &Self, state: usize) -> f64 {
        let (high, low) = (self.0[state][0] - other.0[state][0], self.0[state][1] - other.0[state][1]);
        high + low + f64::EPSILON * (high.abs() + low.abs())
    }
}

/// The true advantage is within `error` of `value`.
#[derive(Clone, Copy)]
pub(crate) struct Advantage {
    pub value: f64,
    pub error: f64,
}

impl Bellman<'_> {
    /// R(s,a) + γ Σ P(s'|s,a) (U(s') - U(s)) - (1 - γ) U(s).
    #[inline]
    pub(crate) fn advantage(&self, state: usize, pair: usize, values: &Precise) -> Advantage {
        let ([high, low], row) = (values.0[state], self.dynamics.row(pair));
        let (rise, size) = row.iter().fold((0.0, 0.0), |(rise, size), (next, chance)| {
            let (by_high, by_low): (f64, f64) = (values.0[next][0] - high, values.0[next][1] - low);
            (rise + chance * (by_high + by_low), size + chance * (by_high.abs() + by_low.abs()))
        });
        let (reward, decay) = (self.reward[pair], (1.0 - self.discount) * high);
        // A discount typed as a decimal is itself rounded.
        let discounting = if self.discount < 1.0 { f64::EPSILON * (high.abs() + 4.0 * decay.abs()) } else { 0.0 };
        let underflow = if size > 0.0 || decay != 0.0 { f64::MIN_POSITIVE } else { 0.0 };
        Advantage {
            value: reward + (self.discount * rise - decay),
            error: self.error_of_row(row.next.len()) * self.discount * size
                + self.error_of_reward(pair)
                + discounting
                + underflow,
        }
    }
}
