//! The threads that large jobs share. No result depends on how many there are.

use std::cell::Cell;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

thread_local! {
    static CAP: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` on at most `threads` threads. 0 means one for each core.
pub fn capped<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    let before = CAP.replace(threads);
    let result = work();
    CAP.set(before);
    result
}

/// Runs `work` where rayon's parallel iterators keep to the cap.
pub fn parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if rayon::current_thread_index().is_some() { work() } else { pool().install(work) }
}

/// How many threads parallel work may use.
pub fn count() -> usize {
    if rayon::current_thread_index().is_some() { rayon::current_num_threads() } else { pool().current_num_threads() }
}

pub(crate) fn pool() -> Arc<ThreadPool> {
    // Pools are kept by process because a forked child has none of its parent's threads, and would wait for ever.
    type Key = (u32, usize);
    static POOLS: Mutex<Vec<(Key, Arc<ThreadPool>)>> = Mutex::new(Vec::new());

    let key = (std::process::id(), CAP.get());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = pools.iter().find(|(made_for, _)| *made_for == key) {
        return pool.clone();
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = ThreadPoolBuilder::new().num_threads(key.1.min(cores)).build();
    let pool = Arc::new(pool.expect("the system refused to start a thread"));
    pools.push((key, pool.clone()));
    pool
}
