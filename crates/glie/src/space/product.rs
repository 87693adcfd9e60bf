//! States that are combinations of the values of some variables, and so need not be listed.

use std::sync::Arc;

use super::label::Label;
use super::spelling::parts;
use super::variable::Variable;
use crate::support::{Result, invalid, saved_forms, text};

/// All combinations of some variables' values. A state is given by its codes, or by its *key*, which is its place among
/// the combinations when the last variable changes fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    variables: Arc<[Variable]>,
}

saved_forms! {
    Product { variables: Arc<[Variable]> }
}

impl Product {
    /// The combinations of `variables`.
    pub fn new(variables: impl IntoIterator<Item = Variable>) -> Result<Self> {
        let variables: Arc<[Variable]> = variables.into_iter().collect();
        if variables.is_empty() {
            invalid!("a state needs at least one variable");
        }
        let mut names = foldhash::HashSet::default();
        if let Some(twice) = variables.iter().find(|variable| !names.insert(variable.name())) {
            invalid!("two variables are called {}", twice.name());
        }
        Ok(Self { variables })
    }

    /// The variables.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Their names.
    pub fn names(&self) -> Vec<String> {
        self.variables.iter().map(|variable| variable.name().into()).collect()
    }

    pub(crate) fn ensure_keys_fit(&self) -> Result<()> {
        if self.size() >= 1e38 {
            invalid!(
                "{} combinations of the variables are too many to solve; use learn or simulate",
                text::digits(self.size(), 2)
            );
        }
        Ok(())
    }

    /// How many combinations there are.
    pub fn size(&self) -> f64 {
        self.variables.iter().map(|variable| variable.size() as f64).product()
    }

    /// The same exactly, where [the keys fit](Self::ensure_keys_fit).
    pub(crate) fn count(&self) -> u128 {
        self.variables.iter().map(|variable| u128::from(variable.size())).product()
    }

    /// How many combinations share one value of the longest variable. Eliminating states fills in rows about this long.
    pub(crate) fn bandwidth(&self) -> f64 {
        self.size() / self.variables.iter().map(Variable::size).max().unwrap_or(1) as f64
    }

    /// The state with these codes.
    pub fn label(&self, codes: &[i64]) -> Label {
        Label::Tuple(self.variables.iter().zip(codes).map(|(variable, &code)| variable.value(code)).collect())
    }

    /// The state with these codes, in words.
    pub fn describe(&self, codes: &[i64]) -> String {
        let named = |(variable, &code): (&Variable, _)| format!("{}={}", variable.name(), variable.value(code));
        format!("({})", self.variables.iter().zip(codes).map(named).collect::<Vec<_>>().join(", "))
    }

    /// The codes of `state`, if it is one of the combinations. It may be written as text, with or without the names
    /// as in `x=1,y=2`, and one variable needs no tuple.
    pub fn codes(&self, state: &Label) -> Option<Vec<i64>> {
        let of = |values: &[Label]| {
            let codes = self.variables.iter().zip(values).map(|(variable, value)| variable.code(value));
            codes.collect::<Option<_>>().filter(|_| values.len() == self.variables.len())
        };
        of(state.parts())
            .or_else(|| of(Label::parse_tuple(state.as_str()?)?.parts()))
            .or_else(|| of(&Vec::from_iter(parts(state).into_iter().map(Label::from))))
            .or_else(|| of(&self.by_name(state.as_str()?)?))
    }

    /// The value of each variable in text such as [`describe`](Self::describe) gives.
    fn by_name(&self, text: &str) -> Option<Vec<Label>> {
        let given: Vec<_> =
            text.trim_matches(['(', ')']).split(',').map(|part| part.split_once('=')).collect::<Option<_>>()?;
        let value =
            |variable: &Variable| Some(given.iter().find(|(name, _)| name.trim() == variable.name())?.1.trim().into());
        self.variables.iter().map(value).collect::<Option<_>>().filter(|_| given.len() == self.variables.len())
    }

    pub(crate) fn key(&self, codes: &[i64]) -> u128 {
        let digits = self.variables.iter().zip(codes);
        digits.fold(0, |key, (variable, code)| {
            key * u128::from(variable.size()) + (code - variable.codes().start) as u128
        })
    }

    pub(crate) fn decode(&self, mut key: u128, codes: &mut [i64]) {
        for (variable, code) in self.variables.iter().zip(codes).rev() {
            let rest = u64::try_from(key)
                .map_or_else(|_| key / u128::from(variable.size()), |key| (key / variable.size()).into());
            *code = variable.codes().start + (key - rest * u128::from(variable.size())) as i64;
            key = rest;
        }
    }

    pub(crate) fn codes_of(&self, key: u128) -> Vec<i64> {
        let mut codes = vec![0; self.variables.len()];
        self.decode(key, &mut codes);
        codes
    }
}
