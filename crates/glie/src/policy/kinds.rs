//! What to do in each state.

use std::sync::{Arc, LazyLock};

use super::table::{Entry, PolicyTable, checked_entries};
use crate::approx::QFunction;
use crate::model::Model;
use crate::program::{Code, Rule};
use crate::space::{Bins, Interner, Label, Labels, reordering};
use crate::support::{Jagged, Result, invalid};

/// What to do in each state: a table, the best action of a function, or what a rule computes.
///
/// A table is a read-only mapping from states to actions. It may be random, or depend on the steps left. It has no
/// entry for a terminal state or one that it never saw, and [`act`](Self::act) says what it does there. The other kinds
/// list no states.
///
/// ```
/// let policy = glie::Policy::from_iter([("good", "run"), ("worn", "repair")]);
/// assert_eq!(policy.get("worn"), Some("repair".into()));
/// assert_eq!(policy.get("new"), None);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub(super) kind: PolicyKind,
    pub(super) actions: Labels,
    pub(super) variables: Arc<[String]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum PolicyKind {
    Table(PolicyTable),
    Greedy(Arc<QFunction>),
    Rule(Arc<Rule>, Arc<Code>),
}

impl Policy {
    /// Makes a policy from `(state index, entry)` in any order. An [`Error::Row`](crate::Error::Row) counts those.
    pub fn new(states: Labels, actions: Labels, entries: &[(usize, Entry)]) -> Result<Self> {
        let checked = checked_entries(&states, &actions, entries)?;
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

    /// The policy that takes the best of `actions` by `function`.
    pub fn greedy(function: QFunction, actions: Labels) -> Self {
        Self { kind: PolicyKind::Greedy(Arc::new(function)), actions, variables: Arc::default() }
    }

    /// The policy that `rule` computes.
    pub fn of_rule(rule: Rule) -> Self {
        let (actions, variables, code) =
            (rule.body.actions.clone(), rule.body.product.names().into(), rule.code().into());
        Self { kind: PolicyKind::Rule(rule.into(), code), actions, variables }
    }

    pub(crate) fn rule(&self) -> Option<&Rule> {
        if let PolicyKind::Rule(rule, _) = &self.kind { Some(rule) } else { None }
    }

    /// The policy for the states of `model`, which is a table if it was a rule or a function.
    pub(crate) fn on(&self, model: &Model) -> Result<Self> {
        let acting = || (0..model.states().len()).filter(|&state| !model.is_terminal(state));
        let (states, chosen): (Vec<_>, Vec<_>) = match &self.kind {
            PolicyKind::Table(_) => return Ok(self.in_order_of(model.variables())),
            PolicyKind::Rule(rule, _) => {
                let states: Vec<_> = acting().collect();
                let chosen = rule.choose_all(model.states(), &states)?;
                (states, chosen)
            }
            PolicyKind::Greedy(_) if model.bins().is_some() => {
                invalid!("the model's states are bins, which this policy cannot read; evaluate it by rollouts")
            }
            PolicyKind::Greedy(function) => {
                self.ensure_order(model.variables())?;
                let own = model.actions().positions_in(&self.actions);
                let best = |state: usize| {
                    let allowed: Vec<_> =
                        model.actions_in(state).iter().filter_map(|&action| own[action as usize]).collect();
                    let best = function.best_action_at(&model.states().get(state).into(), Some(&allowed))?;
                    best.map_or_else(
                        || invalid!("state '{}' allows none of the policy's actions", model.states().get(state)),
                        |best| Ok((state, best as u32)),
                    )
                };
                acting().filter(|&state| !model.actions_in(state).is_empty()).map(best).collect::<Result<_>>()?
            }
        };
        let entries = states.iter().zip(&chosen).map(|(&state, &action)| (state, Entry::sure(action as usize)));
        Ok(Self::assemble(model.states().clone(), self.actions.clone(), entries).of_model(model))
    }

    pub(crate) fn assemble(
        states: Labels,
        actions: Labels,
        entries: impl Iterator<Item = (usize, Entry)> + Clone,
    ) -> Self {
        let entries = Arc::new(Jagged::group(states.len(), entries));
        let table = PolicyTable { states, entries, ..Default::default() };
        Self { kind: PolicyKind::Table(table), actions, variables: Arc::default() }
    }

    /// The states that it lists, which are none unless it is a table.
    pub(super) fn table(&self) -> &PolicyTable {
        static EMPTY: LazyLock<PolicyTable> = LazyLock::new(PolicyTable::default);
        if let PolicyKind::Table(table) = &self.kind { table } else { &EMPTY }
    }

    fn changed(mut self, change: impl FnOnce(&mut PolicyTable)) -> Self {
        if let PolicyKind::Table(table) = &mut self.kind {
            change(table);
        }
        self
    }

    /// Attaches a value to each of [`states`](Self::states).
    ///
    /// # Panics
    ///
    /// If there is not one for each.
    pub fn with_values(self, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), self.table().states.len(), "a policy takes one value for each state");
        self.changed(|table| table.values = Some(Arc::new(values)))
    }

    /// Says how many steps the policy was made for.
    pub fn with_horizon(self, horizon: u64) -> Self {
        self.changed(|table| table.horizon = Some(horizon))
    }

    /// Makes it read observations through `bins`, whose tuples are its states.
    pub fn with_bins(self, bins: Bins) -> Self {
        self.changed(|table| table.bins = Some(Arc::new(bins)))
    }

    /// Says that its states are all that there are.
    pub fn completed(self) -> Self {
        self.changed(|table| table.is_complete = true)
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
        self.changed(|table| table.fallback = actions.into())
    }

    /// The actions that it tries in turn where it has no entry. If there are none, it acts at random there.
    pub fn fallback(&self) -> &[u32] {
        &self.table().fallback
    }

    /// Takes from its model the bins, the names of the variables, and whether there can be other states.
    pub(crate) fn of_model(self, model: &Model) -> Self {
        let policy = self.with_variables(model.variables()).changed(|table| table.is_complete = !model.is_estimate());
        model.bins().cloned().into_iter().fold(policy, Self::with_bins)
    }

    /// Whether its states are all that there are, as they are for the policy of a model that was given.
    pub fn is_complete(&self) -> bool {
        self.table().is_complete
    }

    /// The names of the variables that make up a state, where they are known.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The policy for a problem whose variables are `names`, if those are its own in another order.
    pub(crate) fn in_order_of(&self, names: &[String]) -> Self {
        let Some(reordered) = reordering(&self.variables, names).filter(|_| self.is_plain_table()) else {
            return self.clone();
        };
        self.clone().with_variables(names).changed(|table| table.states = table.states.iter().map(reordered).collect())
    }

    /// Refuses a problem whose variables are `names`, if a function would read them in another order than its own.
    pub(crate) fn ensure_order(&self, names: &[String]) -> Result<()> {
        if self.function().is_some() && reordering(&self.variables, names).is_some() {
            invalid!(
                "the policy reads the variables in the order {}; give the problem the same",
                self.variables.join(", ")
            );
        }
        Ok(())
    }

    pub(crate) fn valued_on(&self, states: &Labels, values: &[f64]) -> Self {
        let value = |state: Option<u32>| state.map_or(f64::NAN, |state| values[state as usize]);
        self.clone().with_values(self.table().states.positions_in(states).into_iter().map(value).collect())
    }

    /// The states that entries are numbered by. Some may have no entry.
    pub fn states(&self) -> &Labels {
        &self.table().states
    }

    /// The actions that entries are numbered by.
    pub fn actions(&self) -> &Labels {
        &self.actions
    }

    /// The value of each state, if known.
    pub fn values(&self) -> Option<&[f64]> {
        self.table().values.as_deref().map(Vec::as_slice)
    }

    /// The horizon that the policy was made for, if it is finite.
    pub fn horizon(&self) -> Option<u64> {
        self.table().horizon
    }

    /// The bins that turn observations into its states, if it has any.
    pub fn bins(&self) -> Option<&Bins> {
        self.table().bins.as_deref()
    }

    /// The function that it is greedy on, if it is not a table.
    pub fn function(&self) -> Option<&QFunction> {
        if let PolicyKind::Greedy(function) = &self.kind { Some(function) } else { None }
    }

    /// Whether it is a table whose states are the observations themselves, without bins.
    pub fn is_plain_table(&self) -> bool {
        matches!(self.kind, PolicyKind::Table(_)) && self.bins().is_none()
    }

    /// Whether any state's action depends on the steps left.
    pub fn changes_with_time(&self) -> bool {
        self.table().entries.items.iter().any(|entry| entry.steps_left > 1)
    }

    /// Whether any state mixes actions.
    pub fn is_stochastic(&self) -> bool {
        self.table().entries.items.iter().any(|entry| entry.probability < 1.0)
    }

    /// All the entries of the state with this index.
    pub fn entries(&self, state: usize) -> &[Entry] {
        self.table().entries.row(state)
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
        Some(self.actions.get(self.choice(self.table().states.find(&state.into())?)?))
    }

    /// Every state that has an entry, with its action.
    pub fn iter(&self) -> impl Iterator<Item = (Label, Label)> {
        (0..self.table().states.len())
            .filter_map(|state| Some((self.table().states.get(state), self.actions.get(self.choice(state)?))))
    }

    /// How many states have an entry.
    pub fn len(&self) -> usize {
        self.table().entries.rows().filter(|entries| !entries.is_empty()).count()
    }

    /// Whether no state has an entry.
    pub fn is_empty(&self) -> bool {
        self.table().entries.items.is_empty()
    }

    /// The policy that applies with `steps_left` steps left, as one that does not depend on time.
    pub fn at(&self, steps_left: u64) -> Result<Self> {
        let Some(horizon) = self.table().horizon else { return Ok(self.clone()) };
        if !(1..=horizon).contains(&steps_left) {
            invalid!("steps_left is {steps_left}; it must be from 1 to the horizon, {horizon}");
        }
        let entries = (0..self.table().states.len()).flat_map(|state| {
            self.entries_at(state, steps_left).iter().map(move |&entry| (state, Entry { steps_left: 1, ..entry }))
        });
        let entries = Arc::new(Jagged::group(self.table().states.len(), entries));
        Ok(self.clone().changed(|table| (table.entries, table.values, table.horizon) = (entries, None, None)))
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
