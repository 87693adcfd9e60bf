//! Ctrl-C, and the signals by which `kill`, a scheduler or a closed terminal ask for the same.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::exit::Exit;

/// Signals this close together are one request: `timeout` and a closing terminal each send two.
const SAME_REQUEST: Duration = Duration::from_secs(1);
static ASKED: OnceLock<Instant> = OnceLock::new();
static HAS_WORK: AtomicBool = AtomicBool::new(true);

/// From now on, a first request asks the work to stop and keep what it has, and a second one ends it at once.
pub(crate) fn catch() {
    // If a handler is already there, it is this one.
    let _ = keeping_nohup(|| {
        ctrlc::set_handler(|| {
            if ASKED.get_or_init(Instant::now).elapsed() > SAME_REQUEST || !HAS_WORK.load(Ordering::Relaxed) {
                crate::terminal::complain(glie::Error::Interrupted);
                std::process::exit(Exit::Interrupted as i32);
            }
        })
    });
}

pub(crate) fn is_asked_to_stop() -> bool {
    ASKED.get().is_some()
}

/// Runs `work`, which has nothing to keep, so that the first request ends it at once.
pub(crate) fn abruptly<T>(work: impl FnOnce() -> T) -> T {
    HAS_WORK.store(false, Ordering::Relaxed);
    let result = work();
    HAS_WORK.store(true, Ordering::Relaxed);
    result
}

/// Runs `install`, and then ignores SIGHUP again if it was ignored before, as `nohup` arranges.
#[cfg(unix)]
#[allow(unsafe_code)]
fn keeping_nohup<T>(install: impl FnOnce() -> T) -> T {
    // SAFETY: ignoring a signal runs no code of ours, and touches no memory.
    let ignore = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let (before, installed) = (ignore(), install());
    if before == libc::SIG_IGN {
        ignore();
    }
    installed
}

#[cfg(not(unix))]
fn keeping_nohup<T>(install: impl FnOnce() -> T) -> T {
    install()
}
