//! The user's names for states and actions.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

/// The name of a state or an action.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    /// No value, like Python's `None`.
    Nothing,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A floating-point number, held as its bits. Make one with `Label::from`.
    Float(u64),
    /// Text.
    Text(Arc<str>),
    /// Several variables that make up one state.
    Tuple(Arc<[Label]>),
    /// A value of a type that glie does not know, by its printed form.
    Object(Arc<str>),
}

impl Label {
    /// The label as a number, if it is one.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(f64::from(value)),
            Self::Int(value) => Some(value as f64),
            Self::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// Whether it is a float, or a tuple with one somewhere in it.
    pub fn has_float(&self) -> bool {
        if let Self::Tuple(parts) = self { parts.iter().any(Self::has_float) } else { matches!(self, Self::Float(_)) }
    }

    /// The label as text, if it is that.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The variables of a tuple, or the label itself.
    pub fn parts(&self) -> &[Label] {
        match self {
            Self::Tuple(parts) => parts,
            single => std::slice::from_ref(single),
        }
    }

    /// The tuple that prints as `text`, if there is one.
    pub fn parse_tuple(text: &str) -> Option<Self> {
        parse_front(text, 0)
            .map(|front| front.0)
            .filter(|label| matches!(label, Self::Tuple(_)) && label.to_string() == text)
    }

    /// The order that people expect: numbers by size, text by letter, and tuples part by part.
    pub fn natural_order(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Float(mine), Self::Float(theirs)) => f64::from_bits(*mine).total_cmp(&f64::from_bits(*theirs)),
            (Self::Tuple(mine), Self::Tuple(theirs)) => {
                let differences = mine.iter().zip(&**theirs).map(|(mine, theirs)| mine.natural_order(theirs));
                { differences }.find(|order| order.is_ne()).unwrap_or(mine.len().cmp(&theirs.len()))
            }
            _ => self.cmp(other),
        }
    }
}

/// The label that is printed at the front of `text`, inside so many tuples, and the text after it.
fn parse_front(text: &str, depth: usize) -> Option<(Label, &str)> {
    if text.starts_with('"') {
        let mut quoted = serde_json::Deserializer::from_str(text).into_iter::<String>();
        return Some((quoted.next()?.ok()?.into(), &text[quoted.byte_offset()..]));
    }
    let Some(mut rest) = text.strip_prefix('(').filter(|_| depth < 32) else {
        let (word, rest) = text.split_at(text.find([',', ')'])?);
        let numbers = [
            word.parse().ok().map(Label::Int),
            word.parse::<f64>().ok().filter(|real| real.is_finite()).map(Label::from),
        ];
        let mut typed = numbers.into_iter().flatten().chain([true.into(), false.into(), Label::Nothing]);
        return Some((typed.find(|label| label.to_string() == word).unwrap_or_else(|| word.into()), rest));
    };
    let mut parts = Vec::new();
    loop {
        let (part, after) = parse_front(rest, depth + 1)?;
        parts.push(part);
        let Some(more) = after.strip_prefix(", ") else { return Some((parts.into(), after.strip_prefix(')')?)) };
        rest = more;
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(out, "{text:?}"),
            Self::Tuple(parts) => parts.iter().fold(&mut out.debug_tuple(""), |tuple, part| tuple.field(part)).finish(),
            _ => write!(out, "{self}"),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => out.write_str("None"),
            Self::Bool(value) => out.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(bits) => write!(out, "{:?}", f64::from_bits(*bits)),
            Self::Text(text) | Self::Object(text) => out.write_str(text),
            Self::Tuple(parts) => {
                out.write_str("(")?;
                for (index, part) in parts.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { ", " })?;
                    match part {
                        // Without quotes, the tuple could not be read back.
                        Self::Text(text) if text.contains([',', '(', ')', '"']) => write!(out, "{}", json!(text))?,
                        _ => write!(out, "{part}")?,
                    }
                }
                out.write_str(")")
            }
        }
    }
}

macro_rules! conversions {
    ($($source:ty => |$value:ident| $made:expr;)*) => {
        $(impl From<$source> for Label {
            fn from($value: $source) -> Self {
                $made
            }
        })*
    };
}

conversions! {
    bool => |value| Self::Bool(value);
    i8 => |value| Self::Int(value.into());
    u8 => |value| Self::Int(value.into());
    i16 => |value| Self::Int(value.into());
    u16 => |value| Self::Int(value.into());
    i32 => |value| Self::Int(value.into());
    u32 => |value| Self::Int(value.into());
    i64 => |value| Self::Int(value);
    u64 => |value| Self::Int(value as i64);
    usize => |value| Self::Int(value as i64);
    f64 => |value| Self::Float((value + 0.0).to_bits());
    &str => |value| Self::Text(value.into());
    String => |value| Self::Text(value.into());
    &String => |value| value.as_str().into();
    char => |value| value.to_string().into();
    &Label => |value| value.clone();
}

impl<A: Into<Label>, B: Into<Label>> From<(A, B)> for Label {
    fn from((a, b): (A, B)) -> Self {
        Self::Tuple([a.into(), b.into()].into())
    }
}

impl<A: Into<Label>, B: Into<Label>, C: Into<Label>> From<(A, B, C)> for Label {
    fn from((a, b, c): (A, B, C)) -> Self {
        Self::Tuple([a.into(), b.into(), c.into()].into())
    }
}

impl<A: Into<Label>, B: Into<Label>, C: Into<Label>, D: Into<Label>> From<(A, B, C, D)> for Label {
    fn from((a, b, c, d): (A, B, C, D)) -> Self {
        Self::Tuple([a.into(), b.into(), c.into(), d.into()].into())
    }
}

impl<A: Into<Label>> From<Vec<A>> for Label {
    fn from(parts: Vec<A>) -> Self {
        Self::Tuple(parts.into_iter().map(Into::into).collect())
    }
}

impl<A: Into<Label>, const N: usize> From<[A; N]> for Label {
    fn from(parts: [A; N]) -> Self {
        Self::Tuple(parts.map(Into::into).into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Label;

    fn label() -> impl Strategy<Value = Label> {
        let number = prop_oneof![any::<i64>().prop_map(Label::from), (-1e20..1e20).prop_map(Label::from)];
        let single =
            prop_oneof![number, any::<bool>().prop_map(Label::from), r#"[a-c ,()"\\']{0,5}"#.prop_map(Label::from)];
        single.prop_recursive(2, 8, 3, |part| prop::collection::vec(part, 1..4).prop_map(Label::from))
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]
        #[test]
        fn a_printed_tuple_reads_back_as_itself(tuple in prop::collection::vec(label(), 1..4).prop_map(Label::from)) {
            prop_assert_eq!(Label::parse_tuple(&tuple.to_string()), Some(tuple));
        }
    }
}
