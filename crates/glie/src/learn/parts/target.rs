//! Update rules, each written once as the target that Q(S,A) moves towards.
//!
//! One rule serves a table (`OneStep`), a table with traces (`Traces`) and a function approximator (`ForwardView`).

use crate::approx::{ActionValues, ValueSlice};
use crate::learn::settings::Explorer;

/// What followed (S,A), when the episode did not terminate. When it did, every target is the reward.
#[derive(Clone, Copy)]
pub(crate) struct Backup<V> {
    pub reward: f64,
    pub discount: f64,
    /// Q(S',·).
    pub next: V,
    /// A', for a rule that [uses it](Target::USES_NEXT_ACTION), and with traces.
    pub next_action: usize,
    /// The policy that is being followed.
    pub explorer: Explorer,
}

pub(crate) trait Target: Clone + std::fmt::Debug + 'static {
    /// Whether A' must be chosen before the update.
    const USES_NEXT_ACTION: bool = false;
    /// The agent settings that it takes.
    const SETTINGS: &[&str] = &["init", "alpha", "exploration"];
    /// Whether it is offered with function approximation.
    const APPROXIMATES: bool = true;

    fn target(step: Backup<impl ActionValues>) -> f64;

    /// Whether the errors that follow A' still count for the steps before it.
    #[inline(always)]
    fn keeps_traces(_step: Backup<impl ActionValues>) -> bool {
        true
    }
}

/// A [`Target`] as a value, for function approximators, whose steps cost too much for a call to matter.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    /// The target, and whether it keeps the traces.
    pub apply: fn(Backup<ValueSlice>) -> (f64, bool),
    pub has_traces: bool,
}

impl Rule {
    pub fn of<T: Target>(has_traces: bool) -> Option<Self> {
        T::APPROXIMATES.then_some(Self { apply: |step| (T::target(step), T::keeps_traces(step)), has_traces })
    }
}
