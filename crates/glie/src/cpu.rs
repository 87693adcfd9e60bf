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

#[test]
fn prefetching_any_index_changes_nothing() {
    let items = vec![7u64; 3];
    [0, 3, 1 << 40, usize::MAX].into_iter().for_each(|index| prefetch(&items, index));
    assert_eq!(items, [7; 3]);
}
