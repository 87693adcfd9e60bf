//! Rows as wide as a layer, and products of matrices.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The units in a hidden layer.
pub(super) const WIDTH: usize = 128;
const LANES: usize = 16;

/// One number for each unit of a layer.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Row(pub [f32; WIDTH]);

impl Row {
    pub const ZERO: Self = Self([0.0; WIDTH]);

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f32 {
        let mut lanes = [0.0; LANES];
        for (mine, theirs) in self.0.as_chunks::<LANES>().0.iter().zip(other.0.as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                lanes[lane] += mine[lane] * theirs[lane];
            }
        }
        // Seeing the lanes through this keeps the compiler from narrowing the loop above to suit the sum below.
        let lanes = std::hint::black_box(lanes);
        let four: [f32; 4] = std::array::from_fn(|at| (lanes[at] + lanes[at + 8]) + (lanes[at + 4] + lanes[at + 12]));
        (four[0] + four[2]) + (four[1] + four[3])
    }

    /// Adds `weight` times `other`.
    #[inline(always)]
    pub fn add(&mut self, weight: f32, other: &Self) {
        for unit in 0..WIDTH {
            self.0[unit] += weight * other.0[unit];
        }
    }

    #[inline(always)]
    pub fn scale(&mut self, factor: f32) {
        for number in &mut self.0 {
            *number *= factor;
        }
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0)
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let row = Vec::deserialize(source)?.try_into();
        row.map(Self).map_err(|_| serde::de::Error::custom("a layer has the wrong width"))
    }
}

/// Some rows as a matrix, or its transpose.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    rows: &'a [Row],
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<'a> Matrix<'a> {
    pub fn of(rows: &'a [Row]) -> Self {
        Self { rows, shape: [rows.len(), WIDTH], strides: [WIDTH as isize, 1] }
    }

    pub fn transposed(rows: &'a [Row]) -> Self {
        Self { rows, shape: [WIDTH, rows.len()], strides: [1, WIDTH as isize] }
    }

    /// Writes its product with `right` into `out`, row by row.
    #[allow(unsafe_code)]
    pub fn times(self, right: Self, out: &mut [impl bytemuck::Pod]) {
        let (out, [height, depth], width) = (bytemuck::cast_slice_mut::<_, f32>(out), self.shape, right.shape[1]);
        assert!(depth == right.shape[0] && out.len() == height * width);
        let start = |matrix: Self| matrix.rows.as_ptr().cast::<f32>();
        // SAFETY: the library takes only pointers. Each matrix's shape and strides stay within its rows, `out` has the
        // product's size, and it is borrowed mutably, so it overlaps neither.
        // The library goes by columns, so it is asked for the transpose: the right one's, times the left one's.
        unsafe {
            gemm_f32::gemm::f32::get_gemm_fn()(
                width,
                height,
                depth,
                out.as_mut_ptr(),
                width as isize,
                1,
                false,
                start(right),
                right.strides[0],
                right.strides[1],
                start(self),
                self.strides[0],
                self.strides[1],
                0.0,
                1.0,
                false,
                false,
                false,
                gemm_common::Parallelism::None,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::support::Rng;

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]
        #[test]
        fn products_equal_the_plain_sums(height in 1..70usize, width in 1..70usize, seed: u64) {
            let rng = &mut Rng::seed_from_u64(seed);
            let mut whole = |count: usize| -> Vec<Row> {
                (0..count).map(|_| Row(std::array::from_fn(|_| rng.random_range(-9..9) as f32))).collect()
            };
            let (a, b, c, square) = (whole(height), whole(width), whole(height), whole(WIDTH));
            let pairs = [
                (Matrix::of(&a), Matrix::transposed(&b)),
                (Matrix::of(&a), Matrix::of(&square)),
                (Matrix::transposed(&a), Matrix::of(&c)),
            ];
            let entry = |matrix: Matrix, row: usize, column: usize| {
                let [down, across] = matrix.strides.map(|stride| stride as usize);
                bytemuck::cast_slice::<_, f32>(matrix.rows)[row * down + column * across]
            };
            for (left, right) in pairs {
                let mut out = vec![f32::NAN; left.shape[0] * right.shape[1]];
                left.times(right, &mut out);
                for (at, &found) in out.iter().enumerate() {
                    let (row, column) = (at / right.shape[1], at % right.shape[1]);
                    let terms = (0..left.shape[1]).map(|inner| entry(left, row, inner) * entry(right, inner, column));
                    prop_assert_eq!(found, terms.sum::<f32>());
                }
            }
            prop_assert_eq!(a[0].dot(&b[0]), a[0].0.iter().zip(b[0].0).map(|(a, b)| a * b).sum::<f32>());
        }
    }
}
