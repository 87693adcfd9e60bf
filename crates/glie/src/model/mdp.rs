//! A finite Markov decision process, validated once.

use std::borrow::Cow;
use std::sync::Arc;

use super::dynamics::Dynamics;
use super::layout::Layout;
use super::property::Property;
use super::rounded;
use crate::space::{Bins, Label, Labels, named_state, typos};
use crate::steps::{Definition, Factored};
use crate::support::{NONE, Result, invalid, limits, settings, text};

/// States, the actions of each, and their outcomes. It cannot change, and cloning it shares the tables.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) tables: Arc<Tables>,
    pub(super) start: Option<Arc<[(u32, f64)]>>,
    pub(super) episode_limit: Option<u64>,
    pub(super) discount: Option<f64>,
    pub(super) name: Option<Arc<str>>,
    pub(super) variables: Arc<[String]>,
    pub(super) action_names: Arc<[String]>,
    pub(super) layout: Option<Arc<Layout>>,
    pub(super) bins: Option<Arc<Bins>>,
    pub(super) is_estimate: bool,
    pub(super) notes: Arc<[String]>,
    pub(super) property: Option<Arc<Property>>,
}

#[derive(Clone, Debug)]
pub(super) struct Tables {
    pub states: Labels,
    pub actions: Labels,
    pub dynamics: Dynamics,
    pub action: Vec<u32>,
    /// Absent when every outcome pays its pair's reward.
    pub outcome_reward: Option<Vec<f64>>,
    /// The `(outcome, state)` of each ending that names the state it ends in.
    pub landings: Vec<(u32, u32)>,
    pub is_cost: bool,
    /// With this, the dynamics have no pairs.
    pub unlisted: Option<Unlisted>,
}

/// What stands for the transitions of a model that does not store them.
#[derive(Clone, Debug)]
pub(super) struct Unlisted {
    pub definition: Arc<Definition>,
    pub is_terminal: Vec<bool>,
    pub transitions: f64,
    /// It is not saved, but built again.
    pub factored: Option<Arc<Factored>>,
}

/// One outcome of one action, by index, as [`Model::transitions`] lists it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The state that it leaves.
    pub state: usize,
    /// The action. A terminal state that is worth its own reward has none.
    pub action: Option<usize>,
    /// The next state. An ending need not name one.
    pub next: Option<usize>,
    /// Its probability.
    pub probability: f64,
    /// Its reward, or its cost in a model of costs.
    pub reward: f64,
    /// Whether it ends the episode.
    pub terminated: bool,
}

impl Model {
    /// The next state of an outcome that ends the episode.
    pub const END: u32 = NONE;
    /// The action of a state that offers no choice, such as a terminal state that is worth its own reward.
    pub const NO_ACTION: u32 = NONE;

    pub(super) fn new(tables: Arc<Tables>) -> Self {
        let (start, episode_limit, discount, name, variables, action_names, layout, bins, notes) = Default::default();
        Self {
            tables,
            start,
            episode_limit,
            discount,
            name,
            variables,
            action_names,
            layout,
            bins,
            is_estimate: false,
            notes,
            property: None,
        }
    }

    pub(super) fn unlisted(states: Labels, unlisted: Unlisted) -> Self {
        let dynamics =
            Dynamics { first_pair: vec![0; states.len() + 1], first_outcome: vec![0], ..Dynamics::default() };
        let (actions, is_cost, unlisted) =
            (unlisted.definition.actions.clone(), unlisted.definition.is_cost, Some(unlisted));
        let (action, outcome_reward, landings) = Default::default();
        Self::new(Arc::new(Tables { states, actions, dynamics, action, outcome_reward, landings, is_cost, unlisted }))
    }

    /// Whether its transitions are stored. Only the model of a large [`StepModel`](crate::StepModel) may not store
    /// them. It then shows no pairs and no transitions, and [`listed`](Self::listed) gives the model that does.
    pub fn is_listed(&self) -> bool {
        self.tables.unlisted.is_none()
    }

    pub(crate) fn factored(&self) -> Option<&Factored> {
        self.tables.unlisted.as_ref()?.factored.as_deref()
    }

    pub(super) fn with_notes(self, notes: Vec<String>) -> Self {
        Self { notes: notes.into(), ..self }
    }

    /// Adds a sentence to the summary of each of its results.
    pub fn with_note(self, note: &str) -> Self {
        let notes = self.notes.iter().cloned().chain([note.into()]).collect();
        self.with_notes(notes)
    }

    /// Makes `property` the question that it brings with it. Without a horizon, that has no discount.
    pub fn with_property(self, property: Property) -> Self {
        Self { discount: property.horizon.is_none().then_some(1.0), property: Some(property.into()), ..self }
    }

    /// The question that it brings with it, if any.
    pub fn property(&self) -> Option<&Property> {
        self.property.as_deref()
    }

    /// What a summary should say of how the model was made.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Has results reported as costs, where the rewards are those costs negated.
    pub(super) fn counting_costs(mut self, is_cost: bool) -> Self {
        Arc::make_mut(&mut self.tables).is_cost = is_cost;
        self
    }

    /// Whether the state with this index offers no action.
    pub fn is_terminal(&self, state: usize) -> bool {
        self.tables
            .unlisted
            .as_ref()
            .map_or_else(|| self.actions_in(state).is_empty(), |unlisted| unlisted.is_terminal[state])
    }

    /// Sets the start distribution, from `(state index, probability)`.
    pub fn with_start(mut self, start: impl IntoIterator<Item = (usize, f64)>) -> Result<Self> {
        let start: Vec<_> = start.into_iter().filter(|&(_, chance)| chance != 0.0).collect();
        let total: f64 = start.iter().map(|&(_, chance)| chance).sum();
        if start.iter().any(|&(state, chance)| state >= self.states().len() || chance < 0.0) {
            invalid!("start: a probability is negative, or belongs to a state that the model does not have");
        }
        if !rounded::is_rounded(start.iter().map(|start| start.1), (total - 1.0).abs()) {
            invalid!("start: the probabilities sum to {}; they must sum to 1", text::digits(total, 9));
        }
        self.start = Some(start.into_iter().map(|(state, chance)| (state as u32, chance / total)).collect());
        Ok(self)
    }

    /// Makes every episode begin in one state.
    pub fn with_start_state(self, state: impl Into<Label>) -> Result<Self> {
        let state = named_state(self.states(), &state.into(), "start")?;
        self.with_start([(state, 1.0)])
    }

    /// Cuts simulated episodes short after `steps`. Values ignore it.
    pub fn with_episode_limit(self, steps: u64) -> Result<Self> {
        if steps == 0 {
            invalid!("episode_limit must be at least 1");
        }
        Ok(Self { episode_limit: Some(steps), ..self })
    }

    /// Sets the discount that applies when a verb is given none.
    pub fn with_discount(self, discount: f64) -> Result<Self> {
        Ok(Self { discount: Some(settings::checked_discount(Some(discount))?), ..self })
    }

    /// Forgets the discount, so that each verb must be given one.
    pub fn without_discount(self) -> Self {
        Self { discount: None, ..self }
    }

    /// Names the model, for summaries and reports.
    pub fn with_name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Names the variables that make up a state. [`Labels::kinds`] gives their types.
    pub fn with_variables(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { variables: names.into_iter().map(Into::into).collect(), ..self }
    }

    pub(crate) fn with_action_names<const N: usize>(self, names: [&str; N]) -> Self {
        Self { action_names: names.map(String::from).into(), ..self }
    }

    /// The action with this index as people would read it: its label, with its meaning if the label is only a number.
    pub fn describe_action(&self, action: usize) -> String {
        let label = self.actions().get(action);
        self.action_names.get(action).map_or_else(|| label.to_string(), |name| format!("{label} ({name})"))
    }

    pub(crate) fn with_layout(self, layout: Layout) -> Self {
        Self { layout: Some(Arc::new(layout)), ..self }
    }

    pub(crate) fn with_bins(self, bins: Bins) -> Self {
        Self { bins: Some(Arc::new(bins)), ..self }
    }

    pub(crate) fn into_estimate(self) -> Self {
        Self { is_estimate: true, ..self }
    }

    /// Whether the model was estimated from experience or from a log, and not given.
    pub fn is_estimate(&self) -> bool {
        self.is_estimate || self.bins.is_some()
    }

    /// The bins, if the states are binned observations. Policies solved from the model take them along.
    pub fn bins(&self) -> Option<&Bins> {
        self.bins.as_deref()
    }

    /// A hash of the numbers, which is the same in every release. Saved work uses it to recognise its model.
    pub fn fingerprint(&self) -> u64 {
        let Tables { dynamics, action, outcome_reward, .. } = &*self.tables;
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        for indices in [&dynamics.first_pair, action, &dynamics.first_outcome, &dynamics.next] {
            hash.update(bytemuck::cast_slice(indices));
        }
        for numbers in [&dynamics.probability, &dynamics.reward].into_iter().chain(outcome_reward) {
            hash.update(bytemuck::cast_slice(numbers));
        }
        let start = self.start.as_deref().unwrap_or_default().iter();
        let start = start.flat_map(|&(state, chance)| [state.into(), chance.to_bits()]);
        let words = start.chain([self.episode_limit.unwrap_or(0), self.is_cost().into()]);
        words.for_each(|word: u64| hash.update(&word.to_le_bytes()));
        hash.digest()
    }

    /// Takes the numbers given as rewards to be costs: they are minimised, and results are reported as costs.
    pub fn into_costs(mut self) -> Self {
        if !self.is_cost() {
            let tables = Arc::make_mut(&mut self.tables);
            let rewards = tables.dynamics.reward.iter_mut().chain(tables.outcome_reward.iter_mut().flatten());
            rewards.for_each(|reward| *reward = 0.0 - *reward);
            tables.is_cost = true;
            if let Some(unlisted) = &mut tables.unlisted {
                (Arc::make_mut(&mut unlisted.definition).is_cost, unlisted.factored) = (true, None);
            }
        }
        self
    }

    /// The states, in the order of every array.
    pub fn states(&self) -> &Labels {
        &self.tables.states
    }

    /// The actions of all states together.
    pub fn actions(&self) -> &Labels {
        &self.tables.actions
    }

    /// The indices of the actions that `state` allows, rising.
    pub fn actions_in(&self, state: usize) -> &[u32] {
        match &self.tables.action[self.dynamics().pairs(state)] {
            [NONE] => &[],
            actions => actions,
        }
    }

    /// How many state-action pairs there are.
    pub fn pair_count(&self) -> usize {
        self.tables.action.len()
    }

    /// How many transitions there are. Where they are not stored, this is an estimate.
    pub fn transition_count(&self) -> usize {
        self.tables.unlisted.as_ref().map_or(self.dynamics().next.len(), |unlisted| unlisted.transitions as usize)
    }

    /// The state and action of every pair, in the order of every array over pairs.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, Option<usize>)> + Clone {
        self.dynamics().all_pairs().map(|(state, pair)| (state, self.action_of(pair)))
    }

    /// Every transition, by state and then action.
    pub fn transitions(&self) -> impl Iterator<Item = Outcome> + Clone {
        (0..self.states().len()).flat_map(|state| self.transitions_from(state))
    }

    /// The transitions out of the state with this index.
    pub fn transitions_from(&self, state: usize) -> impl Iterator<Item = Outcome> + Clone {
        self.dynamics()
            .pairs(state)
            .flat_map(move |pair| self.dynamics().outcomes(pair).map(move |outcome| self.outcome(state, pair, outcome)))
    }

    pub(crate) fn outcome(&self, state: usize, pair: usize, outcome: usize) -> Outcome {
        let dynamics = self.dynamics();
        let next = dynamics.next[outcome] as usize;
        let landing = || {
            let found = self.tables.landings.binary_search_by_key(&(outcome as u32), |&(outcome, _)| outcome);
            found.ok().map(|found| self.tables.landings[found].1 as usize)
        };
        Outcome {
            state,
            action: self.action_of(pair),
            next: if next == dynamics.end() { landing() } else { Some(next) },
            probability: dynamics.probability[outcome],
            reward: self.signed(self.outcome_reward(pair, outcome)),
            terminated: dynamics.is_over(next),
        }
    }

    /// Whether the model was given a start distribution.
    pub fn has_start(&self) -> bool {
        self.start.is_some()
    }

    /// The `(state, probability)` of each start. Where none was given, every state that offers a choice and is not
    /// an absorbing dead end is equally likely. In the model of a step, dead ends are too.
    pub fn start(&self) -> Cow<'_, [(u32, f64)]> {
        if let Some(start) = &self.start {
            return Cow::Borrowed(start);
        }
        let states = 0..self.states().len();
        let is_dead_end = |state: usize| self.states().combinations().is_none() && self.dynamics().is_final(state);
        let live = |&state: &usize| !self.is_terminal(state) && !is_dead_end(state);
        let mut start: Vec<_> = states.clone().filter(live).map(|state| (state as u32, 1.0)).collect();
        if start.is_empty() {
            start.extend(states.filter(|&state| !self.dynamics().is_over(state)).map(|state| (state as u32, 1.0)));
        }
        let chance = 1.0 / start.len() as f64;
        start.iter_mut().for_each(|start| start.1 = chance);
        Cow::Owned(start)
    }

    /// The mean of `values` over the start distribution.
    pub(crate) fn at_start(&self, values: &[f64]) -> f64 {
        // Neumaier's sum, whose rounding does not grow with the number of states.
        let (sum, lost) = self.start().iter().fold((0.0, 0.0), |(sum, lost): (f64, f64), &(state, chance)| {
            let term = chance * values[state as usize];
            let (large, small) = if sum.abs() >= term.abs() { (sum, term) } else { (term, sum) };
            (sum + term, lost + (large - (sum + term) + small))
        });
        if sum.is_finite() { sum + lost } else { sum }
    }

    /// The step at which simulated episodes are cut short, if any.
    pub fn episode_limit(&self) -> Option<u64> {
        self.episode_limit
    }

    /// The discount that the problem brings with it, if any.
    pub fn discount(&self) -> Option<f64> {
        self.discount
    }

    /// The model's name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The names of the variables that make up a state, where they are known.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Where the states lie, if the model is a grid.
    pub fn layout(&self) -> Option<&Layout> {
        self.layout.as_deref()
    }

    /// Whether the model holds costs, which are minimised.
    pub fn is_cost(&self) -> bool {
        self.tables.is_cost
    }

    /// Spreads one number for each pair into a row-major table of states by actions. An action that a state does not
    /// allow gets `absent`, and a state without actions gets `idle(state)` throughout.
    pub(crate) fn spread(&self, per_pair: &[f64], absent: f64, idle: impl Fn(usize) -> f64) -> Result<Vec<f64>> {
        let (states, actions) = (self.states().len(), self.actions().len());
        limits::ensure_table_fits(states, actions)?;
        let mut table = vec![absent; states * actions];
        for (state, row) in table.chunks_mut(actions.max(1)).enumerate() {
            if self.actions_in(state).is_empty() {
                row.fill(idle(state));
            }
            for (&action, pair) in self.actions_in(state).iter().zip(self.dynamics().pairs(state)) {
                row[action as usize] = per_pair[pair];
            }
        }
        Ok(table)
    }

    #[inline]
    pub(crate) fn dynamics(&self) -> &Dynamics {
        &self.tables.dynamics
    }

    /// Where there are no pairs, a solution holds the actions themselves.
    pub(crate) fn action_of(&self, pair: usize) -> Option<usize> {
        Some(if self.is_listed() { self.tables.action[pair] } else { pair as u32 })
            .filter(|&action| action != NONE)
            .map(|action| action as usize)
    }

    /// The pair that is `action` in `state`, if the state allows it.
    pub(crate) fn pair_of(&self, state: usize, action: u32) -> Option<usize> {
        self.actions_in(state).binary_search(&action).ok().map(|offset| self.dynamics().pairs(state).start + offset)
    }

    pub(crate) fn outcome_reward(&self, pair: usize, outcome: usize) -> f64 {
        self.tables.outcome_reward.as_ref().map_or_else(|| self.dynamics().reward[pair], |rewards| rewards[outcome])
    }

    /// Turns a reward into the user's sign, or back.
    pub(crate) fn signed(&self, value: f64) -> f64 {
        signed(self.is_cost(), value)
    }

    /// For a model that somebody typed: warnings about labels that look like typos.
    pub fn doubts(&self) -> Vec<String> {
        let rows_into = |state| self.transitions().filter(|row| row.next == Some(state)).count();
        if self.states().combinations().is_some() {
            return Vec::new();
        }
        typos::warnings(self.states(), self.actions(), |state| !self.dynamics().pairs(state).is_empty(), rows_into)
    }
}

/// Turns a reward into a cost, or back, where the user speaks of costs.
pub(crate) fn signed(is_cost: bool, value: f64) -> f64 {
    if is_cost { 0.0 - value } else { value + 0.0 }
}
