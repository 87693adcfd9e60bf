//! A model given as functions, whose states are listed outward from the start.

use std::hash::Hash;

use super::mdp::Model;
use super::rows::Rows;
use crate::space::{Interner, Label, Labels, distinct, renumber};
use crate::support::{Error, Monitor, Result, invalid, limits, text};

/// A problem given by its rules, not as a table.
///
/// ```
/// use glie::{Model, Monitor, Result, Rules};
///
/// /// Count down to zero. A big step may fail.
/// struct Countdown;
///
/// impl Rules for Countdown {
///     type State = i64;
///     type Action = i64;
///
///     fn start(&mut self) -> i64 { 10 }
///
///     fn actions(&mut self, &left: &i64) -> Result<Vec<i64>> { Ok((1..=left.min(3)).collect()) }
///
///     fn transitions(&mut self, &left: &i64, &step: &i64) -> Result<Vec<(f64, i64, f64)>> {
///         let success = 1.0 - 0.1 * step as f64;
///         Ok(vec![(success, left - step, -1.0), (1.0 - success, left, -1.0)])
///     }
/// }
///
/// let model = Model::from_rules(Countdown, glie::limits::LISTED_STATES, &mut Monitor::default())?;
/// assert_eq!(model.states().len(), 11);
/// # Ok::<(), glie::Error>(())
/// ```
pub trait Rules {
    /// A state.
    type State: Clone + Eq + Hash + Into<Label>;
    /// An action.
    type Action: Clone + Eq + Hash + Into<Label>;

    /// The state that every episode begins in.
    fn start(&mut self) -> Self::State;

    /// The actions in `state`; none where it is terminal.
    fn actions(&mut self, state: &Self::State) -> Result<Vec<Self::Action>>;

    /// The `(probability, next state, reward)` outcomes of `action` in `state`.
    fn transitions(&mut self, state: &Self::State, action: &Self::Action) -> Result<Vec<(f64, Self::State, f64)>>;

    /// For [`plan`](crate::plan()): a value that is never below the true value of `state`. The closer, the fewer states
    /// are touched.
    fn estimate(&mut self, _state: &Self::State, _discount: f64) -> Result<Option<f64>> {
        Ok(None)
    }

    /// For [`plan`](crate::plan()): the lowest and highest reward of any step. Either may be infinite.
    fn reward_range(&self) -> (f64, f64) {
        (f64::NEG_INFINITY, f64::INFINITY)
    }

    /// The discount that applies when none is given.
    fn discount(&self) -> Option<f64> {
        None
    }

    /// The problem's name, for summaries and reports.
    fn name(&self) -> Option<&str> {
        None
    }

    /// How many states can be reached, if that is known. Listing too many is then refused at once.
    fn size(&self) -> Option<f64> {
        None
    }
}

/// The part of a problem that has been listed so far. State 0 is the start.
pub(crate) struct Listing<R: Rules> {
    pub rules: R,
    pub states: Interner<R::State>,
    pub actions: Interner<R::Action>,
    pub rows: Rows,
}

impl<R: Rules> Listing<R> {
    pub fn new(mut rules: R) -> Self {
        let states = Interner::from_iter([rules.start()]);
        Self { rules, states, actions: Interner::default(), rows: Rows::default() }
    }

    /// Lists the transitions out of one state, which may meet new states.
    pub fn expand(&mut self, index: usize) -> Result<()> {
        let state = self.states[index].clone();
        let mut listed = Vec::new();
        for action in self.rules.actions(&state)? {
            let id = self.actions.insert_full(action.clone()).0 as u32;
            listed.push((id, action));
        }
        listed.sort_by_key(|&(id, _)| id);
        listed.dedup_by_key(|&mut (id, _)| id);
        for (id, action) in listed {
            let rows = self.rows.state.len();
            for (probability, next, reward) in self.rules.transitions(&state, &action)? {
                if probability != 0.0 {
                    self.rows.push(index as u32, id, self.states.insert_full(next).0 as u32, probability, reward);
                }
            }
            if self.rows.state.len() == rows {
                invalid!(
                    "state '{}', action '{}': it has no outcomes; they must sum to 1",
                    state.into(),
                    action.into()
                );
            }
            if self.rows.state.len() >> 22 > rows >> 22 {
                limits::ensure_at_most(rows as f64, limits::TRANSITIONS, "transitions")?;
                limits::ensure_fits(28.0 * rows as f64, "listing more transitions", "make the problem smaller")?;
            }
        }
        Ok(())
    }
}

impl Model {
    /// Lists every state that can be reached from the start, and stops with an error past `max_states`.
    pub fn from_rules(rules: impl Rules, max_states: usize, monitor: &mut Monitor) -> Result<Model> {
        if let Some(size) = rules.size().filter(|&size| size > max_states as f64) {
            invalid!(
                "this problem has {} states, too many to list; it can only be solved, from its start",
                text::count(size)
            );
        }
        let mut listing = Listing::new(rules);
        let mut expanded = 0;
        while expanded < listing.states.len() {
            listing.expand(expanded)?;
            expanded += 1;
            if listing.states.len() > max_states {
                invalid!(
                    "more than {} states can be reached from the start; raise max_states if there really are that \
                     many, or solve the rules with only a discount, which lists only the states that matter",
                    text::count(max_states as f64)
                );
            }
            if expanded % 64 == 0 {
                monitor.report("states", expanded as u64, None);
                monitor.check()?;
            }
        }
        let (Listing { states, actions, mut rows, rules }, mut start) = (listing, vec![0]);
        let states = in_order(distinct("states", states)?, &mut [&mut rows.state, &mut rows.next, &mut start]);
        let actions = in_order(distinct("actions", actions)?, &mut [&mut rows.action]);
        states.ensure_told_apart("states")?;
        actions.ensure_told_apart("actions")?;
        let model = rows.build(states, actions).map_err(Error::without_row)?;
        let model = rules.name().into_iter().fold(model, Model::with_name);
        rules.discount().into_iter().try_fold(model.with_start([(start[0] as usize, 1.0)])?, Model::with_discount)
    }
}

/// Sorts labels that are all integers, so that `values[3]` is the value of state 3, and renumbers `columns` to match.
fn in_order(met: Vec<Label>, columns: &mut [&mut Vec<u32>]) -> Labels {
    if met.iter().all(|label| matches!(label, Label::Int(_))) { renumber(met, columns) } else { Labels::from_iter(met) }
}
