//! A variable of a state, with the values that it can take.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::label::Label;
use super::spelling::spelling;
use super::variable_kinds::VariableKind;
use crate::support::{Result, invalid, limits, saved_forms, shortened};

/// A named part of a state, with the values that it can take.
///
/// Each value has a *code*. In a range, that is the value itself. Otherwise it is the value's place in the list.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    name: String,
    codes: Range<i64>,
    /// Absent for a range.
    values: Option<Arc<Values>>,
}

#[derive(Debug)]
struct Values {
    labels: Vec<Label>,
    /// The code of each value as it is written, so that 1 and 1.0 are one value.
    codes: OnceLock<HashMap<String, i64>>,
}

impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.labels == other.labels
    }
}

saved_forms! {
Values { labels: Vec<Label>; codes }
    Variable { name: String, codes: Range<i64>, values: Option<Arc<Values>> }
}

impl Variable {
    /// A variable that takes the whole numbers in `values`.
    pub fn range(name: &str, values: Range<i64>) -> Result<Self> {
        if values.is_empty() {
            invalid!("{name} has no values");
        }
        if values.start.unsigned_abs().max(values.end.unsigned_abs()) > limits::WHOLE {
            invalid!("the values of {name} are past the limit of {}", limits::WHOLE);
        }
        Ok(Self { name: name.into(), codes: values, values: None })
    }

    /// A variable that takes these values. If they are numbers and some are floats, they are a grid, and must rise.
    pub fn of(name: &str, values: impl IntoIterator<Item = impl Into<Label>>) -> Result<Self> {
        let labels: Vec<Label> = values.into_iter().map(Into::into).collect();
        let is_range = labels.iter().zip(0..).all(|(label, code)| *label == Label::Int(code));
        let numbered = Self::range(name, 0..labels.len() as i64)?;
        let variable =
            Self { values: (!is_range).then(|| Values { labels, codes: OnceLock::new() }.into()), ..numbered };
        let mut listed = variable.listed().filter(|_| !variable.is_grid()).unwrap_or_default().iter().zip(0..);
        if let Some((twice, _)) = listed.find(|(value, code)| variable.code(value) != Some(*code)) {
            invalid!("{name} has the value {twice} twice, or two values that are written alike");
        }
        let rises = |grid: Vec<f64>| grid.is_sorted_by(|a, b| a < b) && grid.iter().all(|point| point.is_finite());
        if variable.is_grid() && !variable.numbers().is_some_and(rises) {
            invalid!("the values of {name} are floats, so they are a grid, and must be finite and increasing");
        }
        Ok(variable)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The codes of its values.
    pub fn codes(&self) -> Range<i64> {
        self.codes.clone()
    }

    /// How many values it has.
    pub fn size(&self) -> u64 {
        self.codes.end.abs_diff(self.codes.start)
    }

    /// Its values, unless they are their own codes.
    pub fn listed(&self) -> Option<&[Label]> {
        self.values.as_ref().map(|values| &values.labels[..])
    }

    /// The listed values, if they are all numbers.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        self.listed()?.iter().map(|value| value.number()).collect()
    }

    /// Whether its values are floats, between which a next value is shared.
    pub fn is_grid(&self) -> bool {
        let values = self.listed().unwrap_or_default().iter();
        values.clone().any(|value| matches!(value, Label::Float(_)))
            && values.clone().all(|value| value.number().is_some())
    }

    /// What all its values are.
    pub fn kind(&self) -> VariableKind {
        self.listed().unwrap_or_default().iter().map(VariableKind::of).max().unwrap_or(VariableKind::Integer)
    }

    /// The value with this code.
    pub fn value(&self, code: i64) -> Label {
        self.listed().map_or(Label::Int(code), |values| values[code as usize].clone())
    }

    /// The code of `value`, if it is one of the variable's.
    pub fn code(&self, value: &Label) -> Option<i64> {
        match (&self.values, value) {
            (Some(values), _) => {
                let codes = values.codes.get_or_init(|| values.labels.iter().map(spelling).zip(0..).collect());
                codes.get(&spelling(value)).copied().or_else(|| self.nearest(&values.labels, value.number()?))
            }
            (None, Label::Int(whole)) => Some(*whole),
            (None, _) => spelling(value).parse().ok(),
        }
        .filter(|code| self.codes.contains(code))
    }

    /// The point of a grid that `number` misses only by rounding, as 0.3 misses 3 × 0.1.
    fn nearest(&self, grid: &[Label], number: f64) -> Option<i64> {
        let error = 4.0 * f64::EPSILON * number.abs();
        let place = grid.partition_point(|point| point.number().is_some_and(|point| point < number - error));
        (grid.get(place)?.number()? <= number + error && self.is_grid()).then_some(place as i64)
    }

    /// Its values in words.
    pub fn describe(&self) -> String {
        match self.listed() {
            Some(values) if !self.is_grid() => {
                let first: Vec<_> = values.iter().take(100).map(|value| value.to_string()).collect();
                format!("one of {}", shortened(&first.join(", ")))
            }
            Some(values) => format!("from {} to {}", values[0], values[values.len() - 1]),
            None => format!("a whole number from {} to {}", self.codes.start, self.codes.end - 1),
        }
    }
}
