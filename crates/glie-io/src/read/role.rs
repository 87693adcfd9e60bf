//! What a column can mean, and the names that it goes by.

use super::settings::TableSettings;

/// What a column means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    State,
    Action,
    NextState,
    Episode,
    Fallback,
    Reward,
    Cost,
    Probability,
    Propensity,
    Step,
    Date,
    Count,
    Value,
    StepsLeft,
    Terminated,
    Truncated,
}

/// Old Gym's flag is also true where a time limit cuts the episode off.
pub(super) const DONE: [&str; 3] = ["done", "dones", "is_done"];

/// Each role's own name, and then the others that it goes by.
#[rustfmt::skip]
pub(super) const NAMES: [(Role, &[&str]); Role::COUNT] = [
    (Role::State, &["state", "states", "s", "from", "idstatefrom", "observation", "observations", "obs"]),
    (Role::Action, &["action", "actions", "a", "idaction", "acts"]),
    (Role::NextState, &[
        "next_state", "next_states", "sp", "s'", "to", "idstateto", "next_observation", "next_observations", "next_obs",
        "obs_next", "new_obs", "s’", "s′",
    ]),
    (Role::Episode, &["episode", "episode_id", "episode_ids", "episode_index", "eps_id"]),
    (Role::Fallback, &["fallback"]),
    (Role::Reward, &["reward", "rewards", "r", "rew", "rews"]),
    (Role::Cost, &["cost", "costs"]),
    (Role::Probability, &["probability", "probabilities", "p", "prob", "probs", "transition_probability", "transition_prob"]),
    (Role::Propensity, &["propensity", "propensities", "pscore", "action_prob", "action_probability"]),
    (Role::Step, &["step"]),
    (Role::Date, &["date", "timestamp", "datetime", "time"]),
    (Role::Count, &["count", "counts"]),
    (Role::Value, &["value", "values"]),
    (Role::StepsLeft, &["steps_left"]),
    (Role::Terminated, &[
        "terminated", "terminateds", "is_terminated", "terminal", "terminals", "is_terminal", "termination",
        "terminations", DONE[0], DONE[1], DONE[2],
    ]),
    (Role::Truncated, &[
        "truncated", "truncateds", "is_truncated", "truncation", "truncations", "timeout", "timeouts", "is_timeout",
        "timed_out", "TimeLimit.truncated",
    ]),
];

impl Role {
    pub const COUNT: usize = 16;
    /// The roles whose numbers may have decimals.
    pub const NUMERIC: [Self; 5] = [Self::Reward, Self::Cost, Self::Probability, Self::Propensity, Self::Value];

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }

    pub fn is_number(self) -> bool {
        !self.is_flag()
            && !matches!(self, Self::State | Self::Action | Self::NextState | Self::Episode | Self::Fallback)
    }

    pub fn is_flag(self) -> bool {
        matches!(self, Self::Terminated | Self::Truncated)
    }
}

/// What a table is being read as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// A model table.
    Model,
    /// A log.
    Log,
    /// A policy.
    Policy,
    /// What each state is worth at the horizon.
    FinalValues,
}

impl Purpose {
    pub(super) fn roles(self) -> &'static [Role] {
        use Role::*;
        match self {
            Self::Model => &[State, Action, NextState, Reward, Cost, Probability, Terminated],
            Self::Log => {
                &[State, Action, NextState, Reward, Cost, Terminated, Truncated, Episode, Step, Date, Count, Propensity]
            }
            Self::Policy => &[State, Action, Probability, Value, StepsLeft, Fallback],
            Self::FinalValues => &[State, Value],
        }
    }

    /// One role of each group must be there.
    pub(super) fn required(self) -> &'static [&'static [Role]] {
        use Role::*;
        match self {
            Self::Model => &[&[State], &[Action], &[NextState], &[Reward, Cost]],
            Self::Log => &[&[State], &[Action], &[NextState, Episode, Terminated, Truncated], &[Reward, Cost]],
            Self::Policy => &[&[State], &[Action]],
            Self::FinalValues => &[&[State], &[Value]],
        }
    }
}

pub(super) fn without_unit(name: &str) -> &str {
    let unit = name.rfind(['(', '[']).filter(|&opens| opens > 0 && name.trim_end().ends_with([')', ']']));
    &name[..unit.unwrap_or(name.len())]
}

/// A name as it is compared: without letter case, spaces, `_`, `-` and a unit in brackets.
pub(super) fn plain(name: &str) -> String {
    without_unit(name)
        .to_lowercase()
        .replace(|letter: char| letter.is_whitespace() || "_-\"\u{feff}".contains(letter), "")
}

/// Whether a column of this name would be given a role.
pub(crate) fn names_a_role(name: &str) -> bool {
    likeness(&[name.into()], &TableSettings::default()) > 0
}

/// How many of a row's cells look like the names of columns.
pub(super) fn likeness(cells: &[String], settings: &TableSettings) -> usize {
    let mapped = settings.columns.values().flatten().map(String::as_str);
    let known: Vec<_> = NAMES.iter().flat_map(|(_, names)| names.iter().copied()).chain(mapped).map(plain).collect();
    let cells: Vec<_> = cells.iter().map(|cell| plain(cell)).collect();
    known.iter().filter(|&name| cells.contains(name)).count()
}
