//! A question that a model brings with it, as the properties of a model checker do.

use crate::support::saved_forms;

/// What a model's values mean, unless a verb is given another criterion.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    /// How it was written.
    pub text: String,
    /// Whether its values are the chances of ending in a state that pays 1. That pays at the horizon too.
    pub is_probability: bool,
    /// Whether, without a discount, an episode that never ends counts as infinite, whatever its rewards.
    pub must_end: bool,
    /// How many steps count.
    pub horizon: Option<u64>,
}

saved_forms! {
    Property { text: String, is_probability: bool, must_end: bool, horizon: Option<u64> }
}
