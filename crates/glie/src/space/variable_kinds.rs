//! The variables of a state, which are the parts of its tuple. Models, policies and counts keep their names.

use super::label::Label;
use super::spelling::parts;

/// What all the values of one variable are, from the narrowest kind to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VariableKind {
    /// True or false.
    Boolean,
    /// Whole numbers.
    Integer,
    /// Any numbers.
    Real,
    /// Text, or values of several types.
    Text,
}

impl VariableKind {
    /// The narrowest kind that holds `value`.
    pub fn of(value: &Label) -> Self {
        match value {
            Label::Bool(_) => Self::Boolean,
            Label::Int(_) => Self::Integer,
            Label::Float(_) => Self::Real,
            _ => Self::Text,
        }
    }

    /// The kind of each single value in a label, going only by how it is written.
    pub(super) fn as_spelt(label: &Label) -> Vec<Self> {
        let kind = |part: String| match part.parse::<f64>() {
            Ok(number) if number.fract() == 0.0 => Self::Integer,
            Ok(number) if number.is_finite() => Self::Real,
            _ => Self::Text,
        };
        parts(label).into_iter().map(kind).collect()
    }
}

/// If `names` are the variables `own` in another order, a function that puts a state into that order.
pub(crate) fn reordering(own: &[String], names: &[String]) -> Option<impl Fn(Label) -> Label + use<>> {
    let places: Vec<_> = names.iter().map(|name| own.iter().position(|own| own == name)).collect::<Option<_>>()?;
    (places.len() == own.len() && !places.is_sorted()).then_some(move |state: Label| match state.parts() {
        parts if parts.len() == places.len() => Label::Tuple(places.iter().map(|&at| parts[at].clone()).collect()),
        _ => state,
    })
}
