//! The threads that large jobs share. No result depends on how many there are.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::monitor::Monitor;

/// Work on fewer transitions than this is not worth waking a thread for.
pub(crate) const PARALLEL_TRANSITIONS: usize = 250_000;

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

/// Has `fill` set each part of `out`, given the index of its first item. `size` is the work, in transitions.
pub fn fill<T: Send>(out: &mut [T], size: usize, fill: impl Fn(usize, &mut [T]) + Sync) {
    fill_in_blocks(out, 1, size, fill);
}

/// As [`fill`], with parts that are whole blocks of so many items.
pub(crate) fn fill_in_blocks<T: Send>(out: &mut [T], block: usize, size: usize, fill: impl Fn(usize, &mut [T]) + Sync) {
    if size < PARALLEL_TRANSITIONS || out.is_empty() {
        return fill(0, out);
    }
    let share = (out.len() * (PARALLEL_TRANSITIONS / 8)).div_ceil(size).next_multiple_of(block);
    parallel(|| out.par_chunks_mut(share).enumerate().for_each(|(part, out)| fill(part * share, out)));
}

/// Does two things, at once if their `size` in transitions makes that pay.
pub fn both(size: usize, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    if size < PARALLEL_TRANSITIONS {
        (first(), second())
    } else {
        parallel(|| rayon::join(first, second))
    };
}

/// How many threads parallel work may use.
pub fn count() -> usize {
    if rayon::current_thread_index().is_some() { rayon::current_num_threads() } else { pool().current_num_threads() }
}

/// Runs `work` in parallel while this thread keeps `monitor` informed. `work` is given a way to make monitors that stop
/// when that one does. If `size`, in transitions, is so small that it will be over at once, nobody watches.
pub(crate) fn watched<T: Send>(
    monitor: &mut Monitor,
    size: usize,
    work: impl FnOnce(&(dyn Fn() -> Monitor<'static> + Sync)) -> T + Send,
) -> T {
    if size < 10_000 || rayon::current_thread_index().is_some() {
        return parallel(|| work(&Monitor::default));
    }
    let (sender, receiver) = mpsc::channel();
    let mut result = None;
    relay(monitor, receiver, |done, _| result = Some(done), move |watch| drop(sender.send(work(watch))));
    result.expect("the work sends its result")
}

/// Runs `work` in parallel, and hands each message that it sends to `receive`, on this thread.
pub(crate) fn relay<M>(
    monitor: &mut Monitor,
    messages: mpsc::Receiver<M>,
    mut receive: impl FnMut(M, &mut Monitor),
    work: impl FnOnce(&(dyn Fn() -> Monitor<'static> + Sync)) + Send,
) {
    let stop = Arc::new(AtomicBool::new(false));
    let watch = || {
        let (is_stopped, stop) = (stop.load(Ordering::Relaxed), stop.clone());
        let mut monitor =
            Monitor::new(
                move |_| if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
            );
        if is_stopped {
            monitor.stop();
        }
        monitor
    };
    pool().in_place_scope(|scope| {
        scope.spawn(|_| work(&watch));
        loop {
            match messages.recv_timeout(Duration::from_millis(20)) {
                Ok(message) => receive(message, monitor),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            }
            stop.store(monitor.should_stop(), Ordering::Relaxed);
        }
    });
}

fn pool() -> Arc<ThreadPool> {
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
