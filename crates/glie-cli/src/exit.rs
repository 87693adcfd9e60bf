//! Exit statuses.

/// How the command ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exit {
    Done = 0,
    BadInput = 2,
    StoppedShort = 3,
    Interrupted = 130,
}
