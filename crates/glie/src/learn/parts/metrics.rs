//! What an agent reports of its own steps.

/// Running sums that an agent keeps over its steps.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Metrics {
    pub alpha: f64,
    pub epsilon: f64,
    pub change: f64,
}
