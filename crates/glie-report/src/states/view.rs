//! What every drawing of states starts from.

use glie::problems::Layout;
use glie::text::number;
use glie::{Labels, Model, Policy};

use crate::figure::{Figures, Scale};
use crate::summary::Listing;

/// A larger map shows every so many states, which keeps the file small.
pub(super) const MOST_CELLS: usize = 64;
pub(super) const MOST_KINDS: usize = 8;
pub(super) const VISITS: &str = "How often each state was acted in, in powers of ten. Grey cells never were.";
pub(super) const LOG_VISITS: &str = "log₁₀ visits";

/// What is known of each state.
pub(crate) struct View<'a> {
    pub states: &'a Labels,
    pub policy: &'a Policy,
    /// It names the actions, and lays out a grid.
    pub model: Option<&'a Model>,
    pub values: &'a [f64],
    pub value_name: &'a str,
    pub variables: &'a [String],
    pub visits: Option<Vec<f64>>,
}

impl<'a> View<'a> {
    /// A policy's own states and values, on `model` if there is one.
    pub fn of(policy: &'a Policy, model: Option<&'a Model>, value_name: &'a str) -> Self {
        let (states, values) = (policy.states(), policy.values().unwrap_or_default());
        Self { states, policy, model, values, value_name, variables: policy.variables(), visits: None }
    }

    pub(super) fn choice(&self, state: usize) -> Option<usize> {
        let own = self.policy.states();
        self.policy.choice(if own == self.states { state } else { own.find(&self.states.get(state))? })
    }

    pub(super) fn in_model(&self, action: usize) -> Option<(&Model, usize)> {
        self.model.and_then(|model| Some((model, model.actions().find(&self.policy.actions().get(action))?)))
    }

    pub(super) fn action_name(&self, action: usize) -> String {
        self.in_model(action).map_or_else(
            || self.policy.actions().get(action).to_string(),
            |(model, action)| model.describe_action(action),
        )
    }

    pub(super) fn variable(&self, index: usize) -> String {
        self.variables.get(index).cloned().unwrap_or_else(|| format!("variable {}", index + 1))
    }

    pub(super) fn layout(&self) -> Option<&Layout> {
        self.model.filter(|model| model.states() == self.states)?.layout()
    }

    /// The first states with their actions and values, unless a grid shows them better.
    pub fn listing(&self, most: usize) -> Option<Listing> {
        self.listing_with(most, |_, value| number(value))
    }

    /// As [`listing`](Self::listing), given how to show the value of a state.
    pub fn listing_with(&self, most: usize, show: impl Fn(usize, f64) -> String) -> Option<Listing> {
        let has_value = |state: &usize| self.values.get(*state).is_some_and(|value| !value.is_nan());
        let states = (0..self.states.len()).filter(has_value);
        let row = |state: usize| {
            let action = self.choice(state).map_or(String::new(), |action| self.action_name(action));
            vec![self.states.get(state).to_string(), action, show(state, self.values[state])]
        };
        let total = states.clone().count();
        (total > 0 && (total <= most || self.arrows().is_none())).then(|| {
            Listing::new("States", &["state", "action", &format!("#{}", self.value_name)], states.map(row), total, most)
        })
    }

    pub fn add_figures(&self, figures: &mut Figures) {
        match (self.policy.function(), self.layout()) {
            (Some(function), _) => self.function_figures(function, figures),
            (_, Some(layout)) => self.grid_figures(layout, figures),
            (None, None) => match &self.planes(self.policy.bins())[..] {
                [] => self.line_figures(figures),
                planes => self.plane_figures(planes, figures),
            },
        }
    }

    pub(super) fn visit_cell(&self, state: usize) -> Option<f64> {
        Some(self.visits.as_ref()?[state]).filter(|&visits| visits > 0.0).map(f64::log10)
    }

    /// How to colour the actions: as amounts if they are many numbers, and otherwise as kinds, the commonest first.
    pub(super) fn action_scale(&self, chosen: impl Iterator<Item = usize>) -> (Scale, Vec<f64>) {
        let actions = self.policy.actions();
        let mut uses = vec![0usize; actions.len()];
        chosen.for_each(|action| uses[action] += 1);
        let mut used: Vec<_> = (0..actions.len()).filter(|&action| uses[action] > 0 || actions.len() <= 4).collect();
        let amount = |action: glie::Label| if let [only] = action.parts() { only.number() } else { None };
        let amounts: Option<Vec<_>> = actions.iter().map(amount).collect();
        if let Some(amounts) = amounts.filter(|_| actions.len() > MOST_KINDS) {
            return (Scale::Amount("action".into()), amounts);
        }
        let is_crowded = used.len() > MOST_KINDS;
        if is_crowded {
            used.sort_by_key(|&action| std::cmp::Reverse(uses[action]));
            used.truncate(MOST_KINDS - 1);
        }
        let mut kinds = vec![used.len() as f64; actions.len()];
        used.iter().enumerate().for_each(|(kind, &action)| kinds[action] = kind as f64);
        let names = used.iter().map(|&action| self.action_name(action));
        (Scale::Kinds(names.chain(is_crowded.then(|| "other".into())).collect()), kinds)
    }
}
