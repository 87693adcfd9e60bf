//! What to do in each state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::approx::Tiles;
use crate::model::is_rounded;
use crate::space::{Bins, Interner, Label, Labels};
use crate::support::{Error, Jagged, Result, invalid, limits, text};

/// One action that a policy takes in a state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The action's index.
    pub action: u32,
    /// It applies from this many steps left upward, until the state's next entry takes over. 1 means always.
    pub steps_left: u32,
    /// The chance of taking it.
    pub probability: f64,
}

impl Entry {
    /// Always `action`.
    pub fn sure(action: usize) -> Self {
        Self { action: action as u32, steps_left: 1, probability: 1.0 }
    }
}

/// How a policy reads observations that are not states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Perception {
    /// Each observation falls into a tuple of bins, which is its state.
    Bins(Bins),
    /// Action values are linear in tiles, and there are no states to list.
    Tiles(Tiles),
}

/// A read-only mapping from states to actions. It may be random, or depend on the steps left.
///
/// It has no entry for a terminal state or one that it never saw. [`act`](Self::act) says what it does there.
///
/// ```
/// let policy = glie::Policy::from_iter([("good", "run"), ("worn", "repair")]);
/// assert_eq!(policy.get("worn"), Some("repair".into()));
/// assert_eq!(policy.get("new"), None);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub(super) states: Labels,
    pub(super) actions: Labels,
    /// Within a state, in rising order of `steps_left`.
    pub(super) entries: Arc<Jagged<Entry>>,
    pub(super) values: Option<Arc<Vec<f64>>>,
    pub(super) horizon: Option<u64>,
    pub(super) perception: Option<Arc<Perception>>,
    #[serde(default)]
    pub(super) is_complete: bool,
    #[serde(default)]
    pub(super) variables: Arc<[String]>,
    #[serde(default)]
    pub(super) fallback: Arc<[u32]>,
}

impl Policy {
    /// Makes a policy from `(state index, entry)` in any order. An [`Error::Row`] counts those.
    pub fn new(states: Labels, actions: Labels, entries: &[(usize, Entry)]) -> Result<Self> {
        let fault = |row: usize, fault: String| Error::Row {
            row,
            message: format!("state '{}': {fault}", states.get(entries[row].0)),
        };
        for (row, &(state, Entry { action, steps_left, probability })) in entries.iter().enumerate() {
            if state >= states.len() || action as usize >= actions.len() {
                invalid!("an entry names a state or an action that has no label");
            } else if !(0.0..=1.002).contains(&probability) {
                return Err(fault(row, format!("the probability is {probability}; it must be from 0 to 1")));
            } else if !(1..=limits::HORIZON).contains(&steps_left.into()) {
                return Err(fault(
                    row,
                    format!("steps_left is {steps_left}; it must be from 1 to {}", limits::HORIZON),
                ));
            }
        }
        let mut rows = Jagged::group(states.len(), entries.iter().map(|entry| entry.0).zip(0..));
        let mut checked = Vec::with_capacity(entries.len());
        let entry = |row: &usize| entries[*row].1;
        for state in 0..states.len() {
            let rows = rows.row_mut(state);
            rows.sort_by_key(|row| entry(row).steps_left);
            if let Some(first) = rows.first().filter(|first| entry(first).steps_left != 1) {
                return Err(fault(*first, "it does not say what to do with 1 step left; add a row for that".into()));
            }
            for stage in rows.chunk_by(|a, b| entry(a).steps_left == entry(b).steps_left) {
                let total: f64 = stage.iter().map(|row| entry(row).probability).sum();
                if !is_rounded(stage.iter().map(|row| entry(row).probability), (total - 1.0).abs()) {
                    let found = match stage.len() > 1 && stage.iter().all(|row| entry(row).probability == 1.0) {
                        true => format!("it has {} rows", stage.len()),
                        false => format!("its actions' probabilities sum to {}", text::number(total)),
                    };
                    return Err(fault(
                        stage[stage.len() - 1],
                        format!("{found}; give it one action, or probabilities that sum to 1"),
                    ));
                }
                // Probabilities that already sum to 1 keep their bits, so that a saved policy loads unchanged.
                let total = if (total - 1.0).abs() > stage.len() as f64 * f64::EPSILON { total } else { 1.0 };
                let taken = stage.iter().map(entry).filter(|entry| entry.probability > 0.0);
                checked.extend(taken.map(|entry| (state, Entry { probability: entry.probability / total, ..entry })));
            }
        }
        Ok(Self::assemble(states, actions, checked.into_iter()))
    }

    /// Makes a random policy from `(state, action, probability)`.
    pub fn from_probabilities<S: Into<Label>, A: Into<Label>>(
        choices: impl IntoIterator<Item = (S, A, f64)>,
    ) -> Result<Self> {
        let (mut states, mut actions) = (Interner::default(), Interner::default());
        let entry = |(state, action, probability): (S, A, f64)| {
            let action = actions.insert_full(action.into()).0;
            (states.insert_full(state.into()).0, Entry { probability, ..Entry::sure(action) })
        };
        let entries: Vec<_> = choices.into_iter().map(entry).collect();
        Self::new(states.into_iter().collect::<Labels>(), actions.into_iter().collect::<Labels>(), &entries)
    }

    /// The policy with no entries, which acts uniformly at random everywhere.
    pub fn random() -> Self {
        Self::assemble(Labels::default(), Labels::default(), std::iter::empty())
    }

    pub(crate) fn assemble(
        states: Labels,
        actions: Labels,
        entries: impl Iterator<Item = (usize, Entry)> + Clone,
    ) -> Self {
        let entries = Arc::new(Jagged::group(states.len(), entries));
        Self {
            states,
            actions,
            entries,
            values: None,
            horizon: None,
            perception: None,
            is_complete: false,
            variables: Arc::default(),
            fallback: Arc::default(),
        }
    }

    /// Attaches a value to each of [`states`](Self::states).
    ///
    /// # Panics
    ///
    /// If there is not one for each.
    pub fn with_values(self, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), self.states.len(), "a policy takes one value for each state");
        Self { values: Some(Arc::new(values)), ..self }
    }

    /// Says how many steps the policy was made for.
    pub fn with_horizon(self, horizon: u64) -> Self {
        Self { horizon: Some(horizon), ..self }
    }

    /// Says how raw observations are read.
    pub fn with_perception(self, perception: Perception) -> Self {
        Self { perception: Some(Arc::new(perception)), ..self }
    }

    /// Says that its states are all that there are.
    pub fn completed(self) -> Self {
        Self { is_complete: true, ..self }
    }

    /// Names the variables that make up a state.
    pub fn with_variables(self, names: &[String]) -> Self {
        Self { variables: names.into(), ..self }
    }

    /// Ranks the actions, by index, for wherever it has no entry: it then takes the first that is allowed.
    ///
    /// # Panics
    ///
    /// If one is not the index of an action.
    pub fn with_fallback(self, actions: &[u32]) -> Self {
        assert!(
            actions.iter().all(|&action| (action as usize) < self.actions.len()),
            "a fallback is one of the actions"
        );
        Self { fallback: actions.into(), ..self }
    }

    /// The actions that it tries in turn where it has no entry. If there are none, it acts at random there.
    pub fn fallback(&self) -> &[u32] {
        &self.fallback
    }

    /// Takes from its model the names of the variables, and whether there can be other states.
    pub(crate) fn of_model(self, model: &crate::model::Model) -> Self {
        Self { is_complete: !model.is_estimate(), ..self.with_variables(model.variables()) }
    }

    /// Whether its states are all that there are, as they are for the policy of a model that was given.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The names of the variables that make up a state, where they are known.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The policy for a problem whose variables are `names`, if those are its own in another order.
    pub(crate) fn in_order_of(&self, names: &[String]) -> Self {
        let places: Option<Vec<_>> =
            names.iter().map(|name| self.variables.iter().position(|own| own == name)).collect();
        let is_shuffled = |places: &Vec<usize>| places.len() == self.variables.len() && !places.is_sorted();
        let Some(places) = places.filter(is_shuffled).filter(|_| self.perception.is_none()) else {
            return self.clone();
        };
        let reordered = |state: Label| match state.parts().len() == places.len() {
            true => Label::Tuple(places.iter().map(|&place| state.parts()[place].clone()).collect()),
            false => state,
        };
        Self { states: self.states.iter().map(reordered).collect(), variables: names.into(), ..self.clone() }
    }

    pub(crate) fn valued_on(&self, states: &Labels, values: &[f64]) -> Self {
        let value = |state: Option<u32>| state.map_or(f64::NAN, |state| values[state as usize]);
        self.clone().with_values(self.states.positions_in(states).into_iter().map(value).collect())
    }

    /// The states that entries are numbered by. Some may have no entry.
    pub fn states(&self) -> &Labels {
        &self.states
    }

    /// The actions that entries are numbered by.
    pub fn actions(&self) -> &Labels {
        &self.actions
    }

    /// The value of each state, if known.
    pub fn values(&self) -> Option<&[f64]> {
        self.values.as_deref().map(Vec::as_slice)
    }

    /// The horizon that the policy was made for, if it is finite.
    pub fn horizon(&self) -> Option<u64> {
        self.horizon
    }

    /// How raw observations are read, if they are not states.
    pub fn perception(&self) -> Option<&Perception> {
        self.perception.as_deref()
    }

    /// Whether any state's action depends on the steps left.
    pub fn changes_with_time(&self) -> bool {
        self.entries.items.iter().any(|entry| entry.steps_left > 1)
    }

    /// Whether any state mixes actions.
    pub fn is_stochastic(&self) -> bool {
        self.entries.items.iter().any(|entry| entry.probability < 1.0)
    }

    /// All the entries of the state with this index.
    pub fn entries(&self, state: usize) -> &[Entry] {
        self.entries.row(state)
    }

    /// The entries of the state with this index that apply with `steps_left` steps left.
    pub fn entries_at(&self, state: usize, steps_left: u64) -> &[Entry] {
        let entries = self.entries(state);
        let started = &entries[..entries.partition_point(|entry| u64::from(entry.steps_left) <= steps_left)];
        started.chunk_by(|a, b| a.steps_left == b.steps_left).next_back().unwrap_or_default()
    }

    /// The index of the action, or the likeliest one, that the state with this index takes at the first step.
    pub fn choice(&self, state: usize) -> Option<usize> {
        let entries = self.entries_at(state, u64::MAX).iter().rev();
        entries.max_by(|a, b| a.probability.total_cmp(&b.probability)).map(|entry| entry.action as usize)
    }

    /// The action in `state` at the first step, or the likeliest one.
    pub fn get(&self, state: impl Into<Label>) -> Option<Label> {
        Some(self.actions.get(self.choice(self.states.find(&state.into())?)?))
    }

    /// Every state that has an entry, with its action.
    pub fn iter(&self) -> impl Iterator<Item = (Label, Label)> {
        (0..self.states.len()).filter_map(|state| Some((self.states.get(state), self.actions.get(self.choice(state)?))))
    }

    /// How many states have an entry.
    pub fn len(&self) -> usize {
        self.entries.rows().filter(|entries| !entries.is_empty()).count()
    }

    /// Whether no state has an entry.
    pub fn is_empty(&self) -> bool {
        self.entries.items.is_empty()
    }

    /// The policy that applies with `steps_left` steps left, as one that does not depend on time.
    pub fn at(&self, steps_left: u64) -> Result<Self> {
        let Some(horizon) = self.horizon else { return Ok(self.clone()) };
        if !(1..=horizon).contains(&steps_left) {
            invalid!("steps_left is {steps_left}; it must be from 1 to the horizon, {horizon}");
        }
        let entries = (0..self.states.len()).flat_map(|state| {
            self.entries_at(state, steps_left).iter().map(move |&entry| (state, Entry { steps_left: 1, ..entry }))
        });
        let entries = Arc::new(Jagged::group(self.states.len(), entries));
        Ok(Self { entries, values: None, horizon: None, ..self.clone() })
    }
}

/// A later entry for a state replaces an earlier one, as in a map.
impl<S: Into<Label>, A: Into<Label>> FromIterator<(S, A)> for Policy {
    fn from_iter<I: IntoIterator<Item = (S, A)>>(choices: I) -> Self {
        let mut actions = Interner::<Label>::default();
        let numbered = choices.into_iter().map(|(state, action)| (state.into(), actions.insert_full(action.into()).0));
        let chosen: indexmap::IndexMap<Label, usize> = numbered.collect();
        let entries = chosen.values().map(|&action| Entry::sure(action)).enumerate();
        Self::assemble(chosen.keys().collect(), actions.into_iter().collect(), entries)
    }
}
