//! The range of some numbers.

use super::cpu::vectorised;
use super::saved::saved_forms;

/// The lowest and highest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub low: f64,
    pub high: f64,
}

saved_forms!(Extent { low: f64, high: f64 });

impl Default for Extent {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Extent {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub const ZERO: Self = Self { low: 0.0, high: 0.0 };

    pub fn of(numbers: &[f64]) -> Self {
        Self::of_differences(numbers, numbers, 0.0)
    }

    /// The extent of `left - weight * right`, in lanes that vectorise.
    pub fn of_differences(left: &[f64], right: &[f64], weight: f64) -> Self {
        const LANES: usize = 8;
        vectorised(
            #[inline(always)]
            || {
                let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
                let (mut lows, mut highs) = ([Self::EMPTY.low; LANES], [Self::EMPTY.high; LANES]);
                for (left, right) in left.iter().zip(right) {
                    let numbers: [f64; LANES] = std::array::from_fn(|lane| left[lane] - weight * right[lane]);
                    lows =
                        std::array::from_fn(|lane| if numbers[lane] < lows[lane] { numbers[lane] } else { lows[lane] });
                    highs = std::array::from_fn(
                        |lane| if numbers[lane] > highs[lane] { numbers[lane] } else { highs[lane] },
                    );
                }
                let rest =
                    left_rest.iter().zip(right_rest).fold(Self::EMPTY, |extent, (l, r)| extent.with(l - weight * r));
                (0..LANES).fold(rest, |extent, lane| extent.merge(Self { low: lows[lane], high: highs[lane] }))
            },
        )
    }

    #[inline(always)]
    pub fn with(self, number: f64) -> Self {
        self.merge(Self { low: number, high: number })
    }

    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        let low = if other.low < self.low { other.low } else { self.low };
        Self { low, high: if other.high > self.high { other.high } else { self.high } }
    }

    pub fn span(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        0.5 * (self.low + self.high)
    }

    /// The largest absolute value.
    pub fn size(self) -> f64 {
        self.high.max(-self.low).max(0.0)
    }
}
