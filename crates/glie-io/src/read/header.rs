//! Which column holds what.

use glie::text::shortened;
use glie::{Label, Labels, Result, invalid};

use super::role::{NAMES, Purpose, Role};

/// The header is looked for among this many rows, below any title.
pub(super) const HEADER_ROWS: usize = 50;
/// The places of the columns that play each role.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub names: Vec<String>,
    pub(super) places: [Vec<usize>; Role::COUNT],
    pub purpose: Purpose,
    /// Whether the flag for endings is also true at a cut-off.
    pub is_done_flag: bool,
    /// The names of a state's variables, if it turns out to have as many.
    pub(super) variables: Vec<String>,
    /// The columns that have no role, but tell those names.
    pub(super) variable_places: Vec<usize>,
}

/// So many rows show which column is which variable.
pub(super) const SAMPLE_ROWS: usize = 256;

impl Header {
    /// Puts the names of the variables into the order that they have within the states, in case their columns were
    /// moved.
    /// `sample` gives the first cells of the column at a place.
    pub(super) fn order_variables(&mut self, sample: impl Fn(usize) -> Vec<String>) {
        let count = self.variables.len();
        let (&[state], Some(places @ [_, _, ..])) = (self.places(Role::State), self.variable_places.get(..count))
        else {
            return;
        };
        let states: Vec<_> = sample(state).iter().map(|text| Label::parse_tuple(text.trim())).collect();
        let columns: Vec<_> = places.iter().map(|&place| sample(place)).collect();
        let is_alike = |part: &Label, cell: &str| Labels::from_iter([part]).find(&cell.trim().into()).is_some();
        let mut left: Vec<_> = (0..count).collect();
        let taken = (0..count).map(|part| {
            let agrees = |(state, cell): &(&Option<Label>, &String)| {
                state.as_ref().and_then(|state| state.parts().get(part)).is_some_and(|own| is_alike(own, cell))
            };
            let best =
                (0..left.len()).rev().max_by_key(|&at| states.iter().zip(&columns[left[at]]).filter(agrees).count());
            self.variables[left.remove(best.unwrap_or(0))].clone()
        });
        self.variables = taken.collect();
    }

    /// How many of the names are numbers, as they are in a row of data.
    pub(super) fn numbers(&self) -> usize {
        self.names.iter().filter(|name| glie::text::parse_number(name).is_some()).count()
    }

    /// Says which of `wanted` is missing, and what kind of table this seems to be instead.
    pub(super) fn lack(&self, wanted: &[Role]) -> String {
        let found: Vec<_> = self.names.iter().take(20).map(|name| format!("'{}'", shortened(name))).collect();
        let (found, roles) = (found.join(", "), self.places.concat().len());
        let long = "one row for each transition, with the columns state, action, next_state";
        if self.numbers() > 0 && (roles < 2 || !self.has(Role::State)) {
            return format!(
                "the table has no header row: it begins {found}. Add a first row that names the columns. If it is a matrix, \
                 give it to Model.from_arrays, or write {long}, probability and reward"
            );
        }
        let names: Vec<_> = wanted.iter().map(|role| role.name()).collect();
        let ways: Vec<_> = names.iter().take(2).map(|role| format!("--columns {role}=NAME")).collect();
        let lack = format!(
            "there is no {} column among {found}; rename one, or map it with {}",
            names.join(" or "),
            ways.join(" or ")
        );
        match self.purpose == Purpose::Model && !self.has(Role::NextState) && self.names.len() >= roles + 2 {
            true => format!(
                "{lack}. A wide table, with a column for each next state, must first be melted to {long}, probability and reward"
            ),
            false => lack,
        }
    }

    pub(super) fn check(&self, purpose: Purpose) -> Result<()> {
        let log_sign =
            [Role::Episode, Role::Truncated, Role::Step, Role::Count].into_iter().find(|&role| self.has(role));
        match (purpose, self.has(Role::Probability), log_sign) {
            (Purpose::Model, false, Some(role)) => {
                invalid!(
                    "this is a log, since it has the column '{}' and no probabilities; use glie fit",
                    self.name_of(role)
                )
            }
            (Purpose::Log, true, _) => invalid!(
                "this is a model, since it has the column '{}'; use glie solve. If it is the chance of the row's action, \
                 give --columns propensity=NAME; if it means something else, leave it out with --columns probability=",
                self.name_of(Role::Probability)
            ),
            (Purpose::Policy, ..) if self.has(Role::NextState) => {
                invalid!("this is a model or a log, not a policy, since it has next states")
            }
            _ => {}
        }
        if let Some(missing) = purpose.required().iter().find(|group| !group.iter().any(|&role| self.has(role))) {
            invalid!("{}", self.lack(missing));
        }
        if purpose.roles().contains(&Role::Cost) && self.has(Role::Reward) && self.has(Role::Cost) {
            invalid!(
                "there is both a reward and a cost column; keep one, or choose with --columns reward=NAME or --columns cost=NAME"
            );
        }
        let (state, next) = (self.places(Role::State).len(), self.places(Role::NextState).len());
        if next != 0 && next != state {
            invalid!(
                "the state spans {state} columns but the next state {next}; map both, as in --columns state=x+y,next_state=x2+y2"
            );
        }
        Ok(())
    }

    pub fn has(&self, role: Role) -> bool {
        !self.places(role).is_empty()
    }

    #[inline]
    pub fn places(&self, role: Role) -> &[usize] {
        &self.places[role as usize]
    }

    /// The roles that are present, with their columns.
    pub fn present(&self) -> impl Iterator<Item = (Role, &[usize])> {
        NAMES.iter().map(|&(role, _)| (role, self.places(role))).filter(|(_, places)| !places.is_empty())
    }

    pub fn name_of(&self, role: Role) -> String {
        self.places(role).iter().map(|&place| self.names[place].as_str()).collect::<Vec<_>>().join("+")
    }

    /// The reward's role, or the cost's.
    pub fn payoff(&self) -> Role {
        if self.has(Role::Cost) { Role::Cost } else { Role::Reward }
    }
}
