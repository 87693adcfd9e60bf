//! The sizes past which input is refused.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::error::{Result, invalid};
use super::text;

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

/// Whole numbers in a program, either side of 0. Floats hold all of them exactly.
pub const WHOLE: u64 = 1 << 52;
/// The outcomes of one draw, in a program that is solved.
pub const DRAW: u64 = 1 << 24;
/// Larger rewards could overflow once they are summed over a long run.
pub const REWARD: f64 = 1e150;

/// Refuses work that needs more memory than the machine has free, naming the size and the way out.
pub fn ensure_fits(bytes: f64, what: &str, way_out: &str) -> Result<()> {
    // Asking the system costs more than a small job does.
    if bytes < 64e6 {
        return Ok(());
    }
    let free = free_memory().unwrap_or(0) as f64;
    // A cap on the address space shows only when asking for the memory.
    if (free > 0.0 && bytes > free) || Vec::<u8>::new().try_reserve_exact(bytes as usize).is_err() {
        invalid!("{what} needs about {} GB of memory, more than is free; {way_out}", text::digits(bytes / 1e9, 2));
    }
    Ok(())
}

/// The bytes that are free, on the machine and in this process's own control group.
fn free_memory() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let group = system.process(own).and_then(Process::cgroup_limits).or_else(|| system.cgroup_limits());
    Some(system.available_memory().min(group.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss))))
}

/// Refuses a `count` of `things` that is past its `limit`.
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

#[test]
#[cfg(target_os = "linux")]
fn free_memory_is_within_the_limit_of_the_own_control_group() {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap();
    let limit_of = |line: &str| {
        let file = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "memory", group] => format!("/sys/fs/cgroup/memory{group}/memory.limit_in_bytes"),
            [_, "", group] => format!("/sys/fs/cgroup{group}/memory.max"),
            _ => return None,
        };
        std::fs::read_to_string(file).ok()?.trim().parse::<u64>().ok()
    };
    assert!((1..=groups.lines().filter_map(limit_of).min().unwrap_or(u64::MAX)).contains(&free_memory().unwrap()));
}
