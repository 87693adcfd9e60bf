//! Phrases that the summaries share.

use glie::text::digits;

pub(super) fn value_name(is_cost: bool) -> &'static str {
    if is_cost { "cost" } else { "value" }
}

/// "is worth 3" or "costs 3".
pub(super) fn worth(is_cost: bool, amount: &str) -> String {
    format!("{} {amount}", if is_cost { "costs" } else { "is worth" })
}

/// A number with as many digits as an interval of this width can tell apart.
pub(super) fn as_precise(value: f64, (low, high): (f64, f64)) -> String {
    let needed = (value.abs().log10().floor() - (high - low).log10().floor() + 2.0).clamp(2.0, 7.0);
    digits(value, if (high - low).is_normal() && needed.is_finite() { needed as usize } else { 4 })
}

pub(super) fn interval(interval: (f64, f64)) -> String {
    format!("{} to {}", as_precise(interval.0, interval), as_precise(interval.1, interval))
}

/// "3 (95% interval 2 to 4)".
pub(super) fn with_interval(value: f64, ends: (f64, f64)) -> String {
    format!("{} (95% interval {})", as_precise(value, ends), interval(ends))
}
