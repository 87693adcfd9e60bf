//! The sizes past which input is refused.

use crate::{Result, invalid, text};

/// States in one model, log or run.
pub const STATES: usize = 200_000_000;
/// Transitions in one model.
pub const TRANSITIONS: usize = 2_000_000_000;
/// Steps in a finite horizon.
pub const HORIZON: u64 = 10_000_000;
/// Trials in one study.
pub const TRIALS: usize = 1_000_000;
/// States listed from a function, unless `max_states` says otherwise.
pub const LISTED_STATES: usize = 2_000_000;

/// Refuses work that needs more memory than the machine has free, naming the size and the way out.
#[doc(hidden)]
pub fn ensure_fits(bytes: f64, what: &str, way_out: &str) -> Result<()> {
    // Asking the system costs more than a small job does.
    if bytes < 64e6 {
        return Ok(());
    }
    let free = sysinfo::System::new().map_or(0.0, |mut system| {
        system.refresh_memory();
        let container =
            system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
        system.available_memory().min(container) as f64
    });
    // A cap on the address space shows only when asking for the memory.
    if (free > 0.0 && bytes > free) || Vec::<u8>::new().try_reserve_exact(bytes as usize).is_err() {
        invalid!("{what} needs about {} GB of memory, more than is free; {way_out}", text::digits(bytes / 1e9, 2));
    }
    Ok(())
}

/// Refuses a `count` of `things` that is past its `limit`.
#[doc(hidden)]
pub fn ensure_at_most(count: f64, limit: usize, things: &str) -> Result<()> {
    if count > limit as f64 {
        invalid!("{} {things} is past the limit of {}", text::count(count), text::count(limit as f64));
    }
    Ok(())
}

pub(crate) fn ensure_table_fits(states: usize, actions: usize) -> Result<()> {
    let what = format!("a table of {states} states by {actions} actions");
    ensure_fits(8.0 * states as f64 * actions as f64, &what, "use q_table, which has one row for each pair")
}
