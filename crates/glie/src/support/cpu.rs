//! Help from the processor that changes no result.

/// Runs `work` with the widest SIMD that this CPU has. Only what is inlined into it gains, so mark it
/// `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    // The bound matters: a closure that is not known to be called once is reached through a shim, which is not inlined.
    pulp::Arch::new().dispatch(work)
}

/// Starts to bring `items[index]` into the cache, so that a wait on memory overlaps other work. Any index is harmless.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction is part of every x86-64 CPU, reads nothing into the program, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// A sum in four lanes, which does not wait on each addition in turn.
#[inline]
pub(crate) fn sum(terms: &[f64]) -> f64 {
    let (groups, rest) = terms.as_chunks::<4>();
    let lanes =
        groups.iter().fold([0.0; 4], |[a, b, c, d], group| [a + group[0], b + group[1], c + group[2], d + group[3]]);
    rest.iter().fold((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]), |sum, term| sum + term)
}

/// A dot product in eight lanes, so that every CPU gives the same bits whatever its SIMD width.
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || dot_in_lanes(left, right),
    )
}

/// [`dot`], for code that is already vectorised.
#[inline(always)]
pub(crate) fn dot_in_lanes(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..8 {
            lanes[lane] += left[lane] * right[lane];
        }
    }
    let rest: f64 = left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum();
    (0..4).map(|lane| lanes[lane] + lanes[lane + 4]).sum::<f64>() + rest
}

#[test]
fn prefetching_any_index_changes_nothing() {
    let items = vec![7u64; 3];
    [0, 3, 1 << 40, usize::MAX].into_iter().for_each(|index| prefetch(&items, index));
    assert_eq!(items, [7; 3]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]
        #[test]
        fn the_simd_dot_product_equals_the_plain_one(terms in prop::collection::vec((-99..99, -99..99), 0..70)) {
            let (left, right): (Vec<f64>, Vec<f64>) = terms.iter().map(|&(a, b)| (f64::from(a), f64::from(b))).unzip();
            prop_assert_eq!(super::dot(&left, &right), f64::from(terms.iter().map(|(a, b)| a * b).sum::<i32>()));
        }
    }
}
