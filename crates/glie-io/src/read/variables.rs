//! Which columns of a saved table are the variables of its `state`. That column itself says what each state is.

use glie::Label;

use super::role::{Purpose, names_a_role, plain};
use super::suspects::objection;

/// It stands before a variable's name where the name alone would be taken for something else.
const PREFIX: &str = "its_";
/// The columns of glie's own tables that have no role.
const OWN: &str =
    "action_index best ending gain q rows share state_json state_rows uncertainty usual_action usual_share visits";

fn is_own(name: &str) -> bool {
    OWN.split(' ').any(|own| own == name)
}

/// Whether a name is short for `state` or `action`, and so is free wherever glie writes those in full.
pub(super) fn is_outranked(name: &str) -> bool {
    ["s", "a"].contains(&&*plain(name))
}

/// The name of a variable's column.
pub(crate) fn variable_column(name: &str) -> String {
    let is_suspect =
        [Purpose::Model, Purpose::Log].into_iter().any(|purpose| objection(name, purpose, true, |_| false).is_some());
    let is_taken = (names_a_role(name) && !is_outranked(name))
        || is_own(name)
        || name.starts_with(PREFIX)
        || name.starts_with("next");
    // A spreadsheet would take some first characters for a formula.
    if is_suspect || is_taken || !name.starts_with(char::is_alphanumeric) {
        format!("{PREFIX}{name}")
    } else {
        name.into()
    }
}

/// Those of the `unknown` places that may hold variables, with those of the next state's.
pub(super) fn variable_places(names: &[String], unknown: &[usize], purpose: Purpose) -> (Vec<usize>, Vec<usize>) {
    let candidates = unknown.iter().copied().filter(|&place| !is_own(&names[place]));
    if purpose == Purpose::Policy {
        return (candidates.collect(), Vec::new());
    }
    let places: foldhash::HashMap<_, _> = unknown.iter().map(|&place| (names[place].as_str(), place)).collect();
    let is_written = |&place: &usize| variable_column(variable_name(&names[place])) == names[place];
    let paired = candidates.filter_map(|place| Some((place, *places.get(&*format!("next_{}", names[place]))?)));
    paired.filter(|pair| is_written(&pair.0)).unzip()
}

pub(super) fn variable_name(column: &str) -> &str {
    column.strip_prefix(PREFIX).unwrap_or(column)
}

/// Turns the states that are printed tuples of `count` variables back into tuples, and says whether there are any.
pub(super) fn restore_tuples(states: &mut [Label], count: usize) -> bool {
    let has_count = |state: &Label| matches!(state, Label::Tuple(parts) if parts.len() == count);
    for state in states.iter_mut().filter(|_| count > 0) {
        if let Some(tuple) = state.as_str().and_then(Label::parse_tuple).filter(has_count) {
            *state = tuple;
        }
    }
    count > 0 && states.iter().any(has_count)
}
