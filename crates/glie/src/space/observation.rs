//! What is seen of a state.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::label::Label;
use crate::support::{Result, invalid};

/// The numbers of a continuous observation.
pub type Point = SmallVec<f64, 8>;

/// A state, or a point among continuous observations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Observation {
    /// One of a countable set of states.
    Discrete(Label),
    /// Numbers, which may never repeat.
    Continuous(Point),
}

/// An observation of more values than this, such as an image, is known to a table by its hash.
const WIDEST_STATE: usize = 1024;

/// One value of an observation.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Number(f64),
    /// A label that has no size, such as a text.
    Name(&'a Label),
}

impl Part<'_> {
    pub fn number(self) -> Option<f64> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }
}

impl<L: Into<Label>> From<L> for Observation {
    fn from(label: L) -> Self {
        Self::Discrete(label.into())
    }
}

impl Observation {
    /// A continuous observation.
    pub fn continuous(numbers: &[f64]) -> Self {
        Self::Continuous(numbers.into())
    }

    /// The observation as a label.
    pub(crate) fn label(&self) -> Label {
        match self {
            Self::Discrete(label) => label.clone(),
            Self::Continuous(point) => Label::Tuple(point.iter().map(|&value| value.into()).collect()),
        }
    }

    /// Whether it only names a state, as a single whole number or a text does, and so says nothing about any other.
    pub(crate) fn is_name(&self) -> bool {
        matches!(self, Self::Discrete(label) if !matches!(label, Label::Tuple(_) | Label::Float(_)))
    }

    /// Goes through its values, however they are nested.
    #[inline]
    pub(crate) fn for_each_part<'a>(&'a self, mut visit: impl FnMut(Part<'a>)) {
        fn flatten<'a>(parts: &'a [Label], visit: &mut impl FnMut(Part<'a>)) {
            for part in parts {
                match part {
                    Label::Tuple(parts) => flatten(parts, visit),
                    single => visit(single.number().map_or(Part::Name(single), Part::Number)),
                }
            }
        }
        match self {
            Self::Continuous(point) => point.iter().for_each(|&value| visit(Part::Number(value))),
            Self::Discrete(label) if self.is_name() => visit(Part::Name(label)),
            Self::Discrete(label) => flatten(label.parts(), &mut visit),
        }
    }

    /// The label by which a table knows it, if that table must stay small: itself, or a hash of its values.
    pub(crate) fn short_label(&self) -> Label {
        let mut width = 0;
        self.for_each_part(|_| width += 1);
        if width <= WIDEST_STATE {
            return self.label();
        }
        let mut bytes = Vec::with_capacity(8 * width);
        self.for_each_part(|part| match part {
            Part::Number(value) => bytes.extend((value + 0.0).to_le_bytes()),
            Part::Name(label) => bytes.extend(format!("{label:?}").bytes()),
        });
        Label::from([format!("#{:032x}", xxhash_rust::xxh3::xxh3_128(&bytes))])
    }

    /// The labels that a table may know it by: its own, its short one, or that of its values as floats.
    pub(crate) fn labels(&self) -> impl Iterator<Item = Label> {
        (0..if self.is_name() { 1 } else { 3 }).filter_map(|form| match form {
            0 => Some(self.label()),
            1 => Some(self.short_label()),
            _ => Some(Self::Continuous(self.point().ok()?).label()),
        })
    }

    /// The observation as finite numbers.
    pub fn point(&self) -> Result<Point> {
        self.numbers(&mut Point::new()).map(Point::from)
    }

    /// As [`point`](Self::point), copying into `flattened` only if it has to.
    #[inline(always)]
    pub(crate) fn numbers<'a>(&'a self, flattened: &'a mut Point) -> Result<&'a [f64]> {
        let point = match self {
            Self::Continuous(numbers) => numbers,
            Self::Discrete(label) => {
                self.for_each_part(|part| flattened.push(part.number().or(label.number()).unwrap_or(f64::NAN)));
                flattened
            }
        };
        match (point.iter().position(|value| !value.is_finite()), self) {
            (None, _) => Ok(point),
            (Some(_), Self::Discrete(label)) => {
                invalid!("bins and tiles need finite numbers, but the observation is '{label}'")
            }
            (Some(at), _) => invalid!("number {at} of an observation is {}; it must be finite", point[at]),
        }
    }
}
