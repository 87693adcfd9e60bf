//! The user's names for states and actions.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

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
                    write!(out, "{}{part}", if index == 0 { "" } else { ", " })?;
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
